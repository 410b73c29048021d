"""Nesterov momentum: sweep k starts from λ + (k - 1)/(k + 2) times the last change of λ.

λ is a row's impulse.
k goes back to 1 when a sweep opposes that start (O'Donoghue and Candès, Adaptive Restart for
Accelerated Gradient Schemes, 2015).
"""

import warp as wp

from steelviz_solver.compiling import inlined
from steelviz_solver.data.batch import Batch, Projection, WorldSlice
from steelviz_solver.solve.terms import set_impulse


@inlined
def extrapolate(batch: Batch, world_slice: WorldSlice) -> None:
    """Move a world's impulses further along their last change."""
    weight = float(world_slice.streak - 1) / float(world_slice.streak + 2)
    for index in range(world_slice.first, world_slice.end):
        row = batch.rows[index]
        start = row.impulse
        if (
            world_slice.streak > 1
            and row.projection != Projection.IDLE
            and row.projection != Projection.CLAMP
        ):
            start += weight * (row.impulse - batch.momentum[index][0])
            if row.projection == Projection.BOX or row.projection == Projection.DRIVE:
                start = wp.clamp(start, row.lower, row.upper)
            set_impulse(batch, index, row, start)
        batch.momentum[index] = wp.vec2(row.impulse, start)


@inlined
def overshot(batch: Batch, world_slice: WorldSlice) -> bool:
    """Return whether the last sweep went against the extrapolation that it started from."""
    agreement = float(0.0)
    for index in range(world_slice.first, world_slice.end):
        before = batch.momentum[index]
        agreement += (batch.rows[index].impulse - before[1]) * (before[1] - before[0])
    return agreement < 0.0
