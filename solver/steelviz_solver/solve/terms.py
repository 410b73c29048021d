"""Products of a row's terms with the velocity, and with another row's."""

from typing import TypeAlias

import warp as wp

from steelviz_solver.data.work import Row, Span, Work
from steelviz_solver.spatial import inlined

ARRIVED = 1e-6  # m: a gap that rounding alone can leave

Terms: TypeAlias = wp.array2d[wp.spatial_vector]


@inlined
def dot_velocity(terms: Terms, u: wp.array[wp.spatial_vector], world: int, span: Span) -> float:
    total = wp.spatial_vector()
    for k in range(span.count_a):
        total += wp.cw_mul(terms[world, span.term + k], u[span.block_a + k])
    for k in range(span.count_b):
        total += wp.cw_mul(terms[world, span.term + span.count_a + k], u[span.block_b + k])
    return (total[0] + total[1]) + (total[2] + total[3]) + (total[4] + total[5])


@inlined
def add_to_velocity(
    terms: Terms, u: wp.array[wp.spatial_vector], world: int, span: Span, amount: float
) -> None:
    for k in range(span.count_a):
        block = span.block_a + k
        u[block] = u[block] + terms[world, span.term + k] * amount
    for k in range(span.count_b):
        block = span.block_b + k
        u[block] = u[block] + terms[world, span.term + span.count_a + k] * amount


@inlined
def product(left: Terms, right: Terms, world: int, span: Span, right_term: int) -> float:
    """Of two rows over the same blocks."""
    total = float(0.0)
    for k in range(span.count_a + span.count_b):
        total += wp.dot(left[world, span.term + k], right[world, right_term + k])
    return total


@inlined
def row_velocity(work: Work, world: int, row: Row) -> float:
    """w = J·v + b + γ·λ, which a solved row that is off its bounds has at zero."""
    speed = dot_velocity(work.jacobian, work.u, world, row.span)
    return speed + (row.bias + row.compliance * row.impulse)


@inlined
def set_impulse(work: Work, world: int, index: int, row: Row, impulse: float) -> None:
    if impulse != row.impulse:
        work.rows[world, index].impulse = impulse
        add_to_velocity(work.response, work.u, world, row.span, impulse - row.impulse)


@inlined
def patch_load(work: Work, world: int, member: int) -> float:
    """The sum of λ + A·h round the ring of a patch's normal rows."""
    load = work.rows[world, member].impulse - work.rows[world, member].lower
    index = work.rows[world, member].patch
    while index != member:
        load += work.rows[world, index].impulse - work.rows[world, index].lower
        index = work.rows[world, index].patch
    return wp.max(load, 0.0)
