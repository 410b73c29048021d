"""Breakpoints, sweeps and extremes cover every world, and say which."""

import numpy as np
import pytest

from steelviz.analysis.breakpoints import Watch, parse_breakpoint
from steelviz.analysis.sweep import sweep
from steelviz.formats.saved import load_run, save_run
from steelviz.sim.stepping import metrics
from steelviz.sources.opening import open_source
from steelviz.sources.sandbox import Sandbox

STEPS = 120


def eight_linkages():
    """The coupler of world 5 is too heavy for the loop to stay closed."""
    sandbox = Sandbox(open_source("loop-closure", [1])[0])
    sandbox.copy(8)
    sandbox.run.set("body:coupler@5:mass", 200.0)
    return sandbox.run


@pytest.fixture(scope="module")
def alone():
    """The heavy linkage in a world of its own."""
    [run] = open_source("loop-closure", [1], {"body:coupler:mass": 200})
    run.advance(STEPS)
    return run


@pytest.fixture(scope="module", params=["live", "saved"])
def eight(request, tmp_path_factory):
    run = eight_linkages()
    run.advance(STEPS)
    if request.param == "live":
        return run
    save_run(path := tmp_path_factory.mktemp("worlds") / "eight.steelviz", run)
    return load_run(path)


def first_hit(run, text):
    fork = run.fork(0)
    return Watch([parse_breakpoint(text, fork)]).advance(fork, STEPS)


def test_the_extremes_are_those_of_the_worst_world(eight, alone):
    gap, expected = eight.extremes()["gap_mm"], alone.extremes()["gap_mm"]
    assert expected.max > 10.0 > gap.last
    assert (gap.max, gap.max_world) == (pytest.approx(expected.max, rel=1e-3), 5)
    assert expected.max_world is None


@pytest.mark.parametrize("text", ["gap_mm > 10", "residual(closure) > 1.5"])
def test_a_breakpoint_fires_in_any_world(eight, alone, text):
    hit = first_hit(eight, text)
    assert (hit.step, hit.world) == (first_hit(alone, text).step, 5)
    assert hit.reason.endswith("in world 5")


def test_a_label_names_its_body_in_every_world():
    sandbox = Sandbox(open_source("hello-steel", [0])[0])
    label = sandbox.run.geometry.bodies.label[0]
    sandbox.copy(3)
    sandbox.run.set("world:2:gravity_z", -100.0)
    assert first_hit(sandbox.run, f"speed({label}) > 1").world == 2
    assert first_hit(sandbox.run, f"contact({label}, world)").world == 2
    assert first_hit(sandbox.run, f"speed({label}@1) > 1").world == 1


@pytest.mark.parametrize("error", ["gap_mm", "drift", "residual"])
def test_a_sweep_reports_the_worst_world(eight, alone, error):
    vary = {"baumgarte": [0.2]}
    [trial], [expected] = (sweep(r, vary, seconds=0.5, error=error).trials for r in (eight, alone))
    assert (trial.error, trial.world) == (pytest.approx(expected.error, rel=1e-3), 5)


def test_the_extremes_outlast_the_rows_that_the_table_drops(monkeypatch):
    whole, short = eight_linkages(), eight_linkages()
    whole.advance(960)
    monkeypatch.setattr(metrics, "_BUDGET", 1)
    short.advance(960)
    assert np.isneginf(short.simulation.stage.memory[metrics.TABLE]["time"][0])
    assert short.extremes() == whole.extremes()
