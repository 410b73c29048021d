"""What each drive asks for in a step, and what it gives."""

from dataclasses import dataclass

import numpy as np

from steelviz.analysis.findings.segment import Segment, once_for_a_segment
from steelviz.sim.data.transforms import Array


@dataclass(frozen=True, eq=False)
class DriveForces:
    """The forces of the drives in N or N·m, for each step and each of `ModelFacts.axes`."""

    wanted: Array
    applied: Array
    limit: Array  # for each axis


@once_for_a_segment
def drive_forces(segment: Segment) -> DriveForces:
    model, given = segment.model, segment.given
    axes, coords = segment.facts.axes, segment.facts.axis_coords
    ke, kd = model["joint_target_ke"][axes], model["joint_target_kd"][axes]
    weight = segment.dt * ke + kd
    limit = model["joint_effort_limit"][axes]
    limit = np.where(limit > 0.0, limit, np.inf)
    error = given["joint_target_q"][:, coords].astype(np.float64) - given["joint_q"][:, coords]
    pull = (ke * error + kd * given["joint_target_qd"][:, axes]) * (weight > 0.0)
    before, after = given["joint_qd"][:, axes], segment.solved["joint_qd"][:, axes]
    weight = weight.clip(min=0.0)
    if segment.settings["drive_mode"] == "rows":
        wanted = pull - weight * after
        return DriveForces(wanted, wanted.clip(-limit, limit), limit)
    wanted = pull - weight * before  # the rest of the force comes through the mass matrix
    return DriveForces(wanted, wanted.clip(-limit, limit) - weight * (after - before), limit)


@once_for_a_segment
def target_is_held(segment: Segment) -> Array:
    """Return the (steps, axes) at which a servo has the same target as in the step before."""
    facts, targets = segment.facts, segment.given["joint_target_q"]
    same = (targets == segment.last_given("joint_target_q"))[:, facts.axis_coords]
    is_servo = segment.model["joint_target_ke"][facts.axes] > 0.0
    return np.asarray(same & is_servo & (not segment.by_hand))
