"""A shape's surface as triangles, by Newton's conventions for `shape_scale`."""

import itertools

import numpy as np
from scipy.spatial import ConvexHull

from steelviz.sim.data.geometry import ShapeKind, Shapes
from steelviz.sim.data.transforms import Array, cross, dot, to_world

_ENDLESS = 1e4  # m, half the width that is used for an infinite plane
_CUBE = np.array(list(itertools.product((-1.0, 1.0), repeat=3)))
_BEARINGS = np.linspace(0.0, 2.0 * np.pi, 16, endpoint=False)
_RING = np.column_stack([np.cos(_BEARINGS), np.sin(_BEARINGS), 0.0 * _BEARINGS])
_UP = np.array([0.0, 0.0, 1.0])
_BALL = np.vstack(
    [_UP, -_UP, *(np.cos(a) * _RING + np.sin(a) * _UP for a in np.linspace(-1.2, 1.2, 7))]
)


def points_of(shapes: Shapes, shape: int) -> Array:
    """Points of the surface, in the shape's frame. A primitive is very nearly their hull."""
    scale = shapes.scale[shape].astype(np.float64)
    radius, half_height = scale[0], scale[1] * _UP
    points: Array
    match shapes.kind[shape]:
        case _ if shapes.mesh[shape] >= 0:
            points = shapes.meshes[shapes.mesh[shape]].vertices * scale
        case ShapeKind.PLANE:
            half = np.where(scale > 0.0, scale / 2.0, _ENDLESS)
            points = _CUBE[::2] * (half[0], half[1], 0.0)
        case ShapeKind.SPHERE:
            points = _BALL * radius
        case ShapeKind.ELLIPSOID:
            points = _BALL * scale
        case ShapeKind.CAPSULE:
            points = np.vstack([_BALL * radius + half_height, _BALL * radius - half_height])
        case ShapeKind.CYLINDER:
            points = np.vstack([_RING * radius + half_height, _RING * radius - half_height])
        case ShapeKind.CONE:
            points = np.vstack([half_height, _RING * radius - half_height])
        case _:
            points = _CUBE * scale
    return points


def bounds_of(shapes: Shapes) -> Array:
    """Return the (shapes, 2, 3) least and greatest corner of each shape, in its own frame."""
    forms = np.column_stack([shapes.kind, shapes.mesh, shapes.scale])
    first, form = _distinct(forms)
    bounds = np.zeros((len(first), 2, 3))
    for index, shape in enumerate(first.tolist()):
        if len(points := points_of(shapes, shape)):
            bounds[index] = points.min(axis=0), points.max(axis=0)
    return np.asarray(bounds[form])


def placed_bounds(shapes: Shapes, chosen: Array) -> Array:
    """Return the (chosen, 2, 3) least and greatest corners, each in its body's frame."""
    forms = np.column_stack([shapes.kind, shapes.mesh, shapes.scale, shapes.pose])
    first, form = _distinct(forms[chosen])
    bounds = np.zeros((len(first), 2, 3))
    for index, shape in enumerate(chosen[first].tolist()):
        points = to_world(shapes.pose[shape], points_of(shapes, shape))
        bounds[index] = points.min(axis=0, initial=np.inf), points.max(axis=0, initial=-np.inf)
    return np.asarray(bounds[form])


def _distinct(forms: Array) -> tuple[Array, Array]:
    """Return the first row of each kind, and each row's kind. Copied worlds have few kinds."""
    as_bytes = np.ascontiguousarray(forms).view(f"V{forms.shape[1] * forms.itemsize}")[:, 0]
    return np.unique(as_bytes, return_index=True, return_inverse=True)[1:]


def corners_of(bounds: Array) -> Array:
    """Return the (..., 8, 3) corners of boxes that are given as (..., 2, 3)."""
    return np.asarray(bounds[..., (_CUBE > 0.0).astype(int), range(3)])


def is_convex(shapes: Shapes, shape: Array | int) -> Array:
    return np.asarray((shapes.mesh[shape] < 0) | (shapes.kind[shape] == ShapeKind.CONVEX_MESH))


def triangles_of(shapes: Shapes, shape: int) -> Array:
    """Corners (n, 3, 3) in the shape's frame, anticlockwise as seen from outside."""
    points = points_of(shapes, shape)
    if shapes.kind[shape] == ShapeKind.PLANE:
        return np.take(points, [[0, 2, 3], [0, 3, 1]], axis=0)
    if not is_convex(shapes, shape):
        faces = shapes.meshes[shapes.mesh[shape]].triangles
        mirrored = np.prod(shapes.scale[shape]) < 0.0
        return np.asarray(points[faces[:, ::-1] if mirrored else faces])
    hull = ConvexHull(points, qhull_options="QJ")  # joggled, as a hull may be flat
    corners: Array = points[hull.simplices]
    inward = dot(normals_of(corners), hull.equations[:, :3]) < 0.0
    corners[inward] = corners[inward, ::-1]
    return corners


def normals_of(triangles: Array) -> Array:
    """Return the triangles' normals, each as long as twice its triangle's area."""
    return cross(triangles[:, 1] - triangles[:, 0], triangles[:, 2] - triangles[:, 0])


def crossings(starts: Array, ends: Array, triangles: Array) -> tuple[Array, Array]:
    """Which segments pass through which triangles, as two arrays of indices, by segment."""
    normals = normals_of(triangles)
    level = dot(normals, triangles[:, 0])
    before, after = starts @ normals.T - level, ends @ normals.T - level
    segment, triangle = np.nonzero((before > 0.0) != (after > 0.0))
    share = before[segment, triangle] / (before - after)[segment, triangle]
    point = starts[segment] + share[:, None] * (ends - starts)[segment]
    spokes = triangles[triangle] - point[:, None]
    sides = dot(cross(spokes, np.roll(spokes, -1, axis=1)), normals[triangle, None])
    # A path along a face's diagonal must not slip between its two triangles by rounding.
    inside = (sides >= -1e-9 * dot(normals, normals)[triangle, None]).all(axis=1)
    return segment[inside], triangle[inside]
