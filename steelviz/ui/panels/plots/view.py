"""One plot of the Plots panel."""

import math
from typing import Any

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QPoint, Qt, Signal
from PySide6.QtGui import QContextMenuEvent, QPainter, QPaintEvent
from PySide6.QtWidgets import QBoxLayout

from steelviz.ui.panels.plots.readout import Readout
from steelviz.ui.widgets.basic import Button, Cross, Text, column, row, tip
from steelviz.ui.widgets.chart_view import DASHES, ChartView
from steelviz.ui.widgets.theme import COLORS, icon
from steelviz.workbench.files.plot_layout import Plot, PlotMode
from steelviz.workbench.panels.plots.chart import Chart, Span, Stroke
from steelviz.workbench.panels.plots.figures import (
    PlotFigure,
    Reading,
    describe_limits,
    value_range,
)

_X, _Y = 0, 1
_HELP = (
    "Click to go to a time. Drag to pan and scroll to zoom; on the left axis, up and down.",
    "Right-click to split this plot, or for a spectrum.",
)


class TimeBox(pg.ViewBox):  # type: ignore[misc]
    """Inside a plot against time, the mouse moves only the time, and the values fit themselves."""

    only_axis: int | None = _X

    def wheelEvent(self, event: Any, axis: int | None = None) -> None:
        super().wheelEvent(event, self.only_axis if axis is None else axis)

    def mouseDragEvent(self, event: Any, axis: int | None = None) -> None:
        super().mouseDragEvent(event, self.only_axis if axis is None else axis)


class Title(Text):
    """One line, which loses its middle where it is too long."""

    def __init__(self) -> None:
        super().__init__()
        self.setMinimumWidth(1)

    def paintEvent(self, event: QPaintEvent) -> None:
        text = self.fontMetrics().elidedText(
            self.text(), Qt.TextElideMode.ElideMiddle, self.width()
        )
        with QPainter(self) as painter:
            painter.drawText(self.rect(), Qt.AlignmentFlag.AlignCenter, text)


class PlotView(ChartView):
    zoomed = Signal(float, float)  # the user has chosen this span of time
    menu_wanted = Signal(QPoint)  # at this place on the screen

    def __init__(self) -> None:
        self.shown = Plot(())
        self.limit_lines: list[pg.InfiniteLine] = []
        self._held = [False, False]  # for each axis, whether the user has set its range
        self._box = TimeBox(enableMenu=False)
        self._marks = pg.ScatterPlotItem(size=7, pen=None)
        super().__init__("s", box=self._box)
        self.plot.hideButtons()
        self.plot.setToolTip(tip(*_HELP))
        self.plot.setContextMenuPolicy(Qt.ContextMenuPolicy.NoContextMenu)
        self._box.addItem(self._marks, ignoreBounds=True)
        self._marks.setZValue(1)
        self._box.sigRangeChangedManually.connect(self._hold)

    def show_figure(self, plot: Plot, figure: PlotFigure, span: Span, cursor: float | None) -> None:
        chart, is_timed = figure.chart, figure.mode is PlotMode.TIME
        if plot != self.shown:
            self.shown = plot
            self.fit()
        self._box.only_axis = _X if is_timed else None
        self.plot.getAxis("bottom").unit = figure.x_unit
        self.is_sorted, self.is_log_x = (
            figure.mode is not PlotMode.AGAINST,
            figure.mode is PlotMode.SPECTRUM,
        )
        self.show_chart(chart, cursor if is_timed else None)
        readings = list(figure.readings)
        if chart.limits and chart.curves:
            readings.append(
                Reading("limit", describe_limits(chart.limits), "alert", Stroke.DOTTED, "")
            )
        self.readout.show_readings(readings)
        self._show_limits(chart)
        self._marks.setData(pos=np.reshape(figure.marks, (-1, 2)), brush=COLORS["ink"])
        if is_timed:
            self._box.setXRange(*span, padding=0.0)
        elif not self._held[_X]:
            self._box.enableAutoRange(x=True)
        if chart.logarithmic and not self._held[_Y]:
            self._box.enableAutoRange(y=True)
        elif not self._held[_Y]:
            self._box.setYRange(*value_range(chart), padding=0.0)

    def fit(self) -> None:
        """Let the axes fit the curves again."""
        self._held = [False, False]

    def contextMenuEvent(self, event: QContextMenuEvent) -> None:
        self.menu_wanted.emit(event.globalPos())

    def _lay_out(self) -> QBoxLayout:
        self.title, self.readout = Title(), Readout()
        self.more, self.cross = (
            Button(tooltip="Split, spectrum and more", role="cross"),
            Cross("Close this plot"),
        )
        self.more.setFixedSize(self.cross.size())
        self.more.setIcon(icon("dots-horizontal", "muted"))
        self.cross.setIcon(icon("close", "muted"))
        self.more.clicked.connect(
            lambda: self.menu_wanted.emit(self.more.mapToGlobal(self.more.rect().bottomLeft()))
        )
        head = row(self.title, self.more, self.cross, stretch=self.title)
        head.setSpacing(2)
        return column(head, self.readout, self.plot, stretch=self.plot)

    def _show_key(self, chart: Chart) -> None:
        """The readout stands for the key."""
        self.title.setToolTip(tip(self.title.text()))

    def _show_limits(self, chart: Chart) -> None:
        while len(self.limit_lines) > len(chart.limits):
            self._box.removeItem(self.limit_lines.pop())
        while len(self.limit_lines) < len(chart.limits):
            self.limit_lines.append(pg.InfiniteLine(angle=0))
            self._box.addItem(self.limit_lines[-1], ignoreBounds=True)
        for line, limit in zip(self.limit_lines, chart.limits, strict=True):
            line.setPos(limit)
            line.setPen(COLORS["alert"], width=self.devicePixelRatio(), dash=DASHES[Stroke.DOTTED])

    def _hold(self, axes: list[bool]) -> None:
        self._held = [held or bool(moved) for held, moved in zip(self._held, axes, strict=True)]
        start, end = self._box.viewRange()[_X]
        if axes[_X] and self.shown.mode is PlotMode.TIME and math.isfinite(end - start):
            self.zoomed.emit(start, end)
