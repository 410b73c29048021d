"""Finds a file by the name that a user has written, or the one that they may have meant."""

import os
from pathlib import Path


def is_file(path: Path) -> bool:
    return os.path.isfile(path)  # noqa: PTH113, as pathlib raises at a name that is too long


def in_any_case(path: Path) -> Path | None:
    """Find a file, ignoring its name's case if need be, since many are made on Windows."""
    if is_file(path):
        return path
    alike = [name for name in _siblings(path) if name.casefold() == path.name.casefold()]
    return path.with_name(alike[0]) if len(alike) == 1 else None


def nearest_file(path: Path) -> str:
    """Return a suggestion of a similar name, to append to a message about a missing file."""
    from steelviz_solver.option import suggest  # it brings Warp, which --help need not wait for

    return suggest(path.name, _siblings(path))


def _siblings(path: Path) -> list[str]:
    try:
        with os.scandir(path.parent) as entries:
            return sorted(entry.name for entry in entries if entry.is_file())
    except (OSError, ValueError):
        return []
