"""A finding does not depend on how many worlds there are, and says which has it."""

import pytest

from planted import PLANTED, lesson
from steelviz.analysis.findings import check_run, inspection
from steelviz.sources.sandbox import Sandbox


def check(run, seconds):
    return {f.code: f for f in check_run(run, round(seconds / run.dt), fixes=False)}


def copied(case, worlds):
    sandbox = Sandbox(case.open())
    sandbox.copy(worlds)
    return sandbox.run


# Those that add up steps, or that carry something from one segment to the next.
OVER_TIME = [
    *("creep", "jitter", "warm-start-bursts", "not-converged", "grasp-slip", "energy-gain"),
    *("kinematic-no-velocity", "friction-ignored", "drive-saturated", "blow-up", "stiff-gain"),
    *("tunnelling", "penetration", "mass-ratio"),
]


@pytest.mark.parametrize("code", OVER_TIME)
def test_a_model_too_large_to_hold_a_window_has_the_same_findings(code, monkeypatch):
    faulty = PLANTED[code].faulty
    run = faulty.open()
    whole = check(run, faulty.seconds)
    size = len(run.frame().report.rows) + len(run.geometry.bodies.label)
    monkeypatch.setattr(inspection, "_MOST_ROWS", 7 * size)  # a few steps, as with many worlds
    cut = check(run, faulty.seconds)
    assert {c: f.severity for c, f in cut.items()} == {c: f.severity for c, f in whole.items()}
    if code in OVER_TIME[:6]:
        assert cut[code].figure.value == pytest.approx(whole[code].figure.value, rel=1e-3)


def test_a_box_creeps_as_fast_in_many_worlds():
    case = lesson("patch-friction", 1.5)
    alone, many = (check(run, case.seconds)["creep"] for run in (case.open(), copied(case, 1024)))
    assert (many.severity, many.step) == (alone.severity, alone.step)
    assert many.figure.value == pytest.approx(alone.figure.value, rel=1e-3)
    assert "1023 more of the 1024" in many.message


def test_a_finding_names_its_world_and_only_the_edits_of_that():
    run = copied(lesson("loop-closure", 0.5, variant=1), 8)
    run.advance(24)
    run.update({"body:coupler@5:mass": 200.0, "body:coupler@2:friction": 0.5})
    finding = check(run, 0.6)["loop-open"]
    assert finding.world == 5
    assert "just after body:coupler@5:mass was set to 200 at step 24." in finding.message
    assert "@2" not in finding.message
