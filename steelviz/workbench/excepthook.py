"""An exception that nothing expected becomes a message, and the run stays open."""

import logging
import math
import sys
import threading
import time
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from types import TracebackType

_QUIET = 2.0  # s; a fault that comes again sooner, as on every picture, is not told again

_log = logging.getLogger(__name__)


def report_faults(tell: Callable[[str], None]) -> None:
    """Take over the hooks for uncaught exceptions, those of Qt's slots among them.

    `tell` is called on the thread that raised.
    """
    last_seen: dict[object, float] = {}

    def report(kind: type[BaseException], error: object, trace: TracebackType | None) -> None:
        place = kind, tuple((frame.f_code, line) for frame, line in traceback.walk_tb(trace))
        before, last_seen[place] = last_seen.get(place, -math.inf), time.monotonic()
        if last_seen[place] - before > _QUIET and isinstance(error, Exception):
            _log.error("Unexpected exception", exc_info=error)
            tell(
                f"A fault in steelviz: {kind.__name__}: {error}. "
                "The run is still open, and the traceback is on standard error."
            )

    sys.excepthook = report
    threading.excepthook = lambda lost: report(lost.exc_type, lost.exc_value, lost.exc_traceback)


@contextmanager
def contained() -> Iterator[None]:
    """An exception inside is reported as uncaught, and what follows the block still runs."""
    try:
        yield
    except Exception as error:
        sys.excepthook(type(error), error, error.__traceback__)
