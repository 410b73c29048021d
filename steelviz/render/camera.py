"""A perspective camera that orbits a target. It is immutable: each move gives a new one."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from steelviz.render.layout import Tile
from steelviz.render.vectors import Array, ground_axes, unit

HALF_VIEW = math.tan(math.radians(17.0))  # across a tile's shorter side
NEAR, FAR = 0.01, 400.0  # the clipping planes, in distances to the target
ORBIT_RATE = 0.006  # rad for each pixel
ZOOM_RATE = 0.87  # for each notch of the wheel
MAX_ELEVATION = math.radians(89.5)
MIN_DISTANCE, MAX_DISTANCE = 1e-3, 1e5  # m
_ALIGNED = math.cos(math.radians(1.0))


@dataclass(frozen=True, eq=False)
class Ray:
    origin: Array
    direction: Array  # of length 1

    def at(self, distance: float) -> Array:
        return self.origin + distance * self.direction

    def meet_plane(self, point: ArrayLike, normal: Array) -> Array | None:
        """Return where the ray meets a plane, or None if that is behind it or parallel to it."""
        approach = float(self.direction @ normal)
        if abs(approach) < 1e-6:
            return None
        distance = float((np.asarray(point) - self.origin) @ normal) / approach
        return self.at(distance) if distance > 0.0 else None


@dataclass(frozen=True)
class Camera:
    """An orbiting camera.

    With z up and both angles zero, it looks along +y, with +x to its right.
    """

    target: tuple[float, float, float] = (0.0, 0.0, 0.0)
    distance: float = 3.0  # m
    azimuth: float = math.radians(30.0)
    elevation: float = math.radians(22.0)
    up_axis: int = 2

    @cached_property
    def axes(self) -> Array:
        """A matrix whose rows point to the screen's right, its top, and the viewer."""
        sa, ca = math.sin(self.azimuth), math.cos(self.azimuth)
        se, ce = math.sin(self.elevation), math.cos(self.elevation)
        level = np.array([[ca, sa, 0.0], [-sa * se, ca * se, ce], [sa * ce, -ca * ce, se]])
        axes: Array = level @ ground_axes(self.up_axis)
        return axes

    @cached_property
    def eye(self) -> Array:
        eye: Array = self.target + self.distance * self.axes[2]
        return eye

    def orbit(self, dx: float, dy: float) -> Self:
        """Turn the scene with a drag of so many pixels."""
        elevation = min(max(self.elevation + dy * ORBIT_RATE, -MAX_ELEVATION), MAX_ELEVATION)
        return replace(self, azimuth=self.azimuth - dx * ORBIT_RATE, elevation=elevation)

    def along(self, axis: int) -> Self:
        """Look from an axis's positive end or, if that is the view, from its negative end."""
        towards = ground_axes(self.up_axis)[:, axis]
        is_there = self.axes[2, axis] > _ALIGNED
        right, back, up = (-towards if is_there else towards).tolist()
        azimuth = 0.0 if up else math.atan2(right, -back)
        return replace(self, azimuth=azimuth, elevation=math.asin(up))

    def pan(self, tile: Tile, dx: float, dy: float) -> Self:
        """Move sideways, so that points at the target's depth follow a drag of so many pixels."""
        shift = (dy * self.axes[1] - dx * self.axes[0]) * self.distance / focal_length(tile)
        return self.look_at(self.target + shift)

    def zoom(self, notches: float) -> Self:
        """Move closer, for positive notches of the wheel."""
        return self.look_at(self.target, self.distance * ZOOM_RATE**notches)

    def look_at(self, target: ArrayLike, distance: float | None = None) -> Self:
        x, y, z = np.asarray(target, dtype=float).tolist()
        distance = self.distance if distance is None else distance
        distance = min(max(distance, MIN_DISTANCE), MAX_DISTANCE)
        return replace(self, target=(x, y, z), distance=distance)

    def ray(self, tile: Tile, x: float, y: float) -> Ray:
        """The ray through a pixel of the viewport."""
        right, up = x - tile.x - tile.width / 2, tile.y + tile.height / 2 - y
        return Ray(self.eye, unit(np.array([right, up, -focal_length(tile)]) @ self.axes))

    def project(self, tile: Tile, points: ArrayLike) -> Array:
        """The pixels (..., 2) of points (..., 3); NaN for those behind the camera."""
        seen = (np.asarray(points) - self.eye) @ self.axes.T
        depth = np.where(seen[..., 2:] < 0.0, -seen[..., 2:], np.nan)
        centre = tile.x + tile.width / 2, tile.y + tile.height / 2
        pixels: Array = centre + seen[..., :2] * (1.0, -1.0) * focal_length(tile) / depth
        return pixels

    def pixel_size(self, tile: Tile, point: ArrayLike) -> float:
        """The metres that one pixel covers at a point."""
        depth = float((self.eye - np.asarray(point)) @ self.axes[2])
        return max(depth, NEAR * self.distance) / focal_length(tile)

    def point_under(self, tile: Tile, x: float, y: float, anchor: ArrayLike) -> Array:
        """Return the point under a pixel at the depth of `anchor`, as the target of a pull."""
        point = self.ray(tile, x, y).meet_plane(anchor, self.axes[2])
        return np.asarray(anchor, dtype=np.float64) if point is None else point

    def clip_matrix(self, tile: Tile) -> Array:
        """Return the matrix from the world to OpenGL's clip space."""
        near, far = NEAR * self.distance, FAR * self.distance
        view = np.eye(4)
        view[:3, :3], view[:3, 3] = self.axes, -self.axes @ self.eye
        lens = np.zeros((4, 4))
        lens[0, 0] = 2.0 * focal_length(tile) / tile.width
        lens[1, 1] = 2.0 * focal_length(tile) / tile.height
        lens[2, 2:] = (far + near) / (near - far), 2.0 * far * near / (near - far)
        lens[3, 2] = -1.0
        return lens @ view


def focal_length(tile: Tile) -> float:
    """Return the focal length in pixels.

    It follows the shorter side, so a narrow tile crops nothing.
    """
    return min(tile.width, tile.height) / (2.0 * HALF_VIEW)
