"""Background jobs, and the text of a sweep."""

import threading

import pytest

from steelviz.session.jobs import Job
from steelviz.sim.errors import InputError
from steelviz.sim.run import Run
from steelviz.workbench.panels.sweep import parse_grid, suggest_axis
from steelviz.workbench.workbench import Workbench
from toys import falling, toy


def endless(busy):
    def work(progress):
        while True:
            with busy:
                sum(range(1000))
            progress("Counting", 1, 2)

    return work


def test_a_job_never_runs_while_a_command_does(bench):
    bench.open_paused("falling")
    busy = threading.Lock()
    job = Job("Counting", endless(busy))
    bench.start_job(job)
    bench.until(lambda: job.activity.total == 2)
    for _ in range(5):
        overlapped = bench.ask(lambda _: any(busy.locked() for _ in range(100_000)), "Looking")
        assert not overlapped.result()
    bench.toggle_play()
    bench.until(lambda: bench.variant.frame.time > 0.1)
    job.cancel()
    bench.until(lambda: job.finished)
    assert not job.failure


def test_a_fault_ends_the_job_and_is_named():
    job = Job("Dividing", lambda _: 1 / 0)
    job.take_turn()
    assert (job.finished, job.failure) == (
        True,
        "Dividing failed: ZeroDivisionError: division by zero",
    )


def test_closing_ends_a_job():
    bench = Workbench("cpu")
    job = Job("Counting", endless(threading.Lock()))
    bench.start_job(job)
    while job.activity.total != 2:
        threading.Event().wait(0.002)
    assert bench.close()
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
