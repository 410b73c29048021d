"""Sums up a signal of many worlds over a run, in a fixed number of spans of steps."""

import numpy as np
from numpy.typing import NDArray

from steelviz.sim.data.signals import Numbers

MOST_BINS = 128

Floats = NDArray[np.float32]


class Bins:
    """The greatest value, the sum and the count of each column's values, in each bin.

    Bin i holds the steps after `first + i·width`, up to `width` of them. When a step would need one
    bin too many, neighbours are joined.
    """

    def __init__(self, first: int, columns: int) -> None:
        self.first, self.width = first, 1
        self.last = first  # the newest step that has been added
        self._high = np.full((MOST_BINS, columns), np.nan, np.float32)
        self._total = np.zeros((MOST_BINS, columns), np.float32)
        self._count = np.zeros((MOST_BINS, columns), np.float32)

    @property
    def edges(self) -> NDArray[np.int64]:
        """The step count at which each bin begins, and that at which the last one ends."""
        return np.append(np.arange(self.first, self.last, self.width), self.last).astype(np.int64)

    def add(self, steps: NDArray[np.int64], values: Numbers) -> None:
        """Add the (steps, columns) values of steps after `last`. NaN stands for no value."""
        if not len(steps):
            return
        self.last = int(steps[-1])
        while self.last - self.first > MOST_BINS * self.width:
            self._join_neighbours()
        bins, starts = np.unique((steps - self.first - 1) // self.width, return_index=True)
        with np.errstate(over="ignore", invalid="ignore"):
            for at, rows in zip(bins.tolist(), np.split(values, starts[1:]), strict=True):
                is_known = ~np.isnan(rows)
                self._high[at] = np.fmax(self._high[at], np.fmax.reduce(rows))
                self._total[at] += rows.sum(axis=0, where=is_known)
                self._count[at] += is_known.sum(axis=0)

    def read(self, how: str, columns: slice, whole: bool) -> Floats:
        """Return the "max", "sum" or "mean" of some columns: in each bin, or over the `whole`."""
        used = slice(max(len(self.edges) - 1, 1))
        if how == "max":
            high = self._high[used, columns]
            return np.asarray(np.fmax.reduce(high)) if whole else high
        total, count = self._total[used, columns], self._count[used, columns]
        with np.errstate(all="ignore"):
            if whole:
                total, count = total.sum(axis=0), count.sum(axis=0)
            return np.asarray(np.where(count > 0, total, np.nan) if how == "sum" else total / count)

    def _join_neighbours(self) -> None:
        self.width *= 2
        half = MOST_BINS // 2
        for table, join, blank in (
            (self._high, np.fmax, np.nan),
            (self._total, np.add, 0.0),
            (self._count, np.add, 0.0),
        ):
            with np.errstate(over="ignore", invalid="ignore"):
                table[:half], table[half:] = join(table[0::2], table[1::2]), blank
