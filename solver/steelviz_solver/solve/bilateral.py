"""Pre-elimination: a loop's closures and mimics, B, are solved together before the sweep.

    S + R = Z_B·Z_Bᵀ + 1e-3·diag(S) + max(cfm, 1e-7) = C·Cᵀ        Q = C⁻¹·Z_B

    u  ← u - Qᵀ·C⁻¹·w_B        Yᵢ ← Zᵢ - Qᵀ·Q·Zᵢ for every other row

Q comes from Gram-Schmidt on the rows of Z_B, and below its diagonal Cₖⱼ = Qⱼ·Zₖ. So neither S nor
C is stored, and a loop can have any number of rows.
"""

import warp as wp

from steelviz_solver.data.given import Given
from steelviz_solver.data.work import Law, Pivot, Span, Work
from steelviz_solver.report import RowKind
from steelviz_solver.solve.terms import Terms, add_to_velocity, product, row_velocity
from steelviz_solver.spatial import inlined

_RELATIVE_SOFTNESS = 1e-3
_LEAST_SOFTNESS = 1e-7


@inlined
def _is_eliminated(work: Work, world: int, index: int) -> bool:
    return index < work.tallies[world].clamps[0] and work.pivots[world, index].root > 0.0


@wp.func
def _shared_term(row: Span, bilateral: Span) -> int:
    """Where a row's terms on a bilateral row's loop begin, or -1 where it has none."""
    if row.count_a > 0 and row.block_a == bilateral.block_a:
        return row.term
    if row.count_b > 0 and row.block_b == bilateral.block_a:
        return row.term + row.count_a
    return -1


@inlined
def _orthogonalize(work: Work, world: int, span: Span, before: int, out: Terms) -> float:
    """out ← Z - Qᵀ·Q·Z over the rows of Q ahead of `before`. Returns ‖Q·Z‖²."""
    for term in range(span.term, span.term + span.count_a + span.count_b):
        out[world, term] = work.jacobian[world, term]
    removed = float(0.0)
    for index in range(before):
        basis = work.rows[world, index].span
        shared = _shared_term(span, basis)
        if shared >= 0 and work.pivots[world, index].root > 0.0:
            along = product(work.basis, work.jacobian, world, basis, shared)
            removed += along * along
            for k in range(basis.count_a):
                part = work.basis[world, basis.term + k] * along
                out[world, shared + k] = out[world, shared + k] - part
    return removed


@wp.kernel
def factor_loops(given: Given, work: Work) -> None:
    world = wp.tid()
    tuning = given.tuning[0]
    for index in range(work.tallies[world].clamps[0]):
        source = work.sources[world, index]
        span = work.rows[world, index].span
        pivot = Pivot()
        mimic = source.kind == RowKind.MIMIC and tuning.bilateral_preelimination_include_mimics
        if (mimic or source.kind == RowKind.CLOSURE) and work.rows[world, index].law != Law.IDLE:
            own = product(work.jacobian, work.jacobian, world, span, span.term)
            softness = wp.max(tuning.cfm, _LEAST_SOFTNESS) * source.cfm_weight
            left = wp.max(own - _orthogonalize(work, world, span, index, work.basis), 0.0)
            pivot.root = wp.sqrt(left + _RELATIVE_SOFTNESS * own + softness)
            for term in range(span.term, span.term + span.count_a):
                work.basis[world, term] = work.basis[world, term] / pivot.root
        work.pivots[world, index] = pivot


@inlined
def correct_response(work: Work, world: int, index: int) -> None:
    before = wp.where(_is_eliminated(work, world, index), 0, work.tallies[world].clamps[0])
    _orthogonalize(work, world, work.rows[world, index].span, before, work.response)


@inlined
def project(work: Work, world: int) -> None:
    """Reading each w from the velocity so far is the forward substitution with C."""
    for index in range(work.tallies[world].clamps[0]):
        pivot = work.pivots[world, index]
        if pivot.root > 0.0:
            row = work.rows[world, index]
            amount = -row_velocity(work, world, row) / pivot.root
            add_to_velocity(work.basis, work.u, world, row.span, amount)
            work.pivots[world, index].projected = pivot.projected + amount


@inlined
def find_hidden_impulses(work: Work, world: int) -> None:
    """What the projections and the corrected responses pushed along Q, as impulses of B's rows."""
    tally = work.tallies[world]
    for index in range(tally.clamps[0] - 1, -1, -1):
        pivot = work.pivots[world, index]
        if pivot.root == 0.0:
            continue
        span = work.rows[world, index].span
        along = pivot.projected
        for other in range(tally.rows):
            shared = _shared_term(work.rows[world, other].span, span)
            impulse = work.rows[world, other].impulse
            if _is_eliminated(work, world, other):  # the back substitution with Cᵀ
                impulse = wp.where(other > index, work.pivots[world, other].impulse, 0.0)
            if shared >= 0 and impulse != 0.0:
                along -= impulse * product(work.basis, work.jacobian, world, span, shared)
        work.pivots[world, index].impulse = along / pivot.root


@inlined
def whole_impulse(work: Work, world: int, index: int) -> float:
    impulse = work.rows[world, index].impulse
    if work.pivots and _is_eliminated(work, world, index):
        impulse += work.pivots[world, index].impulse
    return impulse
