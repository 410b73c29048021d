"""Moves a run through its history: stepping, seeking, branching and forking."""

from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import contextmanager, suppress
from copy import copy
from dataclasses import replace
from math import floor, inf
from typing import Any

from steelviz.sim.data.clock import INSTANT
from steelviz.sim.data.frame import Stop
from steelviz.sim.data.row_keys import RowSeries
from steelviz.sim.data.timeline import Event
from steelviz.sim.data.world_index import name_worlds
from steelviz.sim.errors import InputError
from steelviz.sim.history import seek
from steelviz.sim.history.branch import Branch, Start
from steelviz.sim.history.budget import History
from steelviz.sim.history.passing import Focus
from steelviz.sim.history.rebuild import Rebuild, carried_samples, fitting, model_size
from steelviz.sim.inputs.inherited import InheritedCommands
from steelviz.sim.inputs.records import Checkpoint, RecordedCommand
from steelviz.sim.inputs.restarting import is_passive, placed_bodies, without_recording
from steelviz.sim.settings.options import Settings, apply_what_fits, changed, differences
from steelviz.sim.stepping.batch import TakenSteps
from steelviz.sim.stepping.probe import Probe
from steelviz.sim.stepping.simulation import Simulation
from steelviz.sim.stepping.spec import RunSpec
from steelviz_solver import RowDetail

_DRAGS = {"hold": "held", "pull": "pulled", "turn": "turned"}
_PAUSE = 0.5  # s; after this long, a joint's slider has been let go


class HistoryCursor:
    """Keeps a simulation at one step of its history. A change in the past starts a branch.

    `spec`, `simulation` and `part` are those of the model that the run has at that step.
    """

    def __init__(self, spec: RunSpec, budget: int) -> None:
        self.spec = spec
        self.history = History(budget)
        self.simulation: Simulation
        self.part: Branch
        self._left: Simulation | None = None  # by the last seek, so that going back is quick
        self._focus = Focus()
        self._inherited: InheritedCommands | None = None
        self._follows_itself = False  # what it inherits are the commands of another of its branches

    @classmethod
    def begun(cls, spec: RunSpec, settings: Settings, budget: int) -> "HistoryCursor":
        cursor = cls(spec, budget)
        cursor._begin(spec.simulation(settings), settings)
        return cursor

    @classmethod
    def on_branch(
        cls, spec: RunSpec, simulation: Simulation, branch: Branch, budget: int, initial: Settings
    ) -> "HistoryCursor":
        """Make a cursor on an existing branch. A run with no code restarts from its first step."""
        cursor = cls(spec, budget)
        cursor._enter(simulation, branch)
        branch.take_spec(spec, initial, simulation.inputs.capabilities.has_code)
        if branch.recorded_start is not None:
            simulation.branch = None
        return cursor

    @property
    def start(self) -> int:
        """The earliest step at which a fork can begin."""
        return self.history.branch.beginning.step

    def step(
        self, trace: bool, following: int = 0, *, at_once: bool = False, with_rows: bool = False
    ) -> TakenSteps | None:
        """Take a new step from here and record it. None says that it was not taken.

        `following` more are to come, with nothing between them that needs the solver, and `trace`
        is for the last of them. With `at_once` this call may take some of those too. A caller that
        does not take them all must call `settle`. `with_rows` asks for the steps as a `Batch`.
        """
        if not self.simulation.engine.is_ahead:
            self._resume()
            self._branch_off()
            if self._inherited is not None:
                self._follow(self._inherited, lambda: self.simulation.clock.dt)
            if following and (allowed := self._allowed_ahead(following, at_once)) < following:
                trace, following = False, allowed
        simulation, history = self.simulation, self.history
        if simulation.stopped is not None:
            return None
        simulation.engine.logs_rows = with_rows
        simulation.engine.timer.begin_step("history")
        block = history.next_block(simulation)
        taken = simulation.step(trace, history.budget > 0, following, at_once)
        if taken is None:
            history.amend(simulation)
        else:
            history.append(taken, block)
        if (stop := simulation.stopped) is not None:
            history.branch.marks.append(Event(stop.step, "stop", stop.reason))
        elif simulation.newly_lost:
            text = f"the state of {name_worlds(simulation.newly_lost)} is not finite"
            history.branch.marks.append(Event(simulation.clock.step - 1, "lost", text))
        simulation.engine.timer.end_step()
        if at_once or stop is not None or simulation.overflowed:  # that step's rows tell why
            self.settle()
        return taken

    def settle(self) -> None:
        """Take the engine back to the last recorded step, if it has gone beyond that."""
        if self.simulation.engine.is_ahead and self.history.budget:
            self.simulation.mirror.stepped()
            seek.seek(self.simulation, self.part, self.part.last, collide=True)

    def halt(self, reason: str, retrace: bool) -> Stop:
        """Mark the last step as the one that hit a breakpoint, and return the stop."""
        step = self.simulation.clock.step - 1
        self.history.branch.marks.append(Event(step, "breakpoint", reason))
        if retrace and self.history.budget:
            self.seek(step + 1)
        return Stop(step, reason)

    def apply_command(self, method: str, *arguments: Any) -> None:
        """Carry out a user's command, and record it for forks to repeat.

        `method` is "update" or the name of a method of `Dragger`.
        """
        if method == "update" and not arguments[0]:
            return
        self._resume()
        simulation = self.simulation
        was_dragged = {*simulation.dragger.held, simulation.dragger.pulled}
        if method == "update":
            simulation.configure(changed(self.spec.options, simulation.settings, arguments[0]))
        else:
            getattr(simulation.dragger, method)(*arguments)
        self._branch_off(keep_spring=method in ("pull", "turn"))
        command = RecordedCommand(simulation.clock.time, method, arguments)
        self.history.branch.marks.extend(self._events(command, was_dragged))
        self.history.branch.commands.append(command)
        self.history.amend(simulation)

    def rebuild(self, rebuild: Rebuild) -> None:
        """Go on with another model. A fork that does so stops repeating its parent's commands."""
        self._rebuild(rebuild, {})
        self._inherited = None

    def fail(self, reason: str) -> None:
        """Stop the run at the end of its branch, because of a failure outside the run."""
        here, branch = self.simulation.clock.step, self.history.branch
        if is_in_the_past := here != branch.last or self.part is not branch:
            self.seek(branch.last)
        self.simulation.stopped = Stop(branch.last, reason)
        branch.marks.append(Event(branch.last, "stop", reason))
        self.history.amend(self.simulation)
        if is_in_the_past:
            self.seek(here)

    def restart(self, settings: Settings) -> None:
        simulation = self.simulation
        first = simulation.inputs.starting_settings(settings, simulation.clock.time)
        settings = self.spec.changed(settings, differences(settings, first))
        branch, part = self.history.branch, self.part
        if part.recorded_start is None or is_passive(self.spec.scene):
            spec = self.spec
            if part.recorded_start is not None:
                spec = replace(spec, scene=without_recording(spec.scene))
            self.spec, simulation = spec, spec.simulation(settings, simulation.built_from)
            branch.is_rebuilt &= part is not branch  # else the new branch has its bodies
            self._begin(simulation, part.initial_settings)
        else:
            self._open(part.own_start, settings, branch.before(part))
            if bodies := placed_bodies(self.spec.scene):
                self.apply_command("put_back", bodies, self.simulation.start_coordinates())
        self._inherited = None

    def seek(self, step: int, before_rebuild: bool = False) -> None:
        self._check(step)
        self._seek_in(self.history.branch.part_at(step - 1 if before_rebuild else step), step)

    def switch(self, identity: int) -> None:
        branch = self.history.find(identity)
        self._use_model_of(branch)
        self.history.switch(branch)
        if self._follows_itself:
            self._inherited = None
        self.seek(branch.last)

    def replay(self, start: int, stop: int, trace: bool) -> Generator[Probe, None, None]:
        self._check(start)
        self._check(stop)
        return self._replay(range(start, stop), trace)

    def row_series(self, key: int, start: int, stop: int) -> RowSeries:
        """Return one row's values over past steps.

        A row's key is valid in one model only, so the steps of other models are left out.
        """
        self._check(start)
        self._check(stop)
        steps = range(max(start, self.part.first), min(stop, self.part.last))
        with self._returning_afterwards():
            return seek.row_series(self.simulation, self.part, steps, key, self._focus)

    @contextmanager
    def only_worlds(self, worlds: Sequence[int] | None) -> Iterator[None]:
        before, self._focus.worlds = self._focus.worlds, worlds
        try:
            yield
        finally:
            self._focus.worlds = before
            if self.simulation.engine.unsolved is not None:  # signals cache its rows by this object
                self.simulation.solve = self.simulation.solve._replace()

    def explain(self, index: int) -> RowDetail:
        if (passed := self.simulation.engine.unsolved) is not None:
            if (detail := passed.explain(index)) is not None:
                return detail
            passed.catch_up()
        if self.simulation.engine.can_explain or not self.history.budget:
            return self.simulation.engine.explain(index)
        return seek.explain(self.simulation, self.part, index)

    def fork(
        self, step: int, changes: Settings, engine: str, budget: int | None
    ) -> "HistoryCursor":
        branch, budget = self.history.branch, self.history.budget if budget is None else budget
        inherited = InheritedCommands(self._commands_for_a_fork(step), changes)
        if step == self.start:
            start = branch.beginning
            fork = HistoryCursor(start.spec.on(engine), budget)
            fork._start_like(start, self._fitting(start, changes))
            fork._follow(inherited, lambda: 2.0 * INSTANT)
        else:
            self._check(step)
            past = branch.until(step)
            simulation = _simulation_of(past.own_start)
            seek.seek(simulation, past, step, collide=True)
            own = self._fitting(past.own_start, changes, simulation)
            fork = HistoryCursor(past.spec.on(engine), budget)
            if engine == past.spec.kind.name:
                fork._enter(simulation, past)
            else:
                fork._take_over(past, simulation.cold_checkpoint(), own)
            fork.history.branch.parent, fork.history.branch.start = None, 0
            fork._apply_settings(fork.spec.changed(fork.simulation.settings, own))
        inherited.skip(fork.simulation.clock.time)
        fork._inherited = inherited
        return fork

    def steps_until(self, end: float) -> int:
        """The step count at that time, with the changes of `dt` that a fork has still to repeat."""
        clock = self.simulation.clock
        steps, time, dt = clock.step, clock.time, clock.dt
        for when, new in self._inherited.changes_of_dt(time) if self._inherited else ():
            if when < end:
                more = floor((when - time + INSTANT) / dt)
                steps, time, dt = steps + more, time + more * dt, new
        return steps + round((end - time) / dt)

    def skip_inherited_pulls(self) -> None:
        if self._inherited is not None:
            self._inherited.repeats_pulls = False

    def finish_following(self) -> None:
        """Carry out all of the parent's remaining commands now, and stop following it."""
        if self._inherited is not None and self.simulation.stopped is None:
            self._follow(self._inherited, lambda: inf)
        self._inherited = None

    def adopt(self, fork: "HistoryCursor") -> None:
        """Go on from the end of a fork's branch, as a new branch. The fork is used up."""
        branch = fork.history.branch
        self.spec, self._inherited, self._follows_itself = fork.spec, fork._inherited, True
        self.history.renumber(branch)
        self._enter(fork.simulation, branch)

    def _allowed_ahead(self, wanted: int, at_once: bool) -> int:
        """Count the steps after the next that need no checkpoint, and no command of a parent's."""
        clock, most = self.simulation.clock, wanted
        if self.history.budget:
            most = min(wanted, self.history.steps_to_checkpoint - 1)
        elif not at_once:  # there would be no way back, if the caller did not take them all
            return 0
        if self._inherited is not None:
            for command in self._inherited.due(clock.time + clock.dt, lambda: most * clock.dt):
                return max(floor((command.time - clock.time) / clock.dt) - 1, 0)
        return most

    def _commands_for_a_fork(self, step: int) -> list[RecordedCommand]:
        """Return the branch's commands, with the inherited ones that are still to come."""
        branch = self.history.branch
        if self._inherited is None or step != branch.last:
            return branch.commands
        pending = self._inherited.pending(float(branch.series["time"][-1:].sum()))
        return [*branch.commands, *pending] if pending else branch.commands

    def _fitting(
        self, start: Start, changes: Settings, built: Simulation | None = None
    ) -> Settings:
        """The changes that this model can take. Those of other bodies wait for a rebuild."""
        branch = self.history.branch
        if not branch.rebuilds or all(name in start.spec.options for name in changes):
            return changes
        unknown = changes.keys() - fitting(self.simulation, self.spec, changes).keys()
        for other in (branch.beginning, *(part.own_start for part in branch.parts)):
            if unknown:
                unknown -= fitting(_simulation_of(other), other.spec, changes).keys()
        own = fitting(built or _simulation_of(start), start.spec, changes)
        return {**own, **{name: changes[name] for name in unknown}}  # for these to be refused

    def _events(self, command: RecordedCommand, was_dragged: set[int | None]) -> list[Event]:
        """Return the timeline events for a command. A drag is many commands, but only one event."""
        step, geometry = self.simulation.clock.step, self.simulation.geometry
        time, method, arguments = command
        if method == "update":
            return [Event(step, "setting", f"{k} = {v}") for k, v in arguments[0].items()]
        if method in _DRAGS and arguments[0] not in was_dragged:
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

    def _begin(self, simulation: Simulation, initial: Settings) -> None:
        simulation.inputs.check_start()
        branch = Branch(simulation.built_from, simulation.recorder)
        branch.initial_settings = initial
        self._enter(simulation, branch)

    def _enter(self, simulation: Simulation, branch: Branch) -> None:
        self.simulation, simulation.branch, simulation.recorder = (
            simulation,
            branch,
            branch.recorder,
        )
        self.part, branch.spec, self._left = branch, self.spec, None
        self.history.begin(branch, simulation)

    def _rebuild(self, rebuild: Rebuild, kept: Settings) -> None:
        if (old := self.simulation).engine.unsolved is not None:
            self._resume()
        spec, simulation = rebuild.build(self.spec, old, kept)
        self._branch_off(keep_spring=True)
        simulation.recorder.keep_within(self.history.samples_room)
        simulation.recorder.fill(carried_samples(old, simulation))
        simulation.recorder.extremes = dict(old.recorder.extremes)  # also of what did not fit
        branch, clock = self.history.branch, old.clock
        before = copy(branch)
        before.commands, before.marks = list(branch.commands), list(branch.marks)
        before.model_size = model_size(old)
        branch.follow(before, rebuild)
        branch.commands.append(RecordedCommand(clock.time, "rebuild", (rebuild, kept)))
        branch.marks.append(Event(clock.step, "setting", rebuild.text))
        branch.built_from, branch.recorder = simulation.built_from, simulation.recorder
        branch.blocks, branch.is_rebuilt = [], True
        self.spec, self.simulation, self._left, simulation.branch = spec, simulation, None, branch
        self.history.record_from(branch, simulation)
        # What the new model has brought about is no edit of the user's.
        now, was = simulation.settings, old.settings
        initial = {name: v for name, v in before.initial_settings.items() if name in now}
        initial |= {n: now[n] for n in spec.options if n not in was or now[n] != was[n]}
        branch.take_spec(spec, initial, simulation.inputs.capabilities.has_code)

    def _seek_in(self, part: Branch, step: int) -> None:
        self._use_model_of(part)
        seek.show(self.simulation, part, step, self._focus)

    def _use_model_of(self, part: Branch) -> None:
        """Switch to the model of this part. The caller must then move the simulation to a step."""
        if part.built_from is not self.simulation.built_from:
            left, self._left = self._left, self.simulation
            is_cached = left is not None and left.built_from is part.built_from
            self.simulation = left if left and is_cached else _simulation_of(part.own_start)
        self.spec, self.part, self.simulation.recorder = part.spec, part, part.recorder

    def _start_like(self, start: Start, changes: Settings) -> None:
        recorded = start.recorded
        first = start.built_from if recorded is None else recorded.blocks[0].checkpoint
        self.spec, inherited = self.spec.fitted(first.settings, changes)
        settings = self.spec.changed(inherited, changes)
        if recorded is None:
            initial = self.spec.fitted(start.initial_settings, {})[1]
            self._begin(self.spec.simulation(settings, start.built_from), initial)
        else:
            self._open(start, settings)

    def _open(self, start: Start, settings: Settings, earlier: tuple[Branch, ...] = ()) -> None:
        """Begin a branch at a saved run's first checkpoint."""
        assert start.recorded is not None
        checkpoint = start.recorded.blocks[0].checkpoint
        if start.recorded.spec.kind.name != self.spec.kind.name:
            checkpoint = checkpoint._replace(carried=None)
        trial = HistoryCursor(self.spec, 0)  # so that settings which are refused change nothing
        trial._take_over(start.recorded.until(start.step), checkpoint, settings)
        trial._apply_settings(settings)
        branch = trial.history.branch
        branch.recorded_start, branch.earlier = start.recorded, earlier
        self._enter(trial.simulation, branch)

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
        past.earlier, past.initial_settings = (), self.spec.fitted(past.initial_settings, {})[1]
        self._enter(simulation, past)

    def _apply_settings(self, settings: Settings) -> None:
        self.apply_command("update", differences(self.simulation.settings, settings))

    def _follow(self, inherited: InheritedCommands, span: Callable[[], float]) -> None:
        """Carry out the parent's commands that fall within so many seconds from now."""
        for _, method, arguments in inherited.due(self.simulation.clock.time, span):
            if method == "rebuild":
                self._rebuild_again(*arguments)
            elif method == "update":
                apply_what_fits(self._update, self._known(arguments[0]))
            else:
                with suppress(InputError):  # the fork's own edit has made that body kinematic
                    self.apply_command(method, *arguments)

    def _update(self, changes: Settings) -> None:
        self._apply_settings(self.spec.changed(self.simulation.settings, changes))

    def _known(self, changes: Settings) -> Settings:
        """Leave out another engine's options, and the controls whose effects a file replays."""
        known = {}
        for name, value in changes.items():
            with suppress(InputError):
                self.spec.changed(self.simulation.settings, {name: value})
                known[name] = value
        return known

    def _rebuild_again(self, rebuild: Rebuild, kept: Settings) -> None:
        """Repeat a parent's rebuild.

        If that fails the fork stops, or it would pass for the same run.
        """
        if rebuild not in self.history.branch.rebuilds and self.simulation.stopped is None:
            # What the present model has may have been changed by the fork's user since.
            now = {name: self.simulation.settings.get(name) for name in kept}
            try:
                self._rebuild(rebuild, {**kept, **fitting(self.simulation, self.spec, now)})
            except InputError as error:
                self.fail(f"it cannot repeat “{rebuild.text}”: {error}")

    def _resume(self) -> None:
        if not self.simulation.can_go_on:
            seek.resume(self.simulation, self.part)

    def _branch_off(self, keep_spring: bool = False) -> None:
        step, branch = self.simulation.clock.step, self.history.branch
        if step == branch.last and self.part is branch:
            return
        self._enter(self.simulation, branch.until(step, self.part))
        # The mouse that pulled then is gone. A fork lets go when its parent's user did.
        if (
            self.simulation.dragger.pulled is not None
            and not keep_spring
            and self._inherited is None
        ):
            self.apply_command("let_go")

    def _replay(self, steps: range, trace: bool) -> Generator[Probe, None, None]:
        with self._returning_afterwards():
            for part in self.history.branch.parts:
                if own := range(max(steps.start, part.first), min(steps.stop, part.last)):
                    self._use_model_of(part)
                    yield from seek.replay(self.simulation, part, own, trace, self._focus)

    @contextmanager
    def _returning_afterwards(self) -> Iterator[None]:
        part, here = self.part, self.simulation.clock.step
        try:
            yield
        finally:
            self._seek_in(part, here)

    def _check(self, step: int) -> None:
        branch = self.history.branch
        if not branch.blocks:
            raise InputError("this run keeps no history")
        if not (first := branch.parts[0].first) <= step <= branch.last:
            raise InputError(
                f"step {step} is not in history, which reaches from {first} to {branch.last}"
            )


def _simulation_of(start: Start) -> Simulation:
    simulation = start.spec.simulation(start.built_from.settings, start.built_from)
    simulation.built_from = start.built_from
    return simulation
