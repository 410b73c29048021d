"""Reports each type, applied schema and property of a stage that the import did not read.

Nothing here knows of a loss. It only knows what is no physics, and passes over that.
"""

import re
from collections.abc import Iterator

from pxr import Gf, Usd, UsdGeom, UsdShade

from steelviz.sources.robots.report import Kind
from steelviz.sources.robots.usd.reading import Reading, schemas_of, value_of

_PLAIN_TYPES = ("", "Xform", "Scope", "Material", "GeomSubset", "SkelRoot")
_OF_PHYSICS = re.compile(r"physics|physx|newton|mjc", re.IGNORECASE)
_FOR_THE_EYE = re.compile(
    r"(xformOp|primvars|inputs|outputs|info|material|collection|subsetFamily|skel|model|ui|"
    r"semantics?|userProperties|omni:(kit|rtx|graph)|isaac|mjcf|urdf|ros2?):|refinement|"
    r"extentsHint|(MaterialBinding|Collection|GeomModel|Model|Motion|Visibility|Skel\w+|"
    r"Semantics\w*|OmniRtx\w+|Isaac\w+|\w*Light|Shaping|Shadow|ColorSpace\w*|NodeDef|"
    r"Material(X)?Config|SceneGraphPrim|AssetPreviews|Accessibility|CoordSys)API"
)
# How another engine is to solve the model, and what its tools keep for themselves.
_FOR_ANOTHER_SOLVER = re.compile(
    r"physxScene:|TimeStepsPerSecond|physxRigidBody:enableGyroscopicForces|"
    r"physxArticulation:(solver|sleep|stabilization)|"
    r"physxRigidBody:(solver|sleep|stabilization|enable\w*CCD|retainAcc|cfmScale|contactSlop)|"
    r"physxCollision:contactOffset|physx\w+(Hull|Mesh|Decomposition|Simplification)Collision:|"
    r"physxContactReport:|physxMaterial:improvePatchFriction|physxJoint:enableProjection|"
    r"physxLimit:.*:contactDistance|physics:(startsAsleep|engine|tensor:|newton:)|Fabric:|"
    r"physics:JointEquivalentInertia|"
    r"warpSim:|newton:(maxSolverIterations|contactGap|xpbd:|kamino:|vbd:|sdf|collapse_fixed)|"
    r"mjc:(gap|group|compiler:|option:(\w*iterations|\w*tolerance|integrator|solver|jacobian|"
    r"cone|impratio)|flag:(warmstart|refsafe|midphase|\w+ccd|eulerdamp|autoreset|energy|fwdinv|"
    r"invdiscrete|island|sleep|sensor))|"
    r"(Newton(Xpbd|Kamino|Vbd)Scene|warpScene|TensorPhysics\w+|PhysxContactReport|"
    r"PhysxResidualReporting|MjcImageable)API"
)
# Values that ask for nothing, by the last part of their attribute's name.
_IDLE = {
    "linearVelocity": Gf.Vec3f(),
    "solveContact": True,
    "articulationEnabled": True,
    "lockedPosAxis": 0,
    "lockedRotAxis": 0,
    "torsionalPatchRadius": 0.0,
    "appliedForce": 0.0,
    "restitution": 0.0,
    "bounceThreshold": 0.0,
}
_BOUNDS, _NO_BOUND = ("breakForce", "breakTorque", "maxContactImpulse"), 1e30


def note_unread(reading: Reading) -> None:
    settings: dict[str, list[str]] = {}
    for prim in reading.prims:
        for what, name in _unread(prim, reading.read_on(prim)):
            if _FOR_ANOTHER_SOLVER.match(name):
                settings.setdefault(name, []).append(reading.name(prim))
            else:
                reading.note(Kind.LOST, f"The {what} `{name}` is not read.", prim)
    if settings:
        text = f"Settings for another solver or tool do nothing here: {', '.join(settings)}."
        reading.notes.add(Kind.CHANGED, text, *(n for names in settings.values() for n in names))


def _unread(prim: Usd.Prim, read: set[str]) -> Iterator[tuple[str, str]]:
    kind = prim.GetTypeName()
    is_known = not prim.GetPrimTypeInfo().GetSchemaType().isUnknown
    if kind not in read and kind not in _PLAIN_TYPES:
        if _OF_PHYSICS.match(kind) or not (is_known or kind.startswith("Omni")):
            yield "prim of type", kind  # which stands for all that is on it
            return
        if not (read or prim.IsA(UsdGeom.Gprim)):
            return  # a shader, a light, a camera or the like
    for schema in schemas_of(prim):
        if schema not in read and not _FOR_THE_EYE.match(schema):
            yield "schema", schema
    built_in = set(prim.GetPrimDefinition().GetPropertyNames())
    for name in prim.GetAuthoredPropertyNames():
        if name in read or (name in built_in and ":" not in name):
            continue
        if _is_physical(prim, name, bool(read) and kind != "Material") and not _is_idle(prim, name):
            yield "property", name


def _is_physical(prim: Usd.Prim, name: str, is_simulated: bool) -> bool:
    if name == f"{UsdShade.Tokens.materialBinding}:physics":
        return bool(prim.IsA(UsdGeom.Subset))  # a shape has one material
    return not _FOR_THE_EYE.match(name) and (is_simulated or ":" in name)


def _is_idle(prim: Usd.Prim, name: str) -> bool:
    if relationship := prim.GetRelationship(name):
        return not relationship.GetTargets()
    value, last = value_of(prim, name), name.rpartition(":")[2]
    if value is None:
        return True
    if last in _BOUNDS and isinstance(value, float):
        return value >= _NO_BOUND
    idle = _IDLE.get(last, prim.GetPrimDefinition().GetAttributeFallbackValue(name))
    return type(value) is type(idle) and bool(value == idle)
