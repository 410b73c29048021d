"""One trial of a remedy: a checked fork, which can be paused and may run in another process."""

from collections.abc import Callable, Generator
from contextlib import closing
from dataclasses import replace
from typing import NamedTuple

from steelviz.analysis.findings.finding import Figure, Finding
from steelviz.analysis.findings.inspection import Inspection
from steelviz.analysis.trial_pool import TrialPool
from steelviz.sim.data.progress import Progress, reporting_to
from steelviz.sim.data.time_range import TimeRange
from steelviz.sim.errors import InputError
from steelviz.sim.run import Run
from steelviz.sim.settings.options import Settings
from steelviz.sources.robots.robot import RobotScene
from steelviz.sources.worlds import FewWorlds

_MOST_STEPS = 64  # times those of the run, for one trial


class Seen(NamedTuple):
    """What a trial has shown by some step."""

    time: float  # s
    findings: list[Finding]
    figures: dict[str, Figure]  # also of faults that it does not have
    has_lost_a_world: bool

    def has(self, code: str) -> bool:
        return any(finding.code == code for finding in self.findings)

    def figure(self, like: Finding) -> Figure:
        """Return a finding's figure as measured in this trial, which need not have the fault."""
        return self.figures.get(like.code, replace(like.figure, value=0.0))


class FixTrial:
    """It forks from the run's start, or from where `base` stands, and judges these `times`."""

    def __init__(
        self,
        pool: TrialPool,
        few: FewWorlds,
        settings: Settings,
        times: TimeRange,
        progress: Progress,
        base: Run | None = None,
    ) -> None:
        self._pool, self._few, self._settings, self._times = pool, few, settings, times
        self._progress, self._base = progress, base
        self._pooled = pool.add(self._work)
        self._seen: Seen | None = None

    def expect(self, enough: Callable[[Seen], bool]) -> None:
        """Let it run ahead on another core, until it has shown `enough`."""
        if "convex_parts" not in self._settings:  # those are split here, with their own progress
            self._pool.expect(self._pooled, enough)

    def proceed(
        self, tell: Callable[[float], object], enough: Callable[[Seen], bool]
    ) -> Seen | None:
        """Go on to the end, or until it has shown `enough`. None means that it cannot be run.

        `tell` is given the time that it has reached.
        """

        def report() -> None:
            tell(self._seen.time if self._seen else 0.0)

        items = self._pooled.items(report)
        while not (self._seen and enough(self._seen)) and (seen := next(items, None)):
            self._seen = seen
            report()
        return self._seen

    def _work(self) -> Generator[Seen, None, None]:
        run, settings = self._few.run, self._settings
        try:
            if isinstance(run.scene, RobotScene) and "convex_parts" in settings:
                # Splitting takes long. Ahead of the fork, it can let the window play meanwhile.
                with reporting_to(self._progress):
                    run.scene.robot.setup({**run.settings, **settings})
            parent, step = (self._base, None) if self._base else (run, run.start)
            fork = parent.fork(step, self._few.narrow(settings), budget=0)
        except InputError:  # this engine or model has no such setting
            return
        if fork.dt * _MOST_STEPS < run.dt:
            return
        since, end = self._times
        with closing(Inspection(fork, fork.steps_until(end), since=since)) as inspection:
            yield _seen(inspection, fork.time)
            for _ in inspection.stretches():
                yield _seen(inspection, fork.time)
        yield _seen(inspection, fork.time)


def _seen(inspection: Inspection, time: float) -> Seen:
    collector = inspection.collector
    return Seen(time, collector.findings(), collector.figures(), inspection.has_lost_a_world)
