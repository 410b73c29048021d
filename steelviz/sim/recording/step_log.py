"""Keeps the outcomes of several steps on the device, so that the host reads them together.

It takes the undo log's spans and its copying, but compares nothing: a step changes all of a state.
A step's record is some whole arrays, and then the live rows of its table of contacts.
"""

# To mypy, Warp's decorators are Any.
# mypy: disallow-untyped-decorators=false, warn-return-any=false

from collections.abc import Iterator, Mapping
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
_EMPTY = np.zeros(1, np.int32)


class LoggedStep(NamedTuple):
    arrays: dict[str, NDArray[Any]]  # read-only, and each owns its memory
    contacts: Packed


class StepLog:
    """Holds up to `most` steps, however many contacts they have."""

    def __init__(self, arrays: Mapping[str, wp.array], table: wp.array) -> None:
        """The arrays, of floats or flags, give only the shapes. `table` is a `ContactPacker`'s."""
        self._table, device = table, table.device
        forms = {name: host_view(array) for name, array in arrays.items()}
        length = 16384 if device.is_cpu else 16  # words that one thread copies
        parts = [whole(form.dtype, form.size, length) for form in forms.values()]
        spans = span_table([*parts, whole(np.dtype(np.int32), table.size, length)])
        ends = np.cumsum([form.size for form in forms.values()]).tolist()
        self._columns = [
            (name, end - form.size, end, form.shape, form.dtype.kind == "b")
            for (name, form), end in zip(forms.items(), ends, strict=True)
        ]
        self._fixed: int = ends[-1]
        longest = self._fixed + int(table.size)
        self.most = min(max(ROOM // (4 * longest), 1), _MOST_STEPS)
        self._spans = wp.array(spans, dtype=Span, device=device)
        self._end = wp.zeros(1, dtype=int, device=device)
        self._words = wp.empty(self.most * longest, dtype=int, device=device)
        self._fronts: dict[int, wp.array] = {}  # by the bits of their lengths

    def clear(self) -> None:
        send(self._end, _EMPTY)

    def append(self, arrays: Mapping[str, wp.array]) -> None:
        """Add a step's record. It runs on the device, so it can be captured."""
        table, device = self._table, self._table.device
        addresses = addresses_of([*arrays.values(), table])
        inputs = [self._spans, addresses, len(arrays), table, self._words, self._end]
        wp.launch(_append, len(self._spans), inputs, device=device)
        wp.launch(_close, 1, [table, self._fixed, self._end], device=device)

    def drain(self, with_contacts: bool) -> Iterator[LoggedStep]:
        """Read the steps since `clear`, in two reads. Without contacts, a table is its row 0."""
        end = int(host_view(self._end)[0])
        bits = end.bit_length()
        if bits not in self._fronts:  # slicing a Warp array is slow, and so is reading all of it
            self._fronts[bits] = self._words[: min(2**bits, len(self._words))]
        return self._steps(host_view(self._fronts[bits])[:end], with_contacts)

    def _steps(self, words: NDArray[np.int32], with_contacts: bool) -> Iterator[LoggedStep]:
        floats, at, room = words.view(np.float32), 0, len(self._table) - 1
        while at < len(words):
            arrays = {}
            for name, start, stop, shape, is_flags in self._columns:
                span = slice(at + start, at + stop)
                array = words[span] != 0 if is_flags else floats[span].reshape(shape).copy()
                array.setflags(write=False)
                arrays[name] = array
            at += self._fixed
            size = WORDS * (1 + min(max(words.item(at), 0), room))
            table = words[at : at + (size if with_contacts else WORDS)]
            yield LoggedStep(arrays, table.reshape(-1, WORDS).copy())
            at += size


@wp.func
def _live_words(table: wp.array2d[int]) -> int:
    return WORDS * (1 + wp.clamp(table[0, 0], 0, table.shape[0] - 1))


@wp.kernel(enable_backward=False)
def _append(
    spans: wp.array[Span],
    addresses: Addresses,
    table_index: int,
    table: wp.array2d[int],
    words: wp.array[int],
    end: wp.array[int],
) -> None:
    span = spans[wp.tid()]
    if span.array == table_index:
        span.count = wp.min(span.count, _live_words(table) - span.start)
    copy_span(span, addresses[span.array], past(words.ptr, end[0] + span.copy))


@wp.kernel(enable_backward=False)
def _close(table: wp.array2d[int], fixed: int, end: wp.array[int]) -> None:
    end[0] = end[0] + fixed + _live_words(table)
