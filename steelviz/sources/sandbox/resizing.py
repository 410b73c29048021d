"""Gives the solids of a model other sizes. Each keeps its density."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import newton
import numpy as np
from numpy.typing import NDArray

from steelviz.sim.model.subset import PartArrays
from steelviz.sources.sandbox.mechanism import Numbers

# Newton works these out from a shape's size.
_DERIVED = ("shape_collision_radius", "shape_collision_aabb_lower", "shape_collision_aabb_upper")


def resized(parts: PartArrays, scales: Mapping[str, Numbers]) -> PartArrays:
    """`scales` has the new `shape_scale` of each resized body's shapes."""
    if not scales:
        return parts
    arrays = {name: array.copy() for name, array in parts.arrays.items() if name not in _DERIVED}
    for label, scale in scales.items():
        body = parts.labels["body"].index(label)
        shapes = np.flatnonzero(arrays["shape_body"] == body)
        kind, old = int(arrays["shape_type"][shapes[0]]), arrays["shape_scale"][shapes[0]]
        mass, inertia = float(arrays["body_mass"][body]), arrays["body_inertia"][body]
        if parts.sources[shapes[0]] is None:
            growth, inertia = _of_a_primitive(kind, old, scale, mass)
        else:
            stretch = np.divide(scale, old)
            growth, inertia = _stretched(inertia, stretch)
            arrays["body_com"][body] *= stretch
        arrays["shape_scale"][shapes] = scale
        if mass > 0.0:
            for name in ("body", "authored_body"):
                arrays[f"{name}_mass"][body] = mass * growth
                arrays[f"{name}_inertia"][body] = inertia
            arrays["body_inv_mass"][body] = 1.0 / (mass * growth)
            arrays["body_inv_inertia"][body] = np.linalg.inv(inertia)
    return replace(parts, arrays=arrays)


def _of_a_primitive(
    kind: int, old: NDArray[Any], new: Numbers, mass: float
) -> tuple[float, NDArray[np.float64]]:
    """Return the ratio of the volumes, and the new inertia."""
    before, _, _ = newton.geometry.compute_inertia_shape(kind, old.tolist(), None, 1.0)
    after, _, inertia = newton.geometry.compute_inertia_shape(kind, new, None, 1.0)
    return after / before, np.reshape(inertia, (3, 3)).astype(np.float64) * (mass / before)


def _stretched(
    inertia: NDArray[Any], stretch: NDArray[np.float64]
) -> tuple[float, NDArray[np.float64]]:
    """Likewise for any solid. Its second moment C = tr(I)/2 - I becomes det(S)·S·C·S."""
    growth = float(stretch.prod())
    moment = (np.trace(inertia) / 2.0 * np.eye(3) - inertia) * np.outer(stretch, stretch) * growth
    return growth, np.trace(moment) * np.eye(3) - moment
