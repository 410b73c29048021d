"""One world opens as a run of its own, and fixes are tried on a few worlds."""

import numpy as np
import pytest

from steelviz.analysis.findings import check_run
from steelviz.formats.saved import load_run, save_run
from steelviz.sim.history import budget
from steelviz.sim.run import Run
from steelviz.sources.opening import open_source
from steelviz.sources.sandbox import Sandbox
from steelviz.sources.worlds import open_world, trial_runs
from toys import euler_drop, falling, toy


def poses_at(run, step):
    run.seek(step)
    return run.frame().poses


def test_an_opened_world_has_its_past_its_rows_and_its_logs(training, tmp_path):
    alone = open_world(training, 9)
    assert (alone.geometry.world_count, alone.step_count) == (1, 40)
    assert alone.geometry.bodies.label == ("box",)
    assert not any("same bits" in note for note in alone.notes)
    rows = training.frame().report.rows
    assert np.array_equal(alone.frame().report.rows.impulse, rows.impulse[rows.world == 9])
    assert alone.signal("log:reward").values[-1] == -9.0

    save_run(tmp_path / "one.steelviz", alone)
    for run in (alone, load_run(tmp_path / "one.steelviz")):
        fork = run.fork(0)
        fork.advance(40)
        assert np.array_equal(fork.frame().poses[0], training.frame().poses[9])


def test_an_opened_world_goes_on_past_a_nan_that_its_script_reset(training):
    alone = open_world(training, 5)
    events = [(mark.step, mark.kind) for mark in alone.timeline.marks]
    assert events == [(10, "lost"), (14, "reset")]
    assert np.array_equal(alone.frame().poses[0], training.frame().poses[5])
    assert np.isnan(poses_at(alone, 12)).any()


def test_an_opened_world_keeps_its_draws_and_later_edits():
    sandbox = Sandbox(run := Run(toy(falling)))
    sandbox.copy(8)
    sandbox.randomize("world:*:gravity_z", -9.0, -1.0)
    run.advance(10)
    run.update({"world:6:gravity_z": -20.0, "iterations": 3})
    run.advance(10)
    fork = open_world(run, 6).fork(0)
    fork.advance(20)
    assert np.array_equal(fork.frame().poses[0], run.frame().poses[6])
    assert fork.settings["iterations"] == 3


def test_a_world_opens_from_the_first_step_that_history_holds():
    sandbox = Sandbox(run := Run(toy(falling), budget=200_000))
    sandbox.copy(4)
    run.advance(steps := 4 * budget.BLOCK_STEPS)
    alone = open_world(run, 2)
    assert 0 < alone.timeline.first == run.timeline.first
    fork = alone.fork(alone.start)
    fork.advance(steps - alone.start)
    assert fork.frame().poses[0, 2] == pytest.approx(1.0 - euler_drop(steps, run.dt), rel=1e-4)


def test_a_lost_world_is_one_finding_and_its_reset_is_none(training):
    [finding] = check_run(training, fixes=False)
    assert (finding.code, finding.world, finding.worlds) == ("blow-up", 5, (5,))
    assert "in world 5, and in no other of the 12" in finding.message


def test_a_fix_is_tried_on_a_few_worlds_and_cures_all():
    [run] = open_source("loop-closure", [1])
    Sandbox(run).copy(12)
    run.update({f"body:coupler@{world}:mass": 200.0 for world in (5, 10)})
    [finding] = (f for f in check_run(run, 60) if f.code == "loop-open")
    assert finding.tried_on == "worlds 5 and 10, which have it, and 3 that do not"
    cured = check_run(run.fork(0, finding.fix.settings), 60, fixes=False)
    assert "loop-open" not in {each.code for each in cured}


def test_a_few_copies_keep_their_controller_and_their_draws():
    def hover(stage):
        stage.write("joint_f", 2, 20.0 * (1.2 - stage.position("cube")[2]))

    sandbox = Sandbox(run := Run(toy(falling, on_step=hover)))
    sandbox.copy(12)
    sandbox.randomize("body:cube:mass", 1.0, 2.0)
    sandbox.randomize("world:*:gravity_z", -9.0, -1.0)
    [(few, narrow)] = trial_runs(run, [(3, 10)])
    change = {"body:cube@10:mass": 5.0, "body:cube@4:mass": 7.0}
    forks = run.fork(0, change), few.fork(0, narrow(change))
    for fork in forks:
        fork.advance(20)
    assert np.array_equal(forks[0].frame().poses[[3, 10]], forks[1].frame().poses)


def test_a_few_worlds_of_a_script_get_its_controls(training):
    [(few, _)] = trial_runs(training, [(2, 5, 7)])
    fork = few.fork(0)
    fork.advance(40)
    assert np.array_equal(fork.frame().poses, training.frame().poses[[2, 5, 7]])


def test_a_few_worlds_get_the_controls_that_history_has_dropped(training, monkeypatch):
    monkeypatch.setattr(training.branch, "blocks", [])
    [(few, _)] = trial_runs(training, [(2, 5, 7)])
    fork = few.fork(0)
    fork.advance(40)
    assert np.array_equal(fork.frame().poses, training.frame().poses[[2, 5, 7]])
