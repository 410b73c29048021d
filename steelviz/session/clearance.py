"""How far a tree of bodies can be lowered before it meets another shape."""

import itertools
import math

import numpy as np

from steelviz.render.camera import Ray
from steelviz.render.extents import extents_of
from steelviz.render.picking import shape_distance
from steelviz.render.vectors import Array, ground_axes
from steelviz.sim.data.frame import Frame
from steelviz.sim.data.geometry import Flags

_GRID = np.array(list(itertools.product(np.linspace(0.0, 1.0, 13), repeat=2)))
_INSET = 1e-4  # of a box; a ray along its very edge may miss it
_OUTSIDE = 1.0  # m beyond the shapes, where rays start


def clearance(frame: Frame, bodies: Flags) -> float:
    """Return the least height of these bodies above any other finite shape, or infinity.

    It is measured on upright lines: through the corners of the two shapes' boxes, and through a
    grid where those overlap. That is exact for a corner on a face, and close for the rest.
    """
    geometry, extents = frame.geometry, extents_of(frame.geometry)
    axes, corners = ground_axes(geometry.up_axis), extents.world_corners(frame.poses)
    corners = (corners + _INSET * (corners.mean(axis=1, keepdims=True) - corners)) @ axes.T
    low, high = corners.min(axis=1), corners.max(axis=1)
    is_own, worlds = np.append(bodies, False)[extents.body], geometry.shapes.world[extents.solids]
    is_other = ~is_own & np.isin(worlds, (-1, *geometry.bodies.world[bodies]))

    def height(solid: int, place: Array, way: float) -> float:
        """Where a line that goes up (1) or down (-1) enters a shape."""
        start = (low if way > 0.0 else high)[solid, 2] - way * _OUTSIDE
        ray = Ray(np.array([*place, start]) @ axes, way * axes[2])
        return float(start + way * shape_distance(frame, int(extents.solids[solid]), ray))

    least = math.inf
    for own in np.flatnonzero(is_own).tolist():
        first, last = np.maximum(low, low[own])[:, :2], np.minimum(high, high[own])[:, :2]
        is_under = is_other & (first < last).all(axis=1) & (low[:, 2] < high[own, 2])
        for other in np.flatnonzero(is_under).tolist():
            if low[own, 2] - high[other, 2] > least:
                continue
            grid = first[other] + _GRID * (last[other] - first[other])
            for place in (*corners[own, :, :2], *corners[other, :, :2], *grid):
                bottom, top = height(own, place, 1.0), height(other, place, -1.0)
                if bottom - top < least and height(own, place, -1.0) > top:  # else it is above
                    least = bottom - top
    return least
