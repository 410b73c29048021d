"""What is under the mouse."""

import math
from dataclasses import dataclass

import numpy as np

from steelviz.render.camera import Camera, Ray
from steelviz.render.extents import extents_of
from steelviz.render.layout import Tile
from steelviz.render.overlays import marked_rows
from steelviz.render.palette import residual_position
from steelviz.render.vectors import IDENTITY, Array
from steelviz.sim.data.frame import Frame
from steelviz.sim.data.rays import first_crossing
from steelviz.sim.data.transforms import rotation_matrices

MARKER_REACH = 9.0  # pixels from a marker's centre
SAME_MARKER = 1.5  # pixels; rows this close are drawn as one


@dataclass(frozen=True, eq=False)
class PickHit:
    body: int  # -1 for a shape of the world
    shape: int
    distance: float  # m along the ray
    point: Array  # in the world
    local_point: Array  # in the body's frame


def pick_body(frame: Frame, ray: Ray) -> PickHit | None:
    """The first visible shape on a ray."""
    shapes, extents = frame.geometry.shapes, extents_of(frame.geometry)

    # Only a shape whose sphere the ray crosses is tested, the nearest first.
    centres = extents.world_centres(frame.poses) - ray.origin
    along = centres @ ray.direction
    crossed = (centres**2).sum(axis=1) - along**2 <= (1.001 * extents.radius) ** 2
    entries = (along - extents.radius)[crossed].tolist()
    candidates = [(0.0, plane) for plane in extents.planes.tolist()]
    candidates += sorted(zip(entries, extents.solids[crossed].tolist(), strict=True))

    best, nearest = None, math.inf
    for entry, shape in candidates:
        if entry > nearest:
            break
        if (distance := shape_distance(frame, shape, ray)) < nearest:
            body, nearest = int(shapes.body[shape]), distance
            local = _seen_from(_pose_of(frame, body), ray).at(distance)
            best = PickHit(body, shape, distance, ray.at(distance), local)
    return best


def shape_distance(frame: Frame, shape: int, ray: Ray) -> float:
    """Return how far along a ray a shape begins, or infinity if the ray misses it."""
    shapes = frame.geometry.shapes
    in_body, mesh = _seen_from(_pose_of(frame, int(shapes.body[shape])), ray), shapes.mesh[shape]
    in_shape = _seen_from(shapes.pose[shape].astype(np.float64), in_body)
    return first_crossing(
        int(shapes.kind[shape]),
        shapes.scale[shape].astype(np.float64),
        shapes.meshes[mesh] if mesh >= 0 else None,
        in_shape.origin,
        in_shape.direction,
    )


def pick_row(frame: Frame, camera: Camera, tile: Tile, x: float, y: float) -> int | None:
    """The index in `frame.report.rows` of the worst row of the marker at a pixel."""
    rows = frame.report.rows
    shown = marked_rows(rows)
    with np.errstate(all="ignore"):  # a point that is not finite is near no pixel
        gaps = np.linalg.norm(camera.project(tile, rows.point[shown]) - (x, y), axis=1)
    near = gaps <= MARKER_REACH
    if not near.any():
        return None
    marker = shown[gaps <= gaps[near].min() + SAME_MARKER]
    return int(marker[np.argmax(residual_position(rows.residual[marker]))])


def _pose_of(frame: Frame, body: int) -> Array:
    return IDENTITY if body < 0 else frame.poses[body].astype(np.float64)


def _seen_from(pose: Array, ray: Ray) -> Ray:
    rotation = rotation_matrices(pose)
    return Ray((ray.origin - pose[:3]) @ rotation, ray.direction @ rotation)
