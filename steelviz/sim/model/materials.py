"""Keeps each shape's `Material` with a builder, its model, and a serialized model.

It is a custom attribute, so that Newton carries it into copies of a builder. Newton holds the
values of an attribute of type `str` in a plain list, whatever they are.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import fields
from functools import cache
from typing import Any, TypedDict
from weakref import WeakKeyDictionary

import newton
import numpy as np

from steelviz.sim.data.materials import Material, Texture, TextureMapping
from steelviz.sim.data.textures import read_texture, texture_of

_NAMESPACE, _NAME = "steelviz", "shape_material"
_KEY = f"{_NAMESPACE}:{_NAME}"
_OF_MODELS: WeakKeyDictionary[newton.Model, list[Material | None]] = WeakKeyDictionary()


class SerializedMaterials(TypedDict):
    textures: Sequence[Any]  # the pixels of each
    materials: Sequence[Mapping[str, Any]]  # each names its texture by an index, or -1
    shape_material: Sequence[int]  # for each shape an index in `materials`, or -1


def paint(builder: newton.ModelBuilder, shape: int, material: Material | None) -> None:
    """Give a shape a material, in place of any texture of its mesh."""
    if material is None:
        return
    if _KEY not in builder.custom_attributes:
        per_shape = newton.Model.AttributeFrequency.SHAPE
        builder.add_custom_attribute(
            newton.ModelBuilder.CustomAttribute(
                name=_NAME, namespace=_NAMESPACE, frequency=per_shape, dtype=str, default=""
            )
        )
    attribute = builder.custom_attributes[_KEY]
    attribute.values = attribute.values or {}
    attribute.values[shape] = material


def painted(builder: newton.ModelBuilder, shape: int) -> Material | None:
    values = builder.custom_attributes[_KEY].values if _KEY in builder.custom_attributes else None
    material: Material | None = (values or {}).get(shape)
    return material


def materials_of(model: newton.Model) -> list[Material | None]:
    """Return each shape's material. A mesh that was given none may have a texture of its own."""
    if model not in _OF_MODELS:
        given = getattr(getattr(model, _NAMESPACE, None), _NAME, [None] * model.shape_count)
        pairs = list(zip(given, model.shape_source, strict=True))
        of_meshes: dict[int, Material] = {}
        read = cache(read_texture)
        for identity, mesh in {id(mesh): mesh for own, mesh in pairs if not own}.items():
            with suppress(ValueError):  # the shape keeps its colour
                if material := material_of_mesh(mesh, read):
                    of_meshes[identity] = material
        _OF_MODELS[model] = [own or of_meshes.get(id(mesh)) for own, mesh in pairs]
    return _OF_MODELS[model]


def material_of_mesh(mesh: Any, read: Callable[[str], Texture]) -> Material | None:
    """Return the material of a `newton.Mesh` that has a texture. A bad one raises `ValueError`."""
    if not isinstance(mesh, newton.Mesh) or mesh.texture is None:
        return None
    corners = np.reshape(mesh.indices, (-1, 3))
    if mesh.uvs is None or len(mesh.uvs) not in (len(mesh.vertices), corners.size):
        raise ValueError("its mesh has no texture coordinates")
    uvs = mesh.uvs[corners] if len(mesh.uvs) == len(mesh.vertices) else mesh.uvs.reshape(-1, 3, 2)
    is_file = isinstance(mesh.texture, str)
    texture = read(mesh.texture) if is_file else texture_of(np.atleast_3d(mesh.texture)[None])
    turn = np.array(mesh.texture_transform)
    return textured(texture, uvs @ turn[:, :2].T + turn[:, 2])


def textured(texture: Texture, uvs: Any) -> Material:
    """Return the material of a mesh whose corners have these coordinates, with v pointing up."""
    corners = np.nan_to_num(np.array([0.0, 1.0]) + uvs * (1.0, -1.0)).astype(np.float32)
    return Material(texture=texture, mapping=TextureMapping.CORNERS, corners=corners)


def serialized_materials(of_shapes: Iterable[Material | None]) -> SerializedMaterials:
    materials: dict[Material, int] = {}
    textures: dict[Texture, int] = {}
    chosen = [materials.setdefault(each, len(materials)) if each else -1 for each in of_shapes]
    described = [
        {field.name: getattr(each, field.name) for field in fields(each)}
        | {
            "texture": textures.setdefault(each.texture, len(textures)) if each.texture else -1,
            "mapping": int(each.mapping),
        }
        for each in materials
    ]
    return SerializedMaterials(
        textures=[texture.pixels for texture in textures],
        materials=described,
        shape_material=chosen if materials else [],
    )


def materials_in(serialized: SerializedMaterials | None) -> list[Material | None]:
    """Return each shape's material, or an empty list if no shape has one."""
    if serialized is None:
        return []
    textures = [*map(texture_of, serialized["textures"]), None]
    materials: list[Material | None] = []
    for each in serialized["materials"]:
        own = {
            "texture": textures[each["texture"]],
            "mapping": TextureMapping(each["mapping"]),
            "repeat": tuple(each["repeat"]),
            "shift": tuple(each["shift"]),
        }
        materials.append(Material(**{**each, **own}))
    materials.append(None)
    return [materials[index] for index in serialized["shape_material"]]
