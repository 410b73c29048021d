"""Keeps Python's collections of garbage short. Each stops every thread, the window's too."""

import gc
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

_OLDEST = 2
_THRESHOLDS = (700, 10, 3)  # a full collection comes after 30,000 new objects, and not 85,000
_LONG = 0.015  # s


@contextmanager
def collections_paused() -> Iterator[None]:
    """For imports, which make half a million objects and next to no garbage."""
    gc.disable()
    try:
        yield
        gc.freeze()
    finally:
        gc.enable()


def keep_collections_short() -> None:
    """From now on, what has lasted is set aside, and no collection walks it again.

    Most of it is code, kernels and history. It is still freed when its last reference goes,
    unless it is in a cycle; so a run must be in none.
    """
    gc.freeze()
    gc.set_threshold(*_THRESHOLDS)
    if not any(isinstance(callback, _SetAside) for callback in gc.callbacks):
        gc.callbacks.append(_SetAside())


class _SetAside:
    """Freezes the survivors of a full collection that took long."""

    def __init__(self) -> None:
        self._start = 0.0

    def __call__(self, phase: str, collection: Mapping[str, int]) -> None:
        if collection["generation"] != _OLDEST:
            return
        if phase == "start":
            self._start = time.thread_time()
        elif time.thread_time() > self._start + _LONG:
            gc.freeze()
