"""Metrics that have a value in each world, and the table that keeps those values.

The table is in the stage's memory, so that it is rewound, forked and saved with the run. It has a
row for each sample, with each world's residual and then its metrics.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from steelviz.sim.data.clock import INSTANT
from steelviz_scenes import Metric, Stage, View

Floats = NDArray[np.floating]

TABLE = "spread"  # its key in the memory

_BUDGET = 64 * 2**20  # bytes; then the older half goes


@dataclass(frozen=True)
class WorldMetric(Metric):
    """A metric of a scene that is copied into several worlds. `measure` gives the first one's."""

    by_world: Callable[[View], Floats]


def in_each_world(metric: Metric, by_world: Callable[[View], Floats]) -> WorldMetric:
    return WorldMetric(metric.name, metric.unit, lambda view: by_world(view)[0], by_world)


def table_in(memory: Mapping[str, Any], metrics: int, worlds: int) -> NDArray[Any]:
    """The table, or an empty one where the memory has none that fits, as that of a file may not."""
    empty = np.zeros(0, [("time", "<f8"), ("values", "<f4", (1 + metrics, worlds))])
    table: NDArray[Any] = memory.get(TABLE, empty)
    return table if (table.dtype, table.ndim) == (empty.dtype, 1) else empty


def add_row(stage: Stage, residuals: Floats, metrics: Sequence[Floats]) -> NDArray[Any]:
    """Append the present values to the table, and return it."""
    memory = cast(Any, stage.memory)
    table = table_in(memory, len(metrics), len(residuals))
    table = table[: table["time"].searchsorted(stage.time - INSTANT)]  # a file's has the future too
    # Every past moment holds a view of the table's front, so only an unused row is written.
    room, used = cast(Any, table.base), len(table)
    is_ours = isinstance(room, np.ndarray) and room.dtype == table.dtype and room.flags.writeable
    if not (is_ours and len(room) > used and np.isnan(room["time"][used])):
        table = _halved(table) if 2 * table.nbytes > _BUDGET and used > 4 else table
        room, used = np.zeros(2 * len(table) + 16, table.dtype), len(table)
        room[:used], room["time"][used:] = table, np.nan
    room[used] = stage.time, [residuals, *np.broadcast_arrays(residuals, *metrics)[1:]]
    longer: NDArray[Any] = room[: used + 1]
    memory[TABLE] = longer
    return longer


def world_residuals(stage: Stage, worlds: int, overflow: bool) -> Floats:
    """Return each world's worst residual, or NaN where it may have lost rows or contacts."""
    try:
        worst = stage.observable("solver_residual")[:worlds]
    except LookupError:  # Newton's solver has no such observable
        rows, worst = stage.report().rows, np.zeros(worlds)
        np.maximum.at(worst, rows.world, rows.residual)
    for usage in stage.report().usage if overflow else ():
        worst = np.where(usage.needed > usage.limit, np.nan, worst)
    return worst


def _halved(table: NDArray[Any]) -> NDArray[Any]:
    """Shrink the table: its older half becomes each world's minimum and maximum, at the time -∞."""
    old = table["values"][: len(table) // 2]
    bounds = [(-np.inf, reduce(old, axis=0)) for reduce in (np.fmin.reduce, np.fmax.reduce)]
    return np.concatenate([np.array(bounds, table.dtype), table[len(old) :]])
