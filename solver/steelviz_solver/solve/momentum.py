"""Nesterov momentum: sweep k starts from λ + (k - 1)/(k + 2) times the last change of λ.

k goes back to 1 when a sweep opposes that start (O'Donoghue and Candès, Adaptive Restart for
Accelerated Gradient Schemes, 2015).
"""

import warp as wp

from steelviz_solver.data.work import Law, Work
from steelviz_solver.solve.terms import set_impulse
from steelviz_solver.spatial import inlined


@inlined
def extrapolate(work: Work, world: int, sweep: int) -> None:
    weight = float(sweep - 1) / float(sweep + 2)
    for index in range(work.tallies[world].rows):
        row = work.rows[world, index]
        start = row.impulse
        if sweep > 1 and row.law != Law.IDLE and row.law != Law.CLAMP:
            start += weight * (row.impulse - work.momentum[world, index][0])
            if row.law == Law.BOX or row.law == Law.DRIVE:
                start = wp.clamp(start, row.lower, row.upper)
            set_impulse(work, world, index, row, start)
        work.momentum[world, index] = wp.vec2(row.impulse, start)


@inlined
def overshot(work: Work, world: int) -> bool:
    agreement = float(0.0)
    for index in range(work.tallies[world].rows):
        before = work.momentum[world, index]
        agreement += (work.rows[world, index].impulse - before[1]) * (before[1] - before[0])
    return agreement < 0.0
