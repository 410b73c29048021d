"""The sweep. Row after row:

    w = J·v + b + γ·λ        Δλ = project(λ - relaxation·w/d) - λ        v += Y·Δλ

v is the DOFs' velocity. A row has the Jacobian J, the bias b, the compliance γ, the impulse λ, the
response Y = H̃⁻¹·Jᵀ and the denominator d. `project` keeps λ within its bounds.
Position iterations come first. Velocity iterations then go on without the position bias.
"""

import warp as wp

from steelviz_solver.compiling import inlined
from steelviz_solver.data.batch import (
    Batch,
    Block,
    Projection,
    SweepRow,
    WorldSlice,
    empty_batch,
    is_full,
)
from steelviz_solver.data.carry import Carry
from steelviz_solver.data.inputs import Inputs
from steelviz_solver.data.plan import BLOCK, Plan, chunk_of
from steelviz_solver.data.prefetch import prefetch_outcomes
from steelviz_solver.data.tuning import Tuning, choice
from steelviz_solver.data.work import TraceEntry, Work
from steelviz_solver.kinds import RowKind
from steelviz_solver.lanes import lane, lane_count, sync
from steelviz_solver.rows.respond import add_world
from steelviz_solver.solve.bilateral import find_hidden_impulses, project
from steelviz_solver.solve.cone import is_coupled, visit_cone
from steelviz_solver.solve.distant import FIRST_MARGIN, WIDENING, review_limits
from steelviz_solver.solve.momentum import extrapolate, overshot
from steelviz_solver.solve.order import order_visits
from steelviz_solver.solve.projection import next_impulse, next_pair_impulse
from steelviz_solver.solve.residual import measure
from steelviz_solver.solve.terms import (
    ARRIVED,
    add_to_velocity,
    pair_velocity,
    patch_load,
    row_velocity,
    set_impulse,
    set_pair_impulse,
)
from steelviz_solver.solve.together import visit_together

_CONTACTS_FIRST = choice("row_schedule", "contact_then_internal")
_FREEZE_DRIVES = choice("velocity_drive_mode", "freeze")
_FIXED_NORMAL = choice("friction_mode", "fixed_normal")


@inlined
def _visit_pair(
    batch: Batch, index: int, row: SweepRow, relaxation: float, friction_scale: float
) -> None:
    partner = batch.rows[index + 1]
    impulse = wp.vec2(row.impulse, partner.impulse)
    radius = friction_scale * row.upper * patch_load(batch, row.patch)
    best = wp.vec2()
    if radius > 0.0:
        w = pair_velocity(batch, row, partner)
        best = next_pair_impulse(row, partner, w, radius, relaxation)
    elif row.impulse == 0.0 and partner.impulse == 0.0:
        return
    set_pair_impulse(batch, index, row.span, impulse, best)


@inlined
def _visit(batch: Batch, index: int, relaxation: float, friction_scale: float) -> None:
    row = batch.rows[index]
    if row.projection == Projection.DISK:
        _visit_pair(batch, index, row, relaxation, friction_scale)
        return
    w = row_velocity(batch, row)
    set_impulse(batch, index, row, next_impulse(batch, row, w, relaxation, friction_scale))


@wp.func(inline=False)  # so that this loop has the registers to itself
def _visit_all(batch: wp.ref[Batch], visits: int, relaxation: float, friction_scale: float) -> None:
    own = wp.copy(batch)  # which no store can change, so its addresses are read only once
    for visit in range(visits):
        _visit(own, own.visits[visit], relaxation, friction_scale)


@wp.func(inline=False)
def _visit_all_coupled(batch: wp.ref[Batch], visits: int, relaxation: float, mode: int) -> None:
    for visit in range(visits):
        index = batch.visits[visit]
        if is_coupled(batch, index, mode):
            visit_cone(batch, index, mode)
        else:
            _visit(batch, index, relaxation, 1.0)


@inlined
def _drop_position_bias(inputs: Inputs, batch: Batch, world_slice: WorldSlice) -> None:
    for index in range(world_slice.first + lane(), world_slice.end, lane_count()):
        row = batch.rows[index]
        bias = batch.bias_terms[index]
        if row.projection == Projection.IDLE:
            continue
        if (
            row.projection == Projection.DRIVE
            and inputs.tuning[0].velocity_drive_mode == _FREEZE_DRIVES
        ):
            row.lower = row.impulse
            row.upper = row.impulse
        correction = float(0.0)
        if bias.kind == RowKind.CONTACT and not bias.is_soft:
            row.diagonal = row.diagonal - row.compliance
            row.compliance = 0.0
            # A contact that is still open keeps its allowance, or a fall would stop short.
            speed = row_velocity(batch, row) - bias.correction
            if bias.error > 0.0 and bias.rebound == 0.0 and bias.error + inputs.h * speed > ARRIVED:
                correction = bias.error / inputs.h
        row.bias = row.bias + (correction - bias.correction)
        batch.rows[index] = row
        batch.bias_terms[index].correction = correction


@inlined
def _copy_velocity_out(
    plan: Plan, batch: Batch, world_slice: WorldSlice, u: wp.array[float]
) -> None:
    """Copy a world's velocity from its blocks to its slots."""
    trees = plan.worlds[world_slice.world].trees
    block = world_slice.block
    for tree in range(trees[0], trees[1]):
        slots = plan.trees[tree].slots
        for first in range(slots[0], slots[1], BLOCK):
            for slot in range(first + lane(), wp.min(first + BLOCK, slots[1]), lane_count()):
                u[slot] = batch.u[block][slot - first]
            block += 1


@inlined
def _apply_first_impulses(batch: Batch, world_slice: WorldSlice, refining: bool) -> None:
    if batch.pivots:
        if refining:  # a soft row's w needs its impulse so far
            find_hidden_impulses(batch, world_slice)
        project(batch, world_slice)
    if not refining:  # a warm start, and the pull of adhesion
        for index in range(world_slice.clamps[1], world_slice.end):
            row = batch.rows[index]
            if row.impulse != 0.0:
                add_to_velocity(batch.response, batch.u, row.span, row.impulse)


@inlined
def _start_iterations(
    plan: Plan, inputs: Inputs, work: Work, batch: Batch, world_slice: WorldSlice, refining: bool
) -> None:
    """Prepare a world for the position iterations, or for the velocity iterations."""
    if refining:
        _copy_velocity_out(plan, batch, world_slice, work.u_position)
        _drop_position_bias(inputs, batch, world_slice)
    sync()
    if lane() == 0:
        _apply_first_impulses(batch, world_slice, refining)
    sync()


@wp.func
def _friction_scale(tuning: Tuning, iterations_left: int) -> float:
    last = tuning.contact_friction_position_iterations
    return wp.where(last < 0 or iterations_left <= last, 1.0, 0.0)


@inlined
def _iterate(
    inputs: Inputs,
    work: Work,
    batch: Batch,
    refining: bool,
    trace: wp.array3d[TraceEntry],
    done: int,
) -> int:
    """Run the position or the velocity iterations. Returns the sweeps done in all."""
    tuning = inputs.tuning[0]
    iterations = wp.where(refining, tuning.velocity_iterations, tuning.iterations)
    split = tuning.row_schedule == _CONTACTS_FIRST
    sweeps = wp.where(split, 2 * iterations, iterations)
    visits = int(0)
    for sweep in range(sweeps):
        is_first = sweep == 0 or sweep == iterations
        if is_first:
            visits = order_visits(batch, not split or sweep > 0, sweep == 0)
        if batch.momentum and lane() == 0:
            for at in range(batch.worlds):
                restarts = is_first or overshot(batch, batch.slices[at])
                batch.slices[at].streak = wp.where(restarts, 1, batch.slices[at].streak + 1)
                extrapolate(batch, batch.slices[at])
        sync()

        friction_scale = wp.where(refining, 1.0, _friction_scale(tuning, iterations - sweep))
        if tuning.friction_mode != _FIXED_NORMAL and friction_scale != 0.0:
            if lane() == 0:
                _visit_all_coupled(batch, visits, tuning.relaxation, tuning.friction_mode)
        elif lane_count() == 1:
            _visit_all(batch, visits, tuning.relaxation, friction_scale)
        else:
            visit_together(batch, visits, tuning.relaxation, friction_scale)
        sync()
        if trace.shape[2] > 0:
            measure(batch, work.outcomes, work.row_counts, trace, done + sweep)
    return done + sweeps


@inlined
def sweep_batch(
    plan: Plan, inputs: Inputs, work: Work, batch: Batch, trace: wp.array3d[TraceEntry]
) -> None:
    """Run all iterations on a batch's rows, and write their outcomes and `work.u`."""
    for block in range(lane(), batch.blocks, lane_count()):
        batch.u[block] = Block()
    sweeps = int(0)
    for phase in range(wp.where(inputs.tuning[0].velocity_iterations > 0, 2, 1)):
        for at in range(batch.worlds):
            _start_iterations(plan, inputs, work, batch, batch.slices[at], phase == 1)
        sweeps = _iterate(inputs, work, batch, phase == 1, trace, sweeps)
    measure(batch, work.outcomes, work.row_counts, trace, -1)
    for at in range(batch.worlds):
        world_slice = batch.slices[at]
        _copy_velocity_out(plan, batch, world_slice, work.u)
        work.row_counts[world_slice.world].traced_sweeps = wp.min(sweeps, trace.shape[2])


@inlined
def _fill_batch(
    plan: Plan, inputs: Inputs, carry: Carry, work: Work, batch: Batch, first: int, end: int
) -> int:
    """Add the worlds that are due while the batch has room, and return the next one."""
    world = int(first)
    while world < end and not is_full(batch):
        if batch.margin == FIRST_MARGIN or work.row_counts[world].nears_a_limit:
            add_world(plan, inputs, carry, work, batch, world)
            prefetch_outcomes(work, world, False)
        world += 1
    return world


@wp.kernel
def solve(
    plan: Plan,
    inputs: Inputs,
    carry: Carry,
    work: Work,
    trace: wp.array3d[TraceEntry],
    sweeps: bool,
    chunks: int,
) -> None:
    """Solve a chunk of worlds on a CPU, a batch at a time. `sweeps` is false only for timing."""
    chunk = wp.tid()
    part = chunk // (chunks // work.batches.slices.shape[0])
    worlds = chunk_of(plan, chunk, chunks)
    margin = float(FIRST_MARGIN)
    due = int(1)
    while due > 0:
        due = int(0)
        world = int(worlds[0])
        while world < worlds[1]:
            batch = empty_batch(work.batches, part)
            batch.margin = margin
            world = _fill_batch(plan, inputs, carry, work, batch, world, worlds[1])
            if sweeps:
                sweep_batch(plan, inputs, work, batch, trace)
                due += review_limits(plan, inputs, carry, work, batch)
        margin *= WIDENING
