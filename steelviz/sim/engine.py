"""The solver and the collision pipeline behind one small class, stepped as a captured graph."""

import time
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Any

import newton
import numpy as np
import warp as wp
from numpy.typing import NDArray

from steelviz.sim.settings import Settings, refusals
from steelviz.sim.store import Store
from steelviz_solver import OPTIONS, SolverSteel, StepReport

AWAKE = "body_awake"

# The solver would print from the device to standard output. A run reports overflow itself.
_WITHHELD = {"warn_constraint_overflow": False}
_MOST_GRAPHS = 8


@dataclass(frozen=True)
class _Detection:
    """The settings that a collision pipeline is built with."""

    capacity: Any
    matching: Any


class Engine:
    """Steps the state of a store in place."""

    def __init__(self, store: Store, settings: Settings, observables: Sequence[str]) -> None:
        self.step_time = 0.0  # s of the clock that the last step took
        self._store = store
        self._observed = {*observables, AWAKE}
        self._graphs: dict[Hashable, wp.Graph] = {}
        self._report: StepReport | None = None
        self._overflowed = False
        self._options = _solver_options(settings)
        self._detection = self._detection_for(settings)
        with refusals():
            self._solver = SolverSteel(store.model, **self._options)
            self._detect_with(self._new_pipeline(self._detection))

    @property
    def overflow(self) -> bool:
        """Whether any step has dropped rows or contacts."""
        self._note_overflow()
        return self._overflowed

    def change(self, settings: Settings) -> None:
        """Take settings that differ from the last in one value. The state is kept."""
        self._keep_last_step()
        options, detection = _solver_options(settings), self._detection_for(settings)
        with refusals():  # all that can refuse comes ahead of all that is kept
            pipeline = None if detection == self._detection else self._new_pipeline(detection)
            for name, value in options.items():
                if value != self._options[name]:
                    setattr(self._solver, name, value)
        self._options, self._detection = options, detection
        if pipeline is not None:
            self._detect_with(pipeline)

    def step(self, dt: float, trace: bool) -> None:
        """Collide, then step."""
        if trace != self._solver.tracing:
            with refusals():
                self._solver.tracing = trace
        self._store.flush()
        graph = self._graph(dt)
        start = time.perf_counter()
        wp.capture_launch(graph)
        found = int(self._contacts.rigid_contact_count.numpy()[0])  # waits for the device
        self.step_time = time.perf_counter() - start
        self._overflowed |= found > self._contacts.rigid_contact_max
        self._report = None
        self._store.stepped()

    def report(self) -> StepReport:
        """The rows and capacities of the last step."""
        if self._report is None:
            self._report = self._solver.report()
        return self._report

    def observable(self, kind: str) -> NDArray[Any]:
        if kind not in self._observed:
            raise LookupError(f"{kind!r} is not among the scene's observables")
        values: NDArray[Any] = getattr(self._observables, kind).numpy().copy()
        return values

    def notify(self, flags: newton.ModelFlags) -> None:
        """Tell the solver of an edit of the model."""
        self._keep_last_step()
        self._store.flush()
        self._solver.notify_model_changed(flags)

    def forget(self, worlds: NDArray[np.bool_]) -> None:
        """Clear what is remembered of these worlds. The mask's last entry is for world -1."""
        self._keep_last_step()
        self._store.flush()
        mask = wp.array(worlds, dtype=wp.bool, device=self._store.model.device)
        self._solver.reset(self._store.state, world_mask=mask)
        self._pipeline.reset_contact_matching(mask)

    def _keep_last_step(self) -> None:
        """Read what the solver tells of the last step, ahead of a call that may clear it."""
        self.report()
        self._note_overflow()

    def _note_overflow(self) -> None:
        self._overflowed |= bool(self._solver.constraint_overflow.numpy().any())

    def _detection_for(self, settings: Settings) -> _Detection:
        matching = settings["contact_matching"]
        sleeping_forces = settings["enable_sleeping"] and "contact_f" in self._observed
        if matching == "disabled" and (settings["contact_warmstart"] or sleeping_forces):
            matching = "latest"
        return _Detection(settings["rigid_contact_max"], matching)

    def _new_pipeline(self, detection: _Detection) -> newton.CollisionPipeline:
        model = self._store.model
        return newton.CollisionPipeline(
            model,
            rigid_contact_max=detection.capacity,
            contact_matching=detection.matching,
            # One thread finds contacts in an order that repeats; a GPU has to sort them.
            deterministic=wp.DeterministicMode.RUN_TO_RUN if model.device.is_cuda else None,
            include_static_kinematic_pairs=False,  # neither side responds, so they get no rows
            verify_buffers=False,  # it prints to standard output on every step
            publish_capacity=False,  # or None would mean the last capacity from then on
        )

    def _detect_with(self, pipeline: newton.CollisionPipeline) -> None:
        self._pipeline = pipeline
        self._contacts = pipeline.contacts()
        self._solver.reserve_contacts(self._contacts.rigid_contact_max)
        self._observables = self._solver.observables(self._observed, contacts=self._contacts)
        self._graphs.clear()

    def _graph(self, dt: float) -> wp.Graph:
        key = (self._solver.capture_key, dt)
        if key not in self._graphs:
            if len(self._graphs) == _MOST_GRAPHS:
                del self._graphs[next(iter(self._graphs))]
            self._graphs[key] = self._capture(dt)
        return self._graphs[key]

    def _capture(self, dt: float) -> wp.Graph:
        state, control, contacts = self._store.state, self._store.control, self._contacts
        with wp.ScopedCapture(device=self._store.model.device) as capture:
            self._pipeline.collide(state, contacts)
            self._solver.step(state, state, control, contacts, dt, observables=self._observables)
        return capture.graph


def _solver_options(settings: Settings) -> dict[str, Any]:
    return {name: settings[name] for name in OPTIONS} | _WITHHELD
