"""What a script gets when it asks for `SolverSteel`: its real solver, with a run that follows it.

The run takes each step too, in a model of its own, and only that second solve is looked at. Once
the user steers the run, by a setting, a drag or another engine, the script gets the run's states.
"""

from collections.abc import Callable, Collection, Iterable
from contextlib import suppress
from copy import copy
from functools import cache, partial
from importlib import import_module
from typing import Any, ClassVar, Protocol

import newton
import numpy as np
import warp as wp
from newton.solvers import SolverBase
from numpy.typing import NDArray

from steelviz.sim.engines.registry import DEFAULT_ENGINE, ENGINES
from steelviz.sim.engines.stepper import SteelKind
from steelviz.sim.settings.options import RUN_OPTIONS, Settings
from steelviz.sim.state.mutations import Notify
from steelviz.sources.scripts.engine_choice import missing_from
from steelviz.sources.scripts.environment import Patches
from steelviz.sources.scripts.graphs import Graphs
from steelviz.sources.scripts.script_thread import RefusalError
from steelviz.sources.scripts.solver_recorder import SolverRecorder
from steelviz_solver import OPTIONS, Value
from steelviz_solver import SolverSteel as OurSteel
from steelviz_solver.option import suggest

_DT = next(option for option in RUN_OPTIONS if option.name == "dt")
# The solver would print from the device into a command's output. The run reports overflow itself.
_WITHHELD = {"warn_constraint_overflow": False}
_REFUSALS = (AttributeError, NotImplementedError, RuntimeError, TypeError, ValueError)
_QUESTIONS = ("constraint_row_watermarks", "explain", "report", "velocity_limits_fused")


class Host(Protocol):
    def kind_for(self, imported: str) -> SteelKind:
        """The engine for a solver that the script has imported from this one's package."""

    @property
    def pinned(self) -> Collection[str]: ...
    @property
    def graphs(self) -> Graphs: ...

    def wait_for(self, recorder: SolverRecorder) -> None:
        """Return once the recorder's run has taken its last step input."""


class SolverSteel(SolverBase):  # type: ignore[misc]
    """Replaces `SolverSteel` in a script, with the interface that Newton's and ours share."""

    ObservableKind, Observables = OurSteel.ObservableKind, OurSteel.Observables
    SUPPORTED_OBSERVABLES = OurSteel.SUPPORTED_OBSERVABLES

    imported: ClassVar[str] = DEFAULT_ENGINE  # the engine whose solver it stands for
    real_class: ClassVar[Callable[..., SolverBase]] = OurSteel  # that solver's
    present_host: ClassVar[Host | None] = None  # that of the script whose turn it is

    def __new__(cls, *arguments: Any, **options: Any) -> Any:
        if cls.present_host is None:  # a library has kept the class that a script once gave it
            return cls.real_class(*arguments, **options)
        return super().__new__(cls)

    def __init__(self, model: newton.Model, **options: Any) -> None:
        super().__init__(model)
        assert self.present_host is not None
        if not model.joint_count:
            raise RefusalError("the solver's model has no joints, and so nothing that could move")
        self._host = self.present_host
        checked = {name: _checked(name, value) for name, value in options.items()}
        self._recorder = SolverRecorder(model, checked, self._host.kind_for(self.imported))
        self._real = self._real_solver(options, checked)
        self._is_own = self._real is not None  # whether the script's states come from that
        self._flags = wp.zeros(max(model.world_count, 1) + 1, dtype=wp.bool, device=model.device)
        self._flags_then: NDArray[np.bool_] | None = None

    @classmethod
    def register_custom_attributes(cls, builder: newton.ModelBuilder) -> None:
        OurSteel.register_custom_attributes(builder)

    def __getattr__(self, name: str) -> Any:
        if name in OPTIONS and (value := self._recorder.value(name)) is not None:
            return value
        if name in OPTIONS or name in _QUESTIONS:  # for None, the solver tells what it chose
            return getattr(self._recorder.solver, name)
        if hasattr(real := vars(self).get("_real"), name) and real is not None:
            return getattr(real, name)
        hint = suggest(name, OPTIONS)
        raise AttributeError(f"under steelviz, SolverSteel has no attribute {name!r}{hint}")

    def __setattr__(self, name: str, value: Any) -> None:
        if name in OPTIONS and "_recorder" in vars(self):
            self._recorder.set(**{name: self._recorder.kind.options[name].check(_plain(value))})
            try:
                if self._is_own and name not in _WITHHELD:
                    setattr(self._real, name, value)
            except _REFUSALS:  # Newton's fixes most options when it is built; a run's does not
                self._is_own = False
        else:
            super().__setattr__(name, value)

    def step(
        self,
        state_in: newton.State,
        state_out: newton.State,
        control: newton.Control | None,
        contacts: newton.Contacts | None,
        dt: float,
        *,
        observables: SolverBase.Observables | None = None,
    ) -> newton.State:
        is_reals = observables is not None and observables._solver is self._real
        (self._real if is_reals else self).validate_observables(observables, contacts)
        is_unmatched = contacts is not None and contacts.rigid_contact_match_index is None
        if is_unmatched and self._recorder.settings["contact_warmstart"]:
            raise ValueError("contact_warmstart needs a pipeline that matches its contacts")
        _DT.check(float(dt))
        before, after, controls, options = state_in, state_out, control, None
        if self.device.is_capturing:  # a graph keeps the arrays and the options that it has now
            before, after, controls = copy(state_in), copy(state_out), copy(control)
            options = self._recorder.settings
        SolverSteel._before_step(self, before, after, controls, contacts, float(dt), options)
        if self._is_own:
            self._real.step(state_in, state_out, control, contacts, dt, observables=observables)
        SolverSteel._after_step(self, before, after, observables)
        return state_out

    @property
    def supported_observables(self) -> frozenset[str]:
        return self._recorder.kind.observables

    def observables(self, kinds: Iterable[str], **keywords: Any) -> SolverBase.Observables:
        kinds = set(kinds)
        if self._recorder.run is None and not kinds <= self.supported_observables:
            self._recorder.kind = self._host.kind_for(DEFAULT_ENGINE)
        self._is_own = self._is_own and kinds <= self._real.supported_observables
        allocate = self._real.observables if self._is_own else super().observables
        allocated = allocate(kinds, **keywords)
        self._recorder.observed += sorted(
            set(map(str, allocated.kinds)) - set(self._recorder.observed)
        )
        if allocated.body_awake is not None and not self._is_own:
            allocated.body_awake.fill_(True)
        return allocated

    def notify_model_changed(
        self, flags: newton.ModelFlags | int, *, world_mask: wp.array | None = None
    ) -> None:
        if self._is_own:
            self._real.notify_model_changed(flags, world_mask=world_mask)
        SolverSteel._note_notification(self, int(flags), world_mask)

    def notify_state_changed(
        self, state: newton.State, *, world_mask: wp.array | None = None
    ) -> None:
        """The run needs no word of it, since the state is compared at every step anyway."""
        if self._is_own:
            self._real.notify_state_changed(state, world_mask=world_mask)
        self._normalize_reset_world_mask(world_mask)

    def reset(
        self,
        state: newton.State,
        world_mask: wp.array | None = None,
        flags: newton.StateFlags | int | None = None,
    ) -> None:
        if self._is_own:
            self._real.reset(state, world_mask, flags)
        SolverSteel._note_reset(self, state, world_mask)

    def reserve_contacts(self, capacity: int) -> None:
        """Only our real solver needs it. The run makes room as each step needs it."""
        if self._is_own and hasattr(self._real, "reserve_contacts"):
            self._real.reserve_contacts(capacity)

    @property
    def constraint_overflow(self) -> wp.array:
        return self._flags if self._real is None else self._real.constraint_overflow

    def snapshot_constraint_status(self) -> None:
        self._flags_then = self.constraint_overflow.numpy().copy()

    def check_constraint_capacity(self, *, snapshot: bool = False) -> None:
        flags = self._flags_then if snapshot else self.constraint_overflow.numpy()
        if flags is None:
            raise RuntimeError("snapshot_constraint_status() has not been called")
        if flags.any():
            self._recorder.solver.check_constraint_capacity()  # it can say which capacity
            raise RuntimeError(f"worlds {np.flatnonzero(flags).tolist()} lost rows or contacts")

    def _real_solver(self, options: dict[str, Any], checked: Settings) -> Any:
        """Build the solver that the script has alone. Return None if the run takes its place."""
        kind, host = self._recorder.kind, self._host
        is_steered = kind.name != self.imported or bool(host.pinned)
        if not is_steered and not missing_from(kind, self.model, checked, (), ()):
            with suppress(*_REFUSALS):  # the run then takes our engine, or refuses too
                return type(self).real_class(self.model, **options | _WITHHELD)
        return None

    def _before_step(
        self,
        state_in: newton.State,
        state_out: newton.State,
        control: newton.Control | None,
        contacts: newton.Contacts | None,
        dt: float,
        at_capture: Settings | None,
    ) -> None:
        """Record a step's inputs, and wait until the run has taken it."""
        inputs = (state_in, state_out, control, contacts, dt)
        if self._is_deferred(SolverSteel._before_step, *inputs, at_capture):
            return
        with self._recorder.options_of_graph(at_capture):
            self._recorder.step_input(
                *inputs, self._host.pinned, is_captured=at_capture is not None
            )
        self._host.wait_for(self._recorder)
        self._is_own = self._is_own and not self._recorder.is_steered()

    def _after_step(
        self,
        state_in: newton.State,
        state_out: newton.State,
        observables: SolverBase.Observables | None,
    ) -> None:
        if self._is_deferred(SolverSteel._after_step, state_in, state_out, observables):
            return
        if self._is_own:
            self._recorder.note_outcome(state_out)
        else:
            self._recorder.answer(state_in, state_out, observables, self.constraint_overflow)

    def _note_notification(self, flags: int, world_mask: wp.array | None) -> None:
        if not self._is_deferred(SolverSteel._note_notification, flags, world_mask):
            worlds = None if world_mask is None else self._mask(world_mask)
            self._recorder.note(Notify(flags, worlds))

    def _note_reset(self, state: newton.State, world_mask: wp.array | None) -> None:
        if not self._is_deferred(SolverSteel._note_reset, state, world_mask):
            worlds, flags = self._mask(world_mask), self.constraint_overflow
            self._recorder.note_reset(state, None if world_mask is None else worlds)
            flags.assign(flags.numpy() & ~worlds)

    def _non_graphable_model_flags(self) -> int:
        return 0

    def _observable_shape(self, kind: str, rows: int) -> tuple[int, ...]:
        return (len(self._flags) if kind == "solver_residual" else rows,)

    def _mask(self, world_mask: wp.array | None) -> NDArray[np.bool_]:
        if self._normalize_reset_world_mask(world_mask) is None or world_mask is None:
            return np.ones(self.model.world_count + 1, dtype=np.bool_)
        return np.array(world_mask.numpy())

    def _is_deferred(self, method: Callable[..., None], *arguments: Any) -> bool:
        """Within a capture, have each launch of the graph make this call, and return True."""
        if not self.device.is_capturing:
            return False
        self._host.graphs.defer(partial(method, self, *arguments), self.device)
        return True


def stand_in_patches() -> Patches:
    """Return a replacement for each package's `SolverSteel`, so an import picks the engine."""
    packages = {
        name: import_module(entry.solver_package)
        for name, entry in ENGINES.items()
        if entry.solver_package
    }
    return {
        (package, "SolverSteel"): _stand_in_for(name, package.SolverSteel)
        for name, package in packages.items()
    }


@cache
def _stand_in_for(engine: str, real: type) -> type:
    members = {"imported": engine, "real_class": real, "__module__": __name__}
    return type("SolverSteel", (SolverSteel,), members)


def _checked(name: str, value: Any) -> Value:
    """Check an option's value."""
    if name not in OPTIONS:
        raise TypeError(f"SolverSteel has no option {name!r}{suggest(name, OPTIONS)}")
    return OPTIONS[name].check(_plain(value))


def _plain(value: Any) -> Any:
    return value.name if isinstance(value, wp.DeterministicMode) else value
