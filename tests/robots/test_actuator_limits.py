"""Several actuators on one joint, each with a force range of its own."""

import mujoco
import pytest

from robot_files import angle, mjcf, opened, played, write

CARRIAGE = """<body name="{0}" pos="0 {1} 1"><joint name="{0}" type="slide" axis="1 0 0" {2}/>
    <geom size="0.05" mass="2"/></body>"""
SPRING = """<tendon><fixed name="t" stiffness="40" damping="3"><joint joint="a" coef="1"/>
    <joint joint="b" coef="-0.5"/></fixed></tendon>"""


def rail(tmp_path, actuators, bound="", tendon=""):
    rest = f'<option timestep="0.001" integrator="implicitfast"/>{tendon}'
    world = CARRIAGE.format("a", 0, bound) + CARRIAGE.format("b", 1, "")
    return write(tmp_path, "a.xml", mjcf(world, f"{rest}<actuator>{actuators}</actuator>"))


def servo(limit, kp=500, name="u"):
    return f'<position name="{name}" joint="a" kp="{kp}" forcerange="{-limit} {limit}"/>'


def brake(limit, kv=20):
    return f'<velocity joint="a" kv="{kv}" forcerange="{-limit} {limit}"/>'


@pytest.mark.parametrize("engine", ["steelviz", "newton"])
def test_a_weak_servo_pulls_against_a_brake_with_its_own_limit(tmp_path, engine):
    run = opened(rail(tmp_path, servo(6) + brake(50)), 1.0, engine=engine, u=1.0)
    assert run.frame().joint_qd[0] == pytest.approx(6.0 / 20.0, rel=1e-3)


@pytest.mark.parametrize(
    "model",
    [
        (servo(60, kp=30) + brake(2, kv=400),),
        (servo(6) + '<velocity joint="a" kv="20"/>',),
        (servo(9) + servo(4, name="other") + brake(3),),
        (servo(9) + brake(50) + '<general joint="a" biastype="affine" biasprm="-2"/>',),
        (servo(9) + brake(50), 'actuatorfrcrange="-2 3"'),
        (servo(6), "", SPRING),
        ('<motor name="u" joint="a" gear="30"/>', 'actuatorfrcrange="-4 4"', SPRING),
    ],
    ids=["weak brake", "free brake", "opposed", "motor", "joint's range", "spring", "sprung range"],
)
def test_actuators_that_share_a_joint_move_it_as_in_mujoco(tmp_path, model):
    path = rail(tmp_path, *model)
    reference = mujoco.MjModel.from_xml_path(str(path))
    data = mujoco.MjData(reference)
    data.actuator("u").ctrl = 0.4
    run = opened(path, u=0.4)
    for _ in range(4):
        mujoco.mj_step(reference, data, 300)
        assert angle(played(run, 0.3), "a") == pytest.approx(data.qpos[0], abs=3e-3)


def test_a_stiff_brake_that_has_stopped_a_carriage_holds_it_without_shaking(tmp_path):
    """One step of its whole force changes the speed by far more than its linear range."""
    run = opened(rail(tmp_path, servo(100, kp=30) + brake(50, kv=1e6)), 0.3, u=3.0)
    assert run.frame().joint_qd[0] > 1.0
    run.set("u", angle(run, "a"))
    played(run, 1.0)
    assert max(abs(played(run, 0.001).frame().joint_qd[0]) for _ in range(10)) < 50 / 1e6
