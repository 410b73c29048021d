"""The sweep. Row after row:

    w = J·v + b + γ·λ        Δλ = project(λ - relaxation·w/d) - λ        v += Y·Δλ

Position iterations come first. Velocity iterations then go on without the position bias.
"""

import warp as wp

from steelviz_solver.data.given import Given
from steelviz_solver.data.plan import Plan
from steelviz_solver.data.tuning import Tuning, choice
from steelviz_solver.data.work import Law, Reading, Row, Work
from steelviz_solver.report import RowKind
from steelviz_solver.solve.bilateral import project
from steelviz_solver.solve.disk import onto_disk, solve_disk
from steelviz_solver.solve.momentum import extrapolate, overshot
from steelviz_solver.solve.residual import measure, spin_limit
from steelviz_solver.solve.terms import (
    ARRIVED,
    add_to_velocity,
    patch_load,
    row_velocity,
    set_impulse,
)
from steelviz_solver.spatial import inlined

_CONTACTS_FIRST = choice("row_schedule", "contact_then_internal")
_FREEZE_DRIVES = choice("velocity_drive_mode", "freeze")


@inlined
def _visit_pair(
    work: Work, world: int, index: int, row: Row, relaxation: float, grip: float
) -> None:
    rim = work.rows[world, index + 1]
    impulse = wp.vec2(row.impulse, rim.impulse)
    radius = grip * row.upper * patch_load(work, world, row.patch)
    best = wp.vec2()
    if radius > 0.0:
        velocity = wp.vec2(row_velocity(work, world, row), row_velocity(work, world, rim))
        block = wp.vec3(row.diagonal, rim.diagonal, row.coupling)
        best = solve_disk(block, impulse, velocity, radius)
        best = onto_disk(impulse + relaxation * (best - impulse), radius)
    set_impulse(work, world, index, row, best[0])
    set_impulse(work, world, index + 1, rim, best[1])


@inlined
def _visit(work: Work, world: int, rows: wp.vec2i, relaxation: float, grip: float) -> None:
    """`grip` is 1, or 0 in the iterations that leave friction out."""
    index = rows[0]
    while index < rows[1]:
        row = work.rows[world, index]
        if row.law == Law.DISK:
            _visit_pair(work, world, index, row, relaxation, grip)
            index += 1
        elif row.law != Law.IDLE:
            w = row_velocity(work, world, row)
            step = wp.where(row.law == Law.DRIVE, 1.0, relaxation) / row.diagonal
            impulse = wp.clamp(row.impulse - step * w, row.lower, row.upper)
            if row.law == Law.CLAMP:
                impulse = row.impulse - (w - wp.clamp(w, row.lower, row.upper)) / row.diagonal
            elif row.law == Law.SPIN or row.law == Law.TORSION:
                limit = grip * spin_limit(work, world, row)
                impulse = wp.clamp(row.impulse - step * w, -limit, limit)
            set_impulse(work, world, index, row, impulse)
        index += 1


@inlined
def _drop_position_bias(given: Given, work: Work, world: int) -> None:
    for index in range(work.tallies[world].rows):
        row = work.rows[world, index]
        source = work.sources[world, index]
        if row.law == Law.IDLE:
            continue
        if row.law == Law.DRIVE and given.tuning[0].velocity_drive_mode == _FREEZE_DRIVES:
            row.lower = row.impulse
            row.upper = row.impulse
        correction = float(0.0)
        if source.kind == RowKind.CONTACT:
            row.diagonal = row.diagonal - row.compliance
            row.compliance = 0.0
            # A contact that is still open keeps its allowance, or a fall would stop short.
            speed = row_velocity(work, world, row) - source.correction
            if (
                source.error > 0.0
                and source.rebound == 0.0
                and source.error + given.h * speed > ARRIVED
            ):
                correction = source.error / given.h
        row.bias = row.bias + (correction - source.correction)
        work.rows[world, index] = row
        work.sources[world, index].correction = correction


@wp.func
def _grip(tuning: Tuning, iterations_left: int) -> float:
    last = tuning.contact_friction_position_iterations
    return wp.where(last < 0 or iterations_left <= last, 1.0, 0.0)


@inlined
def _iterate(
    given: Given, work: Work, world: int, refining: bool, trace: wp.array3d[Reading], done: int
) -> int:
    """Run the position or the velocity iterations. Returns the sweeps done in all."""
    tuning = given.tuning[0]
    tally = work.tallies[world]
    iterations = wp.where(refining, tuning.velocity_iterations, tuning.iterations)
    split = tuning.row_schedule == _CONTACTS_FIRST
    sweeps = wp.where(split, 2 * iterations, iterations)
    streak = int(1)
    for sweep in range(sweeps):
        if work.momentum:
            extrapolate(work, world, streak)
        grip = wp.where(refining, 1.0, _grip(tuning, iterations - sweep))
        group = int(0)
        while group < 3:  # joint rows, contact rows, clamps
            rows = wp.where(group == 0, wp.vec2i(0, tally.clamps[0]), tally.clamps)
            if group == 1:
                rows = wp.vec2i(tally.clamps[1], tally.rows)
            if not split or (group == 1) == (sweep < iterations):
                _visit(work, world, rows, tuning.relaxation, grip)
            group += 1
        streak += 1
        if work.momentum and (overshot(work, world) or sweep + 1 == iterations):
            streak = 1
        if trace.shape[2] > 0:
            measure(work, world, trace, done + sweep)
    return done + sweeps


@wp.kernel
def solve(plan: Plan, given: Given, work: Work, trace: wp.array3d[Reading]) -> None:
    world = wp.tid()
    blocks = plan.worlds[world].blocks
    for block in range(blocks[0], blocks[1]):
        work.u[block] = wp.spatial_vector()

    sweeps = int(0)
    for phase in range(wp.where(given.tuning[0].velocity_iterations > 0, 2, 1)):
        refining = phase == 1
        if refining:
            for block in range(blocks[0], blocks[1]):
                work.u_position[block] = work.u[block]
            _drop_position_bias(given, work, world)
        if work.pivots:
            project(work, world)
        if not refining:  # a warm start, and the pull of adhesion
            for index in range(work.tallies[world].clamps[1], work.tallies[world].rows):
                row = work.rows[world, index]
                if row.impulse != 0.0:
                    add_to_velocity(work.response, work.u, world, row.span, row.impulse)
        sweeps = _iterate(given, work, world, refining, trace, sweeps)
    measure(work, world, trace, -1)
    work.tallies[world].traced_sweeps = wp.min(sweeps, trace.shape[2])
