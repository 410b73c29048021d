"""A run's way through time: where it stands on which branch, and how it goes on from there."""

from collections.abc import Generator, Iterator
from contextlib import contextmanager, suppress
from typing import Any, NamedTuple

from steelviz.sim.data.clock import INSTANT
from steelviz.sim.data.frame import Stop
from steelviz.sim.data.row_keys import RowSeries
from steelviz.sim.data.timeline import Event
from steelviz.sim.errors import InputError
from steelviz.sim.history import seek
from steelviz.sim.history.branch import Branch
from steelviz.sim.history.budget import History
from steelviz.sim.inputs.inherited import Leader
from steelviz.sim.inputs.records import Checkpoint, Command
from steelviz.sim.settings.options import Settings, changed, differences
from steelviz.sim.stepping.probe import Probe
from steelviz.sim.stepping.simulation import Episode
from steelviz.sim.stepping.spec import Rig
from steelviz_solver import RowDetail

_DRAGS = {"hold": "held", "pull": "pulled", "turn": "turned"}
_PAUSE = 0.5  # s; after this long, a joint's slider has been let go


class Opening(NamedTuple):
    """Where a saved run's tape begins. Having no code, the run can start from nowhere else."""

    branch: Branch
    engine: str


class Course:
    """The episode stands on history's present branch. Whatever is done in the past branches off."""

    def __init__(self, rig: Rig, budget: int, opening: Opening | None = None) -> None:
        self.rig = rig
        self.history = History(budget)
        self.episode: Episode
        self._opening = opening
        self._leader: Leader | None = None

    @classmethod
    def begun(cls, rig: Rig, settings: Settings, budget: int) -> "Course":
        course = cls(rig, budget)
        course._begin(rig.episode(settings))
        return course

    @classmethod
    def entered(cls, rig: Rig, episode: Episode, branch: Branch, budget: int) -> "Course":
        """From an episode that stands at the end of this branch."""
        course = cls(rig, budget)
        course._enter(episode, branch)
        return course

    @classmethod
    def reopened(cls, rig: Rig, episode: Episode, branch: Branch, budget: int) -> "Course":
        course = cls(rig, budget, Opening(branch.until(branch.first), rig.kind.name))
        course._enter(episode, branch)
        episode.line = None
        return course

    @property
    def start(self) -> int:
        """The step at which the run starts over."""
        return 0 if self._opening is None else self._opening.branch.first

    def step(self, trace: bool) -> bool:
        """Returns whether the step was taken."""
        episode, number = self.episode, self.episode.clock.step
        self._resume()
        self._branch_off()
        if self._leader is not None:
            self._follow(self._leader.due(episode.clock.time, lambda: episode.clock.dt))
        episode.engine.watch.begin_step("history")
        self.history.step(episode, trace)
        episode.engine.watch.end_step()
        return episode.clock.step > number

    def halt(self, reason: str, retrace: bool) -> Stop:
        """Mark the last step as a breakpoint's."""
        step = self.episode.clock.step - 1
        self.history.branch.marks.append(Event(step, "breakpoint", reason))
        if retrace and self.history.budget:
            self.seek(step + 1)
        return Stop(step, reason)

    def obey(self, method: str, *arguments: Any) -> None:
        """Do what the user asks, "update" or a method of the hand, and keep it for forks."""
        if method == "update" and not arguments[0]:
            return
        self._resume()
        episode = self.episode
        was_in_hand = {*episode.hand.held, episode.hand.pulled}
        if method == "update":
            episode.configure(changed(self.rig.options, episode.settings, arguments[0]))
        else:
            getattr(episode.hand, method)(*arguments)
        self._branch_off(keep_spring=method in ("pull", "turn"))
        command = Command(episode.clock.time, method, arguments)
        self.history.branch.marks.extend(self._events(command, was_in_hand))
        self.history.branch.commands.append(command)
        self.history.amend(episode)

    def fail(self, reason: str) -> None:
        """Stop for good at the end of the branch, for a cause outside the run."""
        here, branch = self.episode.clock.step, self.history.branch
        if here != branch.last:
            self.seek(branch.last)
        self.episode.stopped = Stop(branch.last, reason)
        branch.marks.append(Event(branch.last, "stop", reason))
        self.history.amend(self.episode)
        if here != branch.last:
            self.seek(here)

    def restart(self, settings: Settings) -> None:
        if (score := self.episode.score) is not None:  # the script's changes will come again
            now = score.settings_at(self.episode.clock.time)
            settings = self.rig.changed(settings, score.changes(settings, now, score.settings))
        if self._opening is None:
            self._begin(self.rig.episode(settings, self.episode.recipe))
        else:
            self._open(self._opening, settings)
        self._leader = None

    def seek(self, step: int) -> None:
        self._check(step)
        episode, branch = self.episode, self.history.branch
        if episode.position(branch) != step or not episode.engine.can_explain:
            seek.seek(episode, branch, step)

    def switch(self, identity: int) -> None:
        branch, episode = self.history.find(identity), self.episode
        if branch.recipe is not episode.recipe:
            episode = self.rig.episode(branch.recipe.settings, branch.recipe)
            episode.recipe = branch.recipe
        self.episode, episode.recorder = episode, branch.recorder
        self.history.switch(branch)
        self.seek(branch.last)

    def replay(self, start: int, stop: int, trace: bool) -> Generator[Probe, None, None]:
        self._check(start)
        self._check(stop)
        return self._replay(range(start, stop), trace)

    def row_series(self, key: int, start: int, stop: int) -> RowSeries:
        self._check(start)
        self._check(stop)
        with self._and_back():
            return seek.row_series(self.episode, self.history.branch, range(start, stop), key)

    def explain(self, index: int) -> RowDetail:
        if self.episode.engine.can_explain or not self.history.budget:
            return self.episode.engine.explain(index)
        return seek.explain(self.episode, self.history.branch, index)

    def fork(self, step: int, changes: Settings, rig: Rig, budget: int | None) -> "Course":
        branch = self.history.branch
        fork = Course(rig, self.history.budget if budget is None else budget, self._opening)
        leader = Leader(branch.commands, changes)
        if step == self.start:
            fork._start_like(branch, changes, self._opening)
            fork._follow(leader.due(fork.episode.clock.time, lambda: 2.0 * INSTANT))
        else:
            self._check(step)
            past = branch.until(step)
            episode = self.rig.episode(past.recipe.settings, past.recipe)
            episode.recipe = past.recipe
            seek.seek(episode, past, step, collide=True)
            if rig.kind.name == self.rig.kind.name:
                fork._enter(episode, past)
            else:
                fork._take_over(past, episode.checkpoint()._replace(carried=None), changes)
            fork.history.branch.parent, fork.history.branch.start = None, 0
            fork._become(rig.changed(fork.episode.settings, changes))
        leader.skip(fork.episode.clock.time)
        fork._leader = leader
        return fork

    def _events(self, command: Command, was_in_hand: set[int | None]) -> list[Event]:
        """A drag is many commands, and one event."""
        step, geometry = self.episode.clock.step, self.episode.geometry
        time, method, arguments = command
        if method == "update":
            return [Event(step, "setting", f"{k} = {v}") for k, v in arguments[0].items()]
        if method in _DRAGS and arguments[0] not in was_in_hand:
            return [
                Event(step, "drag", f"{_DRAGS[method]} {geometry.bodies.label[arguments[0]]!r}")
            ]
        goes_on = any(
            (last.method, last.arguments[:1]) == (method, arguments[:1])
            and time < last.time + _PAUSE
            for last in self.history.branch.commands[-1:]
        )
        if method == "place" and not goes_on:
            return [Event(step, "drag", f"placed {geometry.joints.label[arguments[0]]!r}")]
        return []

    def _begin(self, episode: Episode) -> None:
        if episode.score is not None:
            episode.score.check(0.0)
        self._enter(episode, Branch(episode.recipe, episode.recorder))

    def _enter(self, episode: Episode, branch: Branch) -> None:
        self.episode, episode.line, episode.recorder = episode, branch, branch.recorder
        self.history.begin(branch, episode)

    def _start_like(self, branch: Branch, changes: Settings, opening: Opening | None) -> None:
        first = branch.recipe if opening is None else opening.branch.blocks[0].checkpoint
        self.rig, inherited = self.rig.fitted(first.settings, changes)
        settings = self.rig.changed(inherited, changes)
        if opening is None:
            self._begin(self.rig.episode(settings, branch.recipe))
        else:
            self._open(opening, settings)

    def _open(self, opening: Opening, settings: Settings) -> None:
        checkpoint = opening.branch.blocks[0].checkpoint
        if opening.engine != self.rig.kind.name:
            checkpoint = checkpoint._replace(carried=None)
        trial = Course(self.rig, 0)  # so that settings which are refused change nothing
        trial._take_over(opening.branch.until(opening.branch.first), checkpoint, settings)
        trial._become(settings)
        self._enter(trial.episode, trial.history.branch)

    def _take_over(self, past: Branch, checkpoint: Checkpoint, changes: Settings) -> None:
        """Go on from a checkpoint in a new episode, with no past steps to go back to."""
        self.rig, settings = self.rig.fitted(checkpoint.settings, changes)
        if checkpoint.carried is None:  # the engine may refuse the old options without the new
            of_solver = {name: changes[name] for name in changes.keys() & self.rig.kind.options}
            settings = changed(self.rig.options, settings, of_solver)
        controls = {c.name: past.recipe.settings[c.name] for c in self.rig.scene.controls}
        episode = self.rig.episode({**settings, **controls}, past.recipe)
        episode.restore(checkpoint._replace(settings=settings))
        past.recipe, past.blocks, past.parent = episode.recipe, [], None
        self._enter(episode, past)

    def _become(self, settings: Settings) -> None:
        self.obey("update", differences(self.episode.settings, settings))

    def _follow(self, commands: Iterator[Command]) -> None:
        for _, method, arguments in commands:
            with suppress(InputError):  # an option that only the parent's engine has
                if method == "update":
                    self._become(self.rig.changed(self.episode.settings, arguments[0]))
                else:
                    self.obey(method, *arguments)

    def _resume(self) -> None:
        if not self.episode.can_go_on:
            seek.seek(self.episode, self.history.branch, self.episode.clock.step, collide=True)

    def _branch_off(self, keep_spring: bool = False) -> None:
        step = self.episode.clock.step
        if step == self.history.branch.last:
            return
        self._enter(self.episode, self.history.branch.until(step))
        # The mouse that pulled then is gone. A fork's leader will let go when its user did.
        if self.episode.hand.pulled is not None and not keep_spring and self._leader is None:
            self.obey("let_go")

    def _replay(self, steps: range, trace: bool) -> Generator[Probe, None, None]:
        with self._and_back():
            yield from seek.replay(self.episode, self.history.branch, steps, trace)

    @contextmanager
    def _and_back(self) -> Iterator[None]:
        here = self.episode.clock.step
        try:
            yield
        finally:
            self.seek(here)

    def _check(self, step: int) -> None:
        branch = self.history.branch
        if not branch.blocks:
            raise InputError("this run keeps no history")
        if not branch.first <= step <= branch.last:
            raise InputError(
                f"step {step} is not in history, which reaches from {branch.first} to {branch.last}"
            )
