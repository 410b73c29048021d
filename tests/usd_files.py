"""Small USD stages for tests."""

from robot_files import opened, write

BODY = '(prepend apiSchemas = ["PhysicsRigidBodyAPI", "PhysicsMassAPI"])'
ROOT = '(prepend apiSchemas = ["PhysicsArticulationRootAPI"])'


def stage(content, metres=1.0, kilograms=1.0, up="Z", scene=""):
    return f"""#usda 1.0
(
    metersPerUnit = {metres}
    kilogramsPerUnit = {kilograms}
    upAxis = "{up}"
)
def PhysicsScene "scene" {{
    {scene}
}}
{content}
"""


def ball(name, at, radius, mass=None, more=""):
    return f"""def Xform "{name}" {BODY} {{
        {"" if mass is None else f"float physics:mass = {mass}"}
        {more}
        double3 xformOp:translate = {at}
        uniform token[] xformOpOrder = ["xformOp:translate"]
        def Sphere "shape" (prepend apiSchemas = ["PhysicsCollisionAPI"]) {{
            double radius = {radius}
        }}
    }}"""


def prim(kind, name, schemas="", **properties):
    """A keyword is a property's name, with `_` for `:`. Its value says the type."""
    applied = ", ".join(f'"{schema}"' for schema in schemas.split())
    applied = applied and f"(prepend apiSchemas = [{applied}])"
    return f'def {kind} "{name}" {applied} {{\n{lines(**properties)}\n}}'


def lines(inside="", **properties):
    return "\n".join([*(_line(k.replace("_", ":"), v) for k, v in properties.items()), inside])


def _line(name, value):
    if isinstance(value, str):
        return f"rel {name} = {value}" if "</" in value else f'token {name} = "{value}"'
    if isinstance(value, tuple):
        return f"{'quatf' if len(value) == 4 else 'float3'} {name} = {value}"
    if isinstance(value, list):
        return f"double[] {name} = {value}"
    return f"bool {name} = {int(value)}" if isinstance(value, bool) else f"float {name} = {value}"


def joint(kind, name, first, second, at=((0, 0, 0), (0, 0, 0)), schemas="", **more):
    """`at` is where it is in the frame of each of its bodies."""
    for side, body in enumerate((first, second)):
        more |= {f"physics_body{side}": f"</{body}>"} if body else {}
        more[f"physics_localPos{side}"] = at[side]
    return prim(f"Physics{kind}Joint", name, schemas, **more)


def run_of(folder, *parts, seconds=0.0, settings=None, **header):
    path = write(folder, "a.usda", stage("\n".join(parts), **header))
    return opened(path, seconds, **({"floor": False} | (settings or {})))


def losses(run):
    report = run.scene.robot.report(run.settings)
    return {note.text: set(note.names) for note in report if note.kind == "not carried over"}
