"""Drives as rows: one for each driven DOF, under `drive_mode="rows"`.

    J = 1 at that DOF    b = -(ke·(q* - q) + kd·v*)/(h·ke + kd)    γ = 1/(h·(h·ke + kd))
    |λ| ≤ h·effort limit

J is the row's Jacobian, b its bias, γ its compliance, λ its impulse, and h the step. The DOF has
the coordinate q, the targets q* and v*, and the gains ke and kd.
Solved, the row is the implicit drive, and its bound holds the whole of the force.
"""

import warp as wp

from steelviz_solver.compiling import inlined
from steelviz_solver.data.batch import Projection
from steelviz_solver.data.carry import Carry
from steelviz_solver.data.inputs import Inputs
from steelviz_solver.data.plan import Plan
from steelviz_solver.data.sizes import Contents, Options, Room
from steelviz_solver.data.work import ARTICULATION, Work
from steelviz_solver.dynamics.forces import drive_pull, drive_weight, drives_are_rows, effort_limit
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
    return Room(contents.dofs * (options["drive_mode"] == "rows"))


@inlined
def add_rows(plan: Plan, inputs: Inputs, carry: Carry, work: Work, world: int) -> None:
    """List a row for each driven DOF."""
    if not drives_are_rows(inputs):
        return
    slots = plan.worlds[world].slots
    for at in range(slots[0], slots[1]):
        slot = plan.slots[at]
        weight = drive_weight(inputs, slot)
        if weight <= 0.0 or not is_active_dof(plan, inputs, carry, at):
            continue
        error = inputs.state.joint_q[slot.coord] - inputs.control.joint_target_q[slot.coord]
        stiff = inputs.model.joint_target_ke[slot.dof] > 0.0
        source = dof_source(plan, work, RowKind.DRIVE, at, 1.0, wp.where(stiff, error, 0.0))
        source.target = -drive_pull(inputs, slot) / weight
        source.cfm_weight = 0.0
        most = inputs.h * effort_limit(inputs, slot)
        row = new_row(Projection.DRIVE, -most, most)
        row.compliance = 1.0 / (inputs.h * weight)
        fits = reserve_rows(carry, work, world, ARTICULATION, 1, dof_entry(plan, at))
        append(work, world, source, row, fits)
