"""Tries new gains in the user's own run, with its controller in the loop and its base let go."""

from contextlib import closing
from dataclasses import replace
from functools import partial

from steelviz.analysis.findings import Finding, Severity
from steelviz.analysis.findings.inspection import Inspection
from steelviz.analysis.trial_pool import Reporting, TrialPool
from steelviz.analysis.tuning.results import TuningResult
from steelviz.sim.data.progress import Progress
from steelviz.sim.run import Run
from steelviz.sim.settings.options import Settings

_LONGEST = 20.0  # s
_REPLAYS = (
    "This run only replays recorded controls, so the gains were not tried under its controller."
)


def tried_in_run(run: Run, tuning: TuningResult, progress: Progress) -> TuningResult:
    """Try the fix in the run, and withdraw it if only then the robot falls or the run fails."""
    if tuning.fix is None:
        return tuning
    if run.capabilities.replays_inputs:
        return replace(tuning, notes=(*tuning.notes, _REPLAYS))
    seconds = min(max(run.seconds, run.time), _LONGEST)
    report = partial(progress, "Checking")
    with TrialPool(run) as pool:
        fixed = pool.add_reporting(partial(_trial, run, tuning.fix, seconds))
        pool.expect(unchanged := pool.add_reporting(partial(_trial, run, {}, seconds)))
        faults, stop_time = fixed.outcome(report)
        if faults:
            known = {fault.code for fault in unchanged.outcome(report)[0]}
            faults = [fault for fault in faults if fault.code not in known]
    found = "; ".join(f"“{fault.title}” at {fault.time:.3g} s" for fault in faults)
    if any(map(_is_fatal, faults)):
        note = f"New gains did well in these tests, but are not offered. The run itself has {found}"
        servos = tuple(replace(servo, after=None) for servo in tuning.servos)
        return TuningResult(servos, None, (*tuning.notes, f"{note} with them, and not without."))
    tried = seconds if stop_time is None else stop_time
    note = (
        f"With the fix, the first {tried:.3g} s of the run itself have {found or 'no new fault'}."
    )
    if stop_time is not None:
        note += " Then it stops, as it also does without the fix."
    return replace(tuning, notes=(*tuning.notes, note))


def _trial(
    run: Run, settings: Settings, seconds: float
) -> Reporting[tuple[list[Finding], float | None]]:
    """Return the run's faults with these settings, and the time at which it stopped, if it did."""
    fork = run.fork(run.start, settings, budget=0)
    with closing(Inspection(fork, fork.steps_until(seconds))) as inspection:
        yield from inspection.stretches()
    findings = inspection.findings()
    faults = [each for each in findings if each.severity is not Severity.INFO or _is_fatal(each)]
    return faults, fork.time if fork.stopped else None


def _is_fatal(finding: Finding) -> bool:
    return finding.severity is Severity.ERROR or finding.code == "fall"
