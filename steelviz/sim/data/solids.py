"""The size of a body that is one solid, and the `shape_scale` that gives it another."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from steelviz.sim.data.geometry import Geometry, ShapeKind
from steelviz.sim.data.transforms import IDENTITY, Array
from steelviz.sim.errors import InputError

SMALLEST, LARGEST = 0.001, 100.0  # m

_KINDS: Mapping[int, str] = {
    ShapeKind.BOX: "box",
    ShapeKind.SPHERE: "sphere",
    ShapeKind.CAPSULE: "capsule",
    ShapeKind.CYLINDER: "cylinder",
    ShapeKind.ELLIPSOID: "ellipsoid",
    ShapeKind.MESH: "mesh",
    ShapeKind.CONVEX_MESH: "mesh",
}
# How many of a kind's first sides are its diameter.
ROUND_SIDES = {"sphere": 3, "capsule": 2, "cylinder": 2}


class Solid(NamedTuple):
    kind: str
    size: Array  # m, its whole length along each of its own axes
    scale: Array  # as Newton's `shape_scale`

    def scale_for(self, size: Array) -> Array:
        if self.kind == "mesh":
            return np.asarray(self.scale * size / self.size)
        return primitive_scale(self.kind, size)


def solid_of(geometry: Geometry, body: int) -> Solid | None:
    """Describe a body that is one primitive, or meshes of one scale, placed at its origin."""
    shapes = geometry.shapes
    own = np.flatnonzero(shapes.body == body)
    kinds = {_KINDS.get(kind) for kind in shapes.kind[own].tolist()}
    if len(kinds) != 1 or (kind := kinds.pop()) is None:
        return None
    scale = shapes.scale[own[0]].astype(np.float64)
    if (shapes.pose[own] != IDENTITY).any() or (shapes.scale[own] != scale).any():
        return None
    if kind == "mesh":
        vertices = np.vstack([shapes.meshes[mesh].vertices for mesh in shapes.mesh[own]])
        size = np.ptp(vertices, axis=0) * scale
        return Solid(kind, size, scale) if (size > 0.0).all() else None
    if len(own) > 1 or (kind == "cylinder" and scale[2]):  # that is the radius of a barrel
        return None
    radius, half_height = scale[:2]
    half = {
        "sphere": (radius, radius, radius),
        "capsule": (radius, radius, radius + half_height),
        "cylinder": (radius, radius, half_height),
    }.get(kind, scale)
    return Solid(kind, 2.0 * np.array(half), scale)


def primitive_scale(kind: str, size: Array) -> Array:
    x, y, z = size / 2.0
    scales = {"sphere": (x, 0.0, 0.0), "capsule": (x, z - x, 0.0), "cylinder": (x, z, 0.0)}
    return np.array(scales.get(kind, (x, y, z)))


def checked_size(kind: str, size: ArrayLike) -> Array:
    """Return a size as three lengths. One number is a height, and a capsule is half as wide."""
    sides = np.array(size, dtype=np.float64)
    if sides.shape not in ((), (3,)) or not ((sides >= SMALLEST) & (sides <= LARGEST)).all():
        raise InputError(
            f"size must be one or three numbers from {SMALLEST:g} to {LARGEST:g} m, "
            f"not {sides.tolist()}"
        )
    if not sides.shape:
        return np.asarray(sides * ((0.5, 0.5, 1.0) if kind == "capsule" else np.ones(3)))
    if not np.allclose(sides[: ROUND_SIDES.get(kind, 1)], sides[0], rtol=1e-6, atol=0.0):
        which = "its three sizes" if kind == "sphere" else "its sizes along x and y"
        raise InputError(f"a {kind} is round, so {which} must be the same")
    if kind == "capsule" and sides[2] <= sides[0]:
        raise InputError("a capsule must be longer than it is wide")
    return sides
