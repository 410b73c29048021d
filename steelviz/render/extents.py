"""Computes the bounding boxes of shapes, by Newton's conventions for `shape_scale`."""

import itertools
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from steelviz.render.vectors import IDENTITY, Array, Indices, to_world
from steelviz.sim.data.geometry import Floats, Geometry, ShapeKind, Shapes
from steelviz.sim.data.transforms import rotation_matrices

CORNERS = np.array(list(itertools.product((-1.0, 1.0), repeat=3)))
FARTHEST = 1e6  # m; a body beyond this has blown up, and is treated as lost


@dataclass(frozen=True, eq=False)
class Extents:
    """The bounds of a geometry's visible shapes. The arrays after `planes` follow `solids`."""

    solids: Indices  # the finite shapes
    planes: Indices  # the infinite ones, without repeats
    body: Indices
    corners: Array  # (n, 8, 3) of a box around the shape, in its body's frame
    centre: Array  # (n, 3) in its body's frame
    radius: Array

    def world_corners(self, poses: Floats) -> Array:
        """Return the (n, 8, 3) corners of the shapes' boxes in the world, NaN for a lost body."""
        carriers = body_poses(poses)[self.body]
        return carriers[:, None, :3] + self.corners @ rotation_matrices(carriers).swapaxes(1, 2)

    def world_centres(self, poses: Floats) -> Array:
        """Return the (n, 3) centres of the shapes in the world, NaN for a lost body."""
        return to_world(body_poses(poses)[self.body], self.centre)


def body_poses(poses: Floats) -> Array:
    """The poses, with the world's at index -1, and NaN for a body that is lost."""
    table = np.vstack([poses, IDENTITY])
    table[~(np.abs(table) < FARTHEST).all(axis=1)] = np.nan
    return table


def half_sizes(shapes: Shapes) -> Array:
    """Half the size of each primitive along its own axes. For a mesh, its scale."""
    kind, scale = shapes.kind, shapes.scale.astype(np.float64)
    half = scale.copy()
    radius, height, arc = scale.T
    round_ = np.isin(kind, (ShapeKind.CAPSULE, ShapeKind.CYLINDER, ShapeKind.CONE))
    half[round_] = scale[round_][:, (0, 0, 1)]
    half[kind == ShapeKind.SPHERE] = radius[kind == ShapeKind.SPHERE, None]
    half[:, 2] += np.where(kind == ShapeKind.CAPSULE, radius, 0.0)
    bulge = arc - np.sqrt(np.maximum(arc**2 - height**2, 0.0))
    half[:, :2] += np.where(kind == ShapeKind.CYLINDER, bulge, 0.0)[:, None]
    half[kind == ShapeKind.PLANE] *= (0.5, 0.5, 0.0)  # a plane's scale is its whole width
    return half


@lru_cache(maxsize=16)
def extents_of(geometry: Geometry) -> Extents:
    shapes = geometry.shapes
    infinite = (shapes.kind == ShapeKind.PLANE) & (shapes.scale[:, :2] <= 0.0).any(axis=1)
    planes = np.flatnonzero(shapes.visible & infinite)
    places = np.column_stack([shapes.body[planes], shapes.pose[planes]])
    planes = planes[np.sort(np.unique(places, axis=0, return_index=True)[1])]

    # The last entry is for the primitives, whose mesh is -1.
    boxes = np.array([*(_box_around(mesh.vertices) for mesh in shapes.meshes), CORNERS])
    solids = np.flatnonzero(shapes.visible & ~infinite)
    local = boxes[shapes.mesh[solids]] * half_sizes(shapes)[solids, None]
    corners = to_world(shapes.pose[solids, None], local)
    radius = np.linalg.norm(local[:, 7] - local[:, 0], axis=1) / 2.0
    return Extents(solids, planes, shapes.body[solids], corners, corners.mean(axis=1), radius)


def body_box(geometry: Geometry, body: int) -> Array:
    """The corners (8, 3), in a body's frame, of the box around its shapes."""
    extents = extents_of(geometry)
    return _box_around(extents.corners[extents.body == body].reshape(-1, 3))


def _box_around(points: Array | Floats) -> Array:
    if len(points) == 0:
        return np.zeros((8, 3))
    return np.asarray(np.where(CORNERS < 0.0, points.min(axis=0), points.max(axis=0)), np.float64)
