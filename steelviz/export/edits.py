"""A run's edits of the model, one part at a time, with the wildcards resolved."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from steelviz.sim.model import collision_filters
from steelviz.sim.model.mjspec.conversion import decimal
from steelviz.sim.model.override_targets import Targets
from steelviz.sim.run import Run
from steelviz.sim.settings.overrides import (
    BY_COORDINATE,
    BY_JOINT,
    COLLIDE,
    FIELDS,
    SURFACE,
    exactness,
    field_of,
    is_edit,
    parts,
)
from steelviz.sim.state.placement import Pose

GAINS = ("target_ke", "target_kd", "effort_limit")
PLACES = ("pose", "start_x", "start_y", "start_z")  # of a body


@dataclass(frozen=True)
class Edit:
    """One field of one part. A filter of collisions is one edit, whatever it names."""

    kind: str  # "joint", "tendon", "shape", "pair", "body", "world" or "collide"
    key: str
    part: int
    entry: int  # in the field's array: a joint's DOF or coordinate, and else the part
    setting: str = ""  # none where it only keeps a value that other edits would change

    @property
    def array(self) -> str:
        return FIELDS[self.kind][self.key].array


class EditedModel:
    """The model that a run starts with: as it was built, and with the run's edits."""

    def __init__(self, run: Run) -> None:
        self.run, self.geometry = run, run.geometry
        self.built = run.simulation.mirror.built
        self._targets = Targets(run.simulation.mirror, run.geometry)
        self._edited: dict[str, NDArray[Any]] = {}
        edits: dict[tuple[object, ...], Edit] = {}
        for name in sorted(filter(self._is_edit, run.settings), key=exactness):
            for array, indices, values, _ in run.array_edits(name):
                self._edited.setdefault(array, self.built(array).copy())[indices] = values
            edits |= {(e.kind, e.key, e.entry): e for e in self._edits_of(name, len(edits))}
        self.edits = list(filter(self._changes_something, edits.values()))

    def now(self, array: str) -> NDArray[Any]:
        return self._edited[array] if array in self._edited else self.built(array)

    def value(self, edit: Edit) -> float:
        return self.number(edit.array, edit.entry)

    def number(self, array: str, entry: int) -> float:
        return float(decimal(self.now(array)[entry]))

    def pose(self, array: str, entry: int) -> Pose:
        return Pose.of(decimal(self.now(array)[entry]))

    def is_edited(self, array: str, entry: int) -> bool:
        return bool(self.now(array)[entry].tobytes() != self.built(array)[entry].tobytes())

    def label(self, edit: Edit) -> str:
        """The label by which a setting names just this edit's part."""
        label = self.labels(edit.kind)[edit.part]
        if edit.kind == "joint" and edit.key not in BY_JOINT:
            joints = self.geometry.joints
            starts = joints.q_start if edit.key in BY_COORDINATE else joints.qd_start
            if len(self.dofs(edit.part)) > 1:
                return f"{label}[{edit.entry - starts[edit.part]}]"
        return label

    def name(self, edit: Edit) -> str:
        return (
            edit.setting if edit.kind == COLLIDE else f"{edit.kind}:{self.label(edit)}:{edit.key}"
        )

    def labels(self, kind: str) -> tuple[str, ...]:
        return ("*",) if kind == "world" else self._targets.labels(kind)

    def dofs(self, joint: int) -> range:
        return range(*self.geometry.joints.qd_start[joint : joint + 2].tolist())

    def slides(self, edit: Edit) -> bool:
        joints = self.geometry.joints
        starts = joints.q_start if edit.key in BY_COORDINATE else joints.qd_start
        return bool(edit.entry - starts[edit.part] < joints.linear_dofs[edit.part])

    def is_even(self, edit: Edit) -> bool:
        """Whether all the DOFs of an edit's joint have one value."""
        return len(set(self.now(edit.array)[self.dofs(edit.part)].tolist())) == 1

    def colliders(self, body: int) -> list[int]:
        shapes = self.geometry.shapes
        return list(np.flatnonzero(shapes.collides & (shapes.body == body)).tolist())

    def movement(self, body: int) -> Pose:
        """Return how the edits move the first body of a tree, in the world's frame."""
        joints, joint = self.geometry.joints, self.geometry.bodies.joint[body]

        def place(read: Any) -> Pose:
            anchor = Pose.of(decimal(read("joint_X_p")[joint]))
            if joints.kind[joint] != "free":
                return anchor
            return anchor * Pose.of(decimal(read("joint_q")[joints.q_start[joint] :][:7]))

        return place(self.now) * place(self.built).inverse()

    @cached_property
    def pairs(self) -> set[tuple[int, int]]:
        """The shapes that may touch."""
        mirror, settings = self.run.simulation.mirror, self.run.settings
        return _as_set(collision_filters.contact_pairs(mirror, self.geometry, settings))

    def changed_pairs(self, edit: Edit) -> list[tuple[int, int]]:
        """Return the pairs of shapes that a filter bars or allows against the source's word."""
        sides = collision_filters.bodies_of(self.geometry, edit.setting)
        first, second = (side[self.geometry.shapes.body] for side in sides)
        changed = self.pairs ^ _as_set(self.built("shape_contact_pairs"))
        return sorted((a, b) for a, b in changed if first[a] & second[b] or first[b] & second[a])

    def _is_edit(self, name: str) -> bool:
        return name not in self.run.options and is_edit(name)

    def _edits_of(self, name: str, count: int) -> Iterator[Edit]:
        if collision_filters.is_filter(name):
            yield Edit(COLLIDE, COLLIDE, -1, count, name)
            return
        kind, _, key = parts(name)
        joints = self.geometry.joints
        entries = self._targets[name].tolist()
        for entry in entries[:1] if kind == "world" else entries:
            part = entry
            if field_of(name).array == "joint_q" or key in BY_COORDINATE:
                part = int(np.searchsorted(joints.q_start, entry, "right")) - 1
                part = part if kind == "joint" else int(joints.child[part])
            elif kind == "joint" and key not in BY_JOINT:
                part = int(np.searchsorted(joints.qd_start, entry, "right")) - 1
            yield Edit(
                "shape" if kind == "body" and key in SURFACE else kind, key, part, entry, name
            )

    def _changes_something(self, edit: Edit) -> bool:
        if edit.kind == COLLIDE:
            return bool(self.changed_pairs(edit))
        if edit.kind == "shape" and not self.geometry.shapes.collides[edit.part]:
            return False
        axis = FIELDS[edit.kind][edit.key].axis
        if axis is not None:
            now, built = (read(edit.array)[edit.entry, axis] for read in (self.now, self.built))
            return bool(now != built)
        return edit.key == "pose" or self.is_edited(edit.array, edit.entry)


def written(value: float, unit: float = 1.0) -> str:
    """Return a number of the model in a file's unit, with no more digits than the model holds."""
    texts = (f"{value / unit + 0.0:.{digits}g}" for digits in range(1, 10))
    exact = (text for text in texts if np.float32(float(text) * unit) == np.float32(value))
    return _plain(next(exact, f"{value / unit:.9g}"))


def precise(*values: float) -> str:
    """Return numbers that were worked out, with digits to spare for a model in float32."""
    return " ".join(_plain(f"{value + 0.0:.10g}") for value in values)


def rounded(numbers: NDArray[Any], digits: int = 9) -> str:
    """Return the parts of one vector, without the dust that a rotation leaves in them."""
    scale = float(np.abs(numbers).max())
    return precise(*np.round(numbers, digits - math.ceil(math.log10(scale or 1.0))).tolist())


def _plain(text: str) -> str:
    return repr(float(text)).removesuffix(".0")


def _as_set(pairs: NDArray[Any]) -> set[tuple[int, int]]:
    return set(map(tuple, np.sort(pairs.reshape(-1, 2), axis=1).tolist()))
