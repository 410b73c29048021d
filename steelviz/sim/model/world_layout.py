"""Which entries of a model's arrays belong to which world."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import newton
import numpy as np
import warp as wp
from numpy.typing import NDArray

from steelviz.sim.model.serialized import (
    COLUMNS,
    EQUALITIES,
    INDICES,
    OWNERS,
    is_value,
    kept_arrays,
)
from steelviz.sim.state.host_mirror import STATE

Ints = NDArray[np.int32]

CONTROL = ("joint_f", "joint_target_q", "joint_target_qd")
INPUTS = (*STATE, "body_f", *CONTROL)

_LOOKS = ("shape_color", "shape_opacity")
_OWNER_OF_FREQUENCY = {
    **{owner.upper(): owner for owner in (*OWNERS, "joint_coord", "joint_dof", "world")},
    "mujoco:equality_constraint": "equality",
    **{table: table for table in COLUMNS},
}


class WorldArray(NamedTuple):
    """An array with one entry for each body, joint, DOF or the like."""

    owner: str
    dtype: np.dtype[Any]
    entry: tuple[int, ...]  # its shape

    @property
    def width(self) -> int:
        return int(np.prod(self.entry))


class WorldLayout:
    """Maps a model's arrays to its worlds.

    A world's part is its own entries, and those that belong to no world, such as the ground.
    """

    def __init__(self, model: newton.Model) -> None:
        self.model = model
        self.world_count = max(int(model.world_count), 1)
        arrays = kept_arrays(model)
        worlds = {owner: _host(arrays.get(f"{owner}_world")) for owner in OWNERS}
        self.worlds: dict[str, Ints] = worlds | {
            "joint_coord": np.repeat(worlds["joint"], np.diff(_host(model.joint_q_start))),
            "joint_dof": np.repeat(worlds["joint"], np.diff(_host(model.joint_qd_start))),
            "equality": _host(arrays.get(f"{EQUALITIES}world")),
            "world": np.append(np.arange(len(model.gravity) - 1), -1).astype(np.int32),
        }
        for table, columns in COLUMNS.items():  # an entry is in the world of what it refers to
            own = self.worlds[table] = np.full(len(arrays.get(columns[0], ())), -1, np.int32)
            for name in INDICES.keys() & columns & arrays.keys():
                theirs = np.append(self.worlds[INDICES[name]], np.int32(-1))
                np.maximum(own, theirs[_host(arrays[name])], out=own, casting="unsafe")
        self.columns = {
            name: column for name, array in arrays.items() if (column := self._column(name, array))
        }
        self.columns["body_f"] = self.columns["body_qd"]
        # The model's own `joint_q` and the like are only where a state or control starts.
        edited = (
            name
            for name, column in self.columns.items()
            if is_value(name, column.dtype) and name not in (*INPUTS, "joint_act", *_LOOKS)
        )
        self.watched = (*INPUTS, *edited)

    def members(self, owner: str, worlds: int | Sequence[int]) -> NDArray[np.intp]:
        return np.flatnonzero(np.isin(self.worlds[owner], worlds) | (self.worlds[owner] < 0))

    def runs(self, owner: str, worlds: Sequence[int]) -> tuple[Any, Any, Any]:
        """Return the contiguous ranges of each world's entries, as slots, starts and lengths."""
        of = self.worlds[owner]
        starts = np.flatnonzero(np.diff(of, prepend=-2))
        lengths = np.diff(starts, append=len(of))
        slot = self.slots(worlds)[of[starts]]
        own, shared = (
            np.flatnonzero((slot >= 0) & (of[starts] >= 0)),
            np.flatnonzero(of[starts] < 0),
        )
        runs = np.concatenate([own, np.tile(shared, len(worlds))])
        slots = np.concatenate([slot[own], np.repeat(np.arange(len(worlds)), len(shared))])
        return slots, starts[runs], lengths[runs]

    def slots(self, worlds: Sequence[int]) -> Ints:
        """For each world, its place among these, or -1."""
        slots = np.full(self.world_count, -1, np.int32)
        slots[list(worlds)] = np.arange(len(worlds))
        return slots

    def _column(self, name: str, array: wp.array) -> WorldArray | None:
        try:
            frequency = self.model.get_attribute_frequency(name.replace(".", ":"))
        except (KeyError, AttributeError):
            return None
        owner = _OWNER_OF_FREQUENCY.get(getattr(frequency, "name", frequency))
        if owner is None or name.endswith("_start") or len(array) != len(self.worlds[owner]):
            return None
        sample = (array[:1] if len(array) else array).numpy()
        return WorldArray(owner, sample.dtype, sample.shape[1:])


def places(indices: NDArray[Any], among: NDArray[Any]) -> NDArray[np.int32]:
    """Return the position of each index in the sorted array `among`, or -1."""
    found = np.where(np.isin(indices, among), np.searchsorted(among, indices), -1)
    return found.astype(np.int32)


def _host(array: wp.array | None) -> Ints:
    return np.zeros(0, np.int32) if array is None else np.array(array.numpy())
