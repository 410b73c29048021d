"""Cameras that show a whole scene, or one body."""

import math
from collections.abc import Sequence

import numpy as np

from steelviz.render.camera import HALF_VIEW, Camera
from steelviz.render.extents import body_box, body_poses, extents_of
from steelviz.render.reach import reachable_points
from steelviz.render.vectors import Array, ground_axes, to_world
from steelviz.sim.data.frame import Frame

FLAT = 0.25  # a scene thinner than this part of its size is seen nearly face on
SMALL_SCENERY = 1.5  # m; scenery of a smaller radius is always framed
SMALLEST = 0.01  # m; half the view of something with no size
_FIRST_FILL = 0.78
_FEW = 1000  # points


def first_view(frames: Sequence[Frame], aspect: float) -> Camera:
    """A good camera for a scene that has just been opened, in tiles of this aspect ratio."""
    return view_of(first_points(frames), frames[0].geometry.up_axis if frames else 2, aspect)


def first_points(frames: Sequence[Frame]) -> Array:
    """Return the points that the first view must show: the scene, and where its bodies will go."""
    return _finite(np.vstack([_scene_points(frames), *map(reachable_points, frames)]))


def outermost(points: Array, up_axis: int) -> Array:
    """Return the few points that decide `view_of` in a tile of any shape, to make that quick."""
    if len(points) <= _FEW:
        return points
    right, up, back = axes = view_of(points, up_axis, 1.0).axes
    slopes = _FIRST_FILL * HALF_VIEW * np.geomspace(1.0, 8.0, 16)
    normals = [side / slope + back for side in (right, -right, up, -up) for slope in slopes]
    straight = np.vstack([axes, ground_axes(up_axis)])
    ways = (*straight, *-straight, *normals)
    few: Array = points[np.unique([(points @ way).argmax() for way in ways])]
    return few


def view_of(points: Array, up_axis: int, aspect: float) -> Camera:
    if len(points) == 0:
        return Camera(up_axis=up_axis)
    across, along, height = np.ptp(points @ ground_axes(up_axis).T, axis=0)
    if height > 1.3 * max(across, along):  # low, to see what hangs under what
        azimuth, elevation = 24.0, 8.0
    elif along < FLAT * max(across, height):
        azimuth, elevation = 16.0, 14.0
    elif across < FLAT * max(along, height):
        azimuth, elevation = 74.0, 14.0
    else:
        azimuth, elevation = 30.0, 26.0
    camera = Camera(
        azimuth=math.radians(azimuth), elevation=math.radians(elevation), up_axis=up_axis
    )
    return _fit(camera, points, aspect, fill=_FIRST_FILL)


def frame_all(camera: Camera, frames: Sequence[Frame], aspect: float) -> Camera:
    """Keep the direction, and fit everything but infinite planes."""
    return _fit(camera, _scene_points(frames), aspect, fill=0.82)


def frame_body(camera: Camera, frame: Frame, body: int, aspect: float) -> Camera:
    """Keep the direction, and fit one body."""
    points = to_world(body_poses(frame.poses)[body], body_box(frame.geometry, body))
    return _fit(camera, _finite(points), aspect, fill=0.55)


def _scene_points(frames: Sequence[Frame]) -> Array:
    """Corners of the shapes. Scenery much larger than the bodies, such as a floor, is left out."""
    found = [np.empty((0, 3))]
    for frame in frames:
        extents = extents_of(frame.geometry)
        corners, moves = extents.world_corners(frame.poses), extents.body >= 0
        origins = np.delete(body_poses(frame.poses)[:-1, :3], extents.body[moves], axis=0)
        bodies = _finite(np.vstack([corners[moves].reshape(-1, 3), origins]))
        size = np.linalg.norm(np.ptp(bodies, axis=0)) if len(bodies) else math.inf
        found += [
            bodies,
            corners[~moves & (extents.radius <= max(3.0 * size, SMALL_SCENERY))].reshape(-1, 3),
        ]
    return np.vstack(found)


def _finite(points: Array) -> Array:
    return points[np.isfinite(points).all(axis=1)]


def _fit(camera: Camera, points: Array, aspect: float, fill: float) -> Camera:
    """The nearest camera that has the points within the middle `fill` of the tile."""
    if len(points) == 0:
        return camera
    seen = points @ camera.axes.T
    centre = (seen.min(axis=0) + seen.max(axis=0)) / 2.0
    seen -= centre
    slopes = fill * HALF_VIEW * np.array([max(aspect, 1.0), max(1.0 / aspect, 1.0)])
    distance = (np.maximum(np.abs(seen[:, :2]), SMALLEST) / slopes + seen[:, 2:]).max()
    return camera.look_at(centre @ camera.axes, float(distance))
