"""What acts in a joint: drives, springs and damping.

    H̃ = H + diag(armature + h·damping + h·kd + h²·ke)
    u = clamp(-ke·(q - q* + h·v) - kd·(v - v*), ±effort limit)

H is the mass matrix, h the step, and u the drive's force. A DOF has the coordinate q, the speed v,
the targets q* and v*, and the gains ke and kd. Drives and damping are implicit, through the
diagonal; springs are explicit.
"""

import warp as wp
from newton import JointType

from steelviz_solver.compiling import inlined
from steelviz_solver.data.inputs import Inputs
from steelviz_solver.data.plan import Slot
from steelviz_solver.data.tuning import choice

_AS_ROWS = choice("drive_mode", "rows")


@inlined
def drive_weight(inputs: Inputs, slot: Slot) -> float:
    """Return h·ke + kd, which is not positive where the DOF has no drive."""
    if slot.coord < 0:
        return 0.0
    return (
        inputs.h * inputs.model.joint_target_ke[slot.dof] + inputs.model.joint_target_kd[slot.dof]
    )


@inlined
def drive_pull(inputs: Inputs, slot: Slot) -> float:
    """Return ke·(q* - q) + kd·v*, the drive's force on a DOF at rest."""
    error = inputs.control.joint_target_q[slot.coord] - inputs.state.joint_q[slot.coord]
    return (
        inputs.model.joint_target_ke[slot.dof] * error
        + inputs.model.joint_target_kd[slot.dof] * inputs.control.joint_target_qd[slot.dof]
    )


@inlined
def effort_limit(inputs: Inputs, slot: Slot) -> float:
    """Return the bound on a drive's force, which is infinite where the model has none."""
    limit = inputs.model.joint_effort_limit[slot.dof]
    return wp.where(limit > 0.0, limit, wp.inf)


@inlined
def drives_are_rows(inputs: Inputs) -> bool:
    """Return whether drives are rows of the sweep, and not part of H̃."""
    return inputs.tuning[0].drive_mode == _AS_ROWS


@inlined
def _damping(inputs: Inputs, slot: Slot, kind: int) -> float:
    if slot.coord < 0 and kind != JointType.BALL:
        return 0.0
    return inputs.cache.joint_damping[slot.dof]


@inlined
def added_inertia(inputs: Inputs, slot: Slot, kind: int) -> float:
    """Return what a DOF adds to the diagonal of H."""
    resistance = wp.max(_damping(inputs, slot, kind), 0.0)
    if not drives_are_rows(inputs):
        resistance += wp.max(drive_weight(inputs, slot), 0.0)
    return inputs.cache.joint_armature[slot.dof] + inputs.h * resistance


@inlined
def joint_force(inputs: Inputs, slot: Slot, kind: int, speed: float) -> float:
    """Return the sum of a DOF's applied force, damping, spring and drive."""
    force = inputs.control.joint_f[slot.dof] - _damping(inputs, slot, kind) * speed
    if slot.coord >= 0:
        stretch = inputs.state.joint_q[slot.coord] - inputs.cache.joint_rest_q[slot.coord]
        force -= inputs.cache.joint_stiffness[slot.dof] * stretch
    weight = drive_weight(inputs, slot)
    if weight > 0.0 and not drives_are_rows(inputs):
        limit = effort_limit(inputs, slot)
        force += wp.clamp(drive_pull(inputs, slot) - weight * speed, -limit, limit)
    return force
