"""The kernels that add to the undo log what only the flight recorder keeps, and that test a step.

Each recorded world has a slot in the log. A step leaves its records in this order:

    BEFORE…, RESET and NOTIFY, as they came    CONTACT…    AFTER…    STEP
"""

import warp as wp

from steelviz.sim.recording.kernels import (
    Addresses,
    RingLog,
    Span,
    past,
    put,
    reserve,
    ring_address,
)
from steelviz.sim.state.contact_table import WORDS, ContactBuffer, gap_of, row_of
from steelviz.sim.state.host_mirror import STATE

wp.set_module_options({"enable_backward": False, "max_unroll": WORDS})

# The kinds of record, after the undo log's own two.
CONTACT = 2  # its row of a packed table, then its index in the buffer
RESET = 3  # no words
NOTIFY = 4  # the flags
STEP = 5  # dt in two words, the contacts' two generations, and the deepest overlap
CONTACT_WORDS, STEP_WORDS = WORDS + 1, 5

# What a test measures. The first test is always for NaN.
NAN, OVERFLOW, PENETRATION, SPEED, ANGULAR_SPEED, TOUCH, GAUGE = range(7)
NO_BODY = -2  # -1 stands for the static shapes

_BODY_QD = STATE.index("body_qd")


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
class WorldFigures:
    """A world's line in the table of trouble: three counts, and three peaks."""

    not_finite: wp.int64  # steps
    overflow: wp.int64  # steps
    resets: wp.int64
    residual: float  # m/s or rad/s; negative if no step has told it
    penetration: float  # m
    speed: float  # m/s


@wp.struct
class StepExtremes:
    """What a step has shown so far, for each slot."""

    not_finite: wp.array[int]
    speed: wp.array[float]  # m/s, of the fastest body
    overlap: wp.array[float]  # m, the deepest
    touching: wp.array[int]  # a bit for each test
    tests: wp.array[TriggerTest]
    bodies: wp.array2d[wp.vec2i]  # (slots, tests) those that a test names


@wp.struct
class ShapeArrays:
    body: wp.array[int]
    world: wp.array[int]
    slot_of_world: wp.array[int]  # or -1


# A float is infinite or NaN if all bits of its exponent are set. In C++ the loop is vectorized.
@wp.func_native("""
    int lost = 0;
    for (int i = 0; i < count; ++i) lost |= (((const int*)floats)[i] & 0x7F800000) == 0x7F800000;
    return lost == 0;
""")
def _are_finite(floats: wp.uint64, count: int) -> bool: ...


@wp.kernel
def inspect_state(spans: wp.array[Span], state: Addresses, extremes: StepExtremes) -> None:
    span = spans[wp.tid()]
    address = past(state[span.array], span.start)
    if not _are_finite(address, span.count):
        extremes.not_finite[span.slot] = 1
    if span.array == _BODY_QD:
        twists = wp.array(ptr=address, shape=(span.count // 6,), dtype=wp.spatial_vector)
        most = float(0.0)
        for body in range(twists.shape[0]):
            squared = wp.length_sq(wp.spatial_top(twists[body]))
            most = wp.where(squared > most, squared, most)
        wp.atomic_max(extremes.speed, span.slot, wp.sqrt(most))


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
        if log.frozen[slot] != 0:
            continue
        row = row_of(buffer, i)
        at = reserve(log.heads, slot, CONTACT_WORDS + 1, log.words.shape[1])
        if at + WORDS < log.words.shape[1]:  # nearly always, and then no word needs a test
            place = past(ring_address(log.words, slot), at)
            record = wp.array(ptr=place, shape=(WORDS,), dtype=wp.int32)
            for word in range(WORDS):
                record[word] = row[word]
            at += WORDS
        else:
            for word in range(WORDS):
                at = put(log.words, slot, at, row[word])
        at = put(log.words, slot, at, i)
        put(log.words, slot, at, CONTACT)


@wp.kernel
def mark(
    log: RingLog,
    statuses: wp.array[RingStatus],
    figures: wp.array[WorldFigures],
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
        figures[slot].resets = figures[slot].resets + wp.int64(1)
    if log.frozen[slot] != 0:
        statuses[slot].has_gap = 1
        return
    at = reserve(log.heads, slot, 1 + int(kind == NOTIFY), log.words.shape[1])
    if kind == NOTIFY:
        at = put(log.words, slot, at, flags)
    put(log.words, slot, at, kind)


@wp.func
def _is_met(test: TriggerTest, value: float) -> bool:
    excess = test.sign * (value - test.bound)
    return excess > 0.0 or (excess == 0.0 and test.is_strict == 0)


@wp.kernel
def close_step(
    log: RingLog,
    statuses: wp.array[RingStatus],
    figures: wp.array[WorldFigures],
    extremes: StepExtremes,
    worlds: wp.array[int],
    buffer: ContactBuffer,
    body_qd: wp.array[wp.spatial_vector],
    overflow: wp.array[bool],
    residuals: wp.array[float],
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
        at = reserve(log.heads, slot, STEP_WORDS + 1, ring)
        for i in range(2):
            at = put(log.words, slot, at, dt[i])
        for i in range(2):
            at = put(log.words, slot, at, generations[i])
        at = put(log.words, slot, at, wp.cast(extremes.overlap[slot], wp.int32))
        put(log.words, slot, at, STEP)
        status.recorded = status.steps + wp.int64(1)

    lost_rows = overflow[world] or (world == 0 and overflow[overflow.shape[0] - 1])
    own = figures[slot]
    own.not_finite += wp.int64(extremes.not_finite[slot])
    own.overflow += wp.int64(int(lost_rows or excess > 0))
    own.penetration = wp.max(own.penetration, extremes.overlap[slot])
    own.speed = wp.max(own.speed, extremes.speed[slot])
    if residuals and residuals[world] > own.residual:
        own.residual = residuals[world]
    figures[slot] = own

    holding = int(0)
    for index in range(extremes.tests.shape[0]):
        test, body = extremes.tests[index], extremes.bodies[slot, index][1]
        value = float(wp.nan)
        if test.kind == NAN:
            value = float(extremes.not_finite[slot])
        elif test.kind == OVERFLOW:  # 1 for rows, and more for the contacts of all worlds
            value = float(int(lost_rows))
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
    extremes.speed[slot] = 0.0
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
