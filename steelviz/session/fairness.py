"""Keeps long work from starving the window's thread of the GIL.

A thread that waits for the GIL demands it only after a whole switch interval with no release. A
loop of small NumPy calls releases it more often, and takes it back before the other has woken.
"""

import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager

_BRIEF = 5e-6  # s; in play, so short an interval would cost half the pictures

_lock = threading.Lock()
_usual: list[float] = []  # the interval from before, once for each work under way


@contextmanager
def giving_way() -> Iterator[None]:
    """While any thread is within it, a thread that waits for the GIL gets it at once."""
    with _lock:
        _usual.append(_usual[0] if _usual else sys.getswitchinterval())
        sys.setswitchinterval(_BRIEF)
    try:
        yield
    finally:
        with _lock:
            usual = _usual.pop()
            if not _usual:
                # It is kept in whole µs, rounded down.
                sys.setswitchinterval(usual + 5e-7)
