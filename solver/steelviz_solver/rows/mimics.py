"""Mimics and joint equalities: one row for each follower DOF.

    φ = q_follower - p(q_leader)    J = 1 at the follower, -p′(q_leader) at the leader    b = βφ/h

p is a line for a mimic, and MuJoCo's polynomial for an equality.
"""

import warp as wp

from steelviz_solver.compiling import inlined
from steelviz_solver.data.batch import Law
from steelviz_solver.data.carry import Carry
from steelviz_solver.data.given import Given
from steelviz_solver.data.plan import Mimic, Plan
from steelviz_solver.data.sizes import Contents, Options, Room, lengths
from steelviz_solver.data.work import ARTICULATION, Work
from steelviz_solver.kinds import RowKind
from steelviz_solver.rows.row import (
    add_end,
    append,
    claim,
    dof_entry,
    dof_source,
    is_active_dof,
    new_row,
)


@inlined
def _follow(plan: Plan, given: Given, mimic: Mimic) -> wp.vec2:
    """p and p′."""
    leader = float(0.0)
    if mimic.leader >= 0:
        leader = given.state.joint_q[plan.slots[mimic.leader].coord]
    if mimic.equality < 0:
        line = given.model.joint_mimic_coeffs[plan.links[plan.slots[mimic.follower].link].joint]
        return wp.vec2(line[0] + line[1] * leader, line[1])
    coefficients = given.mujoco.equality_constraint_polycoef
    value = float(0.0)
    slope = float(0.0)
    for power in range(coefficients.shape[1] - 1, -1, -1):
        slope = slope * leader + value
        value = value * leader + coefficients[mimic.equality, power]
    return wp.vec2(value, slope)


def most_rows(contents: Contents, options: Options) -> Room:
    return Room(lengths(contents.outline.worlds["mimics"]), more_ends=1)


@inlined
def add_rows(plan: Plan, given: Given, carry: Carry, work: Work, world: int) -> None:
    mimics = plan.worlds[world].mimics
    for index in range(mimics[0], mimics[1]):
        mimic = plan.mimics[index]
        if mimic.equality >= 0 and not given.mujoco.equality_constraint_enabled[mimic.equality]:
            continue
        leader_moves = mimic.leader >= 0 and is_active_dof(plan, given, carry, mimic.leader)
        if not leader_moves and not is_active_dof(plan, given, carry, mimic.follower):
            continue
        target = _follow(plan, given, mimic)
        error = given.state.joint_q[plan.slots[mimic.follower].coord] - target[0]
        source = dof_source(plan, given, work, RowKind.MIMIC, mimic.follower, 1.0, error)
        if mimic.leader >= 0:
            leader = dof_source(plan, given, work, RowKind.MIMIC, mimic.leader, -target[1], 0.0)
            add_end(work, world, source, leader)
        source.correction = given.tuning[0].baumgarte * error / given.h
        fits = claim(carry, work, world, ARTICULATION, 1, dof_entry(plan, mimic.follower))
        append(work, world, source, new_row(Law.BOX, -wp.inf, wp.inf), fits)
