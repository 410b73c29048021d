"""Background jobs, and the text of a sweep."""

import threading

import pytest

from steelviz.session.handlers.analysis import parse_grid
from steelviz.session.jobs import Job
from steelviz.sim.errors import InputError
from steelviz.sim.run import Run
from steelviz.workbench.panels.sweep import suggest_axis
from toys import falling, toy
from workbench.served import PATIENCE, on_worker, server_of


def endless(busy):
    def work(progress):
        while True:
            with busy:
                sum(range(1000))
            progress("Counting", 1, 2)

    return work


def start(bench, work):
    """Returns the job, and a list that will hold how it has ended."""
    endings = []
    job = Job("Counting", work, threading.Event(), lambda *ending: endings.append(ending))
    on_worker(bench, lambda _: server_of(bench).worker.start_job(job))
    return job, endings


def test_a_job_never_runs_while_a_command_does(bench):
    bench.open_paused("falling")
    busy = threading.Lock()
    job, endings = start(bench, endless(busy))
    bench.until(lambda: job.activity.total == 2)
    for _ in range(5):
        assert not on_worker(bench, lambda _: any(busy.locked() for _ in range(100_000)))
    bench.toggle_play()
    bench.until(lambda: bench.variant.frame.time > 0.1)
    job.cancelled.set()
    bench.until(lambda: job.finished)
    assert endings == [(False, None, "")]


def test_a_fault_ends_the_job_and_is_named(bench):
    job, endings = start(bench, lambda _: 1 / 0)
    bench.until(lambda: job.finished)
    assert endings == [(False, None, "Counting failed: ZeroDivisionError: division by zero")]


def test_closing_ends_a_job(bench):
    bench.open_paused("falling")  # a child that is still starting is not waited for
    job, _ = start(bench, endless(threading.Lock()))
    bench.until(lambda: job.activity.total == 2)
    assert bench.close(PATIENCE)
    assert job.finished


@pytest.fixture(scope="module")
def run():
    return Run(toy(falling), device="cpu")


@pytest.mark.parametrize(
    "text",
    ["iterations=2,4 body:cube:mass=3", " iterations = 2, 4; body:cube:mass=3;"],
)
def test_a_grid_may_have_spaces_and_semicolons(run, text):
    assert parse_grid(run, text) == {"iterations": (2, 4), "body:cube:mass": (3.0,)}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("iterations", "NAME=V1,V2"),
        ("iterations=2 4", "NAME=V1,V2"),
        ("iterations=", "whole number"),
        ("=2", "no setting"),
        ("dt=0.1 dt=0.2", "twice"),
    ],
)
def test_a_bad_grid_is_refused(run, text, cause):
    with pytest.raises(InputError, match=cause):
        parse_grid(run, text)


def test_every_suggestion_is_a_valid_grid(run):
    for name, option in run.options.items():
        assert parse_grid(run, suggest_axis(option, run.settings[name]))[name]
