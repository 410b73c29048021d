"""Sorts a geometry's shapes into batches that share a surface, each drawn in one call."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import ArrayLike

from steelviz.render import meshes
from steelviz.render.extents import extents_of, half_sizes
from steelviz.render.surfaces import prepared_shapes
from steelviz.render.vectors import Array, Indices
from steelviz.sim.data.geometry import Flags, Geometry, ShapeKind, Shapes
from steelviz.sim.data.materials import Material, Texture, TextureMapping

# In floats: position and body, rotation, scale and stretch, colour; then of the material its
# specular, shininess, emission and opacity, its repeat and mapping, and its shift.
INSTANCE_FIELDS = (4, 4, 4, 3, 4, 4, 2)

# As in texture.glsl, which wraps each of these shapes in its own way.
_WRAPPED_BOX, _WRAPPED_BALL, _WRAPPED_TUBE = range(
    TextureMapping.WRAPPED, TextureMapping.WRAPPED + 3
)
_FLAT = (ShapeKind.BOX, ShapeKind.PLANE)
_ROUND = (ShapeKind.SPHERE, ShapeKind.ELLIPSOID)
_PLAIN = Material()


@dataclass(frozen=True, eq=False)
class DrawBatch:
    surface: meshes.TriangleSurface
    instances: Array  # (n, 25), as INSTANCE_FIELDS
    two_sided: bool = False
    coarser: dict[float, meshes.TriangleSurface] = field(
        default_factory=dict
    )  # by the detail lost, in m
    texture: Texture | None = None
    is_translucent: bool = False


def solid_batches(geometry: Geometry) -> Iterator[DrawBatch]:
    shapes, table = geometry.shapes, _instances(geometry.shapes)
    for texture, is_translucent, found in _by_look(shapes, extents_of(geometry).solids):
        for batch in _by_surface(shapes, found, table):
            yield replace(batch, texture=texture, is_translucent=is_translucent)


def plane_batches(geometry: Geometry) -> Iterator[DrawBatch]:
    """Yield the infinite planes. The camera sizes them, and the theme colours the plain ones."""
    table = _instances(geometry.shapes)
    for texture, _, found in _by_look(geometry.shapes, extents_of(geometry).planes):
        yield DrawBatch(meshes.square(), table[found], texture=texture)


def grid_batch(pose: Array) -> DrawBatch:
    """Return the plane that stands in for the ground."""
    instance = np.zeros((1, sum(INSTANCE_FIELDS)))
    instance[0, :8] = *pose[:3], -1.0, *pose[3:]
    return DrawBatch(meshes.square(), instance)


def _by_look(shapes: Shapes, chosen: Indices) -> Iterator[tuple[Texture | None, bool, Indices]]:
    """Group shapes by their texture, and by whether they are translucent."""
    looks: defaultdict[tuple[Texture | None, bool], list[int]] = defaultdict(list)
    materials, own = [*shapes.materials, _PLAIN], shapes.material_indices[chosen]
    for index in np.unique(own).tolist():
        looks[materials[index].texture, materials[index].opacity < 1.0].append(index)
    for (texture, is_translucent), indices in looks.items():
        yield texture, is_translucent, chosen[np.isin(own, indices)]


def _by_surface(shapes: Shapes, solids: Indices, table: Array) -> Iterator[DrawBatch]:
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

    for ready, found in prepared_shapes(shapes, solids).items():
        scale = shapes.scale[found]
        coarser = {cell * np.abs(scale).max(): rough for cell, rough in ready.coarser.items()}
        mirrored = bool((scale.prod(axis=1) < 0.0).any())
        yield DrawBatch(ready.surface, table[found], mirrored or not ready.closed, coarser)


def _instances(shapes: Shapes) -> Array:
    scale = half_sizes(shapes)
    capsule, barrel = shapes.kind == ShapeKind.CAPSULE, _is_barrel(shapes)
    scale[capsule] = shapes.scale[capsule, :1]
    scale[barrel] = shapes.scale[barrel, 1:2]
    scale[scale == 0.0] = 1e-9  # normals are divided by it
    stretch = np.where(capsule, shapes.scale[:, 1], 0.0)
    pose = shapes.pose
    placed: list[ArrayLike] = [pose[:, :3], shapes.body, pose[:, 3:], scale, stretch]
    return np.column_stack([*placed, shapes.color, _materials(shapes)])


def material_fields(material: Material) -> tuple[float, ...]:
    finish = material.specular, material.shininess, material.emission, material.opacity
    return *finish, *material.repeat, float(material.mapping), *material.shift


def _materials(shapes: Shapes) -> Array:
    rows = [*map(material_fields, (*shapes.materials, _PLAIN))]
    table: Array = np.array(rows)[shapes.material_indices]
    kinds = [np.isin(shapes.kind, _FLAT), np.isin(shapes.kind, _ROUND)]
    wrapping = np.select(kinds, [_WRAPPED_BOX, _WRAPPED_BALL], _WRAPPED_TUBE)
    table[:, 7] = np.where(table[:, 7] == TextureMapping.WRAPPED, wrapping, table[:, 7])
    return table


def _is_barrel(shapes: Shapes) -> Flags:
    bulges: Flags = (shapes.kind == ShapeKind.CYLINDER) & (shapes.scale[:, 1:].min(axis=1) > 0.0)
    return bulges


def _segments(count: int) -> int:
    """Return the number of facets round a shape, which is lower where there are many shapes."""
    return 40 if count <= 16 else 24 if count <= 400 else 12
