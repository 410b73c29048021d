"""Reads the text of a robot's files, and says where in them a fault is."""

from pathlib import Path

from steelviz.formats.files import read_whole
from steelviz.sim.data import limits
from steelviz.sim.errors import InputError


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
    """Return a file's text as plain UTF-8, for libraries that need it, or None if it already is."""
    plain = read_text(path).encode()
    return None if plain == read_whole(path) else plain
