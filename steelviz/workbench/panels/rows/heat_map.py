"""The residual that each iteration of one step left in each row."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from steelviz_solver import Rows


@dataclass(frozen=True, eq=False)
class HeatMap:
    """Lines of residuals, with one column for each iteration."""

    rows: NDArray[np.intp]  # the row of each line; where a line pools several, their worst
    residuals: NDArray[np.floating]  # (lines, iterations)
    selected: int | None  # a line

    @classmethod
    def of_worst(cls, rows: Rows, lines: int, selected: int | None) -> "HeatMap":
        """The rows that end worst. The selected one is always among them."""
        residuals = _graded(rows)
        shown = np.lexsort((-residuals.max(axis=1), -residuals[:, -1]))[:lines]
        if selected is not None and selected not in shown:
            shown[-1] = selected
        line = None if selected is None else int(np.flatnonzero(shown == selected)[0])
        return cls(shown, residuals[shown], line)

    @classmethod
    def of_all(cls, rows: Rows, lines: int, selected: int | None) -> "HeatMap":
        """In the order of the sweep. Rows that must share a line show the worst of them."""
        residuals, lines = _graded(rows), min(lines, len(rows))
        firsts = np.arange(lines) * len(rows) // lines
        pools = np.split(residuals[:, -1], firsts[1:])
        worst = firsts + np.array([pool.argmax() for pool in pools])
        line = None if selected is None else int(firsts.searchsorted(selected, side="right")) - 1
        return cls(worst, np.maximum.reduceat(residuals, firsts), line)


def _graded(rows: Rows) -> NDArray[np.floating]:
    """A residual that is not a number counts as the largest."""
    return np.where(np.isnan(rows.residuals), np.inf, rows.residuals)
