"""Makes the edits that settings name in a run's model."""

import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from newton import ModelFlags
from numpy.typing import NDArray

from steelviz.sim import filters
from steelviz.sim.edits import FIELDS, edit_option, exactness, is_edit, matching, parts
from steelviz.sim.errors import InputError
from steelviz.sim.geometry import Geometry
from steelviz.sim.settings import Settings, differences
from steelviz.sim.store import Store
from steelviz_solver import Option, Value
from steelviz_solver.option import suggest

Indices = NDArray[np.intp]

_ONE_DOF = re.compile(r"(.*)\[(\d{1,2})\]", re.DOTALL)
_UNFIT = {
    "joint": "has no such DOF",
    "start": "has no position that is one number",
    "mass": "has no mass to scale",
    "inertia": "has no mass",
    **dict.fromkeys(("start_x", "start_y", "start_z"), "is not on a free joint"),
}


class ArrayEdit(NamedTuple):
    """An edit in Newton's terms: `array[indices] = values`, and then a notification."""

    array: str
    indices: Indices
    values: NDArray[Any]
    notify: ModelFlags


class Editor:
    def __init__(self, store: Store, geometry: Geometry) -> None:
        self._store, self._geometry = store, geometry
        self._known_targets: dict[str, Indices] = {}

    def plan(self, old: Settings, new: Settings) -> list[ArrayEdit]:
        """What leads from one set of settings to another. It raises, or `make` will succeed."""
        names = filter(_edits_an_array, differences(old, new))
        return [edit for name in names for edit in self.meaning(name, new)]

    def make(self, edits: list[ArrayEdit]) -> int:
        """Returns the `ModelFlags` that the solver is to be given."""
        flags = 0
        for edit in edits:
            change = self._store.write if edit.array == "joint_q" else self._store.edit
            change(edit.array, edit.indices, edit.values)
            flags |= edit.notify
        return flags

    def meaning(self, name: str, settings: Settings) -> list[ArrayEdit]:
        """What the targets of one edit hold under these settings. A filter has no such form."""
        if not _edits_an_array(name):
            return []
        kind, _, key = parts(name)
        field, indices = FIELDS[kind][key], self._targets(name)
        arrays = {field.array: self._wanted(field.array, settings)[indices]}
        if field.notify == ModelFlags.BODY_INERTIAL_PROPERTIES:
            arrays["body_inertia"] = self._wanted("body_inertia", settings)[indices]
            arrays["body_inv_inertia"] = np.linalg.pinv(arrays["body_inertia"].astype(np.float64))
        if key == "mass":
            arrays["body_inv_mass"] = 1.0 / arrays["body_mass"]
        if key.startswith("limit_"):
            low, high = (self._wanted(f"joint_limit_{end}", settings) for end in ("lower", "upper"))
            if (low[indices] > high[indices]).any():
                raise InputError(f"{name}: the lower limit would lie above the upper one")
        return [ArrayEdit(array, indices, values, field.notify) for array, values in arrays.items()]

    def option(self, name: str) -> Option:
        """As `edit_option`, in the unit of the DOFs that the name stands for."""
        option = edit_option(name)
        if not _edits_an_array(name):
            filters.bodies_of(self._geometry, name)
            return option
        kind, _, key = parts(name)
        targets, joints = self._targets(name), self._geometry.joints
        if kind != "joint":
            return option
        starts = joints.q_start if key == "start" else joints.qd_start
        joint = np.searchsorted(starts, targets, side="right") - 1
        slides = targets - starts[joint] < joints.linear_dofs[joint]
        return replace(option, unit=FIELDS[kind][key].linear_unit) if slides.all() else option

    def value(self, name: str, settings: Settings) -> Value:
        """What the model holds now; None where the name's targets differ."""
        if not _edits_an_array(name):
            return filters.collide(self._store, self._geometry, settings, name)
        kind, _, key = parts(name)
        array = FIELDS[kind][key].array
        held = self._wanted(array, settings) if array == "joint_q" else self._store.read(array)
        values = held[self._targets(name)]
        if key == "inertia":
            values = np.linalg.eigvalsh(values).ravel()
        return float(str(values[0])) if (values == values[0]).all() else None

    def editable(self, kind: str, index: int, settings: Settings) -> Mapping[str, Value]:
        if kind not in FIELDS or not 0 <= index < len(self._labels(kind)):
            raise InputError(f"there is no {kind} {index}")
        labels = [self._labels(kind)[index]]
        dofs = np.diff(self._geometry.joints.qd_start)[index] if kind == "joint" else 1
        if dofs > 1:
            labels = [f"{labels[0]}[{dof}]" for dof in range(dofs)]
        names = [f"{kind}:{label}:{key}" for label in labels for key in FIELDS[kind]]
        return {name: self.value(name, settings) for name in names if len(self._find(name))}

    def _wanted(self, array: str, settings: Settings) -> NDArray[Any]:
        """An array as it was built, with all the edits in `settings`."""
        built = self._store.built
        wanted = built(array).copy()
        if array == "body_inertia":
            mass = built("body_mass")
            ratio = np.divide(self._wanted("body_mass", settings), np.where(mass > 0.0, mass, 1.0))
            wanted *= np.where(mass > 0.0, ratio, 1.0)[:, None, None]
        for name in sorted(filter(_edits_an_array, settings), key=exactness):
            kind, _, key = parts(name)
            if FIELDS[kind][key].array == array:
                shape = np.eye(3) if key == "inertia" else 1.0
                wanted[self._targets(name)] = np.multiply(np.array(settings[name]), shape)
        return wanted

    def _targets(self, name: str) -> Indices:
        if name not in self._known_targets:
            targets = self._find(name)
            if not len(targets):
                kind, label, key = parts(name)
                reason = _UNFIT.get(key, _UNFIT["joint"])
                whom = f"each {kind} like {label!r}" if "*" in label else repr(label)
                raise InputError(f"{name}: {whom} {reason}")
            self._known_targets[name] = targets
        return self._known_targets[name]

    def _find(self, name: str) -> Indices:
        """The entries of its array that an edit sets."""
        kind, label, key = parts(name)
        labels, dof = self._labels(kind), None
        if kind == "joint" and label not in labels and (one := _ONE_DOF.fullmatch(label)):
            label, dof = one[1], int(one[2])
        chosen = matching(labels, label)
        if not chosen.any():
            raise InputError(f"{name}: there is no {kind} {label!r}{suggest(label, labels)}")
        joints = self._geometry.joints
        is_free = np.array([joint == "free" for joint in joints.kind], dtype=np.bool_)
        if kind == "joint":
            # A gain or an armature for every joint is not meant for what floats.
            return self._dofs(chosen if label in labels else chosen & ~is_free, dof, key)
        if key.startswith("start_"):
            carriers = self._geometry.bodies.joint[chosen]
            carriers = carriers[np.append(is_free, False)[carriers]]
            return np.asarray(joints.q_start[carriers] + "xyz".index(key[-1]), dtype=np.intp)
        if kind == "body":
            chosen &= self._store.built("body_mass") > 0.0
        return np.flatnonzero(chosen)

    def _dofs(self, chosen: NDArray[np.bool_], dof: int | None, key: str) -> Indices:
        joints = self._geometry.joints
        starts = joints.q_start if key == "start" else joints.qd_start
        counts = np.diff(starts)
        wanted = np.repeat(chosen & (counts == np.diff(joints.qd_start)), counts)
        if dof is not None:
            wanted &= np.arange(starts[-1]) - np.repeat(starts[:-1], counts) == dof
        return np.flatnonzero(wanted)

    def _labels(self, kind: str) -> tuple[str, ...]:
        geometry = self._geometry
        return {
            "joint": geometry.joints.label,
            "shape": geometry.shapes.label,
            "body": geometry.bodies.label,
        }[kind]


def _edits_an_array(name: str) -> bool:
    return is_edit(name) and not filters.is_filter(name)
