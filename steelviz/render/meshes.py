"""Triangles and normals for each kind of shape, at unit size. Round shapes turn about z."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from steelviz.render.vectors import Array, unit


@dataclass(frozen=True, eq=False)
class TriangleSurface:
    """A mesh with normals. Triangles wind anticlockwise, seen from where their normals point."""

    vertices: Array  # (n, 3)
    normals: Array  # (n, 3)
    triangles: NDArray[np.integer]  # (m, 3)
    uvs: Array | None = None  # (n, 2) on a texture


def square() -> TriangleSurface:
    corners = np.array([[-1.0, -1.0, 0.0], [1.0, -1.0, 0.0], [1.0, 1.0, 0.0], [-1.0, 1.0, 0.0]])
    return TriangleSurface(
        corners, np.tile([0.0, 0.0, 1.0], (4, 1)), np.array([[0, 1, 2], [0, 2, 3]])
    )


def box() -> TriangleSurface:
    top = square()
    sides = [np.roll(np.diag([1, sign, sign]), axis, 1) for axis in range(3) for sign in (1, -1)]
    return TriangleSurface(
        np.concatenate([(top.vertices + top.normals) @ side for side in sides]),
        np.concatenate([top.normals @ side for side in sides]),
        np.concatenate([top.triangles + 4 * i for i in range(6)]),
    )


def sphere(segments: int) -> TriangleSurface:
    """Return a sphere with a doubled equator, so that its halves pull apart into a capsule."""
    upper = np.linspace(1e-6, math.pi / 2, segments // 4 + 1)
    latitude = np.concatenate([-upper[::-1], upper])
    return _revolve([np.column_stack([np.cos(latitude), np.sin(latitude)] * 2)], segments)


def cylinder(segments: int) -> TriangleSurface:
    return _revolve([_cap(1.0, -1.0), [[1, -1, 1, 0], [1, 1, 1, 0]], _cap(1.0, 1.0)], segments)


def barrel(segments: int, end_radius: float, arc_radius: float) -> TriangleSurface:
    """A cylinder of half-height 1 whose side bulges along an arc."""
    widest = math.asin(min(1.0 / arc_radius, 1.0))
    angle = np.linspace(-widest, widest, segments // 3 | 1)
    radius = end_radius + arc_radius * (np.cos(angle) - math.cos(widest))
    side = np.column_stack([radius, arc_radius * np.sin(angle), np.cos(angle), np.sin(angle)])
    return _revolve([_cap(end_radius, -1.0), side, _cap(end_radius, 1.0)], segments)


def cone(segments: int) -> TriangleSurface:
    # Rings that crowd at the tip hide the facets that its many normals would show.
    side = [[radius, 1.0 - 2.0 * radius, 2.0, 1.0] for radius in (1.0, 0.5, 0.2, 0.05, 0.0)]
    return _revolve([_cap(1.0, -1.0), side], segments)


def _cap(radius: float, z: float) -> list[list[float]]:
    return [[r, z, 0.0, z] for r in ((radius, 0.0) if z > 0.0 else (0.0, radius))]


def _revolve(strips: list[ArrayLike], segments: int) -> TriangleSurface:
    """Revolve profiles about z. Each strip lists (r, z, normal's r, normal's z) upwards.

    Strips meet at sharp edges.
    """
    pieces = [np.asarray(strip, dtype=np.float64) for strip in strips]
    profile = np.concatenate(pieces)
    angle = np.linspace(0.0, math.tau, segments, endpoint=False)
    outward = np.column_stack([np.cos(angle), np.sin(angle), np.zeros(segments)])

    def sweep(r: Array, z: Array) -> Array:
        rings: Array = r[:, None, None] * outward + z[:, None, None] * (0.0, 0.0, 1.0)
        return rings.reshape(-1, 3)

    last_rings = np.cumsum([len(piece) for piece in pieces]) - 1
    here = np.delete(np.arange(len(profile) * segments).reshape(-1, segments), last_rings, axis=0)
    beside = np.roll(here, -1, axis=1)
    quads = [here, beside, beside + segments, here, beside + segments, here + segments]
    return TriangleSurface(
        sweep(profile[:, 0], profile[:, 1]),
        unit(sweep(profile[:, 2], profile[:, 3])),
        np.stack(quads, axis=-1).reshape(-1, 3),
    )
