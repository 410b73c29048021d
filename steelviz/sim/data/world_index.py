"""Which world each body, DOF and coordinate of a model is in."""

from collections.abc import Mapping
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

from steelviz.sim.data.geometry import Flags, Geometry

Indices = NDArray[np.intp]

_INDICES: WeakKeyDictionary[Geometry, "WorldIndex"] = WeakKeyDictionary()


class WorldIndex:
    """The world of each entry of a state. What belongs to no world is solved in world 0."""

    def __init__(self, geometry: Geometry) -> None:
        joints = geometry.joints
        self.count = geometry.world_count
        self.body: Indices = geometry.bodies.world.clip(min=0).astype(np.intp)
        self.joint: Indices = self.body[joints.child]
        self.dof: Indices = np.repeat(self.joint, np.diff(joints.qd_start))
        self.coordinate: Indices = np.repeat(self.joint, np.diff(joints.q_start))
        self.tendon: Indices = np.append(self.body, 0)[geometry.tendons.body]
        self.has_bodies = self.mask(self.body)

    def of_array(self, name: str, length: int) -> Indices:
        """Return the world of each entry of an array of the state or the control."""
        if name.startswith("body_"):
            return self.body
        return self.dof if length == len(self.dof) else self.coordinate

    def mask(self, worlds: Any) -> Flags:
        """Return a flag for each world, which is set for these."""
        flags = np.zeros(self.count, np.bool_)
        flags[np.asarray(worlds, np.intp)] = True
        return flags

    def not_finite(self, state: Mapping[str, NDArray[Any]]) -> Flags:
        """Return a mask of the worlds in which a body's pose or velocity is not finite."""
        is_finite = np.isfinite(state["body_q"]).all(axis=1)
        return self.mask(self.body[~(is_finite & np.isfinite(state["body_qd"]).all(axis=1))])

    def is_all(self, worlds: Flags) -> bool:
        """Whether a mask has every world that has a body."""
        return bool(worlds[self.has_bodies].all())

    def greatest(self, worlds: NDArray[Any], values: NDArray[Any]) -> NDArray[np.float32]:
        """Return each world's greatest value, and at least 0. It passes over NaN."""
        found = np.zeros(self.count, np.float32)
        np.fmax.at(found, worlds, values.astype(np.float32, copy=False))
        return found


def world_index(geometry: Geometry) -> WorldIndex:
    if geometry not in _INDICES:
        _INDICES[geometry] = WorldIndex(geometry)
    return _INDICES[geometry]


def name_worlds(worlds: Any, most: int = 3) -> str:
    """Name some worlds in words, as in "worlds 3, 7, 9 and 2 more"."""
    names = [str(world) for world in worlds[:most]]
    names += [f"{len(worlds) - most:,} more"] if len(worlds) > most else []
    if len(names) == 1:
        return f"world {names[0]}"
    return f"worlds {', '.join(names[:-1])} and {names[-1]}"
