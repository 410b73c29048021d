"""The handles that move and turn a body: their shapes, their hit test and their drags."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from enum import Enum

import numpy as np
from scipy.spatial.transform import Rotation

from steelviz.render.camera import Camera
from steelviz.render.layout import Tile
from steelviz.render.marks import Style, marks
from steelviz.render.palette import AXIS_COLORS, Theme
from steelviz.render.vectors import Array, ground_axes, unit
from steelviz.sim.data.geometry import Floats

# In pixels.
PATCH = 15.0  # half the side of the level square
ARROW_START, ARROW_END = 26.0, 104.0
RING = 66.0
SLACK = 7.0  # how far from a handle a press may be

END_ON = 0.97  # an arrow that points at the viewer more nearly than this cosine is hidden
EDGE_ON = 0.2  # a ring that faces the viewer less than this is dragged along its tangent
MAX_DEPTH = 5.0  # a drag towards the horizon stops at this many times the starting distance

_CIRCLE = np.exp(1j * np.linspace(0.0, math.tau, 65))


class Handle(Enum):
    MOVE_X = "move along x"
    MOVE_Y = "move along y"
    MOVE_Z = "move along z"
    SLIDE = "move in the level plane"
    TURN_X = "turn about x"
    TURN_Y = "turn about y"
    TURN_Z = "turn about z"


_MOVES = {Handle.MOVE_X: 0, Handle.MOVE_Y: 1, Handle.MOVE_Z: 2}
_TURNS = {Handle.TURN_X: 0, Handle.TURN_Y: 1, Handle.TURN_Z: 2}


@dataclass(frozen=True, eq=False)
class Gizmo:
    """Handles along the world's axes, at a body's origin, of one size on the screen."""

    pose: Array  # the body's: x, y, z, qx, qy, qz, qw
    active: Handle | None = None  # under the mouse, or being dragged

    def handle_at(self, camera: Camera, tile: Tile, x: float, y: float) -> Handle | None:
        """The handle under a pixel: the square first, then the arrows, then the rings."""
        gaps = {
            handle: _distances(camera.project(tile, lines), (x, y)).min(initial=math.inf)
            for handle, lines in self._lines(camera, tile).items()
        }
        origin, up = self.pose[:3], ground_axes(camera.up_axis)[2]
        point = camera.ray(tile, x, y).meet_plane(origin, up)
        reach = PATCH * camera.pixel_size(tile, origin)
        if (point is not None and np.abs(point - origin).max() <= reach) or (
            gaps[Handle.SLIDE] <= SLACK / 2
        ):
            return Handle.SLIDE
        for group in (_MOVES, _TURNS):
            if near := [handle for handle in group if gaps[handle] <= SLACK]:
                return min(near, key=gaps.__getitem__)
        return None

    def handle_pixel(self, camera: Camera, tile: Tile, handle: Handle) -> tuple[float, float]:
        """Return the pixel of a handle that is farthest from the others.

        A hidden one is a ValueError.
        """
        pixels = {key: camera.project(tile, at) for key, at in self._lines(camera, tile).items()}
        own = pixels.pop(handle)
        others = np.concatenate(list(pixels.values()))
        spots = (
            [own.mean(axis=(0, 1))] if handle is Handle.SLIDE else own[:, 1] * 0.9 + own[:, 0] * 0.1
        )
        x, y = max(spots, key=lambda spot: _distances(others, spot).min())
        return float(x), float(y)

    def marks(self, camera: Camera, tile: Tile, theme: Theme) -> Iterator[Floats]:
        pixel = camera.pixel_size(tile, self.pose[:3])
        for handle, lines in self._lines(camera, tile).items():
            lit = handle is self.active
            axis = (_MOVES | _TURNS).get(handle, camera.up_axis)
            color = theme.selection if lit else AXIS_COLORS[axis]
            start, end = lines[:, 0], lines[:, 1]
            if handle in _MOVES:
                yield marks(
                    Style.ARROW, start, (end - start) / pixel, size=1.8 + lit / 2, color=color
                )
                continue
            if handle is Handle.SLIDE:
                side = PATCH * pixel * ground_axes(camera.up_axis)[0]
                yield marks(Style.PATCH, self.pose[:3], side, size=0.0, color=color, opacity=0.55)
            yield marks(Style.STROKE, start, end, size=1.2 + 0.8 * lit, color=color)

    def _lines(self, camera: Camera, tile: Tile) -> dict[Handle, Array]:
        """Return each handle as (n, 2, 3) line segments in the world, in the order of drawing."""
        origin = self.pose[:3]
        facing = unit(camera.eye - origin)
        lines = {}
        for handle, axis in _TURNS.items():
            across, along, _ = ground_axes(axis)
            ring = np.outer(_CIRCLE.real, across) + np.outer(_CIRCLE.imag, along)
            # As on a ball, the far side is left out, unless the ring faces the viewer.
            lines[handle] = RING * _segments(ring)[ring[1:] @ facing > -0.3]
        square = np.array([[1, 1], [-1, 1], [-1, -1], [1, -1], [1, 1]])
        lines[Handle.SLIDE] = PATCH * _segments(square @ ground_axes(camera.up_axis)[:2])
        for handle, axis in _MOVES.items():
            arrow = _segments(np.outer((ARROW_START, ARROW_END), np.eye(3)[axis]))
            lines[handle] = arrow[:0] if abs(facing[axis]) > END_ON else arrow
        pixel = camera.pixel_size(tile, origin)
        return {handle: origin + pixel * offsets for handle, offsets in lines.items()}


class GizmoDrag:
    """One drag of a handle, from the press at pixel (x, y) on.

    The mouse's ray meets a plane through the body, and the body follows that point.
    """

    def __init__(
        self, gizmo: Gizmo, handle: Handle, camera: Camera, tile: Tile, x: float, y: float
    ) -> None:
        self.handle = handle
        self._camera, self._tile = camera, tile
        self._start = np.array(gizmo.pose, dtype=np.float64)
        self._axis = np.eye(3)[(_MOVES | _TURNS).get(handle, camera.up_axis)]
        facing = unit(camera.eye - self._start[:3])
        slant = float(facing @ self._axis)
        self._edge_on = abs(slant) < (EDGE_ON if handle in _TURNS else EDGE_ON / 4)
        # Of the planes that hold the axis, this one faces the viewer best.
        upright = unit(facing - slant * self._axis)
        self._normal = upright if handle in _MOVES or self._edge_on else self._axis
        self._offset = np.zeros(3)
        self._pressed = self._follow(x, y)

    def pose_at(self, x: float, y: float) -> Array:
        """The pose that the body should have with the mouse at this pixel."""
        pose, offset = self._start.copy(), self._follow(x, y)
        moved = offset - self._pressed
        along = (moved @ self._axis) * self._axis
        if self.handle in _MOVES:
            pose[:3] += along
        elif self.handle is Handle.SLIDE:
            pose[:3] += moved - along
        else:
            turn = Rotation.from_rotvec(self._angle(offset) * self._axis)
            pose[3:] = (turn * Rotation.from_quat(pose[3:])).as_quat()
        return pose

    def _follow(self, x: float, y: float) -> Array:
        """Return the offset from the body to the mouse in the drag's plane.

        It keeps its last value while the mouse is off the plane.
        """
        origin, eye = self._start[:3], self._camera.eye
        point = self._camera.ray(self._tile, x, y).meet_plane(origin, self._normal)
        if point is not None and math.dist(point, eye) < MAX_DEPTH * math.dist(origin, eye):
            self._offset = point - origin
        return self._offset

    def _angle(self, offset: Array) -> float:
        if self._edge_on:
            radius = RING * self._camera.pixel_size(self._tile, self._start[:3])
            return float((offset - self._pressed) @ np.cross(self._axis, self._normal)) / radius
        return math.atan2(np.cross(self._pressed, offset) @ self._axis, self._pressed @ offset)


def _segments(path: Array) -> Array:
    return np.stack([path[:-1], path[1:]], axis=1)


def _distances(segments: Array, pixel: Array | tuple[float, float]) -> Array:
    """Return the distance from a pixel to each of the (n, 2, 2) segments."""
    to_pixel, along = pixel - segments[:, 0], segments[:, 1] - segments[:, 0]
    part = (to_pixel * along).sum(axis=1) / np.maximum((along**2).sum(axis=1), 1e-12)
    distances: Array = np.linalg.norm(to_pixel - part.clip(0.0, 1.0)[:, None] * along, axis=1)
    return distances
