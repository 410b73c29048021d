"""Keeps the outcomes of several steps on the device, so that the host reads them together.

It takes the undo log's spans and its copying, but compares nothing: a step changes all of a state.
A step's record is some whole arrays and row 0 of its table of contacts. The live rows of that table
go into a second buffer. A step is *sound* if its numbers are finite and it has dropped nothing. The
device tells that, so the host need not look into a sound step.
"""

# To mypy, Warp's decorators are Any.
# mypy: disallow-untyped-decorators=false, warn-return-any=false, disable-error-code=empty-body

from collections.abc import Iterable, Mapping, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
import warp as wp
from numpy.typing import NDArray

from steelviz.sim.recording.kernels import Addresses, Span, copy_span, past
from steelviz.sim.recording.undo_log import addresses_of, span_table, whole
from steelviz.sim.state.contact_table import WORDS, Packed
from steelviz.sim.state.transfer import host_view, send

ROOM = 128 * 2**20  # bytes, unless one step can take more
_MOST_STEPS = 64

# Ahead of the records: the steps, the words of their contacts, the sound steps before the first
# that is not, and whether there has been such a step.
_STEPS, _END, _SOUND, _ALARM, _COUNTERS = range(5)
_CLEARED = np.zeros(_COUNTERS, np.int32)
_EXPONENT = 0x7F800000  # all set in NaN and in infinity


class _Column(NamedTuple):
    words: slice
    shape: tuple[int, ...]
    is_flags: bool


class StackedArrays(NamedTuple):
    """Arrays of floats in several steps, side by side in one read-only block."""

    block: NDArray[np.float32]  # (steps, words)
    columns: Mapping[str, _Column]
    names: Sequence[str]

    def arrays(self) -> dict[str, NDArray[np.float32]]:
        """Return a view of each, with the step as first axis."""
        block, start, arrays = self.block, self.columns[self.names[0]].words.start, {}
        for name in self.names:
            span, shape, _ = self.columns[name]
            own = block[:, span.start - start : span.stop - start]
            arrays[name] = own.reshape(len(block), *shape)
        return arrays

    def values(self) -> Iterable[NDArray[np.float32]]:
        return self.arrays().values()


class LoggedSteps:
    """The steps that were read from a log. It is valid until that is cleared.

    What it returns are copies, and those of the arrays are read-only.
    """

    def __init__(
        self, columns: Mapping[str, _Column], records: NDArray[np.int32], sound: int
    ) -> None:
        self._columns, self._words, self._floats = columns, records, records.view(np.float32)
        self.count, self.sound = len(records), sound
        self.heads: Packed = records[:, -WORDS:]  # row 0 of each step's table of contacts
        self._rows, self._starts = self.heads, list(range(self.count + 1))

    def take_contacts(self, rows: Packed, room: int) -> None:
        """Give it the tables, end to end. Until then, each step's is only its row 0."""
        self._rows = rows
        for step, found in enumerate(self.heads[:, 0].tolist()):
            self._starts[step + 1] = self._starts[step] + 1 + min(max(found, 0), room)

    def arrays(self, step: int) -> dict[str, NDArray[Any]]:
        arrays, words, floats = {}, self._words[step], self._floats[step]
        for name, (span, shape, is_flags) in self._columns.items():
            array = words[span] != 0 if is_flags else floats[span].reshape(shape).copy()
            array.setflags(write=False)
            arrays[name] = array
        return arrays

    def stacked(self, names: Sequence[str], steps: int) -> StackedArrays:
        """Return neighbouring arrays of floats in the first steps."""
        start = self._columns[names[0]].words.start
        block = self._floats[:steps, start : self._columns[names[-1]].words.stop].copy()
        block.setflags(write=False)
        return StackedArrays(block, self._columns, names)

    def greatest(self, name: str, steps: int) -> list[float]:
        """Return the greatest float of an array in each of the first steps, and at least 0."""
        floats = self._floats[:steps, self._columns[name].words]
        values: list[float] = np.maximum.reduce(floats, axis=1, initial=0.0).tolist()
        return values

    def contacts(self, step: int) -> Packed:
        return self._rows[self._starts[step] : self._starts[step + 1]].copy()

    def first_contacts(self, steps: int) -> list[Packed]:
        starts = self._starts[: steps + 1]
        rows = self._rows[: starts[-1]].copy()
        return [rows[start:end] for start, end in pairwise(starts)]


class StepLog:
    """Holds up to `most` steps, however many contacts they have."""

    def __init__(self, arrays: Mapping[str, wp.array], table: wp.array, overflow: str) -> None:
        """The arrays, of floats or flags, give only the shapes. `table` is a `ContactPacker`'s.

        `overflow` names the flags that tell of dropped rows.
        """
        self._table, self._room, device = table, len(table) - 1, table.device
        forms = {name: host_view(array) for name, array in arrays.items()}
        length = 16384 if device.is_cpu else 16  # words that one thread copies
        parts = [whole(form.dtype, form.size, length) for form in forms.values()]
        spans = span_table([*parts, whole(np.dtype(np.int32), table.size, length)])
        ends = np.cumsum([form.size for form in forms.values()]).tolist()
        self._columns = {
            name: _Column(slice(end - form.size, end), form.shape, form.dtype.kind == "b")
            for (name, form), end in zip(forms.items(), ends, strict=True)
        }
        alarms = [
            int(name == overflow) if column.is_flags else _EXPONENT
            for name, column in self._columns.items()
        ]
        self._width: int = ends[-1] + WORDS
        self.most = min(max(ROOM // (4 * (self._width + int(table.size))), 1), _MOST_STEPS)
        self._spans = wp.array(spans, dtype=Span, device=device)
        self._alarms = wp.array(alarms, dtype=int, device=device)
        self._records = wp.empty(_COUNTERS + self.most * self._width, dtype=int, device=device)
        self._contacts = wp.empty(self.most * table.size, dtype=int, device=device)
        self._counters = self._records[:_COUNTERS]
        # Slicing a Warp array is slow, and so is reading all of it.
        self._first_records: dict[int, wp.array] = {}  # by their count
        self._first_contacts: dict[int, wp.array] = {}  # by the bits of their length

    def clear(self) -> None:
        send(self._counters, _CLEARED)

    def append(self, arrays: Mapping[str, wp.array]) -> None:
        """Add a step's record. It runs on the device, so it can be captured."""
        table, device = self._table, self._table.device
        addresses = addresses_of([*arrays.values(), table])
        own = [table, self._width, self._records]
        inputs = [self._spans, addresses, self._alarms, *own, self._contacts]
        wp.launch(_append, len(self._spans), inputs, device=device)
        wp.launch(_close, 1, own, device=device)

    def sound_steps(self) -> int:
        """Count the sound steps since `clear`, up to the first that is not, in one small read."""
        return int(host_view(self._counters).item(_SOUND))

    def drain(self, steps: int, with_contacts: bool) -> LoggedSteps:
        """Read the steps since `clear`. That is one read, and one more for the contacts."""
        if steps not in self._first_records:
            self._first_records[steps] = self._records[: _COUNTERS + steps * self._width]
        words = host_view(self._first_records[steps])
        records = words[_COUNTERS:].reshape(steps, self._width)
        logged = LoggedSteps(self._columns, records, words.item(_SOUND))
        if with_contacts:
            end = words.item(_END)
            bits = end.bit_length()
            if bits not in self._first_contacts:
                self._first_contacts[bits] = self._contacts[: min(2**bits, len(self._contacts))]
            rows = host_view(self._first_contacts[bits])[:end].reshape(-1, WORDS)
            logged.take_contacts(rows, self._room)
        return logged


@wp.func_native("""
    int seen = 0;
    for (int i = 0; i < count; ++i) seen |= (((const int*)words)[i] & bits) == bits;
    return seen != 0;
""")
def _any_has_all(words: wp.uint64, count: int, bits: int) -> bool: ...


@wp.func
def _live_words(table: wp.array2d[int]) -> int:
    return WORDS * (1 + wp.clamp(table[0, 0], 0, table.shape[0] - 1))


@wp.kernel(enable_backward=False)
def _append(
    spans: wp.array[Span],
    addresses: Addresses,
    alarms: wp.array[int],  # for each array, the bits that make a word unsound, or 0
    table: wp.array2d[int],
    width: int,
    records: wp.array[int],
    contacts: wp.array[int],
) -> None:
    span = spans[wp.tid()]
    if span.array == alarms.shape[0]:
        span.count = wp.min(span.count, _live_words(table) - span.start)
        copy_span(span, addresses[span.array], past(contacts.ptr, records[_END] + span.start))
        return
    copy = past(records.ptr, _COUNTERS + records[_STEPS] * width + span.copy)
    copy_span(span, addresses[span.array], copy)
    if alarms[span.array] != 0 and _any_has_all(copy, span.count, alarms[span.array]):
        records[_ALARM] = 1


@wp.kernel(enable_backward=False)
def _close(table: wp.array2d[int], width: int, records: wp.array[int]) -> None:
    steps = records[_STEPS] + 1
    for word in range(WORDS):
        records[_COUNTERS + steps * width - WORDS + word] = table[0, word]
    if table[0, 0] >= table.shape[0]:
        records[_ALARM] = 1
    if records[_ALARM] == 0:
        records[_SOUND] = steps
    records[_STEPS] = steps
    records[_END] = records[_END] + _live_words(table)
