"""Tells a robot file's format, and finds its reader. A format's libraries load only then."""

import re
from pathlib import Path

from steelviz.sources.robots.imported import Reader
from steelviz.sources.robots.text import fault, read_text

_XML = (".urdf", ".xml", ".mjcf")
_USD = (".usd", ".usda", ".usdc", ".usdz")
SUFFIXES = (*_XML, *_USD)

_COMMENT = re.compile(r"<!--.*?-->", re.DOTALL)
_TAG = re.compile(r"<([^\s<>/?!]+)")


def format_of(path: Path) -> str:
    """ "MJCF", "URDF" or "USD". XML is told by its root element, whatever its name ends in."""
    suffix = path.suffix.lower()
    if not path.is_file():
        raise fault(path, "it is a folder" if path.is_dir() else "there is no such file")
    if suffix == ".xacro":
        raise fault(path, "it is a xacro template; expand it into a URDF with `xacro` first")
    if suffix not in SUFFIXES:
        raise fault(path, f"unknown format; a robot's file ends in {', '.join(SUFFIXES)}")
    if suffix in _USD:
        return "USD"
    root = _TAG.search(_COMMENT.sub("", read_text(path)))
    if root is None:
        raise fault(path, "it holds no XML element")
    if root[1] not in ("mujoco", "robot"):
        raise fault(path, f"unknown format: it opens with <{root[1]}>, not <mujoco> or <robot>")
    return "MJCF" if root[1] == "mujoco" else "URDF"


def reader_of(path: Path, kind: str) -> Reader:
    if kind == "MJCF":
        from steelviz.sources.robots.mjcf.reader import open_mjcf

        return open_mjcf(path)
    if kind == "URDF":
        from steelviz.sources.robots.urdf.reader import open_urdf

        return open_urdf(path)
    from steelviz.sources.robots.usd.reader import open_usd

    return open_usd(path)
