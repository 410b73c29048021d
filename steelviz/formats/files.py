"""Reads a file whole, and writes one whole or not at all."""

import json
import os
import secrets
import shutil
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from steelviz.formats.lookup import nearest_file
from steelviz.sim.data import limits
from steelviz.sim.errors import InputError

AnyPath = str | os.PathLike[str]
Stamp = tuple[int, int, int] | None  # time of change, size and inode; None if the file is gone


def check_readable(path: AnyPath, most: int = limits.FILE_BYTES) -> None:
    """Refuse what `read_whole` would, for a library that opens the file itself."""
    with _explained("read", path):
        facts = Path(path).stat()
        if stat.S_ISDIR(facts.st_mode):
            raise OSError(0, "it is a folder")
        if not stat.S_ISREG(facts.st_mode):  # it may never end
            raise OSError(0, "it is a pipe or a device, not a file")
        if facts.st_size == 0:
            raise OSError(0, "it is empty")
        if facts.st_size > most:
            raise OSError(0, f"its {facts.st_size:,} bytes are past the limit of {most:,}")
        Path(path).open("rb").close()


def read_whole(path: AnyPath, most: int = limits.FILE_BYTES) -> bytes:
    check_readable(path, most)
    with _explained("read", path):
        return Path(path).read_bytes()


def stamp_of(path: AnyPath) -> Stamp:
    """Return what tells one saved version of a file from another."""
    with suppress(OSError, ValueError):
        status = Path(path).stat()
        return status.st_mtime_ns, status.st_size, status.st_ino
    return None


def read_json(path: AnyPath, most: int = limits.FILE_BYTES, **hooks: Any) -> Any:
    content = read_whole(path, most)
    try:
        return parse_json(content, **hooks)
    except InputError as error:
        raise InputError(f"cannot read {str(path)!r}: {error}") from error


def parse_json(content: bytes, **hooks: Any) -> Any:
    """Parse JSON with the `hooks` of `json.loads`. An `InputError` gives the cause, and no path."""
    try:
        document = json.loads(content, **hooks)
    except RecursionError as error:
        raise InputError("it is nested too deeply") from error
    except ValueError as error:
        raise InputError(f"broken JSON: {error}") from error
    limits.check_nesting(document)
    return document


def check_writable(path: AnyPath) -> None:
    """Refuse a path that cannot be written, ahead of long work whose result would be lost."""
    target = Path(path)
    with _explained("write", path):
        if target.is_dir():
            raise OSError(0, "it is a folder")
        if not (_is_special(target) or os.access(target.parent, os.W_OK | os.X_OK)):
            raise OSError(0, "its folder is missing or read-only")


@contextmanager
def replacing(path: AnyPath) -> Iterator[Path]:
    """Yield an empty draft beside `path`, which takes its place if the block ends well.

    Otherwise the old file stays as it was, and an `OSError` becomes an `InputError`.
    """
    check_writable(path)
    with _explained("write", path):
        if _is_special(Path(path)):  # a rename would replace it
            yield Path(path)
            return
        target = Path(os.path.realpath(path))  # through a link, to keep the link
        draft = target.with_name(f".steelviz-{secrets.token_hex(8)}.part")
        draft.touch(exist_ok=False)
        try:
            yield draft
            with draft.open("rb+") as written:
                os.fsync(written.fileno())  # or a power cut could leave the name on no data
            with suppress(OSError):  # there may be no old file, or no modes on this disk
                shutil.copymode(target, draft)
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)


def write_whole(path: AnyPath, content: bytes) -> None:
    with replacing(path) as draft:
        draft.write_bytes(content)


def _is_special(path: Path) -> bool:
    """Whether the path is a pipe or a device, such as /dev/null."""
    return path.exists() and not path.is_file()


@contextmanager
def _explained(verb: str, path: AnyPath) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        is_missing = verb == "read" and isinstance(error, FileNotFoundError)
        cause = f"{error.strerror or error}{nearest_file(Path(path)) if is_missing else ''}"
        raise InputError(f"cannot {verb} {str(path)!r}: {cause}") from error
