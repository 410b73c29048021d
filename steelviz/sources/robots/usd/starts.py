"""Finds what overlaps at the start of a stage, so that rigid contacts do not throw it."""

import newton
import numpy as np
from newton import BodyFlags, GeoType, JointType

from steelviz.sim.state.placement import Pose
from steelviz.sources.robots.extent import measure
from steelviz.sources.robots.imported import Imported
from steelviz.sources.robots.report import Kind
from steelviz.sources.robots.skeleton import (
    WORLD,
    colliders,
    subtrees,
    transform,
    tree_joints,
    welded_to,
)

_LEVEL = 0.9999  # of the z of a plane's normal


def _grounds(builder: newton.ModelBuilder) -> dict[int, float]:
    """Return the height of each static plane that faces up."""
    planes = {
        shape: Pose.of(builder.shape_transform[shape])
        for shape in colliders(builder)
        if builder.shape_type[shape] == GeoType.PLANE and builder.shape_body[shape] < 0
    }
    return {
        shape: float(pose.position[2])
        for shape, pose in planes.items()
        if pose.direction([0.0, 0.0, 1.0])[2] > _LEVEL
    }


def raise_sunken_trees(imported: Imported) -> None:
    """Stand each loose tree on the ground if one of its colliders starts wholly under it.

    Such a stage is drawn about the robot's trunk, and leaves its placing to a program.
    """
    builder = imported.builder
    if not (grounds := _grounds(builder)):
        return
    ground, solid = min(grounds.values()), np.array(colliders(builder))
    heights, carried = measure(builder).shapes[solid, :, 2], subtrees(builder)
    for joint in tree_joints(builder):
        root = builder.joint_child[joint]
        is_loose = builder.joint_type[joint] == JointType.FREE and builder.joint_parent[joint] < 0
        own = heights[np.isin(np.array(builder.shape_body)[solid], carried[root])]
        is_sunken = (own[:, 1] < ground).any() and (own[:, 1] > ground).any()
        if is_loose and is_sunken and not builder.body_flags[root] & BodyFlags.KINEMATIC:
            depth = ground - own.min()
            raised = Pose(np.array([0.0, 0.0, depth]), WORLD.rotation)
            builder.joint_X_p[joint] = transform(raised * Pose.of(builder.joint_X_p[joint]))
            text = f"A robot that starts partly under the ground was raised by {depth:.3g} m."
            imported.notes.add(Kind.CHANGED, text, builder.body_label[root])


def overlapping_shapes(builder: newton.ModelBuilder, depth: float) -> set[int]:
    """Return the colliders whose bounding boxes reach deeper than this into another tree's."""
    solid, bounds = np.array(colliders(builder), int), measure(builder).shapes.copy()
    for shape, height in _grounds(builder).items():
        bounds[shape] = [-np.inf] * 3, [np.inf, np.inf, height]
    trees = np.full(builder.body_count + 1, -1)
    for joint in tree_joints(builder):
        trees[builder.joint_child[joint]] = builder.joint_articulation[joint]
    bodies = np.array(builder.shape_body, int)[solid]
    moves, (low, high) = welded_to(builder)[bodies] >= 0, np.moveaxis(bounds[solid], 1, 0)
    apart, found = set(map(frozenset, builder.shape_collision_filter_pairs)), set[int]()
    for k in np.flatnonzero(moves).tolist():
        reach = np.minimum(high[k] - low, high - low[k]).min(axis=1)
        for other in solid[(reach > depth) & (trees[bodies] != trees[bodies[k]])].tolist():
            if (pair := frozenset((int(solid[k]), other))) not in apart:
                found |= pair
    return found
