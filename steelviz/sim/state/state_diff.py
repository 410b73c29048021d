"""Tells a program's deliberate changes of the state from the rounding of `eval_fk` and `eval_ik`.

A fork that repeated the rounding too would be put back on its parent's path at every step.
"""

import math
from typing import Any

import newton
import numpy as np
from numpy.typing import NDArray

from steelviz.sim.state.host_mirror import Arrays
from steelviz.sim.state.mutations import Write

_ROUNDING = 1e-4  # relative, and in m, rad, m/s or rad/s
_HINGED = (int(newton.JointType.REVOLUTE), int(newton.JointType.D6))


class StateDiff:
    def __init__(self, model: newton.Model) -> None:
        joints = np.arange(model.joint_count)
        self._joint_of = {
            "joint_q": np.repeat(joints, np.diff(model.joint_q_start.numpy())),
            "joint_qd": np.repeat(joints, np.diff(model.joint_qd_start.numpy())),
        }
        self._angles = _angles(model)
        is_kinematic = model.body_flags.numpy() & int(newton.BodyFlags.KINEMATIC) != 0
        # A kinematic body is where the script says, however slowly that changes.
        self._tolerance = np.where(is_kinematic[model.joint_child.numpy()], 0.0, _ROUNDING)

    def between(self, old: Arrays, new: Arrays) -> tuple[Write, ...]:
        """Return the writes that turn the old state into the new, apart from rounding.

        Joints and bodies are written whole, as half a quaternion means nothing in another run.
        """
        writes = []
        old = {**old, "joint_q": self._nearest_turn(old["joint_q"], new["joint_q"])}
        moved = np.zeros(len(self._tolerance), dtype=np.bool_)
        for name, joint in self._joint_of.items():  # a joint that is put somewhere gets its speed
            moved[joint[_differs(old[name], new[name], self._tolerance[joint])]] = True
            writes += _write(name, new[name], moved[joint])
        if not writes:  # else the bodies follow their joints
            for name in ("body_q", "body_qd"):
                rows = _differs(old[name], new[name], _ROUNDING).any(axis=1)
                writes += _write(name, new[name], np.repeat(rows, new[name].shape[1]))
        return tuple(writes)

    def _nearest_turn(self, old: NDArray[Any], new: NDArray[Any]) -> NDArray[Any]:
        """Shift old angles by whole turns to lie nearest the new, since `eval_ik` wraps angles."""
        is_loose = self._angles & (self._tolerance[self._joint_of["joint_q"]] > 0.0)
        with np.errstate(invalid="ignore"):
            return np.where(is_loose, old + math.tau * np.round((new - old) / math.tau), old)


def _angles(model: newton.Model) -> NDArray[np.bool_]:
    """Which entries of `joint_q` are angles about an axis."""
    angles = np.zeros(model.joint_coord_count, dtype=np.bool_)
    kinds, starts = model.joint_type.numpy(), model.joint_q_start.numpy()
    slides = model.joint_dof_dim.numpy()[:, 0]
    for joint in np.flatnonzero(np.isin(kinds, _HINGED)):
        angles[starts[joint] + slides[joint] : starts[joint + 1]] = True
    return angles


def _differs(old: NDArray[Any], new: NDArray[Any], tolerance: Any) -> NDArray[np.bool_]:
    with np.errstate(invalid="ignore"):
        return np.asarray(~(np.abs(new - old) <= tolerance * (1.0 + np.abs(old))))


def _write(name: str, array: NDArray[Any], chosen: NDArray[np.bool_]) -> list[Write]:
    where = np.flatnonzero(chosen).astype(np.int32)
    return [Write(name, where, array.reshape(-1)[where])] if len(where) else []
