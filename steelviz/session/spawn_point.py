"""Where a new body appears: as near to where the user looks as it can stand."""

import numpy as np

from steelviz.render.extents import extents_of
from steelviz.render.vectors import Array, ground_axes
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
