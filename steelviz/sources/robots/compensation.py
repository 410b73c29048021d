"""Gravity compensation that a joint's actuators have to bring, within their force range.

    g = a·Σ Fᵢ for a slide        g = a·Σ (cᵢ - p)×Fᵢ for a hinge        least ≤ force + g ≤ most

Fᵢ lifts a body beyond the joint, cᵢ is its centre of mass, a the joint's axis and p its pivot.
The lifts act on the bodies in any case, so the actuators are left with the range less g.
"""

import numpy as np

from steelviz.sim.state.placement import Pose
from steelviz.sources.robots.actuator import Range
from steelviz.sources.robots.setup import Setup
from steelviz_scenes import Stage


def ranges_left(stage: Stage, setup: Setup) -> dict[int, Range]:
    """Return the force range of each DOF that has one, less what compensation takes of it."""
    builder, imported = setup.builder, setup.imported
    ranges = dict(imported.force_ranges)
    if not setup.lifted_bodies:
        return ranges
    gravity, lifts = np.array(builder.gravity), imported.gravity_compensation
    centres = {body: stage.position(body, builder.body_com[body]) for body in lifts}
    for dof, bodies in setup.lifted_bodies.items():
        child, anchor = builder.joint_child[dof.joint], Pose.of(builder.joint_X_c[dof.joint])
        axis = stage.direction(child, anchor.direction(builder.joint_axis[dof.index]))
        loads = np.outer([-lifts[body] * builder.body_mass[body] for body in bodies], gravity)
        if not dof.slides:
            pivot = stage.position(child, anchor.position)
            loads = np.cross([centres[body] - pivot for body in bodies], loads)
        taken = float(axis @ loads.sum(axis=0))
        ranges[dof.index] = (ranges[dof.index][0] - taken, ranges[dof.index][1] - taken)
    return ranges
