"""Draws the scaling that `speed.py` measures."""

import math
import os
from collections.abc import Mapping
from pathlib import Path

import pyqtgraph as pg

_INK, _LINE = "#30343a", "#0072b2"


def draw(path: Path, by_worlds: Mapping[int, float], by_boxes: Mapping[int, float]) -> None:
    os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
    pg.mkQApp()
    pg.setConfigOptions(background="w", foreground=_INK, antialias=True)
    sheet = pg.GraphicsLayoutWidget(size=(900, 320))
    for values, title, across, up in (
        (by_worlds, "A chain and four boxes", "worlds", "µs for each world and step"),
        (by_boxes, "A pile in one world", "boxes", "ns for each row and step"),
    ):
        plot = sheet.addPlot(title=title, labels={"bottom": across, "left": up})
        places = [math.log10(size) for size in values]
        pen = pg.mkPen(_LINE, width=2)
        plot.plot(places, list(values.values()), pen=pen, symbolBrush=_LINE, symbolPen=None)
        plot.getAxis("bottom").setTicks([[(math.log10(size), f"{size:,}") for size in values]])
        plot.setXRange(min(places), max(places), padding=0.08)
        plot.setYRange(0.0, 1.15 * max(values.values()), padding=0.0)
        plot.showGrid(y=True, alpha=0.15)
        plot.hideButtons()
    sheet.show()
    pg.mkQApp().processEvents()
    sheet.grab().save(str(path))
