"""A row's next impulse, from its velocity error w. `sweep` has the formula."""

import warp as wp

from steelviz_solver.compiling import inlined
from steelviz_solver.data.batch import Batch, Projection, SweepRow
from steelviz_solver.solve.disk import onto_disk, solve_disk
from steelviz_solver.solve.residual import spin_limit


@wp.func
def _within_bounds(row: SweepRow, impulse: float) -> float:
    """Do as `wp.clamp`, in fewer instructions."""
    raised = wp.where(impulse > row.lower, impulse, row.lower)
    return wp.where(raised < row.upper, raised, row.upper)


@inlined
def next_impulse(
    batch: Batch, row: SweepRow, w: float, relaxation: float, friction_scale: float
) -> float:
    """Solve one row. `friction_scale` is 1, or 0 in the iterations that leave friction out."""
    impulse = row.impulse - relaxation / row.diagonal * w
    if row.projection == Projection.BOX:
        impulse = _within_bounds(row, impulse)
    elif row.projection == Projection.DRIVE:
        impulse = _within_bounds(row, row.impulse - w / row.diagonal)
    elif row.projection == Projection.CLAMP:
        impulse = row.impulse - (w - wp.clamp(w, row.lower, row.upper)) / row.diagonal
    else:
        limit = friction_scale * spin_limit(batch, row)
        impulse = wp.clamp(impulse, -limit, limit)
    return impulse


@wp.func
def next_pair_impulse(
    row: SweepRow, partner: SweepRow, w: wp.vec2, radius: float, relaxation: float
) -> wp.vec2:
    """Solve the two rows of a disk whose radius is above zero."""
    impulse = wp.vec2(row.impulse, partner.impulse)
    best = solve_disk(wp.vec3(row.diagonal, partner.diagonal, row.coupling), impulse, w, radius)
    return onto_disk(impulse + relaxation * (best - impulse), radius)
