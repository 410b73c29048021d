"""Running figures over (steps, subjects) tables, which go on from one segment to the next."""

import numpy as np

from steelviz.sim.data.transforms import Array


class Latest:
    """Tracks, for each subject, the value at the last step that was marked."""

    def __init__(self, at_first: float = np.nan) -> None:
        self._carried: Array | float = at_first

    def __call__(self, values: Array, marked: Array) -> tuple[Array, Array]:
        """Return that value as it was before each step, and as it was after."""
        number = np.arange(1, len(marked) + 1)[:, None]
        last = np.maximum.accumulate(np.where(marked, number, 0), axis=0)
        first = np.broadcast_to(self._carried, marked.shape[1])
        table = np.vstack([first, np.broadcast_to(values, marked.shape)])
        after = np.take_along_axis(table, last, axis=0)
        self._carried = after[-1]
        return np.vstack([first, after[:-1]]), after


class Tally:
    """A running sum that never goes below zero."""

    def __init__(self) -> None:
        self._carried: Array | float = 0.0

    def __call__(self, changes: Array) -> Array:
        total = self._carried + np.cumsum(changes, axis=0)
        tally: Array = total - np.minimum(np.minimum.accumulate(total, axis=0), 0.0)
        self._carried = tally[-1]
        return tally
