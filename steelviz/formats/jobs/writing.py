"""A job's side of the folder."""

import os
import socket
import tempfile
from contextlib import suppress
from dataclasses import replace
from itertools import count
from pathlib import Path

from steelviz.formats.jobs.status import (
    LOCK,
    REQUESTS,
    SIGTERM,
    STATUS,
    SolverStatus,
    encode_status,
)

PRIVATE = 0o700  # the mode of a folder

_BLOCK = 4096  # bytes that even the smallest file or folder takes


def bytes_in(root: Path) -> int:
    """Add up a job's folder, and the folders of its solvers."""
    total = 0
    for path in (*root.glob("*"), *root.glob("*/*")):
        with suppress(OSError):  # another process's draft has gone
            total += max(path.lstat().st_size, _BLOCK)
    return total


def remove_status(folder: Path) -> None:
    """Remove a solver's folder, unless something else than its status is in it."""
    with suppress(OSError):
        if {path.name for path in folder.iterdir()} - {SIGTERM} == {STATUS, LOCK, REQUESTS}:
            (folder / REQUESTS).rmdir()
            (folder / STATUS).unlink()
            (folder / LOCK).unlink()
            (folder / SIGTERM).unlink(missing_ok=True)
            folder.rmdir()


class SolverFolder:
    """A new folder within `root`, for one solver of this process. Its methods raise `OSError`."""

    def __init__(self, root: Path) -> None:
        rank = os.environ.get("RANK") or os.environ.get("SLURM_PROCID") or ""
        host = socket.gethostname().partition(".")[0].replace("/", "-")
        stem = f"{f'rank{rank}-' if rank.isdigit() else ''}{host}-{os.getpid()}"
        root.mkdir(PRIVATE, parents=True, exist_ok=True)
        for number in count(1):
            self.path = root / (stem if number == 1 else f"{stem}-{number}")
            with suppress(FileExistsError):
                self.path.mkdir(PRIVATE)
                break
        self._lock: int | None = None
        self._is_locked = False
        self._furnish()

    def write(self, status: SolverStatus) -> None:
        """Replace the status whole. It is not flushed, since the next one follows in a second."""
        if not (self.path / LOCK).exists():  # the user has cleared the folder
            self._furnish()
        descriptor, draft = tempfile.mkstemp(".part", ".status-", self.path)
        try:
            with os.fdopen(descriptor, "wb") as file:
                file.write(encode_status(replace(status, is_locked=self._is_locked)))
            Path(draft).replace(self.path / STATUS)
        finally:
            Path(draft).unlink(missing_ok=True)

    def show_life(self) -> None:
        """Tell viewers on other machines, which may not see the lock, that the process lives."""
        os.utime(self.path / STATUS)

    def close(self) -> None:
        if self._lock is not None:
            os.close(self._lock)
        self._lock, self._is_locked = None, False

    def _furnish(self) -> None:
        self.close()
        for folder in (self.path.parent, self.path, self.path / REQUESTS):
            folder.mkdir(PRIVATE, parents=True, exist_ok=True)
        self._lock = os.open(self.path / LOCK, os.O_WRONLY | os.O_CREAT | os.O_NOFOLLOW, 0o600)
        with suppress(OSError):  # some shared disks have no locks
            os.lockf(self._lock, os.F_TLOCK, 0)  # unlike a `flock`, a forked child does not keep it
            self._is_locked = True
