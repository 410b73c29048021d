"""MJCF files move as they do in MuJoCo, or as mechanics says."""

import math

import mujoco
import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from robot_files import TETRAHEDRON, G, angle, mjcf, named, opened, place, played, pose, write

NO_CONTACT = '<option timestep="0.0005"><flag contact="disable"/></option>'
TANGLE = """
<body name="a" pos="0.1 0.2 1" euler="10 20 30">
  <joint type="slide" axis="1 0.2 0" ref="0.1" stiffness="30" springref="0.2"/>
  <joint type="slide" axis="0 1 0" damping="2"/> <joint type="slide" axis="0 0 1" stiffness="200"/>
  <joint type="ball" pos="0.05 0 0.1" damping="0.02"/>
  <inertial pos="0.1 0 -0.05" euler="30 0 50" mass="2" diaginertia="0.03 0.02 0.04"/>
  <body name="b" pos="0.3 0 0" euler="0 40 0">
    <joint pos="0 0.1 0" axis="1 0 0" ref="25" springref="-10" stiffness="1" armature="0.01"/>
    <joint pos="0.1 0 0" axis="0 1 1" range="-1 1" limited="false"/>
    <joint type="slide" axis="0 1 0" stiffness="80"/>
    <geom type="box" size="0.1 0.05 0.02" pos="0.1 0 0"/>
    <body name="c" pos="0 0 0.2" gravcomp="0.4"><geom size="0.05"/></body>
  </body>
</body>
<body name="d" pos="1 0 1"><freejoint/><geom type="box" size=".1 .2 .05" pos=".1 0 .1"/></body>
<body name="e" mocap="true" pos="0 2 0"><geom size="0.1"/></body>
"""
SLIDER = '<body name="{0}" pos="0 {1} 1"><joint name="{0}" type="slide" axis="{2}" {3}/>'
SLIDER += '<geom size="0.05" mass="2"/></body>'


def slider(name="a", y=0, axis="0 0 1", more=""):
    return SLIDER.format(name, y, axis, more)


def numbers(values):
    return " ".join(map(repr, map(float, values)))


def beside_mujoco(path, seconds, **controls):
    """The greatest distance and angle between the two poses of any body."""
    run, model = opened(path, seconds, **controls), mujoco.MjModel.from_xml_path(str(path))
    data = mujoco.MjData(model)
    if model.nkey:
        mujoco.mj_resetDataKeyframe(model, data, 0)
    for name, value in controls.items():
        data.actuator(name).ctrl = value
    for _ in range(run.step_count):
        mujoco.mj_step(model, data)
    mujoco.mj_kinematics(model, data)
    ours = np.array([pose(run, model.body(body).name) for body in range(1, model.nbody)])
    turn = Rotation.from_quat(ours[:, 3:]).inv() * Rotation.from_quat(
        np.roll(data.xquat[1:], -1, 1)
    )
    return np.linalg.norm(ours[:, :3] - data.xpos[1:], axis=1).max(), turn.magnitude().max()


def tangle(tmp_path, seed):
    random = np.random.default_rng(seed)
    qpos, qvel = numbers(random.uniform(-0.5, 0.5, 17)), numbers(random.uniform(-1, 1, 15))
    key = f'<keyframe><key qpos="{qpos}" qvel="{qvel}" mpos="1 2 3" mquat="1 1 0 0"/></keyframe>'
    return write(tmp_path, "tangle.xml", mjcf(TANGLE, NO_CONTACT + key))


@pytest.mark.parametrize("seed", range(4))
def test_poses_are_mujocos_at_random_joint_positions(tmp_path, seed):
    assert beside_mujoco(tangle(tmp_path, seed), 0.0) == pytest.approx((0, 0), abs=2e-6)


def test_several_joints_on_a_body_move_as_in_mujoco(tmp_path):
    # Both are first order in h, and differ in how they carry a turning frame through a step.
    distance, turn = beside_mujoco(tangle(tmp_path, 0), 0.4)
    assert distance < 1e-3
    assert turn < 5e-3


def actuated(tmp_path, actuator, bound='actuatorfrcrange="-10 22"', step=0.0005):
    tendon = """<tendon><fixed name="t" stiffness="5" damping="1"><joint joint="a" coef="0.7"/>
        <joint joint="b" coef="-0.3"/></fixed></tendon>""" * ("tendon" in actuator)
    rest = f"{NO_CONTACT.replace('0.0005', str(step))}{tendon}<actuator>{actuator}</actuator>"
    world = slider() + slider("b", 1, more=bound)
    return write(tmp_path, "a.xml", mjcf(world, rest))


@pytest.mark.parametrize(
    "actuator",
    [
        '<motor name="u" joint="a" gear="-30" forcerange="-0.5 0.2"/>',
        '<position name="u" joint="a" kp="80" kv="9" gear="2"/>',
        '<position name="u" joint="a" kp="900" kv="50" forcerange="-5 24"/>',
        '<position name="u" joint="a" kp="200" kv="20" timeconst="0.2"/>',
        '<velocity name="u" joint="a" kv="40"/>',
        '<intvelocity name="u" joint="a" kp="300" kv="20" actrange="-1 0.1"/>',
        '<general name="u" joint="a" gainprm="7" biastype="affine" biasprm="12 -50 -4"/>',
        '<position name="u" joint="a" kp="80"/><velocity joint="a" kv="9"/>',
        '<position name="u" joint="a" kp="80" damping="5" armature="0.3" gear="2"/>',
        '<motor name="u" tendon="t" gear="20"/>',
        '<motor name="u" tendon="t" gear="200"/>',
        '<position name="u" joint="b" kp="900" kv="30"/>',
    ],
)
def test_actuators_follow_mujocos_law(tmp_path, actuator):
    assert beside_mujoco(actuated(tmp_path, actuator), 0.5, u=0.4)[0] < 1e-3


def test_a_servo_on_a_tendon_converges_to_mujocos(tmp_path):
    """Ours is implicit and MuJoCo's explicit. One joint of the tendon has a force range too."""
    servo = '<position name="u" tendon="t" kp="90" kv="10" gear="-2" forcerange="-5 30"/>'
    coarse, fine = (
        beside_mujoco(actuated(tmp_path, servo, step=step), 0.5, u=0.4)[0] for step in (2e-3, 5e-4)
    )
    assert fine == pytest.approx(coarse / 4, rel=0.1)


def test_a_thruster_pushes_and_turns_as_in_mujoco(tmp_path):
    world = """<body name="a"><freejoint/><geom type="box" size=".1 .1 .02" pos=".01 0 0"/>
        <site name="s" pos=".012 .001 0" euler="2 1 0"/></body>"""
    motor = '<actuator><motor name="u" site="s" gear="0 0 1 0 0 .001"/></actuator>'
    path = write(tmp_path, "a.xml", mjcf(world, NO_CONTACT + motor))
    assert beside_mujoco(path, 0.3, u=17.0) == pytest.approx((0, 0), abs=1e-3)


def sled(slope, own, rest=""):
    world = f"""<geom name="slope" type="plane" size="3 1 .1" {slope}/>
        <body name="sled" pos="0 0 .02"><freejoint/>
        <geom name="sled" type="box" size=".1 .06 .02" {own}/></body>"""
    return mjcf(world, f'<option gravity="6 0 -10"/>{rest}')


PAIR = '<contact><pair geom1="slope" geom2="sled" friction=".3 .3"/></contact>'


@pytest.mark.parametrize(
    ("text", "mu"),
    [
        (sled('friction=".1"', 'friction=".4"'), 0.4),
        (sled('friction="1"', 'friction=".15" priority="1"'), 0.15),
        (sled('friction=".2" priority="2"', 'friction="1" priority="1"'), 0.2),
        (sled("", 'condim="1" priority="1"'), 0.0),
        (sled('condim="1"', 'condim="1"'), 0.0),
        (sled('friction=".1"', 'condim="1" friction=".3"'), 0.3),
        (sled("", "", PAIR), 0.3),
        (sled('contype="0" conaffinity="0"', "", PAIR), 0.3),
    ],
    ids=["max", "priority", "outranked", "condim", "both 1", "one 1", "pair", "only a pair"],
)
def test_friction_follows_mujocos_rules(tmp_path, text, mu):
    run = opened(write(tmp_path, "sled.xml", text), 0.3)
    assert run.frame().velocities[0, 0] == pytest.approx((6 - 10 * mu) * 0.3, abs=0.01)


def test_rolling_friction_stops_a_ball(tmp_path):
    world = """<geom type="plane" size="1 1 1"/><body name="ball" pos="0 0 .1"><freejoint/>
        <geom size=".1" condim="6" friction="1 .005 .01"/></body>"""
    key = '<keyframe><key qvel="1 0 0 0 10 0"/></keyframe>'
    run = opened(write(tmp_path, "a.xml", mjcf(world, key)), 0.5)
    braking = 0.01 * G / 0.1 / 1.4  # μ·m·g/r on a mass of 7m/5
    assert run.frame().velocities[0, 0] == pytest.approx(1 - 0.5 * braking, abs=0.01)


@pytest.mark.parametrize(
    ("upper", "rest", "touches"),
    [
        ("", "", True),
        ('contype="2" conaffinity="2"', "", False),
        ('contype="2" conaffinity="1"', "", True),
        ("", '<contact><exclude body1="a" body2="b"/></contact>', False),
    ],
)
def test_masks_and_exclusions_decide_what_touches(tmp_path, upper, rest, touches):
    world = f"""<body name="a"><geom size=".1"/></body>
        <body name="b" pos="0 0 .2"><joint type="slide"/><geom size=".1" {upper}/></body>"""
    run = opened(write(tmp_path, "a.xml", mjcf(world, rest)), 0.2)
    assert place(run, "b")[2] == pytest.approx(0.2 if touches else 0.2 - G * 0.02, abs=0.003)


def test_a_margin_keeps_shapes_as_far_apart_as_in_mujoco(tmp_path):
    world = """<geom type="plane" size="1 1 1" margin=".01"/>
        <body name="a" pos="0 0 .14"><freejoint/><geom size=".1" margin=".02"/></body>"""
    assert beside_mujoco(write(tmp_path, "a.xml", mjcf(world)), 0.6)[0] < 5e-4


def test_an_unlimited_joint_has_no_rows(tmp_path):
    assert not len(opened(write(tmp_path, "a.xml", mjcf(slider())), 0.002).frame().report.rows)


def test_dry_friction_takes_its_share_of_a_load(tmp_path):
    run = opened(write(tmp_path, "a.xml", mjcf(slider(more='frictionloss="12"'))), 0.5)
    assert run.frame().joint_qd[0] == pytest.approx(-(G - 6.0) * 0.5, abs=1e-3)


def test_a_weak_servo_sinks_to_its_stop(tmp_path):
    servo = '<actuator><position joint="a" kp="5000" kv="300" forcerange="-9 9"/></actuator>'
    run = opened(write(tmp_path, "a.xml", mjcf(slider(more='range="-.3 .3"'), servo)), 0.6)
    assert angle(run, "a") == pytest.approx(-0.3, abs=1e-4)


def test_the_compiler_settles_total_mass_and_springdamper(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)  # plain MuJoCo logs a warning about `settotalmass` there
    text = mjcf(slider(more='springdamper=".1 1"'), '<compiler settotalmass="6"/>')
    path = write(tmp_path, "a.xml", text)
    assert opened(path).frame().mass.sum() == pytest.approx(6.0)
    assert beside_mujoco(path, 1.5)[0] < 1e-4


def test_gravity_and_the_step_are_the_files(tmp_path):
    world = '<body name="a" pos="0 0 2"><freejoint/><geom size=".05"/></body>'
    text = mjcf(world, '<option timestep=".004" gravity=".5 0 -1.62"/>')
    run = opened(write(tmp_path, "a.xml", text), 1.0)
    assert run.step_count == 250
    assert run.frame().velocities[0, :3] == pytest.approx([0.5, 0, -1.62], abs=1e-4)


@pytest.mark.parametrize("dt", [0.001, 0.01])
def test_the_gap_stops_a_fast_marble_at_any_step(tmp_path, dt):
    world = """<geom type="box" size=".3 .3 .001" pos="0 0 .499"/>
        <body name="marble" pos="0 0 2.3"><freejoint/><geom size=".005"/></body>"""
    run = opened(write(tmp_path, "a.xml", mjcf(world, '<option timestep=".001"/>')), 0.8, dt=dt)
    assert place(run, "marble")[2] == pytest.approx(0.505, abs=1e-4)


def test_a_heavy_block_rests_on_a_light_one(tmp_path):
    world = """<geom type="plane" size="1 1 1"/>
        <body pos="0 0 .05"><freejoint/><geom type="box" size=".1 .1 .05" mass=".2"/></body>
        <body name="top" pos="0 0 .15"><freejoint/><geom type="box" size=".05 .05 .05" mass="20"/>
        </body>"""
    run = opened(write(tmp_path, "a.xml", mjcf(world)), 1.0)
    assert place(run, "top") == pytest.approx([0, 0, 0.15], abs=0.005)


@pytest.mark.parametrize("engine", ["steelviz", "newton"])
def test_a_connect_closes_a_loop_between_two_trees(tmp_path, engine):
    arm = '<joint axis="0 1 0" damping=".25"/>'
    arm += '<geom type="capsule" size=".01" fromto="0 0 0 .3 0 -.4"/>'
    world = f"""<body pos="0 0 1">{arm}<body name="bar" pos=".3 0 -.4"><joint axis="0 1 0"/>
        <geom size=".03" pos=".2 0 0"/></body></body><body name="far" pos=".4 0 1">{arm}</body>"""
    pin = '<equality><connect body1="bar" body2="far" anchor=".4 0 0"/></equality>'
    run = opened(write(tmp_path, "a.xml", mjcf(world, pin)), 4.0, engine)
    assert place(run, "bar") == pytest.approx([0, 0, 0.5], abs=1e-3)
    assert run.extremes()["loop_gap_mm"].max < 0.1


@pytest.mark.parametrize(
    "weld",
    [
        'body1="a" body2="hand"',
        'body1="hand" body2="a" anchor=".1 .2 0"',
        'body1="a" anchor=".1 0 0" relpose=".1 .2 .3 .9 .1 .3 0"',
        'site1="on a" site2="on hand"',
    ],
)
def test_a_weld_holds_where_mujocos_does(tmp_path, weld):
    world = """<body name="hand" mocap="true" pos="0 0 .5" euler="0 0 30">
        <site name="on hand" pos=".1 0 0" euler="20 0 0"/></body>
        <body name="a" pos=".2 0 .4" euler="10 0 0"><freejoint/><geom size=".1"/>
        <site name="on a" pos="0 .05 0"/></body>"""
    weld = f'<equality><weld {weld} solref=".004 1" solimp=".999 .999 .001"/></equality>'
    path = write(tmp_path, "a.xml", mjcf(world, NO_CONTACT + weld))
    assert beside_mujoco(path, 0.3) == pytest.approx((0, 0), abs=1e-3)


def test_a_joint_equality_counts_from_ref(tmp_path):
    world = slider(more='ref=".2"') + slider("b", 1, more='ref="-.1"') + slider("c", 2)
    ties = """<equality><joint joint1="a" joint2="b" polycoef="0 .5 .3"/>
        <joint joint1="c" polycoef=".05"/><joint joint1="b" active="false"/></equality>"""
    run = opened(write(tmp_path, "a.xml", mjcf(world, NO_CONTACT + ties)), 0.3)
    travel = angle(run, "b") + 0.1
    assert travel < -0.3
    assert angle(run, "a") - 0.2 == pytest.approx(0.5 * travel + 0.3 * travel**2, abs=1e-4)
    assert angle(run, "c") == pytest.approx(0.05, abs=1e-5)


def test_a_ball_on_a_string_swings_as_a_pendulum(tmp_path):
    world = """<site name="top" pos="0 0 1"/><body name="ball" pos=".028 0 .200490">
        <freejoint/><geom size=".02"/><site name="hook"/></body>"""
    string = (
        '<tendon><spatial range="0 .8"><site site="top"/><site site="hook"/></spatial></tendon>'
    )
    run = opened(write(tmp_path, "a.xml", mjcf(world, string)), math.pi * math.sqrt(0.8 / G))
    assert place(run, "ball")[0] == pytest.approx(-0.028, abs=2e-5)


def test_a_body_on_a_slack_string_tumbles_as_if_it_had_none(tmp_path):
    world = """<site name="top" pos="0 0 1"/><body name="a"><freejoint/>
        <geom type="box" size=".1 .2 .05"/><site name="hook" pos=".1 .2 .05"/></body>"""
    rest = """<tendon><spatial range="0 9"><site site="top"/><site site="hook"/></spatial></tendon>
        <keyframe><key qvel="1 0 2 1 2 3"/></keyframe>"""
    path = write(tmp_path, "a.xml", mjcf(world, NO_CONTACT + rest))
    assert opened(path).frame().mass.sum() == pytest.approx(8.0)
    assert beside_mujoco(path, 0.3) == pytest.approx((0, 0), abs=1e-3)


def test_an_underdamped_contact_bounces(tmp_path):
    world = """<geom type="plane" size="1 1 1" solref=".02 .2"/>
        <body name="a" pos="0 0 .102"><freejoint/><geom size=".1" solref=".02 .2"/></body>"""
    rest = '<option gravity="0 0 0"/><keyframe><key qvel="0 0 -.3 0 0 0"/></keyframe>'
    run = opened(write(tmp_path, "a.xml", mjcf(world, rest)), 0.1)
    kept = math.exp(-math.pi * 0.2 / math.sqrt(1 - 0.2**2))
    assert run.frame().velocities[0, 2] == pytest.approx(0.3 * kept, rel=0.01)


def test_a_scaled_mesh_from_an_include_rests_as_in_mujoco(tmp_path):
    write(tmp_path, "parts/t.OBJ", TETRAHEDRON)
    asset = '<mujoco><asset><mesh name="t" file="parts/t.OBJ" scale=".3 .2 -.1"/></asset></mujoco>'
    write(tmp_path, "assets.xml", asset)
    world = """<geom type="plane" size="1 1 1"/><body name="a" pos="0 0 .01" euler="180 0 0">
        <freejoint/><geom type="mesh" mesh="t"/></body>"""
    run = opened(write(tmp_path, "a.xml", mjcf(world, '<include file="assets.xml"/>')), 0.3)
    assert run.frame().mass.sum() == pytest.approx(1000 * 0.3 * 0.2 * 0.1 / 6)
    assert place(run, "a") == pytest.approx([0, 0, 0], abs=1e-4)
    assert {file.name for file in run.scene.robot.files} == {"a.xml", "assets.xml", "t.OBJ"}


def test_a_heightfield_has_mujocos_heights(tmp_path):
    field = '<asset><hfield name="h" nrow="2" ncol="3" size="1 2 .4 .1" elevation="0 1 2 2 3 4"/>'
    world = """<geom type="hfield" hfield="h"/>
        <body name="a" pos=".4 .7 .35"><joint type="slide"/><geom size=".05"/></body>"""
    assert beside_mujoco(write(tmp_path, "a.xml", mjcf(world, field + "</asset>")), 0.5)[0] < 1e-3


def test_keyframes_give_the_start_and_the_controls(tmp_path):
    rest = """<option gravity="0 0 0"/>
        <actuator><position name="lift" joint="a" kp="800" kv="80" ctrlrange="-1 1"/></actuator>
        <keyframe><key name="up" qpos=".3" ctrl=".3"/><key name="down" qpos="-.2" ctrl="-.1"/>
        </keyframe>"""
    run = opened(write(tmp_path, "a.xml", mjcf(slider(), rest)), 0.2)
    assert angle(run, "a") == pytest.approx(0.3)
    assert (run.options["lift"].unit, run.options["lift"].high) == ("m", 1)
    run.set("keyframe", "down")
    assert angle(run, "a") == pytest.approx(-0.2)
    assert angle(played(run, 1.0), "a") == pytest.approx(-0.1, abs=1e-4)
    run.set("lift", 0.5)
    assert angle(played(run, 1.0), "a") == pytest.approx(0.5, abs=1e-4)
    run.set("keyframe", "none")
    assert angle(run, "a") == 0.0


def test_the_report_names_what_is_left_out(tmp_path):
    world = """<body name="a"><joint name="hip" type="ball" stiffness="1" springyield="20"/>
        <geom size=".1"/><site name="p"/><body name="b" pos="0 0 1"><joint name="j"/>
        <geom size=".1"/><site name="q"/></body></body>"""
    rest = """<option viscosity=".1"/><tendon><spatial name="cable" stiffness="3"><site site="p"/>
        <site site="q"/></spatial><fixed name="ham" range="0 1"><joint joint="j" coef="1"/></fixed>
        </tendon><actuator><motor name="winch" tendon="cable"/><damper name="brake" joint="j" kv="1"
        ctrlrange="0 1"/></actuator><sensor><magnetometer name="compass" site="p"/></sensor>"""
    run = opened(write(tmp_path, "a.xml", mjcf(world, rest)))
    assert named(run, "not carried over", "") == {"hip", "compass"}


def test_a_freed_base_falls_onto_the_floor(tmp_path):
    world = """<body name="base" pos="0 0 .3"><geom type="box" size=".2 .2 .05"/>
        <body pos="0 0 .1"><joint/><geom size=".03"/></body></body>"""
    run = opened(write(tmp_path, "a.xml", mjcf(world)), 0.5, free_base=True)
    assert place(run, "base") == pytest.approx([0, 0, 0.05], abs=1e-3)


def test_an_actuator_with_an_options_name_gets_another(tmp_path):
    motor = '<actuator><motor name="dt" joint="a"/></actuator>'
    run = opened(write(tmp_path, "a.xml", mjcf(slider(), motor)), 0.2, **{"dt#2": 2 * G})
    assert angle(run, "a") == pytest.approx(0.0, abs=1e-6)
    assert named(run, "changed", "dt#2") == {"dt"}
