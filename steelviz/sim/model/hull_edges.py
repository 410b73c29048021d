"""Finds the edges of a convex hull for Newton, with arrays.

Newton walks a hull's edges to find its support points. It finds them in a Python loop over the
faces, which is most of the time that a robot with mesh colliders takes to open. This gives the same
tables, in the same order, and leaves to Newton any mesh that is not one closed surface.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import pairwise

import newton
import numpy as np
from newton._src.sim import builder

from steelviz.sim.data.transforms import Array, dot

Edges = tuple[list[set[int]], Array]  # each vertex's neighbours; (ends, far corners) of each edge

newtons_hull_edges: Callable[..., Edges | None] = builder._convex_hull_adjacency
_FACES_AT_ONCE = 64


@contextmanager
def quick_hulls() -> Iterator[None]:
    """Have the models that are finalized meanwhile use `hull_edges`."""
    builder._convex_hull_adjacency = hull_edges
    try:
        yield
    finally:
        builder._convex_hull_adjacency = newtons_hull_edges


def hull_edges(source: newton.Mesh, *, certify: bool = True) -> Edges | None:
    """Return a hull's edges, or None if it is not convex. `certify` allows next to no rounding."""
    single = np.asarray(source.vertices, np.float32).reshape(-1, 3)
    if len(single) < 4 or not np.isfinite(single).all():
        return newtons_hull_edges(source, certify=certify)
    points, size = single.astype(np.float64), max(float(np.ptp(single, axis=0).max()), 1e-6)
    centre = points.mean(axis=0)
    if certify and np.linalg.matrix_rank(points - centre, tol=1e-10 * size) < 3:
        return None

    faces = np.asarray(source.indices, np.int32).reshape(-1, 3)
    first = points[faces[:, 0]]
    normals = np.cross(points[faces[:, 1]] - first, points[faces[:, 2]] - first)
    areas = np.linalg.norm(normals, axis=1)
    has_area = areas > size * size * 1e-12
    faces, first, normals = faces[has_area], first[has_area], normals[has_area]
    units = normals / areas[has_area, None]
    if not _is_convex(points, units, dot(units, first), size * (1e-12 if certify else 2e-6)):
        return None

    if certify:
        welded = _welded(np.round((points - points[0]) / size, 12))
    else:
        welded = _welded(np.round(single / max(float(np.abs(single).max()), 1.0), 6))
    outward = np.where((dot(normals, first - centre) < 0.0)[:, None], faces[:, [0, 2, 1]], faces)
    edges, neighbours = _closed_edges(outward, welded), _neighbours(faces, welded)
    if edges is None or not _is_connected(neighbours):
        return newtons_hull_edges(source, certify=certify)
    return neighbours, edges


def _is_convex(points: Array, normals: Array, levels: Array, slack: float) -> bool:
    """Whether each face's plane has all the points on one side."""
    for start in range(0, len(normals), _FACES_AT_ONCE):
        some = slice(start, start + _FACES_AT_ONCE)
        heights, level = normals[some] @ points.T, levels[some]
        has_above = heights.max(axis=1) > level + slack
        if (heights[has_above].min(axis=1) < level[has_above] - slack).any():
            return False
    return True


def _welded(places: Array) -> Array:
    """Return for each vertex the first one that is at its place."""
    _, first, group = np.unique(places + 0.0, axis=0, return_index=True, return_inverse=True)
    return np.asarray(first[group.ravel()])


def _closed_edges(faces: Array, welded: Array) -> Array | None:
    """Return the edges as they first occur, if each is between two different faces."""
    ids = welded[faces]
    faces = faces[(ids != np.roll(ids, 1, axis=1)).all(axis=1)]
    halves = faces[:, [[0, 1, 2], [1, 2, 0], [2, 0, 1]]].reshape(-1, 3)
    ends = np.sort(welded[halves[:, :2]], axis=1)
    keys = ends[:, 0] * len(welded) + ends[:, 1]
    if not len(keys) or (np.unique(keys, return_counts=True)[1] != 2).any():
        return None
    pairs = np.argsort(keys, kind="stable").reshape(-1, 2)
    own, other = halves[pairs[np.argsort(pairs[:, 0])].T]
    if (welded[own[:, 2]] == welded[other[:, 2]]).any():
        return None
    return np.column_stack([own, other[:, 2]])


def _neighbours(faces: Array, welded: Array) -> list[set[int]]:
    """Return the vertices that each shares an edge with. Those at one place share all theirs."""
    starts, ends = faces[:, [0, 1, 2, 1, 2, 0]].ravel(), faces[:, [1, 2, 0, 0, 1, 2]].ravel()
    listed = ends[np.argsort(starts)].tolist()
    bounds = np.append(0, np.cumsum(np.bincount(starts, minlength=len(welded)))).tolist()
    neighbours = [set(listed[start:stop]) for start, stop in pairwise(bounds)]
    for first in np.flatnonzero(np.bincount(welded) > 1):
        group = np.flatnonzero(welded == first).tolist()
        shared = set(group).union(*(neighbours[vertex] for vertex in group))
        for vertex in group:
            neighbours[vertex] = shared - {vertex}
    return neighbours


def _is_connected(neighbours: list[set[int]]) -> bool:
    """Whether all the vertices that have edges can be reached from the first of them."""
    left = {vertex for vertex, own in enumerate(neighbours) if own}
    front = {min(left)}
    while front:
        left -= front
        front = left & set().union(*(neighbours[vertex] for vertex in front))
    return not left
