"""The sweep. Row after row:

    w = J·v + b + γ·λ        Δλ = project(λ - relaxation·w/d) - λ        v += Y·Δλ

Position iterations come first. Velocity iterations then go on without the position bias.
"""

import warp as wp

from steelviz_solver.compiling import inlined
from steelviz_solver.data.batch import ENOUGH_ROWS, Batch, Block, Law, Row, Seat, empty_batch
from steelviz_solver.data.carry import Carry
from steelviz_solver.data.given import Given
from steelviz_solver.data.plan import BLOCK, Plan
from steelviz_solver.data.tuning import Tuning, choice
from steelviz_solver.data.work import Reading, Work
from steelviz_solver.kinds import RowKind
from steelviz_solver.rows.respond import seat_world
from steelviz_solver.solve.bilateral import project
from steelviz_solver.solve.disk import onto_disk, solve_disk
from steelviz_solver.solve.momentum import extrapolate, overshot
from steelviz_solver.solve.order import order_visits
from steelviz_solver.solve.residual import measure, spin_limit
from steelviz_solver.solve.terms import (
    ARRIVED,
    add_to_velocity,
    pair_velocity,
    patch_load,
    row_velocity,
    set_impulse,
    set_pair_impulse,
)

_CONTACTS_FIRST = choice("row_schedule", "contact_then_internal")
_FREEZE_DRIVES = choice("velocity_drive_mode", "freeze")


@inlined
def _visit_pair(batch: Batch, index: int, row: Row, relaxation: float, grip: float) -> None:
    rim = batch.rows[index + 1]
    impulse = wp.vec2(row.impulse, rim.impulse)
    radius = grip * row.upper * patch_load(batch, row.patch)
    best = wp.vec2()
    if radius > 0.0:
        block = wp.vec3(row.diagonal, rim.diagonal, row.coupling)
        best = solve_disk(block, impulse, pair_velocity(batch, row, rim), radius)
        best = onto_disk(impulse + relaxation * (best - impulse), radius)
    elif row.impulse == 0.0 and rim.impulse == 0.0:
        return
    set_pair_impulse(batch, index, row.span, impulse, best)


@inlined
def _visit(batch: Batch, index: int, relaxation: float, grip: float) -> None:
    """`grip` is 1, or 0 in the iterations that leave friction out."""
    row = batch.rows[index]
    if row.law == Law.DISK:
        _visit_pair(batch, index, row, relaxation, grip)
        return
    w = row_velocity(batch, row)
    impulse = row.impulse - relaxation / row.diagonal * w
    if row.law == Law.BOX:
        impulse = wp.where(impulse > row.lower, impulse, row.lower)  # quicker than `wp.clamp`
        impulse = wp.where(impulse < row.upper, impulse, row.upper)
    elif row.law == Law.DRIVE:
        impulse = wp.clamp(row.impulse - w / row.diagonal, row.lower, row.upper)
    elif row.law == Law.CLAMP:
        impulse = row.impulse - (w - wp.clamp(w, row.lower, row.upper)) / row.diagonal
    else:
        limit = grip * spin_limit(batch, row)
        impulse = wp.clamp(impulse, -limit, limit)
    set_impulse(batch, index, row, impulse)


@wp.func(inline=False)  # so that this loop has the registers to itself
def _visit_all(batch: wp.ref[Batch], visits: int, relaxation: float, grip: float) -> None:
    for visit in range(visits):
        _visit(batch, batch.visits[visit], relaxation, grip)


@inlined
def _drop_position_bias(given: Given, batch: Batch, seat: Seat) -> None:
    for index in range(seat.first, seat.end):
        row = batch.rows[index]
        aim = batch.aims[index]
        if row.law == Law.IDLE:
            continue
        if row.law == Law.DRIVE and given.tuning[0].velocity_drive_mode == _FREEZE_DRIVES:
            row.lower = row.impulse
            row.upper = row.impulse
        correction = float(0.0)
        if aim.kind == RowKind.CONTACT:
            row.diagonal = row.diagonal - row.compliance
            row.compliance = 0.0
            # A contact that is still open keeps its allowance, or a fall would stop short.
            speed = row_velocity(batch, row) - aim.correction
            if aim.error > 0.0 and aim.rebound == 0.0 and aim.error + given.h * speed > ARRIVED:
                correction = aim.error / given.h
        row.bias = row.bias + (correction - aim.correction)
        batch.rows[index] = row
        batch.aims[index].correction = correction


@inlined
def _hand_over(plan: Plan, batch: Batch, seat: Seat, u: wp.array[float]) -> None:
    """Copy a world's velocity from its blocks to its slots."""
    trees = plan.worlds[seat.world].trees
    block = seat.block
    for tree in range(trees[0], trees[1]):
        slots = plan.trees[tree].slots
        for first in range(slots[0], slots[1], BLOCK):
            for slot in range(first, wp.min(first + BLOCK, slots[1])):
                u[slot] = batch.u[block][slot - first]
            block += 1


@inlined
def _begin(plan: Plan, given: Given, work: Work, batch: Batch, seat: Seat, refining: bool) -> None:
    """Of the position or the velocity iterations."""
    if refining:
        _hand_over(plan, batch, seat, work.u_position)
        _drop_position_bias(given, batch, seat)
    if batch.pivots:
        project(batch, seat)
    if not refining:  # a warm start, and the pull of adhesion
        for index in range(seat.clamps[1], seat.end):
            row = batch.rows[index]
            if row.impulse != 0.0:
                add_to_velocity(batch.response, batch.u, row.span, row.impulse)


@wp.func
def _grip(tuning: Tuning, iterations_left: int) -> float:
    last = tuning.contact_friction_position_iterations
    return wp.where(last < 0 or iterations_left <= last, 1.0, 0.0)


@inlined
def _iterate(
    given: Given, work: Work, batch: Batch, refining: bool, trace: wp.array3d[Reading], done: int
) -> int:
    """Run the position or the velocity iterations. Returns the sweeps done in all."""
    tuning = given.tuning[0]
    iterations = wp.where(refining, tuning.velocity_iterations, tuning.iterations)
    split = tuning.row_schedule == _CONTACTS_FIRST
    sweeps = wp.where(split, 2 * iterations, iterations)
    visits = int(0)
    for sweep in range(sweeps):
        is_first = sweep == 0 or sweep == iterations
        if is_first:
            visits = order_visits(batch, not split or sweep > 0, sweep == 0)
        if batch.momentum:
            for at in range(batch.worlds):
                restarts = is_first or overshot(batch, batch.seats[at])
                batch.seats[at].streak = wp.where(restarts, 1, batch.seats[at].streak + 1)
                extrapolate(batch, batch.seats[at])

        grip = wp.where(refining, 1.0, _grip(tuning, iterations - sweep))
        _visit_all(batch, visits, tuning.relaxation, grip)
        if trace.shape[2] > 0:
            measure(batch, work.outcomes, work.tallies, trace, done + sweep)
    return done + sweeps


@inlined
def _sweep(plan: Plan, given: Given, work: Work, batch: Batch, trace: wp.array3d[Reading]) -> None:
    for block in range(batch.blocks):
        batch.u[block] = Block()
    sweeps = int(0)
    for phase in range(wp.where(given.tuning[0].velocity_iterations > 0, 2, 1)):
        for at in range(batch.worlds):
            _begin(plan, given, work, batch, batch.seats[at], phase == 1)
        sweeps = _iterate(given, work, batch, phase == 1, trace, sweeps)
    measure(batch, work.outcomes, work.tallies, trace, -1)
    for at in range(batch.worlds):
        seat = batch.seats[at]
        _hand_over(plan, batch, seat, work.u)
        work.tallies[seat.world].traced_sweeps = wp.min(sweeps, trace.shape[2])


@wp.kernel
def solve(
    plan: Plan, given: Given, carry: Carry, work: Work, trace: wp.array3d[Reading], sweeps: bool
) -> None:
    """`sweeps` is false only for timing the responses alone."""
    thread = wp.tid()
    threads = work.batches.seats.shape[0]
    worlds = plan.worlds.shape[0]
    world = int(thread)
    while world < worlds:
        batch = empty_batch(work.batches, thread)
        while world < worlds and batch.worlds < len(batch.seats) and batch.row_count < ENOUGH_ROWS:
            seat_world(plan, given, carry, work, batch, world)
            world += threads
        if sweeps:
            _sweep(plan, given, work, batch, trace)
