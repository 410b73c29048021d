"""Adds a floor to a model that has none, at a height where it disturbs nothing."""

import newton
import numpy as np
from newton import GeoType

from steelviz.sim.model.build import FOLLOWS_FRICTION, register_attributes
from steelviz.sim.state.placement import Pose
from steelviz.sources.robots.extent import Extent
from steelviz.sources.robots.imported import Imported
from steelviz.sources.robots.report import Kind, Notes
from steelviz.sources.robots.skeleton import (
    FLOATING,
    colliders,
    scalar_dofs,
    tree_joints,
    welded_to,
)

_NEAR = 0.05  # of the model's size
_LEVEL = 0.01  # of the sine of a slope
_EVERY_GROUP = -1


def needs_floor(builder: newton.ModelBuilder) -> bool:
    has_ground = any(kind in (GeoType.PLANE, GeoType.HFIELD) for kind in builder.shape_type)
    return not has_ground and np.argmin(builder.gravity) == 2 and builder.gravity[2] < 0.0


def add_floor(
    builder: newton.ModelBuilder, imported: Imported, extent: Extent, notes: Notes
) -> None:
    height = _height(builder, extent)
    # Under either rule that readers ask for, each shape then meets the floor with its own friction.
    own = [builder.shape_material_mu[shape] for shape in colliders(builder)] or [1.0]
    follows = {"max": -1.0, "min": 1.0}.get(str(imported.settings.get("friction_combine")), 0.0)
    material = newton.ModelBuilder.ShapeConfig(
        mu=follows * max(follows * mu for mu in own) if follows else 1.0,
        mu_torsional=0.0,
        mu_rolling=0.0,
        collision_group=_EVERY_GROUP,
    )
    register_attributes(builder)
    floor = builder.add_ground_plane(height=height, cfg=material, label="floor")
    attribute = builder.custom_attributes[FOLLOWS_FRICTION]
    attribute.values = {**(attribute.values or {}), floor: follows}
    ratios = builder.custom_attributes["steel:static_friction_ratio"]
    if follows > 0.0 and ratios.values:
        ratios.values[floor] = max(ratios.values.values())
    notes.add(Kind.GUESSED, f"A floor was added at z = {height:.3g} m. `floor` takes it away.")


def _height(builder: newton.ModelBuilder, extent: Extent) -> float:
    """Return the floor's height: just under a model that stands or can fall, else out of reach."""
    lowest = min(extent.bodies[:, 0, 2].min(), extent.shapes[:, 0, 2].min(initial=0.0))
    is_fixed = welded_to(builder)[builder.shape_body] < 0
    foot = extent.shapes[is_fixed, 0, 2].min(initial=np.inf)
    stands = max(abs(foot), abs(lowest)) <= _NEAR * extent.size
    falls = any(_falls_freely(builder, extent, joint) for joint in tree_joints(builder))
    if not (stands or falls):
        lowest = min(lowest, _lowest_reach(builder, extent) - _NEAR * extent.size)
    return round(float(lowest), 6) + 0.0


def _falls_freely(builder: newton.ModelBuilder, extent: Extent, joint: int) -> bool:
    """Whether a joint is free, or planar with no bounds in a plane that is not level."""
    if builder.joint_type[joint] != newton.JointType.D6 or builder.joint_dof_dim[joint][0] < 2:
        return builder.joint_type[joint] in FLOATING
    frame = extent.poses[builder.joint_parent[joint]] * Pose.of(builder.joint_X_p[joint])
    slides = builder.joint_qd_start[joint] + np.arange(builder.joint_dof_dim[joint][0])
    return any(
        np.isinf(builder.joint_limit_lower[dof])
        and abs(frame.rotation.apply(np.array(builder.joint_axis[dof], float))[2]) > _LEVEL
        for dof in slides
    )


def _lowest_reach(builder: newton.ModelBuilder, extent: Extent) -> float:
    """Return the lowest height that the model could reach.

    It takes every chain to hang straight down, with each bounded slide at its end.
    """
    travel = np.zeros(builder.joint_count)
    for dof in scalar_dofs(builder):
        ends = np.array(
            [builder.joint_limit_lower[dof.index], builder.joint_limit_upper[dof.index]]
        )
        if dof.slides and np.isfinite(ends).all():
            travel[dof.joint] += np.abs(ends - builder.joint_q[dof.coord]).max()
    heads, lowest = welded_to(builder), 0.0
    pivots, heights = np.zeros((builder.body_count, 3)), np.zeros(builder.body_count)
    for joint in tree_joints(builder):
        parent, child = builder.joint_parent[joint], builder.joint_child[joint]
        pivots[child] = extent.poses[child].point(builder.joint_X_c[joint][:3])
        heights[child] = pivots[child, 2]
        if heads[parent] >= 0:
            heights[child] = heights[parent] - np.linalg.norm(pivots[child] - pivots[parent])
        heights[child] -= travel[joint]
        if heads[child] >= 0:
            radius = np.linalg.norm(np.abs(extent.bodies[child] - pivots[child]).max(axis=0))
            lowest = min(lowest, heights[child] - radius)
    return lowest
