"""Each kind of finding, on a planted fault and on its healthy twin."""

from dataclasses import replace
from functools import cache

import pytest

from planted import PLANTED
from robot_faults import ROBOT_FAULTS
from steelviz.analysis.findings import Severity, check_run, has_faults, try_fixes
from steelviz.analysis.findings.catalogue import KINDS
from steelviz.sim.data.row_keys import row_keys

# Those that read rows, capacities or the engine's name. The rest read only states and the model.
ON_NEWTON = [
    *("rows-dropped", "contacts-dropped", "loop-open", "not-converged", "preelimination-off"),
    *("penetration", "mass-ratio", "start-overlap", "grasp-slip", "blow-up", "edit-not-notified"),
]
ON_BOTH_ENGINES = [*((code, "steelviz") for code in PLANTED), *((c, "newton") for c in ON_NEWTON)]


@cache
def check(case, engine):
    run = case.open(engine)
    return run, {f.code: f for f in check_run(run, case.steps(run), fixes=False)}


def test_every_kind_is_planted():
    # A seam is a fault of Newton's solver alone, and test_seam_finding.py plants it.
    # An engine's own warnings are planted in test_mujoco_rows.py.
    assert {*PLANTED, *ROBOT_FAULTS, "seam", "engine-reset", "engine-warning"} == KINDS.keys()


def test_the_catalogue_lists_causes_before_their_effects():
    order = list(KINDS)
    for code, kind in KINDS.items():
        assert all(order.index(cause) < order.index(code) for cause in kind.causes), code


@pytest.mark.parametrize(("code", "engine"), ON_BOTH_ENGINES)
def test_a_fault_is_named_and_placed(code, engine):
    run, found = check(PLANTED[code].faulty, engine)
    finding = found[code]
    assert PLANTED[code].names in finding.message
    assert f"step {finding.step} " in finding.message
    assert 0 <= finding.worst_step < run.timeline.last
    assert finding.time == pytest.approx(finding.step * run.dt)
    if finding.row is not None:
        run.seek(finding.worst_step + 1)
        report = run.frame().report
        assert finding.row in [*row_keys(report.rows), *row_keys(report.dropped)]


@pytest.mark.parametrize(("code", "engine"), ON_BOTH_ENGINES)
def test_its_twin_is_healthy(code, engine):
    _, found = check(PLANTED[code].twin, engine)
    assert code not in found
    assert not has_faults(found.values())


@pytest.mark.parametrize("code", [code for code, planted in PLANTED.items() if planted.fixable])
def test_its_fix_clears_it_from_a_fresh_run(code):
    faulty = PLANTED[code].faulty
    run, found = check(faulty, "steelviz")
    only = [
        f if f.code in (code, found[code].cause) else replace(f, remedies=())
        for f in found.values()
    ]
    fix = next(f.fix for f in try_fixes(run, only, seconds=faulty.seconds) if f.code == code)
    assert fix.before == found[code].figure
    assert fix.after.value < fix.before.value

    _, after = check(faulty.but(**fix.settings), "steelviz")
    assert code not in after
    assert {c for c, f in after.items() if f.severity is not Severity.INFO} <= found.keys()
