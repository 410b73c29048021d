"""Describes the rows of loop closures.

Newton's have the opposite sign to ours, and are scaled to ‖J‖ = 1.
"""

import numpy as np

from steelviz.sim.data.transforms import cross, rotate
from steelviz.sim.engines.newton.places.layout import RowLayout, records
from steelviz.sim.engines.newton.places.vectors import AXES, unit
from steelviz.sim.engines.newton.terms import ARTICULATION, Array, Terms
from steelviz_solver import RowKind


def closure_rows(layout: RowLayout, terms: Terms) -> Array:
    read, model = layout.read, layout.model
    joints, slots = read("closure_joint"), read("closure_slot")
    present = (slots >= 0) | model.joint_enabled.numpy()[joints]
    wanted = np.arange(6) < np.where(present, read("closure_rows"), 0)[:, None]
    closure, part = np.nonzero(wanted)
    child, parent = layout.anchors(joints, 0), layout.anchors(joints, 1)
    axes = np.tile(AXES, (len(joints), 2, 1))
    hinged = read("closure_rows") == 5
    if hinged.any():
        hinge = model.joint_axis.numpy()[layout.first_dof[joints[hinged]]]
        helper = np.where(np.abs(hinge[:, 2:]) > 0.9, AXES[0], AXES[2])
        across = unit(cross(hinge, helper))
        across = np.stack([across, cross(hinge, across)], axis=1)
        turned = rotate(model.joint_X_p.numpy()[joints[hinged], None, 3:], across)
        axes[hinged, 3:5] = rotate(layout.poses(joints[hinged], 1)[:, None, 3:], turned)

    joint, slot, direction = joints[closure], slots[closure], axes[closure, part]
    world = layout.world[layout.sides[joint, 0]]
    row = np.where(slot < 0, -1, terms.first[ARTICULATION, world] + slot + part)
    scale = np.where(slot < 0, 0.0, -read("closure_scale")[closure, part])
    error = np.where(part < 3, ((child - parent)[closure] * direction).sum(axis=1), 0.0)
    solved = scale != 0.0
    error[solved] = terms.phi[row[solved]] / scale[solved]
    return records(
        row,
        scale=scale,
        kind=RowKind.CLOSURE,
        world=world,
        joint=joint,
        part=part,
        bodies=layout.sides[joint],
        angular=part >= 3,
        point=0.5 * (child + parent)[closure],
        direction=direction,
        error=error,
    )
