"""What a script gets when it asks for `SolverSteel`: each step is taken by a run."""

from collections.abc import Callable, Collection, Iterable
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
from steelviz.sources.scripts.environment import Patches
from steelviz.sources.scripts.graphs import Graphs
from steelviz.sources.scripts.script_thread import RefusalError
from steelviz.sources.scripts.solver_recorder import SolverRecorder
from steelviz_solver import OPTIONS, Value
from steelviz_solver import SolverSteel as OurSteel
from steelviz_solver.option import suggest

_DT = next(option for option in RUN_OPTIONS if option.name == "dt")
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
    present_host: ClassVar[Host | None] = None  # that of the script whose turn it is

    def __new__(cls, *arguments: Any, **options: Any) -> Any:
        if cls.present_host is None:  # a library has kept the class that a script once gave it
            return import_module(ENGINES[cls.imported].solver_package).SolverSteel(
                *arguments, **options
            )
        return super().__new__(cls)

    def __init__(self, model: newton.Model, **options: Any) -> None:
        super().__init__(model)
        assert self.present_host is not None
        if not model.joint_count:
            raise RefusalError("the solver's model has no joints, and so nothing that could move")
        self._host = self.present_host
        checked = {name: _checked(name, value) for name, value in options.items()}
        self._recorder = SolverRecorder(model, checked, self._host.kind_for(self.imported))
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
        hint = suggest(name, OPTIONS)
        raise AttributeError(f"under steelviz, SolverSteel has no attribute {name!r}{hint}")

    def __setattr__(self, name: str, value: Any) -> None:
        if name in OPTIONS and "_recorder" in vars(self):
            self._recorder.set(**{name: self._recorder.kind.options[name].check(_plain(value))})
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
        self.validate_observables(observables, contacts)
        is_unmatched = contacts is not None and contacts.rigid_contact_match_index is None
        if is_unmatched and self._recorder.settings["contact_warmstart"]:
            raise ValueError("contact_warmstart needs a pipeline that matches its contacts")
        _DT.check(float(dt))
        if self.device.is_capturing:  # a graph keeps the arrays that they have now
            inputs = (copy(state_in), copy(state_out), copy(control), contacts, dt)
            self._defer(SolverSteel._take_step, *inputs, observables, self._recorder.settings)
        else:
            self._take_step(state_in, state_out, control, contacts, dt, observables)
        return state_out

    @property
    def supported_observables(self) -> frozenset[str]:
        return self._recorder.kind.observables

    def observables(self, kinds: Iterable[str], **keywords: Any) -> SolverBase.Observables:
        kinds = set(kinds)
        if self._recorder.run is None and not kinds <= self.supported_observables:
            self._recorder.kind = self._host.kind_for(DEFAULT_ENGINE)
        allocated = super().observables(kinds, **keywords)
        self._recorder.observed += sorted(
            set(map(str, allocated.kinds)) - set(self._recorder.observed)
        )
        if allocated.body_awake is not None:
            allocated.body_awake.fill_(True)
        return allocated

    def notify_model_changed(
        self, flags: newton.ModelFlags | int, *, world_mask: wp.array | None = None
    ) -> None:
        if self.device.is_capturing:
            self._defer(SolverSteel.notify_model_changed, flags, world_mask=world_mask)
            return
        self._recorder.note(
            Notify(int(flags), None if world_mask is None else self._mask(world_mask))
        )

    def notify_state_changed(
        self, state: newton.State, *, world_mask: wp.array | None = None
    ) -> None:
        """Only check the mask, since the state is compared at every step anyway."""
        self._normalize_reset_world_mask(world_mask)

    def reset(
        self,
        state: newton.State,
        world_mask: wp.array | None = None,
        flags: newton.StateFlags | int | None = None,
    ) -> None:
        if self.device.is_capturing:
            self._defer(SolverSteel.reset, state, world_mask)
            return
        worlds = self._mask(world_mask)
        self._recorder.note_reset(state, None if world_mask is None else worlds)
        self._flags.assign(self._flags.numpy() & ~worlds)

    def reserve_contacts(self, capacity: int) -> None:
        """Do nothing, since the run makes room as each step needs it."""

    @property
    def constraint_overflow(self) -> wp.array:
        return self._flags

    def snapshot_constraint_status(self) -> None:
        self._flags_then = self._flags.numpy().copy()

    def check_constraint_capacity(self, *, snapshot: bool = False) -> None:
        flags = self._flags_then if snapshot else self._flags.numpy()
        if flags is None:
            raise RuntimeError("snapshot_constraint_status() has not been called")
        if flags.any():
            self._recorder.solver.check_constraint_capacity()  # it can say which capacity
            raise RuntimeError(f"worlds {np.flatnonzero(flags).tolist()} lost rows or contacts")

    def _take_step(
        self,
        state_in: newton.State,
        state_out: newton.State,
        control: newton.Control | None,
        contacts: newton.Contacts | None,
        dt: float,
        observables: SolverBase.Observables | None,
        at_capture: Settings | None = None,
    ) -> None:
        inputs = (state_in, state_out, control, contacts, float(dt))
        if self.device.is_capturing:  # one graph is launched in the capture of another
            self._defer(SolverSteel._take_step, *inputs, observables, at_capture)
            return
        with self._recorder.options_of_graph(at_capture):
            self._recorder.step_input(
                *inputs, self._host.pinned, is_captured=at_capture is not None
            )
        self._host.wait_for(self._recorder)
        self._recorder.answer(state_in, state_out, observables, self._flags)

    def _non_graphable_model_flags(self) -> int:
        return 0

    def _observable_shape(self, kind: str, rows: int) -> tuple[int, ...]:
        return (len(self._flags) if kind == "solver_residual" else rows,)

    def _mask(self, world_mask: wp.array | None) -> NDArray[np.bool_]:
        if self._normalize_reset_world_mask(world_mask) is None or world_mask is None:
            return np.ones(self.model.world_count + 1, dtype=np.bool_)
        return np.array(world_mask.numpy())

    def _defer(self, method: Callable[..., object], *arguments: Any, **keywords: Any) -> None:
        """Have the captured graph call this class's method.

        A subclass's recorder is captured already.
        """
        self._host.graphs.defer(partial(method, self, *arguments, **keywords), self.device)


def stand_in_patches() -> Patches:
    """Return a replacement for each package's `SolverSteel`, so an import picks the engine."""
    return {
        (import_module(entry.solver_package), "SolverSteel"): _stand_in_for(name)
        for name, entry in ENGINES.items()
        if entry.solver_package
    }


@cache
def _stand_in_for(engine: str) -> type:
    return type("SolverSteel", (SolverSteel,), {"imported": engine, "__module__": __name__})


def _checked(name: str, value: Any) -> Value:
    """Check an option's value.

    One that only the other engine has passes, and the run notes that.
    """
    if name not in OPTIONS:
        raise TypeError(f"SolverSteel has no option {name!r}{suggest(name, OPTIONS)}")
    plain: Value = _plain(value)
    return plain if plain in OPTIONS[name].unsupported else OPTIONS[name].check(plain)


def _plain(value: Any) -> Any:
    return value.name if isinstance(value, wp.DeterministicMode) else value
