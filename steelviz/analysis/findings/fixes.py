"""Checks a run, and offers for each finding the first remedy that survives a trial.

A trial is a fork from the run's start to its end, since a fix must work as a `--set` does. It
repeats the user's commands at their times. It is given up as soon as the fault shows again, and
taken up again if another finding needs it.
No fix counts unless the same trial with no change shows the fault, and a finding keeps its
cause only if curing that helps it. Where a trial only replays recorded controls, what survives it
is a suggestion. In a run of many worlds, a trial has only a few of them, if those show the fault.
In a long run, the remedies that pass a preview are tried first, for all findings before any other.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import replace

from steelviz.analysis.findings.causes import with_causes
from steelviz.analysis.findings.finding import (
    Finding,
    Fix,
    Severity,
)
from steelviz.analysis.findings.fix_trials import OF_THE_CONTROLLER, TrialsByFinding
from steelviz.analysis.findings.inspection import Inspection, Observe
from steelviz.analysis.findings.search_progress import SearchProgress
from steelviz.analysis.findings.trial_worlds import describe_worlds
from steelviz.analysis.trial_pool import TrialPool
from steelviz.sim.data.checks import checked
from steelviz.sim.data.progress import Progress
from steelviz.sim.data.time_range import TimeRange
from steelviz.sim.run import Run
from steelviz.sim.settings.options import Settings

Offer = Callable[[list[Finding]], object]

_LONG_RUN = 10.0  # s; the trials of a shorter one are too quick to gain by previews


@checked
def check_run(
    run: Run,
    steps: int | None = None,
    *,
    fixes: bool = True,
    progress: Progress | None = None,
    observe: Observe | None = None,
    since: float = 0.0,
    offer: Offer | None = None,
) -> list[Finding]:
    """Check all the steps that `run` has taken, and play it on until it has `steps`, if given.

    Causes come before their effects. To cancel, raise from `progress`. `observe` is shown each step
    that is checked, which saves a second pass. Steps before the time `since` are not judged.
    `offer` is as for `try_fixes`.
    """
    last = max(steps or 0, run.timeline.last)
    with closing(Inspection(run, last, observe, since=since)) as inspection:
        inspection.proceed("Checking", progress)
    findings = inspection.findings()
    if not fixes:
        return findings
    meant = None if steps is None else run.time + (steps - run.step_count) * run.dt
    return try_fixes(run, findings, seconds=meant, progress=progress, since=since, offer=offer)


def try_fixes(
    run: Run,
    findings: Sequence[Finding],
    *,
    seconds: float | None = None,
    progress: Progress | None = None,
    since: float = 0.0,
    offer: Offer | None = None,
) -> list[Finding]:
    """Return the findings of `run`, each warning and error with a fix if one was found.

    The trials last as long as the run, or for `seconds` if that is longer. If the run was lost,
    they last by default as long as its scene meant it to, and at least twice as long as it did.
    They are judged from the time `since` on. `offer` is given all findings whenever one gains a
    fix, or gains or loses a suggestion that has passed a preview.
    """
    lasted = float(run.timeline.time[-1]) if run.timeline.last else 0.0
    if seconds is None and any(finding.severity is Severity.ERROR for finding in findings):
        seconds = max(run.seconds, 2.0 * lasted)
    times, overall = (
        TimeRange(since, max(seconds or 0.0, lasted)),
        SearchProgress(findings, progress),
    )
    with TrialPool(run) as pool:
        trials = TrialsByFinding(run, findings, times, overall, pool)
        search = _Search(run, findings, trials, offer)
        if times.end > _LONG_RUN:
            for finding in findings:
                search.try_promising(finding)
        for finding in findings:
            search.try_all(finding)
            overall.reach(finding, 1.0)
        return search.outcome()


class _Search:
    def __init__(
        self, run: Run, findings: Sequence[Finding], trials: TrialsByFinding, offer: Offer | None
    ) -> None:
        self._run, self._findings, self._trials = run, findings, trials
        self._offer = offer or (lambda _: None)
        self._is_replayed = run.capabilities.replays_inputs
        self._fixes: dict[str, Fix | None] = {}
        self._causes = {finding.code: finding.cause for finding in findings}
        self._settled: dict[str, Finding] = {}  # those whose search is over

    def try_promising(self, finding: Finding) -> None:
        """Try the remedies that pass a preview. Each is a suggestion while its trial lasts."""
        if not self._can_be_tried(finding):
            return
        candidates, trials = self._candidates(finding), self._trials[finding]
        for settings in trials.promising(finding, candidates):
            self._offer(self.outcome({finding.code: settings}))
            fix = self._fixes[finding.code] = trials.fix(finding, settings, candidates)
            self._offer(self.outcome())
            if fix:
                return

    def try_all(self, finding: Finding) -> None:
        """Test a finding's cause, and unless it has a fix, try every remedy. Causes come first."""
        suspects = (self._settled[code] for code, _ in finding.suspects if code in self._settled)
        helpful = (
            each.code
            for each in suspects
            if self._trials[finding].curing_helps(each, self._fixes.get(each.code), finding)
        )
        self._causes[finding.code] = next(helpful, None)
        if finding.severity is not Severity.INFO:
            self._settled[finding.code] = finding
        if self._fixes.get(finding.code) or not self._can_be_tried(finding):
            return
        candidates = self._candidates(finding)
        if candidates and (fix := self._trials[finding].first_fix(finding, candidates)):
            self._fixes[finding.code] = fix
            self._offer(self.outcome())

    def outcome(self, suggestions: Mapping[str, Settings] | None = None) -> list[Finding]:
        """Return the findings with what is known so far."""
        found = map(self._with_fix, with_causes(self._findings, self._causes))
        suggested = suggestions or {}
        return [replace(f, suggestion=suggested.get(f.code, f.suggestion)) for f in found]

    def _can_be_tried(self, finding: Finding) -> bool:
        is_of_no_replay = self._is_replayed and finding.code == OF_THE_CONTROLLER
        return finding.severity is not Severity.INFO and not is_of_no_replay

    def _candidates(self, finding: Finding) -> list[Settings]:
        linked = replace(finding, cause=self._causes[finding.code])
        every = list(_candidates(linked, self._findings, self._fixes))
        return [each for at, each in enumerate(every) if each not in every[:at]]

    def _with_fix(self, finding: Finding) -> Finding:
        if finding.severity is Severity.INFO:
            return finding
        if fix := self._fixes.get(finding.code):
            worlds, count = self._trials[finding].worlds, self._run.geometry.world_count
            finding = replace(finding, tried_on=describe_worlds(finding, worlds, count))
        if not self._is_replayed:
            return replace(finding, fix=fix)
        if finding.code == OF_THE_CONTROLLER:  # a replay has no gain, and so can tell nothing
            own = (remedy for remedy in finding.remedies if _can_help(finding, remedy))
            return replace(finding, suggestion=next(own, None))
        return replace(finding, suggestion=fix.settings if fix else None)


def search_fixes(
    findings: Sequence[Finding], trial: Callable[[Finding, Settings], Fix | None]
) -> dict[str, Fix | None]:
    """Return each fault's first remedy that passes `trial`.

    It is for a controller that keeps its own period, whatever the step.
    """
    fixes: dict[str, Fix | None] = {}
    for finding in findings:
        if finding.severity is not Severity.INFO:
            candidates = _candidates(finding, findings, fixes)
            tried = (trial(finding, each) for each in candidates if _can_help(finding, each))
            fixes[finding.code] = next(filter(None, tried), None)
    return fixes


def _can_help(finding: Finding, settings: Settings) -> bool:
    """Whether a remedy can help. A smaller step cannot cure a script's or a recording's gain.

    They hold each control for just as long, however small the steps are.
    """
    return finding.code != OF_THE_CONTROLLER or set(settings) != {"dt"}


def _candidates(
    finding: Finding, findings: Sequence[Finding], fixes: dict[str, Fix | None]
) -> Iterator[Settings]:
    """Yield settings to try: a suggestion, the cause's cure, other fixes, and then the remedies."""
    if finding.suggestion:
        yield finding.suggestion
    cure = fixes.get(finding.cause or "")
    if cure:
        yield cure.settings
    yield from (fix.settings for fix in fixes.values() if fix and finding.cause)
    for remedy in finding.remedies:
        yield {**(cure.settings if cure else {}), **remedy}
    # Two faults can guard each other: limits that are switched on throw a joint that is outside.
    if finding.remedies:
        roots = [f for f in findings if f.severity is not Severity.INFO and f.cause is None]
        together = {name: v for f in roots for first in f.remedies[:1] for name, v in first.items()}
        yield {**together, **finding.remedies[0]}
