"""`NewtonSteel`: Newton's solver, with live options, rows, traces and checkpoints."""

import re
import warnings
from collections.abc import Hashable, Iterable, Mapping
from typing import Any
from weakref import WeakSet

import newton
import warp as wp
from numpy.typing import NDArray

from steelviz.sim.engines.newton import abilities
from steelviz.sim.engines.newton.abilities import NEWTON_OPTIONS
from steelviz.sim.engines.newton.log import StepLog
from steelviz.sim.engines.newton.places import RowLayout
from steelviz.sim.engines.newton.private import OpenSteel
from steelviz.sim.engines.newton.reading import RowReader
from steelviz_solver import RowDetail, StepReport, Usage, Value
from steelviz_solver.option import suggest

# Newton reads these at each step. Any other change needs a new solver.
_READ_AT_EACH_STEP = {
    "baumgarte",
    "relaxation",
    "warn_constraint_overflow",
    "velocity_drive_mode",
    "contact_warmstart_decay",
    "restitution_velocity_threshold",
    "contact_speculative_scale",
    "contact_gap_gate",
}
_AWAKE = "body_awake"


class Observables:
    """Holds observable arrays that keep their identity when the solver is rebuilt."""

    def __init__(
        self, solver: OpenSteel, kinds: set[str], contacts: newton.Contacts | None
    ) -> None:
        self._kinds, self._contacts = kinds, contacts
        self.bind(solver)

    def bind(self, solver: OpenSteel) -> None:
        filled = self._kinds & solver.supported_observables
        self.bound = solver.observables(filled, contacts=self._contacts)
        for kind in filled:
            setattr(self.bound, kind, vars(self).setdefault(kind, getattr(self.bound, kind)))
        if _AWAKE in self._kinds - filled:  # without sleeping, Newton does not offer it
            awake = wp.empty(solver.model.body_count, dtype=wp.bool, device=solver.model.device)
            vars(self).setdefault(_AWAKE, awake).fill_(True)


class NewtonSteel:
    """`newton.solvers.SolverSteel` with the interface of ours.

    An option that Newton refuses, or that is `unavailable`, raises and changes nothing.
    """

    SUPPORTED_OBSERVABLES = frozenset({_AWAKE, "body_parent_f", "contact_f"})

    _solver: OpenSteel
    _options: dict[str, Value]
    _contact_room: int | None
    _warnings: tuple[str, ...]

    def __init__(self, model: newton.Model, **options: Any) -> None:
        abilities.check_model(model)
        self.model = model
        self.unavailable = abilities.unavailable_options(model.device)
        self._log = StepLog(model)
        self._observers: WeakSet[Observables] = WeakSet()
        self._tracing = self._in_place = False
        self._changes = 0
        self._reading: RowReader | None = None
        self._ignored: dict[str, str] = {}  # in any step so far: a controller may take it back
        self._ignored_now: dict[str, str] | None = None  # until the model changes
        defaults = {name: option.default for name, option in NEWTON_OPTIONS.items()}
        self._build(defaults | _checked(options), model.rigid_contact_max)

    def __getattr__(self, name: str) -> Any:
        if name not in NEWTON_OPTIONS:
            hint = suggest(name, NEWTON_OPTIONS)
            raise AttributeError(f"NewtonSteel has no attribute {name!r}{hint}")
        if name in ("articulation_constraint_max", "friction_anchor_beta"):
            return getattr(self._solver, name)  # where None was given, what Newton chose
        return self._options[name]

    def __setattr__(self, name: str, value: Any) -> None:
        if name in NEWTON_OPTIONS:
            self.configure(**{name: value})
        else:
            super().__setattr__(name, value)

    def configure(self, **options: Any) -> None:
        """Change several options, all or none. Anchors, warm starts and sleep are kept."""
        changes = {k: v for k, v in _checked(options).items() if v != self._options[k]}
        if not changes:
            return
        self._keep_last_step()
        if changes.keys() <= _READ_AT_EACH_STEP:
            for name, value in changes.items():
                setattr(self._solver, name, value)
            self._options = self._options | changes
            self._changes += 1
        else:
            self._rebuild(self._options | changes, self._contact_room)

    @property
    def tracing(self) -> bool:
        """Whether a step keeps each row's impulse and residual after every sweep."""
        return self._tracing

    @tracing.setter
    def tracing(self, on: bool) -> None:
        self._solver.trace_sweeps(on)
        self._tracing = bool(on)

    @property
    def capture_key(self) -> Hashable:
        """A key that changes whenever a captured graph of `step` has to be captured again."""
        return self._changes, self._tracing, self._in_place

    def set_in_place(self, on: bool) -> None:
        """Set whether Newton steps the given state itself, and not a copy of it.

        This matters since Newton stores its friction anchors by the input's poses after it has
        written the output's.
        """
        self._in_place = on

    def input_state(self) -> newton.State:
        """Return the copy of the state that the last step began from.

        Newton has updated its body poses from its joint coordinates.
        """
        return self._log.before

    @property
    def constraint_overflow(self) -> wp.array:
        return self._solver.constraint_overflow

    def check_constraint_capacity(self) -> None:
        self._solver.check_constraint_capacity()

    def constraint_row_watermarks(self) -> dict[str, int]:
        watermarks: dict[str, int] = self._solver.constraint_row_watermarks()
        return watermarks

    def notes(self) -> tuple[str, ...]:
        """Return Newton's warnings about the model and options, and what it silently ignores."""
        if self._ignored_now is None:  # it reads the whole model, and every frame asks
            self._ignored_now = abilities.ignored_parts(self.model)
        ignored = self._ignored | self._ignored_now
        return (*self._warnings, *ignored.values(), *filter(None, [self._solver.pair_note]))

    def reserve_contacts(self, capacity: int) -> None:
        """Size the solver for this contact buffer, as a pipeline that publishes its size would."""
        if capacity != self._contact_room:
            self._keep_last_step()
            self._rebuild(self._options, capacity)

    def observables(
        self, kinds: Iterable[str], *, contacts: newton.Contacts | None = None
    ) -> Observables:
        if missing := (kinds := set(kinds)) - self.SUPPORTED_OBSERVABLES:
            raise NotImplementedError(f"the newton engine has no observable {min(missing)!r}")
        observables = Observables(self._solver, kinds, contacts)
        self._observers.add(observables)
        return observables

    def step(
        self,
        state_in: newton.State,
        state_out: newton.State,
        control: newton.Control | None,
        contacts: newton.Contacts | None,
        dt: float,
        *,
        observables: Observables | None = None,
    ) -> newton.State:
        """Advance by `dt` seconds. The two states may be the same object."""
        if contacts is not None and contacts.rigid_contact_max > len(self._log.touches):
            self.reserve_contacts(contacts.rigid_contact_max)
        bound = None if observables is None else observables.bound
        before = self._log.begin(state_in)
        source = state_in if self._in_place and not self.enable_sleeping else before
        self._solver.step(source, state_out, control, contacts, dt, observables=bound)
        self._log.end(self._solver, contacts, dt)
        return state_out

    def usage(self) -> tuple[Usage, ...]:
        return self.report().usage

    def report(self) -> StepReport:
        """Return the last step's rows and capacities. It reads the device, so don't capture it."""
        return self._read().report

    def explain(self, row: int) -> RowDetail:
        """Return the details of a row, given by its index in `report().rows`."""
        return self._read().explain(row)

    def checkpoint(self) -> dict[str, NDArray[Any]]:
        """Return all that the solver carries and caches, as plain arrays for `restore`."""
        peaks = {name: array.numpy().copy() for name, array in self._log.peaks.items()}
        return self._solver.memory() | peaks

    def restore(self, arrays: Mapping[str, NDArray[Any]]) -> None:
        """Go back to a `checkpoint` of the same model, options and contact capacity."""
        self._ignored_now = None
        self._keep_last_step()
        self._solver.recall(arrays)
        for name, array in self._log.peaks.items():
            array.assign(arrays[name])

    def notify_model_changed(
        self, flags: newton.ModelFlags | int, *, world_mask: wp.array | None = None
    ) -> None:
        self._ignored_now = None
        self._keep_last_step()
        with warnings.catch_warnings(record=True, action="always") as caught:
            self._solver.notify_model_changed(flags, world_mask=world_mask)
        self._warnings = _told(caught or [], self._warnings)

    def reset(self, state: newton.State, world_mask: wp.array | None = None) -> None:
        self._solver.reset(state, world_mask=world_mask)

    def _read(self) -> RowReader:
        self._keep_last_step()
        return self._reading or RowReader(self._solver, self._log, None)

    def _keep_last_step(self) -> None:
        """Copy the last step to the host, if that has not been done."""
        if self._log.stamp.numpy()["unread"][0]:
            self._reading = RowReader(self._solver, self._log, self._layout)
            self._log.stamp.zero_()
            self._ignored |= abilities.ignored_parts(self.model)

    def _rebuild(self, options: dict[str, Value], contacts: int | None) -> None:
        if self.model.device.is_capturing:
            raise RuntimeError(
                "Newton's solver cannot be built while a graph is captured; "
                "set its options and call reserve_contacts() first"
            )
        old = self._solver
        self._build(options, contacts)
        self._solver.inherit(old)

    def _build(self, options: dict[str, Value], contacts: int | None) -> None:
        model = self.model
        keywords = abilities.newton_keywords(options, model.device)
        published, model.rigid_contact_max = model.rigid_contact_max, contacts
        try:
            with warnings.catch_warnings(record=True, action="always") as caught:
                solver = OpenSteel(model, **keywords)
        except NotImplementedError as refusal:
            raise NotImplementedError(_with_labels(str(refusal), model)) from refusal
        finally:
            model.rigid_contact_max = published
        solver.trace_sweeps(self._tracing)
        self._solver, self._options, self._contact_room = solver, options, contacts
        self._warnings = _told(caught or [], ())
        self._layout = RowLayout(solver, self._log) if model.articulation_count else None
        self._log.reserve(contacts or 0)
        self._changes += 1
        for observables in self._observers:
            observables.bind(solver)


def _checked(options: Mapping[str, Any]) -> dict[str, Value]:
    for name in options.keys() - NEWTON_OPTIONS.keys():
        raise TypeError(f"NewtonSteel has no option {name!r}{suggest(name, NEWTON_OPTIONS)}")
    return {name: NEWTON_OPTIONS[name].check(value) for name, value in options.items()}


def _told(caught: list[warnings.WarningMessage], before: tuple[str, ...]) -> tuple[str, ...]:
    newtons = (warning for warning in caught if warning.category is newton.NewtonWarning)
    texts = (" ".join(str(warning.message).split()) for warning in newtons)
    quoted = (f"Newton warns: {text.removeprefix('SolverSteel: ')}" for text in texts)
    return tuple(dict.fromkeys((*before, *quoted)))


def _with_labels(message: str, model: newton.Model) -> str:
    """Put joints' labels in place of their indices in one of Newton's error messages."""
    told = re.sub(r"^SolverSteel: ", "the newton engine refuses this model: ", message)
    return re.sub(r"\bjoint (\d+)", lambda m: f"joint {model.joint_label[int(m[1])]!r}", told)
