"""A script behind the window's state: it waits, rewinds, forks and ends as it is told to."""

import threading

import numpy as np
import pytest

from script_files import DT, G, fallen, write_script
from steelviz.formats.saved import load_run, save_run
from steelviz.protocol.commands.edits import Hold, LetGo, Pull
from steelviz.protocol.sources import Request
from steelviz.sim.errors import InputError
from steelviz.sources.opening import open_source
from steelviz.sources.scripts import script
from steelviz.workbench.files.reloader import Reloader
from steelviz.workbench.panels.breakpoints import Breakpoints
from steelviz.workbench.panels.findings import CheckTask
from workbench.conftest import PatientBench
from workbench.served import PATIENCE, ThreadChild

HOVER = """
sim = Sim(box())
while True:
    z, speed = sim.state.joint_q.numpy()[2], sim.state.joint_qd.numpy()[2]
    sim.state.body_f.assign([[0.0, 0.0, 9.81 + 400.0 * (1.0 - z) - 40.0 * speed, 0.0, 0.0, 0.0]])
    sim.step()
"""


@pytest.fixture
def bench():
    bench = PatientBench("cpu", ThreadChild)
    yield bench
    assert bench.close(PATIENCE)
    assert not is_running("script.py")


def is_running(name):
    return name in [thread.name for thread in threading.enumerate()]


def open_paused(bench, path, **choices):
    bench.open(Request(str(path), device="cpu", **choices))
    bench.settle()
    bench.step()
    bench.settle()


def step_to(bench, count):
    bench.step(count - bench.variant.frame.step)
    bench.settle()
    assert bench.variant.frame.step == count


def test_the_script_answers_an_edit_and_a_fork_only_replays(bench, tmp_path):
    open_paused(bench, write_script(tmp_path, HOVER))
    start = bench.variant.frame.step
    bench.fork({"body:box:mass": 2.0})
    bench.settle()
    assert "replays the controls" in bench.variant.notes[0]
    bench.set_focus(0)
    step_to(bench, start + 60)
    own, fork = (variant.frame for variant in bench.snapshot.variants)
    assert own.poses[0, 2] == pytest.approx(1.0, abs=1e-4)
    # The recorded force carries half of the fork's weight.
    assert fork.poses[0, 2] == pytest.approx(1.0 - fallen(61) / 2.0, abs=1e-4)

    bench.editor.change([(0, "body:box:mass", 2.0)])
    step_to(bench, start + 400)
    assert bench.variant.frame.poses[0, 2] == pytest.approx(1.0 - G / 400.0, abs=1e-4)


def test_after_a_change_in_the_past_or_of_engine_the_script_takes_over_again(bench, tmp_path):
    open_paused(bench, write_script(tmp_path, HOVER))
    start = bench.variant.frame.step
    step_to(bench, start + 40)
    bench.seek(start + 10)
    bench.editor.change([(0, "body:box:mass", 2.0)])
    bench.settle()
    step_to(bench, start + 40)
    assert bench.variant.frame.poses[0, 2] == pytest.approx(1.0 - fallen(30) / 2.0, abs=1e-4)
    bench.switch_engine("newton")
    bench.settle()
    step_to(bench, start + 400)
    assert (bench.variant.engine, bench.variant.notes) == ("newton", ())
    assert bench.variant.frame.poses[0, 2] == pytest.approx(1.0 - G / 400.0, abs=1e-4)


def test_variants_appear_as_the_script_reaches_them(bench, tmp_path):
    body = """
    first = Sim(box())
    first.step(10)
    first.solver.iterations = 3
    first.step(10, DT / 2)
    a, b = Sim(box(2.0)), Sim(box(3.0))
    for _ in range(30):
        a.step(), b.step()
    """
    bench.open(Request(str(write_script(tmp_path, body)), device="cpu"))
    bench.until(lambda: bench.notices and not bench.snapshot.playing and bench.settled)
    assert "script.py has ended" in bench.notices[0].text
    variants = bench.snapshot.variants
    assert [variant.frame.step for variant in variants] == [20, 30, 30]
    assert (variants[0].frame.settings["iterations"], variants[0].edits) == (3, {})
    assert bench.focus == 2

    ends = [variant.frame.poses for variant in variants]
    bench.reset()
    bench.toggle_play()
    bench.settle()
    bench.until(lambda: not bench.snapshot.playing)
    np.testing.assert_array_equal([v.frame.poses for v in bench.snapshot.variants], ends)


def test_a_script_that_never_steps_gives_way_to_the_next_source(bench, tmp_path):
    bench.open(Request(str(write_script(tmp_path, "while True: pass")), device="cpu"))
    bench.until(lambda: bench.activity and "Waiting for script.py" in bench.activity.what)
    open_paused(bench, write_script(tmp_path, HOVER, "hover.py"))
    assert not is_running("script.py")
    bench.open_scene("hello-steel")
    bench.settle()
    assert not is_running("hover.py")


def test_a_script_sees_a_body_that_the_user_pulls(bench, tmp_path):
    open_paused(bench, write_script(tmp_path, HOVER))
    bench.send(Pull(bench.key, 0, np.zeros(3), np.array([0.0, 0.0, 1.5])))
    step_to(bench, bench.variant.frame.step + 120)
    assert 1.01 < bench.variant.frame.poses[0, 2] < 1.49  # the script pulls back
    bench.send(LetGo(bench.key))
    step_to(bench, bench.variant.frame.step + 240)
    assert bench.variant.frame.poses[0, 2] == pytest.approx(1.0, abs=1e-4)


def test_a_kinematic_body_is_taken_from_the_script_and_given_back(bench, tmp_path):
    body = """
    builder = newton.ModelBuilder()
    builder.add_shape_box(builder.add_body(is_kinematic=True))
    sim, x = Sim(builder.finalize()), 0.0
    while True:
        x += DT
        sim.state.joint_q.assign([x, 0.0, 0.0, 0.0, 0.0, 0.0, 1.0])
        sim.state.joint_qd.assign([1.0, 0.0, 0.0, 0.0, 0.0, 0.0])
        newton.eval_fk(sim.model, sim.state.joint_q, sim.state.joint_qd, sim.state)
        sim.step()
    """
    open_paused(bench, write_script(tmp_path, body))
    bench.send(Hold(bench.key, 0, np.array([0.0, 0.1, 0.0, 0.0, 0.0, 0.0, 1.0])))
    step_to(bench, bench.variant.frame.step + 100)
    assert bench.variant.frame.poses[0, :3] == pytest.approx([0.0, 0.1, 0.0], abs=1e-4)
    bench.hand_back()
    step_to(bench, bench.variant.frame.step + 200)
    frame = bench.variant.frame
    assert frame.poses[0, :3] == pytest.approx([frame.time, 0.0, 0.0], abs=1e-4)


def test_a_breakpoint_halts_the_script_and_a_check_leaves_it_waiting(bench, tmp_path):
    body = """
    sim = Sim(box(1000.0))
    while True:
        sim.model.body_com.fill_(0.01)
        sim.step()
    """
    open_paused(bench, write_script(tmp_path, body))
    goal = bench.variant.frame.step + 20
    breakpoints, checkup = Breakpoints(bench), CheckTask(bench)
    breakpoints.add(f"speed(box) > {(goal - 0.5) * G * DT}")
    bench.settle()
    bench.toggle_play()
    bench.until(lambda: bench.snapshot.hit and not bench.snapshot.playing)
    assert bench.variant.frame.timeline.last == goal

    checkup.start()
    bench.until(lambda: checkup.result and checkup.result.tried)
    assert "edit-not-notified" in [finding.code for finding in checkup.result.findings]
    step_to(bench, goal + 1)


def test_a_fork_is_refused_once_the_scripts_start_is_dropped(tmp_path, monkeypatch):
    monkeypatch.setattr(script, "BUDGET", 20_000)
    (run,) = open_source(str(write_script(tmp_path, "Sim(box()).step(150, 0.01)")))
    with pytest.raises(InputError, match="no longer kept"):
        run.fork(0)
    assert run.fork(149).step_count == 149


def test_a_fork_has_the_scripts_controls_long_after_history_has_lost_its_start(
    tmp_path, monkeypatch
):
    monkeypatch.setattr(script, "BUDGET", 200_000)
    body = "sim = Sim(box(200.0))\nsim.control.joint_f.fill_(0.001)\nsim.step(200, 0.02)"
    (run,) = open_source(str(write_script(tmp_path, body)))
    assert run.timeline.first > 0
    fork = run.fork(0)
    fork.advance(200)
    np.testing.assert_array_equal(fork.frame().velocities, run.frame().velocities)
    assert run.frame().velocities[0, 0] == pytest.approx(0.004, rel=0.01)


def test_the_window_keeps_to_a_scripts_imports_until_the_user_chooses_an_engine(bench, tmp_path):
    def reloaded():
        watcher.reload()
        bench.settle()
        return bench.engine

    watcher = Reloader(bench)
    open_paused(bench, write_script(tmp_path, HOVER))
    assert (bench.engine, bench.chosen_engine) == ("newton", None)
    write_script(tmp_path, "from steelviz_solver import SolverSteel" + HOVER)
    assert reloaded() == "steelviz"
    bench.switch_engine("newton")
    bench.settle()
    assert [reloaded(), reloaded()] == ["newton", "newton"]


@pytest.mark.parametrize("is_saved", [False, True])
def test_a_fork_repeats_a_scripts_moves_but_not_its_rounding(tmp_path, is_saved):
    body = """
    sim = Sim(box())
    sim.state.joint_qd.assign([0.0, 0.0, 0.0, 1.0, 2.0, 3.0])
    for i in range(40):
        if i == 20:
            sim.state.joint_q.assign(sim.model.joint_q)
            sim.state.joint_qd.assign([0.0, 0.0, 0.0, 3.0, 2.0, 1.0])
        newton.eval_fk(sim.model, sim.state.joint_q, sim.state.joint_qd, sim.state)
        sim.state.body_f.assign([[0.0, 0.0, 4.905, 0.0, 0.0, 0.0]])
        sim.step()
        newton.eval_ik(sim.model, sim.state, sim.state.joint_q, sim.state.joint_qd)
        sim.state.joint_qd.assign(sim.state.joint_qd.numpy() * np.float32(1.0 + 1e-7))
    """
    run = opened(write_script(tmp_path, body), is_saved)
    assert run.seconds == pytest.approx(40 * DT)
    same, fork = run.fork(0), run.fork(0, {"body:box:mass": 2.0})
    same.advance(40)
    np.testing.assert_array_equal(same.frame().velocities, run.frame().velocities)
    for _ in range(2):
        fork.advance(20)
        assert fork.frame().poses[0, 2] == pytest.approx(1.0 - 0.75 * fallen(20), abs=1e-5)


@pytest.mark.parametrize("is_saved", [False, True])
def test_a_fork_does_not_collide_where_the_script_gave_no_contacts(tmp_path, is_saved):
    body = """
    sim = Sim(box(0.05))
    for _ in range(20):
        sim.solver.step(sim.state, sim.state, None, None, DT)
    """
    fork = opened(write_script(tmp_path, body), is_saved).fork(0, {"iterations": 3})
    fork.advance(20)
    assert fork.frame().poses[0, 2] == pytest.approx(0.05 - fallen(20), abs=1e-5)


def test_a_fork_is_not_moved_when_eval_ik_takes_whole_turns_off_an_angle(tmp_path):
    body = """
    builder = newton.ModelBuilder()
    rotor = builder.add_link(mass=1.0, inertia=wp.mat33(np.eye(3)))
    builder.add_articulation([builder.add_joint_revolute(-1, rotor, axis=newton.Axis.Z)])
    builder.joint_qd[0] = 50.0
    sim = Sim(builder.finalize())
    for _ in range(40):
        sim.step()
        newton.eval_ik(sim.model, sim.state, sim.state.joint_q, sim.state.joint_qd)
    """
    run = opened(write_script(tmp_path, body))
    assert run.frame().joint_q[0] == pytest.approx(50.0 * 40 * DT - 4.0 * np.pi, abs=1e-3)
    fork = run.fork(0)
    fork.place(0, 0, 1.0)
    fork.advance(40)
    assert (fork.frame().joint_q[0], fork.frame().joint_qd[0]) == (1.0, 0.0)


def opened(path, is_saved=False):
    (run,) = open_source(str(path))
    if is_saved:
        save_run(path.with_suffix(".steelviz"), run)
    return load_run(path.with_suffix(".steelviz")) if is_saved else run
