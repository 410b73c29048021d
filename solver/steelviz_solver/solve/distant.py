"""Distant limits: a joint limit that its DOF is far from reaching takes no part in the sweep.

    w = b + J·v̂ > margin        it is left out
    J·(v - v̂) < -w/2            the sweep has brought it near, so its world is solved again

w is the speed that the DOF could still gain towards its bound within the step, b the row's bias, J
its Jacobian, v̂ the free velocity and v the solved one. A visit would find such a row with no
impulse and leave it with none. It keeps its place among the rows, but has no Z and is not visited.
Each further attempt at a world has a wider margin, so the attempts end with every limit held.

A DOF has at least the inertia of its armature a, so a·(J·(v - v̂))² ≤ u·u for the whitened velocity
u. Where u·u is below a·(w/2)² for all of a world's distant limits, none has to be looked at.
"""

import warp as wp

from steelviz_solver.compiling import inlined
from steelviz_solver.data.batch import Batch, BiasTerms, Projection, WorldSlice
from steelviz_solver.data.carry import Carry
from steelviz_solver.data.inputs import Inputs
from steelviz_solver.data.plan import Plan, body_of
from steelviz_solver.data.work import EndType, RowSource, Work
from steelviz_solver.dynamics.factor import add_velocity
from steelviz_solver.kinds import RowKind
from steelviz_solver.rows.row import listed_source, new_row

FIRST_MARGIN = 20.0  # rad/s or m/s: few impacts change a joint's speed by half of this
WIDENING = 8.0


@inlined
def _spare_speed(work: Work, source: RowSource) -> float:
    """Return w."""
    return source.target + source.correction + source.weight * work.predicted[source.a]


@inlined
def is_distant(work: Work, batch: Batch, source: RowSource) -> bool:
    """Return whether to leave out a joint's row. Pre-elimination needs the Z of all."""
    if source.kind != RowKind.LIMIT or batch.margin == 0.0 or batch.pivots:
        return False
    if source.form != EndType.DOF or source.dropped:
        return False
    if source.is_soft:  # until it is passed, it can give no impulse
        return source.error > 0.0
    return _spare_speed(work, source) > batch.margin


@inlined
def leave_out(
    plan: Plan, inputs: Inputs, work: Work, batch: Batch, source: RowSource, index: int
) -> None:
    """Put a distant limit in the batch as an idle row. Its d and γ lack their terms in Z·Z."""
    bias = BiasTerms()
    bias.kind = source.kind
    bias.error = source.error
    bias.target = source.target - source.kept_speed * source.weight * work.speed[source.a]
    bias.correction = source.correction
    bias.is_soft = source.is_soft
    bias.is_distant = True
    batch.bias_terms[index] = bias
    idle = new_row(Projection.IDLE, 0.0, wp.where(source.is_soft, 0.0, wp.inf))
    idle.compliance = source.compliance
    idle.diagonal = inputs.tuning[0].cfm * source.cfm_weight + source.compliance
    batch.rows[index] = idle
    if not source.is_soft:
        half = 0.5 * _spare_speed(work, source)
        safe = inputs.cache.joint_armature[plan.slots[source.a].dof] * half * half
        batch.safe_change = wp.min(batch.safe_change, safe)


@inlined
def _nears_a_limit(
    plan: Plan, carry: Carry, work: Work, batch: Batch, world_slice: WorldSlice, u: wp.array[float]
) -> bool:
    slots = plan.worlds[world_slice.world].slots
    squared = float(0.0)
    for slot in range(slots[0], slots[1]):
        squared += u[slot] * u[slot]
    if squared < world_slice.safe_change:
        return False
    known = int(0)  # `work.solved` has the velocity of the tree whose slots end here
    for index in range(world_slice.first, world_slice.clamps[0]):
        if not batch.bias_terms[index].is_distant or batch.bias_terms[index].is_soft:
            continue
        source = listed_source(work, world_slice.world, index - world_slice.first)
        slot = source.a
        if slot >= known:
            tree = plan.trees[plan.body_tree[body_of(plan, slot)]]
            add_velocity(plan, carry, work, tree, work.predicted, u, work.solved)
            known = tree.slots[1]
        change = work.solved[slot] - work.predicted[slot]
        if -source.weight * change > 0.5 * _spare_speed(work, source):
            return True
    return False


@inlined
def review_limits(plan: Plan, inputs: Inputs, carry: Carry, work: Work, batch: Batch) -> int:
    """Mark the swept worlds that must be solved again, and return their number."""
    count = int(0)
    for at in range(batch.worlds):
        world_slice = batch.slices[at]
        nears = bool(False)
        for phase in range(wp.where(inputs.tuning[0].velocity_iterations > 0, 2, 1)):
            u = wp.where(phase == 0, work.u, work.u_position)
            nears = nears or _nears_a_limit(plan, carry, work, batch, world_slice, u)
        work.row_counts[world_slice.world].nears_a_limit = nears
        count += int(nears)
    return count
