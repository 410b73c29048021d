"""Computes on the host the friction and restitution that shapes' own rules and pairs set."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from steelviz.sim.data.geometry import Geometry
from steelviz.sim.data.world_labels import copies_of, copy_label, original

NO_FRICTION = 0  # newton.ShapeFrictionMode.NONE

Read = Callable[[str], NDArray[Any]]  # one of the model's arrays, by name


def combined(values: NDArray[Any], modes: NDArray[Any] | int) -> NDArray[np.float64]:
    """Combine (n, 2) values. A mode is an index in `COMBINE_MODES`."""
    product = values.prod(axis=1)
    each = values.mean(axis=1), values.min(axis=1), product, values.max(axis=1), product**0.5
    return np.asarray(np.choose(modes, each), np.float64)


def listed_pairs(read: Read) -> NDArray[np.intp]:
    """Return the (n, 2) shapes of each pair that has values of its own."""
    return np.column_stack([read(f"steel.pair_shape{end}") for end in "12"]).astype(np.intp)


def listed_entries(read: Read, pairs: NDArray[Any]) -> NDArray[np.intp]:
    """Return the entry of each of (n, 2) shapes among the listed pairs, or -1. The later counts."""
    listed, wanted = (np.sort(each) @ [1 << 32, 1] for each in (listed_pairs(read), pairs))
    order = np.argsort(listed, kind="stable")
    entries = np.append(order, -1)[np.searchsorted(listed[order], wanted, "right") - 1]
    return np.where(np.append(listed, 0)[entries] == wanted, entries, -1)


def pair_labels(geometry: Geometry, pairs: NDArray[Any]) -> tuple[str, ...]:
    """Return the label of each listed pair: `pad:can`, or `pad:can@7` in the copy of world 7."""
    shapes, copies = geometry.shapes, copies_of(geometry)
    return tuple(
        copy_label(
            ":".join(original(shapes.label[shape], copies) for shape in two),
            max(two) * copies // len(shapes.label),
            copies,
        )
        for two in pairs.tolist()
    )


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


def _values(mu: NDArray[Any], mode: NDArray[Any], restitution: NDArray[Any]) -> NDArray[Any]:
    return np.column_stack([mu * (mode != NO_FRICTION), restitution])
