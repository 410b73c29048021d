"""The runs of one source, kept in step by time. Only the worker's thread touches them."""

import math
from collections.abc import Callable, Collection, Mapping, Sequence
from concurrent.futures import CancelledError

from steelviz.analysis.breakpoints import Watch
from steelviz.analysis.outcomes import Hit
from steelviz.protocol.state import VariantState
from steelviz.session.variant import ROUNDING, EarlierRun, Fork, UserWork, VariantRun, steps_by
from steelviz.sim.data.frame import Frame
from steelviz.sim.data.progress import Progress
from steelviz.sim.errors import InputError
from steelviz.sim.run import Run
from steelviz.sim.settings.overrides import is_edit
from steelviz_solver import Effect, Value

Change = tuple[int, str, Value]  # a variant, a setting's name and its new value

_STRETCH = 64  # steps between two reports of progress


class Session:
    """A fork comes after its parent, so that it is stepped after the run whose drags it repeats."""

    def __init__(self, runs: Sequence[Run], authored: Sequence[Mapping[str, Value]]) -> None:
        self.members = [VariantRun(*pair) for pair in zip(runs, authored, strict=True)]
        self.watches: dict[Run, Watch] = {}
        self.hit: tuple[int, Hit] | None = None  # the last breakpoint that fired, and in which run
        self.reloads = 0  # how often its source has been read again
        self.successors: dict[int, int] = {}  # by a key from before the last reload, the new one
        self.waiting: dict[
            int, UserWork
        ] = {}  # from before a reload, by the variant that is to come
        self.source_variants: int | None = None  # how many its saved file held, once that is known
        # s; a run that can go on is less than one of its steps behind
        self._time = max((run.time for run in runs), default=0.0)

    @property
    def runs(self) -> tuple[Run, ...]:
        return tuple(member.run for member in self.members)

    @property
    def time(self) -> float:
        return self._time

    @property
    def stopped(self) -> frozenset[int]:
        live = self.live_runs
        return frozenset(i for i, run in enumerate(self.runs) if run.stopped or run not in live)

    @property
    def live_runs(self) -> tuple[Run, ...]:
        """All but those from before a reload, which only play back."""
        return tuple(m.run for m in self.members if not isinstance(m, EarlierRun))

    @property
    def may_gain_variants(self) -> bool:
        return False

    @property
    def can_advance(self) -> bool:
        return len(self.stopped) < len(self.members)

    @property
    def is_replay(self) -> bool:
        """Then its runs only play back, and end with their last frames."""
        return not all(run.capabilities.has_model for run in self.runs)

    @property
    def played_out(self) -> bool:
        return self.is_replay and all(run.step_count == run.timeline.last for run in self.runs)

    def states(self, frame_of: Callable[[Run], Frame]) -> tuple[VariantState, ...]:
        return tuple(member.state(self.members, frame_of(member.run)) for member in self.members)

    def close(self) -> None:
        """End whatever drives its runs."""

    # Forwards

    def advance(
        self, seconds: float, traced: Collection[int] = (), branching: Collection[int] = ()
    ) -> None:
        """Take the steps that fit, up to a breakpoint. Those in `traced` trace their last one.

        A variant in its past plays back what it recorded, unless it is in `branching`.
        """
        self._time += seconds
        branching = [i for i in branching if not isinstance(self.members[i], EarlierRun)]
        for index, run in enumerate(self.runs):
            if index not in branching and self._recall(run):
                continue
            steps, trace = self._steps_due(run), index in traced
            if steps and run not in self.watches:
                run.advance(steps, trace)
            elif steps and (hit := self.watches[run].advance(run, steps, trace)):
                self.hit = index, hit
                self.stand_at(index)
                return

    def step(self, variant: int, count: int) -> None:
        """Take `count` steps of one variant, traced. The others keep up with it."""
        run = self.runs[variant]
        recorded = run.timeline.time[run.step_count :][:count]
        if len(recorded):
            end = float(recorded[-1])
        else:
            end = (self._time if run.stopped else run.time) + count * run.dt
        self.advance(end - self._time, traced=range(len(self.members)))

    def trace_shown_steps(self) -> None:
        for run in self.runs:
            if run.capabilities.has_model and run.simulation.engine.unsolved is not None:
                continue  # it is traced when it is solved
            if not run.frame().report.rows.residuals.shape[1]:
                run.seek(run.step_count)

    # To another moment

    def seek(self, variant: int, step_count: int, progress: Progress) -> None:
        """Go as near to that step count of one variant as its history allows."""
        member = self.members[variant]
        run, timeline = member.run, member.run.timeline
        wanted = min(max(step_count, timeline.first), member.reach)
        self._move(run, min(wanted, timeline.last))
        self._time = run.time + (wanted - run.step_count) * run.dt
        self._gather(progress)

    def seek_time(self, time: float, progress: Progress) -> None:
        self._time = time
        self._gather(progress)

    def stand_at(self, variant: int, progress: Progress = lambda *_: None) -> None:
        """Bring the others to the time of one variant."""
        self._time = self.runs[variant].time
        self._gather(progress)

    def reset(self) -> None:
        for member in self.members:
            if not isinstance(member, EarlierRun):
                member.run.reset()
        self._started_over()

    # Edits

    def set(self, changes: Sequence[Change]) -> None:
        """Make every change, or none if one is refused."""
        made: list[tuple[VariantRun, dict[str, Value]]] = []
        try:
            for index, member in enumerate(self.members):
                now = member.run.settings
                new = {n: value for i, n, value in changes if i == index and value != now.get(n)}
                if new:
                    member.edit(new)
                    made.append((member, {name: now.get(name) for name in new}))
        except InputError:
            for member, before in reversed(made):
                member.edit(before)
            raise
        finally:
            self._follow_restarts(
                [
                    member
                    for member, names in made
                    if any(member.run.option(name).effect is Effect.RESTART for name in names)
                ]
            )

    def repeat(self, variant: int, settings: Mapping[str, Value], progress: Progress) -> None:
        """Make a variant the run that a trial of these settings was. The time shown stays."""
        member = self.members[variant]
        member.require_live()
        member.run.repeat(settings, progress)
        member.started_over()
        self._gather(progress)

    # Forks and engines

    def fork(
        self,
        variant: int,
        step: int | None,
        settings: Mapping[str, Value],
        engine: str | None,
        with_pulls: bool = True,
    ) -> None:
        """Add a fork that has taken `step` in its own way; by default, the step that is shown."""
        parent = self.members[variant]
        parent.require_live()
        run = parent.run.fork(_shown_step(parent.run) if step is None else step, settings, engine)
        if not with_pulls:
            run.skip_parents_pulls()
        self.members.append(fork := Fork(run, parent))
        if any(map(is_edit, settings)):
            fork.note_work()
        self._time = run.time
        self.step(len(self.members) - 1, 1)

    def close_fork(self, variant: int) -> None:
        """Its own forks go with it."""
        if isinstance(fork := self.members[variant], Fork):
            self.line_up([member for member in self.members if not member.descends_from(fork)])

    def line_up(self, members: list[VariantRun]) -> None:
        """Go on with these. What belongs to a variant follows it, or goes with it."""
        if self.hit:
            index, hit = self.hit
            owner = self.members[index]
            self.hit = (members.index(owner), hit) if owner in members else None
        self.members = members
        self.watches = {run: watch for run, watch in self.watches.items() if run in self.runs}

    def compare_forks(self) -> None:
        for member in self.members:
            if isinstance(member, Fork):
                member.compare()

    def switch_engine(self, engine: str) -> None:
        """Hand the variants to another engine, from the step that is shown. Forks keep theirs."""
        moving = [m for m in self.members if not isinstance(m, Fork) and m.run.engine != engine]
        runs = [member.run.fork(_shown_step(member.run), engine=engine) for member in moving]
        for member, run in zip(moving, runs, strict=True):
            self.watches.pop(member.run, None)
            member.hand_over(run)
        self.advance(0.0, traced=range(len(self.members)))

    def _follow_restarts(self, restarted: list[VariantRun]) -> None:
        """All share one time. For a fork's sake, the others only go back, and keep their future."""
        if any(not isinstance(member, Fork) for member in restarted):
            for run in self.live_runs:
                if run.step_count > run.start:
                    run.reset()
            self._started_over()
        elif restarted:
            for member in restarted:
                member.started_over()
            self.stand_at(self.members.index(restarted[0]))

    def _started_over(self) -> None:
        self._time = min(run.time for run in self.live_runs)
        for member in self.members:
            if isinstance(member, EarlierRun):
                self._recall(member.run)
            else:
                member.started_over()
        for watch in self.watches.values():
            watch.rearm()

    def _gather(self, progress: Progress) -> None:
        """Bring every run to the session's time. One that has not been there yet catches up."""
        for run in self.runs:
            if self._recall(run):
                continue
            total = self._steps_due(run)
            while steps := self._steps_due(run):
                try:
                    progress("Catching up", total - steps, total)
                except CancelledError:  # then all stand where this one has come to
                    self.stand_at(self.runs.index(run))
                    raise
                run.advance(min(steps, _STRETCH), trace=True)

    def _recall(self, run: Run) -> bool:
        """Go as near to the session's time as the run has recorded. Whether more lies ahead."""
        timeline = run.timeline
        recorded = max(steps_by(run, self._time), timeline.first)
        if recorded != run.step_count:
            self._move(run, recorded)
        return recorded < timeline.last

    def _move(self, run: Run, step_count: int) -> None:
        run.seek(step_count)
        if run in self.watches:
            self.watches[run].rearm()

    def _steps_due(self, run: Run) -> int:
        steps = math.floor((self._time - run.time) / run.dt + ROUNDING)
        left = run.steps_left if run in self.live_runs else 0
        return 0 if run.stopped else max(steps if left is None else min(steps, left), 0)


def _shown_step(run: Run) -> int:
    return max(run.step_count - 1, run.model_since)
