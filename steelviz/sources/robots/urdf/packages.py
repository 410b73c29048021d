"""Finds the files of ROS packages on this computer, with no ROS."""

import os
import re
from collections.abc import Iterator
from pathlib import Path
from xml.etree import ElementTree

_URI = re.compile(r"(?:(\w{2,})://)?(.*)", re.DOTALL)
_FIND = re.compile(r"^(?:\w+://)?(?:\$\(find ([^)]+)\)|package://)")
_SEARCH_PATHS = {
    "ROS_PACKAGE_PATH": "",
    "AMENT_PREFIX_PATH": "share",
    "GZ_SIM_RESOURCE_PATH": "",
    "GAZEBO_MODEL_PATH": "",
}
WHERE_TO_PUT = "; put its package above the file or beside its own, or in ROS_PACKAGE_PATH"


def split_uri(written: str) -> tuple[str, str]:
    """Return "file", "package" or, for what is not on this computer, "remote", and the path."""
    parts = _URI.fullmatch(_FIND.sub(r"package://\1", written.strip().replace("\\", "/")))
    assert parts is not None
    scheme = {"file": "file", "package": "package", "model": "package"}.get(
        (parts[1] or "file").lower(), "remote"
    )
    return "remote" if parts[2].startswith("//") else scheme, parts[2]


def in_packages(folder: Path, name: str) -> Iterator[Path]:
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
            yield from _in_workspace(Path(entry, suffix), package, inside, 3)
    for parent in above:
        if parent.name == "src":
            yield from _in_workspace(parent, package, inside, 3)
        elif _package_name(parent):
            yield from _in_workspace(parent.parent, package, inside, 1)


def in_own_package(folder: Path, name: str) -> Iterator[Path]:
    """Yield the places of a path whose package was renamed, or copied without its manifest."""
    for parent in [folder, *folder.parents][:4]:
        yield parent / name.partition("/")[2]


def _in_workspace(root: Path, package: str, inside: str, deepest: int) -> Iterator[Path]:
    for depth in range(deepest + 1):
        for manifest in sorted(root.glob("*/" * depth + "package.xml")):
            if _package_name(manifest.parent) == package:
                yield manifest.parent / inside


def _package_name(folder: Path) -> str:
    try:
        return ElementTree.parse(folder / "package.xml").findtext("name", "").strip()
    except (OSError, ValueError, LookupError, ElementTree.ParseError):
        return ""
