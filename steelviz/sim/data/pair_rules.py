"""Computes on the host the friction and restitution that shapes' own rules and pairs set."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

NO_FRICTION = 0  # newton.ShapeFrictionMode.NONE

Read = Callable[[str], NDArray[Any]]  # one of the model's arrays, by name


def combined(values: NDArray[Any], modes: NDArray[Any] | int) -> NDArray[np.float64]:
    """Combine (n, 2) values. A mode is an index in `COMBINE_MODES`."""
    product = values.prod(axis=1)
    each = values.mean(axis=1), values.min(axis=1), product, values.max(axis=1), product**0.5
    return np.asarray(np.choose(modes, each), np.float64)


def ruled_values(read: Read, pairs: NDArray[Any]) -> NDArray[np.float64]:
    """Return the sliding friction and restitution of (n, 2) shapes; NaN where no rule decides."""
    values = np.full((len(pairs), 2), np.nan)
    slides = (read("shape_material_friction_mode")[pairs] != NO_FRICTION).any(axis=1)
    mode = read("steel.friction_combine_mode")[pairs].max(axis=1)
    mixed = combined(read("shape_material_mu")[pairs], mode.clip(0, 4)) * slides
    values[mode >= 0, 0] = mixed[mode >= 0]
    mode = read("steel.restitution_combine_mode")[pairs].max(axis=1)
    mixed = combined(read("shape_material_restitution")[pairs], mode.clip(0, 4))
    values[mode >= 0, 1] = mixed[mode >= 0]

    priority = read("steel.friction_priority")[pairs]
    is_ranked = priority[:, 0] != priority[:, 1]
    winner = pairs[np.arange(len(pairs)), priority.argmax(axis=1)][is_ranked]
    own = ("shape_material_mu", "shape_material_friction_mode", "shape_material_restitution")
    values[is_ranked] = _values(*(read(name)[winner] for name in own))

    if ((entry := listed_entries(read, pairs)) >= 0).any():
        table = _values(
            read("steel.pair_friction")[:, 0],
            read("steel.pair_friction_mode"),
            read("steel.pair_restitution"),
        )
        values[entry >= 0] = table[entry[entry >= 0]]
    return values


def listed_entries(read: Read, pairs: NDArray[Any]) -> NDArray[np.intp]:
    """Return the entry in `steel:pair_*` of each of (n, 2) shapes, or -1."""
    listed = np.sort(np.column_stack([read(f"steel.pair_shape{end}") for end in "12"]))
    if not len(listed):
        return np.full(len(pairs), -1, np.intp)
    entries = {(a, b): entry for entry, (a, b) in enumerate(listed.tolist())}
    return np.array([entries.get((a, b), -1) for a, b in np.sort(pairs).tolist()], np.intp)


def _values(mu: NDArray[Any], mode: NDArray[Any], restitution: NDArray[Any]) -> NDArray[Any]:
    return np.column_stack([mu * (mode != NO_FRICTION), restitution])
