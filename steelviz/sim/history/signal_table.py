"""The values of one signal at each step of a branch, as far as they have been worked out."""

import numpy as np
from numpy.typing import NDArray

from steelviz.sim.data.signals import Numbers
from steelviz.sim.signals.signal import Signal

BUDGET = 128 * 2**20  # bytes; then the older half goes


class SignalTable:
    """Stores one signal's values by step.

    It has a column for each component that the signal ever had, since bodies come and go.
    """

    def __init__(self, first: int) -> None:
        self.first = first  # the step of row 0
        self.columns: dict[str, int] = {}  # by the component's name
        self.units: list[str] = []
        self.worlds: list[int] = []
        self.is_scalar = True
        self._values = np.empty((0, 0))
        self._is_known = np.zeros(0, np.bool_)
        self._components: tuple[str, ...] = ()  # of the signal that came last
        self._places: NDArray[np.intp] | slice = slice(0)  # and their columns

    def admit(self, signal: Signal) -> None:
        """Make sure that there are columns for this signal, which `put` then fills."""
        if signal.components is self._components or signal.components == self._components:
            return
        for name, unit, world in zip(signal.components, signal.units, signal.worlds, strict=True):
            if self.columns.setdefault(name, len(self.columns)) == len(self.units):
                self.units.append(unit)
                self.worlds.append(world)
        added = len(self.columns) - self._values.shape[1]
        self._values = np.pad(self._values, ((0, 0), (0, added)), constant_values=np.nan)
        self._components = signal.components
        self._places = np.array([self.columns[name] for name in signal.components], np.intp)
        self.is_scalar &= signal.is_scalar and len(self.columns) == 1

    def put(self, step: int, values: Numbers | None) -> None:
        """Note the values at a step; with None, that there is nothing to measure there."""
        self.reach(step)
        if (row := step - self.first) >= 0:
            self._is_known[row], self._values[row] = True, np.nan
            if values is not None:
                self._values[row, self._places] = values

    def has(self, step: int) -> bool:
        """Whether this step needs no more work: it is known, or too old to be kept."""
        row = step - self.first
        return row < 0 or (row < len(self._is_known) and bool(self._is_known[row]))

    def missing(self, first: int, last: int) -> NDArray[np.intp]:
        """The steps from `first` to `last` that are still to be worked out."""
        self.reach(last)
        start = max(first, self.first)
        return start + np.flatnonzero(~self._is_known[start - self.first : last + 1 - self.first])

    def forget_from(self, step: int) -> None:
        row = max(step - self.first, 0)
        self._is_known[row:], self._values[row:] = False, np.nan

    def rows(self, first: int, last: int, earliest: int = 0) -> tuple[int, Numbers]:
        """Return the step of the first row, and a copy of the rows from there to `last`.

        The rows begin at `first`, or earlier where earlier values are known. None is before
        `earliest`.
        """
        self.reach(last)
        known = self.first + int(self._is_known.argmax()) if self._is_known.any() else first
        start = max(min(known, first), self.first, earliest)
        return start, self._values[start - self.first : last + 1 - self.first].copy()

    def reach(self, step: int) -> None:
        """Make room for the rows up to this step."""
        if step - self.first < len(self._is_known):
            return
        most = max(BUDGET // (8 * max(len(self.columns), 1)), 4)
        dropped = step - self.first - most // 2 if step - self.first >= most else 0
        self.first += dropped
        known, values = self._is_known[dropped:], self._values[dropped:]
        added = max(min(2 * (step - self.first) + 256, most), len(known)) - len(known)
        self._is_known = np.pad(known, (0, added))
        self._values = np.pad(values, ((0, added), (0, 0)), constant_values=np.nan)
