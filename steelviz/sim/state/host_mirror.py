"""A run's model, state and control, as the host sees them. Every write to them is made here."""

from collections.abc import Callable, Iterable, Mapping
from types import SimpleNamespace
from typing import Any

import newton
import numpy as np
import warp as wp
from numpy.typing import ArrayLike, NDArray

from steelviz.sim.settings.overrides import SOFTNESS
from steelviz.sim.state.file_inputs import new_file_inputs
from steelviz.sim.state.graphs import captured
from steelviz.sim.state.kinematics import eval_fk
from steelviz.sim.state.mutations import ModelEdit, Mutation, Rounding, Write
from steelviz.sim.state.transfer import fetch, send
from steelviz_solver.option import suggest

Arrays = Mapping[str, NDArray[Any]]

_JOINT_STATE = ("joint_q", "joint_qd")
_BODY_STATE = ("body_q", "body_qd")
STATE = _JOINT_STATE + _BODY_STATE
_SURFACES = "shape_surface_velocity"


class HostMirror:
    """Reads each array from the device once, and sends writes back together before a step.

    What `read` returns never changes: a write replaces the host's copy with a new one. So history
    keeps such arrays as they are, and copies none.
    """

    def __init__(self, model: newton.Model) -> None:
        self.model = model
        self.state = whole_state(model)
        self.control = model.control()
        self.control.file = new_file_inputs(model)
        self.journal: list[Mutation] = []  # what was done since the last solve
        # Meshes hold their surfaces' velocities. With this array they are edited as the model is.
        self._ours = SimpleNamespace(
            **{_SURFACES: wp.zeros(model.shape_count, dtype=wp.vec3, device=model.device)}
        )
        for owner, count in (("shape", model.shape_count), ("joint", model.joint_count)):
            for key, width in SOFTNESS.items():  # NaN stands for the model's own value
                unset = wp.array(np.full((count, width), np.nan), wp.float32, device=model.device)
                setattr(self._ours, f"{owner}_{key}", unset)
        self._arrays: dict[str, wp.array] = {}
        self._copies: dict[str, NDArray[Any]] = {}
        self._built: dict[str, NDArray[Any]] = {}
        self._all_built: dict[tuple[str, ...], Arrays] = {}
        self._positions: dict[str, NDArray[np.int32]] = {}
        self._changed = set(STATE)
        self._unsent: set[str] = set()
        self._bodies_are_stale = True
        self._state: Arrays | None = None  # what `read_state` gave, until any of it changes
        self._inputs: Arrays | None = None  # likewise, the rest of what `changed` gave
        self._kinematics: Callable[[], object] | None = None
        self.initial = self.read_state()  # where a reset world goes

    def read(self, name: str) -> NDArray[Any]:
        """Return an array by name, looking in the state, then the control, then the model."""
        if self._bodies_are_stale and name in _BODY_STATE:
            self.flush()
        copy = self._copies.get(name)
        if copy is None:
            copy = self._copies[name] = fetch(self._array(name))
            self._built.setdefault(name, copy)
        return copy

    def read_state(self) -> Arrays:
        if self._state is None:
            self._state = {name: self.read(name) for name in STATE}
        return self._state

    def built(self, name: str) -> NDArray[Any]:
        """An array as it was before anything changed it."""
        if name not in self._built:
            self.read(name)
        return self._built[name]

    def all_built(self, names: tuple[str, ...]) -> Arrays:
        """Return `built` of each of these arrays."""
        if names not in self._all_built:
            self._all_built[names] = {name: self.built(name) for name in names}
        return self._all_built[names]

    def changed(self) -> Arrays:
        """The state, and every other array that may differ from the model as it was built."""
        if len(self._changed) == len(STATE):
            return self.read_state()
        if self._inputs is None:
            self._inputs = {name: self.read(name) for name in self._changed.difference(STATE)}
        return {**self._inputs, **self.read_state()}

    def write(self, name: str, index: Any, values: ArrayLike) -> None:
        """Set part of an array of the state or the control."""
        _find(name, (self.state, self.control))
        self.journal.append(Write(name, *self._change(name, index, values)))

    def edit(self, name: str, index: Any, values: ArrayLike) -> None:
        """Set part of an array of the model."""
        if _lookup(self.state, name) is not None or _lookup(self.control, name) is not None:
            raise ValueError(f"the model's {name} is only where a run starts: write it instead")
        self.journal.append(ModelEdit(name, *self._change(name, index, values)))

    def edit_surface_velocity(self, shape: int, velocity: ArrayLike) -> None:
        """Make the surface of a mesh shape move."""
        if not _can_move(self.model.shape_source[shape]):
            raise ValueError(f"shape {shape} is not a mesh with enable_surface_velocity")
        self.edit(_SURFACES, shape, velocity)

    def repeat(self, mutation: Write | ModelEdit) -> None:
        copy = self.read(mutation.array).copy()
        copy.reshape(-1)[mutation.where] = mutation.values
        self._replace(mutation.array, copy)
        self.journal.append(mutation)

    def copy_state(self, state: Arrays) -> None:
        """Make the state equal to `state`, bit for bit.

        `body_q` is copied too, since a script may leave it out of step with `joint_q`.
        """
        if not self.holds(state, _BODY_STATE):
            self.write("joint_q", slice(0), ())  # the bodies then follow, which mostly is enough
        for name in STATE:
            if len(where := differing(self.read(name), state[name])):
                self.repeat(Rounding(name, where, state[name].reshape(-1)[where]))

    def holds(self, arrays: Arrays, names: Iterable[str] = STATE) -> bool:
        """Whether the named arrays equal those in `arrays`, bit for bit."""
        return all(is_same(self.read(name), arrays[name]) for name in names)

    def restore(self, arrays: Arrays) -> None:
        """Restore the arrays to what `changed` returned earlier."""
        self.load({name: self.built(name) for name in self._changed - arrays.keys()} | {**arrays})

    def load(self, arrays: Arrays) -> None:
        """Replace these arrays whole. They must include the state, with `body_q` up to date."""
        self._bodies_are_stale = False
        for name, array in arrays.items():
            if name not in self._built:
                self.read(name)
            if self._copies.get(name) is not array:
                self._replace(name, array)
        self._bodies_are_stale = False

    def flush(self) -> None:
        """Send pending writes to the device, and update the bodies' poses from their joints."""
        for name in self._unsent:
            send(self._array(name), self._copies[name])
        if _SURFACES in self._unsent:
            self._move_surfaces()
        self._unsent.clear()
        if self._bodies_are_stale:
            self._bodies_are_stale = False
            self._follow_joints()

    def stepped(self, state: Arrays | None = None) -> None:
        """Take the state that a step has left on the device. With none given, it is read."""
        self._state = state or {name: fetch(self._arrays[name]) for name in STATE}
        self._copies.update(self._state)

    def stepped_to(self, joint_q: NDArray[Any], joint_qd: NDArray[Any]) -> None:
        """Take the outcome of a step that was made on the host. The bodies follow their joints."""
        self._replace("joint_q", joint_q)
        self._replace("joint_qd", joint_qd)

    def _array(self, name: str) -> wp.array:
        if name not in self._arrays:
            self._arrays[name] = _find(name, (self.state, self.control, self.model, self._ours))
        return self._arrays[name]

    def _change(
        self, name: str, index: Any, values: ArrayLike
    ) -> tuple[NDArray[np.int32], NDArray[Any]]:
        copy = self.read(name).copy()
        copy[index] = values
        self._replace(name, copy)
        if name not in self._positions:
            self._positions[name] = np.arange(copy.size, dtype=np.int32).reshape(copy.shape)
        return self._positions[name][index].flatten(), copy[index].flatten()

    def _replace(self, name: str, copy: NDArray[Any]) -> None:
        copy.flags.writeable = False
        self._copies[name] = copy
        self._changed.add(name)
        self._unsent.add(name)
        self._bodies_are_stale |= name in _JOINT_STATE
        if name in STATE:
            self._state = None
        else:
            self._inputs = None

    def _move_surfaces(self) -> None:
        for source, velocity in zip(self.model.shape_source, self._copies[_SURFACES], strict=True):
            if _can_move(source):
                source.mesh.velocities.fill_(wp.vec3(velocity))

    def _follow_joints(self) -> None:
        if not self.model.articulation_count:
            return
        if self._kinematics is None:
            model, state = self.model, self.state
            self._kinematics = captured(model.device, lambda: eval_fk(model, state))
        self._kinematics()
        for name in _BODY_STATE:
            self._copies.pop(name, None)


def is_same(first: NDArray[Any], second: NDArray[Any]) -> bool:
    return first is second or first.tobytes() == second.tobytes()


def is_in_place(state_in: newton.State, state_out: newton.State) -> bool:
    """Whether a step from the one to the other overwrites its input."""
    return state_in.body_q is not None and state_in.body_q.ptr == state_out.body_q.ptr


def differing(old: NDArray[Any], new: NDArray[Any]) -> NDArray[np.int32]:
    """The indices, in the flattened arrays, at which their bits differ."""
    bits = f"u{old.itemsize}"
    return np.flatnonzero(old.view(bits) != new.view(bits)).astype(np.int32)


def whole_state(model: newton.Model) -> newton.State:
    """Create a state, with empty arrays where Newton leaves None for want of bodies or joints."""
    state = model.state()
    for name, like in {**{name: name for name in STATE}, "body_f": "body_qd"}.items():
        if getattr(state, name) is None:
            setattr(state, name, wp.zeros_like(getattr(model, like)))
    return state


def _can_move(source: Any) -> bool:
    return isinstance(source, newton.Mesh) and source.enable_surface_velocity


def _lookup(owner: Any, name: str) -> Any:
    for part in name.split("."):
        owner = getattr(owner, part, None)
    return owner


def _find(name: str, owners: tuple[Any, ...]) -> wp.array:
    for owner in owners:
        array = _lookup(owner, name)
        if isinstance(array, wp.array):
            return array
    known = (key for owner in owners for key in vars(owner))
    raise LookupError(f"there is no array {name!r}{suggest(name, known)}")
