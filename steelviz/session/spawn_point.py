"""Where a new body appears, and how far a body is above the ground."""

import numpy as np

from steelviz.render.extents import extents_of, half_sizes
from steelviz.render.vectors import Array, ground_axes, to_world
from steelviz.sim.data.frame import Frame
from steelviz.sim.data.geometry import Flags, ShapeKind
from steelviz.sim.data.transforms import rotation_matrices

_CLEARANCE = 0.1  # of its size, around a new solid
_ELBOW_ROOM = 0.7  # m about a new robot's base
_ROUND = (ShapeKind.SPHERE, ShapeKind.CAPSULE, ShapeKind.ELLIPSOID, ShapeKind.CONE)


def place_for_solid(frame: Frame, aim: Array, size: float) -> Array:
    """On top of what is there, but beside what is round: it would roll off, and never stop."""
    geometry, reach = frame.geometry, (0.5 + _CLEARANCE) * size
    axes, (low, high) = ground_axes(geometry.up_axis), _boxes(frame)
    is_round = np.isin(geometry.shapes.kind[extents_of(geometry).solids], _ROUND)
    place = _beside(low[is_round], high[is_round], axes @ aim, reach)
    tops = high[_within(low, high, place, size / 2), 2]
    place[2] = tops.max(initial=_ground(frame, place @ axes)) + reach
    return np.asarray(place @ axes)


def place_for_robot(frame: Frame, aim: Array) -> Array:
    """On the ground, beside the bodies that are there."""
    axes, (low, high) = ground_axes(frame.geometry.up_axis), _boxes(frame)
    moves = extents_of(frame.geometry).body >= 0
    place = _beside(low[moves], high[moves], axes @ aim, _ELBOW_ROOM)
    place[2] = _ground(frame, place @ axes)
    return np.asarray(place @ axes)


def place_for_duplicate(frame: Frame, body: int) -> Array:
    """Level with the body, and clear of all others along the ground's axis where it is thinner."""
    axes, (low, high) = ground_axes(frame.geometry.up_axis), _boxes(frame)
    owner, place = extents_of(frame.geometry).body, frame.poses[body, :3].astype(np.float64)
    if not (owner == body).any():
        return place
    least, most = low[owner == body].min(axis=0), high[owner == body].max(axis=0)
    way, shift = int((most - least)[:2].round(6).argmin()), np.zeros(3)
    gap = _CLEARANCE * float((most - least).max())
    is_near = (owner >= 0) & (
        frame.geometry.bodies.world[owner] == frame.geometry.bodies.world[body]
    )
    while (hit := is_near & ((low < most + shift) & (least + shift < high)).all(axis=1)).any():
        shift[way] = high[hit, way].max() + gap - least[way]
    return np.asarray(place + shift @ axes)


def height_above_ground(frame: Frame, poses: Array, bodies: Flags) -> float:
    """Return the height of these bodies' lowest point at `poses`, or 0 if they have no shape."""
    shapes, extents = frame.geometry.shapes, extents_of(frame.geometry)
    up, half, heights = ground_axes(frame.geometry.up_axis)[2], half_sizes(shapes), []
    for shape in extents.solids[np.append(bodies, False)[extents.body]].tolist():
        carrier, own = poses[shapes.body[shape]], shapes.pose[shape].astype(np.float64)
        down = -up @ rotation_matrices(carrier) @ rotation_matrices(own)  # in the shape's frame
        kind, (x, _, z) = shapes.kind[shape], half[shape]
        if shapes.mesh[shape] >= 0:
            reach = (shapes.meshes[shapes.mesh[shape]].vertices * half[shape] @ down).max()
        elif kind in (ShapeKind.SPHERE, ShapeKind.ELLIPSOID):
            reach = np.linalg.norm(half[shape] * down)
        elif kind == ShapeKind.CAPSULE:
            reach = x + (z - x) * abs(down[2])
        elif kind == ShapeKind.CYLINDER:
            reach = x * np.hypot(*down[:2]) + z * abs(down[2])
        else:
            reach = half[shape] @ np.abs(down)
        centre = to_world(carrier, own[:3])
        heights.append(centre @ up - reach - _ground(frame, centre))
    return float(min(heights, default=0.0))


def _beside(low: Array, high: Array, start: Array, reach: float) -> Array:
    """The first place along the ground's first axis that has none of the boxes within reach."""
    place = start.copy()
    while (near := _within(low, high, place, reach)).any():
        place[0] = high[near, 0].max() + reach
    return place


def _within(low: Array, high: Array, place: Array, reach: float) -> Flags:
    """Which boxes are that near, seen from above."""
    near = (low[:, :2] - reach < place[:2]) & (place[:2] < high[:, :2] + reach)
    return np.asarray(near.all(axis=1))


def _boxes(frame: Frame) -> tuple[Array, Array]:
    """The least and the greatest corner of each solid, along the ground and up; NaN if lost."""
    corners = extents_of(frame.geometry).world_corners(frame.poses)
    corners = corners @ ground_axes(frame.geometry.up_axis).T
    return corners.min(axis=1), corners.max(axis=1)


def _ground(frame: Frame, over: Array) -> float:
    """The height of the highest plane that faces up; with none, zero."""
    geometry, heights = frame.geometry, []
    up = ground_axes(geometry.up_axis)[2]
    for pose in geometry.shapes.pose[extents_of(geometry).planes].astype(np.float64):
        normal = rotation_matrices(pose)[:, 2]
        if normal @ up > 0.1:
            heights.append(over @ up + (pose[:3] - over) @ normal / (normal @ up))
    return float(max(heights, default=0.0))
