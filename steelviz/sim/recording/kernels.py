"""The kernels of an undo log, which finds and keeps the changes of arrays on the device.

Each slot has a copy of its part of the arrays, and a ring of 32-bit words. Where a span of an array
differs from its copy, the old words go to the ring, and the copy is renewed. So what does not
change takes no room, and reading the ring backwards from the copy gives every earlier value.

A record ends in its tag, which tells its length. A tag is its kind plus `KINDS` times a number.
"""

from typing import TypeAlias

import warp as wp

wp.set_module_options({"enable_backward": False})

BEFORE = 0  # a span's old words, found changed ahead of a solve; the number is the span
AFTER = 1  # likewise, changed by the solve
KINDS = 8  # the others are for whoever writes more into the rings

PASSED = 8  # so many arrays may be others on each call, as those of a state are
Addresses: TypeAlias = wp.types.vector(PASSED, wp.uint64)  # type: ignore[valid-type]


@wp.struct
class Span:
    """One slot's part of one array."""

    slot: int
    array: int
    start: int  # in elements: words, or the bytes of an array of flags
    count: int
    copy: int  # where its copy starts
    is_flags: int


@wp.struct
class SpanGroup:
    """Spans that one thread takes. They lie side by side in their array, or are all the same."""

    whole: Span  # what they cover together
    copied: int  # the words of their copies, which is a multiple of that
    first: int
    end: int


@wp.struct
class RingLog:
    words: wp.array2d[int]  # (slots, ring)
    heads: wp.array[wp.int64]  # (slots,) words ever written
    frozen: wp.array[int]  # (slots,)
    copies: wp.array[int]


# These two loops are most of the cost. In C++ the compiler vectorizes them.
@wp.func_native("""
    int changes = 0;
    for (int i = 0; i < count; ++i) changes |= ((const int*)first)[i] ^ ((const int*)second)[i];
    return changes != 0;
""")
def _words_differ(first: wp.uint64, second: wp.uint64, count: int) -> bool: ...


@wp.func_native("""
    int* __restrict__ written = (int*)to;
    const int* __restrict__ read = (const int*)source;
    for (int i = 0; i < count; ++i) written[i] = read[i];
""")
def _copy_words(to: wp.uint64, source: wp.uint64, count: int) -> None: ...


@wp.func
def past(address: wp.uint64, words: int) -> wp.uint64:
    return address + wp.uint64(4) * wp.uint64(words)


@wp.func
def ring_address(words: wp.array2d[int], slot: int) -> wp.uint64:
    return words.ptr + wp.uint64(4) * wp.uint64(slot) * wp.uint64(words.shape[1])


@wp.func
def reserve(heads: wp.array[wp.int64], slot: int, count: int, ring: int) -> int:
    """Take room for a record, and return the place of its first word."""
    return int(wp.atomic_add(heads, slot, wp.int64(count)) % wp.int64(ring))


@wp.func
def put(words: wp.array2d[int], slot: int, at: int, word: int) -> int:
    """Write a word into a ring, and return the place of the next one."""
    ring = wp.array(ptr=ring_address(words, slot), shape=(words.shape[1],), dtype=wp.int32)
    ring[at] = word
    return wp.where(at + 1 == words.shape[1], 0, at + 1)


@wp.func
def _differs(span: Span, address: wp.uint64, copy: wp.uint64) -> bool:
    if span.is_flags == 0:
        return _words_differ(past(address, span.start), copy, span.count)
    flags = wp.array(ptr=address + wp.uint64(span.start), shape=(span.count,), dtype=wp.uint8)
    known = wp.array(ptr=copy, shape=(span.count,), dtype=wp.int32)
    changes = int(0)
    for i in range(span.count):
        changes |= int(flags[i]) ^ known[i]
    return changes != 0


@wp.func
def copy_span(span: Span, address: wp.uint64, copy: wp.uint64) -> None:
    if span.is_flags == 0:
        _copy_words(copy, past(address, span.start), span.count)
        return
    flags = wp.array(ptr=address + wp.uint64(span.start), shape=(span.count,), dtype=wp.uint8)
    known = wp.array(ptr=copy, shape=(span.count,), dtype=wp.int32)
    for i in range(span.count):
        known[i] = int(flags[i])


@wp.kernel
def point(addresses: wp.array[wp.uint64], index: int, address: wp.uint64) -> None:
    addresses[index] = address


@wp.kernel
def watch(
    log: RingLog,
    spans: wp.array[Span],
    groups: wp.array[SpanGroup],
    first: int,
    passed: Addresses,
    addresses: wp.array[wp.uint64],
    kind: int,
) -> None:
    """Log the spans that have changed. An array whose address is 0 is left out."""
    group = groups[first + wp.tid()]
    whole = group.whole
    address = addresses[whole.array]
    if address == wp.uint64(0) and whole.array < PASSED:
        address = passed[whole.array]
    if address == wp.uint64(0):
        return

    # Most arrays never change, and one long comparison shows that sooner than many short ones.
    copies = past(log.copies.ptr, whole.copy)
    if group.end - group.first > 1 and kind == BEFORE:
        are_uneven = _words_differ(copies, past(copies, whole.count), group.copied - whole.count)
        if not are_uneven and not _differs(whole, address, copies):
            return

    size = log.words.shape[1]
    for index in range(group.first, group.end):
        span = spans[index]
        copy = past(log.copies.ptr, span.copy)
        if log.frozen[span.slot] == 0 and _differs(span, address, copy):
            ring = ring_address(log.words, span.slot)
            at = reserve(log.heads, span.slot, span.count + 1, size)
            ahead = wp.min(span.count, size - at)  # of the ring's end
            _copy_words(past(ring, at), copy, ahead)
            _copy_words(ring, past(copy, ahead), span.count - ahead)
            put(log.words, span.slot, (at + span.count) % size, kind + KINDS * index)
            copy_span(span, address, copy)
