"""Reads a mesh file as it is drawn: in one part for each of its colours and textures."""

import os
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path, PureWindowsPath
from typing import Any
from urllib.parse import unquote

import newton
import numpy as np
import trimesh
from numpy.typing import NDArray
from trimesh.resolvers import FilePathResolver
from trimesh.visual.material import PBRMaterial

from steelviz.formats.files import read_whole
from steelviz.formats.lookup import in_any_case
from steelviz.sim.data.materials import Material, Texture
from steelviz.sim.data.textures import open_image, texture_of_image
from steelviz.sim.model.materials import textured
from steelviz.sources.robots.urdf.mesh_files import Scale, checked_unit, placed_meshes

Color = tuple[float, ...]  # sRGB and opacity
WHITE: Color = (1.0, 1.0, 1.0, 1.0)

_GAMMA = 2.2
_MOST_COLORS = 16  # of one object's faces; with more, it has their mean
_NO_IMAGES = (".mtl", ".bin")


@dataclass(frozen=True, eq=False)
class Part:
    mesh: newton.Mesh
    color: Color | None
    material: Material | None
    uvs: NDArray[np.float64] | None  # (triangles, 3, 2), with v pointing up


@dataclass(frozen=True, eq=False)
class Drawing:
    parts: list[Part]
    faults: dict[str, str]  # why a texture is not drawn, by its name
    files: list[Path]  # those that the mesh's file names

    def painted(self, color: Color | None, texture: Texture | None) -> list[Part]:
        """Return the parts under a URDF's material. A mesh that has a look of its own keeps it."""
        is_plain = len(self.parts) == 1 and self.parts[0].material is None
        parts = []
        for part in self.parts:
            if texture and part.uvs is not None:
                parts.append(
                    replace(part, color=color or WHITE, material=textured(texture, part.uvs))
                )
            elif color and (is_plain or part.color is None):
                parts.append(replace(part, color=color))
            else:
                parts.append(part)
        return parts


class _Neighbours(FilePathResolver):
    """Finds the files that a mesh names, and says which are missing or bad. trimesh does not."""

    def __init__(self, mesh: Path) -> None:
        super().__init__(str(mesh))
        self.faults: dict[str, str] = {}
        self.files: list[Path] = []

    def get(self, name: str) -> bytes:
        written = name.strip().removeprefix("file://")
        places = (in_any_case(Path(self.parent, each)) for each in _spellings(written))
        try:
            if (file := next(filter(None, places), None)) is None:
                raise ValueError("it is missing")
            self.files.append(Path(os.path.abspath(file)))  # noqa: PTH100, which drops each ".."
            content = read_whole(file)
            if file.suffix.lower() not in _NO_IMAGES:
                open_image(content)
        except ValueError as error:
            self.faults[written] = str(error)
            raise FileNotFoundError(name) from error
        return content


def _spellings(written: str) -> Iterator[str]:
    """An exporter may write a URL, a path on its own machine, or options before the name."""
    for name in (written, unquote(written), written.rpartition(" ")[2]):
        yield name.replace("\\", "/")
        yield PureWindowsPath(name).name


def read_drawing(file: Path, scale: Scale) -> Drawing:
    """A bad mesh raises `ValueError`."""
    stretch = np.diag([*checked_unit(file) * np.array(scale), 1.0])
    neighbours = _Neighbours(file)
    textures: dict[int, Texture | None] = {}
    groups: dict[tuple[Any, ...], list[tuple[Any, Any]]] = defaultdict(list)
    for mesh, matrix in placed_meshes(file, resolver=neighbours):
        color, image = _look(mesh, is_linear=file.suffix.lower() != ".obj")
        if id(image) not in textures:
            textures[id(image)] = _decoded(image, file, neighbours.faults)
        turn = stretch @ matrix
        points = trimesh.transform_points(mesh.vertices, turn)
        faces = mesh.faces[:, :: -1 if np.linalg.det(turn) < 0.0 else 1]  # or it is inside out
        uvs = getattr(mesh.visual, "uv", None)
        is_mapped = uvs is not None and len(uvs) == len(points)
        texture = textures[id(image)] if is_mapped else None
        columns = np.hstack([points, np.asarray(uvs)[:, :2]]) if is_mapped else points
        for own, chosen in _by_color(mesh, color):
            groups[own, texture, is_mapped].append((columns, faces[chosen]))
    parts = [_part(pieces, color, texture) for (color, texture, _), pieces in groups.items()]
    return Drawing(parts, neighbours.faults, neighbours.files)


def _look(mesh: trimesh.Trimesh, is_linear: bool) -> tuple[Color | None, Any]:
    """Return the colour and image of an object's material."""
    material: Any = getattr(mesh.visual, "material", None)
    if isinstance(material, PBRMaterial):
        factor = material.baseColorFactor
        *rgb, alpha = WHITE if factor is None else (factor / 255.0).tolist()
        opacity = alpha if material.alphaMode == "BLEND" else 1.0  # COLLADA's is often upside down
        power = 1.0 / _GAMMA if is_linear else 1.0
        return (*(each**power for each in rgb), opacity), material.baseColorTexture
    if material is None or (material.kwargs.keys().isdisjoint({"kd"}) and not _is_read(material)):
        return None, None  # trimesh has made one up
    if _is_read(material):
        return WHITE, material.image
    return (*(material.diffuse[:3] / 255.0).tolist(), 1.0), None


def _is_read(material: Any) -> bool:
    return material.image is not None and "file_path" in material.image.info


def _decoded(image: Any, file: Path, faults: dict[str, str]) -> Texture | None:
    try:
        return None if image is None else texture_of_image(image)
    except ValueError as error:
        faults[image.info.get("file_path", file.name)] = str(error)
        return None


def _by_color(mesh: trimesh.Trimesh, color: Color | None) -> Iterator[tuple[Color | None, Any]]:
    """Yield each colour of an object with its faces, where the file colours those one by one."""
    visual: Any = mesh.visual
    if visual.kind not in ("vertex", "face"):
        yield color, slice(None)
        return
    colors, which = np.unique(visual.face_colors[:, :3], axis=0, return_inverse=True)
    if len(colors) > _MOST_COLORS:
        colors, which = colors[which].mean(axis=0)[None], np.zeros_like(which)
    for index, rgb in enumerate((colors / 255.0).tolist()):
        yield (*rgb, 1.0), which.ravel() == index


def _part(pieces: list[tuple[Any, Any]], color: Color | None, texture: Texture | None) -> Part:
    starts = np.cumsum([0, *(len(columns) for columns, _ in pieces)])
    columns = np.vstack([columns for columns, _ in pieces])
    faces = np.vstack([faces + start for (_, faces), start in zip(pieces, starts, strict=False)])
    uvs = columns[faces, 3:] if columns.shape[1] > 3 else None
    used, corners = np.unique(faces.ravel(), return_inverse=True)
    mesh = newton.Mesh(columns[used, :3], corners, compute_inertia=False)
    return Part(mesh, color, textured(texture, uvs) if texture else None, uvs)
