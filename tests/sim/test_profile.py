"""The profiler's figures, from Python."""

import gc
import time
import weakref
from dataclasses import replace

import numpy as np
import pytest

from steelviz.sim.errors import InputError
from steelviz.sim.profile import profile
from steelviz.sim.run import Run
from steelviz_scenes import SCENES, Metric

SCENE = SCENES["kinematic-bodies"]


def test_time_counts_for_the_stage_that_spends_it():
    """The clock is one that only the controller and the metric move."""
    now = [0.0]

    def spend(seconds):
        now[0] += seconds
        return 0.0

    metric = Metric("slow", "m", lambda _: spend(8.0))
    scene = replace(SCENE, on_step=lambda _: spend(3.0), metrics=[metric], fps=30)
    run = Run(scene, settings={"dt": 1 / 240}, device="cpu")
    run.simulation.engine.timer.clock = lambda: now[0]
    found = profile(run, 16)
    assert (found.steps, run.step_count) == (16, 17)
    expected = {"controller": 3.0, "collision": 0.0, "solver": 0.0, "metrics": 1.0, "history": 0.0}
    assert found.stages == expected  # a sample comes every eighth step


def test_the_solver_s_stages_add_up_and_print_with_units_and_shares():
    found = profile(Run(SCENE, device="cpu"), 40)
    assert {"kinematics", "sweep", "integration"} < found.solver.keys()
    assert sum(found.solver.values()) == pytest.approx(found.stages["solver"])
    lines = str(found).splitlines()
    assert lines[0].split()[-2:] == ["µs", "100%"]
    assert len(lines) == 2 + len(found.stages) + len(found.solver)


def test_newton_s_solver_is_one_stage():
    found = profile(Run(SCENES["loop-closure"], device="cpu", engine="newton"), 8)
    assert found.solver == {}
    assert "solver" in found.stages


def test_timing_changes_no_bit_of_a_run():
    timed, plain = (Run(SCENE, device="cpu") for _ in range(2))
    for _ in range(3):
        profile(timed, 19)
    plain.advance(60)
    np.testing.assert_array_equal(timed.frame().poses, plain.frame().poses)
    np.testing.assert_array_equal(*(run.frame().report.rows.impulse for run in (timed, plain)))


def test_afterwards_no_clock_is_read():
    run = Run(SCENE, device="cpu")
    profile(run, 2)
    run.simulation.engine.timer.clock = lambda: pytest.fail("the clock was read")
    run.advance(10)
    assert run.step_count == 13


def test_a_run_that_has_stopped_says_why():
    run = Run(replace(SCENE, on_step=lambda _: time.no_such_thing), device="cpu")
    with pytest.raises(InputError, match=r"no step was taken.*on_step failed"):
        profile(run)


def test_a_run_is_freed_without_the_collector():
    """The window takes what has lasted away from the collector, so a cycle would stay for good."""
    run = Run(SCENE, device="cpu")
    profile(run, 70)
    run.seek(3)
    simulation = run.simulation
    parts = (
        run,
        run.branch,
        simulation.mirror.model,
        simulation.engine.solver,
        run.frame(),
    )
    alive = [weakref.ref(part) for part in parts]
    gc.disable()
    try:
        del run, simulation, parts
        assert [part() for part in alive] == [None] * len(alive)
    finally:
        gc.enable()
