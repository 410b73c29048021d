"""One chart, drawn by pyqtgraph."""

import math
from collections.abc import Iterable
from typing import Any

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QEvent, QRectF, Qt, Signal
from PySide6.QtGui import QColor, QFontMetricsF
from PySide6.QtWidgets import QBoxLayout, QSizePolicy, QWidget
from superqt import QFlowLayout

from steelviz.ui.widgets.basic import Text, Tinted, column, tip
from steelviz.ui.widgets.theme import COLORS, follow_scheme, legible
from steelviz.workbench.panels.plots.chart import Chart, Curve, Stroke
from steelviz.workbench.text.quantities import number

DASHES = {Stroke.SOLID: None, Stroke.DASHED: [5, 4], Stroke.DOTTED: [2, 3]}

_MOST_TICKS = 6
_TICK_HEIGHT = 22  # px for each label of a vertical axis
_OVERHANG = 10  # px
_AXIS_WIDTH = 40  # px, at least
_LABEL_GAP = 6  # px
_BAND_ALPHA = 70
_MOST_SPREAD_POINTS = 400  # Qt is slow to fill a long outline


class ValueAxis(pg.AxisItem):  # type: ignore[misc]
    """Ticks are labelled in full, with no factor or prefix that a reader could miss."""

    def tickValues(self, low: float, high: float, size: float) -> list[tuple[float, list[float]]]:
        """Return round values: as many as fit, and at least two."""
        low, high = sorted((low, high))
        if self.logMode:
            return self.logTickValues(low, high, size, None)
        if not 0.0 < high - low < math.inf:
            return []
        most = min(max(size // _TICK_HEIGHT, 2), _MOST_TICKS)
        decade, ticks = 10.0 ** math.floor(math.log10(high - low)), (1.0, list[float]())
        for spacing in (decade * factor for factor in (5.0, 2.0, 1.0, 0.5, 0.2, 0.1)):
            multiples = range(math.ceil(low / spacing), math.floor(high / spacing) + 1)
            if len(multiples) > most and len(ticks[1]) >= 2:
                break
            ticks = spacing, [multiple * spacing for multiple in multiples]
        return [ticks]

    def tickStrings(self, values: list[float], scale: float, spacing: float) -> list[str]:
        """Return labels with the digits that tell them apart, however flat the curve is."""
        if self.logMode:
            return self.logTickStrings(values, scale, spacing)
        largest = max([spacing, *map(abs, values)])
        digits = max(math.ceil(math.log10(largest / spacing)) + 2, 6)
        return [f"{value + 0.0:.{digits}g}".replace("-", "−") for value in values]

    def boundingRect(self) -> QRectF:
        """Leave room for a label at either end, which pyqtgraph would else leave out."""
        rect: QRectF = super().boundingRect()
        return rect.adjusted(0, -_OVERHANG, 0, _OVERHANG)

    def fit_labels(self) -> None:
        """Take the width of the labels, since pyqtgraph leaves out one that does not fit."""
        advance = QFontMetricsF(self.font()).horizontalAdvance
        low, high = self.range
        levels = self.tickValues(low, high, self.linkedView().height())
        labels = (text for gap, values in levels for text in self.tickStrings(values, 1.0, gap))
        width = max(math.ceil(max(map(advance, labels), default=0.0)) + _LABEL_GAP + 2, _AXIS_WIDTH)
        if not width <= (self.fixedWidth or 0) <= width + 2 * _LABEL_GAP:  # or it would jitter
            self.setWidth(width)

    def logTickStrings(self, values: list[float], scale: float, spacing: float) -> list[str]:
        return [number(10.0**value) for value in values]

    def logTickValues(
        self, low: float, high: float, size: float, _: object
    ) -> list[tuple[float, list[float]]]:
        """Whole decades only, as many as fit."""
        stride = max(math.ceil((high - low) * _TICK_HEIGHT / max(size, 1.0)), 1)
        first = math.ceil(low / stride) * stride
        return [(stride, list(range(first, math.floor(high) + 1, stride)))]


class UnitAxis(pg.AxisItem):  # type: ignore[misc]
    """Each tick carries the unit, which saves the height of a label."""

    def __init__(self, unit: str) -> None:
        super().__init__("bottom")
        self.unit = unit

    def tickValues(self, low: float, high: float, size: float) -> list[tuple[float, list[float]]]:
        """Every second or third tick, where the labels would run into each other."""
        if self.logMode:
            return [(1.0, list(range(math.ceil(low), math.floor(high) + 1)))]
        spacing, values = next(iter(super().tickValues(low, high, size)), (1.0, []))
        if len(values) < 2:
            return [(spacing, values)]
        metrics = QFontMetricsF(self.font())
        widest = max(map(metrics.horizontalAdvance, self.tickStrings(values, 1.0, spacing)))
        stride = math.ceil((widest + _LABEL_GAP) * abs(high - low) / (spacing * max(size, 1.0)))
        return [(spacing, [value for value in values if round(value / spacing) % stride == 0])]

    def tickStrings(self, values: list[float], scale: float, spacing: float) -> list[str]:
        values = [10.0**value for value in values] if self.logMode else values
        return [f"{value + 0.0:.10g} {self.unit}".replace("-", "−").strip() for value in values]


def color_frame(plot: pg.PlotWidget) -> None:
    """Give a plot's ground and axes the present colours."""
    plot.setBackground(COLORS["panel"])
    for axis in map(plot.getAxis, ("left", "bottom")):
        axis.setPen(COLORS["faint"])
        axis.setTextPen(COLORS["muted"])


class Key(QWidget):
    """The names of the curves, each beside its colour."""

    def __init__(self) -> None:
        super().__init__()
        self._entries: list[tuple[str, str, Stroke]] = []
        self.setMinimumWidth(1)  # a long name must not widen the window
        self._flow = QFlowLayout(self)
        self._flow.setContentsMargins(0, 0, 0, 0)
        self._flow.setHorizontalSpacing(14)
        self._flow.setVerticalSpacing(2)

    def show_charts(self, charts: Iterable[Chart]) -> None:
        curves = (curve for chart in charts for curve in chart.curves)
        entries = list(dict.fromkeys((c.name, c.color, c.stroke) for c in curves))
        if entries == self._entries:
            return
        self._entries = entries
        for old in self.findChildren(Text):
            old.setParent(None)
        for name, color, stroke in entries:
            entry = Tinted(f"{'┅' if stroke else '━'} {name}", color)
            entry.setToolTip(tip(name))
            self._flow.addWidget(entry)


class ChartView(QWidget):
    """With `symbols`, it is drawn against whole numbers, and with `log_x` against decades."""

    picked = Signal(float)  # a click, at this x

    def __init__(
        self, x_unit: str, symbols: bool = False, log_x: bool = False, box: pg.ViewBox | None = None
    ) -> None:
        super().__init__()
        self._symbols, self.is_log_x = symbols, log_x
        self.is_sorted = True  # whether x rises evenly, so that points can be thinned out
        self._look: object = None
        self.lines: list[pg.PlotDataItem] = []
        self.bands: list[pg.LinearRegionItem] = []  # one for each of the chart's overflows
        self.spreads: dict[int, pg.FillBetweenItem] = {}  # by the place of a curve that has a band
        self._pens: list[tuple[str, Stroke]] = []
        self.hint = Text(role="muted", wrap=True)
        self.hint.setAlignment(Qt.AlignmentFlag.AlignCenter)
        bottom = ValueAxis("bottom") if log_x else UnitAxis(x_unit)
        axes: dict[str, pg.AxisItem] = {"left": ValueAxis("left"), "bottom": bottom}
        self.plot = pg.PlotWidget(axisItems=axes, viewBox=box, enableMenu=False)
        self.plot.setToolTip("Drag to pan and scroll to zoom; the A in the corner follows again")
        self.plot.setFocusPolicy(Qt.FocusPolicy.ClickFocus)
        # A panel with wrapped text scrolls below its preferred height, and a plot prefers 480 px.
        self.plot.setMinimumHeight(self.plot.minimumSizeHint().height())
        self.plot.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Ignored)
        self.plot.getPlotItem().layout.setContentsMargins(1, _OVERHANG // 2, 1, 1)
        self.plot.showGrid(x=True, y=True, alpha=0.35)
        for axis in axes.values():
            axis.enableAutoSIPrefix(False)
            axis.setStyle(maxTickLevel=0)
        axes["left"].setWidth(_AXIS_WIDTH)
        self.plot.getViewBox().sigYRangeChanged.connect(self._fit_labels)
        self.plot.getViewBox().sigResized.connect(self._fit_labels)
        axes["bottom"].setTickDensity(0.6)
        self.cursor_line = pg.InfiniteLine()
        self.plot.scene().sigMouseClicked.connect(self._pick)
        layout = self._lay_out()
        layout.addWidget(self.hint, 1)
        layout.setSpacing(2)
        self.setLayout(layout)
        self.plot.hide()
        follow_scheme(self._recolor)

    def show_chart(self, chart: Chart, cursor: float | None = None) -> None:
        title = f"{chart.title} ({chart.unit})" if chart.unit else chart.title
        self.title.setText(f"{title}; overflow in red" if chart.overflows else title)
        self.hint.show_text("" if chart.curves else chart.hint)
        self.plot.setVisible(bool(chart.curves))
        self._show_key(chart)
        self._pens = [(curve.color, curve.stroke) for curve in chart.curves]
        banded = [place for place, curve in enumerate(chart.curves) if curve.band]
        parts = self._pens, banded, len(chart.overflows)
        look = (chart.title, chart.logarithmic, self.is_sorted, parts)
        if look != self._look:
            self._look = look
            self.plot.clear()
            self.plot.addItem(self.cursor_line, ignoreBounds=True)
            self.plot.setLogMode(x=self.is_log_x, y=chart.logarithmic)
            # A logarithmic axis needs a whole decade in sight, or it would have no tick.
            self.plot.setLimits(minYRange=2.0 if chart.logarithmic else None)
            self.plot.enableAutoRange()
            self.spreads = {place: self._add_spread() for place in banded}
            self.lines = [self._add_line() for _ in chart.curves]
            self.bands = [self._add_band() for _ in chart.overflows]
            self._recolor()
        for band, span in zip(self.bands, chart.overflows, strict=True):
            band.setRegion(span)
        for place, spread in self.spreads.items():
            _show_spread(spread, chart.curves[place], chart.logarithmic)
        for line, curve in zip(self.lines, chart.curves, strict=True):
            finite = np.isfinite(curve.y) & np.isfinite(curve.x)
            kept = slice(None if finite.any() else 0)  # pyqtgraph warns of a curve that is all NaN
            line.setData(curve.x[kept], np.where(finite, curve.y, np.nan)[kept])
            if not self._symbols:
                line.setSymbol("o" if len(curve.x) == 1 else None)  # or it would not show
        self.cursor_line.setVisible(cursor is not None)
        self.cursor_line.setPos(cursor or 0.0)
        if self._symbols and chart.curves:
            stride = 1 + len(chart.curves[0].x) // (_MOST_TICKS + 1)
            self.plot.getAxis("bottom").setTickSpacing(levels=[(stride, 0)])

    def event(self, event: QEvent) -> bool:
        if event.type() is QEvent.Type.DevicePixelRatioChange:
            self._recolor()
        return super().event(event)

    def _lay_out(self) -> QBoxLayout:
        """Make the title and the key, and put the plot between them."""
        self.title, self.key = Text(wrap=True), Key()
        self.title.setAlignment(Qt.AlignmentFlag.AlignCenter)
        return column(self.title, self.plot, self.key, stretch=self.plot)

    def _show_key(self, chart: Chart) -> None:
        self.key.show_charts([] if chart.compares_variants else [chart])

    def _fit_labels(self) -> None:
        self.plot.getAxis("left").fit_labels()

    def _pick(self, click: Any) -> None:
        box = self.plot.getViewBox()
        if not click.isAccepted() and box.sceneBoundingRect().contains(click.scenePos()):
            self.picked.emit(box.mapSceneToView(click.scenePos()).x())

    def _recolor(self) -> None:
        color_frame(self.plot)
        width = self.devicePixelRatio()  # pyqtgraph's pens count the screen's own pixels
        self.cursor_line.setPen(COLORS["ink"], width=width, style=Qt.PenStyle.DashLine)
        for line, (color, stroke) in zip(self.lines, self._pens, strict=True):
            line.opts["antialias"] = width == 1.0  # Qt is slow to smooth a wider line
            line.setPen(legible(color), width=width, dash=DASHES[stroke])
            line.setSymbolBrush(legible(color))
        for place, spread in self.spreads.items():
            tint = QColor(legible(self._pens[place][0]))
            tint.setAlpha(_BAND_ALPHA)
            spread.setBrush(tint)
        alert = QColor(COLORS["alert"])
        alert.setAlpha(_BAND_ALPHA)
        for band in self.bands:
            band.setBrush(alert)
            for edge in band.lines:
                edge.setPen(alert, width=width)

    def _add_spread(self) -> pg.FillBetweenItem:
        spread = pg.FillBetweenItem(pg.PlotCurveItem(), pg.PlotCurveItem())
        self.plot.addItem(spread)
        return spread

    def _add_band(self) -> pg.LinearRegionItem:
        band = pg.LinearRegionItem(movable=False)
        band.setZValue(-1)
        self.plot.addItem(band)
        return band

    def _add_line(self) -> pg.PlotDataItem:
        line = self.plot.plot(connect="finite")
        line.setSymbolSize(5)
        line.setSymbolPen(None)
        if self._symbols:
            line.setSymbol("o")
        elif self.is_sorted and not self.is_log_x:
            line.setDownsampling(auto=True, method="peak")
            line.opts["autoDownsampleFactor"] = 1.0  # one pair of points for each pixel
        return line


def _show_spread(spread: pg.FillBetweenItem, curve: Curve, logarithmic: bool) -> None:
    assert curve.band is not None
    known = np.flatnonzero(np.isfinite(curve.band).all(axis=0))
    starts = np.arange(0, len(known), 1 + len(known) // _MOST_SPREAD_POINTS)
    for edge, values, outer in zip(spread.curves, curve.band, (np.fmin, np.fmax), strict=True):
        y = outer.reduceat(values[known], starts)
        edge.setData(curve.x[known[starts]], np.log10(y) if logarithmic else y)
