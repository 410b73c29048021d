"""What is open, and whether it plays. Only the worker's thread touches it."""

import time
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from steelviz.analysis.worlds.table import follow_worlds
from steelviz.formats.replay.ghost import Ghost
from steelviz.protocol.sources import Request, SceneInfo
from steelviz.protocol.state import SessionState
from steelviz.render.framing import first_points, outermost
from steelviz.render.worlds import spaced
from steelviz.session.describing import describe_scene
from steelviz.session.pacer import Pacer
from steelviz.session.reloading import carry_over
from steelviz.session.sandbox_commands import SandboxAction
from steelviz.session.session import Change, Session
from steelviz.session.variant import VariantRun, new_key
from steelviz.session.world_view import WorldView
from steelviz.sim.data.clock import INSTANT
from steelviz.sim.data.progress import Progress
from steelviz.sim.data.time_range import TimeRange
from steelviz.sim.data.world_frames import unpacked
from steelviz.sim.errors import InputError
from steelviz.sim.run import Run
from steelviz.sources.replays import ReplayScene, own_ghosts
from steelviz.sources.worlds import open_world
from steelviz_solver import Value


class _SetAside(NamedTuple):
    """What was open before one of its worlds was."""

    session: Session
    ghosts: tuple[Ghost, ...]
    world: int


class Player:
    def __init__(self, progress: Progress) -> None:
        self.session = Session((), ())
        self.request: Request | None = None  # what the session came from
        self.opening = 0
        self.reopened = False
        self.lineup = 0
        self.ghosts: tuple[Ghost, ...] = ()  # they outlast resets, edits and reloads
        self.reversals: dict[int, SandboxAction] = {}  # by the number of a sandbox command
        self.slices = 0  # of play so far
        self.hits = 0
        self.playing = False
        self.loop: TimeRange | None = None
        self.traced: int | None = None  # the key of the run that traces while it plays
        self.pacer = Pacer()
        self.world_view = WorldView()
        self._progress = progress
        self._set_aside: _SetAside | None = None
        self._first_points = first_points([])
        self._models: list[tuple[Run, tuple[str, ...]]] = []  # each run, with its bodies
        self._scene: tuple[object, SceneInfo | None] = None, None  # with its description
        self._hit: object = None  # the last one that was counted
        self._branching: Collection[int] = ()
        self._goal: tuple[int, int] | None = None  # a variant, and the step count that it seeks

    def open(self, session: Session, again: bool) -> None:
        up_axes = {each.runs[0].geometry.up_axis for each in (self.session, session) if each.runs}
        if not (again and self.session.runs and len(up_axes) == 1):  # else the view stays
            self.world_view = WorldView(self.world_view.is_remote)
            frames = (
                self.world_view.narrowed(self.world_view.frame_of(run)) for run in session.runs
            )
            points = first_points([spaced(unpacked(frame)) for frame in frames])
            self._first_points = outermost(points, session.runs[0].geometry.up_axis)
        self.close()
        self.session, self.reopened = session, again
        for run in session.live_runs:
            follow_worlds(run)
        self._goal, self._branching, self.loop = None, (), self.loop if again else None
        self.lineup, self.reversals = new_key(), {}
        kept = len(session.members) if again and not session.is_replay else 0
        self.ghosts = tuple(ghost for ghost in self.ghosts if ghost.over < kept)
        if isinstance(scene := session.runs[0].scene, ReplayScene):
            self.lay_over(own_ghosts(scene.variant_steps)[1])
        # A saved run was saved where it stands, for that step to be looked at or built on.
        first = session.runs[0]
        is_saved = not session.is_replay and (
            first.timeline.last or not first.capabilities.has_code
        )
        self.playing = (self.playing or not again) and not is_saved
        if self.playing:
            self.play()
        else:
            session.trace_shown_steps()

    def close(self) -> None:
        """End whatever drives the runs."""
        self.session.close()
        if self._set_aside is not None:
            self._set_aside.session.close()
            self._set_aside = None

    @property
    def set_aside(self) -> Sequence[VariantRun]:
        """The runs that wait while one of their worlds is open."""
        return self._set_aside.session.members if self._set_aside else ()

    def open_world(self, variant: int, world: int) -> None:
        """Open one world as a run of its own. The others wait, and cost nothing meanwhile."""
        self.pause()
        self.arrive()
        run = open_world(self.session.runs[variant], world, self._progress)
        set_aside, self._set_aside = self._set_aside, None
        if set_aside is None:
            set_aside, self.session = _SetAside(self.session, self.ghosts, world), Session((), ())
        self.open(Session([run], [run.initial_settings]), again=False)
        self._set_aside = set_aside

    def leave_world(self) -> bool:
        """Go back to what was set aside, and return whether anything was."""
        if (set_aside := self._set_aside) is None:
            return False
        self._set_aside = None
        self.open(set_aside.session, again=False)
        self.ghosts = set_aside.ghosts
        return True

    def reload(self, session: Session, saved: Collection[int], event: str | None) -> str:
        """Open a session of the same source, with the user's work. Returns a note for the user."""
        whole = self._set_aside.session if self._set_aside else self.session
        try:
            note = carry_over(whole, session, saved, event)
        except BaseException:
            session.close()
            raise
        self.open(session, again=self._set_aside is None)
        return note

    def lay_over(self, ghosts: Iterable[Ghost]) -> None:
        self.ghosts = tuple(sorted([*self.ghosts, *ghosts], key=lambda ghost: ghost.over))

    # Playback

    def play(self, branching: Collection[int] = ()) -> None:
        """Variants in `branching` leave the future that they had; the others play theirs back.

        In a loop, all play theirs back.
        """
        if loop := self.loop:
            branching = ()
            if not loop.start - INSTANT <= self.session.time < loop.end - INSTANT:
                self.session.seek_time(loop.start, self._progress)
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

    def build(self, variant: int, action: SandboxAction) -> SandboxAction:
        """Carry out an action of the sandbox, and return the one that undoes it."""
        member = self.session.members[variant]
        member.require_live()
        reversal = action(member)
        member.note_work()
        self.pacer.forget_cost()
        self.pacer.start(time.monotonic())
        return reversal

    def set_speed(self, speed: float) -> None:
        self.pacer.speed = speed
        self.pacer.start(time.monotonic())

    def set_loop(self, loop: TimeRange | None) -> None:
        self.loop = loop
        if self.playing and loop:
            self.play()

    def wait(self) -> float | None:
        """The seconds until `play_slice` has work; None while paused."""
        return self.pacer.wait(time.monotonic()) if self.playing else None

    def play_slice(self) -> None:
        session, loop = self.session, self.loop
        if loop and (session.time >= loop.end - INSTANT or session.played_out):
            self.playing = False  # in case it is cancelled
            session.seek_time(loop.start, self._progress)
            self.playing = True
        stopped, hit = session.stopped, session.hit
        seconds = self.pacer.next_slice(time.monotonic())
        if loop:
            seconds = min(seconds, loop.end - session.time)
        count = len(session.members)
        traced = [index for index, m in enumerate(session.members) if m.key == self.traced]
        self.slices += 1
        session.advance(seconds, traced, self._branching)
        if len(session.members) > count:  # the others go back, to play beside a script's new one
            self._branching = ()
        self.pacer.finish_slice(seconds, time.monotonic())
        is_over = (session.played_out and not loop) or not session.can_advance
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
        self,
        variant: int,
        step: int | None,
        settings: Mapping[str, Value],
        engine: str | None,
        with_pulls: bool = True,
    ) -> None:
        self._branching = ()
        self.lineup = new_key()
        self.session.fork(variant, step, settings, engine, with_pulls)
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
        before = list(self.session.members)
        self.session.close_fork(variant)
        places = {before.index(member): i for i, member in enumerate(self.session.members)}
        self.ghosts = tuple(
            ghost if places[ghost.over] == ghost.over else replace(ghost, over=places[ghost.over])
            for ghost in self.ghosts
            if ghost.over in places
        )
        self._branching = ()
        self.lineup = new_key()

    def switch_engine(self, engine: str) -> None:
        self.lineup = new_key()
        self.session.switch_engine(engine)
        self.pacer.start(time.monotonic())

    def snapshot(self, handled: int) -> SessionState:
        runs = self.session.runs
        for run in self.session.live_runs:
            follow_worlds(run)
        models = [(run, run.geometry.bodies.label) for run in runs]
        if models != self._models:  # a script adds runs, and the sandbox adds and deletes bodies
            self.lineup, self._models = new_key(), models
        if runs and self._scene[0] is not runs[0].scene:
            self._scene = runs[0].scene, describe_scene(runs[0].scene)
        if self.session.hit and self.session.hit[1] is not self._hit:
            self.hits, self._hit = self.hits + 1, self.session.hit[1]
        return SessionState(
            scene=self._scene[1],
            opening=self.opening,
            reopened=self.reopened,
            successors=self.session.successors,
            first_points=self._first_points,
            lineup=self.lineup,
            ghosts=self.ghosts,
            variants=tuple(
                replace(state, frame=self.world_view.narrowed(state.frame))
                for state in self.session.states(self.world_view.frame_of)
            ),
            playing=self.playing,
            loop=self.loop,
            lags=self.playing and self.pacer.is_behind(time.monotonic()),
            speed=self.pacer.speed,
            real_time_factor=self.pacer.real_time_factor if self.playing else None,
            hit=self.session.hit,
            hits=self.hits,
            opened_world=None if self._set_aside is None else self._set_aside.world,
            set_aside={member.key: member.revision for member in self.set_aside},
            handled=handled,
        )

    def _require_a_run(self) -> None:
        if not self.session.can_advance:
            raise InputError("Every variant has stopped. Step back or reset to run again.")
