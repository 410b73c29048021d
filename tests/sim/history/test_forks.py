"""Forks, and runs on Newton's engine."""

from dataclasses import replace

import numpy as np
import pytest

from playground import PLAYGROUND, TOP, assert_same_frame, assert_same_state
from steelviz.formats.saved import load_run, save_run
from steelviz.sim.errors import InputError
from steelviz.sim.run import Run
from steelviz.sources.opening import open_source
from steelviz_scenes import SCENES
from toys import G, euler_drop, falling, floating, resting, toy

DT = 1 / 240


def test_a_fork_differs_from_its_step_on_and_leaves_its_parent_alone():
    run = Run(toy(resting))
    run.advance(30)
    before = run.frame()
    fork = run.fork(10, {"collide:cube:world": False})
    fork.advance(20)
    assert fork.origin == (10, {"collide:cube:world": False})
    assert fork.frame().poses[0, 2] == pytest.approx(0.05 - euler_drop(20, DT), abs=1e-4)
    assert_same_frame(run.frame(), before)
    fork.seek(5)
    run.seek(5)
    assert_same_frame(fork.frame(), run.frame())


def test_a_fork_at_the_start_is_a_fresh_run():
    changes = {"beat": 3.0, "iterations": 2, "body:top:start_z": 0.3}
    run, fresh = Run(PLAYGROUND, budget=0), Run(PLAYGROUND, settings=changes)
    run.advance(10)
    fork = run.fork(7, changes)
    assert fork.origin.step == 0
    fork.advance(20)
    fresh.advance(20)
    assert_same_frame(fork.frame(), fresh.frame())


def test_a_fork_keeps_its_own_settings_and_takes_the_others():
    run = Run(toy(resting))
    run.advance(10)
    run.update({"iterations": 2, "shape:*:gap": 0.02})
    run.advance(10)
    fork = run.fork(5, {"iterations": 30})
    fork.advance(5)
    assert "shape:*:gap" not in fork.settings
    fork.advance()
    assert (fork.settings["iterations"], fork.settings["shape:*:gap"]) == (30, 0.02)


def test_drags_come_at_the_same_time_whatever_the_step():
    run = Run(toy(floating))
    run.advance(24)
    run.pull(0, (0, 0, 0), (0.1, 0, 0))
    run.advance(24)
    fork = run.fork(4, {"dt": DT / 4})
    fork.advance(80)
    assert (fork.time, fork.frame().velocities[0, 0]) == (pytest.approx(0.1), 0.0)
    fork.advance(96)
    # Critical damping at 20 rad/s: x = 0.1 m · (1 − (1 + ωt)·exp(−ωt)).
    assert fork.frame().poses[0, 0] == pytest.approx(0.1 * (1 - 3 * np.exp(-2)), abs=1e-3)


def test_a_fork_that_keeps_pace_follows_the_hand():
    run = Run(PLAYGROUND)
    run.advance(5)
    fork = run.fork()
    for step in range(20):
        run.pull(TOP, (0, 0, 0), (0.01 * step, 0, 0.3))
        run.advance()
        fork.advance()
    assert_same_frame(fork.frame(), run.frame())


def test_a_fork_has_a_belt_of_its_own():
    run, twin = Run(SCENES["conveyor"]), Run(SCENES["conveyor"])
    run.advance(8)
    speed = run.scene.controls[0]
    run.fork(4, {speed.name: speed.low}).advance(12)
    run.advance(8)
    twin.advance(16)
    assert_same_state(run.frame(), twin.frame())


@pytest.mark.parametrize("engines", [("steelviz", "newton"), ("newton", "steelviz")])
def test_the_other_engine_takes_over_in_mid_fall(engines):
    run = Run(toy(falling), engine=engines[0])
    run.advance(30)
    fork = run.fork(20, engine=engines[1])
    fork.advance(20)
    assert (run.engine, fork.engine) == engines
    assert fork.frame().velocities[0, 2] == pytest.approx(-G * 40 * DT, rel=1e-5)
    assert (fork.timeline.first, len(fork.timeline.residual)) == (20, 40)
    assert fork.frame().samples.time == pytest.approx(np.arange(6) / 30)
    fork.seek(25)
    assert fork.frame().poses[0, 2] == pytest.approx(1.0 - euler_drop(25, DT), abs=1e-5)


def test_newton_leaves_out_what_a_scene_asks_and_refuses_what_a_user_asks():
    lacking = {"enable_angular_friction": True}
    scene = replace(toy(resting), settings=lacking)
    ours = Run(scene)
    ours.advance(3)
    assert not ours.unavailable
    for run in (Run(scene, engine="newton"), ours.fork(engine="newton")):
        assert run.settings["enable_angular_friction"] is None
        assert run.unavailable["enable_angular_friction"] in " ".join(run.notes)
        with pytest.raises(InputError):
            run.update(lacking)


def test_an_unknown_engine_is_named():
    with pytest.raises(InputError, match="did you mean 'newton'"):
        Run(toy(falling), engine="newtn")


ARM = """<mujoco><worldbody><body name="arm"><joint name="hinge" axis="0 1 0"/>
<geom size="0.05" pos="0.2 0 0"/></body></worldbody>
<actuator><motor name="motor" joint="hinge" ctrlrange="-1 1"/></actuator></mujoco>"""


def test_a_saved_runs_fork_repeats_an_edit_that_came_with_a_control(tmp_path):
    (tmp_path / "arm.xml").write_text(ARM)
    (run,) = open_source(str(tmp_path / "arm.xml"), [0])
    control = next(name for name in run.options if "motor" in name)
    run.advance(5)
    run.update({control: 0.5, "joint:hinge:armature": 0.3})
    run.advance(10)
    save_run(tmp_path / "arm.steelviz", run)
    fork = load_run(tmp_path / "arm.steelviz").fork(0)
    fork.advance(15)
    assert fork.settings["joint:hinge:armature"] == 0.3
    assert_same_state(fork.frame(), run.frame())


def test_a_change_that_a_forks_engine_refuses_takes_no_other_with_it():
    run = Run(toy(resting))
    run.advance(2)
    run.update({"shape:*:adhesion": 1.0, "iterations": 3, "body:cube:mass": 5.0})
    run.advance(2)
    fork = run.fork(0, engine="newton")
    fork.advance(4)
    assert (fork.settings["iterations"], fork.frame().mass[0]) == (3, 5.0)
    assert "shape:*:adhesion" not in fork.settings
