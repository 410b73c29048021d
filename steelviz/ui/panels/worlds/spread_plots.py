"""A quantity across the worlds: its band over time, and each world's value against its draw."""

from typing import Any

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QColor

from steelviz.sim.data.spread import Spread
from steelviz.ui.widgets.basic import tip
from steelviz.ui.widgets.chart_view import UnitAxis, ValueAxis, color_frame
from steelviz.ui.widgets.theme import COLORS, follow_scheme

_MOST_TIMES = 200  # in the band; a longer run is thinned


class _Plot(pg.PlotWidget):  # type: ignore[misc]
    def __init__(self, bottom: pg.AxisItem, *legend: str) -> None:
        self._axes = {"left": ValueAxis("left"), "bottom": bottom}
        super().__init__(axisItems=self._axes)
        self.setToolTip(tip(*legend))
        self.setFocusPolicy(Qt.FocusPolicy.ClickFocus)
        self.setMenuEnabled(False)
        self.setMouseEnabled(x=False, y=False)
        self.hideButtons()
        self.showGrid(x=True, y=True, alpha=0.35)
        for axis in self._axes.values():
            axis.enableAutoSIPrefix(False)
            axis.setStyle(maxTickLevel=0)
        self._axes["left"].setWidth(62)
        self._axes["left"].setTickDensity(1.4)
        self._axes["bottom"].setTickDensity(0.6)

    def recolor(self) -> None:
        color_frame(self)


class BandPlot(_Plot):
    def __init__(self) -> None:
        super().__init__(
            UnitAxis("s"),
            "The band reaches from the lowest world to the highest, and its line is the median.",
            "The amber line is the worst world.",
        )
        self.low, self.median, self.high, self.worst = (
            pg.PlotCurveItem(connect="finite", antialias=True) for _ in range(4)
        )
        self._band = pg.FillBetweenItem(self.low, self.high)
        for item in (self._band, self.median, self.worst):
            self.addItem(item)
        follow_scheme(self.recolor)

    def recolor(self) -> None:
        super().recolor()
        tint = QColor(COLORS["accent_ink"])
        tint.setAlphaF(0.25)
        self._band.setBrush(tint)
        self.median.setPen(COLORS["accent_ink"])
        self.worst.setPen(COLORS["edited"])

    def show_spread(self, spread: Spread, worst: int) -> None:
        known = np.flatnonzero(np.isfinite(spread.values).any(axis=1))
        shown = known[:: -(1 + len(known) // _MOST_TIMES)][::-1]
        values = np.where(np.isfinite(spread.values[shown]), spread.values[shown], np.nan)
        band = np.nanquantile(values, (0.0, 0.5, 1.0), axis=1) if len(shown) else np.zeros((3, 0))
        curves = self.low, self.median, self.high, self.worst
        for curve, line in zip(curves, (*band, values[:, worst]), strict=True):
            curve.setData(spread.time[shown], line)


class DrawPlot(_Plot):
    picked = Signal(int)  # a world

    def __init__(self) -> None:
        super().__init__(
            ValueAxis("bottom"),
            "Each point is one world at this moment, and the amber one is the worst.",
            "Click a point to go to its world.",
        )
        self.points = pg.ScatterPlotItem(size=6, pen=None, antialias=True)
        self.worst = pg.ScatterPlotItem(size=10, pen=None, antialias=True)
        for item in (self.points, self.worst):
            self.addItem(item)
            item.sigClicked.connect(self._pick)
        follow_scheme(self.recolor)

    def recolor(self) -> None:
        super().recolor()
        self.points.setBrush(COLORS["accent_ink"])
        self.worst.setBrush(COLORS["edited"])

    def show_spread(self, spread: Spread, against: str, worst: int) -> None:
        """`against` is a randomized edit. Any other name stands for the worlds' numbers."""
        x = spread.drawn[against][1] if against in spread.drawn else np.arange(len(spread.now))
        finite = np.flatnonzero(np.isfinite(spread.now))
        for item, worlds in ((self.points, finite), (self.worst, finite[finite == worst])):
            item.setData(x=x[worlds], y=spread.now[worlds], data=worlds)

    def _pick(self, _item: object, points: Any, _event: object) -> None:
        self.picked.emit(int(points[0].data()))
