"""What each drive asks for in a step, and what it gives."""

from dataclasses import dataclass

import numpy as np

from steelviz.analysis.findings.segment import Segment, once_for_a_model, once_for_a_segment
from steelviz.sim.data.transforms import Array
from steelviz.sim.measures.axes import measure_drives


@dataclass(frozen=True, eq=False)
class DriveForces:
    """The forces of the drives in N or N·m, for each step and each of `ModelFacts.axes`."""

    wanted: Array
    applied: Array
    saturated: Array  # it asks for more than its limit
    error: Array  # of the position from its target, before the step
    speed: Array  # after the step, with no sign
    limit: Array  # for each axis


@once_for_a_segment
def drive_forces(segment: Segment) -> DriveForces:
    shape, model = (segment.count, len(segment.facts.axes)), segment.packed_model
    wanted, applied, saturated = np.empty(shape), np.empty(shape), np.empty(shape, np.bool_)
    tables = wanted, applied, saturated, np.empty(shape, np.float32), np.empty(shape, np.float32)
    if shape[1]:
        are_rows = segment.settings["drive_mode"] == "rows"
        measure_drives(segment.packed, model.axes, are_rows, *tables)
    return DriveForces(*tables, model.effort_limit)


@once_for_a_model
def servo_axes(segment: Segment) -> Array:
    """Return a mask of the axes that have a position gain."""
    return np.asarray(segment.model["joint_target_ke"][segment.facts.axes] > 0.0)


@once_for_a_segment
def target_is_held(segment: Segment) -> Array:
    """Return the (steps, axes) at which a servo has the same target as in the step before."""
    held = np.empty((segment.count, len(segment.facts.axes)), np.bool_)
    held[:] = False if segment.by_hand else servo_axes(segment)
    if segment.may_change("joint_target_q"):
        same = segment.given["joint_target_q"] == segment.last_given("joint_target_q")
        held &= same[:, segment.facts.axis_coords]
    return held
