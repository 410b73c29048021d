"""The signals of joints, bodies and contacts have the values that statics gives."""

import math

import numpy as np
import pytest

from robot_files import G, mjcf, opened, write
from steelviz.sim.errors import InputError
from steelviz.sources.opening import open_source

ENGINES = pytest.mark.parametrize("engine", ["steelviz", "newton"])
FLOOR = '<geom name="floor" type="plane" size="0 0 1" friction="{mu}"/>'
BOX = """<body name="{name}" pos="0 0 {z}"><freejoint/>
  <geom type="box" size="0.1 0.1 0.05" mass="{mass}" friction="{mu}"/></body>"""
# 2 kg on a lever of 0.5 m, and 1 kg that is welded to its end, 0.25 m farther out.
ARM = """<body name="arm" pos="0 0 1"><joint name="a:b" axis="0 1 0" range="-80 70"/>
  <geom size="0.05" pos="0.5 0 0" mass="2"/>
  <body name="hand" pos="0.5 0 0"><geom size="0.05" pos="0.25 0 0" mass="1"/></body></body>"""
SERVO = """<actuator>
  <position name="servo" joint="a:b" kp="200" kv="30" forcerange="-{0} {0}"/></actuator>"""
MOMENT = (2 * 0.5 + 0.75) * G


def read(run, name):
    return run.simulation.signal(name).read(run.simulation)


def played(folder, world, rest, seconds, **settings):
    return opened(write(folder, "model.xml", mjcf(world, rest)), seconds, **settings)


@ENGINES
@pytest.mark.parametrize("drive_mode", ["augmented", "rows"])
def test_a_servo_bears_the_moment_of_its_arm(tmp_path, engine, drive_mode):
    run = played(
        tmp_path, ARM, SERVO.format(50), 2.0, engine=engine, servo=0.2, drive_mode=drive_mode
    )
    angle = read(run, "joint:a:b:position")
    moment = MOMENT * math.cos(angle)
    assert read(run, "joint:a:b:target") == pytest.approx(0.2)
    assert read(run, "joint:a:b:error") == pytest.approx(-moment / 200, abs=1e-4)
    assert read(run, "joint:a:b:force") == pytest.approx(-moment, abs=0.01)
    assert read(run, "joint:a:b:reaction") == pytest.approx([0, 0, 3 * G, 0, -moment, 0], abs=0.01)
    weld = [0, 0, G, 0, -0.25 * G * math.cos(angle), 0]
    assert read(run, "joint:hand:fixed:reaction") == pytest.approx(weld, abs=0.01)
    place = [0.5 * math.cos(angle), 0, 1 - 0.5 * math.sin(angle)]
    assert read(run, "body:hand:position") == pytest.approx(place, abs=1e-6)
    turn = [0, math.sin(angle / 2), 0, math.cos(angle / 2)]
    assert read(run, "body:hand:orientation") == pytest.approx(turn, abs=1e-6)
    limits = run.simulation.signal("joint:a:b:position").limits(run.simulation)
    assert np.degrees(limits[0]) == pytest.approx([-80, 70])
    assert run.simulation.signal("joint:a:b:force").limits(run.simulation).tolist() == [[-50, 50]]


@ENGINES
@pytest.mark.parametrize("drive_mode", ["augmented", "rows"])
def test_a_saturated_servos_force_is_the_one_that_moved_its_joint(tmp_path, engine, drive_mode):
    """With no gravity, its impulse is the arm's momentum, and its work the arm's energy."""
    rest = '<option gravity="0 0 0"/>' + SERVO.format(3)
    run = played(tmp_path, ARM, rest, 0.0, engine=engine, servo=1.0, drive_mode=drive_mode)
    impulse = work = 0.0
    for _ in range(100):
        run.advance()
        impulse += read(run, "joint:a:b:force") * run.dt
        work += read(run, "joint:a:b:power") * run.dt
    inertia = 2 * 0.5**2 + 0.75**2 + 3 * 0.4 * 0.05**2
    speed = read(run, "joint:a:b:velocity")
    assert impulse == pytest.approx(inertia * speed, rel=1e-4)
    assert work == pytest.approx(0.5 * inertia * speed**2 * 101 / 100, rel=1e-3)  # Euler's sum
    assert read(run, "body:hand:angular_velocity") == pytest.approx([0, speed, 0], abs=1e-6)
    assert np.linalg.norm(read(run, "body:hand:velocity")) == pytest.approx(0.75 * speed)


@ENGINES
def test_each_contact_of_a_stack_bears_the_weight_above_it(tmp_path, engine):
    world = FLOOR.format(mu=0.8) + BOX.format(name="low", z=0.05, mass=2, mu=0.8)
    world += BOX.format(name="top:1", z=0.15, mass=1, mu=0.8)
    # Statics holds once the solve has converged.
    run = played(tmp_path, world, '<option gravity="2 0 -9"/>', 0.5, engine=engine, iterations=50)
    expected = {
        "contact:low:world:normal_force": 27,
        "contact:world:low:friction_force": 6,
        "contact:low:top:1:normal_force": 9,
        "contact:top:1:low:friction_force": 2,
        "contact:low:*:normal_force": 36,
        "contact:top:1:world:normal_force": 0,
        "contact:low:world:slip_speed": 0,
        "contact:low:world:mu": 0.8,
        "body:low:contact_force": [-4, 0, 18],
        "body:*:contact_force[2]": [18, 9],
    }
    for name, value in expected.items():
        assert read(run, name) == pytest.approx(value, abs=0.02), name
    assert math.isnan(read(run, "contact:top:1:world:slip_speed"))  # they don't touch


@pytest.mark.parametrize(("combine", "mu"), [("max", 0.4), ("average", 0.3), ("multiply", 0.08)])
def test_a_sliding_box_has_coulombs_friction(tmp_path, combine, mu):
    world = FLOOR.format(mu=0.2) + BOX.format(name="box", z=0.05, mass=2, mu=0.4)
    run = played(tmp_path, world, '<option gravity="4 3 -9"/>', 0.5, friction_combine=combine)
    assert read(run, "contact:box:world:mu") == pytest.approx(mu)
    assert read(run, "contact:box:world:friction_force") == pytest.approx(mu * 18, rel=1e-3)
    assert read(run, "contact:box:world:slip_speed") == pytest.approx((5 - 9 * mu) * 0.5, rel=0.01)


def test_neither_a_rolling_ball_nor_a_parcel_on_a_belt_slips(tmp_path):
    ball = '<body name="ball" pos="0 0 0.05"><freejoint/><geom size="0.05"/></body>'
    run = played(tmp_path, FLOOR.format(mu=1) + ball, '<option gravity="2 0 -9"/>', 0.5)
    assert read(run, "body:ball:velocity[0]") == pytest.approx(5 / 7, rel=0.01)
    assert read(run, "contact:ball:world:slip_speed") < 1e-3
    [belt] = open_source("conveyor", variants=[0])
    belt.advance(round(1.0 / belt.dt))
    speeds = np.linalg.norm(read(belt, "body:*:velocity").reshape(-1, 3), axis=1)
    assert speeds.max() > 0.2
    assert read(belt, "contact:*:*:slip_speed")[speeds.argmax()] < 1e-3


@ENGINES
def test_a_joint_that_closes_a_loop_bears_its_share(tmp_path, engine):
    """A beam on a hinge, whose far end is pinned, has its mass a quarter of the way along."""
    beam = '<body name="beam" pos="0 0 1"><joint name="hinge" axis="0 1 0"/>'
    beam += '<geom size="0.05" pos="0.25 0 0" mass="4"/></body>'
    pin = '<equality><connect name="pin" body1="beam" anchor="1 0 0"/></equality>'
    run = played(tmp_path, beam, pin, 0.5, engine=engine)
    assert read(run, "joint:hinge:reaction[2]") == pytest.approx(3 * G, abs=0.01)
    assert read(run, "joint:pin:reaction") == pytest.approx([0, 0, G, 0, 0, 0], abs=0.01)
    assert read(run, "joint:*:position").shape == (1,)
    with pytest.raises(InputError, match="closes a loop"):
        read(run, "joint:pin:position")


def test_what_was_not_measured_is_not_zero(tmp_path):
    world = FLOOR.format(mu=1) + BOX.format(name="box", z=0.05, mass=2, mu=1) + ARM
    run = played(tmp_path, world, "", 0.0, enable_sleeping=True)
    assert math.isnan(read(run, "joint:a:b:target"))  # it has no drive
    force = run.simulation.signal("contact:box:world:normal_force")
    assert math.isnan(force.read(run.simulation))
    assert force.read(run.simulation, before_first_step=0.0) == 0.0
    run.advance(20)
    assert force.read(run.simulation) == pytest.approx(2 * G, abs=0.01)
    run.advance(700)
    assert not run.frame().samples.awake[-1, 0]
    assert math.isnan(force.read(run.simulation))


def test_a_motors_limits_are_its_range_and_a_lopsided_servo_keeps_its_target(tmp_path):
    rail = '<body><joint name="{}" type="slide"/><geom size="0.05" mass="1" contype="0"/></body>'
    actuators = """<actuator><motor joint="a" gear="-3" ctrlrange="-1 2"/>
      <position name="servo" joint="b" kp="100" kv="20" forcerange="0 40"/></actuator>"""
    run = played(tmp_path, rail.format("a") + rail.format("b"), actuators, 1.5, servo=0.3)
    assert run.signal("joint:*:force").limits.tolist() == [[-6, 3], [0, 40]]
    assert read(run, "joint:b:target") == pytest.approx(0.3)
    assert read(run, "joint:b:error") == pytest.approx(G / 100, abs=1e-4)
