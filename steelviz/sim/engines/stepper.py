"""A Steel solver and Newton's collision pipeline as an engine, stepped as captured graphs."""

import time
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import newton
import numpy as np
import warp as wp
from numpy.typing import NDArray

from steelviz.sim.data.geometry import Geometry
from steelviz.sim.engines.carried_worlds import WantedWorlds
from steelviz.sim.engines.collider import Collider, check_memory
from steelviz.sim.engines.engine import (
    Approximation,
    Engine,
    EngineCheckpoint,
    EngineKind,
    IdleSteps,
    SoundSteps,
    StepOutcome,
)
from steelviz.sim.engines.phase_timer import PhaseTimer
from steelviz.sim.engines.steel_approximations import approximations
from steelviz.sim.engines.steel_solver import SteelSolver
from steelviz.sim.engines.warmup import compiling
from steelviz.sim.model.collision_filters import contact_pairs, filters_in
from steelviz.sim.recording.step_log import LoggedSteps, StepLog
from steelviz.sim.settings.options import Settings, check_capacities, refusals
from steelviz.sim.state import contact_table
from steelviz.sim.state.contact_table import Packed
from steelviz.sim.state.graphs import captured
from steelviz.sim.state.host_mirror import STATE, Arrays, HostMirror
from steelviz.sim.state.transfer import host_view
from steelviz_solver import OPTIONS, RowDetail, StepReport, Value
from steelviz_solver.row_log import RowLog

_AWAKE = "body_awake"
_RESIDUAL = "solver_residual"
_FLAGS = "constraint_overflow"
# The solver would print from the device to standard output. A run reports overflow itself.
_WITHHELD = {"warn_constraint_overflow": False}
_MOST_GRAPHS = 8


@dataclass(frozen=True, kw_only=True)
class SteelKind(EngineKind):
    """Describes a Steel engine by the few things in which our solver and Newton's differ."""

    observables: frozenset[str]
    new_solver: Callable[..., SteelSolver]  # from a model and options
    configure: Callable[[Any, Mapping[str, Value]], None]  # all of these options, or none
    cut_worlds: Callable[[Arrays, WantedWorlds], Arrays]  # from a checkpoint, or `ValueError`
    notes: Callable[[Any], tuple[str, ...]] = lambda _: ()
    row_log: Callable[[Any], RowLog] | None = None  # of a solver that can keep several steps' rows
    # From the solver and the arguments of its `step`: the modules that such a step launches.
    step_modules: Callable[..., Sequence[wp.Module]] = lambda *_, **__: ()
    has_uneven_friction: bool = False
    missing_options: frozenset[str] = frozenset()  # those that only our solver has on this device
    # A step starts cold when it is given another `Contacts` object. This says: in a graph too.
    tells_captured_buffers_apart: bool = False
    set_in_place: Callable[[Any, bool], None] = lambda *_: None  # for `step_in_place`
    # For a solver that writes to its input state: that state, as the last step left it.
    input_state: Callable[[Any], newton.State] | None = None
    # For a solver that restores arrays unchecked: (a file's, sound ones, model, contact room).
    check_arrays: Callable[[Arrays, Arrays, newton.Model, int], Arrays] | None = None

    def new_engine(
        self, mirror: HostMirror, geometry: Geometry, settings: Settings, observables: Sequence[str]
    ) -> Engine:
        return SteelEngine(self, mirror, geometry, settings, observables)

    def approximations(self, settings: Settings) -> Sequence[Approximation]:
        return approximations(settings)


class _Detection(NamedTuple):
    """The settings that a collision pipeline is built with."""

    capacity: Any
    matching: Any
    filters: tuple[tuple[str, bool], ...]


@dataclass
class _Ahead:
    """Steps that were launched together."""

    steps: LoggedSteps
    traced: int  # the one that was, or -1
    next: int = 0  # to be handed out


class SteelEngine(Engine):
    def __init__(
        self,
        kind: SteelKind,
        mirror: HostMirror,
        geometry: Geometry,
        settings: Settings,
        observables: Sequence[str],
    ) -> None:
        self.kind, self.has_uneven_friction = kind, kind.has_uneven_friction
        self._can_explain = False
        self.timer = PhaseTimer(mirror.model.device)
        self.mirror, self._geometry = mirror, geometry
        self._observed = {*observables, _AWAKE}
        self._graphs: dict[Hashable, Callable[[], object]] = {}
        self._ahead: _Ahead | None = None
        self._rows: tuple[RowLog, Callable[[], object]] | None = None  # with its graph
        self._is_sound = True  # the last step
        self._logged: Arrays = {}  # by the last step
        self._rooms: dict[_Detection, int] = {}
        self._flagged = False  # the solver's own flag, which stays up until a reset
        self._options = _solver_options(settings)
        self._detection = self._detection_for(settings)
        mirror.flush()
        with refusals():
            self._check_capacities(settings)
            self._solver = kind.new_solver(mirror.model, **self._options)
            kind.set_in_place(self._solver, bool(settings["step_in_place"]))
            self._observed |= {_RESIDUAL} & kind.observables
            self._detect_with(self._new_collider(settings))
        self._no_rows: StepReport = self._solver.report()
        self._report: StepReport | None = self._no_rows

    @property
    def solver(self) -> SteelSolver:
        """The solver, for reading only, since history would not record a change made through it."""
        self._catch_up()
        return self._solver

    @property
    def can_explain(self) -> bool:
        return self._can_explain

    @property
    def last_contacts(self) -> Packed:
        self._catch_up()
        return self._collider.packer.read()

    @property
    def most_at_once(self) -> int:
        """Only the solver itself can tell a residual that it does not log, or a second overflow."""
        if self._flagged or not self._is_sound or _RESIDUAL not in self._observed:
            return 1
        rows = self._row_log()
        return self._log.most if rows is None else min(self._log.most, rows[0].most)

    @property
    def is_ahead(self) -> bool:
        return self._ahead is not None

    @property
    def remembers_contacts(self) -> bool:
        return self._collider.remembers

    def change(self, settings: Settings) -> None:
        self._keep_last_step()
        options, detection = _solver_options(settings), self._detection_for(settings)
        changes = {name: value for name, value in options.items() if value != self._options[name]}
        self.mirror.flush()
        with refusals():  # all that can refuse comes ahead of all that is kept
            self._check_capacities(settings)
            collider = None if detection == self._detection else self._new_collider(settings)
            if changes:
                self.kind.configure(self._solver, changes)
        self.kind.set_in_place(self._solver, bool(settings["step_in_place"]))
        self._options, self._detection = options, detection
        if collider is not None:
            self._detect_with(collider)

    def detects_as(self, settings: Settings) -> bool:
        return self._detection_for(settings) == self._detection

    def contact_room(self, settings: Settings) -> int:
        detection = self._detection_for(settings)
        if detection not in self._rooms:
            collider = self._collider if self.detects_as(settings) else self._new_collider(settings)
            self._rooms[detection] = int(collider.contacts.rigid_contact_max)
        return self._rooms[detection]

    def observe(self, kinds: Iterable[str]) -> None:
        if not self._observed.issuperset(kinds):
            self._observed.update(kinds)
            self._detect_with(self._collider)

    def warm_up(self, dt: float) -> None:
        """Capture the graphs that the first step would otherwise have to capture."""
        self.mirror.flush()
        self._graph(dt, trace=False)
        self._collider.ready()

    def step(self, dt: float, trace: bool, record: bool, given: Packed | None = None) -> Packed:
        """Collide, unless contacts are `given`, and solve. With `record`, return the contacts."""
        ahead = self._ahead or self._take(dt, 1, trace, record, given)
        steps, step = ahead.steps, ahead.next
        ahead.next += 1
        self._ahead = ahead if ahead.next < steps.count else None
        contacts = steps.contacts(step) if given is None else given
        self._solved(steps, step, contacts, step == ahead.traced)
        return contacts

    def step_ahead(self, dt: float, count: int, trace: bool, record: bool) -> None:
        self._ahead = self._take(dt, count, trace, record, given=None)

    def idle_steps(self) -> IdleSteps:
        assert self._ahead is not None
        steps = self._ahead.steps
        self._ahead.next = count = min(steps.sound, steps.count - 1)
        states = zip(*steps.stacked(STATE, count).values(), strict=False)
        depths = contact_table.deepest_of_each(steps.heads[:count])
        return IdleSteps(
            [dict(zip(STATE, state, strict=False)) for state in states],
            steps.first_contacts(count),
            list(map(StepOutcome, steps.greatest(_RESIDUAL, count), depths)),
        )

    def step_again(self, dt: float, trace: bool, contacts: Packed, collide: bool) -> None:
        self.mirror.flush()
        graph = self._graph(dt, trace)
        if collide:
            self._collider.collide()
        self._collider.packer.unpack(contacts)
        self._log.clear()
        graph()
        self._solved(self._log.drain(1, with_contacts=False), 0, contacts, trace)

    def report(self, anew: bool = False) -> StepReport:
        if self.unsolved is not None and (report := self.unsolved.report()) is not None:
            return report
        self._catch_up()
        if anew:
            return self._solver.report()
        if self._report is None:
            self._report = self._solver.report()
        return self._report

    def sound_rows(self) -> NDArray[np.void] | None:
        is_in_scratch = self._report is None and self.unsolved is None and self._ahead is None
        if not (is_in_scratch and self._is_sound) or (rows := self._row_log(anyway=True)) is None:
            return None
        log, append = rows
        log.clear()
        append()
        return None if (logged := log.read(1)) is None else logged[0]

    def explain(self, index: int) -> RowDetail:
        self._catch_up()
        return self._solver.explain(index)

    def solver_stages(self, dt: float) -> dict[str, float]:
        """Time the solver's stages. The result is empty for Newton's solver, which cannot."""
        if not hasattr(self._solver, "profile"):
            return {}
        self._catch_up()
        mirror = self.mirror
        return dict(self._solver.profile(mirror.state, mirror.control, self._collider.contacts, dt))

    def notes(self) -> tuple[str, ...]:
        return self.kind.notes(self._solver)

    def awake(self) -> NDArray[np.bool_]:
        return self.observable(_AWAKE)

    def observable(self, kind: str) -> NDArray[Any]:
        if kind not in self._observed:
            raise LookupError(f"{kind!r} is not among the scene's observables")
        if self.unsolved is not None and (values := self.unsolved.observable(kind)) is not None:
            return values
        self._catch_up()
        if kind in self._logged:
            return np.array(self._logged[kind])
        return host_view(getattr(self._observables, kind)).copy()

    def on_model_changed(self, flags: int, worlds: NDArray[np.bool_] | None) -> None:
        self._keep_last_step()
        self.mirror.flush()
        mask = None if worlds is None else self._on_device(worlds)
        self._solver.notify_model_changed(flags, world_mask=mask)

    def on_worlds_reset(self, worlds: NDArray[np.bool_]) -> None:
        self._keep_last_step()
        self.mirror.flush()
        mask = self._on_device(worlds)
        self._solver.reset(self.mirror.state, world_mask=None if worlds.all() else mask)
        self._collider.forget(mask)
        self._flagged = self._read_flag()

    def checkpoint(self) -> EngineCheckpoint:
        self._catch_up()
        observables = {kind: self.observable(kind) for kind in self._observed}
        return EngineCheckpoint(self._solver.checkpoint(), observables, self._collider.checkpoint())

    def restore(self, settings: Settings, carried: EngineCheckpoint | None) -> None:
        self._report, self._logged = self._no_rows, {}
        self._ahead, self._is_sound = None, True
        self.change(settings)
        if carried is None:
            self._solver.notify_model_changed(newton.ModelFlags.ALL)
            self._solver.reset(self.mirror.state)
        else:
            self._solver.restore(carried.solver)
            for kind, values in carried.observables.items():
                getattr(self._observables, kind).assign(values)
        if carried is None or not carried.collider:
            self._collider.forget(None)
        else:
            self._collider.restore(carried.collider)
        self._flagged = self._read_flag()
        self.outcome = StepOutcome()

    def actuator_states(self) -> NDArray[Any]:
        start, own = super().actuator_states(), self.solver.checkpoint().get("actuators")
        return start if own is None else np.where(own["has_started"][:, None], own["values"], start)

    def checked(
        self, carried: EngineCheckpoint, settings: Settings, cold: Callable[[], EngineCheckpoint]
    ) -> EngineCheckpoint:
        check_memory(carried.collider)
        if (check := self.kind.check_arrays) is None:
            return carried
        sound, room = cold().solver, self.contact_room(settings)
        return carried._replace(solver=check(carried.solver, sound, self.mirror.model, room))

    def _catch_up(self) -> None:
        if self.unsolved is not None:
            self.unsolved.catch_up()

    def _take(
        self, dt: float, count: int, trace: bool, record: bool, given: Packed | None
    ) -> _Ahead:
        """Launch steps one after another, and then read all that they have logged."""
        self.mirror.flush()
        packer = self._collider.packer
        graphs = [self._graph(dt, trace=False)] * (count - 1) if count > 1 else []
        graphs.append(self._graph(dt, trace) if trace or not graphs else graphs[0])
        collide = self._collider.ready() if given is None else partial(packer.unpack, given)
        log, enter, rows = self._log, self.timer.enter, self._row_log()
        if rows is not None:
            rows[0].clear()
        start, taken = time.perf_counter(), 0
        log.clear()
        for graph in graphs:
            if taken and not record and log.sound_steps() < taken:
                break
            if taken and rows is not None:
                rows[1]()
            enter("collision")
            collide()
            enter("solver")
            graph()
            taken += 1
        enter("history")
        steps = log.drain(taken, record and given is None)
        self.step_time = (time.perf_counter() - start) / taken
        self.sound_steps = None if rows is None else self._with_rows(steps, *rows)
        return _Ahead(steps, count - 1 if trace else -1)

    def _row_log(self, anyway: bool = False) -> tuple[RowLog, Callable[[], object]] | None:
        """Return the solver's log of rows and the graph that adds to it, if rows are wanted."""
        if not (self.logs_rows or anyway) or self.kind.row_log is None:
            return None
        log = self.kind.row_log(self._solver)
        if self._rows is None or self._rows[0] is not log:
            self._rows = log, captured(self.mirror.model.device, log.append)
        return self._rows

    def _with_rows(
        self, steps: LoggedSteps, log: RowLog, append: Callable[[], object]
    ) -> SoundSteps | None:
        """Read the rows of the sound steps. Those of the last step have yet to be logged."""
        if not steps.sound:
            return None
        append()
        if (rows := log.read(steps.sound)) is None:
            return None
        return SoundSteps(steps.stacked(STATE, steps.sound), *rows)

    def _solved(self, steps: LoggedSteps, step: int, contacts: Packed, traced: bool) -> None:
        logged, self._is_sound = steps.arrays(step), step < steps.sound
        self._report, self._can_explain, self._logged = None, traced, logged
        self.mirror.stepped({name: logged[name] for name in STATE})
        flagged = not self._is_sound and bool(np.count_nonzero(logged[_FLAGS]))
        if _RESIDUAL in logged:
            residual = np.maximum.reduce(logged[_RESIDUAL], initial=0.0)
        else:
            residual = self.report().rows.residual.max(initial=0.0)
        overflow = contact_table.found(contacts) > self._collider.contacts.rigid_contact_max or (
            flagged and (not self._flagged or self._has_dropped())
        )
        self._flagged = flagged
        self.outcome = StepOutcome(float(residual), contact_table.deepest(contacts), overflow)

    def _has_dropped(self) -> bool:
        """Whether the last step dropped anything. It checks the usage first, which is cheaper."""
        usage = self._solver.usage() if self._report is None else self._report.usage
        return (
            any((use.needed > use.limit).any() for use in usage) or len(self.report().dropped) > 0
        )

    def _keep_last_step(self) -> None:
        """Read the last step's report, ahead of a call that may clear it."""
        self.report()
        self._can_explain = False

    def _check_capacities(self, settings: Settings) -> None:
        model = self.mirror.model
        check_capacities(settings, model.world_count, model.device.is_cpu)

    def _on_device(self, worlds: NDArray[np.bool_]) -> wp.array:
        return wp.array(worlds, dtype=wp.bool, device=self.mirror.model.device)

    def _read_flag(self) -> bool:
        return bool(np.count_nonzero(host_view(self._solver.constraint_overflow)))

    def _detection_for(self, settings: Settings) -> _Detection:
        matching = settings["contact_matching"]
        sleeping_forces = settings["enable_sleeping"] and "contact_f" in self._observed
        if matching == "disabled" and (settings["contact_warmstart"] or sleeping_forces):
            matching = "latest"
        return _Detection(settings["rigid_contact_max"], matching, filters_in(settings))

    def _new_collider(self, settings: Settings) -> Collider:
        capacity, matching, filters = self._detection_for(settings)
        pairs = contact_pairs(self.mirror, self._geometry, settings) if filters else None
        return Collider(self.mirror, capacity, matching, pairs)

    def _detect_with(self, collider: Collider) -> None:
        self._collider = collider
        self._solver.reserve_contacts(collider.contacts.rigid_contact_max)
        self._observables = self._solver.observables(self._observed, contacts=collider.contacts)
        self._log = StepLog(self._outputs(), collider.packer.table, _FLAGS)
        self._logged = {}
        self._graphs.clear()

    def _outputs(self) -> dict[str, wp.array]:
        """Return the arrays that the host needs of every step."""
        kinds = (_RESIDUAL, _AWAKE) if _RESIDUAL in self._observed else ()
        return {
            **{name: getattr(self.mirror.state, name) for name in STATE},
            **{kind: getattr(self._observables, kind) for kind in kinds},
            _FLAGS: self._solver.constraint_overflow,
        }

    def _graph(self, dt: float, trace: bool) -> Callable[[], object]:
        if trace != self._solver.tracing:
            with refusals():
                self._solver.tracing = trace
        key = (self._solver.capture_key, dt)
        if key not in self._graphs:
            if len(self._graphs) == _MOST_GRAPHS:
                del self._graphs[next(iter(self._graphs))]
            self._graphs[key] = self._capture(dt)
        return self._graphs[key]

    def _capture(self, dt: float) -> Callable[[], object]:
        state, control, contacts = self.mirror.state, self.mirror.control, self._collider.contacts
        arguments, device = (state, state, control, contacts, dt), self.mirror.model.device
        modules = self.kind.step_modules(self._solver, *arguments, observables=self._observables)
        slowest, beside = self._collider.modules()
        with compiling([*beside, *modules], device, own=slowest) as is_cold:
            if is_cold:  # compiles the rest of Newton's collision kernels
                self._collider.ready()

        def step() -> None:
            self._solver.step(*arguments, observables=self._observables)
            self._log.append(self._outputs())

        return captured(device, step)


def _solver_options(settings: Settings) -> dict[str, Any]:
    return {name: settings[name] for name in OPTIONS} | _WITHHELD
