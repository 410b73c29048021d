"""Adds, deletes and copies are commands in one history, which forks, checks and files all cover."""

import gc
import io
import json
import tracemalloc
from pathlib import Path

import numpy as np
import pytest
import warp as wp

from steelviz.analysis.findings import check_run
from steelviz.analysis.parting import first_parting
from steelviz.analysis.sweep import sweep
from steelviz.cli.main import execute
from steelviz.formats.replay import read_replay
from steelviz.formats.saved import Autosave, abandoned, load_run, save_run, snapshot
from steelviz.sim.errors import InputError
from steelviz.sources.opening import open_source
from steelviz.sources.sandbox import Sandbox

G = 9.81


def opened(source="empty", **keywords):
    return Sandbox(open_source(source, [0], **keywords)[0])


def labels(run):
    return run.geometry.bodies.label


def command(line):
    out = io.StringIO()
    return execute(line.split(), out), out.getvalue()


def reopened(run, tmp_path):
    save_run(tmp_path / "run.steelviz", run)
    return load_run(tmp_path / "run.steelviz")


def built():
    """It has every kind of command, and ends at step 100."""
    sandbox = opened()
    run = sandbox.run
    sandbox.add("box", (0.0, 0.0, 0.12))
    run.advance(20)
    run.set("iterations", 5)
    sandbox.add("sphere", (0.02, 0.0, 0.35))
    run.advance(20)
    run.pull(0, (0.0, 0.0, 0.0), (0.2, 0.0, 0.3))
    run.advance(10)
    run.let_go()
    mark = sandbox.mark()
    sandbox.delete("box 1")
    run.advance(10)
    sandbox.restore(mark)
    sandbox.copy(2)
    run.set("body:sphere 1:mass", 2.0)
    run.advance(40)
    return run


@pytest.mark.parametrize("is_saved", [False, True])
@pytest.mark.parametrize("step", [0, 10, 20, 55])
def test_a_fork_repeats_every_command_bit_for_bit(step, is_saved, tmp_path):
    run = reopened(built(), tmp_path) if is_saved else built()
    fork = run.fork(step)
    fork.advance(100 - step)
    assert labels(fork) == labels(run)
    assert np.array_equal(fork.frame().poses, run.frame().poses)
    assert np.array_equal(fork.timeline.residual, run.timeline.residual)
    assert dict(fork.settings) == dict(run.settings)
    assert first_parting(run, fork) is None


@pytest.mark.parametrize("is_saved", [False, True])
def test_a_forks_settings_hold_across_adds_and_wait_for_their_bodies(is_saved, tmp_path):
    sandbox = opened()
    sandbox.add("box", (0.0, 0.0, 50.0))
    sandbox.run.advance(24)
    sandbox.add("sphere", (1.0, 0.0, 50.0))
    sandbox.run.advance(24)
    run = reopened(sandbox.run, tmp_path) if is_saved else sandbox.run
    changes = {"dt": run.dt / 2, "world:*:gravity_z": -1.0, "body:sphere 1:mass": 3.0}
    fork = run.fork(0, changes)
    fork.advance(96)
    assert fork.frame().velocities[:, 2] == pytest.approx([-0.2, -0.1], rel=1e-4)
    assert fork.frame().mass[1] == 3.0
    again = fork.fork(0)
    again.advance(96)
    assert again.frame().mass[1] == 3.0
    with pytest.raises(InputError, match="sphere 2"):
        run.fork(0, {"body:sphere 2:mass": 3.0})


@pytest.mark.parametrize("is_saved", [False, True])
def test_a_fix_for_an_added_body_is_tried_with_the_add(is_saved, tmp_path):
    sandbox = opened()
    sandbox.add("box", (0.0, 0.0, 0.1))
    sandbox.run.advance(24)
    sandbox.add("box", (0.0, 0.0, 0.15))
    sandbox.run.advance(60)
    run = reopened(sandbox.run, tmp_path) if is_saved else sandbox.run
    [deep] = [finding for finding in check_run(run) if finding.code == "penetration"]
    assert (deep.step, deep.figure.value) == (24, pytest.approx(150.0, abs=0.5))
    assert deep.fix is None or "iterations" not in deep.fix.settings
    trials = sweep(run, {"iterations": [8, 24]}, seconds=run.time, error="penetration").trials
    assert [trial.error for trial in trials] == pytest.approx([150.0, 150.0], abs=0.5)


def test_a_fork_that_is_behind_is_checked_with_the_adds_to_come_and_keeps_its_own_edits():
    run = built()
    fork = run.fork(5, {"baumgarte": 0.1})
    fork.set("baumgarte", 0.3)
    fork.advance(5)
    copy = fork.fork()
    for each in (fork, copy):
        each.advance(90)
        assert (labels(each), each.settings["baumgarte"]) == (labels(run), 0.3)
    assert np.array_equal(copy.frame().poses, fork.frame().poses)


def test_a_trial_lasts_as_long_as_the_run_though_its_step_was_changed():
    sandbox = opened()
    run = sandbox.run
    sandbox.add("box", (0.0, 0.0, 0.1))
    run.advance(12)
    run.set("dt", run.dt / 4)
    run.advance(100)
    sandbox.add("box", (0.0, 0.0, 0.15))
    run.advance(20)
    assert run.fork(0).steps_until(run.time) == 132
    assert run.fork(0, {"dt": 1 / 240}).steps_until(run.time) == 42
    [trial] = sweep(run, {"iterations": [24]}, seconds=run.time, error="penetration").trials
    assert trial.error == pytest.approx(150.0, abs=0.5)


def test_a_sandbox_file_of_the_first_version_opens_whole():
    """A box at step 0 and a sphere at 6. From step 12, back to 9, where the box is deleted."""
    path = Path(__file__).parents[1] / "formats" / "samples" / "run-1-sandbox.steelviz"
    run = load_run(path)
    for step, bodies in [(0, ("box 1",)), (7, ("box 1", "sphere 1")), (15, ("sphere 1",))]:
        run.seek(step)
        assert labels(run) == bodies
    assert run.frame().velocities[0, 2] == pytest.approx(-9 * run.dt * G, rel=1e-4)
    _, text = command(f"run {path} --json --set iterations=3")
    assert json.loads(text)["variants"][0]["steps"] == 15


def test_a_saved_run_replays_inputs_if_any_of_its_models_did(tmp_path):
    sandbox = opened("kinematic-bodies")
    sandbox.run.advance(20)
    sandbox.add("box", (30.0, 0.0, 5.0))
    assert reopened(sandbox.run, tmp_path).capabilities.replays_inputs


def test_every_command_covers_the_steps_before_an_add(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    alone, sandbox = opened("loop-closure").run, opened("loop-closure")
    for run in (alone, sandbox.run):
        run.advance(120)
    sandbox.add("box", (5.0, 0.0, 1.0))
    sandbox.delete("rocker")
    sandbox.run.advance(2)
    save_run("alone.steelviz", alone)
    save_run("built.steelviz", sandbox.run)

    def facts(findings):
        return [(f.code, f.step, f.figure, f.body_label, f.fix.settings) for f in findings if f.fix]

    assert "loop-open" in [code for code, *_ in facts(check_run(alone))]
    assert facts(check_run(sandbox.run)) == facts(check_run(alone))
    for line, key in [
        ("check {} --json", "findings"),
        ("run {} --json --break residual>1", None),
        ("rows {} --json --step 60", "rows"),
        ("rows {} --json --step 119", "rows"),
    ]:
        ours, theirs = (command(line.format(f"{name}.steelviz")) for name in ("built", "alone"))
        assert ours[0] == theirs[0] == (0 if key == "rows" else 1)
        if key:
            assert json.loads(ours[1])[key] == json.loads(theirs[1])[key] != []


def test_repeating_gives_the_run_that_was_tried_and_keeps_the_one_before():
    run = built()
    poses, before = run.frame().poses, run.timeline.branch
    trial = run.fork(run.start, {"iterations": 1})
    trial.advance(100)
    run.seek(30)
    run.repeat({"iterations": 1})
    assert np.array_equal(run.frame().poses, trial.frame().poses)
    assert not np.array_equal(run.frame().poses, poses)
    run.seek(10)
    assert (labels(run), run.settings["iterations"]) == (("box 1",), 1)
    run.switch(before)
    assert np.array_equal(run.frame().poses, poses)


@pytest.mark.parametrize("steps_after", [0, 5])
@pytest.mark.parametrize("adds_a_capsule", [False, True])
def test_the_future_that_is_left_is_a_branch_and_is_saved(adds_a_capsule, steps_after, tmp_path):
    sandbox = opened()
    run = sandbox.run
    sandbox.add("box", (0.0, 0.0, 5.0))
    run.advance(70)
    sandbox.add("sphere", (1.0, 0.0, 5.0))
    run.advance(steps_after)
    run.seek(66)
    if adds_a_capsule:
        sandbox.add("capsule", (2.0, 0.0, 5.0))
    run.advance(10)
    for each in (run, reopened(run, tmp_path)):
        assert labels(each) == ("box 1", "capsule 1")[: 1 + adds_a_capsule]
        [other] = [info.id for info in each.timeline.branches if info.id != each.timeline.branch]
        each.switch(other)
        assert (labels(each), each.step_count) == (("box 1", "sphere 1"), 70 + steps_after)
        each.seek(24)
        assert each.frame().velocities[:, 2] == pytest.approx([-0.1 * G], rel=1e-4)


def test_an_autosave_keeps_the_future_that_was_left(tmp_path):
    run = built()
    run.seek(10)
    run.advance(5)
    autosave = Autosave(tmp_path)
    autosave.save([snapshot(run)])
    autosave._lock.release()  # as a crash does
    [recovered] = abandoned(tmp_path)[0].load()
    for each in (run, recovered):
        each.switch(next(info.id for info in each.timeline.branches if info.last == 100))
        each.seek(45)
    assert np.array_equal(recovered.frame().poses, run.frame().poses)


def test_a_replay_has_each_body_while_the_run_had_it(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    run = built()
    save_run("built.steelviz", run)
    assert command("run built.steelviz --record built.json")[0] == 0
    [recording] = read_replay("built.json")
    assert len(recording.time) == 13
    for time, poses in zip(recording.time, recording.poses, strict=True):
        run.seek(round(time / run.dt))
        names = (name if "@" in name else f"{name}@0" for name in labels(run))
        present = np.isfinite(poses).all(axis=1)
        ours = dict(
            zip(np.array(recording.body_labels)[present], poses[present].tolist(), strict=True)
        )
        assert ours == dict(zip(names, run.frame().poses.tolist(), strict=True))
    assert not open_source("built.json")[0].timeline.marks


def test_an_add_with_no_step_after_it_outlasts_a_return_to_the_past():
    sandbox = opened()
    sandbox.run.advance(20)
    sandbox.run.seek(10)
    sandbox.add("box", (0.0, 0.0, 1.0))
    added = sandbox.run.timeline.branch
    sandbox.run.seek(5)
    sandbox.run.advance()
    sandbox.run.switch(added)
    assert labels(sandbox.run) == ("box 1",)


def test_adds_and_deletes_in_many_worlds_stay_within_the_budget():
    budget = 4_000_000
    sandbox = opened(budget=budget)
    sandbox.add("box", (0.0, 0.0, 0.1))
    sandbox.copy(64)

    def held_after(rounds):
        """Return the bytes of NumPy's arrays, and the number of Warp's.

        Python's own bytes are left out: its tables grow at times that earlier tests decide.
        """
        for _ in range(rounds):
            label = sandbox.add("sphere", (1.0, 0.0, 0.1))
            sandbox.run.advance(8)
            sandbox.delete(label)
            sandbox.run.advance(8)
            assert sandbox.run.timeline.used <= budget
        gc.collect()
        traces = tracemalloc.take_snapshot().traces
        size = sum(each.size for each in traces if each.domain == np.lib.tracemalloc_domain)
        arrays = sum(type(each) is wp.array for each in gc.get_objects())
        return size, arrays

    tracemalloc.start()
    try:
        (settled, arrays_then), (later, arrays_now) = held_after(4), held_after(4)
    finally:
        tracemalloc.stop()
    assert sandbox.run.timeline.first > 0
    assert later - settled < budget / 4
    assert later < budget
    assert arrays_now <= arrays_then
    simulation = type(sandbox.run.simulation)
    geometries = [each.geometry for each in gc.get_objects() if type(each) is simulation]
    assert sum(geometry.world_count == 64 for geometry in geometries) == 1
