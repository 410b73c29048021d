"""Draws the cone within which a ball joint keeps its child."""

from collections.abc import Iterator

import numpy as np

from steelviz.render import palette
from steelviz.render.extents import body_poses
from steelviz.render.marks import Style, marks
from steelviz.render.vectors import Indices, to_world
from steelviz.sim.data.frame import Frame
from steelviz.sim.data.geometry import Floats

_AROUND = np.linspace(0.0, 2.0 * np.pi, 33)
_POINTS_PER_SPOKE = 4
_SHORTEST = 0.02  # m, for a child whose centre of mass is at the joint


def cone_marks(frame: Frame, joints: Indices, color: palette.Color) -> Iterator[Floats]:
    """Yield the rim and the spokes of each cone, out to the distance of the child's mass."""
    table, cones = frame.geometry.joints, frame.joint_cones
    if not len(cones):
        return
    joints = joints[np.isfinite(cones[joints, 1:]).any(axis=1)]
    axis, halves = cones[joints, 0].astype(np.intp), cones[joints, 1:].clip(max=np.pi)
    swings = halves[:, None] * np.column_stack([np.cos(_AROUND), np.sin(_AROUND)])
    angles = np.linalg.norm(swings, axis=2, keepdims=True)
    ahead = np.cos(angles) * np.where(axis < 3, 1.0, -1.0)[:, None, None]
    rim = np.concatenate([ahead, np.sinc(angles / np.pi) * swings], axis=2)
    rim = np.take_along_axis(rim, (np.arange(3) - axis[:, None, None]) % 3, axis=2)

    arms = frame.centre_of_mass[table.child[joints]] - table.child_anchor[joints, :3]
    rim *= np.linalg.norm(arms, axis=1).clip(min=_SHORTEST)[:, None, None]
    anchors = table.parent_anchor[joints, None].astype(np.float64)
    parents = body_poses(frame.poses)[table.parent[joints], None]
    points = to_world(parents, to_world(anchors, rim))
    ends = points[:, :-1:_POINTS_PER_SPOKE]
    tips = np.broadcast_to(to_world(parents, anchors[..., :3]), ends.shape)
    for starts, stops, opacity in ((points[:, :-1], points[:, 1:], 1.0), (tips, ends, 0.5)):
        lines = starts.reshape(-1, 3), stops.reshape(-1, 3)
        yield marks(Style.STROKE, *lines, size=0.7, color=color, opacity=opacity)
