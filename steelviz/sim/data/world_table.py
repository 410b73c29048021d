"""A table with a line for each world, as plain data, and how much trouble each world is in."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

TROUBLE = "trouble"

# What every world is measured by, with the units. The first three count steps or resets.
FIGURES = {
    "not finite": "",
    "overflow": "",
    "resets": "",
    "residual": "m/s or rad/s",
    "penetration": "m",
    "speed": "m/s",
}
COUNTS = ("not finite", "overflow", "resets")

# A figure's trouble is its value over this.
SCALES = {"residual": 0.1, "penetration": 0.01, "speed": 100.0}
OVERFLOWED = 1e30  # the trouble of a world that dropped rows; one that is not finite has infinity


@dataclass(frozen=True, eq=False)
class WorldColumn:
    """One figure of each world. A value is NaN where it was not measured."""

    name: str  # one of `FIGURES`, or a signal's name such as "log:reward"
    unit: str
    values: NDArray[np.float32]  # (worlds,)


@dataclass(frozen=True, eq=False)
class WorldTable:
    """The figures of a run's worlds. A source may leave out any column that it cannot measure."""

    worlds: NDArray[np.int32]  # the number of each line's world
    columns: tuple[WorldColumn, ...]

    def values(self, name: str) -> NDArray[np.float32]:
        """Return a column's values, or each world's trouble."""
        columns = {column.name: column.values for column in self.columns}
        return trouble_of(columns, self.worlds.shape)[0] if name == TROUBLE else columns[name]


def trouble_of(
    figures: Mapping[str, NDArray[Any]], shape: tuple[int, ...]
) -> tuple[NDArray[np.float32], NDArray[np.str_]]:
    """Return the trouble that these figures stand for, and the name of the figure that decides it.

    A state that is not finite is worst, and an overflow comes next. Otherwise it is the greatest
    of the residual, the penetration and the speed, each divided by its entry in `SCALES`.
    """
    shares = {"": np.zeros(shape)}
    for name in SCALES.keys() & figures.keys():
        share = np.nan_to_num(figures[name].astype(np.float64)) / SCALES[name]
        shares[name] = share.clip(max=OVERFLOWED / 2.0)
    for name, level in (("overflow", OVERFLOWED), ("not finite", np.inf)):
        if name in figures:
            shares[name] = np.where(figures[name] > 0, level, 0.0)
    stacked = np.stack(list(shares.values()))
    return stacked.max(axis=0).astype(np.float32), np.array(list(shares))[stacked.argmax(axis=0)]


@dataclass(frozen=True, eq=False)
class WorldMap:
    """A figure of the worlds against time. Several worlds may share a line, and steps a column."""

    name: str
    unit: str
    world_count: int
    worlds_per_line: int
    step: NDArray[np.int64]  # (columns + 1,) the step counts at the columns' edges
    time: NDArray[np.float64]  # s, likewise
    values: NDArray[np.float32]  # (lines, columns), of each cell's worst world; NaN for none
    worlds: NDArray[np.int32]  # (lines, columns), that world


@dataclass(frozen=True)
class WorldDifference:
    """One parameter of a world, against that of the healthy worlds."""

    parameter: str  # such as "mass"
    part: str  # the label of its body, joint or shape; empty for the world's own
    unit: str
    value: float
    median: float  # of the healthy worlds, as are the next two
    low: float
    high: float
    score: float  # their standard deviations from the median; infinite if they all agree
    more: int = 0  # other parts in which it is just as unusual


@dataclass(frozen=True)
class WorldDifferences:
    world: int
    healthy: int  # how many worlds it was compared with
    varied: int  # how many parameters vary between worlds
    ranked: tuple[WorldDifference, ...]  # the most unusual of them, in order
