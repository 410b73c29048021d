"""Packs the `Tile` block of `common.glsl`."""

import math

import numpy as np

from steelviz.render.camera import focal_length
from steelviz.render.layout import Tile
from steelviz.render.sun import MAP_SIZE, Coverage, sun_axes
from steelviz.render.vectors import Array, ground_axes
from steelviz.render.view import ViewSettings

FINEST_GRID = 1.0 / 14.0  # the fine lines are at most this far apart, in distances to the target


def tile_block(view: ViewSettings, tile: Tile, pixel_ratio: float, coverage: Coverage) -> Array:
    """Return the uniform block as rows of four floats, in the std140 layout."""
    camera, theme = view.camera, view.theme
    decade, rise = divmod(math.log10(FINEST_GRID * camera.distance), 1.0)
    colors = theme.sky, theme.horizon, theme.ground, theme.grid, theme.selection
    vectors = [
        (*camera.eye, focal_length(tile)),
        (*camera.target, camera.distance),
        (*ground_axes(camera.up_axis)[2], pixel_ratio),
        (*sun_axes(camera.up_axis)[2], 1.0 / MAP_SIZE),
        (*coverage.used, tile.width / 2.0, tile.height / 2.0),
        (10.0**decade, 1.0 - rise, 0.0, 0.0),
        *((*color, 1.0) for color in colors),
    ]
    matrices = camera.clip_matrix(tile), coverage.to_map, np.linalg.inv(coverage.to_map)
    return np.vstack([*(matrix.T for matrix in matrices), vectors])
