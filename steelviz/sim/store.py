"""A run's model, state and control, as the host sees them. Every write to them is made here."""

from collections.abc import Iterable
from typing import Any

import newton
import warp as wp
from numpy.typing import ArrayLike, NDArray

from steelviz_solver.option import suggest

_JOINT_STATE = ("joint_q", "joint_qd")
_BODY_STATE = ("body_q", "body_qd")


class Store:
    """Reads each array from the device once, and sends writes back together before a step.

    What `read` returns never changes: a write replaces the host's copy with a new one.
    """

    def __init__(self, model: newton.Model) -> None:
        self.model = model
        self.state = model.state()
        self.control = model.control()
        self._copies: dict[str, NDArray[Any]] = {}
        self._unsent: dict[str, wp.array] = {}
        self._bodies_are_stale = True
        self._kinematics: wp.Graph | None = None

    def read(self, name: str) -> NDArray[Any]:
        """An array of the state, else of the control, else of the model."""
        if self._bodies_are_stale and name in _BODY_STATE:
            self.flush()
        if name not in self._copies:
            self._keep(name, _find(name, (self.state, self.control, self.model)).numpy().copy())
        return self._copies[name]

    def write(self, name: str, index: Any, values: ArrayLike) -> None:
        """Set part of an array of the state or the control."""
        self._change(name, _find(name, (self.state, self.control)), index, values)
        self._bodies_are_stale |= name in _JOINT_STATE

    def edit(self, name: str, index: Any, values: ArrayLike) -> None:
        """Set part of an array of the model."""
        if _lookup(self.state, name) is not None or _lookup(self.control, name) is not None:
            raise ValueError(f"the model's {name} is only where a run starts: write it instead")
        self._change(name, _find(name, (self.model,)), index, values)

    def edit_surface_velocity(self, shape: int, velocity: ArrayLike) -> None:
        """Make the surface of a mesh shape move. The mesh holds that, and not the model."""
        self.model.shape_source[shape].mesh.velocities.fill_(wp.vec3(velocity))

    def initial(self, name: str) -> NDArray[Any]:
        """What an array of the state held when the run began."""
        start: NDArray[Any] = _find(name, (self.model,)).numpy().copy()
        return start

    def flush(self) -> None:
        """Bring the device up to date, and the bodies with their joints."""
        for name, array in self._unsent.items():
            array.assign(self._copies[name])
        self._unsent.clear()
        if self._bodies_are_stale:
            self._bodies_are_stale = False
            self._follow_joints()

    def stepped(self) -> None:
        """Note that a step has moved the state."""
        self._forget(_JOINT_STATE + _BODY_STATE)

    def _change(self, name: str, array: wp.array, index: Any, values: ArrayLike) -> None:
        copy = self.read(name).copy()
        copy[index] = values
        self._keep(name, copy)
        self._unsent[name] = array

    def _keep(self, name: str, copy: NDArray[Any]) -> None:
        copy.flags.writeable = False
        self._copies[name] = copy

    def _forget(self, names: Iterable[str]) -> None:
        for name in names:
            self._copies.pop(name, None)

    def _follow_joints(self) -> None:
        if not self.model.articulation_count:
            return
        if self._kinematics is None:
            with wp.ScopedCapture(device=self.model.device) as capture:
                newton.eval_fk(self.model, self.state.joint_q, self.state.joint_qd, self.state)
            self._kinematics = capture.graph
        wp.capture_launch(self._kinematics)
        self._forget(_BODY_STATE)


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
