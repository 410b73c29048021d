"""Seats a world in the batch: each row's whitened Jacobian Z = (√D·L)⁻ᵀ·Jᵀ, its d, and J·v̂.

Z is the row's response too, since J·H̃⁻¹·Jᵀ = Z·Z. It is as sparse as J: only the DOFs between the
row's bodies and their roots have an entry.
"""

import warp as wp

from steelviz_solver.compiling import inlined
from steelviz_solver.contacts.touches import responds
from steelviz_solver.data.batch import Aim, Batch, Block, Law, Row, Seat, Span
from steelviz_solver.data.carry import Carry
from steelviz_solver.data.given import Given
from steelviz_solver.data.plan import Plan, body_of
from steelviz_solver.data.work import Form, Source, Work
from steelviz_solver.dynamics.maps import along, map_tree
from steelviz_solver.dynamics.predict import is_skipped
from steelviz_solver.kinds import RowKind
from steelviz_solver.rows.contacts import contact_row, contact_source, kept_rows
from steelviz_solver.rows.row import end_count, end_of, is_active, wrench_about
from steelviz_solver.solve.bilateral import eliminate
from steelviz_solver.solve.terms import ARRIVED, product

_LEAST_DIAGONAL = 1e-12  # for a row that moves nothing, with `cfm` at zero


@inlined
def _moved_slot(plan: Plan, given: Given, carry: Carry, world: int, form: int, end: int) -> int:
    """The slot at which the end a enters its tree, or -1 where that end can't respond."""
    body = int(end)
    if form == Form.DOF and end >= 0:
        body = body_of(plan, end)
    if not is_active(plan, given, carry, body) or plan.trees[plan.body_tree[body]].world != world:
        return -1
    return wp.where(form == Form.DOF, end, plan.body_slot[body])


@inlined
def _blocks(plan: Plan, batch: Batch, slot: int) -> wp.vec2i:
    if slot < 0:
        return wp.vec2i()
    reach = plan.reaches[slot]
    blocks = reach.blocks
    if batch.pivots:
        blocks = reach.loop_blocks
    return blocks + wp.vec2i(batch.blocks)


@inlined
def _span(plan: Plan, batch: Batch, slots: wp.vec2i) -> Span:
    """Two sides in one tree share one run. A row that moves nothing gets one term, of zeros."""
    if wp.max(slots) < 0:
        return Span(0, 1, 1, batch.blocks, batch.blocks)
    a = _blocks(plan, batch, slots[0])
    b = _blocks(plan, batch, slots[1])
    if slots[0] < 0:
        return Span(0, b[1] - b[0], b[1] - b[0], b[0], b[0])
    if slots[1] < 0 or a[0] == b[0]:
        count = wp.max(a[1], b[1]) - a[0]
        return Span(0, count, count, a[0], a[0])
    return Span(0, a[1] - a[0] + b[1] - b[0], a[1] - a[0], a[0], b[0])


@inlined
def _span_of_ends(
    plan: Plan, given: Given, carry: Carry, work: Work, batch: Batch, world: int, source: Source
) -> Span:
    """The same for a row with any number of ends."""
    last_slots = wp.vec2i(-1, -1)  # in each of the first two trees
    whole = wp.vec2i(batch.blocks + plan.worlds[world].blocks, 0)
    has_more_trees = bool(False)
    for index in range(end_count(source)):
        end = end_of(work, world, source, index)
        slot = _moved_slot(plan, given, carry, world, end.form, end.a)
        if slot < 0:
            continue
        blocks = _blocks(plan, batch, slot)
        whole = wp.vec2i(wp.min(whole[0], blocks[0]), wp.max(whole[1], blocks[1]))
        if last_slots[0] < 0 or _blocks(plan, batch, last_slots[0])[0] == blocks[0]:
            last_slots[0] = wp.max(last_slots[0], slot)
        elif last_slots[1] < 0 or _blocks(plan, batch, last_slots[1])[0] == blocks[0]:
            last_slots[1] = wp.max(last_slots[1], slot)
        else:
            has_more_trees = True
    if has_more_trees:
        return Span(0, whole[1] - whole[0], whole[1] - whole[0], whole[0], whole[1] - 1)
    return _span(plan, batch, last_slots)


@inlined
def _prescribed_speed(work: Work, source: Source, side: int) -> float:
    """The part of J·v̂ of an end that does not respond."""
    end = wp.where(side == 0, source.a, source.b)
    if source.form == Form.DOF:
        return source.weight * work.speed[end]
    return wp.dot(wrench_about(source, side, work.motions[end].centre), work.motions[end].twist)


@inlined
def _add_side(
    plan: Plan, work: Work, batch: Batch, source: Source, span: Span, side: int, slot: int
) -> float:
    """Add one side to Z, and return its part of J·v̂."""
    reach = plan.reaches[slot]
    count = reach.blocks[1] - reach.blocks[0]
    term = span.term + batch.blocks + reach.blocks[0] - span.block_a
    if term < span.term or term >= span.term + span.count_a:
        term += span.count_a + span.block_a - span.block_b

    if source.form == Form.DOF:
        for k in range(count):
            added = batch.maps[reach.map + k].speed * source.weight
            batch.jacobian[term + k] = batch.jacobian[term + k] + added
        return source.weight * work.predicted[slot]
    wrench = wrench_about(source, side, work.axes[slot].centre)
    for k in range(count):
        added = along(wrench, batch.maps[reach.map + k].twist)
        batch.jacobian[term + k] = batch.jacobian[term + k] + added
    return wp.dot(wrench, work.slot_sum[slot])


@inlined
def _add_sides(
    plan: Plan, work: Work, batch: Batch, source: Source, span: Span, slots: wp.vec2i
) -> float:
    """Add the ends a and b to Z, and return their part of J·v̂."""
    speed = float(0.0)
    for side in range(wp.where(source.b < 0, 1, 2)):
        slot = wp.where(side == 0, slots[0], slots[1])
        if slot >= 0:
            speed += _add_side(plan, work, batch, source, span, side, slot)
        else:
            speed += _prescribed_speed(work, source, side)
    return speed


@inlined
def _new_terms(batch: Batch, span: Span) -> Span:
    """Give a row its terms, all zero."""
    placed = Span(batch.terms, span.count, span.count_a, span.block_a, span.block_b)
    batch.terms += span.count
    for term in range(placed.term, batch.terms):
        batch.jacobian[term] = Block()
    return placed


@inlined
def _store_row(
    given: Given, batch: Batch, index: int, source: Source, blank: Row, speed: float
) -> None:
    """Put a row in the batch, with its bias. `speed` is J·v̂."""
    row = wp.copy(blank)
    aim = Aim(source.kind, source.error, source.target, source.correction, 0.0, source.cfm_weight)
    # An impact aims at its rebound instead, if it touches or will within the step.
    if source.rebound > 0.0 and source.error + given.h * wp.min(speed, 0.0) <= ARRIVED:
        aim.rebound = source.rebound
        aim.target = -source.rebound
        aim.correction = 0.0
    row.bias = aim.target + speed + aim.correction
    batch.rows[index] = row
    batch.aims[index] = aim


@inlined
def _seat_joint_rows(
    plan: Plan, given: Given, carry: Carry, work: Work, batch: Batch, seat: Seat
) -> None:
    for index in range(seat.first, seat.clamps[1]):
        source = work.sources[seat.world, index - seat.first]
        row = work.joint_rows[seat.world, index - seat.first]
        if row.law == Law.IDLE:
            batch.rows[index] = row
            batch.aims[index] = Aim(source.kind, source.error, 0.0, 0.0, 0.0, 0.0)
            continue
        slots = wp.vec2i(
            _moved_slot(plan, given, carry, seat.world, source.form, source.a),
            _moved_slot(plan, given, carry, seat.world, source.form, source.b),
        )
        span = _span(plan, batch, slots)
        if source.more_ends[1] > source.more_ends[0]:
            span = _span_of_ends(plan, given, carry, work, batch, seat.world, source)
        row.span = _new_terms(batch, span)
        speed = _add_sides(plan, work, batch, source, row.span, slots)
        for at in range(source.more_ends[0], source.more_ends[1]):
            end = work.more_ends[seat.world, at]
            slot = _moved_slot(plan, given, carry, seat.world, end.form, end.a)
            speed += _add_sides(plan, work, batch, end, row.span, wp.vec2i(slot, -1))
        _store_row(given, batch, index, source, row, speed)


@inlined
def _seat_contact(
    plan: Plan, given: Given, work: Work, batch: Batch, seat: Seat, contact: int
) -> None:
    touch = work.touches[contact]
    normal = seat.first + touch.row
    slots = wp.vec2i(plan.body_slot[touch.a], -1)
    if responds(given, touch.b):
        slots[1] = plan.body_slot[touch.b]
    span = _span(plan, batch, slots)
    for offset in range(kept_rows(touch)):
        source = contact_source(work, contact, touch, offset)
        row = contact_row(given, work, contact, touch, source)
        row.patch = normal
        row.span = _new_terms(batch, span)
        speed = _add_sides(plan, work, batch, source, row.span, slots)
        _store_row(given, batch, normal + offset, source, row, speed)

    ring = seat.first + work.grips[work.grips[contact].seed].first_row
    batch.rows[normal].patch = batch.rows[ring].patch
    batch.rows[ring].patch = normal


@inlined
def _weigh(given: Given, batch: Batch, index: int) -> None:
    row = batch.rows[index]
    aim = batch.aims[index]
    diagonal = product(batch.jacobian, batch.response, row.span, row.span.term)
    diagonal += given.tuning[0].cfm * aim.cfm_weight
    if aim.kind == RowKind.CONTACT and aim.error <= 0.0 and aim.rebound == 0.0:
        row.compliance = given.tuning[0].contact_regularization * diagonal
        batch.rows[index].compliance = row.compliance
    if row.law == Law.BOX and diagonal < _LEAST_DIAGONAL:  # or its impulse would be boundless
        batch.rows[index].law = Law.IDLE
        batch.rows[index].impulse = 0.0
    if row.law == Law.DISK:
        rim = row.span.term + row.span.count
        batch.rows[index].coupling = product(batch.jacobian, batch.response, row.span, rim)
    batch.rows[index].diagonal = wp.max(diagonal + row.compliance, _LEAST_DIAGONAL)


@inlined
def seat_world(
    plan: Plan, given: Given, carry: Carry, work: Work, batch: Batch, world: int
) -> None:
    tally = work.tallies[world]
    first = batch.row_count
    seat = Seat(world, batch.blocks, first, tally.clamps + wp.vec2i(first), first + tally.rows, 1)
    trees = plan.worlds[world].trees
    for tree in range(trees[0], trees[1]):
        if (tally.clamps[1] > 0 or work.is_touched[tree]) and not is_skipped(given, carry, tree):
            map_tree(plan, carry, work, tree, batch.maps)

    _seat_joint_rows(plan, given, carry, work, batch, seat)
    for contact in range(tally.touches[0], tally.touches[1]):
        if work.touches[contact].row >= 0:
            _seat_contact(plan, given, work, batch, seat, contact)
    if batch.pivots:
        eliminate(given, batch, seat)
    for index in range(seat.first, seat.end):
        if batch.rows[index].law != Law.IDLE:
            _weigh(given, batch, index)

    batch.seats[batch.worlds] = seat
    batch.worlds += 1
    batch.blocks += plan.worlds[world].blocks
    batch.row_count = seat.end
