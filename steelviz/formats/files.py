"""Writes a file whole, or not at all."""

import os
from pathlib import Path

from steelviz.sim.errors import InputError


def check_writable(path: str | os.PathLike[str]) -> None:
    """Refuse a path that cannot be written, ahead of long work whose result would be lost."""
    target = Path(path)
    if os.path.isdir(target):  # noqa: PTH112  (`Path.is_dir` raises on a name that is too long)
        raise InputError(f"cannot write {str(path)!r}: it is a folder")
    if not os.access(target.parent, os.W_OK | os.X_OK):
        raise InputError(f"cannot write {str(path)!r}: its folder is missing or read-only")


def write_whole(path: str | os.PathLike[str], content: bytes) -> None:
    """Write beside `path`, then rename, so that a failure leaves the old file as it was."""
    check_writable(path)
    target = Path(path).resolve()  # through a link, to keep the link
    draft = target.with_name(f".steelviz-{os.getpid()}.part")
    try:
        if target.exists() and not target.is_file():  # a rename would replace the pipe or device
            target.write_bytes(content)
        else:
            draft.write_bytes(content)
            draft.replace(target)
    except OSError as error:
        raise InputError(f"cannot write {str(path)!r}: {error.strerror}") from error
    finally:
        if draft.exists():
            draft.unlink()
