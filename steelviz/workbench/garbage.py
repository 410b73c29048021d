"""Keeps Python's collections of garbage short. Each stops every thread, the window's too."""

import gc
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

_OLDEST = 2
_THRESHOLDS = (700, 10, 3)  # a full collection comes after 30,000 new objects, and not 85,000
_MOST_SURVIVORS = 25_000  # about 10 ms of walking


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
    if _set_aside not in gc.callbacks:
        gc.callbacks.append(_set_aside)


def _set_aside(phase: str, collection: Mapping[str, int]) -> None:
    is_full = phase == "stop" and collection["generation"] == _OLDEST
    if is_full and len(gc.get_objects()) > _MOST_SURVIVORS:
        gc.freeze()
