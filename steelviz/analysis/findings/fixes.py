"""Checks a run, and offers for each finding the first remedy that survives a trial.

A trial is a fork from the run's start to its end, since a fix must work as a `--set` does. It
repeats the user's commands at their times. It is given up as soon as the fault shows again, and
taken up again if another finding needs it.
No fix counts unless the same trial with no change shows the fault, and a finding keeps its
cause only if curing that helps it. Where a trial only replays recorded controls, what survives it
is a suggestion. In a run of many worlds, a trial has only a few of them, if those show the fault.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from functools import cached_property, partial

from steelviz.analysis.findings.causes import with_causes
from steelviz.analysis.findings.finding import (
    Figure,
    Finding,
    Fix,
    Severity,
    assignments,
    has_faults,
)
from steelviz.analysis.findings.fix_trial import FixTrial, Seen
from steelviz.analysis.findings.inspection import Inspection, Observe
from steelviz.analysis.findings.trial_worlds import describe_worlds, trial_worlds
from steelviz.analysis.trial_pool import TrialPool
from steelviz.sim.data.checks import checked
from steelviz.sim.data.progress import Progress
from steelviz.sim.run import Run
from steelviz.sim.settings.options import Settings
from steelviz.sources.worlds import FewWorlds, trial_runs

_WORSE = 1.1  # a figure may wander so far, as the run that follows any change is a different one
_HELPED = 0.5  # a cure helps a finding whose figure it brings down to this share
_OF_THE_CONTROLLER = "stiff-gain"


@checked
def check_run(
    run: Run,
    steps: int | None = None,
    *,
    fixes: bool = True,
    progress: Progress | None = None,
    observe: Observe | None = None,
) -> list[Finding]:
    """Check all the steps that `run` has taken, and play it on until it has `steps`, if given.

    Causes come before their effects. To cancel, raise from `progress`. `observe` is shown each step
    that is checked, which saves a second pass.
    """
    with closing(Inspection(run, max(steps or 0, run.timeline.last), observe)) as inspection:
        inspection.proceed("Checking", progress)
    findings = inspection.findings()
    if not fixes:
        return findings
    meant = None if steps is None else run.time + (steps - run.step_count) * run.dt
    return try_fixes(run, findings, seconds=meant, progress=progress)


def try_fixes(
    run: Run,
    findings: Sequence[Finding],
    *,
    seconds: float | None = None,
    progress: Progress | None = None,
) -> list[Finding]:
    """Return the findings of `run`, each warning and error with a fix if one was found.

    The trials last as long as the run, or for `seconds` if that is longer. If the run was lost,
    they last by default as long as its scene meant it to, and at least twice as long as it did.
    """
    lasted = float(run.timeline.time[-1]) if run.timeline.last else 0.0
    if seconds is None and any(finding.severity is Severity.ERROR for finding in findings):
        seconds = max(run.seconds, 2.0 * lasted)
    with TrialPool(run) as pool:
        trials = _TrialsByFinding(run, findings, max(seconds or 0.0, lasted), progress, pool)
        return _with_fixes(run, findings, trials)


def _with_fixes(run: Run, findings: Sequence[Finding], trials: "_TrialsByFinding") -> list[Finding]:
    fixes: dict[str, Fix | None] = {}
    by_code = {finding.code: finding for finding in findings}
    causes = {finding.code: finding.cause for finding in findings}
    for finding in findings:
        suspects = (by_code[code] for code, _ in finding.suspects if code in fixes)
        helpful = (
            s.code for s in suspects if trials[finding].curing_helps(s, fixes[s.code], finding)
        )
        causes[finding.code] = next(helpful, None)
        if run.capabilities.replays_inputs and finding.code == _OF_THE_CONTROLLER:
            fixes[finding.code] = None
        elif finding.severity is not Severity.INFO:
            linked = replace(finding, cause=causes[finding.code])
            candidates = list(_candidates(linked, findings, fixes))
            fixes[finding.code] = (
                trials[finding].first_fix(finding, candidates) if candidates else None
            )

    def with_outcome(finding: Finding) -> Finding:
        if finding.severity is Severity.INFO:
            return finding
        if fix := fixes.get(finding.code):
            worlds = describe_worlds(finding, trials[finding].worlds, run.geometry.world_count)
            finding = replace(finding, tried_on=worlds)
        if not run.capabilities.replays_inputs:
            return replace(finding, fix=fix)
        if finding.code == _OF_THE_CONTROLLER:  # a replay has no gain, and so can tell nothing
            own = (remedy for remedy in finding.remedies if _can_help(finding, remedy))
            return replace(finding, suggestion=next(own, None))
        return replace(finding, suggestion=fix.settings if fix else None)

    return list(map(with_outcome, with_causes(findings, causes)))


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


def is_worse(
    code: str, severity: Severity | None, figure: Figure, findings: Sequence[Finding]
) -> bool:
    """Whether this finding of a trial rules it out as a cure for a run with these `findings`."""
    if severity is not Severity.WARNING:
        return severity is Severity.ERROR
    if any(finding.severity is Severity.ERROR for finding in findings):
        return False  # any run that reaches its end is better than one that blew up
    faults = (f for f in findings if f.code == code and f.severity is not Severity.INFO)
    if (before := next(faults, None)) is None:
        return True
    return figure.unit == before.figure.unit and figure.value > _WORSE * before.figure.value


def _can_help(finding: Finding, settings: Settings) -> bool:
    """Whether a remedy can help. A smaller step cannot cure a script's or a recording's gain.

    They hold each control for just as long, however small the steps are.
    """
    return finding.code != _OF_THE_CONTROLLER or set(settings) != {"dt"}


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


class _TrialsByFinding:
    """Gives each finding the trials of a few worlds, or those of all if a few don't show it."""

    def __init__(
        self,
        run: Run,
        findings: Sequence[Finding],
        seconds: float,
        progress: Progress | None,
        pool: TrialPool,
    ) -> None:
        self._run, self._progress = run, progress
        is_replayed = run.capabilities.replays_inputs
        self._new = partial(_Trials, findings, seconds, progress, is_replayed, pool)
        self._of_all = self._new(FewWorlds(run, dict), ())
        self._worlds = {
            finding.code: trial_worlds(finding, findings, run.geometry.world_count)
            for finding in findings
            if finding.suspects or finding.severity is not Severity.INFO
        }

    def __getitem__(self, finding: Finding) -> "_Trials":
        worlds = self._worlds[finding.code]
        if not worlds or (few := self._of_a_few.get(worlds)) is None:
            return self._of_all
        shows = finding.severity is Severity.INFO or few.shows_with_no_change(finding)
        return few if shows else self._of_all

    @cached_property
    def _of_a_few(self) -> dict[tuple[int, ...], "_Trials"]:
        subsets = sorted(set(filter(None, self._worlds.values())))
        runs = trial_runs(self._run, subsets, self._progress) or ()
        return {worlds: self._new(few, worlds) for few, worlds in zip(runs, subsets, strict=False)}


class _Trials:
    def __init__(
        self,
        findings: Sequence[Finding],
        seconds: float,
        progress: Progress | None,
        is_replayed: bool,
        pool: TrialPool,
        few: FewWorlds,
        worlds: tuple[int, ...],
    ) -> None:
        self.worlds = worlds  # those of the checked run that `run` has, or none for all
        self._few, self._seconds, self._progress = few, seconds, progress
        self._findings, self._is_replayed, self._pool = findings, is_replayed, pool
        self._trials: dict[frozenset[object], FixTrial] = {}

    def first_fix(self, finding: Finding, candidates: Sequence[Settings]) -> Fix | None:
        """Return the first of these that cures the finding. Later ones are tried meanwhile."""
        for at, settings in enumerate(candidates):
            self._pool.expect_none()
            self._trial({}).expect(partial(_shows, finding))
            for later in candidates[at + 1 :]:
                self._trial(later).expect(partial(self._has_failed, finding))
            if fix := self.fix(finding, settings):
                return fix
        return None

    def fix(self, finding: Finding, settings: Settings) -> Fix | None:
        what, has_failed = ", ".join(assignments(settings)), partial(self._has_failed, finding)
        seen = self._trial(settings).proceed(f"Trying {what}", has_failed)
        if seen is None or has_failed(seen) or not self.shows_with_no_change(finding):
            return None
        return Fix(settings, finding.figure, seen.figure(finding))

    def curing_helps(self, cause: Finding, cure: Fix | None, effect: Finding) -> bool:
        """Whether the effect shrinks or goes in a trial of the cause's cure.

        With no cure, the remedy that did best against the cause is tried to the end. A cause that
        no trial can touch, such as a mistake in a script, stands as it was seen.
        """
        if not cause.remedies or (self._is_replayed and cause.code == _OF_THE_CONTROLLER):
            return True
        what = f"Testing the cause of {effect.code}"
        figures = {
            trial: so_far.figure(cause).value
            for trial in map(self._trial, [cure.settings] if cure else cause.remedies)
            if (so_far := trial.proceed(what, lambda _: True)) is not None
        }
        if not figures:
            return True

        def persists(seen: Seen) -> bool:
            after = seen.figure(effect)
            is_less = (
                after.unit == effect.figure.unit and after.value < _HELPED * effect.figure.value
            )
            return seen.has(effect.code) and not is_less

        seen = min(figures, key=figures.__getitem__).proceed(what, persists)
        assert seen is not None
        return not persists(seen) and not any(f.severity is Severity.ERROR for f in seen.findings)

    def shows_with_no_change(self, finding: Finding) -> bool:
        """Whether a trial can bring the fault about at all. If not, any setting would pass."""
        seen = self._trial({}).proceed("Trying no change", partial(_shows, finding))
        return seen is not None and _shows(finding, seen)

    def _has_failed(self, finding: Finding, seen: Seen) -> bool:
        if seen.has_lost_a_world or seen.has(finding.code):
            return True
        return any(is_worse(f.code, f.severity, f.figure, self._findings) for f in seen.findings)

    def _trial(self, settings: Settings) -> FixTrial:
        key = frozenset[object](settings.items())
        if key not in self._trials:
            arguments = (self._few, settings, self._seconds, self._progress)
            self._trials[key] = FixTrial(self._pool, *arguments)
        return self._trials[key]


def _shows(finding: Finding, seen: Seen) -> bool:
    if finding.code == "blow-up" and seen.has_lost_a_world:
        return True
    return has_faults(f for f in seen.findings if f.code == finding.code)
