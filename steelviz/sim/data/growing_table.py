"""Memory for the tables that grow with a run."""

import mmap
from typing import Any

import numpy as np
from numpy.typing import NDArray

_LARGE = 2**20  # bytes


def new_table(rows: int, row: np.dtype[Any]) -> NDArray[Any]:
    """Zeros. Of a large table, only the rows that are written take memory.

    It comes straight from the system and goes back there. `malloc` would keep each outgrown one.
    """
    if rows * row.itemsize < _LARGE:
        return np.zeros(rows, row)
    return np.frombuffer(mmap.mmap(-1, rows * row.itemsize, access=mmap.ACCESS_COPY), row)
