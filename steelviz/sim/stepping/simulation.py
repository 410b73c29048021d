"""The simulation loop: one model and its engine, at one step."""

import math
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from types import MappingProxyType
from typing import Any, NamedTuple

import numpy as np
import warp as wp
from numpy.typing import ArrayLike, NDArray

from steelviz.sim.data.clock import StepClock
from steelviz.sim.data.frame import Stop
from steelviz.sim.data.geometry import Geometry
from steelviz.sim.data.world_index import world_index
from steelviz.sim.data.world_labels import copies_of
from steelviz.sim.drag.dragger import Dragger
from steelviz.sim.engines.engine import ACTUATOR_STATES, EngineKind, StepOutcome
from steelviz.sim.engines.warmup import compile_ahead
from steelviz.sim.errors import InputError, one_line
from steelviz.sim.inputs.records import Checkpoint, RunState, StepRecord
from steelviz.sim.inputs.scene import sources_of
from steelviz.sim.inputs.source import SceneError
from steelviz.sim.model.apply_overrides import ModelEditor
from steelviz.sim.model.build import build
from steelviz.sim.model.reference import ReferenceModel
from steelviz.sim.model.to_geometry import describe
from steelviz.sim.settings.options import Settings, refusals
from steelviz.sim.signals.logbook import NOTHING_LOGGED, Logbook, Logged
from steelviz.sim.signals.names import SignalCache
from steelviz.sim.signals.signal import Signal
from steelviz.sim.state.contact_table import NO_CONTACTS, Packed
from steelviz.sim.state.host_mirror import Arrays, HostMirror
from steelviz.sim.state.mutations import Configure, ModelEdit, Mutation, Notify, ResetWorlds, Write
from steelviz.sim.stepping.batch import Batch, TakenSteps, idle_records
from steelviz.sim.stepping.metrics import Floats, WorldMetric, add_row, table_in, world_residuals
from steelviz.sim.stepping.samples import Extremes, SampleRecorder
from steelviz.sim.stepping.saved_metrics import known_metrics
from steelviz.sim.stepping.scene_api import RunStage
from steelviz.sim.stepping.stage_signals import WholeSignals
from steelviz_scenes.scene import Scene, Variant
from steelviz_scenes.stage import Values
from steelviz_solver.option import suggest


class SimulationSpec(NamedTuple):
    """What a simulation is built from."""

    settings: Settings
    geometry: Geometry


class LastSolve(NamedTuple):
    """The last solve, as the host saw it."""

    settings: Settings
    dt: float
    by_hand: bool
    mutations: tuple[Mutation, ...]  # since the solve before
    given: Arrays  # those that are not as they were built
    solved: Arrays
    contacts: Packed  # in a run that keeps no history, only their count


class Simulation:
    """Steps one model with its engine and its sources of inputs.

    Step n is: `on_frame` and a sample if a frame falls there, the inputs, collide, solve. The first
    two run as soon as step n - 1 is done, so that a run's last frame is sampled too.
    """

    def __init__(
        self,
        scene: Scene,
        variant: Variant,
        settings: Settings,
        device: wp.Device,
        kind: EngineKind,
        like: SimulationSpec | None = None,
    ) -> None:
        self._scene, self.has_residuals = scene, kind.has_residuals
        self._sources = sources_of(scene)
        self.inputs = self._sources[-1]
        values = _controls(scene, settings)
        self.settings = settings
        compile_ahead(kind.first_modules, device)
        mirror = self.inputs.own_model() or HostMirror(build(scene, variant, values, device))
        self.mirror = mirror
        # The same model keeps its geometry, and so whatever was made from that for drawing.
        is_alike = like is not None and _controls(scene, like.settings) == values
        self.geometry = like.geometry if like is not None and is_alike else describe(self.mirror)
        self.built_from = SimulationSpec(settings, self.geometry)
        self._copies = copies_of(self.geometry)
        code = metrics = scene.metrics if variant.metrics is None else variant.metrics
        if metrics and not self.inputs.capabilities.has_code:
            code = known_metrics(scene, variant, values, ReferenceModel(self.mirror, self.geometry))
        units = {metric.name: metric.unit for metric in metrics}
        self.measurable = {m.name: m for m in code if units.get(m.name) == m.unit}
        self.editor = ModelEditor(
            self.mirror, self.geometry, kind.name, {**kind.lacks, **kind.fixed}, kind.ignores
        )
        self.editor.make(self.editor.plan({}, settings))
        self.mirror.journal.clear()
        self.mirror.initial = self.mirror.read_state()
        self.engine = kind.new_engine(self.mirror, self.geometry, settings, scene.observables)
        self.editor.own_values = self.engine.own_values
        self.clock = StepClock(_dt(settings), scene.fps)
        self.dragger = Dragger(self.mirror, self.geometry)
        self.recorder = SampleRecorder(self.geometry, scene.fps, metrics)
        self._stage_signals = signals = WholeSignals(self)
        self.stage = RunStage(self.mirror, self.engine, self.geometry, self.clock, values, signals)
        self._logbook, self._signals = Logbook(), SignalCache()
        self.holds_logs = True  # false once it goes on without the code that logged them
        self.stopped: Stop | None = None
        self.overflowed = False
        self.newly_lost: list[int] = []  # the worlds that the last new step left not finite
        self.can_go_on = True  # false while the pipeline remembers the contacts of another step
        self.branch: object = None  # of history; its present step is on that one
        self._has_stepped = False  # whether it has taken a step that history did not hold
        self._filed = 0  # how much of the journal the last step holds already
        self._step_times: list[float] = []  # s of the clock, for each step since the last sample
        self._forget_solve()
        with self._stopping_on_error():
            self._arrive()

    def position(self, branch: object) -> int:
        """Return the present step if the solver stands there on this branch, and else -1."""
        return self.clock.step if branch is self.branch and self.engine.unsolved is None else -1

    def configure(self, settings: Settings) -> None:
        """Apply new settings, either all of them or none."""
        edits = self.editor.plan(self.settings, settings)
        self.engine.change(settings)
        journal, self.mirror.journal = self.mirror.journal, []
        try:
            if flags := self.editor.make(edits):
                with refusals():
                    self.engine.notify(flags)
        except InputError:
            self.engine.notify(self.editor.make(self.editor.plan(settings, self.settings)))
            self.engine.change(self.settings)
            raise
        finally:
            self.mirror.journal = journal
        journal.append(Configure(settings, int(flags)))
        self._adopt(settings)

    def step(
        self, trace: bool, record: bool, following: int = 0, at_once: bool = False
    ) -> TakenSteps | None:
        """Take a step, and return its record, or None if an input failed ahead of the solve.

        The engine may take some of the `following` steps too. With `at_once` they are returned with
        this one, and else the next calls hand them out. `trace` is for the last of them all.
        """
        if not self.holds_logs:
            self._logbook.restore(NOTHING_LOGGED)
        engine, timer, more = self.engine, self.engine.timer, 0
        if not engine.is_ahead:
            timer.enter("controller")
            with self._stopping_on_error():
                for source in self._sources:
                    source.before_step(self)
            if self.stopped is not None:
                return None
            self.dragger.begin_step(self.clock.dt)
            more = self._idle_steps(following)

        timer.enter("history")
        mutations, given = self._before_solve()
        before, by_hand, dt = mutations[self._filed :], self.dragger.is_busy, self.clock.dt
        start, earlier = (self.clock.reading(), mutations, given), self.solve.solved
        records: list[StepRecord] = []
        outcomes: list[StepOutcome] = []
        if more:
            engine.step_ahead(dt, 1 + more, trace and more == following, record)
        if more and at_once and (idle := engine.idle_steps()).states:
            records = idle_records(idle, self._moment(), before, self._stage_signals.take_kept())
            outcomes, earlier, before, mutations = idle.outcomes, idle.states[-1], (), ()
            given = {**given, **earlier}
            self.clock.step += len(records)
            self._step_times += [engine.step_time] * len(records)
        contacts = engine.step(dt, trace and not following, record, self.inputs.contacts(self))
        batch = engine.sound_steps and Batch(*start, engine.sound_steps)
        outcomes.append(engine.outcome)
        self._after_solve(mutations, given, by_hand, contacts)
        self.newly_lost = self._lost_since(earlier)

        timer.enter("controller")
        self.dragger.end_step()
        self._step_times.append(self.engine.step_time)
        self.clock.step += 1
        self._has_stepped = True
        with self._stopping_on_error():
            for source in self._sources:
                source.after_step(self)
            self._arrive()
        timer.enter("history")
        kept = self._stage_signals.take_kept()
        records.append(StepRecord(before, contacts, by_hand, self._file(), self._moment(), kept))
        return TakenSteps(records, outcomes, batch)

    def perform(self, mutations: Iterable[Mutation]) -> None:
        """Make these recorded changes again."""
        for mutation in mutations:
            match mutation:
                case Write() | ModelEdit():
                    self.mirror.repeat(mutation)
                case Notify(flags, worlds):
                    self.engine.notify(flags, worlds)
                case ResetWorlds(worlds):
                    self.engine.reset_worlds(worlds)
                case Configure(settings, _):
                    self.configure(settings)

    def amended(self, step: StepRecord) -> StepRecord:
        """Return the last step's record, with the changes that were made since."""
        return step._replace(after=self._file(), reached=self._moment())

    def checkpoint(self) -> Checkpoint:
        arrays = self.mirror.changed()
        self.mirror.flush()
        carried = self.engine.checkpoint()
        return Checkpoint(self._moment(), self.settings, arrays, self._file(), carried)

    def cold_checkpoint(self) -> Checkpoint:
        """Return a checkpoint for another engine: no warm start, but the actuators' states."""
        own = self.checkpoint()._replace(carried=None)
        if not len(self.geometry.actuator_bodies):
            return own
        return own._replace(arrays={**own.arrays, ACTUATOR_STATES: self.engine.actuator_states()})

    def restore(self, checkpoint: Checkpoint, *, engine: bool = True) -> None:
        """Go back to a checkpoint. Without `engine`, that is left as it is, for `pass_over`."""
        self.mirror.restore(checkpoint.arrays)
        if engine:
            self.engine.unsolved = None
            self.engine.restore(checkpoint.settings, checkpoint.carried)
        self._adopt(checkpoint.settings)
        self.mirror.journal = list(checkpoint.mutations)
        self._return_to(checkpoint.moment)
        self._forget_solve()

    def solve_again(self, step: StepRecord, trace: bool, collide: bool) -> None:
        """Apply a recorded step's inputs and solve it, without calling any controller."""
        self.perform(step.before)
        mutations, given = self._before_solve()
        self.engine.step_again(self.clock.dt, trace, step.contacts, collide)
        self._after_solve(mutations, given, step.by_hand, step.contacts)
        self.can_go_on = False

    def arrive_again(self, step: StepRecord) -> None:
        """Finish a step that `solve_again` began.

        It ends in the recorded state, whatever was solved.
        """
        self.perform(step.after)
        self.mirror.load(step.reached.state)
        self._return_to(step.reached)

    def pass_over(self, step: StepRecord) -> None:
        """Repeat a recorded step in all but the engine, which is told nothing."""
        self._note(step.before)
        mutations, given = self._before_solve()
        self.mirror.load(step.reached.state)
        self._after_solve(mutations, given, step.by_hand, step.contacts)
        self._note(step.after)
        self.mirror.load(step.reached.state)
        self._return_to(step.reached)

    def arrive_at(self, state: Arrays) -> RunState:
        """Finish a step that another process solved, and that ended in this state."""
        self.mirror.load(state)
        self.clock.step += 1
        self._filed = 0
        with self._stopping_on_error():
            self._arrive()
        return self._moment()

    def signal(self, name: str, world: int | None = None) -> Signal:
        """Find a signal, or raise `InputError`. `world` narrows labels that name none with `@`."""
        return self._signals.find(self, name, world)

    def log(self, name: str, value: ArrayLike, world: int | None = None) -> None:
        """Give the signal `log:NAME` a number or an array, which holds until it is logged again."""
        self._logbook.log(name, value, world if self.geometry.world_count > 1 else None)

    @property
    def scene(self) -> Scene:
        return self._scene

    @property
    def logged(self) -> Logged:
        return self._logbook.logged

    @property
    def metric_units(self) -> Mapping[str, str]:
        return self.recorder.units

    def read(self, name: str) -> NDArray[Any]:
        return self.mirror.read(name)

    def start_coordinates(self) -> NDArray[Any]:
        """Return `joint_q` as it was built, with the present edits of where bodies start."""
        q = self.mirror.built("joint_q").copy()
        for edit in self.editor.plan({}, self.settings):
            if edit.array == "joint_q":
                q[edit.indices] = edit.values
        return q

    def energy(self) -> float:
        return self.stage.energy()

    def metric(self, name: str) -> Floats:
        """A metric's present value in each world. A scene that is not copied has one value."""
        if name not in self.measurable:
            if name in self.recorder.units:
                raise InputError(f"this saved run holds no code to measure {name!r} with")
            raise InputError(f"there is no metric {name!r}{suggest(name, self.recorder.units)}")
        try:
            return self._measured(name)
        except SceneError as error:
            raise InputError(str(error)) from error

    def extremes(self, so_far: bool = False) -> Mapping[str, Extremes]:
        """Return each metric's extremes in all worlds, over the branch or only `so_far`.

        They are those of the samples, and of the present state where that is later than the last.
        """
        recorder = self.recorder.until(self.clock.time) if so_far else self.recorder
        sampled = float(recorder.samples().time[-1:].sum())
        present: dict[str, Floats] = {}
        if self.stopped is None and sampled < self.clock.time:
            with self._stopping_on_error():
                present = {name: self._measured(name) for name in self.measurable}
        table = recorder.by_world
        if table is None:
            table = table_in(self.stage.memory, len(recorder.units), self._copies)
        table = table[: table["time"].searchsorted(sampled, "right")]

        extremes = {}
        for column, (name, own) in enumerate(recorder.extremes.items(), start=1):
            if name not in self.measurable and (self._has_stepped or math.isnan(own.last)):
                extremes[name] = Extremes(own.first, math.nan, math.nan, math.nan)
                continue
            values = table["values"][:, column]
            extremes[name] = own.including(float(present[name][0])) if name in present else own
            if self._copies > 1:
                now = np.broadcast_to(present.get(name, np.nan), (1, self._copies))
                extremes[name] = extremes[name].across(np.concatenate([values, now]))
        return extremes

    def _idle_steps(self, most: int) -> int:
        """Count the steps after this one, up to `most`, ahead of which the host has no work."""
        if not most or self.dragger.is_busy or self.overflowed or self.engine.timer.on:
            return 0
        most = min(most, self.engine.most_at_once - 1, self.clock.steps_to_frame - 1)
        return most and int(min(most, *(source.idle_steps(self) for source in self._sources)))

    def _note(self, mutations: Iterable[Mutation]) -> None:
        for mutation in mutations:
            if isinstance(mutation, Write | ModelEdit):
                self.mirror.repeat(mutation)
                continue
            if isinstance(mutation, Configure):
                known = len(self.mirror.journal)
                self.editor.make(self.editor.plan(self.settings, mutation.settings))
                del self.mirror.journal[known:]
                self._adopt(mutation.settings)
            self.mirror.journal.append(mutation)

    def _adopt(self, settings: Settings) -> None:
        self.settings = settings
        self.clock.dt = _dt(settings)
        self.stage.values = _controls(self._scene, settings)

    def _moment(self) -> RunState:
        return RunState(
            self.clock.reading(),
            self.mirror.read_state(),
            dict(self.stage.memory),
            self.dragger.state(),
            self.overflowed,
            self.stopped,
            self.logged,
        )

    def _return_to(self, moment: RunState) -> None:
        self.clock.set(moment.clock)
        self.stage.memory = dict(moment.memory)
        self.dragger.restore(moment.dragger)
        self._logbook.restore(moment.logged)
        self.overflowed, self.stopped = moment.overflowed, moment.stopped
        self._filed, self._step_times = len(self.mirror.journal), []

    def _file(self) -> tuple[Mutation, ...]:
        self._filed = len(self.mirror.journal)
        return tuple(self.mirror.journal)

    def _before_solve(self) -> tuple[tuple[Mutation, ...], Arrays]:
        mutations, self.mirror.journal = tuple(self.mirror.journal), []
        return mutations, self.mirror.changed()

    def _after_solve(
        self, mutations: tuple[Mutation, ...], given: Arrays, by_hand: bool, contacts: Packed
    ) -> None:
        solved = self.mirror.read_state()
        self.solve = LastSolve(
            self.settings, self.clock.dt, by_hand, mutations, given, solved, contacts
        )
        self.has_solved = True
        self.overflowed |= self.engine.outcome.overflow

    def _forget_solve(self) -> None:
        arrays = self.mirror.changed()
        self.solve = LastSolve(self.settings, self.clock.dt, False, (), arrays, arrays, NO_CONTACTS)
        self.has_solved = False

    @contextmanager
    def _stopping_on_error(self) -> Iterator[None]:
        try:
            yield
        except SceneError as error:
            self.stopped = Stop(self.clock.step, str(error), traceback=error.traceback)

    def _arrive(self) -> None:
        self.stopped = self._non_finite(max(self.clock.step - 1, 0))
        while self.stopped is None and self.clock.frame_is_due:
            self.clock.frame += 1
            written = len(self.mirror.journal)
            for source in self._sources:
                source.on_frame(self)
            if len(self.mirror.journal) != written:
                self.stopped = self._non_finite(self.clock.step)
            if self.stopped is None:
                self._sample()

    def _lost_since(self, earlier: Arrays) -> list[int]:
        solved = self.solve.solved
        if self.geometry.world_count == 1 or np.isfinite(solved["body_qd"]).all():
            return []
        lost = world_index(self.geometry).not_finite
        return list(np.flatnonzero(lost(solved) & ~lost(earlier)).tolist())

    def _non_finite(self, step: int) -> Stop | None:
        """Return a stop if no world is finite. While one is, the run goes on for its sake."""
        for name, what in (("body_qd", "velocity"), ("body_q", "pose")):
            values = self.mirror.read(name)
            if math.isfinite(np.vdot(values, values)):  # the quickest way to see that all are
                continue
            finite = np.isfinite(values)
            if np.count_nonzero(finite) < finite.size:  # `all` takes four times as long
                worlds = world_index(self.geometry)
                if not worlds.is_all(worlds.not_finite(self.mirror.read_state())):
                    return None
                body = int(np.argmin(finite.all(axis=1)))
                label = self.geometry.bodies.label[body]
                return Stop(step, f"the {what} of body {label!r} is not finite", body)
        return None

    def _measured(self, name: str) -> Floats:
        if (metric := self.measurable.get(name)) is None:
            return np.full(1, np.nan)
        try:
            if isinstance(metric, WorldMetric):
                return metric.by_world(self.stage)
            return np.array([float(metric.measure(self.stage))])
        except Exception as error:
            raise SceneError(f"the metric {name!r} failed: {one_line(error)}") from error

    def _sample(self) -> None:
        self.engine.timer.enter("metrics")
        outcome, busy = self.engine.outcome, self._step_times
        metrics = {name: self._measured(name) for name in self.recorder.units}
        if self._copies > 1:
            residuals = world_residuals(self.stage, self._copies, outcome.overflow)
            residuals = residuals if self.has_residuals else np.full(self._copies, np.nan)
            self.recorder.by_world = add_row(self.stage, residuals, list(metrics.values()))
        self.recorder.add(
            {name: float(values[0]) for name, values in metrics.items()},
            time=self.clock.time,
            poses=self.mirror.read("body_q"),
            joint_q=self.mirror.read("joint_q"),
            joint_qd=self.mirror.read("joint_qd"),
            awake=self.engine.awake() if self.clock.step else True,
            residual=outcome.residual,
            penetration=outcome.penetration,
            energy=self.stage.energy(),
            step_time=sum(busy) / len(busy) if busy else self.engine.step_time,
        )
        self._step_times = []


def _controls(scene: Scene, settings: Settings) -> Values:
    return MappingProxyType({control.name: settings[control.name] for control in scene.controls})


def _dt(settings: Settings) -> float:
    dt = settings["dt"]
    assert isinstance(dt, float)
    return dt
