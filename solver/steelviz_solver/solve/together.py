"""One sweep by the 32 lanes of a GPU's warp.

Eight lanes share a row: each takes one DOF of every block, so their loads lie side by side. The
four such groups take four rows of one level, which share no tree. The rows are visited in the
serial sweep's order, and their sums are added up in its order too.
"""

import warp as wp

from steelviz_solver.compiling import inlined
from steelviz_solver.data.batch import Batch, Projection, SweepRow
from steelviz_solver.data.plan import BLOCK
from steelviz_solver.lanes import from_lane, lane, lane_count, sync
from steelviz_solver.solve.projection import next_impulse, next_pair_impulse
from steelviz_solver.solve.terms import Terms, block_of, patch_load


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
def _visit(batch: Batch, index: int, relaxation: float, friction_scale: float) -> None:
    """Solve one row in each group. `index` is -1 in a group that has none."""
    u = _own_floats(batch.u)
    jacobian = _own_floats(batch.jacobian)
    response = _own_floats(batch.response)
    row = SweepRow()
    partner = SweepRow()
    if index >= 0:
        row = batch.rows[index]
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
    elif index >= 0:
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


@inlined
def visit_together(batch: Batch, visits: int, relaxation: float, friction_scale: float) -> None:
    """Visit the rows that `order_visits` has listed, level by level."""
    level = int(0)
    first = int(0)
    while first < visits:
        end = wp.min(batch.widths[level], first + lane_count() // BLOCK)
        visit = first + lane() // BLOCK
        index = int(-1)
        if visit < end:
            index = batch.visits[visit]
        _visit(batch, index, relaxation, friction_scale)
        if end == batch.widths[level]:
            level += 1
        first = end
