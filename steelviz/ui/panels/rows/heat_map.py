"""Rows against iterations, coloured by the residual that each iteration left."""

from PySide6.QtCore import QEvent, QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QHelpEvent, QMouseEvent, QPainter, QPaintEvent, QPen
from PySide6.QtWidgets import QToolTip, QWidget

from steelviz.analysis.rows import row_units
from steelviz.render.palette import residual_colors
from steelviz.sim.data.iterations import iteration_count
from steelviz.ui.widgets.basic import tip
from steelviz.ui.widgets.images import to_image
from steelviz.ui.widgets.theme import COLORS
from steelviz.workbench.panels.rows.heat_map import HeatMap
from steelviz.workbench.panels.rows.table import row_name
from steelviz.workbench.text.quantities import quantity
from steelviz.workbench.workbench import Workbench

_LINE = 16  # pixels of a line that has a name
_RULED_FROM = 5  # pixels of a cell
_Align = Qt.AlignmentFlag


class HeatMapView(QWidget):
    def __init__(self, bench: Workbench) -> None:
        super().__init__()
        self.map: HeatMap | None = None
        self._bench = bench
        self._all_rows = False
        self.setMinimumSize(160, 3 * _LINE)
        self.setToolTip("Click a line to select its row")

    def show_all_rows(self, wanted: bool) -> None:
        self._all_rows = wanted
        self.refresh()

    def refresh(self) -> None:
        variant, self.map = self._bench.variant, None
        if variant and iteration_count(variant.frame):
            self._variant, rows = variant, variant.frame.report.rows
            place = self._bench.selection.find_row(variant)
            selected = place.index if place and not place.dropped else None
            room = self.height() - _LINE
            if self._all_rows:
                self.map = HeatMap.of_all(rows, room, selected)
            else:
                self.map = HeatMap.of_worst(rows, room // _LINE, selected)
        self.update()

    def cell(self, line: int, sweep: int) -> QRectF:
        assert self.map is not None
        lines, sweeps = self.map.residuals.shape
        left = min(0.5 * self.width(), 260.0)
        width, height = (self.width() - left - 1) / sweeps, (self.height() - _LINE) / lines
        height = min(height, 1.5 * _LINE)
        return QRectF(left + sweep * width, 1 + line * height, width, height)

    def resizeEvent(self, event: object) -> None:
        self.refresh()

    def paintEvent(self, event: QPaintEvent) -> None:
        if (heat := self.map) is None:
            return
        lines, sweeps = heat.residuals.shape
        area = self.cell(0, 0).united(self.cell(lines - 1, sweeps - 1))
        with QPainter(self) as painter:
            painter.drawImage(area, to_image(residual_colors(heat.residuals)))
            self._paint_rules(painter, area, lines, sweeps)
            self._paint_names(painter, heat, area)
            self._paint_numbers(painter, area, sweeps)
            if heat.selected is not None:
                line = self.cell(heat.selected, 0).united(self.cell(heat.selected, sweeps - 1))
                painter.setPen(QPen(QColor(COLORS["selection"]), 2))
                painter.drawRect(line)
            if (iteration := self._bench.iteration) is not None and iteration <= sweeps:
                painter.setPen(QPen(QColor(COLORS["ink"]), 2))
                sweep = iteration - 1
                painter.drawRect(self.cell(0, sweep).united(self.cell(lines - 1, sweep)))

    def event(self, event: QEvent) -> bool:
        if isinstance(event, QHelpEvent) and (found := self._find(QPointF(event.pos()))):
            row, sweep = found
            frame = self._variant.frame
            rows = frame.report.rows
            _, impulse_unit, residual_unit = row_units(rows, row)
            text = tip(
                row_name(frame.geometry, rows, row),
                f"After iteration {sweep + 1}: "
                f"residual {quantity(rows.residuals[row, sweep], residual_unit)}, "
                f"impulse {quantity(rows.impulses[row, sweep], impulse_unit)}",
                "Click to select this row.",
            )
            QToolTip.showText(event.globalPos(), text, self)
            return True
        return super().event(event)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if found := self._find(event.position()):
            self._bench.select_row(int(self._variant.row_keys[found[0]]))

    def _find(self, place: QPointF) -> tuple[int, int] | None:
        """The row and the sweep at a pixel. A row's name stands for its last sweep."""
        if self.map is None:
            return None
        first, (lines, sweeps) = self.cell(0, 0), self.map.residuals.shape
        line = int((place.y() - first.top()) // first.height())
        sweep = int((place.x() - first.left()) // first.width())
        if not 0 <= line < lines:
            return None
        return int(self.map.rows[line]), sweep if 0 <= sweep < sweeps else sweeps - 1

    def _paint_rules(self, painter: QPainter, area: QRectF, lines: int, sweeps: int) -> None:
        painter.setPen(QColor(COLORS["panel"]))
        first = self.cell(0, 0)
        for line in range(1, lines if first.height() >= _RULED_FROM else 0):
            y = self.cell(line, 0).top()
            painter.drawLine(QPointF(area.left(), y), QPointF(area.right(), y))
        for sweep in range(1, sweeps if first.width() >= _RULED_FROM else 0):
            x = self.cell(0, sweep).left()
            painter.drawLine(QPointF(x, area.top()), QPointF(x, area.bottom()))

    def _paint_names(self, painter: QPainter, heat: HeatMap, area: QRectF) -> None:
        """Where the lines are too thin for a name each, every so many get one."""
        frame = self._variant.frame
        stride = max(round(_LINE / self.cell(0, 0).height() + 0.4), 1)
        for line in range(stride // 2, len(heat.rows), stride):
            box = QRectF(0, self.cell(line, 0).center().y() - _LINE / 2, area.left() - 6, _LINE)
            name = row_name(frame.geometry, frame.report.rows, int(heat.rows[line]))
            name = self.fontMetrics().elidedText(
                name, Qt.TextElideMode.ElideMiddle, int(box.width())
            )
            painter.setPen(QColor(COLORS["ink" if line == heat.selected else "muted"]))
            painter.drawText(box, _Align.AlignLeft | _Align.AlignVCenter, name)

    def _paint_numbers(self, painter: QPainter, area: QRectF, sweeps: int) -> None:
        painter.setPen(QColor(COLORS["muted"]))
        heading = QRectF(0, area.bottom(), area.left() - 6, _LINE)
        painter.drawText(heading, _Align.AlignRight | _Align.AlignVCenter, "iteration")
        room = self.fontMetrics().horizontalAdvance(f" {sweeps} ")
        stride = 1 + int(room // self.cell(0, 0).width())
        for sweep in range(stride - 1, sweeps, stride):
            centre = min(self.cell(0, sweep).center().x(), self.width() - room / 2)
            box = QRectF(centre - room / 2, area.bottom(), room, _LINE)
            painter.drawText(box, _Align.AlignCenter, str(sweep + 1))
