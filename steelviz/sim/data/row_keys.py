"""Gives each constraint row a key, by which it can be followed from step to step."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from steelviz.sim.data.timeline import Series
from steelviz_solver import Rows

_MIXER = np.uint64(0x9E3779B97F4A7C15)  # odd, so that multiplying by it loses nothing


class RowSeries(NamedTuple):
    """One row's values over time. They are NaN in the steps that do not have the row."""

    step: NDArray[np.int64]
    time: Series  # s, at the step's end
    impulse: Series
    residual: Series
    error: Series
    unbiased: Series  # the residual, without the position bias


def row_keys(rows: Rows) -> NDArray[np.int64]:
    """Return a key for each row that stays the same while other rows come and go.

    A contact's index in the buffer does not last. So a key is a hash of the row's kind, bodies,
    joint and part, and of its rank among the rows that share those.
    """
    keys = np.zeros(len(rows), dtype=np.uint64)
    for field in (rows.kind, rows.world, *rows.bodies.T, rows.joint, rows.part):
        keys = _mixed(keys, field)
    order = np.argsort(keys, kind="stable")
    rank = np.empty(len(rows), dtype=np.int64)
    rank[order] = np.arange(len(rows)) - np.searchsorted(keys[order], keys[order])
    return (_mixed(keys, rank) >> np.uint64(1)).astype(np.int64)


def _mixed(keys: NDArray[np.uint64], field: NDArray[Any]) -> NDArray[np.uint64]:
    spread: NDArray[np.uint64] = (keys + field.astype(np.uint64) + np.uint64(2)) * _MIXER
    return spread ^ (spread >> np.uint64(29))
