"""Converts the logs of a block of history to saved data, and back."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from steelviz.formats.saved.parts import require
from steelviz.sim.signals.logbook import NOTHING_LOGGED, Logged


def logs_as_data(moments: Sequence[Logged]) -> list[dict[str, Any]]:
    """Return one entry for each moment at which the logs changed."""
    entries, last = [], NOTHING_LOGGED
    for index, logged in enumerate(moments):
        if logged is not last and (logged or last):
            values = np.concatenate([np.zeros(0), *logged.values()])
            sizes = [len(numbers) for numbers in logged.values()]
            entries.append({"at": index, "names": list(logged), "sizes": sizes, "values": values})
        last = logged
    return entries


def logs_from_data(entries: Sequence[Mapping[str, Any]], count: int) -> list[Logged]:
    """The logs at each of so many moments."""
    changes = {entry["at"]: _logged(entry) for entry in entries}
    moments, logged = [], NOTHING_LOGGED
    for index in range(count):
        logged = changes.get(index, logged)
        moments.append(logged)
    return moments


def _logged(entry: Mapping[str, Any]) -> Logged:
    sizes, values = entry["sizes"], entry["values"]
    fits = values.dtype == np.float64 and values.shape == (sum(sizes),)
    require(fits and min(sizes, default=1) >= 1, "its logs are not as many as it says")
    parts = np.split(values, np.cumsum(sizes, dtype=np.intp))[:-1]
    return dict(zip(map(str, entry["names"]), parts, strict=True))
