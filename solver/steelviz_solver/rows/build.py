"""Lists each world's rows, kind by kind. One thread does a world, so the order always repeats."""

import warp as wp

from steelviz_solver.compiling import inlined
from steelviz_solver.contacts.gather import responds
from steelviz_solver.data.carry import Carry, Watermarks
from steelviz_solver.data.inputs import Inputs
from steelviz_solver.data.plan import Plan
from steelviz_solver.data.work import OUTCOMES, RowCounts, Work
from steelviz_solver.rows.contacts import add_contacts
from steelviz_solver.rows.row import body_at, end_count, end_of, listed_source
from steelviz_solver.rows.table import add_joint_rows, add_speed_limits


@wp.func
def _updated_watermarks(old: Watermarks, counts: RowCounts, capacity: wp.vec2i) -> Watermarks:
    excess = wp.max(counts.needed - capacity, wp.vec2i())
    return Watermarks(
        wp.max(old.kept, counts.kept),
        wp.max(old.needed, counts.needed),
        wp.max(old.dropped_contact_rows, counts.dropped_contact_rows),
        wp.max(old.excess, excess),
        old.overflowing_steps + wp.min(excess, wp.vec2i(1, 1)),
        wp.max(excess) > 0,
    )


@inlined
def _loop_of(plan: Plan, body: int) -> int:
    """Return a number that all trees share which closures and mimics tie together."""
    return plan.slot_blocks[plan.body_slot[body]].loop_blocks[0]


@inlined
def _keep_awake(plan: Plan, inputs: Inputs, carry: Carry, work: Work, world: int, row: int) -> None:
    """Keep awake the trees that a row joins, unless it is of a kind that islands know of."""
    source = listed_source(work, world, row)
    first = int(-1)
    for index in range(end_count(source)):
        body = body_at(plan, end_of(work, world, source, index))
        if not responds(inputs, body):
            continue
        if first < 0:
            first = body
        elif _loop_of(plan, body) != _loop_of(plan, first):
            carry.counters[plan.body_tree[first]].quiet_time = -inputs.h
            carry.counters[plan.body_tree[body]].quiet_time = -inputs.h


@inlined
def list_rows(plan: Plan, inputs: Inputs, carry: Carry, work: Work, world: int) -> None:
    """Add a world's rows to the list that has been begun, and update its watermarks."""
    add_joint_rows(plan, inputs, carry, work, world)
    first_clamp = work.row_counts[
        world
    ].rows  # clamps get room before contacts, and are swept after
    if work.islands:
        for row in range(first_clamp):
            _keep_awake(plan, inputs, carry, work, world, row)
    add_speed_limits(plan, inputs, carry, work, world)
    work.row_counts[world].clamps = wp.vec2i(first_clamp, work.row_counts[world].rows)
    add_contacts(plan, inputs, carry, work, world)
    rows = work.row_counts[world].rows
    work.row_counts[world].first_outcome = wp.atomic_add(work.counts, OUTCOMES, rows)

    watermarks = _updated_watermarks(carry.watermarks[world], work.row_counts[world], work.capacity)
    carry.watermarks[world] = watermarks
    overflows = watermarks.overflowing and inputs.tuning[0].warn_constraint_overflow
    if overflows and wp.atomic_or(carry.warned, 0, 1) == 0:
        wp.printf("Steel dropped rows in world %d; check_constraint_capacity() says more.\n", world)
