"""Steps that are launched together and read together are those that are taken one by one."""

import numpy as np
import pytest
import warp as wp

from like_a_gpu import copy_as_on_a_gpu
from playground import assert_same_frame, assert_same_state
from steelviz.sim.run import Run
from steelviz.sources.opening import open_source
from steelviz.sources.sandbox import Sandbox
from steelviz_scenes import new_builder
from toys import add_cube, at, falling, resting, toy

DT = 1 / 2400  # 40 steps to a frame
ARM = """<mujoco><option timestep="0.0005"/><worldbody><geom type="plane" size="1 1 1"/>
<body name="arm" pos="0 0 0.06"><joint name="hinge" axis="0 1 0"/><geom size="0.05" pos="0.2 0 0"/>
</body></worldbody><actuator><position name="servo" joint="hinge" kp="5"/></actuator></mujoco>"""
CONTROLLER = """
PERIOD = 0.01
def control(robot, memory):
    memory["calls"] = memory.get("calls", 0) + 1
    robot.log("calls", memory["calls"])
    robot.set("servo", 0.05 * memory["calls"] - robot.signal("joint:hinge:position"))
"""


def cube(_folder):
    return Run(toy(resting), settings={"dt": DT, "contact_warmstart": True})


def arm(folder, **keywords):
    (folder / "arm.xml").write_text(ARM)
    return open_source(str(folder / "arm.xml"), [0], **keywords)[0]


def controlled(folder):
    (folder / "lift.py").write_text(CONTROLLER)
    return arm(folder, controller=folder / "lift.py")


def copied(folder):
    run = controlled(folder)
    Sandbox(run).copy(3)
    return run


def one_by_one(run, steps, trace=False):
    for left in reversed(range(steps)):
        run.advance(trace=trace and not left)


def assert_same_run(first, second):
    assert_same_frame(first.frame(), second.frame())
    for name in ("time", "residual", "penetration", "overflow"):
        np.testing.assert_array_equal(getattr(first.timeline, name), getattr(second.timeline, name))
    ours, theirs = first.frame().samples, second.frame().samples
    np.testing.assert_array_equal(ours.poses, theirs.poses)
    np.testing.assert_equal(dict(ours.metrics), dict(theirs.metrics))
    assert first.timeline.events == second.timeline.events


@pytest.mark.parametrize("new_run", [cube, arm, controlled, copied])
def test_a_step_between_frames_reads_nothing_from_a_gpu(new_run, tmp_path, monkeypatch):
    copy_as_on_a_gpu(monkeypatch)
    run, reads, read = new_run(tmp_path), [], wp.array.numpy
    while run.step_count < 65:
        run.advance()
    monkeypatch.setattr(wp.array, "numpy", lambda array: reads.append(array) or read(array))
    run.advance(63)  # with at most two frames and four calls of the controller, and no checkpoint
    assert len(reads) <= 2 * (1 + 2 + 4 * (new_run in (controlled, copied)))


@pytest.mark.parametrize("new_run", [cube, arm, controlled, copied])
def test_steps_at_once_are_those_taken_singly(new_run, tmp_path):
    together, singly = new_run(tmp_path), new_run(tmp_path)
    together.advance(150, trace=True)
    one_by_one(singly, 150, trace=True)
    assert_same_run(together, singly)
    for run in (together, singly):
        run.seek(77)
    assert_same_frame(together.frame(), singly.frame())


def test_a_fork_repeats_a_command_between_two_frames_at_its_step():
    run = Run(toy(falling), settings={"dt": DT})
    run.advance(17)
    run.set("world:*:gravity_z", -1.0)
    run.advance(50, trace=True)
    fork = run.fork(0)
    fork.advance(67, trace=True)
    assert_same_run(fork, run)


def test_a_followed_force_is_read_at_each_step():
    together, singly = cube(None), cube(None)
    for run in (together, singly):
        run.follow_signal("body:cube:contact_force")
    together.advance(30)
    one_by_one(singly, 30)
    ours, theirs = (run.signal("body:cube:contact_force").values for run in (together, singly))
    np.testing.assert_array_equal(ours, theirs)


@pytest.mark.parametrize("budget", [0, 2**30])
def test_an_overflow_between_frames_is_marked_at_its_steps(budget):
    def landing(_values):
        builder = new_builder()
        builder.add_ground_plane()
        add_cube(builder, "cube", at(0.0, 0.0, 0.0512))
        return builder

    settings = {"dt": DT, "free_body_constraint_max": 3, "shape:*:gap": 0.0005}
    together, singly = (Run(toy(landing), settings=settings, budget=budget) for _ in range(2))
    together.advance(60, trace=True)
    one_by_one(singly, 60, trace=True)
    assert 1 < together.timeline.overflow.argmax() < 39
    assert_same_run(together, singly)


@pytest.mark.parametrize("budget", [0, 2**30])
def test_a_run_stops_on_the_step_that_is_not_finite(budget):
    def push(stage):
        stage.write("body_f", 0, [1e38, 0.0, 0.0, 0.0, 0.0, 0.0])

    scene, settings = toy(falling, on_frame=push, fps=1), {"dt": 0.02, "body:*:mass": 1.0}
    together, singly = (Run(scene, settings=settings, budget=budget) for _ in range(2))
    together.advance(400)
    one_by_one(singly, 400)
    assert together.stopped == singly.stopped is not None
    assert together.step_count % 50
    assert_same_state(together.frame(), singly.frame())
    assert together.timeline.last == together.step_count


@pytest.mark.parametrize("new_run", [cube, controlled])
def test_steps_at_once_are_recorded_and_counted_as_single_ones(new_run, tmp_path):
    together, singly = new_run(tmp_path), new_run(tmp_path)
    together.advance(100)
    one_by_one(singly, 100)
    for block in together.branch.blocks:
        assert block.size == block.checkpoint.size + sum(step.size for step in block.steps)
    for number in range(100):
        pair = [run.branch.step(number) for run in (together, singly)]
        pair = [s._replace(reached=s.reached._replace(memory=repr(s.reached.memory))) for s in pair]
        np.testing.assert_equal(*pair)


def test_a_run_with_no_history_takes_steps_at_once(tmp_path):
    together, singly = (arm(tmp_path, budget=0) for _ in range(2))
    assert together.advance_batch(8).step == 7
    together.advance(92, trace=True)
    one_by_one(singly, 100, trace=True)
    assert_same_run(together, singly)
