"""Finding and reading a robot's files, and saying what is wrong with them."""

import os
from pathlib import Path

from steelviz.formats.files import read_whole
from steelviz.sim import limits
from steelviz.sim.errors import InputError
from steelviz_solver.option import suggest


def fault(path: Path, cause: object, line: int | str | None = None) -> InputError:
    place = f"{path}, line {line}" if line else str(path)
    return InputError(" ".join(f"{place}: {cause}".splitlines()))


def check_count(path: Path, what: str, count: int, most: int, line: int | None = None) -> None:
    try:
        limits.check_count(what, count, most)
    except InputError as error:
        raise fault(path, error, line) from None


def read_text(path: Path) -> str:
    from trimesh.util import decode_text  # slow to import

    return decode_text(read_whole(path), "utf-8-sig")


def as_plain_utf8(path: Path) -> bytes | None:
    """For the libraries that read nothing else. None where the file already is just that."""
    plain = read_text(path).encode()
    return None if plain == read_whole(path) else plain


def is_file(path: Path) -> bool:
    return os.path.isfile(path)  # noqa: PTH113, as pathlib raises at a name that is too long


def in_any_case(path: Path) -> Path | None:
    """The file of that name. On Windows, where many are made, `arm.STL` answers to `arm.stl`."""
    if is_file(path):
        return path
    alike = [name for name in _siblings(path) if name.casefold() == path.name.casefold()]
    return path.with_name(alike[0]) if len(alike) == 1 else None


def nearest_file(path: Path) -> str:
    """The end of a message about a missing file."""
    return suggest(path.name, _siblings(path))


def _siblings(path: Path) -> list[str]:
    try:
        with os.scandir(path.parent) as entries:
            return sorted(entry.name for entry in entries if entry.is_file())
    except (OSError, ValueError):
        return []
