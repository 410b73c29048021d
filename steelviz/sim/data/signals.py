"""The names and the measured values of signals, as plain data."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

Numbers = NDArray[np.float64]

# In a plot's series, these stand in place of a world for the share of all worlds that lies below.
LOW, MEDIAN, HIGH = -2, -3, -4
BAND = {LOW: 0.05, MEDIAN: 0.5, HIGH: 0.95}


@dataclass(frozen=True, eq=False)
class SignalSeries:
    """A signal over time. A value is NaN where there was nothing to measure."""

    name: str
    components: tuple[str, ...]  # each is the name of a signal that is one number
    units: tuple[str, ...]  # one for each component
    worlds: tuple[int, ...]  # likewise; -1 for what belongs to no one world
    step: NDArray[np.int64]  # (n,) the steps taken so far, as `run.seek` counts them
    time: Numbers  # (n,) s
    values: Numbers  # (n,) for a signal that is one number, else (n, components)
    limits: Numbers | None = None  # (components, 2): a joint's lower and upper bound, or ∓inf
    steps_left: int = 0  # how many steps of the past are still to be worked out

    @property
    def unit(self) -> str:
        return unit_of(self.units)

    @property
    def columns(self) -> Numbers:
        """The values as (n, components), whatever the signal."""
        return self.values.reshape(len(self.time), len(self.components))

    def between(self, first: int, last: int) -> "SignalSeries":
        """The entries from one step to another, both included."""
        rows = slice(*self.step.searchsorted([first, last + 1]))
        return replace(self, step=self.step[rows], time=self.time[rows], values=self.values[rows])


class Quantities:
    """Reduces a signal's components to numbers that can be compared with a bound.

    A vector becomes its length, and a wrench the length of its force. Components with no unit, such
    as a quaternion's, stay separate.

    A wrench counts by its force. Numbers with no unit, such as a quaternion's, count one by one.
    """

    def __init__(self, components: Sequence[str], units: Sequence[str]) -> None:
        self.names: list[str] = []
        starts: list[int] = []
        for i, name in enumerate(components):
            if starts and name == f"{self.names[-1]}[{i - starts[-1]}]":
                continue
            stem = name.removesuffix("[0]")
            is_vector = units[i] and tuple(components[i + 1 : i + 2]) == (f"{stem}[1]",)
            self.names.append(stem if is_vector else name)
            starts.append(i)
        self.starts = np.array(starts, np.intp)  # each one's first component
        widths = np.diff(self.starts, append=len(components))
        self._is_vector = widths > 1
        self._counts = np.array(units) == np.repeat(np.array(units)[self.starts], widths)

    def of(self, values: Numbers) -> Numbers:
        """Reduce values of shape (..., components) to (..., quantities)."""
        with np.errstate(over="ignore"):
            squares = np.add.reduceat(np.where(self._counts, values, 0.0) ** 2, self.starts, -1)
        return np.where(self._is_vector, np.sqrt(squares), values[..., self.starts])


@dataclass(frozen=True)
class SignalNode:
    """A node in the tree of a run's signals."""

    label: str  # short, to be read under its parent
    name: str = ""  # what `run.signal` takes; empty for a node that only groups others
    unit: str = ""
    children: tuple["SignalNode", ...] = ()  # a vector's children are its components

    def signals(self) -> Iterator["SignalNode"]:
        """The whole signals at or below this node, without their components."""
        if self.name:
            yield self
        else:
            for child in self.children:
                yield from child.signals()


def unit_of(units: tuple[str, ...]) -> str:
    """The unit of a whole signal, such as "N, N·m" for a wrench."""
    return ", ".join(unit for unit in dict.fromkeys(units) if unit)
