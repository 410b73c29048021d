"""One row in full. The solver's answers are fetched as the selection moves."""

from steelviz.protocol.answers import Explanation
from steelviz.protocol.commands.questions import ExplainRow, FollowRow
from steelviz.sim.data.frame import Frame
from steelviz.sim.data.row_keys import RowSeries
from steelviz.workbench.observable import Observable
from steelviz.workbench.workbench import Workbench

_MARGIN = 10  # steps from the end of a series at which it is fetched again


class RowInspector(Observable):
    """It has one question on its way at most, so a scrub or a run in play cannot pile them up."""

    def __init__(self, bench: Workbench) -> None:
        self.explanation: Explanation | None = None
        self.series: RowSeries | None = None
        self._bench = bench
        self._subject: object = None  # the run, its branch and the row
        self._explained: object = None  # the subject, and the step
        self._followed: int | None = None  # the step count at which the series was asked for
        self._is_waiting = False

    @property
    def waiting(self) -> bool:
        return self._is_waiting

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
            self._is_waiting, told = True, bench.send(ExplainRow(variant.key, key))
            told.when_ended(lambda: self._take(told.answer, self.series))
        elif over_time and frame.step and not bench.snapshot.playing and self._outgrown(frame):
            self._followed = frame.step
            self._is_waiting, series = True, bench.send(FollowRow(variant.key, key))
            series.when_ended(lambda: self._take(self.explanation, series.answer))

    def _take(self, explanation: Explanation | None, series: RowSeries | None) -> None:
        self._is_waiting, self.explanation, self.series = False, explanation, series
        self.notify()

    def _outgrown(self, frame: Frame) -> bool:
        if self._followed == frame.step:
            return False
        if self.series is None or not len(steps := self.series.step):
            return True
        timeline, shown = frame.timeline, frame.step - 1
        low, high = max(shown - _MARGIN, timeline.first), min(shown + _MARGIN, timeline.last - 1)
        return bool(low < steps[0] or high > steps[-1])
