"""Worlds against time, coloured by a figure. It needs only a `WorldMap`, and no workbench."""

import numpy as np
from PySide6.QtCore import QEvent, QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QColor, QHelpEvent, QImage, QMouseEvent, QPainter, QPaintEvent, QPen
from PySide6.QtWidgets import QToolTip, QWidget

from steelviz.render.palette import scale_colors
from steelviz.sim.data.world_table import OVERFLOWED, TROUBLE, WorldMap
from steelviz.ui.widgets.basic import tip
from steelviz.ui.widgets.images import to_image
from steelviz.ui.widgets.theme import COLORS
from steelviz.workbench.panels.worlds.lines import title_of, value_text
from steelviz.workbench.panels.worlds.map import cell_colors, color_range, describe_cell
from steelviz.workbench.text.quantities import quantity

_Align = Qt.AlignmentFlag
_LINE = 15  # px, of a line of text
_KEY = 44  # px, the width of the colour scale
_RING = 4.0  # px, the radius of the mark on a world that is lost or overflows
_MOST_RINGS = 64
_HELP = "Click to show that world alone, at that time."


class WorldMapView(QWidget):
    picked = Signal(int, int)  # a world, and a step count

    def __init__(self) -> None:
        super().__init__()
        self.map: WorldMap | None = None
        self._image = QImage()
        self._world: int | None = None
        self._step = 0
        self.setMinimumSize(120, 4 * _LINE)
        self.setStyleSheet("WorldMapView { font-size: 11px; }")
        self.setToolTip(tip("Each line is a world, and time runs to the right.", _HELP))

    def show_map(self, chart: WorldMap, world: int | None, step_count: int) -> None:
        """Show the map, with marks at the chosen world and at the step that is shown."""
        if chart is not self.map and chart.values.size:
            self._image = to_image(cell_colors(chart), ~np.isnan(chart.values))
        self.map, self._world, self._step = chart, world, step_count
        self.update()

    def cell(self, line: int, column: int) -> QRectF:
        assert self.map is not None
        area, (lines, columns) = self._area(), self.map.values.shape
        width, height = area.width() / columns, area.height() / lines
        return QRectF(area.left() + column * width, area.top() + line * height, width, height)

    def paintEvent(self, event: QPaintEvent) -> None:
        if (chart := self.map) is None:
            return
        with QPainter(self) as painter:
            painter.setPen(QColor(COLORS["muted"]))
            if not chart.values.size:
                painter.drawText(self.rect(), _Align.AlignCenter, "There are no steps yet.")
                return
            painter.drawImage(self._area(), self._image)
            self._paint_labels(painter, chart)
            self._paint_marks(painter, chart)

    def event(self, event: QEvent) -> bool:
        if isinstance(event, QHelpEvent) and self.map and (at := self._find(QPointF(event.pos()))):
            QToolTip.showText(event.globalPos(), tip(describe_cell(self.map, *at), _HELP), self)
            return True
        return super().event(event)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if self.map and (at := self._find(event.position())):
            self.picked.emit(int(self.map.worlds[at]), int(self.map.step[at[1] + 1]))

    def _area(self) -> QRectF:
        last = str(self.map.world_count - 1) if self.map else ""
        left = self.fontMetrics().horizontalAdvance(last) + 6
        return QRectF(self.rect()).adjusted(left, _LINE + 2, -2, -_LINE)

    def _rings(self, chart: WorldMap) -> list[tuple[int, int]]:
        """Return the cells at which a world is first lost or overflows, which are easy to miss."""
        is_grave = (chart.values >= np.float32(OVERFLOWED)) & (chart.name == TROUBLE)
        onsets = np.argwhere(np.diff(is_grave.astype(np.int8), prepend=0) > 0)
        return [(line, column) for line, column in onsets[:_MOST_RINGS].tolist()]

    def _find(self, place: QPointF) -> tuple[int, int] | None:
        """Return the line and the column at a pixel. A ring stands for its cell."""
        if self.map is None or not self.map.values.size:
            return None
        for at in self._rings(self.map):
            if (self.cell(*at).center() - place).manhattanLength() <= 1.5 * _RING:
                return at
        first, (lines, columns) = self.cell(0, 0), self.map.values.shape
        line = int((place.y() - first.top()) // first.height())
        column = int((place.x() - first.left()) // first.width())
        return (line, column) if 0 <= line < lines and 0 <= column < columns else None

    def _paint_labels(self, painter: QPainter, chart: WorldMap) -> None:
        area, metrics = self._area(), self.fontMetrics()
        side = QRectF(0, area.top(), area.left() - 4, area.height())
        painter.drawText(side, _Align.AlignRight | _Align.AlignTop, "0")
        painter.drawText(side, _Align.AlignRight | _Align.AlignBottom, str(chart.world_count - 1))
        foot = QRectF(area.left(), area.bottom(), area.width(), _LINE)
        painter.drawText(foot, _Align.AlignLeft, quantity(chart.time[0], "s"))
        painter.drawText(foot, _Align.AlignRight, quantity(chart.time[-1], "s"))

        head = QRectF(area.left(), 0, area.width(), _LINE)
        low, high = (value_text(chart.name, chart.unit, end) for end in color_range(chart))
        painter.drawText(head, _Align.AlignRight, high)
        head.setRight(head.right() - metrics.horizontalAdvance(high) - _KEY - 4)
        key = QRectF(head.right(), 5, _KEY, _LINE - 9)
        painter.drawImage(key, to_image(scale_colors(np.linspace(0.0, 1.0, _KEY)[None])))
        head.setRight(head.right() - 4)
        painter.drawText(head, _Align.AlignRight, low)
        room = int(head.width()) - metrics.horizontalAdvance(low) - 8
        title = title_of(chart.name) if ":" in chart.name else chart.name.capitalize()
        painter.setPen(QColor(COLORS["ink"]))
        painter.drawText(head, metrics.elidedText(title, Qt.TextElideMode.ElideMiddle, room))

    def _paint_marks(self, painter: QPainter, chart: WorldMap) -> None:
        area = self._area()
        if chart.step[0] <= self._step < chart.step[-1]:
            x = area.left() + area.width() * float(
                np.interp(self._step, chart.step, np.linspace(0.0, 1.0, len(chart.step)))
            )
            painter.setPen(QPen(QColor(COLORS["ink"]), 1, Qt.PenStyle.DashLine))
            painter.drawLine(QPointF(x, area.top()), QPointF(x, area.bottom()))
        if self._world is not None and self._world < chart.world_count:
            line = self.cell(self._world // chart.worlds_per_line, 0)
            painter.setPen(QColor(COLORS["selection"]))
            painter.drawRect(QRectF(area.left(), line.top() - 1, area.width(), line.height() + 1))
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.setPen(QPen(QColor("white"), 1.5))
        painter.setBrush(QColor.fromRgbF(*scale_colors(1.0)))
        for at in self._rings(chart):
            painter.drawEllipse(self.cell(*at).center(), _RING, _RING)
