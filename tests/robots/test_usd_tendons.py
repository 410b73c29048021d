"""MuJoCo's and PhysX's tendons in USD."""

import pytest

from robot_files import G, angle, place
from usd_files import ball, joint, losses, prim, run_of

PLACED = 'uniform token[] xformOpOrder = ["xformOp:translate"]'


def site(name, at):
    return prim("Sphere", name, "MjcSiteAPI", xformOp_translate=at, inside=PLACED)


def load(name, x, mass):
    at = (x, 0, 1)
    guide = joint("Prismatic", f"{name}_z", "", name, (at, (0, 0, 0)), physics_axis="Z")
    return ball(name, at, 0.01, mass, site("hook", (0, 0, 0))) + "\n" + guide


def test_a_spring_rests_at_its_length_at_the_start(tmp_path):
    values = {"mjc_path": "[</top>, </a/hook>]", "mjc_stiffness": 400, "mjc_damping": 60}
    parts = load("a", 0, 2), site("top", (0, 0, 3)), prim("MjcTendon", "spring", **values)
    run = run_of(tmp_path, *parts, seconds=1.5)
    assert place(run, "a")[2] == pytest.approx(1 - 2 * G / 400, abs=1e-4)
    assert not losses(run)


def test_a_rope_over_a_cylinder_is_an_atwood_machine(tmp_path):
    inside = f'uniform token axis = "Y"\ndouble radius = 0.5\n{PLACED}'
    wheel = prim("Cylinder", "wheel", xformOp_translate=(0, 0, 3), inside=inside)
    path = {"mjc_path": "[</a/hook>, </wheel>, </b/hook>]", "mjc_sideSites": "</over>"}
    values = {"mjc_sideSites_indices": [-1, 0, -1], "mjc_range_max": 4 + 3.14159265 / 2}
    rope = prim("MjcTendon", "rope", **path, **values)
    parts = load("a", -0.5, 3), load("b", 0.5, 1), wheel, site("over", (0, 0, 4)), rope
    run = run_of(tmp_path, *parts, seconds=0.2)
    assert run.frame().velocities[:, 2] == pytest.approx([-0.1 * G, 0.1 * G], rel=0.01)


def test_a_servo_on_a_fixed_tendon_pulls_by_its_coefficient(tmp_path):
    tendon = prim("MjcTendon", "t", mjc_type="fixed", mjc_path="</a_z>", mjc_path_coef=[2])
    law = {"mjc_biasType": "affine", "mjc_gainPrm": [100], "mjc_biasPrm": [0, -100, -15]}
    servo = prim("MjcActuator", "servo", mjc_target="</t>", **law)
    run = run_of(tmp_path, load("a", 0, 2), tendon, servo, seconds=1.5, settings={"servo": 0.5})
    assert angle(run, "a_z") == pytest.approx(0.25 - 2 * G / 400, abs=1e-4)


@pytest.mark.parametrize("push", [2, -2])
def test_physx_fixed_tendon_is_a_spring_if_it_pulls_along_its_length(tmp_path, push):
    values = {"gearing": [4], "forceCoefficient": [push], "stiffness": 50, "damping": 8}
    values = {f"physxTendon_t_{name}": value for name, value in (values | {"offset": 1}).items()}
    at, schemas = ((0, 0, 1), (0, 0, 0)), "PhysxTendonAxisRootAPI:t"
    guide = joint("Prismatic", "z", "", "a", at, schemas, physics_axis="Z", **values)
    run = run_of(tmp_path, ball("a", (0, 0, 1), 0.01, 2), guide, seconds=1.5)
    if push > 0:
        assert angle(run, "z") == pytest.approx(-0.25 - 2 * G / 400, abs=1e-4)
    else:
        assert list(losses(run).values()) == [{"z"}]
