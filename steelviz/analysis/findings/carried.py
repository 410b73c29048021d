"""Running figures over (steps, subjects) tables, which go on from one segment to the next."""

import numpy as np

from steelviz.sim.data.transforms import Array
from steelviz.sim.measures.running import keep_latest, sum_above_zero


class Latest:
    """Tracks, for each subject, the value at the last step that was marked."""

    def __init__(self, at_first: float = np.nan) -> None:
        self._carried: Array | float = at_first

    def __call__(self, values: Array, marked: Array) -> tuple[Array, Array]:
        """Return that value as it was before each step, and as it was after."""
        table = np.empty((len(marked) + 1, marked.shape[1]))
        table[0] = self._carried
        keep_latest(np.asarray(values, np.float64), marked, table)
        self._carried = table[-1]
        return table[:-1], table[1:]


class Tally:
    """A running sum that never goes below zero."""

    def __init__(self) -> None:
        self._carried: Array | None = None

    def __call__(self, changes: Array) -> Array:
        if self._carried is None:
            self._carried = np.zeros(changes.shape[1])
        sums = np.empty(changes.shape)
        sum_above_zero(np.asarray(changes, np.float64), self._carried, sums)
        return sums
