"""Where the sun is, and which part of the world its shadow map covers."""

import math
from dataclasses import dataclass
from functools import cache

import numpy as np

from steelviz.render.camera import Camera
from steelviz.render.vectors import Array

MAP_SIZE = 512  # texels; a coarse map is quick to draw, and gives a soft edge
REACH = 1.0  # shadows are drawn this far from the camera's target, in distances to it
MARGIN = 4  # texels around the casters, for the filter


@dataclass(frozen=True, eq=False)
class Coverage:
    to_map: Array  # (4, 4), from the world to the map's unit cube
    used: Array  # (2,) the casters lie between (0, 0) and this


NO_SHADOWS = Coverage(np.eye(4), np.zeros(2))


@cache
def sun_axes(up_axis: int) -> Array:
    """Return the sun's axes, as a camera's. It is high, and to the left of the first view."""
    return Camera(azimuth=math.radians(-28.0), elevation=math.radians(60.0), up_axis=up_axis).axes


def cover(camera: Camera, centres: Array, radii: Array) -> Coverage:
    """Fit the map to those of these spheres that are near the camera's target."""
    axes = sun_axes(camera.up_axis)
    seen, target, reach = axes @ centres.T, axes @ camera.target, REACH * camera.distance
    near = (np.abs(seen[:2] - target[:2, None]) < reach + radii).all(axis=0)
    if not near.any():
        return NO_SHADOWS
    seen, radii = seen[:, near], radii[near]
    low, high = (seen - radii).min(axis=1), (seen + radii).max(axis=1)
    low[:2], high[:2] = np.maximum(low, target - reach)[:2], np.minimum(high, target + reach)[:2]

    # The map grows in steps and moves by whole texels, so that a still shadow doesn't shimmer.
    needed = max(*(high - low)[:2], 0.3 * reach) * MAP_SIZE / (MAP_SIZE - 4 * MARGIN)
    width = 2.0 ** (math.ceil(2.0 * math.log2(needed)) / 2.0)
    texel = width / MAP_SIZE
    corner = (np.floor(low / texel) - MARGIN) * texel
    depth = high[2] - corner[2] + texel
    to_map = np.eye(4)
    to_map[:2, :3], to_map[:2, 3] = axes[:2] / width, -corner[:2] / width
    to_map[2, :3], to_map[2, 3] = -axes[2] / depth, 1.0 + corner[2] / depth
    return Coverage(to_map, (high - corner)[:2] / width + MARGIN / MAP_SIZE)
