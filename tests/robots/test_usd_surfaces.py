"""USD's materials, belts and soft contacts."""

import math

import pytest

from robot_files import G, named, place
from usd_files import lines, losses, prim, run_of

COLLIDER = "PhysicsCollisionAPI MaterialBindingAPI"
BODY = f"PhysicsRigidBodyAPI PhysicsMassAPI {COLLIDER}"


def block(name, schemas, at, size, turn=0, **more):
    order = (
        'uniform token[] xformOpOrder = ["xformOp:translate", "xformOp:rotateZ", "xformOp:scale"]'
    )
    placed = {"xformOp_translate": at, "xformOp_rotateZ": turn, "xformOp_scale": size}
    return prim("Cube", name, schemas, inside=f"double size = 1\n{order}", **placed, **more)


def table(schemas="", **more):
    return block("table", f"{COLLIDER} {schemas}", (0, 0, -0.05), (4, 4, 0.1), **more)


def sled(**more):
    return block("sled", BODY, (0, 0, 0.025), (0.2, 0.2, 0.05), physics_mass=1, **more)


def material(name, friction, **more):
    return prim("Material", name, "PhysicsMaterialAPI", physics_dynamicFriction=friction, **more)


@pytest.mark.parametrize(
    ("modes", "friction"),
    [
        (("average", "average"), 0.5),
        (("average", "min"), 0.2),
        (("multiply", "min"), 0.16),
        (("multiply", "max"), 0.8),
    ],
)
def test_the_later_of_two_combine_modes_counts(tmp_path, modes, friction):
    parts = [
        material("a", 0.8, physxMaterial_frictionCombineMode=modes[0]),
        material("b", 0.2, physxMaterial_frictionCombineMode=modes[1]),
        table(material_binding_physics="</a>"),
        sled(material_binding_physics="</b>", physics_velocity=(2, 0, 0)),
    ]
    run = run_of(tmp_path, *parts, seconds=0.1)
    assert run.frame().velocities[0, 0] == pytest.approx(2 - friction * G * 0.1, abs=0.005)
    assert not losses(run)


@pytest.mark.parametrize(("is_local", "velocity"), [(True, [0, 0.2]), (False, [0.2, 0])])
def test_a_belt_runs_along_its_own_axis_or_the_worlds(tmp_path, is_local, velocity):
    belt = {"surfaceVelocity": (0.2, 0, 0), "surfaceVelocityLocalSpace": is_local}
    values = {f"physxSurfaceVelocity_{name}": value for name, value in belt.items()}
    run = run_of(tmp_path, table("PhysxSurfaceVelocityAPI", turn=90, **values), sled(), seconds=0.2)
    assert run.frame().velocities[0, :2] == pytest.approx(velocity, abs=1e-3)
    assert named(run, "guessed", "friction of 0.5") == {"table", "sled"}


def test_a_turntable_turns_in_degrees(tmp_path):
    spin = {"physxSurfaceVelocity_surfaceAngularVelocity": (0, 0, 90)}
    run = run_of(tmp_path, table("PhysxSurfaceVelocityAPI", **spin), sled(), seconds=0.3)
    assert run.frame().velocities[0, 5] == pytest.approx(math.pi / 2, rel=0.01)


def ball_on(*parts, **more):
    inside = 'double radius = 0.1\nuniform token[] xformOpOrder = ["xformOp:translate"]'
    placed = lines(inside, physics_mass=2, xformOp_translate=(0, 0, 0.1), **more)
    return [prim("Sphere", "ball", BODY + " MjcCollisionAPI" * bool(more), inside=placed), *parts]


def test_a_compliant_contact_sinks_by_its_stiffness(tmp_path):
    spring = {"physxMaterial_compliantContactStiffness": 2000}
    foam = material("foam", 1, physxMaterial_compliantContactDamping=120, **spring)
    run = run_of(tmp_path, *ball_on(foam, table(material_binding_physics="</foam>")), seconds=0.6)
    assert 0.1 - place(run, "ball")[2] == pytest.approx(2 * G / 2000, rel=0.01)


def test_a_soft_solref_sinks_as_in_mujoco(tmp_path):
    import mujoco

    geoms = '<geom type="plane" size="1 1 1"/><body pos="0 0 .1"><freejoint/>'
    geoms += '<geom size=".1" mass="2" solref=".1 1"/></body>'
    model = mujoco.MjModel.from_xml_string(f"<mujoco><worldbody>{geoms}</worldbody></mujoco>")
    mujoco.mj_step(model, data := mujoco.MjData(model), 500)
    run = run_of(tmp_path, *ball_on(table(), mjc_solref=[0.1, 1]), seconds=1.0)
    assert 0.1 - place(run, "ball")[2] == pytest.approx(0.1 - data.qpos[2], rel=0.02)
