"""Lists each world's rows, kind by kind. One thread does a world, so the order always repeats."""

import warp as wp

from steelviz_solver.data.carry import Carry, Marks
from steelviz_solver.data.given import Given
from steelviz_solver.data.plan import Plan
from steelviz_solver.data.work import OUTCOMES, Tally, Work
from steelviz_solver.rows.contacts import add_contacts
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


@wp.kernel
def list_rows(plan: Plan, given: Given, carry: Carry, work: Work) -> None:
    world = wp.tid()
    fresh = Tally()
    fresh.touches = work.tallies[world].touches
    work.tallies[world] = fresh

    add_joint_rows(plan, given, carry, work, world)
    first_clamp = work.tallies[world].rows  # clamps get room before contacts, and are swept after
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
