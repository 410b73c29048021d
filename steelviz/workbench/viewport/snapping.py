"""Rounds the poses that the gizmo gives, and the points that are picked on a body."""

import itertools
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation

from steelviz.render.camera import Camera
from steelviz.render.extents import body_box
from steelviz.render.layout import Tile
from steelviz.render.picking import pick_body
from steelviz.render.vectors import Array, to_world
from steelviz.sim.data.frame import Frame
from steelviz.sim.data.geometry import Geometry
from steelviz.sim.data.transforms import to_local

_SHARES = np.array(list(itertools.product((0.0, 0.5, 1.0), repeat=3)))
_REACH = 14.0  # pixels from a landmark within which a click snaps to it
_AS_NEAR = 6.0  # pixels; of landmarks that are as near as this, the most central one is meant


class Snap(NamedTuple):
    step: float = 0.05  # m
    angle: float = 15.0  # degrees

    def applied(self, start: Array, pose: Array) -> Array:
        """Put each coordinate that has changed on the grid, and round the turn since `start`."""
        has_moved = ~np.isclose(pose[:3], start[:3], rtol=0.0, atol=1e-9)
        place = np.where(has_moved, np.round(pose[:3] / self.step) * self.step, pose[:3])
        before = Rotation.from_quat(start[3:])
        turn = (Rotation.from_quat(pose[3:]) * before.inv()).as_rotvec(degrees=True)
        if angle := float(np.linalg.norm(turn)):
            turn *= round(angle / self.angle) * self.angle / angle
        return np.concatenate([place, (Rotation.from_rotvec(turn, True) * before).as_quat()])


class PointPicking(NamedTuple):
    """Waits for a click in the viewport. `take` gets its point, in the first body's frame."""

    bodies: tuple[int, ...]  # whose landmarks it snaps to
    take: Callable[[Array], None]

    def landmarks(self, frame: Frame) -> Array:
        own = (to_world(frame.poses[b], landmarks(frame.geometry, b)) for b in self.bodies)
        return np.concatenate(list(own))

    def point_at(
        self, frame: Frame, camera: Camera, tile: Tile, x: float, y: float
    ) -> Array | None:
        """Return the landmark near a pixel, or else the point of the surface there, if any."""
        points = self.landmarks(frame)
        gaps = np.nan_to_num(
            np.linalg.norm(camera.project(tile, points) - (x, y), axis=1), nan=np.inf
        )
        if gaps.min() <= _REACH:
            outwards = np.tile((_SHARES != 0.5).sum(axis=1), len(self.bodies))
            near = np.flatnonzero(gaps <= gaps.min() + _AS_NEAR)
            point = points[near[np.lexsort((gaps[near], outwards[near]))[0]]]
        elif hit := pick_body(frame, camera.ray(tile, x, y)):
            point = hit.point
        else:
            return None
        return to_local(frame.poses[self.bodies[0]].astype(np.float64), point).round(6)


def landmarks(geometry: Geometry, body: int) -> Array:
    """Return the centre, corners, and middles of the edges and faces of a body's box."""
    box = body_box(geometry, body)
    return np.asarray(box[0] + _SHARES * (box[7] - box[0]))
