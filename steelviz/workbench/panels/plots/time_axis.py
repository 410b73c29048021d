"""The span of time that all plots show."""

import math

from steelviz.workbench.observable import Observable
from steelviz.workbench.panels.plots.chart import Span

_SHORTEST = 1e-4  # s


class TimeAxis(Observable):
    """It follows the time that is shown, unless the user has put it somewhere."""

    def __init__(self) -> None:
        self.seconds = 5.0  # infinite for the whole run
        self.held: Span | None = None  # where the user has put it
        self._time = 0.0

    def follow(self, seconds: float) -> None:
        with self.batch():
            self.seconds, self.held = seconds, None

    def zoom(self, start: float, end: float) -> None:
        with self.batch():
            self.seconds, start = max(end - start, _SHORTEST), max(start, 0.0)
            self.held = start, start + self.seconds

    def hold(self, span: Span) -> None:
        """Stay at the present span, so that a click does not move the curves under the mouse."""
        if math.isfinite(self.seconds):
            self.held = span

    def span(self, time: float, last: float) -> Span:
        """Return the span for a run that ends at `last`. It follows again once `time` leaves it."""
        has_moved, self._time = time != self._time, time
        if self.held:
            if not has_moved or self.held[0] <= time <= self.held[1]:
                return self.held
            self.held = None
        end = max(min(last, max(time + self.seconds / 2, self.seconds)), _SHORTEST)
        return max(end - self.seconds, 0.0), end if last else min(self.seconds, 1.0)
