"""The key of a plot, with each curve's value under the cursor."""

from collections.abc import Sequence
from itertools import groupby

from PySide6.QtCore import QRect, Qt, Signal
from PySide6.QtGui import QColor, QPainter, QPaintEvent, QPen, QResizeEvent
from PySide6.QtWidgets import QWidget

from steelviz.ui.widgets.basic import tip
from steelviz.ui.widgets.chart_view import DASHES
from steelviz.ui.widgets.theme import COLORS, legible
from steelviz.workbench.panels.plots.figures import Reading

Cell = tuple[str, Reading, int]  # the label that is drawn before a reading, and the width of both

_MOST_LINES = 2
_SWATCH, _GAP = 14, 4  # px
_WIDE_VALUE = "−0.00000"


class Readout(QWidget):
    """Its cells keep their places while the values change. Its tooltip has those that don't fit."""

    widened = Signal()  # or narrowed, so that it may need another height

    def __init__(self) -> None:
        super().__init__()
        self.readings: Sequence[Reading] = ()
        self.setStyleSheet("Readout { font-size: 11px; }")

    def show_readings(self, readings: Sequence[Reading]) -> None:
        if readings != self.readings:
            self.readings = readings
            lines = [
                (r.variant if r.variant not in r.label else "", r.label, r.value) for r in readings
            ]
            self.setToolTip(tip(*("  ·  ".join(filter(None, line)) for line in lines)))
            self.update()

    def needed_height(self) -> int:
        return min(len(self._lines()), _MOST_LINES) * self.fontMetrics().height()

    def resizeEvent(self, event: QResizeEvent) -> None:
        if event.size().width() != event.oldSize().width():
            self.widened.emit()

    def paintEvent(self, event: QPaintEvent) -> None:
        lines, height = self._lines(), self.fontMetrics().height()
        with QPainter(self) as painter:
            for number, cells in enumerate(lines[:_MOST_LINES]):
                left = max(self.width() - sum(width for _, _, width in cells), 0) // 2
                for label, reading, width in cells:
                    self._paint(
                        painter, QRect(left, number * height, width, height), label, reading
                    )
                    left += width
            if len(lines) > _MOST_LINES:
                painter.setPen(COLORS["muted"])
                corner = Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignBottom
                painter.drawText(self.rect(), corner, "…")

    def _paint(self, painter: QPainter, cell: QRect, label: str, reading: Reading) -> None:
        if label:
            painter.setPen(COLORS["muted"])
            painter.drawText(cell, label)
            cell.adjust(self.fontMetrics().horizontalAdvance(label) + _GAP, 0, 0, 0)
        pen = QPen(QColor(COLORS.get(reading.color) or legible(reading.color)), 2.0)
        pen.setCapStyle(Qt.PenCapStyle.FlatCap)
        pen.setDashPattern([length / 2 for length in DASHES[reading.stroke] or ()])
        painter.setPen(pen)
        middle = cell.center().y() + 1
        painter.drawLine(cell.left(), middle, cell.left() + _SWATCH, middle)
        painter.setPen(COLORS["ink"])
        painter.drawText(cell.adjusted(_SWATCH + _GAP, 0, 0, 0), reading.value)

    def _lines(self) -> list[list[Cell]]:
        """Lay the readings out in lines. Those with one label share it, and a line if they can."""
        metrics, room = self.fontMetrics(), self.width()
        advance = metrics.horizontalAdvance
        lines: list[list[Cell]] = []
        for name, group in groupby(self.readings, lambda reading: reading.label):
            label, cells = metrics.elidedText(name, Qt.TextElideMode.ElideMiddle, room // 2), []
            for reading in group:
                value = (
                    max(advance(reading.value), advance(_WIDE_VALUE))
                    if reading.variant
                    else advance(reading.value)
                )
                cells.append((label, reading, advance(label) + _SWATCH + value + 3 * _GAP))
                label = ""
            for cell in cells:
                needed = sum(width for _, _, width in cells) if cell is cells[0] else cell[2]
                if not lines or sum(width for _, _, width in lines[-1]) + needed > room:
                    lines.append([])
                lines[-1].append(cell)
        return lines
