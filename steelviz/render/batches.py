"""Sorts a geometry's shapes into batches that share a surface, each drawn in one call."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from steelviz.render import meshes
from steelviz.render.extents import extents_of, half_sizes
from steelviz.render.surfaces import Prepared, prepared
from steelviz.render.vectors import Array, Indices
from steelviz.sim.data.geometry import Flags, Geometry, ShapeKind, Shapes

# In floats: position and body, rotation, scale and stretch, colour.
INSTANCE_FIELDS = (4, 4, 4, 3)


@dataclass(frozen=True, eq=False)
class DrawBatch:
    surface: meshes.TriangleSurface
    instances: Array  # (n, 15), as INSTANCE_FIELDS
    two_sided: bool = False
    coarser: dict[float, meshes.TriangleSurface] = field(
        default_factory=dict
    )  # by the detail lost, in m


def solid_batches(geometry: Geometry) -> Iterator[DrawBatch]:
    shapes, solids = geometry.shapes, extents_of(geometry).solids
    table = _instances(shapes)

    def of(*kinds: ShapeKind) -> Indices:
        return solids[np.isin(shapes.kind[solids], kinds)]

    if len(found := of(ShapeKind.BOX)):
        yield DrawBatch(meshes.box(), table[found])
    if len(found := of(ShapeKind.PLANE)):
        yield DrawBatch(meshes.square(), table[found], two_sided=True)
    if len(found := of(ShapeKind.SPHERE, ShapeKind.ELLIPSOID, ShapeKind.CAPSULE)):
        yield DrawBatch(meshes.sphere(_segments(len(found))), table[found])
    if len(found := of(ShapeKind.CONE)):
        yield DrawBatch(meshes.cone(_segments(len(found))), table[found])

    cylinders = of(ShapeKind.CYLINDER)
    bulging = _is_barrel(shapes)[cylinders]
    if len(found := cylinders[~bulging]):
        yield DrawBatch(meshes.cylinder(_segments(len(found))), table[found])
    barrels = cylinders[bulging]
    proportions = (shapes.scale[barrels][:, (0, 2)] / shapes.scale[barrels, 1:2]).round(4)
    for proportion in np.unique(proportions, axis=0):
        found = barrels[(proportions == proportion).all(axis=1)]
        yield DrawBatch(meshes.barrel(_segments(len(found)), *proportion.tolist()), table[found])

    copies: defaultdict[Prepared, list[int]] = defaultdict(list)
    for index in np.unique(shapes.mesh[solids]).tolist():
        if index >= 0 and len(shapes.meshes[index].triangles):
            copies[prepared(shapes.meshes[index])].append(index)
    for ready, indices in copies.items():
        found = solids[np.isin(shapes.mesh[solids], indices)]
        scale = shapes.scale[found]
        coarser = {cell * np.abs(scale).max(): rough for cell, rough in ready.coarser.items()}
        mirrored = bool((scale.prod(axis=1) < 0.0).any())
        yield DrawBatch(ready.surface, table[found], mirrored or not ready.closed, coarser)


def plane_batch(bodies: Indices, poses: Array) -> DrawBatch:
    """Return the batch of infinite planes, sized by the camera and coloured by the theme."""
    unused = np.zeros((len(bodies), 7))
    return DrawBatch(meshes.square(), np.column_stack([poses[:, :3], bodies, poses[:, 3:], unused]))


def _instances(shapes: Shapes) -> Array:
    scale = half_sizes(shapes)
    capsule, barrel = shapes.kind == ShapeKind.CAPSULE, _is_barrel(shapes)
    scale[capsule] = shapes.scale[capsule, :1]
    scale[barrel] = shapes.scale[barrel, 1:2]
    scale[scale == 0.0] = 1e-9  # normals are divided by it
    stretch = np.where(capsule, shapes.scale[:, 1], 0.0)
    pose = shapes.pose
    return np.column_stack([pose[:, :3], shapes.body, pose[:, 3:], scale, stretch, shapes.color])


def _is_barrel(shapes: Shapes) -> Flags:
    bulges: Flags = (shapes.kind == ShapeKind.CYLINDER) & (shapes.scale[:, 1:].min(axis=1) > 0.0)
    return bulges


def _segments(count: int) -> int:
    """Return the number of facets round a shape, which is lower where there are many shapes."""
    return 40 if count <= 16 else 24 if count <= 400 else 12
