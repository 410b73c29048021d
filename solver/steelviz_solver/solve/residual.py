"""How far each row is from solved, at one velocity.

    r = d·|λ - project(λ - w/d)|

It is in m/s or rad/s. It is |w| for a bilateral row, and zero for an open contact with no load.
A pair shares one, with the larger of its two d.
"""

import warp as wp

from steelviz_solver.data.work import Law, Row, Work
from steelviz_solver.report import RowKind
from steelviz_solver.solve.bilateral import find_hidden_impulses, whole_impulse
from steelviz_solver.solve.disk import onto_disk
from steelviz_solver.solve.terms import patch_load, row_velocity
from steelviz_solver.spatial import inlined


@inlined
def _sliding_impulse(work: Work, world: int, member: int) -> float:
    total = float(0.0)
    index = int(member)
    while True:
        first = index + 1
        if first < work.tallies[world].rows and work.sources[world, first].kind == RowKind.FRICTION:
            pair = wp.vec2(work.rows[world, first].impulse, work.rows[world, first + 1].impulse)
            total += wp.length(pair)
        index = work.rows[world, index].patch
        if index == member:
            break
    return total


@inlined
def spin_limit(work: Work, world: int, row: Row) -> float:
    limit = row.upper * patch_load(work, world, row.patch)
    if row.law == Law.TORSION:
        limit = wp.max(limit - row.lower * _sliding_impulse(work, world, row.patch), 0.0)
    return limit


@inlined
def _residual(work: Work, world: int, index: int) -> float:
    row = work.rows[world, index]
    if row.law == Law.IDLE:
        return 0.0
    if row.law == Law.RIM:
        return work.residuals[world, index - 1]
    w = row_velocity(work, world, row)
    if row.law == Law.CLAMP:
        return wp.abs(w - wp.clamp(w, row.lower, row.upper))
    if row.law == Law.DISK:
        rim = work.rows[world, index + 1]
        d = wp.max(row.diagonal, rim.diagonal)
        impulse = wp.vec2(row.impulse, rim.impulse)
        velocity = wp.vec2(w, row_velocity(work, world, rim))
        radius = row.upper * patch_load(work, world, row.patch)
        return d * wp.length(impulse - onto_disk(impulse - velocity / d, radius))
    bounds = wp.vec2(row.lower, row.upper)
    if row.law == Law.SPIN or row.law == Law.TORSION:
        bounds = wp.vec2(-1.0, 1.0) * spin_limit(work, world, row)
    # The formula above, rearranged so that a large λ does not round a small w away.
    least = row.diagonal * (row.impulse - bounds[1])
    most = row.diagonal * (row.impulse - bounds[0])
    return wp.where(wp.isnan(w), w, wp.abs(wp.clamp(w, least, most)))


@inlined
def measure(work: Work, world: int, trace: wp.array3d[wp.vec2], column: int) -> None:
    """Find every row's residual, and write it beside its impulse in a column of the trace."""
    if work.pivots:
        find_hidden_impulses(work, world)
    worst = float(0.0)
    for index in range(work.tallies[world].rows):
        residual = _residual(work, world, index)
        work.residuals[world, index] = residual
        if residual > worst or wp.isnan(residual):
            worst = residual
        if column >= 0 and column < trace.shape[2]:
            trace[world, index, column] = wp.vec2(whole_impulse(work, world, index), residual)
    work.tallies[world].residual = worst
