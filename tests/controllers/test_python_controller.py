"""A Python controller is in the loop of runs, forks, worlds, trials and saved runs."""

import io
import json
import math
from textwrap import dedent

import mujoco
import numpy as np
import pytest

from robot_files import angle, mjcf, played, write
from steelviz.analysis.sweep import sweep
from steelviz.cli.main import execute
from steelviz.formats.saved import save_run
from steelviz.sim.errors import InputError
from steelviz.sources.opening import open_source
from steelviz.sources.sandbox import Sandbox

MASS = 2.0
CARTS = mjcf(
    "".join(
        f'<body name="{name}" pos="0 {y} 0"><joint name="{name}" type="slide" axis="1 0 0"/>'
        f'<geom size=".1" mass="{MASS}"/></body>'
        for y, name in enumerate(("pushed", "held", "loose"))
    ),
    '<option gravity="0 0 0" timestep=".002" integrator="implicitfast"/><actuator>'
    '<motor name="motor" joint="pushed" gear="2" ctrlrange="-50 50"/>'
    '<position name="servo" joint="held" gear="2" kp="200" kv="20"/></actuator>',
)
# A critically damped PD law with an integrator, so that it depends on both state and memory.
PID = """
    PERIOD = 0.01
    CONTROLS = {"goal": 0.5}

    def control(robot, memory):
        error = robot.controls["goal"] - robot.signal("joint:pushed:position")
        memory.setdefault("errors", []).append(error)
        force = 200 * error + 6 * sum(memory["errors"]) - 40 * robot.signal("joint:pushed:velocity")
        robot.set("motor", force / 2)
        robot.log("error", error)
"""


@pytest.fixture
def carts(tmp_path):
    def opened(code, source=None, **keywords):
        controller = write(tmp_path, "control.py", dedent(code))
        source = source or write(tmp_path, "carts.xml", CARTS)
        return open_source(str(source), controller=controller, **keywords)[0]

    return opened


def in_mujoco(seconds, mass=MASS, goal=lambda time: 0.5):
    """The position of the cart under the same law."""
    model = mujoco.MjModel.from_xml_string(CARTS.replace(f'"{MASS}"', f'"{mass}"'))
    data, total = mujoco.MjData(model), 0.0
    for step in range(round(seconds / 0.002)):
        if step % 5 == 0:
            error = goal(step * 0.002) - data.qpos[0]
            total += error
            data.ctrl[0] = (200 * error + 6 * total - 40 * data.qvel[0]) / 2
        mujoco.mj_step(model, data)
    return data.qpos[0]


@pytest.mark.parametrize("engine", ["steelviz", "newton"])
def test_it_drives_a_robot_as_in_mujoco(carts, engine):
    run = played(carts(PID, engine=engine), 0.4)
    assert angle(run, "pushed") == pytest.approx(in_mujoco(0.4), abs=1e-5)


def test_a_fork_from_the_past_has_the_memory_of_that_step_and_a_closed_loop(carts):
    run = played(carts(PID), 0.6)
    same, other = run.fork(103), run.fork(100, {"goal": -0.2})
    same.advance(197)
    other.advance(200)
    assert angle(same, "pushed") == angle(run, "pushed")
    expected = in_mujoco(0.6, goal=lambda time: 0.5 if time < 0.2 - 1e-9 else -0.2)
    assert angle(other, "pushed") == pytest.approx(expected, abs=1e-5)


def test_each_world_has_its_own_memory_and_signals(carts):
    sandbox = Sandbox(carts(PID))
    sandbox.copy(3)
    sandbox.run.set("body:pushed@2:mass", 9.0)
    run = played(sandbox.run, 0.4)
    positions = [angle(run, f"pushed@{world}") for world in range(3)]
    assert positions == pytest.approx([in_mujoco(0.4)] * 2 + [in_mujoco(0.4, 9.0)], abs=1e-5)


def test_a_star_names_only_the_robots_own_joints_after_another_is_added(carts, tmp_path):
    sandbox = Sandbox(
        carts(
            'def control(robot, memory):\n    robot.log("n", robot.signal("joint:*:position").size)'
        )
    )
    sandbox.add_robot(tmp_path / "carts.xml", (0.0, 9.0, 0.0))
    assert played(sandbox.run, 0.01).signal("log:n").values[-1] == 3


def test_a_sweep_tries_its_controls_in_a_closed_loop(carts):
    found = sweep(carts(PID), {"goal": [0.1, 0.3]}, seconds=0.4, error="joint:pushed:position")
    peaks = [in_mujoco(0.4, goal=lambda _, goal=goal: goal) for goal in (0.1, 0.3)]
    assert [trial.error for trial in found.trials] == pytest.approx(peaks, rel=0.02)


def test_a_joints_target_goes_through_its_servos_gear(carts):
    run = played(carts('def control(robot, memory):\n    robot.set("held", 0.25)'), 1.5)
    assert angle(run, "held") == pytest.approx(0.25, abs=1e-4)


def test_a_control_is_clamped_and_a_force_lasts_until_the_next_call(carts):
    run = carts("""
        PERIOD = 0.1

        def control(robot, memory):
            if robot.time == 0:
                robot.set("*", [1000.0, 0.0])
                robot.apply("loose", 3.0)
    """)
    speeds = played(run, 0.3).frame().joint_qd
    assert speeds == pytest.approx([2 * 50 * 0.3 / MASS, 0.0, 3.0 * 0.1 / MASS], abs=1e-4)


def test_it_drives_a_scene_that_has_no_actuators(carts, tmp_path):
    scene = write(
        tmp_path,
        "scene.py",
        dedent("""
        import numpy
        from steelviz_scenes import Scene, Variant, new_builder

        def build(values):
            builder = new_builder()
            cart = builder.add_link(label="cart", mass=2.0, inertia=numpy.eye(3))
            builder.add_articulation([builder.add_joint_prismatic(-1, cart, label="rail")])
            return builder

        SCENE = Scene(id="rail", title="", group="", summary="", look_at=[], try_this=[],
                      build=build, variants=[Variant("")], metrics=[], seconds=1.0)
        """),
    )
    code = """
        PERIOD = 0.25

        def control(robot, memory):
            if robot.time < 0.1:
                robot.apply("rail", 4.0)
    """
    assert played(carts(code, scene), 1.0).frame().joint_qd == pytest.approx([0.5], abs=1e-5)


def test_an_exception_stops_the_run_with_its_traceback(carts, tmp_path, capfd):
    run = carts("def control(robot, memory):\n    print('a word')\n    1 / (robot.time < 0.0199)")
    run.advance(50)
    assert (run.step_count, run.stopped.step) == (10, 10)
    assert run.stopped.reason == "control.py, line 3, raised ZeroDivisionError: division by zero"
    run.seek(4)
    assert run.stopped is None

    out = io.StringIO()
    source, controller = (str(tmp_path / name) for name in ("carts.xml", "control.py"))
    assert execute(["run", source, "--controller", controller, "--json"], out) == 1
    assert json.loads(out.getvalue())["variants"][0]["stopped"]["step"] == 10
    printed = capfd.readouterr()
    assert "1 / (robot.time < 0.0199)" in printed.err
    assert "a word" not in printed.out


@pytest.mark.parametrize(
    ("call", "words"),
    [
        ('robot.set("motr", 1)', "no actuator or joint 'motr'; did you mean 'motor'?"),
        ('robot.set("*", [1, 2, 3])', "takes 2 values, and got 3"),
        ('robot.apply("loose", float("nan"))', "not finite"),
        ('robot.signal("joint:lose:position")', "did you mean 'loose'?"),
        ("raise SystemExit(3)", "SystemExit"),
    ],
)
def test_a_bad_call_is_named(carts, call, words):
    run = carts(f"def control(robot, memory):\n    {call}")
    run.advance(2)
    assert words in run.stopped.reason


@pytest.mark.parametrize(
    ("code", "words"),
    [
        ("x = 1", "has no function control"),
        ("def control(a, b): pass\nPERIOD = -1", "PERIOD is the seconds"),
        ("def control(a, b): pass\nCONTROLS = {'a': (5, 0, 1)}", r"CONTROLS\['a'\] must be"),
        ("def control(a, b): pass\nCONTROLS = {'motor': 1}", "name that is taken"),
        ("def control(a, b): pass\nCONTROLS = {'dt': 1}", "taken"),
        ("import no_such_module", "ModuleNotFoundError"),
    ],
)
def test_a_bad_file_is_refused(carts, code, words):
    with pytest.raises(InputError, match=words):
        carts(code)


def test_a_saved_run_runs_no_code_until_the_controller_is_attached_again(carts, tmp_path):
    run = played(carts(PID), 0.2)
    run.set("goal", -0.2)
    save_run(saved := tmp_path / "carts.steelviz", played(run, 0.4))
    (tmp_path / "control.py").write_text("raise SystemExit")
    (tmp_path / "carts.xml").unlink()
    assert angle(open_source(str(saved))[0], "pushed") == angle(run, "pushed")

    again = played(carts(PID, saved, settings={"body:pushed:mass": 5.0}), 0.6)
    expected = in_mujoco(0.6, 5.0, lambda time: 0.5 if time < 0.2 - 1e-9 else -0.2)
    assert angle(again, "pushed") == pytest.approx(expected, abs=1e-5)
    assert not again.capabilities.replays_inputs


def test_a_large_memory_counts_against_historys_budget(carts):
    code = "import numpy\ndef control(robot, memory):\n    memory['a'] = numpy.ones(10_000)"
    run = played(carts(code), 0.2)
    assert run.timeline.used > 100 * 80_000


def test_a_period_that_is_no_multiple_of_the_step_does_not_drift(carts):
    code = """
        PERIOD = 0.005

        def control(robot, memory):
            memory["calls"] = memory.get("calls", 0) + 1
            robot.log("calls", memory["calls"])
    """
    calls = played(carts(code), 1.0).signal("log:calls").values
    assert np.nanmax(calls) == math.ceil(1.0 / 0.005)
