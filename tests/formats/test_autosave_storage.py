"""The autosave: what it writes, what it keeps, and what a kill leaves."""

import errno
import os
import shutil
from pathlib import Path

import numpy as np
import pytest

from playground import PLAYGROUND, assert_same_frame
from steelviz.formats.saved import Autosave, abandoned, autosave, snapshot
from steelviz.sim.errors import InputError
from steelviz.sim.history import budget
from steelviz.sim.run import Run
from steelviz.sources.sandbox import Sandbox
from toys import falling, resting, toy


@pytest.fixture
def auto(tmp_path, monkeypatch):
    monkeypatch.setattr(budget, "BLOCK_STEPS", 7)
    monkeypatch.setattr(autosave, "_LOOSE_ROWS", 300)
    auto = Autosave(tmp_path / "living")
    yield auto
    auto.close()


def after_a_kill(auto):
    """A copy of the folder as it is, which no process has locked."""
    root = auto.folder.parents[1] / "dead"
    shutil.rmtree(root, ignore_errors=True)
    shutil.copytree(auto.folder, root / auto.folder.name)
    return abandoned(root)


def pieces(auto):
    return {path.name: path.stat().st_size for path in auto.folder.glob("*.piece")}


def assert_same_run(recovered, run):
    run.seek(run.step_count)
    assert_same_frame(recovered.frame(), run.frame())
    assert np.array_equal(recovered.frame().samples.poses, run.frame().samples.poses)
    assert np.array_equal(recovered.timeline.residual, run.timeline.residual)
    assert recovered.timeline.events == run.timeline.events


def test_runs_come_back_through_rewinds_branches_and_forks(auto):
    run = Run(PLAYGROUND)
    for _ in range(4):
        run.advance(17)
        auto.save([snapshot(run)])
    run.seek(30)
    run.set("iterations", 2)
    run.advance(45)
    fork = run.fork(40, {"iterations": 5})
    fork.advance(9)
    auto.save([snapshot(run), snapshot(fork)], source="playground")
    [left] = after_a_kill(auto)
    assert (left.source, left.labels) == ("playground", ("only", "only"))
    assert left.seconds == pytest.approx(75 * run.dt)
    for recovered, original in zip(left.load(), (run, fork), strict=True):
        assert_same_run(recovered, original)

    run.switch(0)
    run.seek(12)
    auto.save([snapshot(run)])
    [recovered] = after_a_kill(auto)[0].load()
    assert (recovered.step_count, recovered.timeline.last) == (12, 68)
    assert_same_run(recovered, run)


def test_the_steps_before_an_add_come_back_and_are_written_once(auto):
    sandbox = Sandbox(Run(toy(falling)))
    for x in (5.0, 10.0):
        sandbox.run.advance(20)
        sandbox.add("box", (x, 0.0, 1.0))
    sandbox.run.advance(3)
    auto.save([snapshot(sandbox.run)])
    written = pieces(auto)
    auto.save([snapshot(sandbox.run)])
    assert pieces(auto) == written
    recovered = Sandbox(after_a_kill(auto)[0].load()[0])
    for step in (30, 10):
        sandbox.seek(step)
        recovered.seek(step)
        assert np.array_equal(recovered.run.frame().poses, sandbox.run.frame().poses)

    sandbox.seek(43)
    small = Autosave(auto.folder.parent, budget=1)
    small.save([snapshot(sandbox.run)])
    assert after_a_kill(small)[0].load()[0].timeline.first == 40
    small.close()


def test_a_call_writes_only_what_is_new(auto):
    run = Run(toy(resting))
    run.advance(300)
    auto.save([snapshot(run)])
    first = pieces(auto)
    auto.save([snapshot(run)])
    assert pieces(auto) == first
    run.advance(14)
    auto.save([snapshot(run)])
    assert first.items() < pieces(auto).items()
    assert sum(pieces(auto).values()) < 1.1 * sum(first.values())


def test_the_oldest_steps_go_when_the_budget_is_spent(auto):
    small, run = Autosave(auto.folder.parent, budget=200_000), Run(toy(resting))
    for _ in range(20):
        run.advance(30)
        small.save([snapshot(run)])
        assert sum(pieces(small).values()) < 300_000
    [recovered] = after_a_kill(small)[0].load()
    assert 0 < recovered.timeline.first < 570
    assert_same_run(recovered, run)
    small.close()


def test_a_kill_at_any_rename_or_removal_leaves_the_old_state_or_the_new(auto, monkeypatch):
    run = Run(toy(falling))
    run.advance(40)
    auto.save([snapshot(run)])
    run.seek(10)
    run.advance(50)
    lengths = []

    def watched(call):
        def before_each(path, *arguments, **keywords):
            if path.parent == auto.folder:
                lengths.append(after_a_kill(auto)[0].load()[0].timeline.last)
            return call(path, *arguments, **keywords)

        return before_each

    with monkeypatch.context() as patch:
        for name in ("replace", "unlink"):
            patch.setattr(Path, name, watched(getattr(Path, name)))
        auto.save([snapshot(run)])
    assert lengths == sorted(lengths)
    assert set(lengths) == {40, 60}


def test_a_full_disk_leaves_the_last_state_and_a_later_call_catches_up(auto, monkeypatch):
    run = Run(toy(falling))
    run.advance(20)
    auto.save([snapshot(run)])
    before, room = pieces(auto), iter([None])
    run.advance(60)

    def sync(_):
        if next(room, "full"):
            raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch, pytest.raises(InputError, match="No space left"):
        patch.setattr(os, "fsync", sync)
        auto.save([snapshot(run)])
    assert pieces(auto) == before
    assert after_a_kill(auto)[0].load()[0].step_count == 20
    auto.save([snapshot(run)])
    assert_same_run(after_a_kill(auto)[0].load()[0], run)


def test_only_the_runs_of_the_dead_are_offered(auto):
    auto.save([snapshot(Run(toy(falling)))])
    assert abandoned(auto.folder.parent) == []
    assert abandoned(auto.folder / "nowhere") == []
    [left] = after_a_kill(auto)
    next(left.folder.glob("*.piece")).write_bytes(b"cut")
    with pytest.raises(InputError, match="is damaged"):
        left.load()
    left.discard()
    assert abandoned(left.folder.parent) == []
    auto.save([])
    assert after_a_kill(auto) == []
    assert pieces(auto) == {}
