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
from steelviz.sim.inputs.inherited import InheritedCommands
from steelviz.sim.inputs.records import Checkpoint, Command
from steelviz.sim.settings.options import Settings, changed, differences
from steelviz.sim.stepping.probe import Probe
from steelviz.sim.stepping.simulation import Simulation
from steelviz.sim.stepping.spec import RunSpec
from steelviz_solver import RowDetail

_DRAGS = {"hold": "held", "pull": "pulled", "turn": "turned"}
_PAUSE = 0.5  # s; after this long, a joint's slider has been let go


class RecordedStart(NamedTuple):
    """Where a saved run's record begins. Having no code, the run can start from nowhere else."""

    branch: Branch
    engine: str


class HistoryCursor:
    """Keeps a simulation at one step of its history. What is done in the past starts a branch."""

    def __init__(self, spec: RunSpec, budget: int, opening: RecordedStart | None = None) -> None:
        self.spec = spec
        self.history = History(budget)
        self.simulation: Simulation
        self._opening = opening
        self._inherited: InheritedCommands | None = None

    @classmethod
    def begun(cls, spec: RunSpec, settings: Settings, budget: int) -> "HistoryCursor":
        cursor = cls(spec, budget)
        cursor._begin(spec.simulation(settings))
        return cursor

    @classmethod
    def on_branch(
        cls, spec: RunSpec, simulation: Simulation, branch: Branch, budget: int
    ) -> "HistoryCursor":
        """Take up a branch that was made elsewhere. A run with no code restarts from its start."""
        cursor = cls(spec, budget)
        cursor._enter(simulation, branch)
        if budget and not simulation.inputs.capabilities.has_code:
            cursor._opening = RecordedStart(branch.until(branch.first), spec.kind.name)
            simulation.line = None
        return cursor

    @property
    def start(self) -> int:
        """The step at which the run starts over."""
        return 0 if self._opening is None else self._opening.branch.first

    def step(self, trace: bool) -> bool:
        """Take a new step from here and record it. Return whether it was taken."""
        simulation, history = self.simulation, self.history
        self._resume()
        self._branch_off()
        if self._inherited is not None:
            self._follow(self._inherited.due(simulation.clock.time, lambda: simulation.clock.dt))
        simulation.engine.timer.begin_step("history")
        block = history.next_block(simulation)
        record = simulation.step(trace, record=history.budget > 0)
        if record is None:
            history.amend(simulation)
        else:
            history.append(simulation, record, block)
        if (stop := simulation.stopped) is not None:
            history.branch.marks.append(Event(stop.step, "stop", stop.reason))
        simulation.engine.timer.end_step()
        return record is not None

    def halt(self, reason: str, retrace: bool) -> Stop:
        """Mark the last step as a breakpoint's."""
        step = self.simulation.clock.step - 1
        self.history.branch.marks.append(Event(step, "breakpoint", reason))
        if retrace and self.history.budget:
            self.seek(step + 1)
        return Stop(step, reason)

    def apply_command(self, method: str, *arguments: Any) -> None:
        """Do what the user asks, "update" or a method of the hand, and keep it for forks."""
        if method == "update" and not arguments[0]:
            return
        self._resume()
        simulation = self.simulation
        was_in_hand = {*simulation.dragger.held, simulation.dragger.pulled}
        if method == "update":
            simulation.configure(changed(self.spec.options, simulation.settings, arguments[0]))
        else:
            getattr(simulation.dragger, method)(*arguments)
        self._branch_off(keep_spring=method in ("pull", "turn"))
        command = Command(simulation.clock.time, method, arguments)
        self.history.branch.marks.extend(self._events(command, was_in_hand))
        self.history.branch.commands.append(command)
        self.history.amend(simulation)

    def fail(self, reason: str) -> None:
        """Stop for good at the end of the branch, for a cause outside the run."""
        here, branch = self.simulation.clock.step, self.history.branch
        if here != branch.last:
            self.seek(branch.last)
        self.simulation.stopped = Stop(branch.last, reason)
        branch.marks.append(Event(branch.last, "stop", reason))
        self.history.amend(self.simulation)
        if here != branch.last:
            self.seek(here)

    def restart(self, settings: Settings) -> None:
        simulation = self.simulation
        first = simulation.inputs.starting_settings(settings, simulation.clock.time)
        settings = self.spec.changed(settings, differences(settings, first))
        if self._opening is None:
            self._begin(self.spec.simulation(settings, self.simulation.built_from))
        else:
            self._open(self._opening, settings)
        self._inherited = None

    def seek(self, step: int) -> None:
        self._check(step)
        simulation, branch = self.simulation, self.history.branch
        if simulation.position(branch) != step or not simulation.engine.can_explain:
            seek.seek(simulation, branch, step)

    def switch(self, identity: int) -> None:
        branch, simulation = self.history.find(identity), self.simulation
        if branch.built_from is not simulation.built_from:
            simulation = self.spec.simulation(branch.built_from.settings, branch.built_from)
            simulation.built_from = branch.built_from
        self.simulation, simulation.recorder = simulation, branch.recorder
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
            return seek.row_series(self.simulation, self.history.branch, range(start, stop), key)

    def explain(self, index: int) -> RowDetail:
        if self.simulation.engine.can_explain or not self.history.budget:
            return self.simulation.engine.explain(index)
        return seek.explain(self.simulation, self.history.branch, index)

    def fork(
        self, step: int, changes: Settings, spec: RunSpec, budget: int | None
    ) -> "HistoryCursor":
        branch = self.history.branch
        fork = HistoryCursor(spec, self.history.budget if budget is None else budget, self._opening)
        inherited = InheritedCommands(branch.commands, changes)
        if step == self.start:
            fork._start_like(branch, changes, self._opening)
            fork._follow(inherited.due(fork.simulation.clock.time, lambda: 2.0 * INSTANT))
        else:
            self._check(step)
            past = branch.until(step)
            simulation = self.spec.simulation(past.built_from.settings, past.built_from)
            simulation.built_from = past.built_from
            seek.seek(simulation, past, step, collide=True)
            if spec.kind.name == self.spec.kind.name:
                fork._enter(simulation, past)
            else:
                fork._take_over(past, simulation.checkpoint()._replace(carried=None), changes)
            fork.history.branch.parent, fork.history.branch.start = None, 0
            fork._apply_settings(spec.changed(fork.simulation.settings, changes))
        inherited.skip(fork.simulation.clock.time)
        fork._inherited = inherited
        return fork

    def _events(self, command: Command, was_in_hand: set[int | None]) -> list[Event]:
        """A drag is many commands, and one event."""
        step, geometry = self.simulation.clock.step, self.simulation.geometry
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

    def _begin(self, simulation: Simulation) -> None:
        simulation.inputs.check_start()
        self._enter(simulation, Branch(simulation.built_from, simulation.recorder))

    def _enter(self, simulation: Simulation, branch: Branch) -> None:
        self.simulation, simulation.line, simulation.recorder = simulation, branch, branch.recorder
        self.history.begin(branch, simulation)

    def _start_like(self, branch: Branch, changes: Settings, opening: RecordedStart | None) -> None:
        first = branch.built_from if opening is None else opening.branch.blocks[0].checkpoint
        self.spec, inherited = self.spec.fitted(first.settings, changes)
        settings = self.spec.changed(inherited, changes)
        if opening is None:
            self._begin(self.spec.simulation(settings, branch.built_from))
        else:
            self._open(opening, settings)

    def _open(self, opening: RecordedStart, settings: Settings) -> None:
        checkpoint = opening.branch.blocks[0].checkpoint
        if opening.engine != self.spec.kind.name:
            checkpoint = checkpoint._replace(carried=None)
        trial = HistoryCursor(self.spec, 0)  # so that settings which are refused change nothing
        trial._take_over(opening.branch.until(opening.branch.first), checkpoint, settings)
        trial._apply_settings(settings)
        self._enter(trial.simulation, trial.history.branch)

    def _take_over(self, past: Branch, checkpoint: Checkpoint, changes: Settings) -> None:
        """Go on from a checkpoint in a new simulation, with no past steps to go back to."""
        self.spec, settings = self.spec.fitted(checkpoint.settings, changes)
        if checkpoint.carried is None:  # the engine may refuse the old options without the new
            of_solver = {name: changes[name] for name in changes.keys() & self.spec.kind.options}
            settings = changed(self.spec.options, settings, of_solver)
        controls = {c.name: past.built_from.settings[c.name] for c in self.spec.scene.controls}
        simulation = self.spec.simulation({**settings, **controls}, past.built_from)
        simulation.restore(checkpoint._replace(settings=settings))
        past.built_from, past.blocks, past.parent = simulation.built_from, [], None
        self._enter(simulation, past)

    def _apply_settings(self, settings: Settings) -> None:
        self.apply_command("update", differences(self.simulation.settings, settings))

    def _follow(self, commands: Iterator[Command]) -> None:
        for _, method, arguments in commands:
            with suppress(InputError):  # an option that only the parent's engine has
                if method == "update":
                    self._apply_settings(self.spec.changed(self.simulation.settings, arguments[0]))
                else:
                    self.apply_command(method, *arguments)

    def _resume(self) -> None:
        if not self.simulation.can_go_on:
            seek.seek(
                self.simulation, self.history.branch, self.simulation.clock.step, collide=True
            )

    def _branch_off(self, keep_spring: bool = False) -> None:
        step = self.simulation.clock.step
        if step == self.history.branch.last:
            return
        self._enter(self.simulation, self.history.branch.until(step))
        # The mouse that pulled then is gone. A fork lets go when its parent's user did.
        if (
            self.simulation.dragger.pulled is not None
            and not keep_spring
            and self._inherited is None
        ):
            self.apply_command("let_go")

    def _replay(self, steps: range, trace: bool) -> Generator[Probe, None, None]:
        with self._and_back():
            yield from seek.replay(self.simulation, self.history.branch, steps, trace)

    @contextmanager
    def _and_back(self) -> Iterator[None]:
        here = self.simulation.clock.step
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
