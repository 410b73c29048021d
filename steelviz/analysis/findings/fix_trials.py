"""The trials that findings share, and what counts as passing one.

A *preview* is a trial that is looked at only until just after the fault. Where the fault comes
late, it forks just before that. It takes a few simulated seconds however long the run is, and
tells which remedy to try first. It confirms nothing.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property, partial

from steelviz.analysis.findings.finding import (
    Figure,
    Finding,
    Fix,
    Severity,
    assignments,
    has_faults,
)
from steelviz.analysis.findings.fix_trial import FixTrial, Seen
from steelviz.analysis.findings.inspection import advance_to
from steelviz.analysis.findings.search_progress import SearchProgress
from steelviz.analysis.findings.trial_worlds import trial_worlds
from steelviz.analysis.trial_pool import TrialPool
from steelviz.sim.data.time_range import StepClock, TimeRange
from steelviz.sim.errors import InputError
from steelviz.sim.run import Run
from steelviz.sim.settings.options import Settings
from steelviz.sources.worlds import FewWorlds, trial_runs

OF_THE_CONTROLLER = "stiff-gain"
_WORSE = 1.1  # a figure may wander so far, as the run that follows any change is a different one
_HELPED = 0.5  # a cure helps a finding whose figure it brings down to this share
_MARGIN = 1.0  # s of a preview before the fault begins, and after it has shown
_BASE_BUDGET = 64 * 2**20  # bytes; a run that keeps no history cannot be forked midway
_LONGEST_WAIT = 5.0  # s from its beginning, within which the fault must show in a preview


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


class TrialsByFinding:
    """Gives each finding the trials of a few worlds, or those of all if a few don't show it."""

    def __init__(
        self,
        run: Run,
        findings: Sequence[Finding],
        times: TimeRange,
        progress: SearchProgress,
        pool: TrialPool,
    ) -> None:
        self._run, self._progress = run, progress
        is_replayed = run.capabilities.replays_inputs
        self._new = partial(Trials, findings, times, progress, is_replayed, pool)
        self._of_all = self._new(FewWorlds(run, dict), ())
        self._worlds = {
            finding.code: trial_worlds(finding, findings, run.geometry.world_count)
            for finding in findings
            if finding.suspects or finding.severity is not Severity.INFO
        }

    def __getitem__(self, finding: Finding) -> "Trials":
        worlds = self._worlds[finding.code]
        if not worlds or (few := self._of_a_few.get(worlds)) is None:
            return self._of_all
        shows = finding.severity is Severity.INFO or few.shows_with_no_change(finding)
        return few if shows else self._of_all

    @cached_property
    def _of_a_few(self) -> dict[tuple[int, ...], "Trials"]:
        subsets = sorted(set(filter(None, self._worlds.values())))
        runs = trial_runs(self._run, subsets, self._progress) or ()
        return {worlds: self._new(few, worlds) for few, worlds in zip(runs, subsets, strict=False)}


class Trials:
    def __init__(
        self,
        findings: Sequence[Finding],
        times: TimeRange,
        progress: SearchProgress,
        is_replayed: bool,
        pool: TrialPool,
        few: FewWorlds,
        worlds: tuple[int, ...],
    ) -> None:
        self.worlds = worlds  # those of the checked run that `run` has, or none for all
        self._few, self._times, self._progress = few, times, progress
        self._findings, self._is_replayed, self._pool = findings, is_replayed, pool
        self._trials: dict[tuple[frozenset[object], Run | None, float], FixTrial] = {}
        self._previews: dict[str, tuple[Run | None, float] | None] = {}  # each one's base and end
        self._tried: dict[str, list[Settings]] = {finding.code: [] for finding in findings}

    def promising(self, finding: Finding, candidates: Sequence[Settings]) -> Iterator[Settings]:
        """Yield those of these remedies whose preview is free of the fault."""
        if not candidates or (preview := self._preview(finding)) is None:
            return
        base, end = preview

        def is_decided(seen: Seen) -> bool:
            return seen.has_lost_a_world or seen.has(finding.code) or seen.time >= end

        for at, settings in enumerate(candidates):
            self._pool.expect_none()
            for later in candidates[at + 1 :]:
                self._trial(later, base).expect(is_decided)
            what = f"Previewing {self._progress.name(finding, at, len(candidates))}"
            tell = self._teller(what, settings, end)
            seen = self._trial(settings, base).proceed(tell, is_decided)
            if seen and not (seen.has_lost_a_world or seen.has(finding.code)):
                yield settings

    def first_fix(self, finding: Finding, candidates: Sequence[Settings]) -> Fix | None:
        """Return the first of these that cures the finding. Later ones are tried meanwhile."""
        for at, settings in enumerate(candidates):
            self._pool.expect_none()
            self._unchanged(finding).expect(partial(_shows, finding))
            for later in candidates[at + 1 :]:
                self._trial(later).expect(partial(self._has_failed, finding))
            if fix := self.fix(finding, settings, candidates):
                return fix
        return None

    def fix(
        self, finding: Finding, settings: Settings, candidates: Sequence[Settings]
    ) -> Fix | None:
        """Try one of the `candidates` over the whole run."""
        tried, has_failed = self._tried[finding.code], partial(self._has_failed, finding)
        if settings not in tried:
            tried.append(settings)
        number, count, end = (
            tried.index(settings),
            max(len(candidates), len(tried)),
            self._times.end,
        )
        name = self._progress.name(finding, candidates.index(settings), len(candidates))
        tell = self._teller(f"Trying {name}", settings, end)

        def report(time: float) -> None:
            self._progress.reach(finding, (number + (time / end if end else 0.0)) / count)
            tell(time)

        if self._previews.get(finding.code):
            self._unchanged(finding).expect(partial(_shows, finding))
        seen = self._trial(settings).proceed(report, has_failed)
        if seen is None or has_failed(seen) or not self.shows_with_no_change(finding):
            return None
        self._progress.reach(finding, 1.0)
        return Fix(settings, finding.figure, seen.figure(finding))

    def curing_helps(self, cause: Finding, cure: Fix | None, effect: Finding) -> bool:
        """Whether the effect shrinks or goes in a trial of the cause's cure.

        With no cure, the remedy that did best against the cause is tried to the end. A cause that
        no trial can touch, such as a mistake in a script, stands as it was seen.
        """
        if not cause.remedies or (self._is_replayed and cause.code == OF_THE_CONTROLLER):
            return True
        tell = self._teller(f"Testing the cause of {effect.code}", {}, self._times.end)
        figures = {
            trial: so_far.figure(cause).value
            for trial in map(self._trial, [cure.settings] if cure else cause.remedies)
            if (so_far := trial.proceed(tell, lambda _: True)) is not None
        }
        if not figures:
            return True

        def persists(seen: Seen) -> bool:
            after = seen.figure(effect)
            is_less = (
                after.unit == effect.figure.unit and after.value < _HELPED * effect.figure.value
            )
            return seen.has(effect.code) and not is_less

        seen = min(figures, key=figures.__getitem__).proceed(tell, persists)
        assert seen is not None
        return not persists(seen) and not any(f.severity is Severity.ERROR for f in seen.findings)

    def shows_with_no_change(self, finding: Finding) -> bool:
        """Whether a trial can bring the fault about at all. If not, any setting would pass."""
        tell = self._teller("Trying no change", {}, self._times.end)
        seen = self._unchanged(finding).proceed(tell, partial(_shows, finding))
        return seen is not None and _shows(finding, seen)

    def _has_failed(self, finding: Finding, seen: Seen) -> bool:
        if seen.has_lost_a_world or seen.has(finding.code):
            return True
        return any(is_worse(f.code, f.severity, f.figure, self._findings) for f in seen.findings)

    def _preview(self, finding: Finding) -> tuple[Run | None, float] | None:
        """Return where a finding's previews fork, and when they end.

        That is None if the fault does not show in a preview with no change.
        """
        if finding.code not in self._previews:
            self._pool.expect_none()
            base, latest = self._base(finding.time - _MARGIN), finding.time + _LONGEST_WAIT
            tell = self._teller("Previewing no change", {}, min(latest, self._times.end))
            trial = self._trial({}, base)
            seen = trial.proceed(tell, lambda seen: _shows(finding, seen) or seen.time >= latest)
            self._previews[finding.code] = None
            if seen is not None and _shows(finding, seen):
                self._previews[finding.code] = base, min(seen.time + _MARGIN, self._times.end)
        return self._previews[finding.code]

    def _base(self, time: float) -> Run | None:
        """Return a copy of the run that stands at this time, or None to fork at the start."""
        run, timeline = self._few.run, self._few.run.timeline
        clock = StepClock(timeline.time, run.dt)
        if time < clock.time_after(run.start) + _MARGIN:
            return None
        step = clock.steps_until(time)
        is_kept = timeline.first < step < timeline.last
        try:
            base = run.fork(step if is_kept else run.start, budget=_BASE_BUDGET)
        except InputError:  # its inputs are no longer kept
            return None
        steps = base.steps_until(time)
        for step in advance_to(base, steps):
            self._progress("Going to just before the fault", step, steps)
        return None if base.stopped else base

    def _unchanged(self, finding: Finding) -> FixTrial:
        """Return the trial with no change. A preview has told from when it needs judging."""
        base, _ = self._previews.get(finding.code) or (None, 0.0)
        return self._trial({}, since=base.time if base else 0.0)

    def _teller(self, what: str, settings: Settings, end: float) -> Callable[[float], None]:
        named = f": {', '.join(assignments(settings))}" if settings else ""
        return lambda time: self._progress(f"{what}, at {time:.1f} of {end:.1f} s{named}")

    def _trial(self, settings: Settings, base: Run | None = None, since: float = 0.0) -> FixTrial:
        since = max(self._times.start, base.time if base else since)
        key = frozenset[object](settings.items()), base, since
        if key not in self._trials:
            times = TimeRange(since, self._times.end)
            arguments = (self._few, settings, times, self._progress, base)
            self._trials[key] = FixTrial(self._pool, *arguments)
        return self._trials[key]


def _shows(finding: Finding, seen: Seen) -> bool:
    if finding.code == "blow-up" and seen.has_lost_a_world:
        return True
    return has_faults(f for f in seen.findings if f.code == finding.code)
