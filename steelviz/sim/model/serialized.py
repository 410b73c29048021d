"""Converts a Newton model to plain data, and back.

A `Model` holds pointers and tables that are private to one version of Newton. So the data keeps
only its public arrays, labels and meshes. A builder makes the same bodies, joints and shapes from
them, which lets Newton work out the rest, and then the saved numbers replace the builder's.
"""

import warnings
from collections.abc import Mapping, Sequence
from typing import Any, NotRequired, TypedDict

import newton
import numpy as np
import warp as wp

from steelviz.sim.model.materials import (
    SerializedMaterials,
    materials_in,
    materials_of,
    paint,
    serialized_materials,
)
from steelviz.sim.state.host_mirror import Arrays, HostMirror
from steelviz_solver import SolverSteel
from steelviz_solver.attributes import ATTRIBUTES, TABLES, add_entry
from steelviz_solver.tendons.routes import tendon_labels

OWNERS = ("body", "joint", "shape", "articulation")
EQUALITIES = "mujoco.equality_constraint_"
SHAPE_PAIRS = "steel.pair_"
# The arrays of each of the solver's tables, by its frequency.
COLUMNS = {table: tuple(f"steel.{each.name}" for each in own) for table, own in TABLES.items()}
_FREE_IN_LENGTH = {"shape_contact_pairs", *(name for own in COLUMNS.values() for name in own)}
_KEPT = (*(f"{owner}_" for owner in OWNERS), "gravity", "authored_", "steel.", EQUALITIES)
# Of the arrays of integers, the builder makes all but these.
_CHOICES = (
    *("body_flags", "joint_target_mode"),
    *("shape_flags", "shape_collision_group", "shape_material_friction_mode"),
    *(f"steel.{a.name}" for a in ATTRIBUTES if type(a.default) is int and not a.references),
)
# And these, whose indices no builder has checked.
_LINKS = {
    "joint_mimic_joint": "joint",
    "shape_contact_pairs": "shape",
    **{f"steel.{a.name}": a.references for a in ATTRIBUTES if a.references},
    **{f"{EQUALITIES}{to}{side}": to for to in ("body", "joint") for side in "12"},
    **{f"{EQUALITIES}joint{side}_dof": "joint_dof" for side in "12"},
}
# The arrays of indices, and what each one counts in. -1 stands for none, or the world.
INDICES = _LINKS | {
    "shape_body": "body",
    "joint_parent": "body",
    "joint_child": "body",
    "joint_articulation": "articulation",
}
_HEIGHTFIELD = ("data", "nrow", "ncol", "hx", "hy", "min_z", "max_z")
_DOFS = {  # that slide, and that turn
    newton.JointType.PRISMATIC: (1, 0),
    newton.JointType.REVOLUTE: (0, 1),
    newton.JointType.BALL: (0, 3),
    newton.JointType.FIXED: (0, 0),
    newton.JointType.FREE: (3, 3),
    newton.JointType.DISTANCE: (3, 3),
}
_SOURCES = {
    newton.GeoType.MESH: "mesh",
    newton.GeoType.CONVEX_MESH: "mesh",
    newton.GeoType.GAUSSIAN: "mesh",
    newton.GeoType.HFIELD: "heightfield",
}


class SerializedModel(TypedDict):
    up_axis: int
    world_count: int
    labels: Mapping[str, Sequence[str]]  # of each of `OWNERS`, and maybe of "tendon"
    arrays: Arrays  # by Newton's names
    sources: Sequence[Mapping[str, Any]]  # the meshes and heightfields
    shape_source: Sequence[int]  # for each shape an index in `sources`, or -1
    looks: NotRequired[SerializedMaterials]


def serialized_of(mirror: HostMirror) -> SerializedModel:
    """Serialize the model as it was built, before any edit."""
    model = mirror.model
    sources, shape_source = described_sources(model.shape_source)
    return SerializedModel(
        up_axis=int(model.up_axis),
        world_count=int(model.world_count),
        labels=model_labels(model),
        arrays={name: mirror.built(name) for name in kept_arrays(model)},
        sources=sources,
        shape_source=shape_source,
        looks=serialized_materials(materials_of(model)),
    )


def model_labels(model: newton.Model) -> dict[str, list[str]]:
    labels = {owner: list(getattr(model, f"{owner}_label")) for owner in OWNERS}
    return labels | {"tendon": tendon_labels(model)}


def kept_arrays(model: newton.Model) -> dict[str, wp.array]:
    """Return the model's arrays that a serialized model holds, by their saved names."""
    arrays = {"shape_contact_pairs": model.shape_contact_pairs, **vars(model)}
    for space in ("steel", "mujoco"):
        held = getattr(getattr(model, space, None), "__dict__", {})
        arrays |= {f"{space}.{name}": array for name, array in held.items()}
    return {
        name: array
        for name, array in arrays.items()
        if isinstance(array, wp.array) and name.startswith(_KEPT) and name != "shape_source_ptr"
    }


def described_sources(sources: Sequence[Any]) -> tuple[list[dict[str, Any]], list[int]]:
    """Return `sources` and `shape_source`, from each shape's mesh, heightfield or None."""
    distinct = {id(source): source for source in sources if source is not None}
    index = {identity: i for i, identity in enumerate(distinct)}
    return [*map(_described, distinct.values())], [index.get(id(source), -1) for source in sources]


def is_value(name: str, dtype: np.dtype[Any]) -> bool:
    """Whether an array is safe with any contents, as no kernel reads indices or sizes in it."""
    return dtype.kind in "fb" or name in _CHOICES


def joints_have_their_dofs(arrays: Arrays) -> bool:
    """Whether each joint has the DOFs that its type needs. Kernels assume so without checking."""
    kinds, dofs = arrays["joint_type"], arrays["joint_dof_dim"].reshape(-1, 2)
    if len(dofs) != len(kinds) or not ((dofs >= 0) & (dofs <= 3)).all():
        return False
    return all((dofs[kinds == kind] == counts).all() for kind, counts in _DOFS.items())


def source_kinds(arrays: Arrays) -> list[str | None]:
    """What each shape needs beside its numbers: a "mesh", a "heightfield", or None."""
    return [_SOURCES.get(kind) for kind in arrays["shape_type"].tolist()]


class SerializedBuilder(newton.ModelBuilder):  # type: ignore[misc]
    """A builder whose `finalize` recreates a serialized model."""

    def __init__(self, serialized: SerializedModel) -> None:
        super().__init__(up_axis=newton.Axis(serialized["up_axis"]))
        self._saved, self._labels = serialized["arrays"], serialized["labels"]
        with warnings.catch_warnings(action="ignore"):  # its author has had them
            for pose, label in zip(self._saved["body_q"], self._labels["body"], strict=True):
                self.add_link(xform=wp.transform(*pose), label=label)
            self._add_joints()
            self._add_tables()
            self._add_shapes(
                [*map(_source, serialized["sources"]), None], serialized["shape_source"]
            )
        for shape, material in enumerate(materials_in(serialized.get("looks"))):
            paint(self, shape, material)
        for owner in OWNERS:
            getattr(self, f"{owner}_world")[:] = self._saved[f"{owner}_world"].tolist()
        if any((self._saved[f"{owner}_world"] >= 0).any() for owner in OWNERS):
            self.world_count = serialized["world_count"]
            self.world_gravity[:] = [wp.vec3()] * self.world_count

    def finalize(self, device: wp.Device) -> newton.Model:
        with warnings.catch_warnings(action="ignore"):
            model = super().finalize(device=device, skip_validation_joints=True)
        for name, values in self._saved.items():
            if is_value(name, values.dtype) or name in _LINKS or "." in name:
                _overwrite(model, name, values)
        for table, columns in COLUMNS.items():
            if entries := len(self._saved.get(columns[0], ())):
                for name, attribute in zip(columns, TABLES[table], strict=True):
                    if name not in self._saved:  # the column is newer than the file
                        first = getattr(model.steel, attribute.name).numpy()[:1]
                        _overwrite(model, name, first.repeat(entries, axis=0))
        if tendons := self._labels.get("tendon"):
            model.steel.tendon_label = list(tendons)
        count = len(self._saved.get(f"{EQUALITIES}type", ()))
        model.mujoco.equality_constraint_count = count
        model.mujoco.equality_constraint_label = [f"equality {i}" for i in range(count)]
        return model

    def _add_tables(self) -> None:
        """Add one entry to each, so that Newton makes the arrays that the saved ones replace."""
        for table, columns in COLUMNS.items():
            if len(self._saved.get(columns[0], ())):
                SolverSteel.register_custom_attributes(self)
                add_entry(self, table.removeprefix("steel:"))

    def _add_joints(self) -> None:
        saved, axis = self._saved, self.JointDofConfig()
        for joint, label in enumerate(self._labels["joint"]):
            linear, angular = saved["joint_dof_dim"][joint]
            self.add_joint(
                newton.JointType(saved["joint_type"][joint]),
                int(saved["joint_parent"][joint]),
                int(saved["joint_child"][joint]),
                linear_axes=[axis] * linear,
                angular_axes=[axis] * angular,
                label=label,
            )
        for articulation, label in enumerate(self._labels["articulation"]):
            joints = np.flatnonzero(saved["joint_articulation"] == articulation)
            self.add_articulation(joints.tolist(), label=label)

    def _add_shapes(self, sources: Sequence[Any], chosen: Sequence[int]) -> None:
        saved = self._saved
        for shape, label in enumerate(self._labels["shape"]):
            kind = newton.GeoType(saved["shape_type"][shape])
            self.add_shape(
                body=int(saved["shape_body"][shape]),
                type=newton.GeoType.MESH if kind == newton.GeoType.GAUSSIAN else kind,
                xform=wp.transform(*saved["shape_transform"][shape]),
                cfg=self.ShapeConfig(
                    density=0.0,
                    margin=float(saved["shape_margin"][shape]),
                    gap=float(saved["shape_gap"][shape]),
                    is_solid=bool(saved["shape_is_solid"][shape]),
                    collision_group=int(saved["shape_collision_group"][shape]),
                ),
                scale=saved["shape_scale"][shape].tolist(),
                src=sources[chosen[shape]],
                label=label,
            )
        self.shape_flags[:] = saved["shape_flags"].tolist()


def _described(source: Any) -> dict[str, Any]:
    if isinstance(source, newton.Heightfield):
        return {name: getattr(source, name) for name in _HEIGHTFIELD}
    mesh = source.compute_points_mesh() if isinstance(source, newton.Gaussian) else source
    names = ("vertices", "indices", "is_solid", "maxhullvert", "enable_surface_velocity")
    return {name: getattr(mesh, name) for name in names}


def _source(described: Mapping[str, Any]) -> Any:
    if "data" in described:
        return newton.Heightfield(**{name: described[name] for name in _HEIGHTFIELD})
    return newton.Mesh(
        np.array(described["vertices"]),
        np.array(described["indices"]),
        compute_inertia=False,
        is_solid=described["is_solid"],
        maxhullvert=described["maxhullvert"],
        enable_surface_velocity=described["enable_surface_velocity"],
    )


def _overwrite(model: newton.Model, name: str, values: Any) -> None:
    """Replace one of the model's arrays with saved values. Skip one that Newton no longer has."""
    space, _, key = name.rpartition(".")
    owner = getattr(model, space) if space else model
    like = getattr(owner, key.removeprefix("authored_"), None)
    if not isinstance(like, wp.array) or not name.startswith(_KEPT):
        return
    own = like.numpy()
    is_free_in_length = name.startswith(EQUALITIES) or name in _FREE_IN_LENGTH
    if values.dtype != own.dtype or not (is_free_in_length or values.shape == own.shape):
        raise ValueError(f"{name} does not fit the model")
    if values.size or like.size:
        setattr(owner, key, wp.array(np.array(values), dtype=like.dtype, device=model.device))
