"""What acts in a joint: drives, springs and damping.

    H̃ = H + diag(armature + h·damping + h·kd + h²·ke)
    u = clamp(-ke·(q - q* + h·v) - kd·(v - v*), ±effort limit)

Drives and damping are implicit, through the diagonal; springs are explicit.
"""

import warp as wp
from newton import JointType

from steelviz_solver.compiling import inlined
from steelviz_solver.data.given import Given
from steelviz_solver.data.plan import Slot
from steelviz_solver.data.tuning import choice

_AS_ROWS = choice("drive_mode", "rows")


@inlined
def drive_weight(given: Given, slot: Slot) -> float:
    """h·ke + kd; not positive where the DOF has no drive."""
    if slot.coord < 0:
        return 0.0
    return given.h * given.model.joint_target_ke[slot.dof] + given.model.joint_target_kd[slot.dof]


@inlined
def drive_pull(given: Given, slot: Slot) -> float:
    """ke·(q* - q) + kd·v*: the drive's force on a DOF at rest."""
    error = given.control.joint_target_q[slot.coord] - given.state.joint_q[slot.coord]
    return (
        given.model.joint_target_ke[slot.dof] * error
        + given.model.joint_target_kd[slot.dof] * given.control.joint_target_qd[slot.dof]
    )


@inlined
def effort_limit(given: Given, slot: Slot) -> float:
    limit = given.model.joint_effort_limit[slot.dof]
    return wp.where(limit > 0.0, limit, wp.inf)


@inlined
def drives_are_rows(given: Given) -> bool:
    return given.tuning[0].drive_mode == _AS_ROWS


@inlined
def _damping(given: Given, slot: Slot, kind: int) -> float:
    if slot.coord < 0 and kind != JointType.BALL:
        return 0.0
    return given.cache.joint_damping[slot.dof]


@inlined
def added_inertia(given: Given, slot: Slot, kind: int) -> float:
    resistance = wp.max(_damping(given, slot, kind), 0.0)
    if not drives_are_rows(given):
        resistance += wp.max(drive_weight(given, slot), 0.0)
    return given.cache.joint_armature[slot.dof] + given.h * resistance


@inlined
def joint_force(given: Given, slot: Slot, kind: int, speed: float) -> float:
    force = given.control.joint_f[slot.dof] - _damping(given, slot, kind) * speed
    if slot.coord >= 0:
        stretch = given.state.joint_q[slot.coord] - given.cache.joint_rest_q[slot.coord]
        force -= given.cache.joint_stiffness[slot.dof] * stretch
    weight = drive_weight(given, slot)
    if weight > 0.0 and not drives_are_rows(given):
        limit = effort_limit(given, slot)
        force += wp.clamp(drive_pull(given, slot) - weight * speed, -limit, limit)
    return force
