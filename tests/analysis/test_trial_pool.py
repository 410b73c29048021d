"""Trials in other processes give what they give in turn, and leave no process behind."""

import os
import signal
import sys
import threading
from dataclasses import asdict, replace
from functools import partial

import numpy as np
import pytest

from arms import arm_file, opened
from steelviz.analysis.compare.comparing import compare
from steelviz.analysis.findings import Cancelled, check_run
from steelviz.analysis.sweep import sweep
from steelviz.analysis.trial_pool import TrialPool, can_fork
from steelviz.analysis.tuning.tuner import tune
from steelviz.sim.engines import forked_process
from steelviz.sim.run import Run
from steelviz.sources.opening import open_source
from steelviz_scenes import SCENES
from steelviz_solver import using_threads
from toys import resting, toy

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux forks trials")


@pytest.fixture(scope="module")
def run():
    return Run(SCENES["loop-closure"])


@pytest.fixture
def forked(monkeypatch):
    """The ids of the processes that are forked. All must be gone at the end."""
    ids, fork = [], os.fork

    def noting_fork():
        ids.append(fork())
        return ids[-1]

    monkeypatch.setattr(os, "fork", noting_fork)
    yield ids
    for each in ids:
        with pytest.raises(ChildProcessError):
            os.waitpid(each, os.WNOHANG)


def by_threads(forked, work):
    """Return the result on one thread, and on three."""
    with using_threads(1):
        alone = work()
    assert not forked
    with using_threads(3):
        together = work()
    assert forked
    return alone, together


def items_of(run, *works):
    with using_threads(3), TrialPool(run) as pool:
        trials = [pool.add(work) for work in works]
        for trial in trials:
            pool.expect(trial)
        return [list(trial.items()) for trial in trials]


def count(trouble=lambda: None):
    for number in range(4):
        if number == 2:
            trouble()
        yield number, os.getpid()


def test_a_sweep_is_the_same_but_for_its_costs(run, forked):
    vary = {"iterations": (2, 12), "enable_bilateral_preelimination": (False, True)}
    sweeps = by_threads(forked, partial(sweep, run, vary, seconds=0.2))
    alone, together = ([replace(trial, cost=0.0) for trial in each.trials] for each in sweeps)
    assert together == alone and len({trial.error for trial in alone}) > 2


def test_a_check_finds_the_same_fixes(forked):
    alone, together = by_threads(forked, lambda: check_run(Run(SCENES["loop-closure"]), 120))
    assert together == alone and any(finding.fix for finding in alone)


def test_a_comparison_finds_the_same_causes(tmp_path, forked):
    runs = opened(arm_file(tmp_path, "a")), opened(arm_file(tmp_path, "b", mass=0.6, kp=6))
    alone, together = by_threads(forked, partial(compare, *runs, 0.2))
    np.testing.assert_equal(asdict(together), asdict(alone))
    assert alone.causes


def test_a_tuning_is_the_same(tmp_path, forked):
    alone, together = by_threads(forked, partial(tune, opened(arm_file(tmp_path, "a"))))
    np.testing.assert_equal(asdict(together), asdict(alone))
    assert all(servo.before for servo in alone.servos)


def test_expected_trials_run_in_processes_of_their_own(run, forked):
    processes = [{process for _, process in items} for items in items_of(run, count, count, count)]
    assert processes == [{os.getpid()}, {forked[0]}, {forked[1]}]


@pytest.mark.parametrize("fault", ["killed", "stuck"])
def test_a_trial_whose_process_fails_goes_on_here(run, forked, monkeypatch, fault):
    monkeypatch.setattr(forked_process, "_STUCK", 0.05 if fault == "stuck" else 5.0)
    here = os.getpid()

    def trouble():
        if os.getpid() != here and fault == "killed":
            os.kill(os.getpid(), signal.SIGKILL)
        elif os.getpid() != here:
            threading.Event().wait()

    _, items = items_of(run, count, partial(count, trouble))
    assert [number for number, _ in items] == [0, 1, 2, 3] and items[-1][1] == here


def test_an_error_is_raised_as_it_is_with_one_thread(run, forked):
    with pytest.raises(ZeroDivisionError):
        items_of(run, count, partial(count, lambda: 1 / 0))
    assert forked


@pytest.mark.parametrize("error", [Cancelled, KeyboardInterrupt])
def test_a_cancel_ends_every_process(run, forked, error):
    def progress(*_):
        if forked:
            raise error

    with using_threads(3), pytest.raises(error):
        sweep(run, {"iterations": (2, 3, 4, 5)}, seconds=1000.0, progress=progress)
    assert len(forked) == 2


def test_trials_share_the_threads(run):
    with using_threads(40):
        pool = TrialPool(run)
    assert (pool.processes, pool.threads) == (16, 2)


def test_a_users_python_is_not_forked(run, tmp_path):
    (controller := tmp_path / "idle.py").write_text("def control(robot, memory): pass")
    arm = arm_file(tmp_path, "a")
    assert not can_fork(open_source(arm, controller=controller)[0])
    assert can_fork(run) and not can_fork(Run(toy(resting)))
