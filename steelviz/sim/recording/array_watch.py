"""Tells how a set of arrays has changed, with one read from the device if none has."""

from collections.abc import Mapping, Sequence
from itertools import groupby

import numpy as np
import warp as wp

from steelviz.sim.recording.kernels import BEFORE, PASSED
from steelviz.sim.recording.undo_log import Record, UndoLog, backwards, span_table, typed, whole
from steelviz.sim.state.host_mirror import differing
from steelviz.sim.state.mutations import Write
from steelviz.sim.state.transfer import fetch, host_view

_SPAN = 1024  # numbers, which one thread of a GPU compares


class ArrayWatch:
    """An undo log with one slot for whole arrays. Its ring is emptied each time that it is read."""

    def __init__(self, arrays: Mapping[str, wp.array], device: wp.Device) -> None:
        """The arrays give the shapes, and the values to compare with at first."""
        self._names = list(arrays)
        self._forms = [(array.shape, array.dtype, device) for array in arrays.values()]
        self._checked: list[wp.array | None] = [None] * len(arrays)
        parts = [whole(each.dtype, each.size, _SPAN) for each in map(host_view, arrays.values())]
        self._starts = np.concatenate([part.starts for part in parts])  # of each span
        spans = span_table(parts)
        self._log = UndoLog(spans, (1, int(spans["count"].sum()) + len(spans) + 1), device)
        self._watch(list(arrays.values()))

    def changes(self, arrays: Sequence[wp.array | None]) -> list[Write]:
        """Return how the arrays differ from the last time, in their order. None is passed over.

        Only those among the first `PASSED` can be None. Any may be another array of the same shape.
        """
        records = self._watch(arrays)
        by_array = groupby(records, lambda record: int(self._log.spans["array"][record.span]))
        return [self._write(index, arrays[index], list(own)) for index, own in by_array]

    def _watch(self, arrays: Sequence[wp.array | None]) -> list[Record]:
        arrays = [
            array if array is known else self._usable(index, array)
            for index, (array, known) in enumerate(zip(arrays, self._checked, strict=True))
        ]
        self._checked = list(arrays)
        self._log.bind(PASSED, arrays[PASSED:])
        self._log.watch(BEFORE, range(len(arrays)), arrays[:PASSED])
        words, _ = self._log.read(0)
        if len(words):
            self._log.rings.heads.zero_()
        return sorted(backwards(words, self._log.spans["count"], {}), key=lambda each: each.span)

    def _usable(self, index: int, array: wp.array | None) -> wp.array | None:
        if array is None and index < PASSED:
            return None
        shape, dtype, device = self._forms[index]
        if (
            array is None
            or (array.shape, array.device) != (shape, device)
            or not wp.types.types_equal(array.dtype, dtype)
        ):
            raise ValueError(
                f"{self._names[index]} must keep its shape, type and device: "
                f"{shape} of {dtype.__name__} on {device}"
            )
        return array.contiguous()

    def _write(self, index: int, array: wp.array, records: Sequence[Record]) -> Write:
        new = fetch(array).reshape(-1)
        old = new.copy()
        for record in records:
            values = typed(record.words, new.dtype)
            old[self._starts[record.span] :][: len(values)] = values
        where = differing(old, new)
        return Write(self._names[index], where, new[where])
