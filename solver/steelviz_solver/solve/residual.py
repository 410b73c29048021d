"""How far each row is from solved, at one velocity.

    r = d·|λ - project(λ - w/d)|

λ is the row's impulse, w its velocity error and d its denominator, as in `sweep`.
r is in m/s or rad/s. It is |w| for a bilateral row, and zero for an open contact with no load.
A pair shares one, with the larger of its two d.
A soft row's w holds its spring, so a sag leaves none.
"""

import warp as wp

from steelviz_solver.compiling import inlined
from steelviz_solver.data.batch import Batch, BiasTerms, Projection, SweepRow
from steelviz_solver.data.work import RowCounts, RowOutcome, TraceEntry
from steelviz_solver.kinds import RowKind
from steelviz_solver.lanes import from_lane, lane, lane_count, sync
from steelviz_solver.solve.bilateral import find_hidden_impulses, whole_impulse
from steelviz_solver.solve.disk import onto_disk
from steelviz_solver.solve.terms import pair_velocity, patch_load, row_velocity


@inlined
def _sliding_impulse(batch: Batch, member: int) -> float:
    total = float(0.0)
    index = int(member)
    while True:
        first = index + 1
        if first < batch.row_count and batch.bias_terms[first].kind == RowKind.FRICTION:
            total += wp.length(wp.vec2(batch.rows[first].impulse, batch.rows[first + 1].impulse))
        index = batch.rows[index].patch
        if index == member:
            break
    return total


@inlined
def spin_limit(batch: Batch, row: SweepRow) -> float:
    """Return the bound on a spin row's impulse, at the present load of its patch."""
    limit = row.upper * patch_load(batch, row.patch)
    if row.projection == Projection.TORSION:
        limit = wp.max(limit - row.lower * _sliding_impulse(batch, row.patch), 0.0)
    return limit


@wp.func
def _box_residual(row: SweepRow, w: float, bounds: wp.vec2) -> float:
    """Return r, in a form in which a large λ does not round a small w away."""
    least = row.diagonal * (row.impulse - bounds[1])
    most = row.diagonal * (row.impulse - bounds[0])
    return wp.abs(wp.where(w < least, least, wp.where(w > most, most, w)))  # a NaN stays


@wp.func
def _disk_residual(row: SweepRow, partner: SweepRow, w: wp.vec2, radius: float) -> float:
    d = wp.max(row.diagonal, partner.diagonal)
    impulse = wp.vec2(row.impulse, partner.impulse)
    return d * wp.length(impulse - onto_disk(impulse - w / d, radius))


@wp.func
def _position_bias(bias: BiasTerms) -> float:
    """Return the part of the bias that corrects an error, which an open gap is not."""
    return wp.where(bias.kind == RowKind.CONTACT and bias.error > 0.0, 0.0, bias.correction)


@inlined
def _read_pair(batch: Batch, index: int, row: SweepRow, tracing: bool) -> TraceEntry:
    partner = batch.rows[index + 1]
    pair = pair_velocity(batch, row, partner)
    reading = TraceEntry()
    reading.bound = row.upper * patch_load(batch, row.patch)
    reading.residual = _disk_residual(row, partner, pair, reading.bound)
    if tracing:
        pair -= wp.vec2(batch.bias_terms[index].correction, batch.bias_terms[index + 1].correction)
        reading.unbiased = _disk_residual(row, partner, pair, reading.bound)
    return reading


@inlined
def _read(batch: Batch, index: int, row: SweepRow, tracing: bool) -> TraceEntry:
    if row.projection == Projection.DISK:
        return _read_pair(batch, index, row, tracing)
    reading = TraceEntry()
    reading.bound = row.upper
    w = row_velocity(batch, row)
    if row.projection == Projection.CLAMP:
        reading.residual = wp.abs(w - wp.clamp(w, row.lower, row.upper))
        reading.unbiased = reading.residual
        return reading
    bounds = wp.vec2(row.lower, row.upper)
    if row.projection == Projection.SPIN or row.projection == Projection.TORSION:
        reading.bound = spin_limit(batch, row)
        bounds = wp.vec2(-reading.bound, reading.bound)
    reading.residual = _box_residual(row, w, bounds)
    if tracing:
        reading.unbiased = _box_residual(row, w - _position_bias(batch.bias_terms[index]), bounds)
    return reading


@wp.func
def _outcome(row: SweepRow, bias: BiasTerms, reading: TraceEntry) -> RowOutcome:
    if row.projection == Projection.IDLE and not bias.is_distant:
        idle = RowOutcome()
        idle.compliance = row.compliance
        idle.lower = row.lower
        idle.upper = row.upper
        return idle
    follows_load = row.projection >= Projection.DISK and row.projection <= Projection.TORSION
    return RowOutcome(
        reading.impulse,
        reading.residual,
        bias.target + bias.correction,
        _position_bias(bias),
        row.compliance,
        row.diagonal,
        wp.where(follows_load, -reading.bound, row.lower),
        reading.bound,
        bias.is_soft,
        bias.is_distant,
    )


@wp.func
def _worse(one: float, other: float) -> float:
    """Return the larger residual. A NaN is the worst."""
    return wp.where(not other <= one and one >= 0.0, other, one)


@wp.func(inline=False)  # one copy, so that a trace ends on the very bits of the outcome
def measure(
    batch: wp.ref[Batch],
    outcomes: wp.array[RowOutcome],
    row_counts: wp.array[RowCounts],
    trace: wp.array3d[TraceEntry],
    column: int,
) -> None:
    """Find every row's residual: for a column of the trace or, if that is -1, for its outcome."""
    tracing = column >= 0 and column < trace.shape[2]
    for at in range(batch.worlds):
        world_slice = batch.slices[at]
        if batch.pivots and lane() == 0:
            find_hidden_impulses(batch, world_slice)
        sync()
        first = row_counts[world_slice.world].first_outcome - world_slice.first
        worst = float(0.0)
        reading = TraceEntry()
        for index in range(world_slice.first + lane(), world_slice.end, lane_count()):
            row = batch.rows[index]
            if row.projection == Projection.ELIMINATED:
                row.impulse = whole_impulse(batch, world_slice, index)
            if row.projection == Projection.IDLE:
                reading = TraceEntry()
                reading.bound = wp.where(batch.bias_terms[index].is_distant, row.upper, 0.0)
            elif row.projection != Projection.DISK_PARTNER:
                reading = _read(batch, index, row, tracing)
            elif lane_count() > 1:  # another lane has the first row of this pair
                reading = _read_pair(batch, index - 1, batch.rows[index - 1], tracing)
            reading.impulse = whole_impulse(batch, world_slice, index)
            if tracing:
                trace[world_slice.world, index - world_slice.first, column] = reading
            elif column < 0:
                outcomes[first + index] = _outcome(row, batch.bias_terms[index], reading)
                worst = _worse(worst, reading.residual)
        distance = lane_count() // 2
        while distance > 0:
            worst = _worse(worst, from_lane(worst, lane() ^ distance))
            distance = distance // 2
        row_counts[world_slice.world].residual = worst
        sync()
