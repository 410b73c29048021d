"""Checks a URDF's mesh files, and gives the importer a copy of those that it would misread."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import trimesh

from steelviz.formats.files import check_readable
from steelviz.sim.errors import one_line
from steelviz.sources.robots.text import as_plain_utf8
from steelviz.sources.robots.urdf.document import Document


def checked_unit(file: Path) -> float:
    """Check a mesh file, and return its unit of length in metres.

    A COLLADA file states one, which ROS obeys and the importer does not.
    """
    check_readable(file)
    if file.suffix.lower() != ".dae":
        return 1.0
    document, size = Document(file), file.stat().st_size
    for triangles in document.root.iter("triangles"):
        if triangles.get("count") and document.numbers(triangles, "count", 1)[0] > size:
            raise document.fault(triangles, "it counts more triangles than the file could hold")
    unit = document.root.find("asset/unit[@meter]")
    return 1.0 if unit is None else document.numbers(unit, "meter", 1)[0]


@contextmanager
def readable_copies(files: Iterable[Path]) -> Iterator[dict[Path, Path]]:
    """Yield plain UTF-8 copies of the OBJ files that need one, by their originals.

    To trimesh, a byte order mark is part of an OBJ's first line, which may be a vertex.
    """
    with TemporaryDirectory() as folder:
        copies = {}
        for index, file in enumerate(files):
            if file.suffix.lower() == ".obj" and (plain := as_plain_utf8(file)):
                copies[file] = Path(folder, f"{index}.obj")
                copies[file].write_bytes(plain)
        yield copies


def mesh_fault(file: Path) -> str:
    """Why a mesh cannot be used, if it cannot."""
    try:
        mesh = trimesh.load_mesh(file, process=False)
    except (ImportError, NotImplementedError):
        return f"its format, {file.suffix}, is not read; export it as STL, OBJ, PLY or COLLADA"
    except Exception as error:
        return f"it is damaged ({one_line(error)})"
    if not len(mesh.faces):
        return "it has no triangles, is cut short, or has a header that miscounts them"
    if not np.isfinite(mesh.vertices).all():
        return "a vertex is not a finite number"
    if mesh.faces.max() >= len(mesh.vertices):
        return "a face names a vertex that is not there"
    return ""
