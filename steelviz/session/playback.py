"""What is open, and whether it plays. Only the worker's thread touches it."""

import time
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager

from steelviz.render.framing import first_points, outermost
from steelviz.render.worlds import spaced
from steelviz.session.numbering import Numbering
from steelviz.session.pacer import Pacer
from steelviz.session.reloading import carry_over
from steelviz.session.session import Change, Session
from steelviz.session.state import SessionState
from steelviz.session.variant import VariantRun
from steelviz.sim.data.progress import Progress
from steelviz.sim.errors import InputError
from steelviz.sim.run import Run
from steelviz_solver import Value


class Player:
    def __init__(self, progress: Progress) -> None:
        self.session = Session((), ())
        self.opening = 0
        self.reopened = False
        self.lineup = 0
        self.numbering = Numbering()
        self.playing = False
        self.traced: tuple[int, ...] = ()  # the variants that trace while they play
        self.pacer = Pacer()
        self._progress = progress
        self._first_points = first_points([])
        self._models: list[tuple[Run, tuple[str, ...]]] = []  # each run, with its bodies
        self._branching: Collection[int] = ()
        self._goal: tuple[int, int] | None = None  # a variant, and the step count that it seeks

    def open(self, session: Session, again: bool) -> None:
        up_axes = {each.runs[0].geometry.up_axis for each in (self.session, session) if each.runs}
        if not (again and self.session.runs and len(up_axes) == 1):  # else the view stays
            points = first_points([spaced(run.frame()) for run in session.runs])
            self._first_points = outermost(points, session.runs[0].geometry.up_axis)
        self.session.close()
        self.session, self.reopened = session, again
        self._goal, self._branching = None, ()
        self.opening += 1
        self.lineup += 1
        self.numbering.start_over()
        # A saved run has a past, and was saved where it stands for that step to be looked at.
        is_saved = session.runs[0].timeline.last and not session.is_replay
        self.playing = (self.playing or not again) and not is_saved
        if self.playing:
            self.play()
        else:
            session.trace_shown_steps()

    def reload(self, session: Session, saved: Collection[int]) -> str:
        """Open a session of the same source, with the user's work. Returns a note for the user."""
        try:
            note = carry_over(self.session, session, saved)
        except BaseException:
            session.close()
            raise
        self.open(session, again=True)
        return note

    # Playback

    def play(self, branching: Collection[int] = ()) -> None:
        """Variants in `branching` leave the future that they had; the others play theirs back."""
        self._require_a_run()
        if self.session.played_out:
            self.session.reset()
        self.playing, self._branching = True, () if self.session.is_replay else branching
        self.pacer.start(time.monotonic())

    def pause(self) -> None:
        if self.playing:
            self.playing = False
            self.session.trace_shown_steps()

    def toggle(self, branching: Collection[int] = ()) -> None:
        if self.playing:
            self.pause()
        else:
            self.play(branching)

    def step(self, variant: int, count: int) -> None:
        self._require_a_run()
        self.playing = False
        self.session.step(variant, count)

    def reset(self) -> None:
        self.session.reset()
        if self.playing and not self.session.is_replay:  # before the clock, or play starts behind
            for run in self.session.live_runs:
                run.simulation.engine.warm_up(run.dt)
        self.pacer.start(time.monotonic())

    def edit(self, changes: Sequence[Change]) -> None:
        self.session.set(changes)
        self.pacer.forget_cost()

    def repeat(self, variant: int, settings: Mapping[str, Value]) -> None:
        self.session.repeat(variant, settings, self._progress)
        self.pacer.forget_cost()
        self.pacer.start(time.monotonic())

    def build(self, variant: int, undo_command: Callable[[VariantRun], None]) -> None:
        session = self.session
        session.members[variant].require_live()
        undo_command(session.members[variant])
        self.pacer.forget_cost()
        self.pacer.start(time.monotonic())

    def set_speed(self, speed: float) -> None:
        self.pacer.speed = speed
        self.pacer.start(time.monotonic())

    def trace(self, variants: tuple[int, ...]) -> None:
        self.traced = variants

    def wait(self) -> float | None:
        """The seconds until `play_slice` has work; None while paused."""
        return self.pacer.wait(time.monotonic()) if self.playing else None

    def play_slice(self) -> None:
        session = self.session
        stopped, hit = session.stopped, session.hit
        seconds = self.pacer.next_slice(time.monotonic())
        count = len(session.members)
        session.advance(seconds, self.traced, self._branching)
        if len(session.members) > count:  # the others go back, to play beside a script's new one
            self._branching = ()
        self.pacer.finish_slice(seconds, time.monotonic())
        is_over = session.played_out or not session.can_advance
        if session.stopped != stopped or session.hit is not hit or is_over:
            self.pause()

    # Seeking. A seek only notes its goal, so that a burst of them costs one.

    def seek(self, variant: int, step_count: int) -> None:
        self.playing, self._goal = False, (variant, step_count)

    def step_back(self, variant: int, count: int) -> None:
        if self._goal is None or self._goal[0] != variant:
            self.arrive()
        here = self._goal[1] if self._goal else self.session.runs[variant].step_count
        self.seek(variant, here - count)

    def arrive(self) -> None:
        """Carry out the last seek."""
        if self._goal:
            goal, self._goal = self._goal, None
            self.session.seek(*goal, self._progress)

    def stand_at(self, variant: int) -> None:
        """Pause, at the time of a run that has been moved."""
        self.playing = False
        self.session.stand_at(variant, self._progress)

    def switch_branch(self, variant: int, branch: int) -> None:
        """Stay at the same step if that branch has it, so that the two can be compared."""
        run = self.session.runs[variant]
        shown = run.step_count
        run.switch(branch)
        self.seek(variant, shown or run.step_count)

    # Forks and engines

    def fork(
        self, variant: int, step: int | None, settings: Mapping[str, Value], engine: str | None
    ) -> None:
        self._branching = ()
        self.lineup += 1
        self.session.fork(variant, step, settings, engine)
        self.pacer.start(time.monotonic())

    def fork_as_trial(self, variant: int, settings: Mapping[str, Value]) -> None:
        """Fork from the start, and bring the fork up to the step that was shown."""
        run = self.session.runs[variant]
        shown = run.step_count
        self.fork(variant, run.start, settings, None)
        if shown > run.step_count:
            self.session.seek(variant, shown, self._progress)
            self.pacer.start(time.monotonic())

    def close_fork(self, variant: int) -> None:
        self.session.close_fork(variant)
        self._branching = ()
        self.lineup += 1
        self.numbering.shift()

    @contextmanager
    def numbered_as(self, number: int) -> Iterator[None]:
        """Within it, indices mean what they did under that number: closed forks are back."""
        shown, session = self.numbering.members(number), self.session
        if number == self.numbering.present:
            yield
            return
        self.arrive()
        closed = [member for member in shown if member not in session.members]
        self._line_up([*shown, *(member for member in session.members if member not in shown)])
        try:
            yield
            self.arrive()
        finally:
            self._line_up([m for m in session.members if not any(map(m.descends_from, closed))])

    def _line_up(self, members: list[VariantRun]) -> None:
        before = self.session.members
        self._branching = [
            members.index(before[i]) for i in self._branching if before[i] in members
        ]
        self.session.line_up(members)

    def switch_engine(self, engine: str) -> None:
        self.lineup += 1
        self.session.switch_engine(engine)
        self.pacer.start(time.monotonic())

    def snapshot(self, handled: int) -> SessionState:
        runs = self.session.runs
        models = [(run, run.geometry.bodies.label) for run in runs]
        if models != self._models:  # a script adds runs, and the sandbox adds and deletes bodies
            self.lineup, self._models = self.lineup + 1, models
        self.numbering.show(self.session.members)
        return SessionState(
            scene=runs[0].scene if runs else None,
            opening=self.opening,
            reopened=self.reopened,
            successors=self.session.successors,
            first_points=self._first_points,
            lineup=self.lineup,
            numbering=self.numbering.present,
            variants=self.session.states(),
            playing=self.playing,
            lags=self.playing and self.pacer.is_behind(time.monotonic()),
            speed=self.pacer.speed,
            real_time_factor=self.pacer.real_time_factor if self.playing else None,
            hit=self.session.hit,
            handled=handled,
        )

    def _require_a_run(self) -> None:
        if not self.session.can_advance:
            raise InputError("Every variant has stopped. Step back or reset to run again.")
