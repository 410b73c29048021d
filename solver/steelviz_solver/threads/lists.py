"""Lists that several threads append to, and that come out in the order of a single thread.

Each part of the work appends to a list of its own. Those are then joined in the parts' order.
"""

from collections.abc import Mapping, Sequence

import numpy as np
import warp as wp

from steelviz_solver.compiling import PLAIN_OPTIONS
from steelviz_solver.threads.pool import by_cache_line, on_host, shared

wp.get_module(__name__).options.update(PLAIN_OPTIONS)


@wp.struct
class Join:
    """What kernels know of a `PartedList`. With no arrays, it is an empty list."""

    counts: wp.array2d[int]  # (parts, a cache line) the first is the part's count
    total: wp.array[int]  # (1,) of the whole list
    columns: wp.array2d[wp.uint64]  # the address in the whole, that in the parts, an item's bytes
    room: int  # of each part
    capacity: int  # of the whole


class PartedList:
    """A list with a counter and some arrays as its columns, and `room` for each of its parts."""

    def __init__(
        self, total: wp.array, columns: Mapping[str, wp.array], capacity: int, parts: int, room: int
    ) -> None:
        self.room, self._counts = room, by_cache_line(parts, np.int32)
        self.arrays = {
            name: wp.empty(parts * room, dtype=whole.dtype, device="cpu")
            for name, whole in columns.items()
        }
        rows = [(w.ptr, self.arrays[name].ptr, w.strides[0]) for name, w in columns.items()]
        self.join = join = Join()
        join.counts, join.columns = on_host(self._counts), on_host(np.array(rows, np.uint64))
        join.columns.addressed = dict(columns), self.arrays
        join.total, join.room, join.capacity = total, room, capacity

    def count(self, part: int) -> wp.array:
        return on_host(self._counts[part, :1])

    def columns(self, part: int) -> dict[str, wp.array]:
        own = slice(part * self.room, (part + 1) * self.room)
        return {name: column[own] for name, column in self.arrays.items()}


def joining(
    lists: Sequence[PartedList], count: wp.array | None = None, undone: wp.array | None = None
) -> list[wp.Launch]:
    """Return the launches that append the parts of one or two lists to the whole, and empty them.

    If any has become full, none is appended. `undone` then gets `count`, and otherwise 0.
    """
    joins = [*(each.join for each in lists), Join()][:2]
    parts = len(joins[0].counts)
    append = wp.launch(_append_parts, parts, joins, device="cpu", record_cmd=True)
    close = wp.launch(_close, 1, [*joins, count, undone], device="cpu", record_cmd=True)
    return [shared(append, parts), close]


def dealing(pairs: wp.array, count: wp.array, stride: int, dealt: PartedList) -> wp.Launch:
    """Return the launch that gives each part its share of some pairs, in the order of a kernel.

    That kernel's thread t takes pairs t, t + stride and so on. A stride of 1 is the plain order.
    """
    counts, [column] = dealt.join.counts, dealt.arrays.values()
    arguments = [pairs, count, stride, counts, dealt.room, column]
    launch = wp.launch(_deal, len(counts), arguments, device="cpu", record_cmd=True)
    return shared(launch, len(counts))


@wp.func_native("""
#ifndef __CUDA_ARCH__
    __builtin_memcpy(reinterpret_cast<void*>(target), reinterpret_cast<void*>(source), size);
#endif
""")
def _copy(target: wp.uint64, source: wp.uint64, size: wp.uint64) -> None: ...


@wp.func
def _start_of(join: Join, part: int) -> int:
    start = int(join.total[0])
    for earlier in range(part):
        start += join.counts[earlier, 0]
    return start


@wp.func
def _is_full(join: Join) -> bool:
    parts = join.counts.shape[0]
    if parts == 0:
        return False
    for part in range(parts):
        if join.counts[part, 0] >= join.room:
            return True
    return _start_of(join, parts) >= join.capacity


@wp.func
def _append(join: Join, part: int) -> None:
    if join.counts.shape[0] > 0:
        start, count = wp.uint64(_start_of(join, part)), wp.uint64(join.counts[part, 0])
        for column in range(join.columns.shape[0]):
            size = join.columns[column, 2]
            source = join.columns[column, 1] + wp.uint64(part) * wp.uint64(join.room) * size
            _copy(join.columns[column, 0] + start * size, source, count * size)


@wp.kernel
def _append_parts(first: Join, second: Join) -> None:
    part = wp.tid()
    if not (_is_full(first) or _is_full(second)):
        _append(first, part)
        _append(second, part)


@wp.func
def _empty(join: Join, is_appended: bool) -> None:
    parts = join.counts.shape[0]
    if is_appended and parts > 0:
        join.total[0] = _start_of(join, parts)
    for part in range(parts):
        join.counts[part, 0] = 0


@wp.kernel
def _close(first: Join, second: Join, count: wp.array[int], undone: wp.array[int]) -> None:
    is_full = _is_full(first) or _is_full(second)
    _empty(first, not is_full)
    _empty(second, not is_full)
    if undone:
        undone[0] = wp.where(is_full, count[0], 0)


@wp.func
def _edge(count: int, parts: int, part: int) -> int:
    return part * (count // parts) + wp.min(part, count % parts)


@wp.kernel
def _deal(
    pairs: wp.array[wp.vec2i],
    count: wp.array[int],
    stride: int,
    counts: wp.array2d[int],
    room: int,
    dealt: wp.array[wp.vec2i],
) -> None:
    part, parts = wp.tid(), counts.shape[0]
    live = wp.min(count[0], pairs.shape[0])
    first, end = _edge(live, parts, part), _edge(live, parts, part + 1)
    # The first `longer` threads take one pair more than the rest.
    share, longer = live // stride, live % stride
    thread, turn = first // (share + 1), first % (share + 1)
    if thread >= longer and share > 0:
        thread, turn = (first - longer) // share, (first - longer) % share
    index = thread + turn * stride
    for place in range(end - first):
        dealt[part * room + place] = pairs[index]
        index += stride
        if index >= live:
            thread += 1
            index = thread
    counts[part, 0] = end - first
