"""The difference between two series of one signal, so that only new samples need be sent."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from steelviz.sim.data.signals import SignalSeries


@dataclass(frozen=True, eq=False)
class SignalPatch:
    kept: tuple[int, int]  # the range of the old entries with which the new series begins
    rows: NDArray[np.intp]  # the entries of the new series that are other than those
    changed: SignalSeries  # the new series with only these entries

    def apply(self, old: SignalSeries | None) -> SignalSeries:
        """Return the new series. `old` is left as it is."""
        (start, stop), new = self.kept, self.changed
        if old is None or start == stop:
            return new
        length = max(stop - start, int(self.rows.max(initial=0)) + 1)

        def patched(before: NDArray[Any], now: NDArray[Any]) -> NDArray[Any]:
            whole = np.empty((length, *now.shape[1:]), now.dtype)
            whole[: stop - start], whole[self.rows] = before[start:stop], now
            return whole

        step, time = patched(old.step, new.step), patched(old.time, new.time)
        return replace(new, step=step, time=time, values=patched(old.values, new.values))


def patch_between(old: SignalSeries | None, new: SignalSeries) -> SignalPatch:
    """Find the entries that were added, filled in, or replaced by those of another branch."""
    is_changed, start, count = np.ones(len(new.step), np.bool_), 0, 0
    if old is not None and len(new.step) and old.values.shape[1:] == new.values.shape[1:]:
        start = int(old.step.searchsorted(new.step[0]))
        count = min(len(old.step) - start, len(new.step))
        kept = slice(start, start + count)
        before, now = old.columns[kept], new.columns[:count]
        is_same = ((before == now) | (np.isnan(before) & np.isnan(now))).all(axis=1)
        is_same &= (old.step[kept] == new.step[:count]) & (old.time[kept] == new.time[:count])
        is_changed[:count] = ~is_same
    rows = np.flatnonzero(is_changed)
    changed = replace(new, step=new.step[rows], time=new.time[rows], values=new.values[rows])
    return SignalPatch((start, start + count), rows, changed)
