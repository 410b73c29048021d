"""The figures of servos against a second-order system and MuJoCo, and the gains on offer."""

import copy
import io
import json
import math
import subprocess
import sys

import mujoco
import numpy as np
import pytest

from steelviz.analysis.tuning.tuner import tune
from steelviz.cli.main import execute
from steelviz.sim.errors import InputError
from steelviz.sources.opening import open_source
from steelviz.sources.sandbox import Sandbox

INERTIA = 0.2  # kg·m² about the joint: 2 kg at 0.3 m, and 0.02 of its own
WEIGHT = 2 * 9.81 * 0.3  # N·m, with the arm level
LINK = '<inertial pos=".3 0 0" mass="2" diaginertia=".02 .02 .02"/>'


def arm(servo, joint='axis="0 0 1"', inside="", rest="", dt=0.001):
    return f"""<mujoco><compiler angle="radian"/><option timestep="{dt}" integrator="implicitfast"/>
      <worldbody><body name="arm" pos="0 0 1"><joint name="j" {joint}/>{LINK}{inside}</body>
      </worldbody><actuator>{servo}</actuator>{rest}</mujoco>"""


def servo(kp, kv, more="", joint="j"):
    return f'<position name="at_{joint}" joint="{joint}" kp="{kp}" kv="{kv}" {more}/>'


def two_links(rest="", elbow=None):
    forearm = f'<body pos=".5 0 0"><joint name="elbow" axis="0 1 0"/>{LINK}</body>'
    elbow = servo(60, 0.5, joint="elbow") if elbow is None else elbow
    return arm(servo(200, 3) + elbow, 'axis="0 1 0" armature=".1"', forearm, rest, dt=0.002)


@pytest.fixture
def opened(tmp_path):
    def open_text(text, settings=None, name="arm.xml", **keywords):
        (tmp_path / name).write_text(text)
        return open_source(tmp_path / name, settings=settings, **keywords)[0]

    return open_text


def figures_of(time, travel, end=1.0):
    """Rise time, overshoot and settling time, read plainly from dense samples."""
    rise = time[np.argmax(travel >= 0.9 * end)] - time[np.argmax(travel >= 0.1 * end)]
    return rise, max(travel.max() - end, 0.0), time[np.abs(travel - end) > 0.02][-1]


def second_order(frequency, ratio):
    time, root = np.linspace(0.0, 30.0 / frequency, 30_000), np.sqrt(complex(ratio**2 - 1.0))
    a, b = frequency * (-ratio + root), frequency * (-ratio - root)
    return figures_of(time, (1.0 + (b * np.exp(a * time) - a * np.exp(b * time)) / (a - b)).real)


@pytest.mark.parametrize("ratio", [0.3, 0.7, 1.5])
def test_the_figures_are_those_of_a_second_order_system(opened, ratio):
    frequency = 10.0  # rad/s. The implicit step adds h·ω/2 = 0.005 to the damping ratio.
    text = arm(servo(INERTIA * frequency**2, 2 * (ratio - 0.005) * INERTIA * frequency))
    [found] = tune(opened(text)).servos
    step, sweep = found.before.step, found.before.sweep
    rise, overshoot, settling = second_order(frequency, ratio)
    assert found.inertia == pytest.approx(INERTIA, rel=1e-3)
    assert step.rise_time == pytest.approx(rise, rel=0.02)
    assert step.overshoot == pytest.approx(overshoot, abs=0.005)
    assert step.settling_time == pytest.approx(settling, rel=0.02)
    assert step.steady_error < 1e-4

    s = 2j * np.pi * sweep.frequency / frequency
    ideal = 1.0 / (s**2 + 2 * ratio * s + 1.0)
    measured = sweep.gain * np.exp(1j * np.radians(sweep.phase))
    assert np.abs(measured - ideal).max() < 0.02
    shape = 1 - 2 * ratio**2
    hertz = frequency * math.sqrt(shape + math.hypot(shape, 1.0)) / math.tau
    assert sweep.bandwidth == pytest.approx(hertz, rel=0.02)


@pytest.mark.parametrize(
    "text",
    [two_links(), arm(servo(40, 2, 'timeconst=".1"')), arm(servo(40, 1, 'gear="2"'))],
    ids=["coupled and loaded", "filtered", "geared"],
)
def test_the_figures_are_those_in_mujoco(opened, text):
    model = mujoco.MjModel.from_xml_string(text)
    model.opt.timestep = 0.0005  # the two integrators differ at first order
    at_rest = mujoco.MjData(model)
    mujoco.mj_step(model, at_rest, round(15 / model.opt.timestep))
    for index, found in enumerate(tune(opened(text, {"dt": 0.0005})).servos):
        data, step = copy.copy(at_rest), found.before.step
        rest, positions = data.qpos[index], []
        data.ctrl[index] = step.step * model.actuator_gear[index, 0]
        for _ in range(round(12 / model.opt.timestep)):
            positions.append(data.qpos[index])
            mujoco.mj_step(model, data)
        travel = (np.array(positions) - rest) / step.step
        time = model.opt.timestep * np.arange(len(travel))
        rise, overshoot, _ = figures_of(time, travel, travel[-1])
        assert step.rise_time == pytest.approx(rise, rel=0.02)
        assert step.overshoot == pytest.approx(overshoot, abs=0.015)
        assert step.steady_error == pytest.approx(abs(step.step - positions[-1]), abs=2e-4)


def test_the_inertia_is_the_mass_matrixs_diagonal_in_the_present_pose(opened):
    text = two_links('<keyframe><key qpos="0.3 2"/></keyframe>', servo(60, 5, joint="elbow"))
    model = mujoco.MjModel.from_xml_string(text)
    data = mujoco.MjData(model)
    mujoco.mj_resetDataKeyframe(model, data, 0)
    data.ctrl[:] = data.qpos
    mujoco.mj_step(model, data, 10_000)
    columns = np.zeros((2, 2))
    for column, unit in zip(columns, np.eye(2), strict=True):
        mujoco.mj_mulM(model, data, column, unit)
    found = tune(opened(text)).servos
    assert [each.inertia for each in found] == pytest.approx(np.diag(columns), rel=2e-3)
    # The controls are zero, and yet the load is that of the bent elbow.
    load = abs(data.qfrc_bias[1])
    assert found[1].before.step.steady_error == pytest.approx(load / 60, rel=0.1)


def test_the_inertia_holds_a_joint_that_mimics(opened):
    twin = f'</body><body pos="0 2 1"><joint name="twin" axis="0 0 1"/>{LINK}'
    tie = '<equality><joint joint1="twin" joint2="j" polycoef="0 2 0 0 0"/></equality>'
    [found] = tune(opened(arm(servo(50, 10), inside=twin, rest=tie))).servos
    assert found.inertia == pytest.approx(INERTIA * (1 + 2**2), rel=0.01)


def test_a_servo_on_a_tendon_is_tested_along_the_tendon(opened):
    twin = f'</body><body pos="0 2 1"><joint name="twin" axis="0 0 1"/>{LINK}'
    ends = '<joint joint="j" coef=".5"/><joint joint="twin" coef=".5"/>'
    rest = f'<tendon><fixed name="both">{ends}</fixed></tendon>'
    text = arm('<position name="grip" tendon="both" kp="40" kv="2.36"/>', inside=twin, rest=rest)
    tuning = tune(opened(text))
    [found] = tuning.servos
    assert found.before.step.overshoot == pytest.approx(second_order(10.0, 0.3)[1], abs=0.005)
    assert set(tuning.fix) == {"tendon:both:target_kd"}
    assert (found.name, found.inertia) == ("both", pytest.approx(2 * INERTIA, rel=0.01))


@pytest.mark.parametrize(("dt", "ratio"), [(0.001, 0.5), (0.01, 0.5), (0.01, 1.2)])
def test_new_gains_give_what_was_asked_at_any_step(opened, dt, ratio):
    run = opened(arm(servo(5, 0), 'axis="0 0 1" armature=".1" damping=".5"', dt=dt))
    [found] = tune(run, bandwidth=2.0, damping_ratio=ratio).servos
    assert found.after.sweep.bandwidth == pytest.approx(2.0, rel=0.02)
    assert found.after.step.overshoot == pytest.approx(second_order(1.0, ratio)[1], abs=0.005)


def test_new_gains_allow_for_the_stiffness_of_gravity(opened):
    hanging = f'<keyframe><key qpos="{math.pi / 2}" ctrl="{math.pi / 2}"/></keyframe>'
    run = opened(arm(servo(20, 2), 'axis="0 1 0"', rest=hanging, dt=0.004))
    [found] = tune(run, bandwidth=2.0, damping_ratio=0.5**0.5).servos
    assert found.after.ke == pytest.approx(INERTIA * (2 * math.tau) ** 2 - WEIGHT, rel=0.05)
    assert found.after.sweep.bandwidth == pytest.approx(2.0, rel=0.02)


def test_new_gains_respect_the_effort_limit_and_the_step(opened):
    run = opened(arm(servo(50, 1, 'forcerange="-10 10"'), 'axis="0 1 0"'))
    [found] = tune(run, bandwidth=20.0).servos
    assert found.after.ke == pytest.approx((10 - WEIGHT) / 0.05, rel=0.02)
    assert not found.after.step.saturated and "the effort limit" in found.notes[0]

    [found] = tune(opened(arm(servo(5, 0), dt=0.01)), bandwidth=5000.0).servos
    assert found.after.sweep.bandwidth < 0.05 / 0.01 and "dt=0.01" in found.notes[0]


@pytest.mark.parametrize("limits", ["", 'forcerange="-40 10"'])
def test_the_fix_does_in_the_users_run_what_was_promised(opened, limits):
    text = arm(servo(30, 1, limits), 'axis="0 1 0"', dt=0.002)
    tuning = tune(opened(text))
    promised = tuning.servos[0].after.step
    assert tuning.servos[0].before.step.steady_error > 0.15 and promised.steady_error < 0.02

    again = tune(opened(text, tuning.fix))
    for name in ("rise_time", "overshoot", "settling_time", "steady_error"):
        shown = getattr(again.servos[0].before.step, name)
        assert shown == pytest.approx(getattr(promised, name), rel=1e-3, abs=1e-5)
    assert again.fix is None

    run = opened(text, {"at_j": promised.step})
    run.advance(50)
    run.update(tuning.fix)
    run.advance(500)
    assert run.frame().joint_q[0] == pytest.approx(promised.step + promised.steady_error, abs=1e-4)


def test_what_was_not_measured_is_none(opened):
    [ringing] = tune(opened(arm(servo(5, 0), dt=0.002))).servos
    step = ringing.before.step
    assert step.settling_time is step.steady_error is None and step.overshoot > 0.9
    assert ringing.after.step.overshoot < 0.01

    tuning = tune(opened(arm(servo(50, 5, 'forcerange="-1 1"'), 'axis="0 0 1" frictionloss="5"')))
    stuck = tuning.servos[0].before
    assert stuck.step.rise_time is stuck.step.overshoot is stuck.step.settling_time is None
    assert stuck.step.saturated and stuck.sweep.bandwidth is None and tuning.fix is None


@pytest.mark.parametrize(("limits", "step"), [("-1 0", -0.05), ("0 1", 0.05), ("-.02 .05", 0.02)])
def test_the_step_stays_within_the_limits(opened, limits, step):
    [found] = tune(opened(arm(servo(80, 8), f'axis="0 0 1" range="{limits}"'))).servos
    assert found.before.step.step == pytest.approx(step)
    assert found.before.step.steady_error < 1e-4


PLANAR = '<joint type="slide" axis="1 0 0"/><joint type="slide"/><joint axis="0 1 0"/>'


@pytest.mark.parametrize("root", ["<freejoint/>", PLANAR], ids=["free", "planar"])
def test_a_floating_base_is_held_clear_of_the_ground(opened, root):
    text = f"""<mujoco><worldbody><geom type="plane" size="2 2 1"/>
      <body name="trunk" pos="0 0 .05">{root}<geom size=".05" mass=".1"/>
        <body pos=".2 0 0"><joint name="j" axis="0 0 1"/>{LINK}<geom pos=".3 0 0" size=".051"/>
      </body></body></worldbody><actuator>{servo(20, 1.16)}</actuator></mujoco>"""
    tuning = tune(opened(text))
    assert tuning.servos[0].inertia == pytest.approx(INERTIA, rel=1e-3)
    assert tuning.servos[0].before.step.overshoot == pytest.approx(0.372, abs=0.005)  # ζ = 0.3
    assert "'trunk' is held" in tuning.notes[0]


def test_what_it_carries_is_part_of_its_load(opened):
    text = f"""<mujoco><worldbody><body pos="0 0 1"><joint name="j" type="slide" axis="0 0 1"/>
        <geom type="box" size=".2 .2 .02" mass="1"/></body>
      <body pos="0 0 1.07"><freejoint/><geom type="box" size=".05 .05 .05" mass="3"/></body>
      </worldbody><actuator>{servo(4000, 250)}</actuator></mujoco>"""
    [found] = tune(opened(text)).servos
    assert found.unit == "m" and found.inertia == pytest.approx(4.0, rel=0.02)
    assert found.before.step.steady_error == pytest.approx(4 * 9.81 / 4000, rel=0.01)


def test_a_urdf_needs_its_pose_held(opened):
    urdf = """<robot name="r"><link name="base"/><link name="arm"><inertial><origin xyz=".3 0 0"/>
      <mass value="2"/><inertia ixx=".02" iyy=".02" izz=".02" ixy="0" ixz="0" iyz="0"/></inertial>
      </link><joint name="j" type="continuous"><parent link="base"/><child link="arm"/>
      <axis xyz="0 1 0"/></joint></robot>"""
    with pytest.raises(InputError, match="--hold-pose"):
        tune(opened(urdf, name="arm.urdf"))
    [found] = tune(opened(urdf, {"hold_pose": True}, "arm.urdf")).servos
    assert found.before.step.steady_error == pytest.approx(WEIGHT / found.before.ke, rel=0.03)


def test_a_stiff_servo_near_its_effort_limit_has_the_bandwidth_of_its_lag(opened):
    text = arm(servo(3000, 600, 'forcerange="-12 12"'), 'axis="0 1 0" range="-1 0"', dt=0.002)
    [found] = tune(opened(text)).servos
    assert found.before.sweep.bandwidth == pytest.approx(3000 / 600 / math.tau, rel=0.05)


def test_a_joint_that_starts_outside_its_limits_is_tested_within_them(opened):
    text = arm(servo(80, 8, 'ctrlrange=".3 1"'), 'axis="0 0 1" range=".3 1"', dt=0.002)
    assert tune(opened(text)).servos[0].before.step.steady_error < 1e-3


def test_one_of_many_worlds_is_tested_with_its_own_edits(opened):
    run = opened(arm(servo(20, 1), dt=0.004))
    Sandbox(run).copy(3)
    run.set("joint:j@2:armature", 0.3)
    assert tune(run, "j@2").servos[0].inertia == pytest.approx(INERTIA + 0.3, rel=1e-3)
    tuning = tune(run)
    assert [each.inertia for each in tuning.servos] == pytest.approx([INERTIA], rel=1e-3)
    run.update(tuning.fix)


def test_the_run_is_not_touched_even_by_a_cancel():
    run, twin = (open_source("pd-drives", [0])[0] for _ in range(2))
    run.advance(20)
    told = []
    tuning = tune(run, "ke50*", progress=lambda *words: told.append(words))
    assert [each.name for each in tuning.servos] == ["ke50_kd1", "ke50_kd10"]
    assert [done for _, done, _ in told] == sorted(done for _, done, _ in told)

    def cancel(_what, done, total):
        if done > total / 3:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        tune(run, progress=cancel)
    run.advance(20)
    twin.advance(40)
    assert run.frame().poses.tobytes() == twin.frame().poses.tobytes()
    assert run.settings == twin.settings and len(run.branches) == 1


def test_gains_with_which_the_robot_falls_are_not_offered(opened):
    """On its foot, the body is an inverted pendulum that needs over m·g·l = 49 N·m/rad."""
    text = f"""<mujoco><option timestep=".004"/><worldbody><geom type="plane" size="2 2 1"/>
      <body name="trunk" pos="0 0 .53"><freejoint/><geom size=".1" pos=".005 0 0" mass="10"/>
        <body pos="0 0 -.5"><joint name="j" axis="0 1 0" armature=".01"/>
          <geom type="box" size=".15 .1 .03" mass="1"/></body></body></worldbody>
      <actuator>{servo(300, 20)}</actuator></mujoco>"""
    run = opened(text)
    soft = tune(run, bandwidth=1.0)
    assert soft.fix is None and soft.servos[0].after is None and "Robot falls" in soft.notes[-1]
    stiff = tune(run, damping_ratio=3.0)
    assert stiff.fix is not None and "no new fault" in stiff.notes[-1]


def test_a_trial_that_its_controller_stops_claims_only_the_time_that_it_ran(opened, tmp_path):
    path = tmp_path / "fails.py"
    path.write_text("def control(robot, memory):\n    assert robot.time < 0.195\n")
    result = tune(opened(arm(servo(50, 0.2), dt=0.01), controller=path), damping_ratio=1.0)
    assert "the first 0.2 s" in result.notes[-1] and "Then it stops" in result.notes[-1]


def command(*words):
    out = io.StringIO()
    return execute(["tune", *map(str, words)], out), out.getvalue()


@pytest.mark.parametrize(("name", "figure"), [("rings", "overshoot"), ("sags", "steady_error")])
def test_the_command_cures_a_puzzling_servo(shared, name, figure):
    path = shared / "cases" / "diagnosis" / f"servo_{name}.xml"
    first = json.loads(command(path, "--json")[1])
    flags = [f"--set={key}={value}" for key, value in first["fix"].items()]
    [joint] = json.loads(command(path, "--joint", "shoulder", "--json", *flags)[1])["joints"]
    assert first["joints"][0][figure] > 0.3 and joint[figure] < 0.02
    assert joint["rise_time"] == pytest.approx(first["joints"][0]["after"]["rise_time"], rel=1e-3)


def test_the_command_prints_the_flags_and_refuses_bad_input(capsys):
    status, text = command("pd-drives", "--joint", "ke50_kd1")
    assert status == 0 and "--set joint:ke50_kd1:target_kd=" in text
    for flags, words in (
        (["--joint", "ke50_kd2"], "did you mean"),
        (["--bandwidth", "nan"], "the bandwidth must be"),
        (["--damping-ratio", "0"], "the damping ratio must be"),
    ):
        assert command("pd-drives", *flags) == (2, "")
        assert words in capsys.readouterr().err


def test_the_results_load_no_warp():
    code = "import sys, steelviz.analysis.tuning.results; sys.exit('warp' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
