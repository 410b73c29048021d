"""Dry friction in a joint: one row for each DOF that has it.

    J = 1 at that DOF    b = 0    |λ| ≤ h·(friction + c·(|F| + |T|))

J is the row's Jacobian, b its bias, λ its impulse, and h the step.
F and T are the force and torque through the joint in free motion, and c is
`steel:joint_friction_load_coefficient`. `forces.passive` has the friction of a ball or free joint
with `steel:passive_forces`.
"""

import warp as wp
from newton import JointType

from steelviz_solver.compiling import not_inlined
from steelviz_solver.data.batch import Projection
from steelviz_solver.data.carry import Carry
from steelviz_solver.data.inputs import Inputs
from steelviz_solver.data.plan import Plan
from steelviz_solver.data.sizes import Contents, Options, Room
from steelviz_solver.data.work import ARTICULATION, Work
from steelviz_solver.kinds import RowKind
from steelviz_solver.rows.row import (
    append,
    dof_entry,
    dof_source,
    is_active_dof,
    new_row,
    reserve_rows,
)


def most_rows(contents: Contents, options: Options) -> Room:
    return Room(contents.dofs * bool(options["enable_joint_friction"]))


@not_inlined
def add_rows(plan: Plan, inputs: Inputs, carry: Carry, work: Work, world: int) -> None:
    """List a row for each DOF that has dry friction."""
    if not inputs.tuning[0].enable_joint_friction:
        return
    slots = plan.worlds[world].slots
    for at in range(slots[0], slots[1]):
        if not is_active_dof(plan, inputs, carry, at):
            continue
        slot = plan.slots[at]
        link = plan.links[slot.link]
        friction = inputs.model.joint_friction[slot.dof]
        coefficient = inputs.steel.joint_friction_load_coefficient[slot.dof]
        if coefficient > 0.0:
            load = work.body_sum[link.body]
            force = wp.length(wp.spatial_top(load))
            friction += coefficient * (force + wp.length(wp.spatial_bottom(load)))
        is_plain_ball = link.kind == JointType.BALL and not inputs.steel.passive_forces[link.joint]
        if friction > 0.0 and (slot.coord >= 0 or is_plain_ball):
            source = dof_source(plan, work, RowKind.JOINT_FRICTION, at, 1.0, 0.0)
            row = new_row(Projection.BOX, -inputs.h * friction, inputs.h * friction)
            fits = reserve_rows(carry, work, world, ARTICULATION, 1, dof_entry(plan, at))
            append(work, world, source, row, fits)
