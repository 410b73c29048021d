"""Keeps the rows of a check's segments end to end, in memory that is used again and again.

New memory costs several times as much as the copy into it, and rows that are already end to end
need no second copy to be joined.
"""

import mmap
import weakref
from collections.abc import Iterable, Sequence

import numpy as np

from steelviz.sim.data.transforms import Array
from steelviz_solver.data.records import new_records
from steelviz_solver.row_log import LoggedRow

NO_ROWS = new_records(LoggedRow, 0)
_SIZE = NO_ROWS.itemsize


class RowStore:
    def __init__(self, room: int) -> None:
        """The system gives the memory for so many rows only as they are written."""
        self._memory = _new_memory(room * _SIZE)
        self._rows: Array = NO_ROWS  # all of that memory, and the base of every view of it
        self._end = 0
        self._start()

    def keep(self, rows: Array) -> Array:
        """Return these rows in a form that lasts."""
        if rows.base is self._rows:
            return rows
        start, end = self._end, self._end + len(rows)
        if end > len(self._rows):
            return copied(rows)
        self._memory[start * _SIZE : end * _SIZE] = rows.view(np.uint8)
        self._end = end
        return self._rows[start:end]

    def clear(self) -> None:
        """Begin again. If any rows that it gave out are still in use, it takes other memory."""
        given_out = weakref.ref(self._rows)
        self._rows = NO_ROWS
        if given_out() is not None:
            self._memory = _new_memory(len(self._memory))
        self._start()

    def _start(self) -> None:
        self._rows, self._end = np.frombuffer(self._memory.data, NO_ROWS.dtype), 0


def _new_memory(size: int) -> Array:
    """NumPy would ask for huge pages, which take longer to get than a short check does."""
    return np.frombuffer(mmap.mmap(-1, size, access=mmap.ACCESS_COPY), np.uint8)


def copied(rows: Array) -> Array:
    """Copy rows as bytes, since NumPy copies records field by field."""
    return rows.view(np.uint8).copy().view(NO_ROWS.dtype)


def joined(pieces: Sequence[Array]) -> Array:
    """Join rows that are in order. Those that a store has end to end are not copied."""
    pieces = [piece for piece in pieces if len(piece)]
    if len(pieces) < 2:
        return pieces[0] if pieces else NO_ROWS
    whole, count = pieces[0].base, sum(map(len, pieces))
    if whole is not None and whole.dtype == NO_ROWS.dtype and all(p.base is whole for p in pieces):
        start, last = (
            (p.ctypes.data - whole.ctypes.data) // _SIZE for p in (pieces[0], pieces[-1])
        )
        if last + len(pieces[-1]) == start + count:
            return np.asarray(whole[start : start + count])
    return np.concatenate([piece.view(np.uint8) for piece in pieces]).view(NO_ROWS.dtype)


def joined_edges(ends: Iterable[Sequence[int]]) -> list[int]:
    """Return the edges between the steps' rows, from where each step's end in its own batch."""
    edges = [0]
    for own in ends:
        start = edges[-1]
        edges += [start + end for end in own]
    return edges
