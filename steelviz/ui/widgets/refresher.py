"""Refreshes a widget after its models have changed, and no more often than is worth reading."""

import math
import time
from collections.abc import Callable
from typing import ClassVar

from psygnal import SignalInstance
from PySide6.QtCore import QObject, Qt, QTimer
from shiboken6 import isValid

from steelviz.workbench.workbench import Workbench

INTERVAL = 0.25  # s between refreshes during play
SHARE = 0.015  # s of refreshing, after which the window first handles its input and paints
_BREATH = 0.002  # s that it gets for that


class Refresher(QTimer):
    """Any number of changes make one call of `refresh`. While nothing changes, no timer runs."""

    # When the latest unbroken series of refreshes began and ended, over all widgets.
    _series: ClassVar[tuple[float, float]] = (0.0, 0.0)

    def __init__(
        self,
        owner: QObject,
        refresh: Callable[[], object],
        bench: Workbench | None = None,
        *signals: SignalInstance,
        interval: float = INTERVAL,
    ) -> None:
        """Follow `signals` and the workbench at once, and the steps of play at the `interval`."""
        super().__init__(owner, singleShot=True, timerType=Qt.TimerType.PreciseTimer)
        self._refresh, self._bench, self._interval = refresh, bench, interval
        self._due = math.inf  # when it was meant to refresh
        self.timeout.connect(self._take_turn)
        if bench:
            bench.changed.connect(self.soon)
            bench.updated.connect(self._follow_play)
        for signal in signals:
            signal.connect(self.soon)
        self.soon()

    def soon(self) -> None:
        self.within(0.0)

    def within(self, seconds: float) -> None:
        """A model may still call this after Qt has deleted the widget."""
        if (due := time.monotonic() + seconds) < self._due and isValid(self):
            self._due = due
            self.start(math.ceil(1000 * seconds))

    def now(self) -> None:
        self.stop()
        self._due = math.inf
        self._refresh()

    def _follow_play(self) -> None:
        """All widgets keep to one beat, so that they repaint together."""
        assert self._bench is not None
        snapshot = self._bench.snapshot
        interval = self._interval * (2 if snapshot.lags else 1)
        self.within(-time.monotonic() % interval if snapshot.playing and interval else 0.0)

    def _take_turn(self) -> None:
        """In a long series it gives way, though not for ever."""
        now, (began, ended) = time.monotonic(), Refresher._series
        if now > ended + _BREATH / 2:
            began = now
        if now > began + SHARE and now < self._due + INTERVAL:
            self.start(round(1000 * _BREATH))
            return
        try:
            self.now()
        finally:
            Refresher._series = began, time.monotonic()
