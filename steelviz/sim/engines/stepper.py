"""A solver and the collision pipeline behind one small class, stepped as captured graphs."""

import time
from collections.abc import Hashable, Iterable, Sequence
from typing import Any, NamedTuple

import newton
import numpy as np
import warp as wp
from numpy.typing import NDArray

import steelviz_solver
from steelviz.sim.data.geometry import Geometry
from steelviz.sim.engines.collider import Collider
from steelviz.sim.engines.phase_timer import PhaseTimer
from steelviz.sim.engines.registry import ENGINES, SolverKind
from steelviz.sim.model.collision_filters import contact_pairs, filters_in
from steelviz.sim.settings.options import Settings, check_capacities, refusals
from steelviz.sim.state import contact_table
from steelviz.sim.state.contact_table import Packed
from steelviz.sim.state.host_mirror import Arrays, HostMirror
from steelviz.sim.state.mutations import Notify, ResetWorlds
from steelviz.sim.state.transfer import host_view
from steelviz_solver import OPTIONS, RowDetail, StepReport

__all__ = ["AWAKE", "ENGINES", "Engine", "EngineCheckpoint", "StepOutcome"]

AWAKE = "body_awake"

_RESIDUAL = "solver_residual"
# The solver would print from the device to standard output. A run reports overflow itself.
_WITHHELD = {"warn_constraint_overflow": False}
_MOST_GRAPHS = 8


class StepOutcome(NamedTuple):
    """How well a step went."""

    residual: float  # m/s or rad/s, of the worst row
    penetration: float  # m, of the deepest contact
    overflow: bool  # it dropped rows or contacts


class EngineCheckpoint(NamedTuple):
    """All that an engine takes from one step to the next."""

    solver: Arrays
    observables: Arrays
    collider: Arrays  # empty where it is not known


class _Detection(NamedTuple):
    """The settings that a collision pipeline is built with."""

    capacity: Any
    matching: Any
    filters: tuple[tuple[str, bool], ...]


class Engine:
    """Steps the state of a store in place."""

    def __init__(
        self,
        kind: SolverKind,
        store: HostMirror,
        geometry: Geometry,
        settings: Settings,
        observables: Sequence[str],
    ) -> None:
        self.kind = kind
        self.step_time = 0.0  # s of the clock that the last step took
        self.outcome = StepOutcome(0.0, 0.0, False)
        self.can_explain = False  # the last step was traced, and the solver is as it left it
        self.watch = PhaseTimer(store.model.device)
        self._store, self._geometry = store, geometry
        self._observed = {*observables, AWAKE}
        self._graphs: dict[Hashable, wp.Graph] = {}
        self._rooms: dict[_Detection, int] = {}
        self._flagged = False  # the solver's own flag, which stays up until a reset
        self._options = _solver_options(settings)
        self._detection = self._detection_for(settings)
        store.flush()
        with refusals():
            self._check_capacities(settings)
            self._solver = kind.new(store.model, **self._options)
            self._observed |= {_RESIDUAL} & set(self._solver.SUPPORTED_OBSERVABLES)
            self._detect_with(self._new_collider(settings))
        self._no_rows: StepReport = self._solver.report()
        self._report: StepReport | None = self._no_rows

    @property
    def solver(self) -> Any:
        """For reading only: history would not know of a change."""
        return self._solver

    @property
    def last_contacts(self) -> Packed:
        return self._collider.packer.read(whole=True)

    @property
    def remembers_contacts(self) -> bool:
        return self._collider.remembers

    def change(self, settings: Settings) -> None:
        """Take other settings, all of them or none. The state is kept."""
        self._keep_last_step()
        options, detection = _solver_options(settings), self._detection_for(settings)
        changes = {name: value for name, value in options.items() if value != self._options[name]}
        self._store.flush()
        with refusals():  # all that can refuse comes ahead of all that is kept
            self._check_capacities(settings)
            collider = None if detection == self._detection else self._new_collider(settings)
            if changes:
                self.kind.configure(self._solver, changes)
        self._options, self._detection = options, detection
        if collider is not None:
            self._detect_with(collider)

    def detects_as(self, settings: Settings) -> bool:
        """Whether its pipeline is of the kind that these settings ask for."""
        return self._detection_for(settings) == self._detection

    def contact_room(self, settings: Settings) -> int:
        """How many contacts a step can have under these settings."""
        detection = self._detection_for(settings)
        if detection not in self._rooms:
            collider = self._collider if self.detects_as(settings) else self._new_collider(settings)
            self._rooms[detection] = int(collider.contacts.rigid_contact_max)
        return self._rooms[detection]

    def observe(self, kinds: Iterable[str]) -> None:
        """Fill these observables too, from the next step on."""
        if not self._observed.issuperset(kinds):
            self._observed.update(kinds)
            self._detect_with(self._collider)

    def ready(self, dt: float) -> None:
        """Capture now what the first step would."""
        self._store.flush()
        self._collider.ready()
        self._graph(dt, trace=False)

    def step(self, dt: float, trace: bool, record: bool, given: Packed | None = None) -> Packed:
        """Collide, unless contacts are `given`, and solve. With `record`, return the contacts."""
        self._store.flush()
        if given is None:
            self._collider.ready()
        graph = self._graph(dt, trace)
        start = time.perf_counter()
        self.watch.enter("collision")
        if given is None:
            self._collider.collide()
        else:
            self._collider.packer.unpack(given)
        self.watch.enter("solver")
        wp.capture_launch(graph)
        flagged = self._read_flag()  # waits for the device
        self.watch.enter("history")
        self.step_time = time.perf_counter() - start
        contacts = self._collider.packer.read(record) if given is None else given
        self._solved(contacts, flagged, trace)
        return contacts

    def step_again(self, dt: float, trace: bool, contacts: Packed, collide: bool) -> None:
        """Solve with recorded contacts. To `collide` as well readies the pipeline to go on."""
        self._store.flush()
        graph = self._graph(dt, trace)
        if collide:
            self._collider.collide()
        self._collider.packer.unpack(contacts)
        wp.capture_launch(graph)
        self._solved(contacts, self._read_flag(), trace)

    def report(self) -> StepReport:
        """The rows and capacities of the last step."""
        if self._report is None:
            self._report = self._solver.report()
        return self._report

    def explain(self, index: int) -> RowDetail:
        detail: RowDetail = self._solver.explain(index)
        return detail

    def solver_stages(self, dt: float) -> dict[str, float]:
        """The seconds of each stage of a step from here, which is not kept. Newton's tells none."""
        if not hasattr(self._solver, "profile"):
            return {}
        store = self._store
        return dict(self._solver.profile(store.state, store.control, self._collider.contacts, dt))

    def notes(self) -> tuple[str, ...]:
        return self.kind.notes(self._solver)

    def newton_differences(self, settings: Settings) -> list[str]:
        self._store.flush()
        options = {name: settings[name] for name in OPTIONS}
        return steelviz_solver.newton_differences(self._store.model, options)

    def observable(self, kind: str) -> NDArray[Any]:
        if kind not in self._observed:
            raise LookupError(f"{kind!r} is not among the scene's observables")
        return host_view(getattr(self._observables, kind)).copy()

    def notify(self, flags: int, worlds: NDArray[np.bool_] | None = None) -> None:
        """Tell the solver of an edit of the model, in all worlds or in these."""
        self._keep_last_step()
        self._store.flush()
        mask = None if worlds is None else self._on_device(worlds)
        self._solver.notify_model_changed(int(flags), world_mask=mask)
        self._store.journal.append(Notify(int(flags), worlds))

    def forget(self, worlds: NDArray[np.bool_]) -> None:
        """Clear what is remembered of these worlds. The mask's last entry is for world -1."""
        self._keep_last_step()
        self._store.flush()
        mask = self._on_device(worlds)
        self._solver.reset(self._store.state, world_mask=mask)
        self._collider.forget(mask)
        self._flagged = self._read_flag()
        self._store.journal.append(ResetWorlds(worlds))

    def checkpoint(self) -> EngineCheckpoint:
        observables = {kind: self.observable(kind) for kind in self._observed}
        return EngineCheckpoint(self._solver.checkpoint(), observables, self._collider.checkpoint())

    def restore(self, settings: Settings, carried: EngineCheckpoint | None) -> None:
        """Go back to a checkpoint that was taken under these settings; with none, start cold."""
        self._report = self._no_rows
        self.change(settings)
        if carried is None:
            self._solver.notify_model_changed(newton.ModelFlags.ALL)
            self._solver.reset(self._store.state)
        else:
            self._solver.restore(carried.solver)
            for kind, values in carried.observables.items():
                getattr(self._observables, kind).assign(values)
        if carried is None or not carried.collider:
            self._collider.forget(None)
        else:
            self._collider.restore(carried.collider)
        self._flagged = self._read_flag()
        self.outcome = StepOutcome(0.0, 0.0, False)

    def _solved(self, contacts: Packed, flagged: bool, traced: bool) -> None:
        self._report, self.can_explain = None, traced
        self._store.stepped()
        if _RESIDUAL in self._observed:
            residual = host_view(self._observables.solver_residual).max(initial=0.0)
        else:
            residual = self.report().rows.residual.max(initial=0.0)
        overflow = contact_table.found(contacts) > self._collider.contacts.rigid_contact_max or (
            flagged and (not self._flagged or self._has_dropped())
        )
        self._flagged = flagged
        self.outcome = StepOutcome(float(residual), contact_table.deepest(contacts), overflow)

    def _has_dropped(self) -> bool:
        """Full buffers are far cheaper to read than the rows."""
        usage = self._solver.usage() if self._report is None else self._report.usage
        return (
            any((use.needed > use.limit).any() for use in usage) or len(self.report().dropped) > 0
        )

    def _keep_last_step(self) -> None:
        """Read what the solver tells of the last step, ahead of a call that may clear it."""
        self.report()
        self.can_explain = False

    def _check_capacities(self, settings: Settings) -> None:
        model = self._store.model
        check_capacities(settings, model.world_count, model.device.is_cpu)

    def _on_device(self, worlds: NDArray[np.bool_]) -> wp.array:
        return wp.array(worlds, dtype=wp.bool, device=self._store.model.device)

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
        pairs = contact_pairs(self._store, self._geometry, settings) if filters else None
        return Collider(self._store, capacity, matching, pairs)

    def _detect_with(self, collider: Collider) -> None:
        self._collider = collider
        self._solver.reserve_contacts(collider.contacts.rigid_contact_max)
        self._observables = self._solver.observables(self._observed, contacts=collider.contacts)
        self._graphs.clear()

    def _graph(self, dt: float, trace: bool) -> wp.Graph:
        if trace != self._solver.tracing:
            with refusals():
                self._solver.tracing = trace
        key = (self._solver.capture_key, dt)
        if key not in self._graphs:
            if len(self._graphs) == _MOST_GRAPHS:
                del self._graphs[next(iter(self._graphs))]
            self._graphs[key] = self._capture(dt)
        return self._graphs[key]

    def _capture(self, dt: float) -> wp.Graph:
        state, control, contacts = self._store.state, self._store.control, self._collider.contacts
        with wp.ScopedCapture(device=self._store.model.device) as capture:
            self._solver.step(state, state, control, contacts, dt, observables=self._observables)
        return capture.graph


def _solver_options(settings: Settings) -> dict[str, Any]:
    return {name: settings[name] for name in OPTIONS} | _WITHHELD
