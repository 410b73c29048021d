"""Checks a file's model ahead of any builder or kernel, which take its indices on trust."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from steelviz.formats.saved.parts import require
from steelviz.sim.data import limits
from steelviz.sim.data.materials import GROUPS, TextureMapping
from steelviz.sim.model.materials import SerializedMaterials
from steelviz.sim.model.serialized import (
    COLUMNS,
    EQUALITIES,
    INDICES,
    OWNERS,
    SHAPE_PAIRS,
    SerializedModel,
    joints_have_their_dofs,
    source_kinds,
)
from steelviz.sim.state.host_mirror import Arrays
from steelviz_solver.attributes import TABLES

_NEVER_NONE = ("joint_child", "shape_contact_pairs", f"{SHAPE_PAIRS}shape1", f"{SHAPE_PAIRS}shape2")
_OF_EACH = (
    *(f"{owner}_world" for owner in OWNERS),
    *("joint_type", "joint_parent", "joint_child", "joint_articulation"),
    *("shape_type", "shape_body", "shape_flags"),
)
_POLYNOMIAL = 5  # coefficients


def check_serialized(serialized: SerializedModel) -> None:
    arrays, worlds = serialized["arrays"], serialized["world_count"]
    limits.check_count("worlds", worlds, limits.WORLDS)
    counts = {owner: len(serialized["labels"][owner]) for owner in OWNERS}
    for owner, labels in serialized["labels"].items():
        limits.check_count(f"{owner} labels", len(labels), limits.BODIES)
        is_text = all(isinstance(label, str) for label in labels)
        require(is_text, f"a {owner}'s label is no text")
    for name in _OF_EACH:
        count = counts[name.partition("_")[0]]
        is_column = arrays[name].shape == (count,) and arrays[name].dtype == np.int32
        require(is_column, f"{name} is not {count:,} whole numbers")

    require(joints_have_their_dofs(arrays), "a joint has more or fewer DOFs than its type")
    counts["joint_dof"] = int(arrays["joint_dof_dim"].sum())
    counts |= {table: len(arrays.get(columns[0], ())) for table, columns in COLUMNS.items()}
    for name, values in arrays.items():
        if name in INDICES:
            check_indices(name, values, counts[INDICES[name]])
        elif name.endswith("_world"):
            check_indices(name, values, max(worlds, 1))
    require(not _has_cycle(arrays, counts["body"]), "a body is its own ancestor")
    require(arrays["shape_contact_pairs"].shape[1:] == (2,), "shape_contact_pairs holds no pairs")
    require(np.isfinite(arrays["shape_scale"]).all(), "a shape's size is not finite")
    _check_equalities(arrays)
    _check_tables(arrays)
    _check_sources(serialized)
    if "looks" in serialized:
        _check_materials(serialized["looks"], counts["shape"])


def check_indices(name: str, values: NDArray[Any], count: int) -> None:
    least = 0 if name in _NEVER_NONE else -1
    are_within = values.dtype.kind in "iu" and ((values >= least) & (values < count)).all()
    require(are_within, f"{name} names what the model lacks")


def _has_cycle(arrays: Arrays, bodies: int) -> bool:
    """Whether a body is its own ancestor, going by the first articulated joint into each body."""
    joints = np.flatnonzero(arrays["joint_articulation"] >= 0)
    children, first = np.unique(arrays["joint_child"][joints], return_index=True)
    above = np.full(bodies + 1, -1)
    above[children] = arrays["joint_parent"][joints[first]]
    for _ in range(bodies.bit_length()):
        above = above[above]  # twice as far up
    return bool((above >= 0).any())


def _check_equalities(arrays: Arrays) -> None:
    count = len(arrays.get(f"{EQUALITIES}type", ()))
    for name, values in arrays.items():
        if name == f"{EQUALITIES}world_start":
            check_indices(name, values, count + 1)
        elif name.startswith(EQUALITIES):
            require(len(values) == count, f"{name} is not of {count} equalities")
    for name in ("enabled", "joint1", "joint2", "joint1_dof", "joint2_dof") * (count > 0):
        require(arrays[EQUALITIES + name].ndim == 1, f"an equality's {name} is not one number")
    has_coefficients = not count or arrays[f"{EQUALITIES}polycoef"].shape == (count, _POLYNOMIAL)
    require(has_coefficients, "an equality lacks some of its coefficients")


def _check_tables(arrays: Arrays) -> None:
    """Check that each table's columns are of one length. One that an older file lacks is new."""
    for table, columns in COLUMNS.items():
        if not any(arrays[name].size for name in columns if name in arrays):
            continue
        count = len(arrays[columns[0]])
        for name, attribute in zip(columns, TABLES[table], strict=True):
            if name in arrays or attribute.references:
                fits = arrays[name].shape == (count, *np.shape(attribute.default))
                require(fits, f"{name} is not of {count:,} entries")


def _check_sources(serialized: SerializedModel) -> None:
    kinds = [*map(_checked_kind, serialized["sources"]), None]
    chosen = np.array(serialized["shape_source"], np.int64)
    check_indices("shape_source", chosen, len(kinds) - 1)
    needed = source_kinds(serialized["arrays"])
    are_there = all(need in (None, kinds[i]) for need, i in zip(needed, chosen, strict=True))
    require(are_there, "a shape lacks its mesh or heightfield")


def _checked_kind(source: Mapping[str, Any]) -> str:
    if "data" in source:
        rows, columns = source["nrow"], source["ncol"]
        is_grid = source["data"].shape == (rows, columns) and min(rows, columns) >= 2
        require(is_grid, "a heightfield is not of the size that it says")
        numbers = [source[name] for name in ("hx", "hy", "min_z", "max_z")]
        is_finite = np.isfinite(source["data"]).all() and np.isfinite(numbers).all()
        require(is_finite, "a heightfield is not finite")
        return "heightfield"
    vertices, indices = source["vertices"], source["indices"]
    require(vertices.shape[1:] == (3,) and np.isfinite(vertices).all(), "a mesh is not finite")
    are_triangles = indices.dtype.kind in "iu" and indices.size and indices.size % 3 == 0
    are_within = are_triangles and 0 <= indices.min() <= indices.max() < len(vertices)
    require(are_within, "a mesh's triangles name vertices that it lacks")
    return "mesh"


def _check_materials(looks: SerializedMaterials, shapes: int) -> None:
    for pixels in looks["textures"]:
        is_image = pixels.dtype == np.uint8 and pixels.ndim == 4 and pixels.shape[3] == 3
        require(is_image and pixels.size and len(pixels) in (1, 6), "a texture is no image")
    chosen = np.array(looks["shape_material"], np.int64)
    require(chosen.shape in ((0,), (shapes,)), "shape_material does not fit the shapes")
    check_indices("shape_material", chosen, len(looks["materials"]))
    for material in looks["materials"]:
        check_indices(
            "a material's texture", np.array([material["texture"]]), len(looks["textures"])
        )
        shares = [material[name] for name in ("specular", "shininess", "emission", "opacity")]
        sizes = len(material["repeat"]), len(material["shift"])
        is_finite = np.isfinite([*shares, *material["repeat"], *material["shift"]]).all()
        is_mapped = material["corners"] is None or material["corners"].shape[1:] == (3, 2)
        is_known = material["mapping"] in list(TextureMapping)
        is_known &= material.get("group", 0) in GROUPS
        require(sizes == (3, 2) and is_finite and is_mapped and is_known, "a material is damaged")
