"""Guesses where a scene's bodies will go, so that the first view has room for them."""

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from steelviz.formats.replay.recording import ReplayFrame
from steelviz.render.extents import body_poses, extents_of
from steelviz.render.vectors import Array, Indices, ground_axes, rotate, to_world, unit
from steelviz.sim.data.frame import Frame
from steelviz.sim.data.geometry import Flags

LEVEL = 0.7  # an axis whose cosine with up is less than this lets gravity swing its bodies
_ROAMING = 6.0  # times the size of a replay's first frame
_MOST_MOMENTS, _MOST_CORNERS = 24, 50_000  # of a replay, to look at


def reachable_points(frame: Frame) -> Array:
    """Return (n, 3) points that bodies may reach by falling, or by swinging on a pivot."""
    if isinstance(frame, ReplayFrame):
        return _visited(frame)
    joints = frame.geometry.joints
    kind = np.array(joints.kind, dtype=str)
    welds = _groups(frame, frame.joint_enabled & (kind == "fixed"))
    still = (welds == welds[-1]) | np.append(frame.geometry.bodies.kinematic, True)
    ties = frame.joint_enabled & (kind != "free")
    groups = _groups(frame, ties & ~still[joints.parent] & ~still[joints.child])
    supports = np.flatnonzero(ties & (still[joints.parent] != still[joints.child]))
    carried = np.where(still[joints.child], joints.parent, joints.child)[supports]

    loose = ~still & ~np.isin(groups, groups[carried])
    pivots = np.isin(kind[supports], ("revolute", "ball", "distance"))
    swings = _swings(frame, groups, supports[pivots], carried[pivots])
    extents = extents_of(frame.geometry)
    outlines = extents.world_corners(frame.poses)[loose[extents.body]].reshape(-1, 3)
    falls = np.vstack([body_poses(frame.poses)[loose, :3], outlines])

    up = ground_axes(frame.geometry.up_axis)[2]
    planes = frame.geometry.shapes.pose[extents.planes].astype(np.float64)
    floors = planes[rotate(planes, (0.0, 0.0, 1.0)) @ up > 0.99, :3] @ up
    if len(floors) == 0:
        return swings
    points = np.vstack([falls, swings])
    height = points @ up - floors.max()
    height[len(falls) :] = np.minimum(height[len(falls) :], 0.0)
    points -= np.outer(height, up)
    return points


def _visited(frame: Frame) -> Array:
    """Return the points that a replay's bodies visit, but for those that fly or fall away."""
    extents, poses = extents_of(frame.geometry), frame.samples.poses
    start = extents.world_corners(frame.poses)[extents.body >= 0].reshape(-1, 3)
    start = start[np.isfinite(start).all(axis=1)]
    if len(start) == 0:
        return start
    moments = min(len(poses), max(_MOST_CORNERS // len(start), 1), _MOST_MOMENTS)
    chosen = np.linspace(0, len(poses) - 1, moments).astype(int)
    points = np.stack([extents.world_corners(poses[i])[extents.body >= 0] for i in chosen])
    middle = start.mean(axis=0)
    farthest = _ROAMING * max(np.linalg.norm(np.ptp(start, axis=0)), np.linalg.norm(middle))
    stays = (np.linalg.norm(points - middle, axis=-1) < farthest).all(axis=(0, 2))
    near: Array = points[:, stays].reshape(-1, 3)
    return near


def _swings(frame: Frame, groups: Indices, pivots: Indices, carried: Indices) -> Array:
    """The sides and the bottom of the circle about each pivot."""
    joints, extents = frame.geometry.joints, extents_of(frame.geometry)
    parent = body_poses(frame.poses)[joints.parent[pivots]]
    anchor = joints.parent_anchor[pivots].astype(np.float64)
    centres = to_world(parent, anchor[:, :3])
    axes = rotate(parent, rotate(anchor, joints.axis[pivots]))
    across, _, up = ground_axes(frame.geometry.up_axis)

    # A lone pivot swings all of its group. In a linkage, only the shortest crank goes right round.
    group, count = groups[carried], len(groups)
    lone = np.bincount(group, minlength=count)[group] == 1
    pivot, shape = _pairs(
        np.where(lone, group, count + carried),
        np.concatenate([groups[extents.body], count + extents.body % count]),
    )
    corners = extents.world_corners(frame.poses)[shape % max(len(extents.body), 1)]
    radii = np.zeros(len(pivots))
    np.fmax.at(radii, pivot, np.linalg.norm(corners - centres[pivot, None], axis=-1).max(axis=1))
    order = np.lexsort((radii, group))
    cranks = order[np.unique(group[order], return_index=True)[1]]
    cranks = cranks[np.abs(axes[cranks] @ up) < LEVEL]

    is_hinge = np.array(joints.kind, dtype=str)[pivots[cranks], None] == "revolute"
    side = np.where(is_hinge, unit(np.cross(axes[cranks], up)), across)
    ways = np.stack(np.broadcast_arrays(side, -side, -up), axis=1)
    points: Array = centres[cranks, None] + radii[cranks, None, None] * ways
    return points.reshape(-1, 3)


def _pairs(left: Indices, right: Indices) -> tuple[Indices, Indices]:
    """Every (i, j) for which left[i] equals right[j]."""
    width = max(left.max(initial=0), right.max(initial=0)) + 1
    one_hot = sparse.eye_array(width, format="csr")
    i, j = (one_hot[left] @ one_hot[right].T).nonzero()
    return i, j


def _groups(frame: Frame, chosen: Flags) -> Indices:
    """Label the groups of bodies that the chosen joints connect. The last entry is the world's."""
    joints, count = frame.geometry.joints, len(frame.poses) + 1
    ends = joints.parent[chosen] % count, joints.child[chosen] % count
    links = sparse.coo_array((np.ones(chosen.sum()), ends), (count, count))
    return np.asarray(connected_components(links, directed=False)[1])
