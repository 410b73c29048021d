"""Sees that what a user's program leaves open is written out when the process ends."""

import atexit
import gc
import io
from contextlib import suppress
from functools import cache

_BUFFERED = (io.TextIOWrapper, io.BufferedWriter, io.BufferedRandom)


@cache
def finish_at_exit() -> None:
    """Call it before a program runs, so that the program's own `atexit` handlers come first."""
    atexit.register(_finish)


def _finish() -> None:
    gc.unfreeze()  # a command's imports may have come to hold objects that need finalizing
    # Python's last collection may close a file under its buffer, or never reach it.
    for each in gc.get_objects():
        if type(each) in _BUFFERED:
            with suppress(OSError, ValueError):  # it is closed, or its reader has gone
                each.flush()
