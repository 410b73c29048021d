"""A run's series and samples as columns that grow at their end, to be saved piece by piece."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

Table = Mapping[str, Any]  # columns, tables of them, and constants such as the frame rate


def length(table: Table) -> int:
    return len(table["time"])


def size(table: Table) -> int:
    """Return the table's size in bytes."""
    return sum(column.nbytes for column in _columns(table))


def rows_from(table: Table, start: int) -> Table:
    def cut(value: Any) -> Any:
        if isinstance(value, np.ndarray):
            return value[start:]
        return rows_from(value, start) if isinstance(value, Mapping) else value

    return {name: cut(value) for name, value in table.items()}


def joined(tables: Sequence[Table]) -> Table:
    def join(values: list[Any]) -> Any:
        if isinstance(values[-1], np.ndarray):
            return np.concatenate(values)
        return joined(values) if isinstance(values[-1], Mapping) else values[-1]

    return {name: join([table[name] for table in tables]) for name in tables[-1]}


def rows_in_common(old: Table, new: Table) -> int:
    """How many rows at their start have the same bits."""
    count = min(length(old), length(new))
    if not count or _layout(old) != _layout(new):
        return 0
    if old["time"].ctypes.data == new["time"].ctypes.data:  # rows never change where they lie
        return count
    for ours, theirs in zip(_columns(old), _columns(new), strict=True):
        bits = f"u{ours.itemsize}"
        differs = ours[:count].view(bits) != theirs[:count].view(bits)
        count = int(np.flatnonzero(differs.any(axis=(*range(1, ours.ndim),))).min(initial=count))
    return count


def _columns(table: Table) -> list[NDArray[Any]]:
    columns = [value for value in table.values() if isinstance(value, np.ndarray)]
    inner = (value for value in table.values() if isinstance(value, Mapping))
    return columns + [column for each in inner for column in _columns(each)]


def _layout(table: Table) -> Any:
    return [(c.dtype, c.shape[1:]) for c in _columns(table)], list(table.get("metrics", ()))
