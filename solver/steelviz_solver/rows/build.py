"""Lists each world's rows, kind by kind. One thread does a world, so the order always repeats."""

import warp as wp

from steelviz_solver.compiling import inlined
from steelviz_solver.contacts.touches import responds
from steelviz_solver.data.carry import Carry, Marks
from steelviz_solver.data.given import Given
from steelviz_solver.data.plan import Plan
from steelviz_solver.data.work import OUTCOMES, Tally, Work
from steelviz_solver.rows.contacts import add_contacts
from steelviz_solver.rows.row import body_at, end_count, end_of
from steelviz_solver.rows.table import add_joint_rows, add_speed_limits


@wp.func
def _raised(old: Marks, tally: Tally, capacity: wp.vec2i) -> Marks:
    excess = wp.max(tally.needed - capacity, wp.vec2i())
    return Marks(
        wp.max(old.kept, tally.kept),
        wp.max(old.needed, tally.needed),
        wp.max(old.dropped_contact_rows, tally.dropped_contact_rows),
        wp.max(old.excess, excess),
        old.overflowing_steps + wp.min(excess, wp.vec2i(1, 1)),
        wp.max(excess) > 0,
    )


@inlined
def _loop_of(plan: Plan, body: int) -> int:
    """A number that the trees share which closures and mimics tie together."""
    return plan.reaches[plan.body_slot[body]].loop_blocks[0]


@inlined
def _keep_awake(plan: Plan, given: Given, carry: Carry, work: Work, world: int, row: int) -> None:
    """Islands know of contacts, closures and mimics. Trees that any other row joins stay awake."""
    source = work.sources[world, row]
    first = int(-1)
    for index in range(end_count(source)):
        body = body_at(plan, end_of(work, world, source, index))
        if not responds(given, body):
            continue
        if first < 0:
            first = body
        elif _loop_of(plan, body) != _loop_of(plan, first):
            carry.clocks[plan.body_tree[first]].quiet_time = -given.h
            carry.clocks[plan.body_tree[body]].quiet_time = -given.h


@wp.kernel
def list_rows(plan: Plan, given: Given, carry: Carry, work: Work) -> None:
    world = wp.tid()
    fresh = Tally()
    fresh.touches = work.tallies[world].touches
    work.tallies[world] = fresh

    add_joint_rows(plan, given, carry, work, world)
    first_clamp = work.tallies[world].rows  # clamps get room before contacts, and are swept after
    if work.islands:
        for row in range(first_clamp):
            _keep_awake(plan, given, carry, work, world, row)
    add_speed_limits(plan, given, carry, work, world)
    work.tallies[world].clamps = wp.vec2i(first_clamp, work.tallies[world].rows)
    add_contacts(plan, given, carry, work, world)
    rows = work.tallies[world].rows
    work.tallies[world].first_outcome = wp.atomic_add(work.counts, OUTCOMES, rows)

    marks = _raised(carry.marks[world], work.tallies[world], work.capacity)
    carry.marks[world] = marks
    overflows = marks.overflowing and given.tuning[0].warn_constraint_overflow
    if overflows and wp.atomic_exch(carry.warned, 0, 1) == 0:
        wp.printf("Steel dropped rows in world %d; check_constraint_capacity() says more.\n", world)
