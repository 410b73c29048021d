"""Leaves a trace of a SIGTERM, with which a scheduler or `kill` ends a job.

A handler in Python would show in `signal.getsignal`, and put the end off until the next bytecode.
`faulthandler` only writes the traceback, and then lets the signal end the process as it would have.
"""

import ctypes
import faulthandler
import os
import signal
from pathlib import Path

from steelviz.formats.jobs.status import SIGTERM

_descriptor: int | None = None  # to which the traceback goes


def watch() -> None:
    """Do nothing where the program, or a library in C, has its own answer to the signal."""
    global _descriptor  # noqa: PLW0603
    is_default = not ctypes.pythonapi.PyOS_getsig(signal.SIGTERM)
    if is_default and os.getpid() != 1:  # a container's first process outlives the signal
        _descriptor = os.open(os.devnull, os.O_WRONLY)
        faulthandler.register(signal.SIGTERM, _descriptor, all_threads=False, chain=True)
        os.register_at_fork(after_in_child=lambda: _write_to(Path(os.devnull)))


def note_in(folder: Path) -> None:
    """Have the trace go to this solver's folder from now on."""
    _write_to(folder / SIGTERM)


def _write_to(path: Path) -> None:
    if _descriptor is not None:
        opened = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_NOFOLLOW, 0o600)
        os.dup2(opened, _descriptor, inheritable=False)
        os.close(opened)
