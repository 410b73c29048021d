"""How far each row is from solved, at one velocity.

    r = d·|λ - project(λ - w/d)|

It is in m/s or rad/s. It is |w| for a bilateral row, and zero for an open contact with no load.
A pair shares one, with the larger of its two d.
"""

import warp as wp

from steelviz_solver.data.work import Law, Reading, Row, Work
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


@wp.func
def _box_residual(row: Row, w: float, bounds: wp.vec2) -> float:
    """The formula above, rearranged so that a large λ does not round a small w away."""
    least = row.diagonal * (row.impulse - bounds[1])
    most = row.diagonal * (row.impulse - bounds[0])
    return wp.where(wp.isnan(w), w, wp.abs(wp.clamp(w, least, most)))


@wp.func
def _disk_residual(row: Row, rim: Row, w: wp.vec2, radius: float) -> float:
    d = wp.max(row.diagonal, rim.diagonal)
    impulse = wp.vec2(row.impulse, rim.impulse)
    return d * wp.length(impulse - onto_disk(impulse - w / d, radius))


@inlined
def _read(work: Work, world: int, index: int, tracing: bool) -> Reading:
    row = work.rows[world, index]
    reading = Reading()
    if row.law == Law.IDLE:
        return reading
    w = row_velocity(work, world, row)
    reading.bound = row.upper
    if row.law == Law.CLAMP:
        reading.residual = wp.abs(w - wp.clamp(w, row.lower, row.upper))
        reading.unbiased = reading.residual
    elif row.law == Law.DISK:
        rim = work.rows[world, index + 1]
        pair = wp.vec2(w, row_velocity(work, world, rim))
        reading.bound = row.upper * patch_load(work, world, row.patch)
        reading.residual = _disk_residual(row, rim, pair, reading.bound)
        if tracing:
            first = work.sources[world, index].correction
            pair -= wp.vec2(first, work.sources[world, index + 1].correction)
            reading.unbiased = _disk_residual(row, rim, pair, reading.bound)
    else:
        bounds = wp.vec2(row.lower, row.upper)
        if row.law == Law.SPIN or row.law == Law.TORSION:
            reading.bound = spin_limit(work, world, row)
            bounds = wp.vec2(-reading.bound, reading.bound)
        reading.residual = _box_residual(row, w, bounds)
        if tracing:
            source = work.sources[world, index]
            is_open = source.kind == RowKind.CONTACT and source.error > 0.0
            unbiased = wp.where(is_open, w, w - source.correction)  # a gap is no error to correct
            reading.unbiased = _box_residual(row, unbiased, bounds)
    return reading


@inlined
def measure(work: Work, world: int, trace: wp.array3d[Reading], column: int) -> None:
    """Find every row's residual. Unless `column` is -1, that column of the trace gets them too."""
    if work.pivots:
        find_hidden_impulses(work, world)
    tracing = column >= 0 and column < trace.shape[2]
    worst = float(0.0)
    reading = Reading()
    for index in range(work.tallies[world].rows):
        if work.rows[world, index].law != Law.RIM:
            reading = _read(work, world, index, tracing)
        work.residuals[world, index] = reading.residual
        if reading.residual > worst or wp.isnan(reading.residual):
            worst = reading.residual
        if tracing:
            reading.impulse = whole_impulse(work, world, index)
            trace[world, index, column] = reading
    work.tallies[world].residual = worst
