"""The colours and the words of a map of worlds against time."""

import numpy as np

from steelviz.render.palette import scale_colors
from steelviz.render.vectors import Array
from steelviz.sim.data.world_table import OVERFLOWED, SCALES, TROUBLE, WorldMap
from steelviz.workbench.panels.worlds.lines import value_text
from steelviz.workbench.text.quantities import number, quantity

_DECADES = 2.0  # of trouble, on either side of 1, that the colours span


def color_range(chart: WorldMap) -> tuple[float, float]:
    """Return the values at the ends of the colour scale.

    Those of the trouble and its figures are fixed, so that a calm run looks calm.
    """
    if chart.name == TROUBLE or chart.name in SCALES:
        middle = SCALES.get(chart.name, 1.0)
        return middle / 10.0**_DECADES, middle * 10.0**_DECADES
    finite = chart.values[np.isfinite(chart.values)]
    return (float(finite.min()), float(finite.max())) if len(finite) else (0.0, 0.0)


def cell_colors(chart: WorldMap) -> Array:
    """Return the (lines, columns, 3) colours of the cells."""
    values, (low, high) = np.nan_to_num(chart.values).astype(np.float64), color_range(chart)
    values = values.clip(low, high)
    if chart.name == TROUBLE or chart.name in SCALES:
        return scale_colors(np.log(values / low) / np.log(high / low))
    return scale_colors((values - low) / (high - low or 1.0))


def describe_cell(chart: WorldMap, line: int, column: int) -> str:
    value = float(chart.values[line, column])
    if chart.name != TROUBLE or np.isnan(value):
        words = value_text(chart.name, chart.unit, value)
    elif value >= np.float32(OVERFLOWED):
        words = "not finite" if np.isinf(value) else "overflow"
    else:
        words = f"trouble {number(value)}"
    when = quantity(chart.time[column + 1], "s")
    return f"World {chart.worlds[line, column]} at {when}: {words}"
