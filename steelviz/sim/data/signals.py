"""What a signal is called and what it has measured, as plain data."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Numbers = NDArray[np.float64]


@dataclass(frozen=True, eq=False)
class SignalSeries:
    """A signal over time. A value is NaN where there was nothing to measure."""

    name: str
    components: tuple[str, ...]  # each is the name of a signal that is one number
    units: tuple[str, ...]  # one for each component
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
