"""Draws joints: a hinge's or a slide's axis and range, and a sign for each other kind."""

from collections.abc import Iterator

import numpy as np

from steelviz.render import palette
from steelviz.render.cones import cone_marks
from steelviz.render.extents import FARTHEST, body_poses
from steelviz.render.marks import Style, marks
from steelviz.render.vectors import Array, Indices, rotate, to_world, unit
from steelviz.sim.data.frame import Frame
from steelviz.sim.data.geometry import Floats
from steelviz.sim.data.transforms import dot, length, unrotate

_ALONG = np.linspace(0.0, 1.0, 25)
_SIGNS = {"fixed": Style.DIAMOND, "prismatic": Style.DOT}  # all others have a ring


def joint_marks(frame: Frame, shown: Indices, color: palette.Color) -> Iterator[Floats]:
    joints = frame.geometry.joints
    kinds = np.array(joints.kind, dtype=str)[shown]
    child, anchor = body_poses(frame.poses)[joints.child[shown]], joints.child_anchor[shown]
    points = to_world(child, anchor[:, :3])
    axes = 26.0 * rotate(child, rotate(anchor.astype(np.float64), joints.axis[shown]))
    has_axis = ~np.isin(kinds, ("ball", "fixed"))
    yield from cone_marks(frame, shown, color)
    yield from _ranges(frame, shown[kinds == "revolute"], True, color)
    yield from _ranges(frame, shown[kinds == "prismatic"], False, color)
    yield marks(Style.PIN, points[has_axis], -axes[has_axis], size=1.1, color=color)
    yield marks(Style.ARROW, points[has_axis], 1.4 * axes[has_axis], size=1.1, color=color)
    yield marks(Style.RING, points[~np.isin(kinds, list(_SIGNS))], size=6.0, color=color)
    for kind, style in _SIGNS.items():
        yield marks(style, points[kinds == kind], size=5.0, color=color)


def _ranges(frame: Frame, shown: Indices, turns: bool, color: palette.Color) -> Iterator[Floats]:
    """Yield the arc or the line between the limits of each joint that has both."""
    joints = frame.geometry.joints
    if not (len(shown) and len(frame.joint_limits)):
        return
    low, high = frame.joint_limits[joints.qd_start[shown]].astype(np.float64).T
    is_bounded = (high - low < (2.0 * np.pi if turns else FARTHEST)) & ~joints.closes_loop[shown]
    shown, low, high = shown[is_bounded], low[is_bounded], high[is_bounded]
    q = (low[:, None] + np.outer(high - low, _ALONG))[..., None]
    axis = joints.axis[shown, None].astype(np.float64)
    if turns:
        arm = _arms(frame, shown)[:, None]
        path = np.cos(q) * arm + np.sin(q) * np.cross(axis, arm)
        path = np.concatenate([0.0 * arm, path, 0.0 * arm], axis=1)
    else:
        path = q[:, [0, -1]] * axis
    anchors = joints.parent_anchor[shown, None].astype(np.float64)
    path = to_world(body_poses(frame.poses)[joints.parent[shown], None], to_world(anchors, path))
    lines = path[:, :-1].reshape(-1, 3), path[:, 1:].reshape(-1, 3)
    yield marks(Style.STROKE, *lines, size=0.7, color=color, opacity=0.8)
    if not turns:
        yield marks(Style.DOT, path, size=2.5, color=color)


def _arms(frame: Frame, shown: Indices) -> Array:
    """Return a vector across each hinge, towards its child's mass and of about its size."""
    joints = frame.geometry.joints
    child, anchor, axis = joints.child[shown], joints.child_anchor[shown], joints.axis[shown]
    moments = frame.inertia[child].diagonal(axis1=1, axis2=2)
    reach = np.sqrt(moments.max(axis=1) / np.maximum(frame.mass[child], 1e-12))[:, None]

    def across(vectors: Array) -> Array:
        own = unrotate(anchor[:, 3:], vectors)
        return np.asarray(own - dot(own, axis)[:, None] * axis)

    arm = across((frame.centre_of_mass[child] - anchor[:, :3]).astype(np.float64))
    longest = across(np.eye(3)[moments.argmin(axis=1)])
    is_balanced = length(arm)[:, None] < 0.2 * reach
    return np.where(is_balanced, unit(longest) * reach, arm)
