"""How far each row is from solved, at one velocity.

    r = d·|λ - project(λ - w/d)|

It is in m/s or rad/s. It is |w| for a bilateral row, and zero for an open contact with no load.
A pair shares one, with the larger of its two d.
"""

import warp as wp

from steelviz_solver.compiling import inlined
from steelviz_solver.data.batch import Aim, Batch, Law, Row
from steelviz_solver.data.work import Outcome, Reading, Tally
from steelviz_solver.kinds import RowKind
from steelviz_solver.solve.bilateral import find_hidden_impulses, whole_impulse
from steelviz_solver.solve.disk import onto_disk
from steelviz_solver.solve.terms import pair_velocity, patch_load, row_velocity


@inlined
def _sliding_impulse(batch: Batch, member: int) -> float:
    total = float(0.0)
    index = int(member)
    while True:
        first = index + 1
        if first < batch.row_count and batch.aims[first].kind == RowKind.FRICTION:
            total += wp.length(wp.vec2(batch.rows[first].impulse, batch.rows[first + 1].impulse))
        index = batch.rows[index].patch
        if index == member:
            break
    return total


@inlined
def spin_limit(batch: Batch, row: Row) -> float:
    limit = row.upper * patch_load(batch, row.patch)
    if row.law == Law.TORSION:
        limit = wp.max(limit - row.lower * _sliding_impulse(batch, row.patch), 0.0)
    return limit


@wp.func
def _box_residual(row: Row, w: float, bounds: wp.vec2) -> float:
    """The formula above, rearranged so that a large λ does not round a small w away."""
    least = row.diagonal * (row.impulse - bounds[1])
    most = row.diagonal * (row.impulse - bounds[0])
    return wp.abs(wp.where(w < least, least, wp.where(w > most, most, w)))  # a NaN stays


@wp.func
def _disk_residual(row: Row, rim: Row, w: wp.vec2, radius: float) -> float:
    d = wp.max(row.diagonal, rim.diagonal)
    impulse = wp.vec2(row.impulse, rim.impulse)
    return d * wp.length(impulse - onto_disk(impulse - w / d, radius))


@wp.func
def _position_bias(aim: Aim) -> float:
    """A contact's gap is no error to correct."""
    return wp.where(aim.kind == RowKind.CONTACT and aim.error > 0.0, 0.0, aim.correction)


@inlined
def _read(batch: Batch, index: int, row: Row, tracing: bool) -> Reading:
    reading = Reading()
    reading.bound = row.upper
    if row.law == Law.DISK:
        rim = batch.rows[index + 1]
        pair = pair_velocity(batch, row, rim)
        reading.bound = row.upper * patch_load(batch, row.patch)
        reading.residual = _disk_residual(row, rim, pair, reading.bound)
        if tracing:
            pair -= wp.vec2(batch.aims[index].correction, batch.aims[index + 1].correction)
            reading.unbiased = _disk_residual(row, rim, pair, reading.bound)
        return reading

    w = row_velocity(batch, row)
    if row.law == Law.CLAMP:
        reading.residual = wp.abs(w - wp.clamp(w, row.lower, row.upper))
        reading.unbiased = reading.residual
        return reading
    bounds = wp.vec2(row.lower, row.upper)
    if row.law == Law.SPIN or row.law == Law.TORSION:
        reading.bound = spin_limit(batch, row)
        bounds = wp.vec2(-reading.bound, reading.bound)
    reading.residual = _box_residual(row, w, bounds)
    if tracing:
        reading.unbiased = _box_residual(row, w - _position_bias(batch.aims[index]), bounds)
    return reading


@wp.func
def _outcome(row: Row, aim: Aim, reading: Reading) -> Outcome:
    if row.law == Law.IDLE:
        return Outcome(0.0, 0.0, 0.0, 0.0, row.compliance, 0.0, row.lower, row.upper)
    follows_load = row.law >= Law.DISK and row.law <= Law.TORSION
    return Outcome(
        reading.impulse,
        reading.residual,
        aim.target + aim.correction,
        _position_bias(aim),
        row.compliance,
        row.diagonal,
        wp.where(follows_load, -reading.bound, row.lower),
        reading.bound,
    )


@wp.func(inline=False)  # one copy, so that a trace ends on the very bits of the outcome
def measure(
    batch: wp.ref[Batch],
    outcomes: wp.array[Outcome],
    tallies: wp.array[Tally],
    trace: wp.array3d[Reading],
    column: int,
) -> None:
    """Find every row's residual: for a column of the trace or, if that is -1, for its outcome."""
    tracing = column >= 0 and column < trace.shape[2]
    for at in range(batch.worlds):
        seat = batch.seats[at]
        if batch.pivots:
            find_hidden_impulses(batch, seat)
        first = tallies[seat.world].first_outcome - seat.first
        worst = float(0.0)
        reading = Reading()
        for index in range(seat.first, seat.end):
            row = batch.rows[index]
            if row.law == Law.IDLE:
                reading = Reading()
            elif row.law != Law.RIM:
                reading = _read(batch, index, row, tracing)
            reading.impulse = whole_impulse(batch, seat, index)
            if tracing:
                trace[seat.world, index - seat.first, column] = reading
            elif column < 0:
                outcomes[first + index] = _outcome(row, batch.aims[index], reading)
                if not reading.residual <= worst and worst >= 0.0:  # a NaN is the worst
                    worst = reading.residual
        tallies[seat.world].residual = worst
