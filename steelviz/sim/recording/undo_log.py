"""An undo log's memory on the device, the launches that fill it, and the way to read it back."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import warp as wp
from numpy.typing import NDArray

from steelviz.sim.recording import kernels
from steelviz.sim.state.transfer import host_view

Words = NDArray[np.int32]

_SPANS_OF_A_GROUP = 64  # on the CPU; a GPU gives each span a thread


class Part(NamedTuple):
    """The entries of one array that the slots hold, as ranges."""

    dtype: np.dtype[Any]  # of a number
    width: int  # numbers in an entry
    slots: NDArray[Any]
    starts: NDArray[Any]
    lengths: NDArray[Any]


class Record(NamedTuple):
    kind: int
    span: int
    words: Words


def whole(dtype: np.dtype[Any], size: int, length: int) -> Part:
    """Return all the numbers of an array as slot 0's, in ranges of this length."""
    starts = np.arange(0, size, length)
    return Part(dtype, 1, np.zeros_like(starts), starts, np.minimum(size - starts, length))


def span_table(parts: Iterable[Part]) -> NDArray[Any]:
    """Return the spans of these arrays in the order of memory, each with the place of its copy."""
    tables = []
    for array, part in enumerate(parts):
        order = np.lexsort((part.slots, part.starts))
        table = records(kernels.Span, len(order))
        table["slot"], table["array"] = part.slots[order], array
        table["is_flags"] = part.dtype.kind == "b"
        width = part.width * max(part.dtype.itemsize // 4, 1)
        table["start"], table["count"] = part.starts[order] * width, part.lengths[order] * width
        tables.append(table)
    spans = np.concatenate(tables)
    spans["copy"] = np.cumsum(spans["count"]) - spans["count"]
    return spans


class UndoLog:
    """Watches arrays for changes, in launches that can be captured.

    An array is either passed to each `watch`, which only the first few can be, or is bound.
    """

    def __init__(self, spans: NDArray[Any], shape: tuple[int, int], device: wp.Device) -> None:
        """`shape` is the number of slots, and of words in the ring of each."""
        self.spans, self._device = spans, device
        groups = _groups(spans, _SPANS_OF_A_GROUP if device.is_cpu else 1)
        arrays = int(spans["array"].max()) + 1
        self._first_group = np.searchsorted(groups["whole"]["array"], range(arrays + 1)).tolist()
        self._bound: dict[int, wp.array] = {}
        with wp.ScopedDevice(device):
            self.rings = struct_of(
                kernels.RingLog,
                words=_ring_memory(shape, device),
                heads=wp.zeros(shape[0], dtype=wp.int64),
                frozen=wp.zeros(shape[0], dtype=int),
                copies=wp.zeros(int(spans["count"].sum()), dtype=int),
            )
            self.span_table = wp.array(spans, dtype=kernels.Span)
            self._groups = wp.array(groups, dtype=kernels.SpanGroup)
            self._addresses = wp.zeros(arrays, dtype=wp.uint64)

    def bind(self, first: int, arrays: Iterable[wp.array]) -> None:
        """Watch these arrays from now on, also in graphs from before. `first` numbers them."""
        for index, array in enumerate(arrays, first):
            old = self._bound.get(index)
            if array is not old and (old is None or array.capacity == old.capacity):
                self._bound[index] = array
                if index < len(self._addresses):
                    self.launch(kernels.point, 1, self._addresses, index, array.ptr or 0)

    def watch(self, kind: int, arrays: range, passed: Sequence[wp.array | None] = ()) -> None:
        """Log what has changed in the arrays with these numbers. They must be contiguous."""
        last = len(self._first_group) - 1
        first, end = (self._first_group[min(i, last)] for i in (arrays.start, arrays.stop))
        tables = (self.rings, self.span_table, self._groups, first)
        self.launch(
            kernels.watch, end - first, *tables, addresses_of(passed), self._addresses, kind
        )

    def read(self, slot: int) -> tuple[Words, bool]:
        """Return a ring's words, the oldest first, and whether it has lost older ones."""
        head, size = int(host_view(self.rings.heads)[slot]), self.rings.words.shape[1]
        if not head:
            return np.zeros(0, np.int32), False
        words = self.rings.words[slot, : min(head, size)].numpy()
        return np.roll(words, -(head % size)), head > size

    def launch(self, kernel: wp.Kernel, threads: int, *inputs: Any) -> None:
        wp.launch(kernel, threads, inputs, device=self._device, record_tape=False)


def backwards(words: Words, counts: NDArray[Any], lengths: Mapping[int, int]) -> Iterator[Record]:
    """Yield a ring's whole records, the newest first.

    `counts` has the length of each span, and `lengths` that of each other kind of record.
    """
    end = len(words)
    while end > 0:
        span, kind = divmod(int(words[end - 1]), kernels.KINDS)
        start = end - 1 - (lengths[kind] if kind in lengths else int(counts[span]))
        if start < 0:
            return
        yield Record(kind, span, words[start : end - 1])
        end = start


def typed(words: Words, dtype: np.dtype[Any]) -> NDArray[Any]:
    """Return the values that these words of a copy stand for. A flag takes a whole word there."""
    return words != 0 if dtype.kind == "b" else words.view(dtype)


def addresses_of(arrays: Sequence[wp.array | None]) -> kernels.Addresses:
    addresses = kernels.Addresses()
    for i, array in enumerate(arrays):
        addresses[i] = 0 if array is None else array.ptr or 0
    return addresses


def records(struct: Any, count: int) -> NDArray[Any]:
    return np.zeros(count, struct.numpy_dtype())


def struct_of(kind: Any, **fields: wp.array) -> Any:
    struct = kind()
    for name, array in fields.items():
        setattr(struct, name, array)
    return struct


def _ring_memory(shape: tuple[int, int], device: wp.Device) -> wp.array:
    """Allocate the rings. On the host they are filled now, so that no step has to map a page.

    NumPy asks the system for huge pages. With small ones, each step would look up a page anew for
    each ring, which takes as long as the writing.
    """
    if not device.is_cpu:
        return wp.zeros(shape, dtype=int, device=device)
    return wp.array(np.full(shape, 0, np.int32), dtype=int, device=device, copy=False)


def _groups(spans: NDArray[Any], most: int) -> NDArray[Any]:
    """Gather up to `most` spans that follow each other in an array, or that several slots share."""
    starts, counts = spans["start"], spans["count"]
    is_alike = np.diff(spans["array"]) == 0
    repeats = is_alike & (np.diff(starts) == 0)
    is_shared = np.append(repeats, False) | np.append(False, repeats)
    follows = is_alike & (np.diff(starts) == counts[:-1]) & ~is_shared[:-1] & ~is_shared[1:]
    goes_on = np.append(False, repeats | follows) & (np.arange(len(spans)) % most != 0)
    firsts = np.flatnonzero(~goes_on)
    groups = records(kernels.SpanGroup, len(firsts))
    groups["first"], groups["end"] = firsts, np.append(firsts[1:], len(spans))
    groups["whole"], groups["copied"] = spans[firsts], np.add.reduceat(counts, firsts)
    groups["whole"]["count"] = np.where(is_shared[firsts], counts[firsts], groups["copied"])
    return groups
