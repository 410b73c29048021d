"""Pre-elimination: a loop's closures and mimics, B, are solved together before the sweep.

    S + R = Z_B·Z_Bᵀ + 1e-3·diag(S) + max(cfm, 1e-7) = C·Cᵀ        Q = C⁻¹·Z_B

    u  ← u - Qᵀ·C⁻¹·w_B        Yᵢ ← Zᵢ - Qᵀ·Q·Zᵢ for every other row

Z is a row's whitened Jacobian, Y its response, w its velocity error, and u the whitened velocity.
Q comes from Gram-Schmidt on the rows of Z_B, and below its diagonal Cₖⱼ = Qⱼ·Zₖ. So neither S nor
C is stored, and a loop can have any number of rows.
A soft row has its compliance γ for R. That solves it exactly, so the sweep passes it by.
"""

import warp as wp

from steelviz_solver.compiling import inlined
from steelviz_solver.data.batch import Batch, Pivot, Projection, TermSpan, WorldSlice
from steelviz_solver.data.inputs import Inputs
from steelviz_solver.kinds import EQUALITIES, RowKind
from steelviz_solver.lanes import lane, lane_count, sync
from steelviz_solver.solve.terms import Terms, add_to_velocity, product, row_velocity

_EQUALITY_BITS = sum(1 << kind for kind in EQUALITIES)
_RELATIVE_SOFTNESS = 1e-3
_LEAST_SOFTNESS = 1e-7
_ROUNDING = 1e-6


@inlined
def _is_eliminated(batch: Batch, world_slice: WorldSlice, index: int) -> bool:
    return index < world_slice.clamps[0] and batch.pivots[index].root > 0.0


@wp.func
def _shared_term(row: TermSpan, bilateral: TermSpan) -> int:
    """Return where a row's terms on a bilateral row's loop begin, or -1 if it has none."""
    if row.block_a <= bilateral.block_a and bilateral.block_a < row.block_a + row.count_a:
        return row.term + bilateral.block_a - row.block_a
    if row.count > row.count_a and row.block_b == bilateral.block_a:
        return row.term + row.count_a
    return -1


@inlined
def _orthogonalize(batch: Batch, span: TermSpan, rows: wp.vec2i, out: Terms) -> float:
    """Write Z - Qᵀ·Q·Z over these rows of Q to `out`, and return ‖Q·Z‖²."""
    for term in range(span.term, span.term + span.count):
        out[term] = batch.jacobian[term]
    removed = float(0.0)
    for index in range(rows[0], rows[1]):
        basis = batch.rows[index].span
        shared = _shared_term(span, basis)
        if shared >= 0 and batch.pivots[index].root > 0.0:
            along = product(batch.basis, batch.jacobian, basis, shared)
            removed += along * along
            for k in range(basis.count):
                out[shared + k] = out[shared + k] - batch.basis[basis.term + k] * along
    return removed


@inlined
def _find_basis(inputs: Inputs, batch: Batch, world_slice: WorldSlice) -> None:
    tuning = inputs.tuning[0]
    for index in range(world_slice.first, world_slice.clamps[0]):
        bias = batch.bias_terms[index]
        span = batch.rows[index].span
        pivot = Pivot()
        is_chosen = bias.kind != RowKind.MIMIC or tuning.bilateral_preelimination_include_mimics
        is_equality = ((_EQUALITY_BITS >> bias.kind) & 1) != 0
        is_in_one_loop = span.block_a == span.block_b
        if (
            is_chosen
            and is_equality
            and is_in_one_loop
            and batch.rows[index].projection != Projection.IDLE
        ):
            own = product(batch.jacobian, batch.jacobian, span, span.term)
            softness = wp.max(tuning.cfm, _LEAST_SOFTNESS) * bias.cfm_weight
            relative = float(_RELATIVE_SOFTNESS)
            if bias.is_soft:
                softness = batch.rows[index].compliance
                relative = _ROUNDING
                batch.rows[index].projection = Projection.ELIMINATED
            removed = _orthogonalize(batch, span, wp.vec2i(world_slice.first, index), batch.basis)
            pivot.root = wp.sqrt(wp.max(own - removed, 0.0) + relative * own + softness)
            for term in range(span.term, span.term + span.count):
                batch.basis[term] = batch.basis[term] / pivot.root
        batch.pivots[index] = pivot


@inlined
def eliminate(inputs: Inputs, batch: Batch, world_slice: WorldSlice) -> None:
    """Find Q, and then every row's Y."""
    if lane() == 0:
        _find_basis(inputs, batch, world_slice)
    sync()
    for index in range(world_slice.first + lane(), world_slice.end, lane_count()):
        end = wp.where(
            _is_eliminated(batch, world_slice, index), world_slice.first, world_slice.clamps[0]
        )
        _orthogonalize(
            batch, batch.rows[index].span, wp.vec2i(world_slice.first, end), batch.response
        )
    sync()


@inlined
def project(batch: Batch, world_slice: WorldSlice) -> None:
    """Project u onto the bilateral rows. Reading each w anew is the forward substitution with C."""
    for index in range(world_slice.first, world_slice.clamps[0]):
        pivot = batch.pivots[index]
        if pivot.root > 0.0:
            row = batch.rows[index]
            if row.projection == Projection.ELIMINATED:
                row.impulse = pivot.impulse
            amount = -row_velocity(batch, row) / pivot.root
            add_to_velocity(batch.basis, batch.u, row.span, amount)
            batch.pivots[index].projected = pivot.projected + amount


@inlined
def find_hidden_impulses(batch: Batch, world_slice: WorldSlice) -> None:
    """Turn what the projections and responses applied along Q into impulses of B."""
    for index in range(world_slice.clamps[0] - 1, world_slice.first - 1, -1):
        pivot = batch.pivots[index]
        if pivot.root == 0.0:
            continue
        span = batch.rows[index].span
        along = pivot.projected
        for other in range(world_slice.first, world_slice.end):
            shared = _shared_term(batch.rows[other].span, span)
            impulse = batch.rows[other].impulse
            if _is_eliminated(batch, world_slice, other):  # the back substitution with Cᵀ
                impulse = wp.where(other > index, batch.pivots[other].impulse, 0.0)
            if shared >= 0 and impulse != 0.0:
                along -= impulse * product(batch.basis, batch.jacobian, span, shared)
        batch.pivots[index].impulse = along / pivot.root


@inlined
def whole_impulse(batch: Batch, world_slice: WorldSlice, index: int) -> float:
    """Return a row's impulse, with what pre-elimination adds to it."""
    impulse = batch.rows[index].impulse
    if batch.pivots and _is_eliminated(batch, world_slice, index):
        impulse += batch.pivots[index].impulse
    return impulse
