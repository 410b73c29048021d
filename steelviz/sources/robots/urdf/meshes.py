"""Finds a URDF's meshes and textures on this computer."""

import os
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import unquote
from xml.etree.ElementTree import Element

from steelviz.formats.lookup import in_any_case, is_file, nearest_file
from steelviz.sources.robots.urdf.document import Document
from steelviz.sources.robots.urdf.mujoco_tags import MujocoTags
from steelviz.sources.robots.urdf.packages import (
    WHERE_TO_PUT,
    in_own_package,
    in_packages,
    split_uri,
)


class Locator:
    """Looks for each file once, so that a restart needs none of them."""

    def __init__(self, document: Document, mujoco: MujocoTags) -> None:
        self._document, self._mujoco = document, mujoco
        self._folder = document.path.resolve().parent
        self._found: dict[str, Path | None] = {}

    @property
    def files(self) -> list[Path]:
        return list(filter(None, self._found.values()))

    def find(self, element: Element) -> Path | None:
        """Return the file that an element's `filename` names, if it is on this computer."""
        if (written := self._document.text(element, "filename")) not in self._found:
            self._found[written] = self._search(*split_uri(written))
        return self._found[written]

    def locate(self, mesh: Element) -> Path:
        if file := self.find(mesh):
            return file
        scheme, rest = split_uri(written := mesh.attrib["filename"])
        cause = "is not local, and none is downloaded"
        if scheme != "remote":
            hints = filter(None, map(nearest_file, self._places(scheme, rest)))
            cause = f"is missing{next(hints, '' if scheme == 'file' else WHERE_TO_PUT)}"
        raise self._document.fault(mesh, f"the mesh {written!r} {cause}")

    def _search(self, scheme: str, rest: str) -> Path | None:
        if scheme == "remote":
            return None
        for name in dict.fromkeys((rest, unquote(rest))):
            if found := next(filter(is_file, self._places(scheme, name)), None):
                return _tidy(found)
        found = next(filter(None, map(in_any_case, self._places(scheme, rest))), None)
        return found and _tidy(found)

    def _places(self, scheme: str, name: str) -> Iterator[Path]:
        if scheme == "file":  # in `urdf/`, a path often counts from the package's root
            yield from self._mujoco.mesh_places(name)
            yield from (self._folder / name, self._folder.parent / name)
        else:
            yield from in_packages(self._folder, name)
            yield from in_own_package(self._folder, name)
            yield from self._mujoco.mesh_places(name)


def _tidy(file: Path) -> Path:
    return file if file.is_symlink() else Path(os.path.normpath(file))
