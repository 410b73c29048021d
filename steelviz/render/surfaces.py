"""Users' meshes, made ready to draw: normals, shared vertices, and coarser copies."""

import hashlib
import math
from collections import defaultdict
from dataclasses import dataclass
from weakref import WeakKeyDictionary, WeakValueDictionary

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from steelviz.render.meshes import TriangleSurface
from steelviz.render.vectors import Array, Indices, unit
from steelviz.sim.data.geometry import Floats, Mesh, Shapes
from steelviz.sim.data.materials import Material

CREASE = math.cos(math.radians(35.0))  # faces that meet at a wider angle keep a sharp edge
_CELLS = (96, 48, 24)  # along a mesh's diagonal, in each coarser copy
_LIGHT = 400  # triangles; fewer are not worth a coarser copy


@dataclass(frozen=True, eq=False)
class Prepared:
    surface: TriangleSurface
    coarser: dict[float, TriangleSurface]  # by the size of the detail that each has lost
    closed: bool  # it encloses a volume, so no face is seen from behind


_PREPARED: WeakKeyDictionary[Mesh, Prepared] = WeakKeyDictionary()
_MAPPED: WeakKeyDictionary[Material, WeakKeyDictionary[Mesh, Prepared]] = WeakKeyDictionary()
_BY_CONTENT: WeakValueDictionary[tuple[bytes, ...], Prepared] = WeakValueDictionary()


def prepared(mesh: Mesh, material: Material | None = None) -> Prepared:
    """Return a mesh ready to draw, cached while it lives. Meshes with equal contents share one."""
    known, corners = _PREPARED, None
    if material and material.corners is not None and len(material.corners) == len(mesh.triangles):
        known, corners = _MAPPED.setdefault(material, WeakKeyDictionary()), material.corners
    if mesh not in known:
        arrays = (each for each in (mesh.vertices, mesh.triangles, corners) if each is not None)
        content = tuple(hashlib.sha256(np.ascontiguousarray(a).data).digest() for a in arrays)
        known[mesh] = _BY_CONTENT[content] = _BY_CONTENT.get(content) or _prepare(mesh, corners)
    return known[mesh]


def prepared_shapes(shapes: Shapes, chosen: Indices) -> dict[Prepared, Indices]:
    """Prepare the meshes of these shapes, and return the shapes that have each."""
    pairs = np.column_stack([shapes.mesh[chosen], shapes.material_indices[chosen]])
    first, pair = _distinct(pairs.astype(np.float64))
    materials, sharing = [*shapes.materials, None], defaultdict(list)
    for number, (mesh, material) in enumerate(pairs[first].tolist()):
        if mesh >= 0 and len(shapes.meshes[mesh].triangles):
            sharing[prepared(shapes.meshes[mesh], materials[material])].append(number)
    return {ready: chosen[np.isin(pair, numbers)] for ready, numbers in sharing.items()}


def _prepare(mesh: Mesh, uvs: Floats | None) -> Prepared:
    # Files often repeat a vertex for each face, so neighbours are found by position.
    first, welded = _distinct(mesh.vertices)
    points, triangles = mesh.vertices[first].astype(np.float64), welded[mesh.triangles]
    normals = _corner_normals(points, triangles)
    diagonal = float(np.linalg.norm(np.ptp(points, axis=0))) if len(points) else 0.0
    coarser, count = {}, len(triangles)
    for cell in (diagonal / cells for cells in _CELLS if 0.0 < diagonal < math.inf):
        if count <= _LIGHT:
            break
        rough = _clustered(points, triangles, normals, uvs, cell)
        if len(rough.triangles) < 0.75 * count:
            coarser[cell], count = rough, len(rough.triangles)
    whole = _shared(points, triangles, normals, uvs)
    return Prepared(whole, coarser, _is_closed(points, triangles))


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


def _shared(
    points: Array, triangles: Indices, normals: Array, uvs: Floats | None, steps: int = 64
) -> TriangleSurface:
    """Merge the corners at one point into a vertex, where their normals agree to one of `steps`.

    On a texture they must lie at one place too.
    """
    vertex, normals = triangles.ravel(), normals.reshape(-1, 3)
    places = np.zeros((len(vertex), 0)) if uvs is None else uvs.reshape(-1, 2).astype(np.float64)
    first, shared = _distinct(np.column_stack([vertex, np.rint(steps * normals), places]))
    mapped = None if uvs is None else places[first]
    return TriangleSurface(points[vertex[first]], normals[first], shared.reshape(-1, 3), mapped)


def _clustered(
    points: Array, triangles: Indices, normals: Array, uvs: Floats | None, cell: float
) -> TriangleSurface:
    """Simplify a mesh: merge the points in each cell of a grid, and drop collapsed triangles."""
    _, cluster = _distinct(np.floor(points / cell))
    sums = np.column_stack([np.bincount(cluster, along) for along in points.T])
    corners = cluster[triangles]
    kept = (corners != np.roll(corners, 1, axis=1)).all(axis=1)
    centres, corners, normals = sums / np.bincount(cluster)[:, None], corners[kept], normals[kept]
    # A sliver of a groove or a rim may have grown and turned. Its old normals would make a speck.
    faces = unit(_areas(centres, corners))[:, None]
    astray = (faces * normals).sum(axis=2, keepdims=True) < CREASE
    uvs = None if uvs is None else uvs[kept]
    return _shared(centres, corners, np.where(astray, faces, normals), uvs, steps=3)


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
