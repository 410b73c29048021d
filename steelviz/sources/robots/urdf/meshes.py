"""Finds a URDF's meshes on this computer, so that the importer gets only plain, local paths."""

import os
import re
from collections.abc import Iterator
from functools import cache, partial
from pathlib import Path
from urllib.parse import unquote
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from steelviz.formats.lookup import in_any_case, is_file, nearest_file
from steelviz.sources.robots.report import Kind, Notes
from steelviz.sources.robots.urdf.document import Document
from steelviz.sources.robots.urdf.mesh_files import checked_unit

_URI = re.compile(r"(?:(\w{2,})://)?(.*)", re.DOTALL)
_FIND = re.compile(r"^(?:file://)?\$\(find ([^)]+)\)")
_SEARCH_PATHS = {
    "ROS_PACKAGE_PATH": "",
    "AMENT_PREFIX_PATH": "share",
    "GZ_SIM_RESOURCE_PATH": "",
    "GAZEBO_MODEL_PATH": "",
}


def localize_meshes(document: Document, notes: Notes) -> dict[Path, Element]:
    """Rewrite each mesh's path as a local one.

    Return each file, with the first element naming it.
    """
    files: dict[Path, Element] = {}
    unit_of = cache(checked_unit)
    for link in document.root.findall("link"):
        for mesh in link.findall("*/geometry/mesh"):
            file = _locate(document, mesh)
            files.setdefault(file, mesh)
            mesh.set("filename", str(file))
            if (unit := unit_of(file)) != 1.0:
                scale = [unit * float(word) for word in (mesh.get("scale") or "1 1 1").split()]
                mesh.set("scale", " ".join(map(repr, scale)))
    for material in document.root.iter("material"):
        for texture in material.findall("texture"):
            material.remove(texture)  # it is not drawn, and the importer would download it
            notes.add(Kind.LOST, "Textures.", material.get("name") or texture.get("filename", ""))
    return files


def _locate(document: Document, mesh: Element) -> Path:
    written = document.text(mesh, "filename")
    parts = _URI.fullmatch(_FIND.sub(r"package://\1", written.strip().replace("\\", "/")))
    assert parts is not None
    scheme, rest = (parts[1] or "file").lower(), parts[2]
    if scheme not in ("file", "package", "model") or rest.startswith("//"):
        raise document.fault(mesh, f"the mesh {written!r} is not local, and none is downloaded")
    folder = document.path.resolve().parent
    places = partial(_beside if scheme == "file" else _in_packages, folder)
    for name in (rest, unquote(rest)):
        if found := next(filter(is_file, places(name)), None):
            return _tidy(found)
    if found := next(filter(None, map(in_any_case, places(rest))), None):
        return _tidy(found)
    hint = "" if scheme == "file" else "; put its package above the file, or in ROS_PACKAGE_PATH"
    hint = next(filter(None, map(nearest_file, places(rest))), hint)
    raise document.fault(mesh, f"the mesh {written!r} is missing{hint}")


def _tidy(file: Path) -> Path:
    return file if file.is_symlink() else Path(os.path.normpath(file))


def _beside(folder: Path, name: str) -> Iterator[Path]:
    """Yield the places of a relative path. In `urdf/` it often counts from the package's root."""
    yield from (folder / name, folder.parent / name)


def _in_packages(folder: Path, name: str) -> Iterator[Path]:
    """Yield the places of a `package://` path: nearby packages first, then the installed ones."""
    package, _, inside = name.partition("/")
    above = [folder, *folder.parents]
    for parent in above:
        if _package_name(parent) == package:
            yield parent / inside
        yield parent / name
    for variable, suffix in _SEARCH_PATHS.items():
        for entry in filter(None, os.environ.get(variable, "").split(os.pathsep)):
            yield Path(entry, suffix, name)
            yield from _in_workspace(Path(entry, suffix), package, inside)
    for parent in above:
        if parent.name == "src":
            yield from _in_workspace(parent, package, inside)
    for parent in above[:4]:  # a package that was renamed, or copied without its manifest
        yield parent / inside


def _in_workspace(root: Path, package: str, inside: str) -> Iterator[Path]:
    for depth in range(4):
        for manifest in sorted(root.glob("*/" * depth + "package.xml")):
            if _package_name(manifest.parent) == package:
                yield manifest.parent / inside


def _package_name(folder: Path) -> str:
    try:
        return ElementTree.parse(folder / "package.xml").findtext("name", "").strip()
    except (OSError, ValueError, LookupError, ElementTree.ParseError):
        return ""
