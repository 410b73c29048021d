"""Adds a world to the batch, with each row's whitened Jacobian, denominator and free velocity.

    Z = (√D·L)⁻ᵀ·Jᵀ        d = Z·Z + cfm + γ

J is the row's Jacobian, γ its compliance, H̃ = LᵀDL the mass matrix, and v̂ the free velocity.
Z is the row's response too, since J·H̃⁻¹·Jᵀ = Z·Z. It is as sparse as J: only the DOFs between
the row's bodies and their roots have an entry.
"""

import warp as wp

from steelviz_solver.compiling import inlined, not_inlined
from steelviz_solver.contacts.gather import responds
from steelviz_solver.data.batch import (
    Batch,
    BiasTerms,
    Block,
    Projection,
    SweepRow,
    TermSpan,
    WorldSlice,
)
from steelviz_solver.data.carry import Carry
from steelviz_solver.data.inputs import Inputs
from steelviz_solver.data.plan import BLOCK, Plan, body_of
from steelviz_solver.data.work import EndType, RowSource, Work
from steelviz_solver.dynamics.maps import along, map_tree
from steelviz_solver.dynamics.predict import is_skipped
from steelviz_solver.dynamics.walk import most_walks, walk_to_root
from steelviz_solver.kinds import RowKind
from steelviz_solver.lanes import lane, lane_count, sync
from steelviz_solver.rows.contacts import contact_row, contact_source, kept_rows
from steelviz_solver.rows.row import (
    end_count,
    end_of,
    is_active,
    listed_source,
    new_row,
    wrench_about,
)
from steelviz_solver.solve.bilateral import eliminate
from steelviz_solver.solve.distant import is_distant, leave_out
from steelviz_solver.solve.terms import ARRIVED, product

_LEAST_DIAGONAL = 1e-12  # for a row that moves nothing, with `cfm` at zero


@inlined
def _moved_slot(plan: Plan, inputs: Inputs, carry: Carry, world: int, form: int, end: int) -> int:
    """Return the slot at which an end enters its tree, or -1 if it can't respond."""
    body = int(end)
    if form == EndType.DOF and end >= 0:
        body = body_of(plan, end)
    if not is_active(plan, inputs, carry, body) or plan.trees[plan.body_tree[body]].world != world:
        return -1
    return wp.where(form == EndType.DOF, end, plan.body_slot[body])


@inlined
def _blocks(plan: Plan, batch: Batch, slot: int) -> wp.vec2i:
    if slot < 0:
        return wp.vec2i()
    reach = plan.slot_blocks[slot]
    blocks = reach.blocks
    if batch.pivots:
        blocks = reach.loop_blocks
    return blocks + wp.vec2i(batch.blocks)


@inlined
def _span(plan: Plan, batch: Batch, slots: wp.vec2i) -> TermSpan:
    """Return the span of two sides: one run if they share a tree, one term if nothing moves."""
    if wp.max(slots) < 0:
        return TermSpan(0, 1, 1, batch.blocks, batch.blocks)
    a = _blocks(plan, batch, slots[0])
    b = _blocks(plan, batch, slots[1])
    if slots[0] < 0:
        return TermSpan(0, b[1] - b[0], b[1] - b[0], b[0], b[0])
    if slots[1] < 0 or a[0] == b[0]:
        count = wp.max(a[1], b[1]) - a[0]
        return TermSpan(0, count, count, a[0], a[0])
    return TermSpan(0, a[1] - a[0] + b[1] - b[0], a[1] - a[0], a[0], b[0])


@inlined
def _span_of_ends(
    plan: Plan,
    inputs: Inputs,
    carry: Carry,
    work: Work,
    batch: Batch,
    world: int,
    source: RowSource,
) -> TermSpan:
    """Return the span of a row with any number of ends."""
    last_slots = wp.vec2i(-1, -1)  # in each of the first two trees
    whole = wp.vec2i(batch.blocks + plan.worlds[world].blocks, 0)
    has_more_trees = bool(False)
    for index in range(end_count(source)):
        end = end_of(work, world, source, index)
        slot = _moved_slot(plan, inputs, carry, world, end.form, end.a)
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
        return TermSpan(0, whole[1] - whole[0], whole[1] - whole[0], whole[0], whole[1] - 1)
    return _span(plan, batch, last_slots)


@inlined
def _prescribed_speed(work: Work, source: RowSource, side: int) -> float:
    """Return an end's part of J·v at the start, which it keeps if it does not respond."""
    end = wp.where(side == 0, source.a, source.b)
    if source.form == EndType.DOF:
        return source.weight * work.speed[end]
    return wp.dot(wrench_about(source, side, work.motions[end].centre), work.motions[end].twist)


@inlined
def _add_side(
    plan: Plan,
    carry: Carry,
    work: Work,
    batch: Batch,
    source: RowSource,
    span: TermSpan,
    side: int,
    slot: int,
) -> float:
    """Add one side to Z, and return its part of J·v̂."""
    reach = plan.slot_blocks[slot]
    count = reach.blocks[1] - reach.blocks[0]
    term = span.term + batch.blocks + reach.blocks[0] - span.block_a
    if term < span.term or term >= span.term + span.count_a:
        term += span.count_a + span.block_a - span.block_b

    if source.form == EndType.DOF:
        if batch.walks:
            none = wp.spatial_vector()
            return walk_to_root(plan, carry, work, slot, source.weight, none, batch.jacobian, term)
        for k in range(count):
            added = batch.maps[reach.map + k].speed * source.weight
            batch.jacobian[term + k] = batch.jacobian[term + k] + added
        return source.weight * work.predicted[slot]
    wrench = wrench_about(source, side, work.axes[slot].centre)
    if batch.walks:
        return walk_to_root(plan, carry, work, slot, 0.0, wrench, batch.jacobian, term)
    for k in range(count):
        added = along(wrench, batch.maps[reach.map + k].twist)
        batch.jacobian[term + k] = batch.jacobian[term + k] + added
    return wp.dot(wrench, work.slot_sum[slot])


@inlined
def _add_sides(
    plan: Plan,
    carry: Carry,
    work: Work,
    batch: Batch,
    source: RowSource,
    span: TermSpan,
    slots: wp.vec2i,
) -> float:
    """Add the ends a and b to Z, and return their part of J·v̂."""
    speed = float(0.0)
    for side in range(wp.where(source.b < 0, 1, 2)):
        slot = wp.where(side == 0, slots[0], slots[1])
        if slot >= 0:
            speed += _add_side(plan, carry, work, batch, source, span, side, slot)
        else:
            speed += _prescribed_speed(work, source, side)
    return speed


@inlined
def _new_terms(batch: Batch, span: TermSpan, rows: int) -> TermSpan:
    """Give so many rows their terms, all zero and one row after another. Return the first's."""
    first = batch.terms[0]
    if lane_count() == 1:  # a CPU's atomic would wait for all earlier stores
        batch.terms[0] = first + rows * span.count
    else:
        first = wp.atomic_add(batch.terms, 0, rows * span.count)
    for term in range(first, first + rows * span.count):
        batch.jacobian[term] = Block()
    return TermSpan(first, span.count, span.count_a, span.block_a, span.block_b)


@wp.func
def _bias_terms(kind: int, error: float) -> BiasTerms:
    bias = BiasTerms()
    bias.kind = kind
    bias.error = error
    return bias


@not_inlined
def _add_softness(work: Work, batch: Batch, world: int, index: int, source: RowSource) -> None:
    """Give a stored soft row its compliance, and the part of its bias that keeps its speed."""
    speed = float(0.0)
    for at in range(end_count(source)):
        end = end_of(work, world, source, at)
        if end.a >= 0:
            speed += _prescribed_speed(work, end, 0)
    row = batch.rows[index]
    own = product(batch.jacobian, batch.jacobian, row.span, row.span.term)
    batch.rows[index].compliance = source.compliance + source.relative_compliance * own
    batch.rows[index].bias = row.bias - source.kept_speed * speed
    batch.bias_terms[index].target = source.target - source.kept_speed * speed
    batch.bias_terms[index].is_soft = True


@inlined
def _store_row(
    inputs: Inputs, batch: Batch, index: int, source: RowSource, blank: SweepRow, speed: float
) -> None:
    """Put a row in the batch, with its bias. `speed` is J·v̂."""
    row = wp.copy(blank)
    bias = _bias_terms(source.kind, source.error)
    bias.target = source.target
    bias.correction = source.correction
    bias.cfm_weight = source.cfm_weight
    # An impact aims at its rebound instead, if it touches or will within the step.
    if source.rebound > 0.0 and source.error + inputs.h * wp.min(speed, 0.0) <= ARRIVED:
        bias.rebound = source.rebound
        bias.target = -source.rebound
        bias.correction = 0.0
    row.bias = bias.target + speed + bias.correction
    batch.rows[index] = row
    batch.bias_terms[index] = bias


@inlined
def _add_joint_rows(
    plan: Plan, inputs: Inputs, carry: Carry, work: Work, batch: Batch, world_slice: WorldSlice
) -> None:
    for index in range(world_slice.first + lane(), world_slice.clamps[1], lane_count()):
        source = listed_source(work, world_slice.world, index - world_slice.first)
        if is_distant(work, batch, source):
            leave_out(plan, inputs, work, batch, source, index)
            continue
        listed = work.joint_rows[world_slice.world, index - world_slice.first]
        row = new_row(listed.projection, listed.lower, listed.upper)
        row.compliance = listed.compliance
        if row.projection == Projection.IDLE:
            batch.rows[index] = row
            batch.bias_terms[index] = _bias_terms(source.kind, source.error)
            continue
        slots = wp.vec2i(
            _moved_slot(plan, inputs, carry, world_slice.world, source.form, source.a),
            _moved_slot(plan, inputs, carry, world_slice.world, source.form, source.b),
        )
        span = _span(plan, batch, slots)
        if source.more_ends[1] > source.more_ends[0]:
            span = _span_of_ends(plan, inputs, carry, work, batch, world_slice.world, source)
        row.span = _new_terms(batch, span, 1)
        speed = _add_sides(plan, carry, work, batch, source, row.span, slots)
        for at in range(source.more_ends[0], source.more_ends[1]):
            end = work.more_ends[world_slice.world, at]
            slot = _moved_slot(plan, inputs, carry, world_slice.world, end.form, end.a)
            speed += _add_sides(plan, carry, work, batch, end, row.span, wp.vec2i(slot, -1))
        _store_row(inputs, batch, index, source, row, speed)
        if source.is_soft:
            _add_softness(work, batch, world_slice.world, index, source)


@inlined
def _add_contact_rows(
    plan: Plan,
    inputs: Inputs,
    carry: Carry,
    work: Work,
    batch: Batch,
    world_slice: WorldSlice,
    contact_index: int,
    is_plain: bool,
) -> None:
    contact = work.contacts[contact_index]
    if is_plain:  # it is a constant, so the compiler leaves out all that these would ask for
        contact.may_be_soft = False
        contact.is_elliptic = False
        contact.has_belt = False
    normal = world_slice.first + contact.row
    slots = wp.vec2i(plan.body_slot[contact.a], -1)
    if responds(inputs, contact.b):
        slots[1] = plan.body_slot[contact.b]
    span = _new_terms(batch, _span(plan, batch, slots), kept_rows(contact))
    for offset in range(kept_rows(contact)):
        source = contact_source(work, contact_index, contact, offset)
        row = contact_row(inputs, work, contact_index, contact, source)
        row.patch = normal
        row.span = span
        span.term += span.count
        speed = _add_sides(plan, carry, work, batch, source, row.span, slots)
        _store_row(inputs, batch, normal + offset, source, row, speed)
        if source.is_soft:
            _add_softness(work, batch, world_slice.world, normal, source)
    batch.bias_terms[normal].is_articulated = contact.is_articulated


@inlined
def _link_patch(work: Work, batch: Batch, world_slice: WorldSlice, seed: int) -> None:
    """Join the normal rows of a patch in a ring."""
    ring = int(-1)
    member = int(seed)
    while member >= 0:
        if work.contacts[member].row >= 0:
            normal = world_slice.first + work.contacts[member].row
            ring = wp.where(ring < 0, normal, ring)
            batch.rows[normal].patch = batch.rows[ring].patch
            batch.rows[ring].patch = normal
        member = work.memberships[member].next_member


@not_inlined
def _add_unusual_rows(
    plan: Plan,
    inputs: Inputs,
    carry: Carry,
    work: Work,
    batch: Batch,
    world_slice: WorldSlice,
    contact_index: int,
) -> None:
    _add_contact_rows(plan, inputs, carry, work, batch, world_slice, contact_index, False)


@inlined
def _set_diagonal(inputs: Inputs, batch: Batch, index: int) -> None:
    row = batch.rows[index]
    bias = batch.bias_terms[index]
    diagonal = product(batch.jacobian, batch.response, row.span, row.span.term)
    diagonal += inputs.tuning[0].cfm * bias.cfm_weight
    is_rigid_contact = bias.kind == RowKind.CONTACT and not bias.is_soft
    if is_rigid_contact and bias.error <= 0.0 and bias.rebound == 0.0:
        row.compliance = inputs.tuning[0].contact_regularization * diagonal
        batch.rows[index].compliance = row.compliance
    if (
        row.projection == Projection.BOX and diagonal < _LEAST_DIAGONAL
    ):  # or its impulse would be boundless
        batch.rows[index].projection = Projection.IDLE
        batch.rows[index].impulse = 0.0
    if row.projection == Projection.DISK:
        partner = row.span.term + row.span.count
        batch.rows[index].coupling = product(batch.jacobian, batch.response, row.span, partner)
    batch.rows[index].diagonal = wp.max(diagonal + row.compliance, _LEAST_DIAGONAL)


@inlined
def _has_few_rows(plan: Plan, work: Work, batch: Batch, world: int) -> bool:
    """Return whether a walk for each of a world's rows costs less than its maps."""
    most = most_walks(plan.worlds[world])
    if most <= 0:
        return False
    rows = work.row_counts[world].rows
    for row in range(work.row_counts[world].clamps[0]):
        rows -= int(is_distant(work, batch, listed_source(work, world, row)))
    return rows < most


@inlined
def add_world(
    plan: Plan, inputs: Inputs, carry: Carry, work: Work, batch: Batch, world: int
) -> None:
    """Add a world's rows to the batch, with their Z, d and bias."""
    counts = work.row_counts[world]
    first = batch.row_count
    world_slice = WorldSlice(
        world, batch.blocks, first, counts.clamps + wp.vec2i(first), first + counts.rows, 1, 0.0
    )
    batch.safe_change = wp.inf
    batch.walks = _has_few_rows(plan, work, batch, world)
    trees = plan.worlds[world].trees
    for tree in range(trees[0] + lane() // BLOCK, trees[1], wp.max(lane_count() // BLOCK, 1)):
        has_rows = counts.clamps[1] > 0 or work.is_touched[tree]
        if has_rows and not batch.walks and not is_skipped(inputs, carry, tree):
            map_tree(plan, carry, work, tree, batch.maps)
    sync()

    _add_joint_rows(plan, inputs, carry, work, batch, world_slice)
    sync()  # the joint rows' terms come first, as `basis` has room for no others
    for contact_index in range(counts.contacts[0] + lane(), counts.contacts[1], lane_count()):
        contact = work.contacts[contact_index]
        if contact.row < 0:
            continue
        if contact.may_be_soft or contact.is_elliptic or contact.has_belt:
            _add_unusual_rows(plan, inputs, carry, work, batch, world_slice, contact_index)
        else:
            _add_contact_rows(plan, inputs, carry, work, batch, world_slice, contact_index, True)
    sync()
    for seed in range(counts.contacts[0] + lane(), counts.contacts[1], lane_count()):
        if work.memberships[seed].seed == seed:
            _link_patch(work, batch, world_slice, seed)
    sync()
    if batch.pivots:
        eliminate(inputs, batch, world_slice)
    for index in range(world_slice.first + lane(), world_slice.end, lane_count()):
        if batch.rows[index].projection != Projection.IDLE:
            _set_diagonal(inputs, batch, index)

    world_slice.safe_change = batch.safe_change
    batch.slices[batch.worlds] = world_slice
    batch.worlds += 1
    batch.blocks += plan.worlds[world].blocks
    batch.row_count = world_slice.end
