"""Drives as rows: one for each driven DOF, under `drive_mode="rows"`.

    J = 1 at that DOF    b = -(ke·(q* - q) + kd·v*)/(h·ke + kd)    γ = 1/(h·(h·ke + kd))
    |λ| ≤ h·effort limit

Solved, the row is the implicit drive, and its bound holds the whole of the force.
"""

import warp as wp

from steelviz_solver.compiling import inlined
from steelviz_solver.data.batch import Law
from steelviz_solver.data.carry import Carry
from steelviz_solver.data.given import Given
from steelviz_solver.data.plan import Plan
from steelviz_solver.data.sizes import Contents, Options, Room
from steelviz_solver.data.work import ARTICULATION, Work
from steelviz_solver.dynamics.forces import drive_pull, drive_weight, drives_are_rows, effort_limit
from steelviz_solver.kinds import RowKind
from steelviz_solver.rows.row import append, claim, dof_entry, dof_source, is_active_dof, new_row


def most_rows(contents: Contents, options: Options) -> Room:
    return Room(contents.dofs * (options["drive_mode"] == "rows"))


@inlined
def add_rows(plan: Plan, given: Given, carry: Carry, work: Work, world: int) -> None:
    if not drives_are_rows(given):
        return
    slots = plan.worlds[world].slots
    for at in range(slots[0], slots[1]):
        slot = plan.slots[at]
        weight = drive_weight(given, slot)
        if weight <= 0.0 or not is_active_dof(plan, given, carry, at):
            continue
        error = given.state.joint_q[slot.coord] - given.control.joint_target_q[slot.coord]
        stiff = given.model.joint_target_ke[slot.dof] > 0.0
        source = dof_source(plan, given, work, RowKind.DRIVE, at, 1.0, wp.where(stiff, error, 0.0))
        source.target = -drive_pull(given, slot) / weight
        source.cfm_weight = 0.0
        most = given.h * effort_limit(given, slot)
        row = new_row(Law.DRIVE, -most, most)
        row.compliance = 1.0 / (given.h * weight)
        fits = claim(carry, work, world, ARTICULATION, 1, dof_entry(plan, at))
        append(work, world, source, row, fits)
