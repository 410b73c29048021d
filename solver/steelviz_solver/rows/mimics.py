"""Mimics and joint equalities: one row for each follower DOF.

    φ = q_follower - p(q_leader)    J = 1 at the follower, -p′(q_leader) at the leader    b = βφ/h

p is a line for a mimic, and MuJoCo's polynomial for an equality. q is a DOF's coordinate, φ the
row's error, J its Jacobian, b its bias, β `baumgarte`, and h the step.
The follower's `steel:equality_softness` makes the row a `soft` one.
"""

import warp as wp

from steelviz_solver.compiling import inlined, not_inlined
from steelviz_solver.data.batch import Projection
from steelviz_solver.data.carry import Carry
from steelviz_solver.data.inputs import Inputs
from steelviz_solver.data.plan import Mimic, Plan
from steelviz_solver.data.sizes import Contents, Options, Room, lengths
from steelviz_solver.data.work import ARTICULATION, Work
from steelviz_solver.kinds import RowKind
from steelviz_solver.rows.row import (
    add_end,
    append,
    dof_entry,
    dof_source,
    is_active_dof,
    new_row,
    reserve_rows,
)
from steelviz_solver.rows.soft import soften
from steelviz_solver.softness import softness_at


@inlined
def _leader_polynomial(plan: Plan, inputs: Inputs, mimic: Mimic) -> wp.vec2:
    """Return p and p′ at the leader's coordinate."""
    leader = float(0.0)
    if mimic.leader >= 0:
        leader = inputs.state.joint_q[plan.slots[mimic.leader].coord]
    if mimic.equality < 0:
        line = inputs.model.joint_mimic_coeffs[plan.links[plan.slots[mimic.follower].link].joint]
        return wp.vec2(line[0] + line[1] * leader, line[1])
    coefficients = inputs.mujoco.equality_constraint_polycoef
    value = float(0.0)
    slope = float(0.0)
    for power in range(coefficients.shape[1] - 1, -1, -1):
        slope = slope * leader + value
        value = value * leader + coefficients[mimic.equality, power]
    return wp.vec2(value, slope)


def most_rows(contents: Contents, options: Options) -> Room:
    return Room(lengths(contents.host_plan.worlds["mimics"]), more_ends=1)


@not_inlined
def add_rows(plan: Plan, inputs: Inputs, carry: Carry, work: Work, world: int) -> None:
    """List a row for each follower DOF."""
    mimics = plan.worlds[world].mimics
    for index in range(mimics[0], mimics[1]):
        mimic = plan.mimics[index]
        if mimic.equality >= 0 and not inputs.mujoco.equality_constraint_enabled[mimic.equality]:
            continue
        leader_moves = mimic.leader >= 0 and is_active_dof(plan, inputs, carry, mimic.leader)
        if not leader_moves and not is_active_dof(plan, inputs, carry, mimic.follower):
            continue
        target = _leader_polynomial(plan, inputs, mimic)
        error = inputs.state.joint_q[plan.slots[mimic.follower].coord] - target[0]
        source = dof_source(plan, work, RowKind.MIMIC, mimic.follower, 1.0, error)
        if mimic.leader >= 0:
            leader = dof_source(plan, work, RowKind.MIMIC, mimic.leader, -target[1], 0.0)
            add_end(work, world, source, leader)
        source.correction = inputs.tuning[0].baumgarte * error / inputs.h
        softness = softness_at(inputs.steel.equality_softness, source.element)
        source = soften(inputs, source, softness, wp.abs(error))
        fits = reserve_rows(carry, work, world, ARTICULATION, 1, dof_entry(plan, mimic.follower))
        append(work, world, source, new_row(Projection.BOX, -wp.inf, wp.inf), fits)
