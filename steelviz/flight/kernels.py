"""The kernels that write the flight recorder's rings on the device.

Each recorded world has a slot: a copy of its part of the state, control and model, and a ring of
32-bit words. The ring is an undo log. Where a span of an array differs from its copy, the old
words go to the ring, and the copy is renewed. So what does not change takes no room, and reading
the ring backwards from the copy gives every earlier value.

A record ends in its tag, which tells its length. A step leaves them in this order:

    BEFORE…, RESET and NOTIFY, as they came    CONTACT…    AFTER…    STEP
"""

from typing import TypeAlias

import warp as wp

from steelviz.sim.state.contact_table import WORDS, ContactBuffer, gap_of, row_of

wp.set_module_options({"enable_backward": False})

# A tag is its kind plus KINDS times a number.
BEFORE = 0  # a span's old words, found changed ahead of a solve; the number is the span
AFTER = 1  # likewise, changed by the solve
CONTACT = 2  # its row of a packed table, then its index in the buffer
RESET = 3  # no words
NOTIFY = 4  # the flags
STEP = 5  # dt in two words, the contacts' two generations, and the deepest overlap
KINDS = 8
CONTACT_WORDS, STEP_WORDS = WORDS + 1, 5

# What a test measures. The first test is always for NaN.
NAN, OVERFLOW, PENETRATION, SPEED, ANGULAR_SPEED, TOUCH, GAUGE = range(7)
NO_BODY = -2  # -1 stands for the static shapes

INPUTS = 8  # arrays of the state and control, which may be others on each call
Addresses: TypeAlias = wp.types.vector(INPUTS, wp.uint64)  # type: ignore[valid-type]

_EXPONENT = 0x7F800000


@wp.struct
class SlotSpan:
    """One slot's part of one array."""

    slot: int
    array: int
    start: int  # in elements: words, or the bytes of an array of flags
    count: int
    copy: int  # where its copy starts
    is_flags: int


@wp.struct
class TriggerTest:
    kind: int
    sign: float  # +1 for > and ≥, -1 for < and ≤
    bound: float
    is_strict: int
    gauge: wp.uint64  # the address of a float for each world


@wp.struct
class RingStatus:
    steps: wp.int64  # since the start, recorded or not
    recorded: wp.int64  # the step after the last one in the ring
    nan_step: wp.int64  # or -1
    cause_step: wp.int64
    cause_head: wp.int64  # where the ring stood then
    cause: int  # the first other test that fired since the last drain, or 0
    value: float  # what that measured
    has_nan_ticket: int  # the NaN is to be written
    holding: int  # a bit for each test that held after the last step
    has_gap: int  # something happened while the ring was frozen


@wp.struct
class RingLog:
    words: wp.array2d[int]  # (slots, ring)
    heads: wp.array[wp.int64]  # (slots,) words ever written
    frozen: wp.array[int]  # (slots,)
    copies: wp.array[int]


@wp.struct
class StepExtremes:
    """What a step has shown so far, for each slot."""

    not_finite: wp.array[int]
    overlap: wp.array[float]  # m, the deepest
    touching: wp.array[int]  # a bit for each test
    tests: wp.array[TriggerTest]
    bodies: wp.array2d[wp.vec2i]  # (slots, tests) those that a test names


@wp.struct
class ShapeArrays:
    body: wp.array[int]
    world: wp.array[int]
    slot_of_world: wp.array[int]  # or -1


@wp.func
def _reserve(heads: wp.array[wp.int64], slot: int, count: int, ring: int) -> int:
    return int(wp.atomic_add(heads, slot, wp.int64(count)) % wp.int64(ring))


@wp.func
def _put(words: wp.array2d[int], slot: int, at: int, word: int) -> int:
    """Write a word into a ring, and return the place of the next one."""
    words[slot, at] = word
    return wp.where(at + 1 == words.shape[1], 0, at + 1)


@wp.func
def _past(address: wp.uint64, words: int) -> wp.uint64:
    return address + wp.uint64(4) * wp.uint64(words)


@wp.kernel
def point(addresses: wp.array[wp.uint64], index: int, address: wp.uint64) -> None:
    addresses[index] = address


@wp.kernel
def watch(
    log: RingLog,
    spans: wp.array[SlotSpan],
    first: int,
    inputs: Addresses,
    addresses: wp.array[wp.uint64],
    kind: int,
    not_finite: wp.array[int],
) -> None:
    index = first + wp.tid()
    span = spans[index]
    address = addresses[span.array]
    if span.array < INPUTS:
        address = inputs[span.array]
    # The compiler knows the strides of these views, and so can vectorize the loops.
    words = wp.array(ptr=_past(address, span.start), shape=(span.count,), dtype=wp.int32)
    copy = wp.array(ptr=_past(log.copies.ptr, span.copy), shape=(span.count,), dtype=wp.int32)
    flags = wp.array(ptr=address + wp.uint64(span.start), shape=(span.count,), dtype=wp.uint8)

    if kind == AFTER:
        lost = int(0)
        for i in range(span.count):
            lost |= int((words[i] & _EXPONENT) == _EXPONENT)
        if lost != 0:
            not_finite[span.slot] = 1
    if log.frozen[span.slot] != 0:
        return

    changes = int(0)
    if span.is_flags != 0:
        for i in range(span.count):
            changes |= int(flags[i]) ^ copy[i]
    else:
        for i in range(span.count):
            changes |= words[i] ^ copy[i]
    if changes == 0:
        return

    at = _reserve(log.heads, span.slot, span.count + 1, log.words.shape[1])
    for i in range(span.count):
        at = _put(log.words, span.slot, at, copy[i])
        if span.is_flags != 0:
            copy[i] = int(flags[i])
        else:
            copy[i] = words[i]
    _put(log.words, span.slot, at, kind + KINDS * index)


@wp.kernel
def take_contacts(
    log: RingLog,
    extremes: StepExtremes,
    shapes: ShapeArrays,
    buffer: ContactBuffer,
    body_q: wp.array[wp.transform],
    threads: int,
    is_before: bool,
    reach: float,
) -> None:
    """Note which of the tests' bodies touch, before and after a solve.

    Before it, log the contacts.
    """
    live = wp.min(buffer.contact_counters[0], buffer.rigid_contact_shape0.shape[0])
    for i in range(wp.tid(), live, threads):
        shape_0, shape_1 = buffer.rigid_contact_shape0[i], buffer.rigid_contact_shape1[i]
        if shape_0 < 0 or shape_1 < 0:
            continue
        # What belongs to no world is solved in world 0.
        slot = shapes.slot_of_world[wp.max(wp.max(shapes.world[shape_0], shapes.world[shape_1]), 0)]
        if slot < 0:
            continue

        a, b = shapes.body[shape_0], shapes.body[shape_1]
        gap = gap_of(buffer, i, wp.vec2i(a, b), body_q)
        if gap <= reach:
            for test in range(extremes.tests.shape[0]):
                pair = extremes.bodies[slot, test]
                if pair[0] == wp.min(a, b) and pair[1] == wp.max(a, b):
                    wp.atomic_or(extremes.touching, slot, 1 << test)
        if not is_before:
            continue

        if gap < 0.0:
            wp.atomic_max(extremes.overlap, slot, -gap)
        if log.frozen[slot] == 0:
            row = row_of(buffer, i)
            at = _reserve(log.heads, slot, CONTACT_WORDS + 1, log.words.shape[1])
            for word in range(WORDS):
                at = _put(log.words, slot, at, row[word])
            at = _put(log.words, slot, at, i)
            _put(log.words, slot, at, CONTACT)


@wp.kernel
def mark(
    log: RingLog,
    statuses: wp.array[RingStatus],
    worlds: wp.array[int],
    mask: wp.array[bool],
    kind: int,
    flags: int,
) -> None:
    """Note a reset or a notification. The last entry of a mask is for what is in no world."""
    slot = wp.tid()
    if mask and not mask[worlds[slot]]:
        return
    if kind == RESET:
        statuses[slot].holding = 0
    if log.frozen[slot] != 0:
        statuses[slot].has_gap = 1
        return
    at = _reserve(log.heads, slot, 1 + int(kind == NOTIFY), log.words.shape[1])
    if kind == NOTIFY:
        at = _put(log.words, slot, at, flags)
    _put(log.words, slot, at, kind)


@wp.func
def _is_met(test: TriggerTest, value: float) -> bool:
    excess = test.sign * (value - test.bound)
    return excess > 0.0 or (excess == 0.0 and test.is_strict == 0)


@wp.kernel
def close_step(
    log: RingLog,
    statuses: wp.array[RingStatus],
    extremes: StepExtremes,
    worlds: wp.array[int],
    buffer: ContactBuffer,
    body_qd: wp.array[wp.spatial_vector],
    overflow: wp.array[bool],
    dt: wp.vec2i,
    tickets: int,
    tally: wp.array2d[wp.int64],
) -> None:
    """End a step's record, run the tests, and freeze the ring if one of them calls for that.

    `tally` has the times that each test fired, the tickets asked for, and last the steps.
    """
    slot = wp.tid()
    world, status, ring = worlds[slot], statuses[slot], log.words.shape[1]
    was_frozen = log.frozen[slot] != 0
    generations, excess = wp.vec2i(), int(0)
    if buffer.contact_counters:
        generations[0] = buffer.contact_generation[0]
        excess = buffer.contact_counters[0] - buffer.rigid_contact_shape0.shape[0]
    if buffer.rigid_contact_match_generation:
        generations[1] = buffer.rigid_contact_match_generation[0]

    if was_frozen:
        status.has_gap = 1
    else:
        at = _reserve(log.heads, slot, STEP_WORDS + 1, ring)
        for i in range(2):
            at = _put(log.words, slot, at, dt[i])
        for i in range(2):
            at = _put(log.words, slot, at, generations[i])
        at = _put(log.words, slot, at, wp.cast(extremes.overlap[slot], wp.int32))
        _put(log.words, slot, at, STEP)
        status.recorded = status.steps + wp.int64(1)

    holding = int(0)
    for index in range(extremes.tests.shape[0]):
        test, body = extremes.tests[index], extremes.bodies[slot, index][1]
        value = float(wp.nan)
        if test.kind == NAN:
            value = float(extremes.not_finite[slot])
        elif test.kind == OVERFLOW:  # 1 for rows, and more for the contacts of all worlds
            value = float(int(overflow[world] or (world == 0 and overflow[overflow.shape[0] - 1])))
            if excess > 0:
                value = float(1 + excess)
        elif test.kind == PENETRATION:
            value = extremes.overlap[slot]
        elif test.kind == TOUCH:
            value = float((extremes.touching[slot] >> index) & 1)
        elif test.kind == GAUGE:
            gauge = wp.array(ptr=test.gauge, shape=(world + 1,), dtype=wp.float32)
            value = gauge[world]
        elif body >= 0 and test.kind == SPEED:
            value = wp.length(wp.spatial_top(body_qd[body]))
        elif body >= 0:
            value = wp.length(wp.spatial_bottom(body_qd[body]))
        if not _is_met(test, value):
            continue
        holding |= 1 << index
        if (status.holding >> index) & 1 != 0:
            continue

        # A ticket is the right to write one file. There are few, so other worlds go on recording.
        wp.atomic_add(tally, 0, index, wp.int64(1))
        is_taken = was_frozen or status.has_nan_ticket != 0 or (index > 0 and status.cause > 0)
        has_ticket = bool(False)
        if not is_taken:
            has_ticket = wp.atomic_add(tally, 1, index, wp.int64(1)) < wp.int64(tickets)
        if index == 0 and status.nan_step < wp.int64(0) and (has_ticket or status.cause > 0):
            status.nan_step = status.steps
            status.has_nan_ticket = int(has_ticket)
        elif index > 0 and has_ticket:
            status.cause = index
            status.value = value
            status.cause_step = status.steps
            status.cause_head = log.heads[slot]

    # After any other cause, a fifth of the ring is spent on what follows, which may be a NaN.
    is_spent = status.cause > 0 and log.heads[slot] - status.cause_head > wp.int64(ring // 5)
    if is_spent or status.nan_step >= wp.int64(0):
        log.frozen[slot] = 1
    status.holding = holding
    status.steps += wp.int64(1)
    statuses[slot] = status
    extremes.not_finite[slot] = 0
    extremes.overlap[slot] = 0.0
    extremes.touching[slot] = 0
    if slot == 0:
        tally[2, 0] = status.steps


@wp.kernel
def thaw(log: RingLog, statuses: wp.array[RingStatus], slot: int) -> None:
    status = statuses[slot]
    if status.has_gap != 0:
        log.heads[slot] = wp.int64(0)
    status.cause = 0
    status.nan_step = wp.int64(-1)
    status.has_nan_ticket = 0
    status.has_gap = 0
    statuses[slot] = status
    log.frozen[slot] = 0
