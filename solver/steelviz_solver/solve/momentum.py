"""Nesterov momentum: sweep k starts from λ + (k - 1)/(k + 2) times the last change of λ.

k goes back to 1 when a sweep opposes that start (O'Donoghue and Candès, Adaptive Restart for
Accelerated Gradient Schemes, 2015).
"""

import warp as wp

from steelviz_solver.compiling import inlined
from steelviz_solver.data.batch import Batch, Law, Seat
from steelviz_solver.solve.terms import set_impulse


@inlined
def extrapolate(batch: Batch, seat: Seat) -> None:
    weight = float(seat.streak - 1) / float(seat.streak + 2)
    for index in range(seat.first, seat.end):
        row = batch.rows[index]
        start = row.impulse
        if seat.streak > 1 and row.law != Law.IDLE and row.law != Law.CLAMP:
            start += weight * (row.impulse - batch.momentum[index][0])
            if row.law == Law.BOX or row.law == Law.DRIVE:
                start = wp.clamp(start, row.lower, row.upper)
            set_impulse(batch, index, row, start)
        batch.momentum[index] = wp.vec2(row.impulse, start)


@inlined
def overshot(batch: Batch, seat: Seat) -> bool:
    agreement = float(0.0)
    for index in range(seat.first, seat.end):
        before = batch.momentum[index]
        agreement += (batch.rows[index].impulse - before[1]) * (before[1] - before[0])
    return agreement < 0.0
