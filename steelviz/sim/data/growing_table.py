"""Allocates the tables that grow with a run."""

import mmap
from typing import Any

import numpy as np
from numpy.typing import NDArray

_LARGE = 2**20  # bytes


def new_table(rows: int, row: np.dtype[Any]) -> NDArray[Any]:
    """Allocate a table of zeros. In a large one, only the rows that are written take memory.

    A large table is mapped straight from the system, since `malloc` would keep the memory of each
    table that has been outgrown.
    """
    if rows * row.itemsize < _LARGE:
        return np.zeros(rows, row)
    return np.frombuffer(mmap.mmap(-1, rows * row.itemsize, access=mmap.ACCESS_COPY), row)
