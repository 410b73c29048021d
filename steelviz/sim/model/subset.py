"""Cuts, joins and copies serialized models. Newton's builder can only add to a model."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import newton
import numpy as np
from numpy.typing import NDArray

from steelviz.sim.data.geometry import Flags, Geometry
from steelviz.sim.data.materials import Material
from steelviz.sim.data.world_labels import copy_label
from steelviz.sim.model.index_map import owner_of
from steelviz.sim.model.materials import materials_of, paint, painted, serialized_materials
from steelviz.sim.model.serialized import (
    COLUMNS,
    EQUALITIES,
    INDICES,
    OWNERS,
    SerializedBuilder,
    SerializedModel,
    serialized_of,
)
from steelviz.sim.state.host_mirror import Arrays, HostMirror
from steelviz.sim.state.placement import Pose
from steelviz_solver.tendons.attributes import PER_GUIDE, PER_TENDON

PAIRS = "shape_contact_pairs"
_TABLE_OF = {name: table for table, columns in COLUMNS.items() for name in columns}
_REFERS_TO = {name: owner.replace("joint_dof", "dof") for name, owner in INDICES.items()}


@dataclass(frozen=True, eq=False)
class PartArrays:
    """A model as plain arrays with an entry for each body, joint or shape, and their labels."""

    arrays: Arrays
    owners: Mapping[str, str]  # by array
    labels: Mapping[str, Sequence[str]]  # by owner
    sources: Sequence[Any]  # for each shape its mesh or heightfield, or None
    materials: Sequence[Material | None]  # likewise
    gravity: NDArray[np.float32]
    up_axis: int

    @classmethod
    def of(cls, mirror: HostMirror, geometry: Geometry) -> "PartArrays":
        serialized = serialized_of(mirror)
        owners = {n: owner for n in serialized["arrays"] if (owner := _owner(mirror.model, n))}
        sources = [*serialized["sources"], None]
        return cls(
            {name: serialized["arrays"][name] for name in owners},
            owners,
            {
                "body": geometry.bodies.label,
                "joint": geometry.joints.label,
                "shape": geometry.shapes.label,
                "articulation": serialized["labels"]["articulation"],
                "tendon": geometry.tendons.label,
            },
            [sources[index] for index in serialized["shape_source"]],
            materials_of(mirror.model),
            serialized["arrays"]["gravity"][0],
            serialized["up_axis"],
        )

    def count(self, owner: str) -> int:
        if owner in COLUMNS:
            return len(self.arrays[COLUMNS[owner][0]])
        return len(self.arrays["joint_qd"] if owner == "dof" else self.labels[owner])

    def cut(self, geometry: Geometry, bodies: Flags, shapes: Flags) -> "PartArrays":
        """Return a model of only the chosen bodies and shapes, and the joints among them."""
        joints, stays = geometry.joints, np.append(bodies, True)
        kept = {"body": bodies, "joint": stays[joints.parent] & stays[joints.child]}
        kept["shape"] = shapes & stays[geometry.shapes.body]
        kept["dof"] = np.repeat(kept["joint"], np.diff(joints.qd_start))
        kept["coordinate"] = np.repeat(kept["joint"], np.diff(joints.q_start))
        trees = self.arrays["joint_articulation"][kept["joint"]]
        kept["articulation"] = np.isin(np.arange(len(self.labels["articulation"])), trees)
        kept["pair"] = kept["shape"][self.arrays[PAIRS].reshape(-1, 2)].all(axis=1)
        for table in ("equality", *COLUMNS):
            kept[table] = self._staying(table, kept)
            if table == PER_TENDON:  # it goes whole if any of its guides does
                lost = ~self._staying(PER_GUIDE, kept)
                kept[table][self.arrays["steel.guide_tendon"][lost]] = False
        kept["tendon"] = kept[PER_TENDON]
        return self.taken({owner: np.flatnonzero(mask) for owner, mask in kept.items()})

    def only_body(self, body: int) -> "PartArrays":
        """Return one body with its shapes, and no joints or tables."""
        nothing = {owner: np.zeros(0, np.intp) for owner in {*self.owners.values(), *self.labels}}
        shapes = np.flatnonzero(self.arrays["shape_body"] == body)
        return self.taken({**nothing, "body": np.array([body]), "shape": shapes})

    def taken(self, chosen: Mapping[str, NDArray[np.intp]]) -> "PartArrays":
        """Keep only these entries of some owners, in this order. An index of another becomes -1."""
        arrays = {n: array[chosen.get(self.owners[n], ...)] for n, array in self.arrays.items()}
        for name, owner in _REFERS_TO.items():
            if owner in chosen:
                numbers = np.full(self.count(owner) + 1, -1, np.int32)
                numbers[chosen[owner]] = np.arange(len(chosen[owner]))
                arrays[name] = numbers[arrays[name]]

        def items(every: Sequence[Any], owner: str) -> Sequence[Any]:
            return [every[index] for index in chosen[owner].tolist()] if owner in chosen else every

        labels = {owner: items(labels, owner) for owner, labels in self.labels.items()}
        sources, materials = items(self.sources, "shape"), items(self.materials, "shape")
        return replace(self, arrays=arrays, labels=labels, sources=sources, materials=materials)

    def joint_starts(self) -> dict[str, NDArray[np.intp]]:
        """Return each joint's first "dof" and "coordinate", and then the count of those."""
        axes = self.arrays["joint_dof_dim"].reshape(-1, 2).sum(axis=1).tolist()
        kinds = map(newton.JointType, self.arrays["joint_type"].tolist())
        counts = [kind.dof_count(count) for kind, count in zip(kinds, axes, strict=True)]
        dofs, coordinates = np.cumsum([(0, 0), *counts], axis=0).T
        return {"dof": dofs, "coordinate": coordinates}

    def with_joints(self, joints: NDArray[np.intp]) -> "PartArrays":
        """Keep only these joints, in this order."""
        chosen = {
            owner: np.array([i for j in joints for i in range(*starts[j : j + 2])], np.intp)
            for owner, starts in self.joint_starts().items()
        }
        return self.taken({"joint": joints, **chosen})

    def _staying(self, table: str, kept: Mapping[str, Flags]) -> Flags:
        """Return a mask of a table's entries that refer only to what is kept."""
        own = [name for name, owner in self.owners.items() if owner == table]
        stays = np.ones(len(self.arrays[own[0]]), np.bool_)
        for name in _REFERS_TO.keys() & own:
            stays &= np.append(kept[_REFERS_TO[name]], True)[self.arrays[name]]
        return stays

    def relabelled(self, labels: Mapping[str, Sequence[str]]) -> "PartArrays":
        return replace(self, labels={**self.labels, **labels})

    def moved(self, pose: Pose) -> "PartArrays":
        """Return the model moved by `pose`: its joints to the world and its static shapes."""
        arrays = dict(self.arrays)
        for name, holder in (
            ("joint_X_p", "joint_parent"),
            ("joint_X_c", "joint_child"),
            ("shape_transform", "shape_body"),
        ):
            arrays[name] = arrays[name].copy()
            for entry in np.flatnonzero(arrays[holder] < 0):
                arrays[name][entry] = (pose * Pose.of(arrays[name][entry])).numbers()
        return replace(self, arrays=arrays)

    def serialized(self, copies: int = 1) -> SerializedModel:
        """Return a serialized model of so many copies, each in a world of its own."""
        whole = stacked([self] * copies)
        labels = {
            owner: [copy_label(label, world, copies) for world in range(copies) for label in own]
            for owner, own in self.labels.items()
        }
        counts = {f"{owner}_world": len(self.labels[owner]) for owner in OWNERS}
        counts[f"{EQUALITIES}world"] = len(self.arrays[f"{EQUALITIES}type"])
        worlds = {n: np.arange(copies, dtype=np.int32).repeat(count) for n, count in counts.items()}
        distinct = {id(source): source for source in self.sources if source is not None}
        index = {identity: i for i, identity in enumerate(distinct)}
        return SerializedModel(
            up_axis=self.up_axis,
            world_count=copies,
            labels=labels,
            arrays={**whole.arrays, **worlds, "gravity": np.tile(self.gravity, (copies + 1, 1))},
            sources=list(distinct.values()),
            shape_source=[index.get(id(source), -1) for source in whole.sources],
            looks=serialized_materials(whole.materials),
        )


class Replicator(SerializedBuilder):
    """Builds copies of a model. Newton repeats a world far faster than it adds its parts."""

    def __init__(self, part_arrays: PartArrays, copies: int) -> None:
        super().__init__(first := part_arrays.serialized())
        if copies > 1:
            twin, whole = SerializedBuilder(first), part_arrays.serialized(copies)
            twin.shape_source[:] = self.shape_source
            for shape in range(twin.shape_count):
                paint(twin, shape, painted(self, shape))
            self.replicate(twin, copies - 1)
            self._saved, self._labels = whole["arrays"], whole["labels"]
            for owner in OWNERS:
                getattr(self, f"{owner}_label")[:] = self._labels[owner]


def joined(models: Sequence[PartArrays]) -> PartArrays:
    """Join models into one, in which the shapes of each may touch those of the others."""
    whole = stacked(models)
    origin = np.repeat(np.arange(len(models)), [len(part.sources) for part in models])
    solid = np.flatnonzero(whole.arrays["shape_flags"] & int(newton.ShapeFlags.COLLIDE_SHAPES))
    pairs = [whole.arrays[PAIRS].reshape(-1, 2)]
    for later in range(1, len(models)):
        grid = np.meshgrid(solid[origin[solid] < later], solid[origin[solid] == later])
        across = np.stack(grid, axis=-1).reshape(-1, 2)
        pairs.append(across[(whole.arrays["shape_body"][across] >= 0).any(axis=1)])
    return replace(whole, arrays={**whole.arrays, PAIRS: np.concatenate(pairs).astype(np.int32)})


def stacked(models: Sequence[PartArrays]) -> PartArrays:
    """Concatenate the models' arrays, and shift their indices. Gravity is that of the first."""
    first, arrays = models[0], {}
    for name in set(first.arrays).intersection(*(each.arrays for each in set(models))):
        parts = [each.arrays[name] for each in models]
        if owner := _REFERS_TO.get(name):
            starts = np.cumsum([0, *(each.count(owner) for each in models[:-1])]).tolist()
            parts = [np.where(p < 0, p, p + start) for p, start in zip(parts, starts, strict=True)]
        filled = [part for part in parts if len(part)]  # an empty array may lack a dimension
        arrays[name] = np.concatenate(filled or parts[:1])
    labels = {o: [label for each in models for label in each.labels[o]] for o in first.labels}
    sources = [source for each in models for source in each.sources]
    materials = [material for each in models for material in each.materials]
    return replace(first, arrays=arrays, labels=labels, sources=sources, materials=materials)


def _owner(model: newton.Model, array: str) -> str | None:
    if array.startswith(EQUALITIES) and not array.endswith("_start"):
        return "equality"
    if array in _TABLE_OF:
        return _TABLE_OF[array]
    return "pair" if array == PAIRS else owner_of(model, array)
