"""Detects a robot file's format and finds its reader, whose libraries load only then."""

import os
import re
from pathlib import Path

from steelviz.formats import suffixes
from steelviz.formats.files import check_readable, stamp_of
from steelviz.formats.lookup import is_file, nearest_file
from steelviz.sim.data import limits
from steelviz.sources.robots.imported import Imported, Reader
from steelviz.sources.robots.text import fault, read_text
from steelviz.sources.robots.urdf.expansion import Expansion
from steelviz_solver.option import suggest

SUFFIXES = suffixes.ROBOTS
_OF_OTHER_SOURCES = (".py", ".json", ".steelviz")

_COMMENT = re.compile(r"<!--.*?(?:-->|\Z)", re.DOTALL)
_TAG = re.compile(r"<([^\s<>/?!]+)")


def format_of(path: Path) -> str:
    """Return "MJCF", "URDF", "xacro" or "USD". An XML file is told by its tags, not its suffix."""
    suffix = path.suffix.lower()
    if not is_file(path):
        absent = f"there is no such file{nearest_file(path)}"
        raise fault(path, "it is a folder" if os.path.isdir(path) else absent)  # noqa: PTH112
    check_readable(path, limits.UNPACKED_BYTES)
    if suffix not in SUFFIXES:
        hint = suggest(suffix, (*SUFFIXES, *_OF_OTHER_SOURCES))
        robots, others = ", ".join(SUFFIXES), ", ".join(_OF_OTHER_SOURCES)
        raise fault(path, f"unknown format; robots end in {robots}, and all else in {others}{hint}")
    if suffix in suffixes.USD:
        return "USD"
    root = _TAG.search(text := _COMMENT.sub("", read_text(path)))
    if root is None:
        raise fault(path, "it holds no XML element")
    if root[1] not in ("mujoco", "robot"):
        cause = f"unknown format: it opens with <{root[1]}>, not <mujoco> or <robot>"
        raise fault(path, cause + suggest(root[1], ("mujoco", "robot")))
    if root[1] == "mujoco":
        if suffix == suffixes.XACRO:
            raise fault(path, "it is a xacro of an MJCF, and only those of a URDF are expanded")
        return "MJCF"
    is_template = suffix == suffixes.XACRO or "<xacro:" in text or "$(optenv " in text
    return "xacro" if is_template else "URDF"


def reader_of(path: Path, kind: str, expansion: Expansion | None = None) -> Reader:
    own = {path.absolute(): stamp_of(path)}
    read = _opened(path, kind, expansion)

    def stamped(free_base: bool) -> Imported:
        imported = read(free_base)
        imported.stamps = {file: stamp_of(file) for file in imported.files} | own
        return imported

    return stamped


def _opened(path: Path, kind: str, expansion: Expansion | None) -> Reader:
    if kind == "MJCF":
        from steelviz.sources.robots.mjcf.reader import open_mjcf

        return open_mjcf(path)
    if kind in ("URDF", "xacro"):
        from steelviz.sources.robots.urdf.reader import open_urdf

        return open_urdf(path, expansion)
    from steelviz.sources.robots.usd.reader import open_usd

    return open_usd(path)
