"""Error against cost, with one point for each trial of a sweep."""

import html
import math
from typing import Any

import pyqtgraph as pg
from PySide6.QtCore import Qt, Signal

from steelviz.analysis.trials import Sweep, Trial
from steelviz.ui.widgets.basic import tip
from steelviz.ui.widgets.chart_view import ValueAxis, color_frame
from steelviz.ui.widgets.theme import COLORS, follow_scheme

_LEGEND = (
    "A circle raises no warning, a cross raises one, and the star is the cheapest circle.",
    "The line joins the trials that nothing cheaper beats. Click a point to pick it.",
)
_DECADES = 6  # below the greatest error; what is smaller is drawn there, and so is zero


class SweepPlot(pg.PlotWidget):  # type: ignore[misc]
    picked = Signal(int)

    def __init__(self) -> None:
        axes = {side: ValueAxis(side) for side in ("left", "bottom")}
        super().__init__(axisItems=axes, enableMenu=False)
        self.setToolTip(tip(*_LEGEND))
        self.setFocusPolicy(Qt.FocusPolicy.ClickFocus)
        self.setMouseEnabled(x=False, y=False)
        self.hideButtons()
        self.showGrid(x=True, y=True, alpha=0.35)
        for axis in axes.values():
            axis.enableAutoSIPrefix(False)
            axis.setStyle(maxTickLevel=0)
            axis.setLogMode(True)
        self._front = pg.PlotCurveItem(antialias=True)
        self.points = pg.ScatterPlotItem(antialias=True)
        self.points.sigClicked.connect(self._pick)
        self.addItem(self._front)
        self.addItem(self.points)
        self._shown: tuple[Sweep, int] | None = None
        follow_scheme(self._recolor)

    def show_sweep(self, result: Sweep, chosen: int) -> None:
        """Trials that stopped or were refused have no place here, and are in the table alone."""
        self._shown = result, chosen
        drawn = {i: trial for i, trial in enumerate(result.trials) if math.isfinite(trial.error)}
        most = max((trial.error for trial in drawn.values()), default=0.0) or 1.0

        def height(trial: Trial) -> float:
            return math.log10(max(trial.error, most * 10.0**-_DECADES))

        front = result.front
        self._front.setData([math.log10(t.cost) for t in front], [height(t) for t in front])
        self.points.setData(
            [
                {
                    "pos": (math.log10(trial.cost), height(trial)),
                    "data": index,
                    "symbol": "star" if best else "o" if trial.clean else "x",
                    "size": (15 if best else 9) + 3 * (index == chosen),
                    "brush": COLORS["accent_ink" if trial.clean else "edited"],
                    "pen": pg.mkPen(COLORS["ink"] if index == chosen else None),
                }
                for index, trial in drawn.items()
                for best in [trial is result.cheapest_clean]
            ]
        )
        self.setRange(
            xRange=_decades([math.log10(trial.cost) for trial in drawn.values()]),
            yRange=_decades([height(trial) for trial in drawn.values()]),
            padding=0.1,
        )
        unit = result.unit.partition(" or ")[0]
        self.setLabel("left", html.escape(f"{result.error} ({unit})" if unit else result.error))
        self.setLabel("bottom", "cost (s per simulated s)")

    def _recolor(self) -> None:
        color_frame(self)
        self._front.setPen(COLORS["faint"])
        if self._shown:
            self.show_sweep(*self._shown)

    def _pick(self, _item: object, points: Any, _event: object) -> None:
        self.picked.emit(points[0].data())


def _decades(logarithms: list[float]) -> tuple[int, int]:
    """Whole ones, since only they have ticks."""
    low = math.floor(min(logarithms, default=0.0))
    return low, max(math.ceil(max(logarithms, default=0.0)), low + 1)
