"""The findings for robots: each fault, its healthy twin, its fix, and its look-alikes."""

import json
import math
from dataclasses import replace

import pytest

import robot_faults as robots
from robot_faults import FLOOR, ROBOT_FAULTS, ROD, ROD_TORQUE, RobotFile
from robot_files import mjcf
from steelviz.analysis.findings import Severity, check_run, has_faults
from steelviz.sources.opening import open_source


def check(folder, robot, fixes=False, **settings):
    run = robot.open(folder, **settings)
    return {f.code: f for f in check_run(run, round(robot.seconds / run.dt), fixes=fixes)}


@pytest.mark.parametrize("code", ROBOT_FAULTS)
def test_a_fault_is_named_and_its_fix_clears_it(tmp_path, code):
    fault = ROBOT_FAULTS[code]
    finding = check(tmp_path, fault.faulty, fixes=fault.fixable)[code]
    assert finding.severity is Severity.WARNING
    assert fault.names in finding.message
    if fault.fixable:
        assert finding.fix.after.value < finding.fix.before.value
        after = check(tmp_path, fault.faulty, **finding.fix.settings)
        assert code not in after
        assert not has_faults(after.values())


@pytest.mark.parametrize("code", ROBOT_FAULTS)
def test_its_twin_is_healthy(tmp_path, code):
    found = check(tmp_path, ROBOT_FAULTS[code].twin)
    assert code not in found
    assert not has_faults(found.values())


def test_a_slide_sags_by_its_weight_over_its_gain(tmp_path):
    world = """<body name="lift" pos="0 0 1"><joint name="z" type="slide" axis="0 0 1"/>
      <geom type="box" size=".1 .1 .01" mass=".1"/></body>
      <body name="load" pos="0 0 1.06"><freejoint/><geom type="box" size=".05 .05 .05" mass="1.9"/>
      </body>"""
    finding = check(tmp_path, RobotFile(mjcf(world, robots.servo("z", 400, 60, 0)), 1.5))[
        "servo-sag"
    ]
    assert finding.figure.value == pytest.approx(1000.0 * 2.0 * 9.81 / 400, rel=0.01)


def test_a_servo_that_is_still_on_its_way_does_not_sag(tmp_path):
    assert check(tmp_path, robots.arm(5.0, 20.0, 1.0, "0 0 1")) == {}


def test_a_range_in_the_wrong_unit_is_given_back_in_the_right_one(tmp_path):
    found = check(tmp_path, robots.arm(20, 2, -0.7, "0 0 1", 'range="-1 2"'), fixes=True)
    limits = {"joint:pivot:limit_lower": -1.0, "joint:pivot:limit_upper": 2.0}
    assert found["servo-at-limit"].fix.settings == limits


def test_a_servo_rings_at_its_own_frequency(tmp_path):
    finding = check(tmp_path, robots.ringing(0.0))["servo-ringing"]
    assert f"{math.sqrt(3.0 / 0.0329) / (2.0 * math.pi):.1f}" in finding.message


def test_fingers_that_close_on_each_other_get_only_a_note(tmp_path):
    fingers = "".join(
        f"""<body name="{name}" pos="{x} 0 0"><joint name="{name}" type="slide" axis="{-x} 0 0"/>
        <geom type="box" size=".01 .01 .03"/></body>"""
        for name, x in (("left", -0.02), ("right", 0.02))
    )
    servos = '<position joint="left" kp="100" kv="5"/><position joint="right" kp="100" kv="5"/>'
    rest = f'<actuator>{servos}</actuator><keyframe><key ctrl=".03 .03"/></keyframe>'
    found = check(tmp_path, RobotFile(mjcf(f'<body pos="0 0 1">{fingers}</body>', rest), 0.6))
    assert found["servo-blocked"].severity is Severity.INFO


def test_an_overlap_that_brakes_nothing_is_no_jam(tmp_path):
    assert "joint-jammed" not in check(
        tmp_path, robots.turntable(0.0005), **{"body:*:condim": 1, "body:world:condim": 1}
    )


@pytest.mark.parametrize(("overlap", "kicks"), [(0.003, True), (0.0002, False)])
def test_thick_links_that_start_in_each_other_kick_their_joint(tmp_path, overlap, kicks):
    world = f"""<body name="post" pos="0 0 1"><geom size=".06" pos=".3 0 0"/>
      <body name="lever"><joint name="swing" axis="0 0 1"/>
      <geom size=".06" pos=".3 {0.12 - overlap} 0"/></body></body>"""
    found = check(tmp_path, RobotFile(mjcf(world), 0.2))
    assert has_faults(found.values()) == kicks
    assert not kicks or "kicks joint 'swing'" in found["start-overlap"].message


@pytest.mark.parametrize(("moment", "words"), [(1.0, "too large"), (1e-8, "too small")])
def test_an_inertia_that_distorts_a_hinge_is_a_warning(tmp_path, moment, words):
    finding = check(tmp_path, robots.block(moment=moment, kind="continuous"))["implausible-inertia"]
    assert finding.severity is Severity.WARNING
    assert words in finding.message


def test_a_link_that_has_a_collider_only_at_its_end_may_have_its_mass_above_that(tmp_path):
    world = """<body name="shin" pos="0 0 1"><joint axis="0 1 0"/>
      <inertial pos="0 0 -.15" mass="1" diaginertia=".01 .01 .0002"/>
      <geom size=".02" pos="0 0 -.35"/></body>"""
    assert check(tmp_path, RobotFile(mjcf(world), 0.02)) == {}


def test_a_hull_that_is_not_drawn_is_still_compared_with_its_mesh(tmp_path):
    assert "hull-closes-hole" in check(tmp_path, robots.ball_on_ring(0.025, group=3))


def test_a_facet_hops_by_the_polygons_sagitta(tmp_path):
    hop = check(tmp_path, robots.wheel(16))["faceted-wheel"].figure.value
    assert hop == pytest.approx(100.0 * (1.0 - math.cos(math.pi / 16)), rel=0.01)


@pytest.mark.parametrize(
    ("robot", "words"),
    [
        (robots.top("1 .005 .001", 4, "1 0 0 0 33 0"), "rolling"),
        (robots.top(".5", 1, "1 0 0 0 0 0"), "sliding"),
        (robots.top("1", 3, "1 0 0 0 33 30"), None),  # nothing but the defaults is stated
        (robots.top("1 .1 .1", 3, "0 0 0 0 0 0"), None),
    ],
)
def test_an_unused_friction_is_named_where_it_is_stated_and_would_act(tmp_path, robot, words):
    found = check(tmp_path, robot)
    assert f"no {words} friction" in found["friction-unused"].message if words else not found


def test_the_slip_is_the_cause_of_the_fall(tmp_path):
    assert check(tmp_path, robots.trestle(0.05), fixes=True)["fall"].cause == "foot-slip"


def test_a_robot_with_no_controller_gets_only_notes(tmp_path):
    found = check(tmp_path, robots.trestle(0.05, controlled=False))
    assert found["fall"].severity is found["foot-slip"].severity is Severity.INFO


def test_a_fall_tells_of_the_push_before_it(tmp_path):
    def push(stage):
        stage.write("body_f", 0, (0, 45.0 * (0.3 < stage.time < 0.6), 0, 0, 0, 0))
        return [0.01 * stage.time] * 2

    found = check(tmp_path, replace(robots.trestle(2.0, 1.5), targets=push))
    assert "First 'torso' was pushed at step 7" in found["fall"].message


@pytest.mark.parametrize("hertz", [12.0, 25.0])
def test_what_rides_on_a_vibrating_table_does_not_jitter(tmp_path, hertz):
    speed = 4.0 / (2.0 * math.pi * hertz)  # for a peak of 4 m/s²
    world = f"""<body name="table" pos="0 0 .1"><geom type="box" size=".1 .1 .01" mass="5"/>
      <joint type="slide" axis="0 1 0" stiffness="{5.0 * (2.0 * math.pi * hertz) ** 2}"/></body>
      <body name="nut" pos="0 0 .115"><freejoint/><geom type="box" size=".01 .01 .005"/></body>"""
    start = f'<keyframe><key qvel="{speed} 0 {speed} 0 0 0 0"/></keyframe>'
    assert check(tmp_path, RobotFile(mjcf(world, start), 1.6)) == {}


@pytest.mark.parametrize(("degrees", "severity"), [(1, Severity.INFO), (30, Severity.WARNING)])
def test_a_start_that_is_amiss_is_a_warning_once_it_throws_the_robot(tmp_path, degrees, severity):
    world = f'{FLOOR}<body pos="0 0 1"><joint axis="0 0 1" range="{degrees} 170"/>{ROD}</body>'
    found = check(tmp_path, RobotFile(mjcf(world), 0.2))
    assert found["start-outside-limits"].severity is severity
    assert has_faults(found.values()) == (severity is Severity.WARNING)


@pytest.mark.parametrize("index", range(14))
def test_the_cause_of_each_shared_case_is_named(shared, index):
    folder = shared / "cases" / "diagnosis"
    entry = json.loads((folder / "expected.json").read_text())[index]
    (run,) = open_source(folder / entry["file"])
    steps = None if run.timeline.last else round(min(entry["seconds"], 2.0) / run.dt)
    faults = [f for f in check_run(run, steps, fixes=False) if f.severity is not Severity.INFO]
    if entry.get("clean"):
        assert not faults
    else:
        assert any(all(name in f.message.lower() for name in entry["names"]) for f in faults)


def test_a_robot_in_a_plane_falls_too(tmp_path):
    icy = robots.trestle(0.05)
    plane = '<joint type="slide" axis="1 0 0"/><joint type="slide"/><joint axis="0 1 0"/>'
    found = check(tmp_path, replace(icy, text=icy.text.replace("<freejoint/>", plane)))
    assert found["fall"].body_label == "torso"


def test_a_fall_tells_of_the_users_pull(tmp_path):
    run = robots.trestle(2.0).open(tmp_path, budget=10**8)
    run.advance(50)
    run.pull(0, (0, 0, 0), (0, 1.0, 0.1))
    run.advance(100)
    run.let_go()
    found = {f.code: f for f in check_run(run, 350, fixes=False)}
    assert "First 'torso' was pushed by hand at step 50" in found["fall"].message


POLICIES = {
    "go1": ("scene_mjx_feetonly_flat_terrain.xml", "walk.py", "vx", {}),
    "g1": ("scene_mjx_feetonly_flat_terrain.xml", "walk.py", "vx", {"keyframe": "knees_bent"}),
    "g1_unitree": ("g1.xml", "params/deploy.yaml", "lin_vel_x", {}),
}


@pytest.mark.parametrize("speed", [-0.4, 1.0])
@pytest.mark.parametrize("name", POLICIES)
def test_a_policy_that_walks_gets_no_warning(shared, name, speed):
    folder, (file, controller, command, settings) = shared / "policies" / name, POLICIES[name]
    (run,) = open_source(
        folder / file, settings={command: speed, **settings}, controller=folder / controller
    )
    assert not has_faults(check_run(run, round(2.0 / run.dt), fixes=False))


def test_a_servo_that_rings_under_a_load_gets_gains_that_also_bear_it(tmp_path):
    fix = check(tmp_path, robots.arm(10.0, 0.0, seconds=1.5), fixes=True)["servo-ringing"].fix
    assert ROD_TORQUE / fix.settings["joint:pivot:target_ke"] < math.radians(2.0)


def test_a_wheel_that_coasts_with_its_rolling_friction_unused_gets_a_note(tmp_path):
    world = f"""{FLOOR}<body pos="0 0 .05"><joint type="slide" axis="1 0 0"/><joint type="slide"/>
      <geom size=".01"/><body><joint axis="0 1 0"/><geom size=".05" friction="1 .005 .01"/></body>
      </body>"""
    start = '<keyframe><key qvel="1 0 20"/></keyframe>'
    found = check(tmp_path, RobotFile(mjcf(world, start), 0.5))
    assert found["friction-unused"].severity is Severity.INFO
