"""Reads a URDF's mesh files, and makes colliders of them. A bad one raises `ValueError`."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import newton
import numpy as np
import trimesh
from numpy.typing import NDArray

from steelviz.formats.files import check_readable
from steelviz.sim.errors import one_line
from steelviz.sources.robots.convex_parts import MOST_PIECES, convex_pieces
from steelviz.sources.robots.text import as_plain_utf8
from steelviz.sources.robots.urdf.dae_materials import without_bad_materials
from steelviz.sources.robots.urdf.document import Document

Scale = tuple[float, ...]


class MeshFiles:
    """Reads each file once for each way in which it is used."""

    def __init__(self) -> None:
        self.colliders = cache(self._colliders)
        self._unit, self._parts = cache(checked_unit), cache(_parts)

    def _colliders(self, file: Path, scale: Scale, weighs: bool) -> list[newton.Mesh]:
        """Return the mesh, or each of its parts if it was saved as several solids."""
        factors = self._unit(file) * np.array(scale)
        return [
            newton.Mesh(
                part.vertices * factors, _outward(part.faces, factors), compute_inertia=weighs
            )
            for part in self._parts(file)
        ]


def checked_unit(file: Path) -> float:
    """Check a mesh file, and return its unit of length in metres, which COLLADA states."""
    check_readable(file)
    if file.suffix.lower() != ".dae":
        return 1.0
    document, size = Document(file), file.stat().st_size
    for triangles in document.root.iter("triangles"):
        if document.number(triangles, "count") > size:
            raise document.fault(triangles, "it counts more triangles than the file could hold")
    return document.number(document.root.find("asset/unit"), "meter", 1.0)


@contextmanager
def _readable(file: Path) -> Iterator[Path]:
    """Yield the file, or a mended copy of an OBJ or a COLLADA file that needs one.

    To trimesh, a byte order mark is part of an OBJ's first line, which may be a vertex.
    """
    mend = {".obj": as_plain_utf8, ".dae": without_bad_materials}.get(file.suffix.lower())
    if mend and (mended := mend(file)):
        with TemporaryDirectory() as folder:
            (copy := Path(folder, file.name)).write_bytes(mended)
            yield copy
    else:
        yield file


def _parts(file: Path) -> list[trimesh.Trimesh]:
    """Return the objects of a file if each is a solid, as Bullet does, or its convex pieces."""
    objects = _objects(file)
    if 1 < len(objects) <= MOST_PIECES and all(map(_is_solid, objects)):
        return objects
    meshes = [part.vertices for part in objects], [part.faces for part in objects]
    whole = trimesh.Trimesh(*trimesh.util.append_faces(*meshes))
    return convex_pieces(whole, MOST_PIECES) or [whole]


def _is_solid(surface: trimesh.Trimesh) -> bool:
    """Whether it is closed. An object may also be just those faces that have one material."""
    _, counts = np.unique(surface.edges_sorted, axis=0, return_counts=True)
    return len(surface.vertices) > 3 and bool(counts.min() > 1)


def _objects(file: Path) -> list[trimesh.Trimesh]:
    by_object = {"split_objects": True, "split_groups": True, "group_material": False}
    options = by_object | {"skip_materials": True} if file.suffix.lower() == ".obj" else {}
    return [
        trimesh.Trimesh(mesh.vertices, mesh.faces).apply_transform(matrix)
        for mesh, matrix in placed_meshes(file, **options)
    ]


def placed_meshes(file: Path, **options: Any) -> list[tuple[trimesh.Trimesh, Any]]:
    """Return each object of a file, with the matrix that places it."""
    try:
        with _readable(file) as readable:
            scene = trimesh.load_scene(readable, process=False, **options)
        placed = [scene.graph[node] for node in scene.graph.nodes_geometry]
    except (ImportError, NotImplementedError):
        cause = f"its format, {file.suffix}, is not read; export it as STL, OBJ, PLY or COLLADA"
        raise ValueError(cause) from None
    except Exception as error:
        raise ValueError(f"it is damaged ({one_line(error)})") from error
    objects = []
    for matrix, name in placed:
        if isinstance(mesh := scene.geometry[name], trimesh.Trimesh) and len(mesh.faces):
            if not np.isfinite(mesh.vertices).all():
                raise ValueError("a vertex is not a finite number")
            if mesh.faces.max() >= len(mesh.vertices):
                raise ValueError("a face names a vertex that is not there")
            objects.append((mesh, matrix))
    if not objects:
        raise ValueError("it has no triangles, is cut short, or has a header that miscounts them")
    return objects


def _outward(faces: NDArray[np.integer], factors: NDArray[np.float64]) -> NDArray[np.integer]:
    """Return the corners of the faces in one list. A mirror would turn each face inside out."""
    return np.reshape(faces, (-1, 3))[:, :: -1 if factors.prod() < 0.0 else 1].ravel()
