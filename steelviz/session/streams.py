"""Sets up the simulation's process, so that a user's code can neither disturb nor outlive it."""

import ctypes
import faulthandler
import os
import signal
import sys
from typing import BinaryIO

_SET_PARENT_DEATH_SIGNAL = 1  # Linux's PR_SET_PDEATHSIG


def take_streams(output: int, user_input: int | None) -> tuple[BinaryIO, BinaryIO]:
    """Move the messages to private descriptors, and return the incoming and the outgoing stream.

    `output` is where standard output was, which goes to standard error by now. A script's `input`
    reads the descriptor `user_input`, or else finds the end of a file.
    """
    incoming = os.dup(0)
    replacement = os.open(os.devnull, os.O_RDONLY) if user_input is None else user_input
    os.dup2(replacement, 0)
    os.close(replacement)
    if sys.platform != "win32":
        os.register_at_fork(after_in_child=lambda: _disconnect(incoming, output))
    return os.fdopen(incoming, "rb"), os.fdopen(output, "wb", closefd=False)


def follow_the_window() -> None:
    """Leave Ctrl-C to the window, end with it, and print where a crash has happened."""
    faulthandler.enable()
    signal.signal(signal.SIGINT, lambda *_: None)  # unlike SIG_IGN, a script's children lose it
    if sys.platform != "win32":
        signal.signal(signal.SIGPIPE, signal.SIG_IGN)
        signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGINT])
    if sys.platform == "linux":
        # The end of the incoming stream ends it too, but not while native code holds the GIL.
        ctypes.CDLL(None).prctl(_SET_PARENT_DEATH_SIGNAL, signal.SIGKILL)


def _disconnect(*descriptors: int) -> None:
    """A process that a script forks must not hold the streams open, or they would hide a crash."""
    nothing = os.open(os.devnull, os.O_RDWR)
    for descriptor in descriptors:
        os.dup2(nothing, descriptor, inheritable=False)
    os.close(nothing)
