"""Each row's whitened Jacobian Z = (√D·L)⁻ᵀ·Jᵀ, its denominator d, and J·v̂.

Z is the row's response too, since J·H̃⁻¹·Jᵀ = Z·Z. It is as sparse as J: only the DOFs between the
row's bodies and their roots have an entry, and one walk up each side finds them.
"""

import warp as wp

from steelviz_solver.data.carry import Carry
from steelviz_solver.data.given import Given
from steelviz_solver.data.plan import BLOCK, Plan, body_of
from steelviz_solver.data.work import Form, Law, Source, Span, Work
from steelviz_solver.dynamics.factor import pass_up
from steelviz_solver.report import RowKind
from steelviz_solver.solve.bilateral import correct_response
from steelviz_solver.solve.terms import ARRIVED, product
from steelviz_solver.spatial import inlined

_LEAST_DIAGONAL = 1e-12  # for a row that moves nothing, with `cfm` at zero


@inlined
def wrench_about(source: Source, side: int, centre: wp.vec3) -> wp.spatial_vector:
    """What a unit impulse gives to body a (side 0) or body b (side 1)."""
    direction = wp.where(side == 0, source.direction, -source.direction)
    if source.form == Form.TORQUE:
        return wp.spatial_vector(wp.vec3(), direction)
    lever = wp.where(side == 0, source.point_a, source.point_b) - centre
    return wp.spatial_vector(direction, wp.cross(lever, direction))


@inlined
def moved_slot(plan: Plan, given: Given, world: int, source: Source, side: int) -> int:
    """The slot at which one side enters its tree, or -1 where that side can't respond."""
    end = wp.where(side == 0, source.a, source.b)
    if end < 0:
        return -1
    body = int(end)
    if source.form == Form.DOF:
        body = body_of(plan, end)
    if not given.cache.body_responds[body] or plan.trees[plan.body_tree[body]].world != world:
        return -1
    return wp.where(source.form == Form.DOF, end, plan.body_slot[body])


@inlined
def _prescribed_speed(work: Work, source: Source, side: int) -> float:
    end = wp.where(side == 0, source.a, source.b)
    if end < 0:
        return 0.0
    if source.form == Form.DOF:
        return source.weights[side] * work.speed[end]
    return wp.dot(wrench_about(source, side, work.motions[end].centre), work.motions[end].twist)


@inlined
def _walk(
    plan: Plan, carry: Carry, work: Work, world: int, source: Source, span: Span, side: int, at: int
) -> float:
    """Add one side to Z, from slot `at` up to the root, and return its part of J·v̂."""
    offset = span.term - span.block_a
    if at // BLOCK < span.block_a or at // BLOCK >= span.block_a + span.count_a:
        offset = span.term + span.count_a - span.block_b
    speed = float(0.0)
    passed = wp.spatial_vector()
    slot = int(at)
    while slot >= 0:
        entry = wp.where(slot == at, source.weights[side], 0.0)
        if source.form != Form.DOF:
            axis = work.axes[slot]
            entry = wp.dot(axis.motion, wrench_about(source, side, axis.centre))
        speed += entry * work.predicted[slot]
        factor = carry.factors[slot]
        load = entry - wp.dot(factor.motion, passed)
        term = offset + slot // BLOCK
        before = work.jacobian[world, term][slot % BLOCK]
        work.jacobian[world, term][slot % BLOCK] = before + load * factor.root
        passed = pass_up(factor, load, passed)
        slot = plan.slots[slot].parent
    return speed


@inlined
def _respond(plan: Plan, given: Given, carry: Carry, work: Work, world: int, index: int) -> None:
    source = work.sources[world, index]
    span = work.rows[world, index].span
    for term in range(span.term, span.term + span.count_a + span.count_b):
        work.jacobian[world, term] = wp.spatial_vector()
    speed = float(0.0)
    for side in range(wp.where(source.b < 0, 1, 2)):
        slot = moved_slot(plan, given, world, source, side)
        if slot >= 0:
            speed += _walk(plan, carry, work, world, source, span, side, slot)
        else:
            speed += _prescribed_speed(work, source, side)

    # An impact aims at its rebound instead, if it touches or will within the step.
    gap_ahead = source.error + given.h * wp.min(speed, 0.0)
    if source.rebound > 0.0 and gap_ahead <= ARRIVED:
        source.target = -source.rebound
        source.correction = 0.0
        work.sources[world, index] = source
    else:
        work.sources[world, index].rebound = 0.0
    work.rows[world, index].bias = source.target + speed + source.correction


@wp.kernel
def whiten_rows(plan: Plan, given: Given, carry: Carry, work: Work) -> None:
    lane, world = wp.tid()
    for index in range(lane, work.tallies[world].rows, work.lanes):
        if work.rows[world, index].law != Law.IDLE:
            _respond(plan, given, carry, work, world, index)


@inlined
def _weigh(given: Given, work: Work, world: int, index: int) -> None:
    row = work.rows[world, index]
    source = work.sources[world, index]
    if work.pivots:
        correct_response(work, world, index)
    diagonal = product(work.jacobian, work.response, world, row.span, row.span.term)
    diagonal += given.tuning[0].cfm * source.cfm_weight
    if source.kind == RowKind.CONTACT and source.error <= 0.0 and source.rebound == 0.0:
        row.compliance = given.tuning[0].contact_regularization * diagonal
    if row.law == Law.BOX and diagonal < _LEAST_DIAGONAL:  # or its impulse would be boundless
        work.rows[world, index].law = Law.IDLE
        work.rows[world, index].impulse = 0.0
    work.rows[world, index].compliance = row.compliance
    work.rows[world, index].diagonal = wp.max(diagonal + row.compliance, _LEAST_DIAGONAL)


@wp.kernel
def weigh_rows(given: Given, work: Work) -> None:
    lane, world = wp.tid()
    for index in range(lane, work.tallies[world].rows, work.lanes):
        row = work.rows[world, index]
        if row.law == Law.IDLE or row.law == Law.RIM:
            continue
        for part in range(wp.where(row.law == Law.DISK, 2, 1)):
            _weigh(given, work, world, index + part)
        if row.law == Law.DISK:
            rim = work.rows[world, index + 1].span.term
            coupling = product(work.jacobian, work.response, world, row.span, rim)
            work.rows[world, index].coupling = coupling
