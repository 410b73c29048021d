"""One pass over a run's steps, old and new, that shows them to every detector."""

from collections.abc import Callable, Generator
from contextlib import closing
from dataclasses import replace
from typing import Any

import numpy as np

from steelviz.analysis.findings.blow_ups import BlowUps
from steelviz.analysis.findings.catalogue import applies_to, new_detectors
from steelviz.analysis.findings.collector import FindingCollector
from steelviz.analysis.findings.detectors.engine_warnings import engine_warnings
from steelviz.analysis.findings.finding import Figure, Finding, Severity
from steelviz.analysis.findings.idle_batches import IdleBatches
from steelviz.analysis.findings.model_facts import ModelFacts
from steelviz.analysis.findings.row_store import NO_ROWS, RowStore
from steelviz.analysis.findings.segment import Segment
from steelviz.analysis.findings.steps import InspectedSteps
from steelviz.sim.data.frame import Stop
from steelviz.sim.data.progress import Progress
from steelviz.sim.data.time_range import StepClock
from steelviz.sim.errors import InputError
from steelviz.sim.measures.launching import load
from steelviz.sim.run import Run
from steelviz.sim.settings.options import Settings
from steelviz.sim.settings.overrides import kinematic_under
from steelviz.sim.stepping.probe import Probe

Observe = Callable[[Probe], None]

_WINDOW = 0.5  # s
_MOST_ROWS = 300_000  # and bodies, summed over a segment's steps: about 30 MB of work
# Python runs a detector much faster for the second time in a row than after the steps of a segment.
_GROUP = 8  # segments
_GROUP_ROWS = 150_000  # and bodies; more would not stay in a CPU's cache
_STEPS_PER_REPORT = 16
_UNJUDGED_PER_REPORT = 64


class Cancelled(Exception):
    """The exception for a `Progress` callback to raise, to cancel a check."""


class Inspection:
    """Checks the steps that `run` has taken, then plays it on to `steps`. It can be paused.

    Steps that history has dropped are taken again in a fork, where that gives the same steps.
    Those before the time `since` are not judged.
    """

    def __init__(
        self, run: Run, steps: int, observe: Observe | None = None, *, since: float = 0.0
    ) -> None:
        load()  # now, so that forked trials have the kernels too
        self._run, self._steps, self._observe = run, steps, observe
        self._midway = run.capabilities.begins_midway
        self.collector = FindingCollector()
        self._first = _steps_before(run, since)
        self._judged = range(self._first, self._first)  # of the dropped steps
        self._first_kept = run.timeline.first
        self._blow_ups = BlowUps(self._midway)
        self._settings: tuple[Settings, Settings] = {}, {}  # the last step's, and in Steel's terms
        self._take_model(run)
        self._pending: list[InspectedSteps] = []
        self._pending_steps = self._pending_rows = 0
        self._store = RowStore(2 * _MOST_ROWS)
        self._idle = IdleBatches(self._store)  # which come after the pending steps
        self._earlier_steps = 0  # of the present window, which the detectors have seen
        self._group: list[Segment] = []  # which the detectors have yet to see
        self._is_watched = True  # the caller looks at the collector before the end
        self._work = self._pass()
        self._done = False

    def proceed(
        self, what: str, progress: Progress | None, enough: Callable[[], bool] | None = None
    ) -> None:
        """Go on to the end, or until there is `enough` in the collector."""
        self._is_watched = enough is not None
        while not (self._done or (enough and enough())):
            step = next(self._work, None)
            self._done = step is None
            if progress and step is not None:
                progress(what, step, max(self._steps, step))

    def stretches(self) -> Generator[tuple[int, int], None, None]:
        """Go on to the end. After every few steps, yield the step reached and the last one."""
        for step in self._work:
            yield step, max(self._steps, step)

    @property
    def has_lost_a_world(self) -> bool:
        """Whether a world has blown up so far. Its finding is only made at the end."""
        return self._blow_ups.has_any

    def take_step(self) -> None:
        """Take one step and judge it. A script's run uses this in place of `proceed`."""
        if probe := self._run.advance_batch():
            self._take(self._run, probe)

    def finish(self) -> None:
        """Judge what is left of the steps that were taken, and how the run ended."""
        if not self._done:
            self._done = True
            self._examine()
            self._conclude()

    def close(self) -> None:
        self._work.close()

    def findings(self) -> list[Finding]:
        """Return the findings, with a warning if any steps could not be judged."""
        self._judge()
        spans = range(self._first, self._judged.start), range(self._judged.stop, self._first_kept)
        missed = [span for span in spans if span]
        own = self._run.spec.kind.remedies
        found = [
            replace(each, remedies=(*own.get(each.code, ()), *each.remedies))
            for each in self.collector.findings()
        ]
        found += [_not_judged(missed, self._run)] if missed else []
        return found + ([] if self._run.spec.kind.has_residuals else [_without_residuals()])

    def _pass(self) -> Generator[int, None, None]:
        run, timeline = self._run, self._run.timeline
        if max(run.start, self._first) < timeline.first:
            yield from self._take_dropped_steps()
        if (first := max(timeline.first, self._first)) < timeline.last:
            with closing(run.replay(first, timeline.last)) as probes:
                for probe in probes:
                    self._take(run, probe)
                    if probe.step % _STEPS_PER_REPORT == 0:
                        yield probe.step
        if self._steps > timeline.last > run.step_count:
            run.seek(timeline.last)
        if run.step_count >= timeline.last:
            yield from advance_to(run, min(self._first, self._steps))
        while timeline.last <= run.step_count < self._steps and run.stopped is None:
            self._take_new_steps(min(run.step_count + _STEPS_PER_REPORT, self._steps))
            yield run.step_count
        self.finish()

    def _take_new_steps(self, until: int) -> None:
        """Play on to this step, or to the end of the batch that it is in."""
        run = self._run
        while run.step_count < until:
            most = self._steps - run.step_count if self._observe is None else 1
            if (probe := run.advance_batch(most)) is None:
                return
            self._take(run, probe)

    def _take_dropped_steps(self) -> Generator[int, None, None]:
        """Take the dropped steps again in a fork, and judge them while they match the run's.

        They match while they have the same residuals and depths.
        """
        timeline = self._run.timeline
        try:
            fork = self._run.fork(self._run.start, budget=0)
        except InputError:  # its inputs are no longer kept either
            return
        yield from advance_to(fork, self._first)
        start = fork.step_count
        while fork.step_count < timeline.first and fork.stopped is None:
            step = fork.step_count
            probe = fork.advance_batch() or fork.probe()
            had = timeline.residual[step], timeline.penetration[step]
            has = np.array([probe.residual, probe.penetration], np.float32)
            if probe.step != step or not (step < timeline.since or np.array_equal(had, has, True)):
                break
            self._take(fork, probe)
            self._judged = range(start, step + 1)
            if step % _STEPS_PER_REPORT == 0:
                yield step
        if self._judged and self._judged.stop < timeline.first:  # what follows does not join on
            self._examine()
            self._take_model(self._run)

    def _take_model(self, run: Run) -> None:
        """Start new detectors, for the bodies that the run has at its present step."""
        self._geometry = geometry = run.geometry
        self._mirror = run.simulation.mirror
        bodies = replace(geometry.bodies, kinematic=kinematic_under(geometry, run.settings))
        self._facts = ModelFacts(replace(geometry, bodies=bodies), run.probe().read("shape_flags"))
        self._detectors = [self._blow_ups.watch(self._facts), *new_detectors(run, self._facts)]
        self._before: InspectedSteps | None = None
        self._of_model: dict[object, Any] = {}

    def _take(self, run: Run, probe: Probe) -> None:
        if probe.geometry is not self._geometry and not self._blow_ups.is_over:
            self._examine()
            self._take_model(run)
        if self._observe is not None:
            self._observe(probe)
        if self._keeps_for_later(probe):
            return
        self._add_idle()
        if probe.batch is not None:
            self._add(steps := InspectedSteps.of_batch(probe, probe.batch))
            if probe.step < steps.index + steps.count:
                return
        if probe.settings is not self._settings[0]:
            self._settings = probe.settings, run.spec.kind.in_steel_terms(probe.settings)
        self._add(InspectedSteps.of(probe, self._settings[1]))

    def _keeps_for_later(self, probe: Probe) -> bool:
        """Keep a batch as it is, if it only goes on with the present segment."""
        idle, batch = self._idle, probe.batch
        if batch is None or not self._pending or self._blow_ups.has_any:
            return False
        steps = idle.steps + len(batch.steps.row_ends)
        size = idle.rows + len(batch.steps.rows) + steps * self._facts.body_count
        return self._fits(steps, probe.dt, size) and idle.take(probe, batch, self._pending[-1])

    def _add_idle(self) -> None:
        if self._idle.steps:
            idle, self._idle = self._idle, IdleBatches(self._store)
            self._add(idle.joined(self._pending[-1]))

    def _add(self, steps: InspectedSteps) -> None:
        """Put steps into the present segment, or into the next if that one is over."""
        count, loses_any = steps.count, self._blow_ups.loses_any(steps)
        if (together := max(count // 2, 1) if loses_any else self._room_for(steps)) < count:
            self._add(steps.between(0, together))
            self._add(steps.between(together, count))
            return
        if self._pending:
            self.collector.note_edits(self._pending[-1], steps)
        if steps.warnings:
            alone = Segment(self._facts, [steps], self._before, self._midway)
            self.collector.enter(alone, engine_warnings(alone))
        if self._blow_ups.is_first(steps, loses_any):
            self._examine(ends_window=self._blow_ups.is_over)
            self._blow_ups.judge(steps, self._before, self.collector)
        if self._blow_ups.is_over:
            self._examine()
            return
        steps = self._blow_ups.without_lost_worlds(steps)
        if self._pending:
            dt = self._pending[-1].dt
            if self._fills_window(0, dt) or not steps.continues(self._pending[-1]):
                self._examine(may_wait=True)
            elif self._pending_rows >= _MOST_ROWS or not steps.follows(self._pending[-1]):
                self._examine(ends_window=False)
        if not (self._pending or self._group):
            self._store.clear()
        steps.rows = self._store.keep(steps.rows)
        self._pending.append(steps)
        self._pending_steps += count
        self._pending_rows += self._size(steps)

    def _size(self, steps: InspectedSteps) -> int:
        return steps.row_ends[-1] + steps.count * self._facts.body_count

    def _fits(self, steps: int, dt: float, size: int) -> bool:
        """Whether no window or segment can be full ahead of the last of so many more steps."""
        return not self._fills_window(steps - 1, dt) and self._pending_rows + size <= _MOST_ROWS

    def _fills_window(self, more_steps: int, dt: float) -> bool:
        return (self._earlier_steps + self._pending_steps + more_steps) * dt >= _WINDOW

    def _room_for(self, steps: InspectedSteps) -> int:
        """Return how many of these steps to add first."""
        count, dt, size = steps.count, steps.dt, self._size(steps)
        if self._fits(count, dt, size):
            return count
        if self._fills_window(0, dt) and (count - 1) * dt < _WINDOW and size <= _MOST_ROWS:
            return count  # the next window begins with them
        if self._fits(1, dt, size):
            return sum(not self._fills_window(taken, dt) for taken in range(count))
        return max(count // 2, 1)

    def _examine(self, ends_window: bool = True, may_wait: bool = False) -> None:
        """End the present segment, and judge it unless it may wait for the next few."""
        self._add_idle()
        if not self._pending:
            self._judge()
            return
        segment = Segment(
            self._facts,
            self._pending,
            self._before,
            self._midway,
            earlier_steps=self._earlier_steps,
            ends_window=ends_window,
            of_model=self._of_model,
            surface_velocities=self._mirror.read("shape_surface_velocity"),
        )
        self._of_model = segment.of_model
        self._earlier_steps = 0 if ends_window else segment.window_steps
        last = self._pending[-1]
        before = last.between(last.count - 1, last.count)
        self._before, self._pending = replace(before, rows=NO_ROWS, row_ends=[0]), []
        self._group.append(segment)
        is_full = len(self._group) >= min(_GROUP, _GROUP_ROWS // max(self._pending_rows, 1))
        self._pending_steps = self._pending_rows = 0
        # Detectors read the run itself when they meet a new model.
        is_due = self._is_watched or segment.is_new_model or self._blow_ups.has_any
        if is_full or is_due or not may_wait:
            self._judge()
        if ends_window:
            self._blow_ups.end_window()

    def _judge(self) -> None:
        group, self._group = self._group, []
        for detector in self._detectors:
            for segment in group:
                found = [seen for seen in detector(segment) if applies_to(seen.code, self._run)]
                if found:
                    self.collector.enter(segment, self._blow_ups.of_sound_worlds(found))

    def _conclude(self) -> None:
        timeline = self._run.timeline
        for mark in timeline.marks:
            if mark.kind == "overflow" and mark.step >= self._first:
                time = float(timeline.time[: mark.step][-1:].sum())
                self.collector.enter_overflow(mark, time, self._facts)
        self._blow_ups.conclude(self.collector)
        if self._blow_ups.is_over:
            return
        for event in timeline.events:  # as the run may stand in its past, and not be stopped there
            if event.kind == "stop":
                stop = self._run.stopped or Stop(event.step, event.text)
                time = timeline.time[-1] if timeline.last else 0.0
                self.collector.enter_stop(stop, time, self._facts)


def advance_to(run: Run, steps: int) -> Generator[int, None, None]:
    """Play a run on, unjudged, and yield its count of steps now and then."""
    while run.step_count < steps and run.stopped is None and run.steps_left != 0:
        run.advance(min(_UNJUDGED_PER_REPORT, steps - run.step_count))
        yield run.step_count


def _steps_before(run: Run, time: float) -> int:
    clock = StepClock(run.timeline.time, run.dt)
    is_past = time <= clock.time_after(run.timeline.last)
    return clock.steps_until(time) if is_past else run.steps_until(time)


def _without_residuals() -> Finding:
    return Finding(
        code="convergence-not-judged",
        severity=Severity.INFO,
        title="Convergence was not judged",
        message="This engine gives no residual for its rows, so a solve that stops short would go "
        "unseen here unless it leads to another finding. Raise `iterations`, and see whether the "
        "run changes.",
        step=0,
        time=0.0,
        worst_step=0,
        figure=Figure("kinds of fault not judged", 1),
    )


def _not_judged(missed: list[range], run: Run) -> Finding:
    count, first = sum(map(len, missed)), run.timeline.first
    spans = " and ".join(f"{span[0]} to {span[-1]}" for span in missed)
    return Finding(
        code="steps-not-judged",
        severity=Severity.WARNING,
        title="Some steps were not judged",
        message=f"Steps {spans} are no longer in history and cannot be taken again, so a fault in "
        f"them would go unseen. All steps from {first} on were judged.",
        step=missed[0].start,
        time=float(run.timeline.time[: missed[0].start][-1:].sum()),
        worst_step=first,
        figure=Figure("steps not judged", count),
    )
