"""Planted differences must come first, and twins must give none."""

import io
import json
import math
import shlex

import numpy as np
import pytest

from arms import arm_file, opened
from steelviz.analysis.compare.comparing import compare
from steelviz.analysis.compare.sides import Side
from steelviz.cli.main import execute
from steelviz.sim.errors import InputError
from steelviz.sources.opening import open_source
from steelviz.workbench.panels.compare import lines_of

SECONDS = 0.2
PLANTED = [  # the change, and the code, name and field that must be found
    ({"mass": 0.6}, "mass", "forearm", "mass"),
    ({"inertia": "0.004 0.006 0.003"}, "inertia", "forearm", "inertia"),
    ({"com": "0.13 0 0"}, "centre-of-mass", "forearm", "com_x"),
    ({"friction": 0.2}, "friction", "box", "friction"),
    ({"kp": 6}, "gain", "shoulder", "target_ke"),
    ({"upper": 0.01}, "limit", "elbow", "limit_upper"),
    ({"axis": "0 1 0.3"}, "axis", "elbow", "axis"),
    ({"elbow": "0.22 0 0.01"}, "frame", "elbow", "parent_anchor"),
    ({"pivot": "0.03 0 0"}, "frame", "elbow", "child_anchor"),
    ({"exclude": '<exclude body1="world" body2="box"/>'}, "collision", "world:box", "collide"),
    ({"damping": 0.1}, "damping", "elbow", "damping"),
    ({"dt": 0.008}, "step", None, None),
]
PENDULUM = """<mujoco><option timestep="0.01"/><worldbody>
  <body name="upper" pos="0 0 1" euler="0 170 0"><joint axis="0 1 0"/>
    <geom size="0.005" pos="0 0 -0.05" mass="1"/>
    <body name="lower" pos="0 0 -0.05" euler="0 30 0"><joint axis="0 1 0" armature="1e-4"/>
      <geom size="0.005" pos="0 0 -0.05" mass="{mass}"/>
</body></body></worldbody></mujoco>"""


def command(*words):
    out = io.StringIO()
    return execute(["compare", *map(str, words)], out), out.getvalue()


@pytest.fixture(scope="module")
def arm(tmp_path_factory):
    return arm_file(tmp_path_factory.mktemp("arm"), "arm")


@pytest.mark.parametrize("engine", ["steelviz", "mujoco"])
@pytest.mark.parametrize(("change", "code", "name", "field"), PLANTED, ids=lambda x: str(x)[:9])
def test_a_planted_difference_comes_first(arm, tmp_path, engine, change, code, name, field):
    # The ball has no friction, so its mass is a difference that does nothing.
    other = arm_file(tmp_path, "other", ball_mass=0.4, **change)
    result = compare(opened(arm, engine), opened(other, engine), SECONDS)
    (cause,) = result.causes
    assert cause.code == code and cause.distance_without < 0.01 * result.distance.max()
    assert [each.code for each in result.ruled_out] == ["mass"]
    lines = {line[:2] for line in result.model_differences if line.name != "ball"}
    assert (name, field) in lines if name else not lines
    assert len(lines) <= 1 + (code == "frame")


def test_two_differences_are_ranked_and_leave_nothing(arm, tmp_path):
    other = arm_file(tmp_path, "other", friction=0.1, damping=0.2)
    result = compare(opened(arm), opened(other), SECONDS)
    assert [cause.code for cause in result.causes] == ["friction", "damping"]
    assert result.unexplained < 1e-6 < result.causes[0].distance_without
    # The box slides on both, at accelerations that differ by Δμ·g.
    assert result.distance[-1] == pytest.approx(0.2 * 9.0 * SECONDS**2 / 2.0, rel=0.03)
    assert result.causes[1].step_error_without == pytest.approx(0.2 * 9.0 * 0.004, rel=0.03)
    assert (result.parting.body, result.step_error.body) == ("box", "forearm")
    assert abs(result.parting.time - math.sqrt(2e-4 / 1.8)) < 0.008


def test_one_of_many_differences_is_found_by_halving(tmp_path):
    def balls(name, damping):
        bodies = "".join(
            f'<body name="b{i}" pos="{i} 0 0"><joint name="j{i}" type="slide" '
            f'damping="{damping(i)}"/><geom size="0.1" mass="1"/></body>'
            for i in range(16)
        )
        path = tmp_path / f"{name}.xml"
        path.write_text(
            f'<mujoco><option timestep="0.01"/><worldbody>{bodies}</worldbody></mujoco>'
        )
        return opened(path, "mujoco")

    result = compare(balls("a", lambda i: 1), balls("b", lambda i: 3 if i == 11 else 1.001), 0.2)
    assert len(result.model_differences) == 16
    assert result.causes[0].settings == ({}, {"joint:j11:damping": 1.0})


def test_twins_give_none(arm):
    result = compare(opened(arm), opened(arm), SECONDS)
    assert result.parting is None and not (result.causes or result.model_differences)
    assert result.distance.max() < 1e-9 and result.step_error.max == 0.0


def test_chaos_is_no_finding_and_hides_no_cause(tmp_path):
    def pendulum(mass):
        path = tmp_path / f"{mass}.xml"
        path.write_text(PENDULUM.format(mass=mass))
        return opened(path, "mujoco", integrator="RK4")

    first = pendulum(1.0)
    twins = compare(first, pendulum(1.0000005), 4.0)
    assert twins.distance.max() > 0.02 and twins.noise_floor > 0.02
    assert twins.parting is None and not twins.causes
    planted = compare(first, pendulum(1.1), 4.0)
    assert [cause.code for cause in planted.causes] == ["mass"]
    assert planted.time[planted.judged - 1] < 3.0


def test_causes_are_judged_while_the_noise_is_far_below_the_distance(shared):
    """A walking robot's steps fall otherwise after a nudge, so late gains come by chance."""
    folder = shared / "policies" / "go1"
    source, policy = folder / "scene_mjx_feetonly_flat_terrain.xml", str(folder / "walk.py")
    (run,) = open_source(str(source), controller=policy)
    result = compare(run, Side(run, engine="mujoco"), 1.0)
    assert result.noise[result.judged - 1] < result.judged_distance / 6.0
    first = lines_of(result)[0]  # what the panel offers to apply
    assert first.distance == first.curve.max() == result.unexplained < 0.5 * result.judged_distance


def test_a_urdf_and_an_mjcf_with_other_frames_and_labels_are_twins(tmp_path):
    (tmp_path / "a.xml").write_text(
        """<mujoco><compiler angle="radian"/><worldbody><body name="base">
        <body name="rod" pos="0.1 0 1" euler="0 0 1.5707963268">
        <joint name="hinge" pos="0 0.1 0" axis="1 0 0"/>
        <inertial pos="0 -0.1 0" mass="1" diaginertia="0.02 0.01 0.025"/>
        </body></body></worldbody></mujoco>"""
    )
    (tmp_path / "b.urdf").write_text(
        """<robot name="b"><link name="base"/><link name="stick"><inertial><origin xyz="0.2 0 0"/>
        <mass value="1"/><inertia ixx="0.01" iyy="0.02" izz="0.025" ixy="0" ixz="0" iyz="0"/>
        </inertial></link><joint name="pin" type="continuous"><parent link="base"/>
        <child link="stick"/><origin xyz="0 0 1"/><axis xyz="0 1 0"/></joint></robot>"""
    )
    first, second = (opened(tmp_path / n, dt=0.004, floor=False) for n in ("a.xml", "b.urdf"))
    unmapped = compare(first, second, SECONDS).model_differences
    assert {("rod", "body"), ("stick", "body")} <= {line[:2] for line in unmapped}
    result = compare(first, second, SECONDS, {"hinge": "pin"})
    assert result.parting is None and result.step_error.max < 1e-5
    assert [line for line in result.model_differences if line.name != "base"] == []
    with pytest.raises(InputError, match="did you mean 'stick'"):
        compare(first, second, SECONDS, {"rod": "stik"})


def test_what_no_edit_takes_out_is_named(arm, tmp_path):
    other = arm_file(tmp_path, "other", gear=2)
    result = compare(*(opened(path, "mujoco", bend=0.1) for path in (arm, other)), SECONDS)
    assert not result.causes and result.unexplained == result.distance.max() > 1e-3
    assert "gears of 'bend'" in result.remainder[-1]


def test_the_controller_is_in_the_loop_of_each_trial(arm, tmp_path):
    (tmp_path / "hold.py").write_text(
        "def control(robot, memory):\n"
        "    robot.apply('elbow', -2.0 * (robot.signal('joint:elbow:position') + 1.0))\n"
    )
    other = arm_file(tmp_path, "other", mass=0.8)
    words = "--seconds", SECONDS, "--json", "--engine", "mujoco"
    free, held = (
        json.loads(command(arm, other, *words, *more)[1])
        for more in ((), ("--controller", tmp_path / "hold.py"))
    )
    assert held["distance"]["max"] != pytest.approx(free["distance"]["max"], rel=0.01)
    assert held["causes"][0]["distance_without"] < 1e-6
    line = {"name": "forearm", "field": "mass", "values": [0.5, 0.8], "unit": "kg"}
    assert held["model_differences"] == [line] and held["parting"]["body"] == "forearm"


def test_a_creeping_box_is_put_down_to_soft_friction(tmp_path):
    """By Coulomb's law the box sticks, as 4/9 is less than μ. The printed flags make it so."""
    path = tmp_path / "slope.xml"
    path.write_text(
        """<mujoco><option timestep="0.005" gravity="4 0 -9"/><worldbody>
        <geom type="plane" size="1 1 1" friction="0.6"/><body name="box" pos="0 0 0.02"><freejoint/>
        <geom type="box" size="0.1 0.1 0.02" friction="0.6"/></body></worldbody></mujoco>"""
    )
    words = path, "--engines", "steelviz,mujoco", "--seconds", 0.5
    status, text = command(*words)
    assert status == 0 and "The models are the same." in text
    assert "1. soft-" in text and "soft-friction: MuJoCo's" in text
    flags = text.split("on the second: ")[1].splitlines()[0].replace("--set", "--set-second")
    before, after = (
        json.loads(command(*words, "--no-causes", "--json", *more)[1])["distance"]["max"]
        for more in ((), shlex.split(flags))
    )
    assert after < 0.5 * before


def test_a_later_command_is_repeated_on_both_sides(arm):
    run = opened(arm, "mujoco")
    run.advance(10)
    run.set("lift", -1.0)
    run.advance(10)
    result = compare(run, Side(run, {"joint:shoulder:effort_limit": 3.0}), SECONDS)
    assert result.parting.step >= 10 and result.causes[0].code == "effort-limit"
    assert run.step_count == 20 and np.all(result.distance[:11] < 1e-6)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ((), "needs a second source"),
        (("--engines", "steelviz"), "must be two engines"),
        (("--engines", "steelviz,mujoko"), "did you mean 'mujoco'"),
        (("missing.xml",), "missing.xml"),
        (("--engines", "mujoco,mujoco", "--seconds", "0"), "less than one step"),
        (("--engine", "mujoco", "--set-second", "joint:elbow:axis=0 0 0"), "not all zero"),
        (("--set-first", "body:upper:inertia_tensor=1 1 1 2 0 0"), "principal moments"),
    ],
)
def test_bad_input_is_refused_in_one_line(arm, capsys, words, message):
    assert command(arm, *words) == (2, "") and message in capsys.readouterr().err
