"""One row in full. The solver's answers are fetched from the worker as the selection moves."""

from concurrent.futures import Future
from dataclasses import dataclass
from functools import partial

import numpy as np

from steelviz.sim.data.frame import Frame
from steelviz.sim.data.row_keys import RowSeries, row_keys
from steelviz.sim.run import Run
from steelviz.workbench.workbench import Workbench
from steelviz_solver import RowDetail

_MARGIN = 10  # steps from the end of a series at which it is fetched again


@dataclass(frozen=True, eq=False)
class Explanation:
    frame: Frame
    index: int  # in its rows
    detail: RowDetail
    partner: RowDetail | None  # the other row of its disk


class RowInspector:
    """It has one question on its way at most, so a scrub or a run in play cannot pile them up."""

    def __init__(self, bench: Workbench) -> None:
        self.explanation: Explanation | None = None
        self.series: RowSeries | None = None
        self._bench = bench
        self._subject: object = None  # the run, its branch and the row
        self._explained: object = None  # the subject, and the step
        self._followed: int | None = None  # the step count at which the series was asked for
        self._explaining: Future[Explanation | None] | None = None
        self._following: Future[RowSeries] | None = None

    @property
    def waiting(self) -> bool:
        return self._explaining is not None or self._following is not None

    def collect(self) -> bool:
        """Whether an answer has come."""
        if self._explaining and self._explaining.done():
            self.explanation = None if self._explaining.cancelled() else self._explaining.result()
            self._explaining = None
            return True
        if self._following and self._following.done():
            self.series = None if self._following.cancelled() else self._following.result()
            self._following = None
            return True
        return False

    def follow(self, over_time: bool) -> None:
        """Ask for what is missing of the selected row. Its history waits for a pause."""
        bench, variant, key = self._bench, self._bench.variant, self._bench.selection.row
        if variant is None or self.waiting:
            return
        frame, timeline = variant.frame, variant.frame.timeline
        subject = (variant.key, timeline.branch, key)
        if subject != self._subject or bench.snapshot.playing:
            self.series = self._followed = None
        self._subject = subject
        if key is None:
            self.explanation = self._explained = None
        elif (wanted := (subject, frame.step, bench.snapshot.playing)) != self._explained:
            self._explained = wanted
            self._explaining = bench.ask(partial(_explain, key), "Reading the row")
        elif over_time and frame.step and not bench.snapshot.playing and self._outgrown(frame):
            self._followed = frame.step
            self._following = bench.ask(lambda run: run.row_series(key), "Following the row")

    def _outgrown(self, frame: Frame) -> bool:
        if self._followed == frame.step:
            return False
        if self.series is None or not len(steps := self.series.step):
            return True
        timeline, shown = frame.timeline, frame.step - 1
        low, high = max(shown - _MARGIN, timeline.first), min(shown + _MARGIN, timeline.last - 1)
        return bool(low < steps[0] or high > steps[-1])


def _explain(key: int, run: Run) -> Explanation | None:
    found = np.flatnonzero(row_keys(run.frame().report.rows) == key)
    if not len(found):
        return None
    detail = run.explain(int(found[0]))
    partner = run.explain(detail.partner) if detail.partner >= 0 else None
    return Explanation(run.frame(), int(found[0]), detail, partner)
