"""Products of a row's terms with the velocity, and with another row's.

A row has at least one term, and a body on the ground has no more. So that is outside each loop.
"""

from typing import TypeAlias

import warp as wp

from steelviz_solver.compiling import inlined
from steelviz_solver.data.batch import Batch, Block, SweepRow, TermSpan

ARRIVED = 1e-6  # m: a gap that rounding alone can leave
_SHORT = 2  # terms

Terms: TypeAlias = wp.array[Block]


@wp.func
def _total(block: Block) -> float:
    return wp.dot(block, Block(1.0))


@wp.func
def _block_b(span: TermSpan, k: int) -> int:
    return k + (span.block_b - span.count_a)


@wp.func
def block_of(span: TermSpan, k: int) -> int:
    """Return the block that a row's k-th term multiplies."""
    return wp.where(k < span.count_a, span.block_a + k, _block_b(span, k))


@inlined
def add_to_velocity(terms: Terms, u: Terms, span: TermSpan, amount: float) -> None:
    """Add `amount` times a row's terms to u."""
    u[span.block_a] = u[span.block_a] + terms[span.term] * amount
    for k in range(1, span.count_a):
        u[span.block_a + k] = u[span.block_a + k] + terms[span.term + k] * amount
    for k in range(span.count_a, span.count):
        u[_block_b(span, k)] = u[_block_b(span, k)] + terms[span.term + k] * amount


@inlined
def product(left: Terms, right: Terms, span: TermSpan, right_term: int) -> float:
    """Return the dot product of two rows over the same blocks."""
    total = wp.cw_mul(left[span.term], right[right_term])
    for k in range(1, span.count):
        total += wp.cw_mul(left[span.term + k], right[right_term + k])
    return _total(total)


@inlined
def row_velocity(batch: Batch, row: SweepRow) -> float:
    """Return w = J·v + b + γ·λ, which is zero for a solved row that is off its bounds."""
    span = row.span
    total = wp.cw_mul(batch.jacobian[span.term], batch.u[span.block_a])
    for k in range(1, span.count_a):
        total += wp.cw_mul(batch.jacobian[span.term + k], batch.u[span.block_a + k])
    for k in range(span.count_a, span.count):
        total += wp.cw_mul(batch.jacobian[span.term + k], batch.u[_block_b(span, k)])
    return _total(total) + (row.bias + row.compliance * row.impulse)


@inlined
def pair_velocity(batch: Batch, row: SweepRow, partner: SweepRow) -> wp.vec2:
    """Return w for a disk's two rows, whose terms follow one another."""
    span = row.span
    first = wp.cw_mul(batch.jacobian[span.term], batch.u[span.block_a])
    second = wp.cw_mul(batch.jacobian[span.term + span.count], batch.u[span.block_a])
    for k in range(1, span.count):
        u = batch.u[block_of(span, k)]
        first += wp.cw_mul(batch.jacobian[span.term + k], u)
        second += wp.cw_mul(batch.jacobian[span.term + span.count + k], u)
    return wp.vec2(_total(first) + row.bias, _total(second) + partner.bias)


@inlined
def set_impulse(batch: Batch, index: int, row: SweepRow, impulse: float) -> None:
    """Give a row a new impulse, and apply the change. Only a long row at rest is skipped."""
    if row.span.count <= _SHORT or impulse != 0.0 or row.impulse != 0.0:
        batch.rows[index].impulse = impulse
        add_to_velocity(batch.response, batch.u, row.span, impulse - row.impulse)


@inlined
def _apply_pair(batch: Batch, span: TermSpan, k: int, block: int, change: wp.vec2) -> None:
    first = batch.response[span.term + k] * change[0]
    second = batch.response[span.term + span.count + k] * change[1]
    batch.u[block] = batch.u[block] + first + second


@inlined
def set_pair_impulse(batch: Batch, index: int, span: TermSpan, old: wp.vec2, new: wp.vec2) -> None:
    """Give a disk's two rows new impulses, and apply the change."""
    batch.rows[index].impulse = new[0]
    batch.rows[index + 1].impulse = new[1]
    _apply_pair(batch, span, 0, span.block_a, new - old)
    for k in range(1, span.count):
        _apply_pair(batch, span, k, block_of(span, k), new - old)


@inlined
def patch_load(batch: Batch, member: int) -> float:
    """Return the sum of λ + A·h round the ring of a patch's normal rows."""
    load = batch.rows[member].impulse - batch.rows[member].lower
    index = batch.rows[member].patch
    while index != member:
        load += batch.rows[index].impulse - batch.rows[index].lower
        index = batch.rows[index].patch
    return wp.max(load, 0.0)
