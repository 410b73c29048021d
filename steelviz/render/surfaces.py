"""Users' meshes, made ready to draw: normals, shared vertices, and coarser copies."""

import hashlib
import math
from dataclasses import dataclass
from weakref import WeakKeyDictionary, WeakValueDictionary

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from steelviz.render.meshes import TriangleSurface
from steelviz.render.vectors import Array, Indices, unit
from steelviz.sim.data.geometry import Mesh

CREASE = math.cos(math.radians(35.0))  # faces that meet at a wider angle keep a sharp edge
_CELLS = (96, 48, 24)  # along a mesh's diagonal, in each coarser copy
_LIGHT = 400  # triangles; fewer are not worth a coarser copy


@dataclass(frozen=True, eq=False)
class Prepared:
    surface: TriangleSurface
    coarser: dict[float, TriangleSurface]  # by the size of the detail that each has lost
    closed: bool  # it encloses a volume, so no face is seen from behind


_PREPARED: WeakKeyDictionary[Mesh, Prepared] = WeakKeyDictionary()
_BY_CONTENT: WeakValueDictionary[tuple[bytes, ...], Prepared] = WeakValueDictionary()


def prepared(mesh: Mesh) -> Prepared:
    """Return a mesh ready to draw, cached while it lives. Meshes with equal contents share one."""
    if mesh not in _PREPARED:
        arrays = map(np.ascontiguousarray, (mesh.vertices, mesh.triangles))
        content = tuple(hashlib.sha256(array.data).digest() for array in arrays)
        _PREPARED[mesh] = _BY_CONTENT[content] = _BY_CONTENT.get(content) or _prepare(mesh)
    return _PREPARED[mesh]


def _prepare(mesh: Mesh) -> Prepared:
    # Files often repeat a vertex for each face, so neighbours are found by position.
    first, welded = _distinct(mesh.vertices)
    points, triangles = mesh.vertices[first].astype(np.float64), welded[mesh.triangles]
    normals = _corner_normals(points, triangles)
    diagonal = float(np.linalg.norm(np.ptp(points, axis=0))) if len(points) else 0.0
    coarser, count = {}, len(triangles)
    for cell in (diagonal / cells for cells in _CELLS if 0.0 < diagonal < math.inf):
        if count <= _LIGHT:
            break
        rough = _clustered(points, triangles, normals, cell)
        if len(rough.triangles) < 0.75 * count:
            coarser[cell], count = rough, len(rough.triangles)
    return Prepared(_shared(points, triangles, normals), coarser, _is_closed(points, triangles))


def _areas(points: Array, triangles: Indices) -> Array:
    corners = points[triangles]
    return np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])


def _corner_normals(points: Array, triangles: Indices) -> Array:
    """Return (triangles, 3, 3) normals at the corners, smooth except across sharp edges."""
    areas = _areas(points, triangles)
    faces, vertex = unit(areas), triangles.ravel()
    face = np.arange(len(vertex)) // 3
    faces_at = sparse.csr_array((np.ones(len(vertex)), (vertex, face)), (len(points), len(faces)))
    corner, neighbour = faces_at[vertex].nonzero()
    smooth = np.einsum("ij,ij->i", faces[face[corner]], faces[neighbour]) > CREASE
    normals = sparse.csr_array((smooth, (corner, neighbour)), (len(vertex), len(faces))) @ areas
    return unit(normals).reshape(-1, 3, 3)


def _shared(points: Array, triangles: Indices, normals: Array, steps: int = 64) -> TriangleSurface:
    """Merge the corners at one point into a vertex, where their normals agree to one of `steps`."""
    vertex, normals = triangles.ravel(), normals.reshape(-1, 3)
    first, shared = _distinct(np.column_stack([vertex, np.rint(steps * normals)]))
    return TriangleSurface(points[vertex[first]], normals[first], shared.reshape(-1, 3))


def _clustered(points: Array, triangles: Indices, normals: Array, cell: float) -> TriangleSurface:
    """Simplify a mesh: merge the points in each cell of a grid, and drop collapsed triangles."""
    _, cluster = _distinct(np.floor(points / cell))
    sums = np.column_stack([np.bincount(cluster, along) for along in points.T])
    corners = cluster[triangles]
    kept = (corners != np.roll(corners, 1, axis=1)).all(axis=1)
    centres, corners, normals = sums / np.bincount(cluster)[:, None], corners[kept], normals[kept]
    # A sliver of a groove or a rim may have grown and turned. Its old normals would make a speck.
    faces = unit(_areas(centres, corners))[:, None]
    astray = (faces * normals).sum(axis=2, keepdims=True) < CREASE
    return _shared(centres, corners, np.where(astray, faces, normals), steps=3)


def _is_closed(points: Array, triangles: Indices) -> bool:
    """Whether each edge is walked as often in both directions, with the normals outwards."""
    start, end = triangles.ravel(), np.roll(triangles, -1, axis=1).ravel()
    there, back = np.sort(start * len(points) + end), np.sort(end * len(points) + start)
    return bool(np.array_equal(there, back) and np.linalg.det(points[triangles]).sum() > 0.0)


def _distinct(rows: NDArray[np.floating]) -> tuple[Indices, Indices]:
    """The index and the inverse that `np.unique(rows, axis=0)` gives, several times sooner."""
    order = np.lexsort(rows.T)
    new = np.append(True, (rows[order[1:]] != rows[order[:-1]]).any(axis=1))[: len(rows)]
    inverse = np.empty_like(order)
    inverse[order] = np.cumsum(new) - 1
    return order[new], inverse
