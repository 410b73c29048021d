"""One sweep by the 32 lanes of a GPU's warp.

Eight lanes share a row: each takes one DOF of every block, so their loads lie side by side. The
four such groups take four rows of one level, which share no tree. The rows are visited in the
serial sweep's order, and their sums are added up in its order too.
Most limits and many contacts are open, and a visit leaves them so. Where several come in a run,
each lane tries one, and the sweep goes on at the first that would take an impulse.
"""

import warp as wp

from steelviz_solver.compiling import inlined
from steelviz_solver.data.batch import Batch, Projection, SweepRow
from steelviz_solver.data.plan import BLOCK
from steelviz_solver.lanes import from_lane, lane, lane_count, leading_lanes, sync
from steelviz_solver.solve.projection import next_impulse, next_pair_impulse
from steelviz_solver.solve.terms import Terms, block_of, patch_load, row_velocity


@wp.func
def _own_floats(terms: Terms) -> wp.array[float]:
    """Return the blocks as floats, of which entry `BLOCK`·k is this lane's in block k."""
    first = terms.ptr + wp.uint64(4 * (lane() % BLOCK))
    return wp.array(ptr=first, shape=(BLOCK * len(terms),), dtype=float)


@wp.func
def _sum_in_group(part: wp.vec2) -> wp.vec2:
    total = wp.vec2(part)
    for halving in range(1, 4):
        other = lane() ^ (BLOCK >> halving)
        total += wp.vec2(from_lane(total[0], other), from_lane(total[1], other))
    return total


@inlined
def _visit(
    batch: Batch, index: int, row: SweepRow, relaxation: float, friction_scale: float
) -> None:
    """Solve one row in each group. A group that has none gets an idle row."""
    u = _own_floats(batch.u)
    jacobian = _own_floats(batch.jacobian)
    response = _own_floats(batch.response)
    partner = SweepRow()
    is_pair = row.projection == Projection.DISK
    if is_pair:
        partner = batch.rows[index + 1]
    span = row.span
    second = span.term + wp.where(is_pair, span.count, 0)

    part = wp.vec2()
    for k in range(span.count):
        terms = wp.vec2(jacobian[BLOCK * (span.term + k)], jacobian[BLOCK * (second + k)])
        part += terms * u[BLOCK * block_of(span, k)]
    sync()  # all have read the old impulses
    speed = _sum_in_group(part)

    impulse = wp.vec2()
    if is_pair:
        radius = friction_scale * row.upper * patch_load(batch, row.patch)
        if radius > 0.0:
            w = speed + wp.vec2(row.bias, partner.bias)
            impulse = next_pair_impulse(row, partner, w, radius, relaxation)
        batch.rows[index + 1].impulse = impulse[1]
    elif row.projection != Projection.IDLE:
        error = speed[0] + (row.bias + row.compliance * row.impulse)
        impulse[0] = next_impulse(batch, row, error, relaxation, friction_scale)

    change = impulse - wp.vec2(row.impulse, partner.impulse)
    if change[0] != 0.0 or change[1] != 0.0:
        batch.rows[index].impulse = impulse[0]
        for k in range(span.count):
            at = BLOCK * block_of(span, k)
            moved = u[at] + response[BLOCK * (span.term + k)] * change[0]
            u[at] = moved + response[BLOCK * (second + k)] * change[1]
    sync()


@wp.func
def _is_open(row: SweepRow) -> bool:
    """Return whether a one-sided row has no impulse, and would need none in free motion."""
    is_one_sided = row.projection == Projection.BOX and row.lower == 0.0
    return is_one_sided and row.impulse == 0.0 and row.bias > 0.0


@inlined
def _open_visits(batch: Batch, first: int, visits: int) -> int:
    """Return how many visits in a run, from `first` on, would change nothing."""
    stays_open = bool(False)
    if first + lane() < visits:
        row = batch.rows[batch.visits[first + lane()]]
        stays_open = _is_open(row) and row_velocity(batch, row) >= 0.0
    return leading_lanes(stays_open)


@inlined
def visit_together(batch: Batch, visits: int, relaxation: float, friction_scale: float) -> None:
    """Visit the rows that `order_visits` has listed, level by level."""
    first = int(0)
    while first < visits:
        visit = first + lane() // BLOCK
        index = batch.visits[wp.min(visit, visits - 1)]
        row = batch.rows[index]
        done = int(0)
        if leading_lanes(_is_open(row)) == lane_count():
            done = _open_visits(batch, first, visits)
        if done == 0:
            level = from_lane(float(row.level), 0)
            done = leading_lanes(visit < visits and float(row.level) == level) // BLOCK
            if visit >= first + done:
                row = SweepRow()
            _visit(batch, index, row, relaxation, friction_scale)
        first += done
