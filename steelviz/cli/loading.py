"""Keeps the garbage collector away from what a command imports."""

import gc
import sys
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def loading() -> Iterator[None]:
    """Import with the collector off, and leave what was imported out of later collections.

    Warp and Newton make a million objects that last, and next to no garbage. Walking through them
    again and again, and freeing them at the end, takes as long as importing them. Once a user's
    own code has run, they are freed at the end after all; see `finish_at_exit`.
    """
    modules = len(sys.modules)
    gc.disable()
    try:
        yield
    finally:
        if len(sys.modules) > modules:
            gc.freeze()
        gc.enable()
