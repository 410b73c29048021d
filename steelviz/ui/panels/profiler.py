"""The time of each stage of the focused variant's steps, and of a picture."""

import math
import statistics
from collections import deque
from collections.abc import Sequence

from PySide6.QtCore import QEvent, QRect, Qt
from PySide6.QtGui import QColor, QHelpEvent, QPainter, QPaintEvent
from PySide6.QtWidgets import QToolTip, QWidget

from steelviz.ui.widgets.basic import Text, column, padded, tip
from steelviz.ui.widgets.panel import Panel
from steelviz.ui.widgets.theme import COLORS
from steelviz.ui.widgets.turning import Turning
from steelviz.workbench.panels.profiler import Line, Profiler, groups, summary
from steelviz.workbench.workbench import Workbench

_WAITING = "Play or step to time this variant. Steps that are only played back are not timed."
_ONE_STAGE = "Newton's solver is timed as one stage. Switch to steelviz's to see into it."
_GAP = 10  # pixels between two columns
_TALLEST = 24  # pixels, of a line
_Align = Qt.AlignmentFlag


class Bars(QWidget):
    """A line for each stage, over a bar as long as its share."""

    def __init__(self, columns: int) -> None:
        super().__init__()
        self.lines: Sequence[Line] = ()
        self._columns = columns
        self.setStyleSheet("Bars { font-size: 11px; }")

    def show_lines(self, lines: Sequence[Line]) -> None:
        self.lines = lines
        self.setMinimumHeight(self._depth * (self.fontMetrics().height() + 2))
        self.update()

    def place(self, index: int) -> QRect:
        across, down = divmod(index, self._depth)
        width = (self.width() + _GAP) // self._columns
        height = min(self.height() // self._depth, _TALLEST)
        return QRect(across * width, down * height, width - _GAP, height - 2)

    @property
    def _depth(self) -> int:
        return math.ceil(len(self.lines) / self._columns)

    def paintEvent(self, event: QPaintEvent) -> None:
        font = self.fontMetrics()
        percent = font.horizontalAdvance(" 100%")
        with QPainter(self) as painter:
            for index, line in enumerate(self.lines):
                box = self.place(index)
                bar = box.adjusted(0, 0, -round((1.0 - line.share) * box.width()), 0)
                painter.fillRect(box, QColor(COLORS["raised"]))
                painter.fillRect(bar, QColor(COLORS["chosen"]))
                box.adjust(4, 0, -4, 0)
                right = _Align.AlignRight | _Align.AlignVCenter
                painter.setPen(QColor(COLORS["muted"]))
                painter.drawText(box, right, f"{line.share:.0%}")
                box.adjust(0, 0, -percent, 0)
                painter.setPen(QColor(COLORS["ink"]))
                painter.drawText(box, right, line.time)
                room = box.width() - font.horizontalAdvance(f" {line.time}")
                name = font.elidedText(line.name, Qt.TextElideMode.ElideRight, room)
                painter.drawText(box, _Align.AlignVCenter, name)

    def event(self, event: QEvent) -> bool:
        if isinstance(event, QHelpEvent):
            for index, line in enumerate(self.lines):
                if self.place(index).contains(event.pos()):
                    QToolTip.showText(event.globalPos(), tip(line.name, line.help), self)
                    return True
        return super().event(event)


class ProfilerPanel(Panel):
    def __init__(self, bench: Workbench, drawing_times: deque[float]) -> None:
        super().__init__(bench)
        self.profiler, self._drawing_times = Profiler(bench), drawing_times
        self.summary = Text(_WAITING, "muted", wrap=True)
        self.one_stage = Text(_ONE_STAGE, "muted", wrap=True)
        self.one_stage.setAlignment(_Align.AlignTop)
        self.headings = [Text(role="heading") for _ in range(3)]
        self.bars = [Bars(1), Bars(2), Bars(1)]  # the solver has twice as many stages
        parts = []
        for heading, bars in zip(self.headings, self.bars, strict=True):
            note = [self.one_stage] if bars is self.bars[1] else []
            parts.append(padded(column(heading, *note, bars, stretch=bars), _GAP // 2, 0))
        stages = Turning(*parts, across=(21, 44, 24), down=(1, 1, 1))
        layout = column(self.summary, stages, stretch=stages)
        layout.setSpacing(2)
        self.setLayout(padded(layout, 6, 6))
        self.one_stage.hide()
        self.bind(self.profiler)
        self.sight_changed.connect(self.profiler.want)

    def refresh(self) -> None:
        profile = self.profiler.profile
        self.summary.setText(summary(profile) if profile else _WAITING)
        self.one_stage.setVisible(bool(profile and not profile.solver))
        drawing = statistics.median(self._drawing_times.copy() or [0.0])
        shown = groups(profile, drawing) if profile else [("", [])] * len(self.bars)
        for heading, bars, (title, lines) in zip(self.headings, self.bars, shown, strict=True):
            heading.setText(title)
            bars.show_lines(lines)
