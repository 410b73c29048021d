"""Writes a file whole, or not at all."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from steelviz.sim.errors import InputError


def check_writable(path: str | os.PathLike[str]) -> None:
    """Refuse a path that cannot be written, ahead of long work whose result would be lost."""
    target = Path(path)
    with _explained(path):
        if target.is_dir():
            raise OSError(0, "it is a folder")
        if not (_is_special(target) or os.access(target.parent, os.W_OK | os.X_OK)):
            raise OSError(0, "its folder is missing or read-only")


def write_whole(path: str | os.PathLike[str], content: bytes) -> None:
    """Write beside `path`, then rename, so that a failure leaves the old file as it was."""
    check_writable(path)
    with _explained(path):
        if _is_special(Path(path)):  # a rename would replace it
            Path(path).write_bytes(content)
            return
        target = Path(path).resolve()  # through a link, to keep the link
        draft = target.with_name(f".steelviz-{os.getpid()}.part")
        try:
            draft.write_bytes(content)
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)


def _is_special(path: Path) -> bool:
    """A pipe or a device, such as /dev/null."""
    return path.exists() and not path.is_file()


@contextmanager
def _explained(path: str | os.PathLike[str]) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"cannot write {str(path)!r}: {error.strerror}") from error
