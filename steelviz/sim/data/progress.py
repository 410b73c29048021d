"""The callback through which long work reports its progress."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

# Called with what is being done, how much of it is done, and how much there is. Raise to cancel.
Progress = Callable[[str, int, int], object]

_listener: ContextVar[Progress | None] = ContextVar("listener", default=None)


@contextmanager
def reporting_to(progress: Progress) -> Iterator[None]:
    """Pass on what this thread reports meanwhile. To cancel, raise `CancelledError`."""
    token = _listener.set(progress)
    try:
        yield
    finally:
        _listener.reset(token)


def report_progress(what: str, done: int, total: int) -> None:
    """Report from work that no callback reaches, such as a scene's `build`."""
    if listener := _listener.get():
        listener(what, done, total)
