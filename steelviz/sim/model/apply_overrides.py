"""Makes the edits that settings name in a run's model."""

from collections.abc import Callable, Container, Mapping
from typing import Any, NamedTuple

import numpy as np
from newton import BodyFlags, ModelFlags
from numpy.typing import NDArray

from steelviz.sim.data.geometry import Flags, Geometry
from steelviz.sim.errors import InputError
from steelviz.sim.model import collision_filters
from steelviz.sim.model.build import FOLLOWS_FRICTION
from steelviz.sim.model.override_targets import Indices, Targets, edit_option_in
from steelviz.sim.settings.notations import (
    FRICTION_MODES,
    Draw,
    numbers_in,
    pose_numbers,
    pose_text,
    tensor_numbers,
    tensor_text,
)
from steelviz.sim.settings.options import Settings, differences
from steelviz.sim.settings.overrides import (
    ANCHORS,
    BY_JOINT,
    FIELDS,
    RANDOM,
    SOFTNESS,
    STRUCTURE,
    exactness,
    field_of,
    is_edit,
    parts,
)
from steelviz.sim.state.host_mirror import STATE, HostMirror
from steelviz.sim.state.placement import Pose, free_coordinates, move_anchors
from steelviz_solver import Option, Value

_FRICTION, _FOLLOWS = "shape_material_mu", FOLLOWS_FRICTION.replace(":", ".")
_PASSIVE = "steel.passive_forces"
_WRITTEN = (*STATE, "joint_target_q", "joint_target_qd")  # of the state and the control
_NEED_PASSIVE = {  # the kinds of joint in which an array acts only with that switch
    "joint_stiffness": ("ball", "free"),
    "joint_friction": ("ball", "free"),
    "joint_damping": ("free",),
}
_SWITCHED = {  # what an array holds where its switch is off, and where it is on
    "gravity": (True, False),
    "kinematic": (int(BodyFlags.DYNAMIC), int(BodyFlags.KINEMATIC)),
}


class ArrayEdit(NamedTuple):
    """An edit in Newton's terms: `array[indices] = values`, and then a notification."""

    array: str
    indices: Indices
    values: NDArray[Any]
    notify: ModelFlags


class ModelEditor:
    def __init__(
        self,
        mirror: HostMirror,
        geometry: Geometry,
        engine: str,
        lacks: Mapping[str, str],
        hidden: Container[str] = (),
    ) -> None:
        """`lacks` names the arrays that this engine cannot honour, each with the reason.

        The edits of `hidden` arrays are not offered.
        """
        self._lacks, self._hidden = lacks, hidden
        self._mirror, self._geometry, self._engine = mirror, geometry, engine
        self._targets = Targets(mirror, geometry)
        self._options: dict[str, Option] = {}
        self.own_values: Callable[[str], Any] = lambda _: np.nan  # as `Engine.own_values`

    def plan(self, old: Settings, new: Settings) -> list[ArrayEdit]:
        """Return the array edits that lead from the old settings to the new.

        Bad settings raise here, so that `make` cannot fail.
        """
        names = filter(_edits_an_array, differences(old, new))
        poses_first = sorted(names, key=lambda name: parts(name)[2] != "pose")
        return [edit for name in poses_first for edit in self.meaning(name, new)]

    def make(self, edits: list[ArrayEdit]) -> int:
        """Apply the edits, and return the `ModelFlags` to notify the solver with."""
        flags = 0
        for array, indices, values, notify in edits:
            if array == "joint_X_p":
                move_anchors(self._mirror, indices, values)
            else:
                (self._mirror.write if array in _WRITTEN else self._mirror.edit)(
                    array, indices, values
                )
            if array in ("joint_X_c", "joint_axis"):
                self._mirror.write("joint_q", slice(0), 0.0)  # the bodies then follow their joints
            flags |= notify
        return flags

    def meaning(self, name: str, settings: Settings) -> list[ArrayEdit]:
        """Return the array edits that one setting stands for. A collision filter has none."""
        if not _edits_an_array(name):
            return []
        field, key, indices = field_of(name), parts(name)[2], self._targets[name]
        if key == "pose":
            return self._placing(indices, settings)
        if field.array == _FRICTION:
            indices = np.union1d(indices, np.flatnonzero(self._mirror.built(_FOLLOWS)))
        arrays = {field.array: self._wanted(field.array, settings)[indices]}
        asks = name in settings and (key == "condim" or arrays[field.array].any())
        if asks and field.array in self._lacks:
            raise InputError(
                f"{name} is not for the {self._engine} engine: {self._lacks[field.array]}"
            )
        if key in ("mass", "inertia", "inertia_tensor"):
            arrays["body_inertia"] = self._wanted("body_inertia", settings)[indices]
            arrays["body_inv_inertia"] = np.linalg.pinv(arrays["body_inertia"].astype(np.float64))
        if key == "mass":
            arrays["body_inv_mass"] = 1.0 / arrays["body_mass"]
        if key.startswith("limit_"):
            stem = field.array.rpartition("_")[0]
            low, high = (self._wanted(f"{stem}_{end}", settings) for end in ("lower", "upper"))
            if (low[indices] > high[indices]).any():
                raise InputError(f"{name}: the lower limit would lie above the upper one")
        edits = [
            ArrayEdit(array, indices, new, ModelFlags[field.notify])
            for array, new in arrays.items()
        ]
        if field.array in _NEED_PASSIVE and _PASSIVE not in self._lacks:
            edits += self._passive_forces(field.array, indices, settings)
        # A kinematic body that kept its speed would stand still, and yet drag what touches it.
        return edits + (self._halting(indices) if key == "kinematic" and settings.get(name) else [])

    def fits(self, name: str) -> bool:
        """Whether the model has what an edit names."""
        try:
            self.option(name)
        except InputError:
            return False
        return True

    def option(self, name: str) -> Option:
        """Return an edit's `Option`. Raise `InputError` if it sets nothing in this model."""
        if name not in self._options:
            option = edit_option_in(self._geometry, name)
            if _edits_an_array(name):
                self._targets[name]
            else:
                collision_filters.bodies_of(self._geometry, name)
            self._options[name] = option
        return self._options[name]

    def edited(self, array: str, settings: Settings) -> set[int]:
        """Return the entries of an array that the edits in `settings` name."""
        names = self._edits_of(array, settings)
        return {entry for name in names for entry in self._targets.find(name).tolist()}

    def sharing(self, name: str, settings: Settings) -> list[str]:
        """Return the edits in `settings` that set any of the same numbers as this one."""
        field, own = field_of(name), self._targets[name]
        return [
            other
            for other in self._edits_of(field.array, settings)
            if field_of(other).axis == field.axis and np.isin(self._targets.find(other), own).any()
        ]

    def value(self, name: str, settings: Settings) -> Value:
        """Return the model's present value for an edit, or None if its targets' values differ."""
        if not _edits_an_array(name):
            return collision_filters.collide(self._mirror, self._geometry, settings, name)
        field, key = field_of(name), parts(name)[2]
        if key == "pose" or name.startswith(RANDOM):
            return settings.get(name)
        is_start = field.array == "joint_q"
        held = self._wanted(field.array, settings) if is_start else self._mirror.read(field.array)
        if key in SOFTNESS:
            held = np.where(np.isnan(held), self.own_values(field.array), held)
        values = held[_entries(name, self._targets[name])]
        if key in SOFTNESS:
            texts = {" ".join(f"{x:.6g}" for x in row[~np.isnan(row)]) for row in values}
            return texts.pop() or None if len(texts) == 1 else None
        if key in STRUCTURE:
            texts = set(map(tensor_text if key == "inertia_tensor" else pose_text, values))
            return texts.pop() if len(texts) == 1 else None
        if key == "inertia":
            values = np.linalg.eigvalsh(values).ravel()
        if not (values == values[0]).all():
            return None
        if key == "condim":
            return next((dim for dim, mode in FRICTION_MODES.items() if mode == values[0]), None)
        return bool(values[0] == _SWITCHED[key][1]) if field.type is bool else float(str(values[0]))

    def editable(self, kind: str, index: int, settings: Settings) -> Mapping[str, Value]:
        if kind not in FIELDS or not 0 <= index < len(self._targets.labels(kind)):
            raise InputError(f"there is no {kind} {index}")
        labels = [self._targets.labels(kind)[index]]
        dofs = np.diff(self._geometry.joints.qd_start)[index] if kind == "joint" else 1
        keys = [key for key, field in FIELDS[kind].items() if field.array not in self._hidden]
        keys = [key for key in keys if key not in STRUCTURE]
        whole = [f"{kind}:{labels[0]}:{key}" for key in keys if key in BY_JOINT]
        if dofs > 1:
            labels = [f"{labels[0]}[{dof}]" for dof in range(dofs)]
        names = [f"{kind}:{label}:{key}" for label in labels for key in keys if key not in BY_JOINT]
        names += whole
        return {name: self.value(name, settings) for name in names if len(self._targets.find(name))}

    def partners(self, body: int, settings: Settings) -> Flags:
        """Return a mask of the bodies that `body` may touch. The last entry is for the world."""
        return collision_filters.partners(self._mirror, self._geometry, settings, body)

    def _wanted(self, array: str, settings: Settings) -> NDArray[Any]:
        """An array as it was built, with all the edits in `settings`."""
        built = self._mirror.built
        wanted = built(array).copy()
        if array == "body_inertia":
            mass = built("body_mass")
            ratio = np.divide(self._wanted("body_mass", settings), np.where(mass > 0.0, mass, 1.0))
            wanted *= np.where(mass > 0.0, ratio, 1.0)[:, None, None]
        for name in self._edits_of(array, settings):
            wanted[_entries(name, self._targets[name])] = self._numbers(name, settings[name])
        if array == _FRICTION:
            self._follow_friction(wanted, settings)
        return wanted

    def _follow_friction(self, friction: NDArray[Any], settings: Settings) -> None:
        """Update the friction of a floor that steelviz added, as if the edits were in the file."""
        follows = self._mirror.built(_FOLLOWS).copy()
        others = friction[self._geometry.shapes.collides & (follows == 0.0)]
        names = self._edits_of(_FRICTION, settings)
        for name in names:
            follows[self._targets[name]] = 0.0
        if names and len(others):
            friction[follows < 0.0], friction[follows > 0.0] = others.min(), others.max()

    def _numbers(self, name: str, value: Value) -> NDArray[Any]:
        """An edit's value, as its array holds it."""
        key = parts(name)[2]
        if field_of(name).type is bool:
            return np.array(_SWITCHED[key][bool(value)])
        if key in SOFTNESS:
            return numbers_in(value, SOFTNESS[key])
        if key in ANCHORS:
            return Pose.of(pose_numbers(value)).numbers()
        if key == "axis":
            axis = numbers_in(value, 3)
            return np.asarray(axis / np.linalg.norm(axis))
        if key == "inertia_tensor":
            return tensor_numbers(value)
        if key == "condim":
            return np.array(FRICTION_MODES[int(str(value))])
        numbers = np.array(value)
        if name.startswith(RANDOM):
            drawn = Draw.of(value).values(name, self._geometry.world_count)
            numbers = drawn[self._targets.worlds(name)]
        return np.multiply.outer(numbers, np.eye(3)) if key == "inertia" else numbers

    def _placing(self, bodies: Indices, settings: Settings) -> list[ArrayEdit]:
        """Return the edits that put these bodies at the poses in `settings`.

        A free body gets the pose itself. For any other body, its joint's anchor gets it.
        """
        joints, carriers = self._geometry.joints, self._geometry.bodies.joint
        q, anchors = self._mirror.built("joint_q").copy(), self._mirror.built("joint_X_p").copy()
        for name in self._edits_of("body_q", settings):
            pose = Pose.of(pose_numbers(settings[name])).numbers()
            for joint in carriers[self._targets[name]].tolist():
                if joints.kind[joint] == "free":
                    q[joints.q_start[joint] :][:7] = free_coordinates(joints, joint, pose)
                else:
                    anchors[joint] = pose
        is_free = np.array([joints.kind[joint] == "free" for joint in carriers[bodies]])
        coordinates = (joints.q_start[carriers[bodies[is_free]], None] + np.arange(7)).ravel()
        held, notify = (
            carriers[bodies[~is_free]].astype(np.intp),
            ModelFlags[FIELDS["body"]["pose"].notify],
        )
        edits = [
            ArrayEdit("joint_q", coordinates, q[coordinates], notify),
            ArrayEdit("joint_X_p", held, anchors[held], notify),
        ]
        return [edit for edit in edits if len(edit.indices)] + self._halting(bodies[is_free])

    def _passive_forces(self, array: str, dofs: Indices, settings: Settings) -> list[ArrayEdit]:
        """Return the edit that lets these DOFs' ball and free joints take their edited values."""
        joints = self._geometry.joints
        owner = np.repeat(np.arange(len(joints.kind)), np.diff(joints.qd_start))
        kinds = np.array(joints.kind)[owner]
        chosen = np.unique(owner[dofs][np.isin(kinds[dofs], _NEED_PASSIVE[array])])
        if not len(chosen):
            return []
        wanted = self._mirror.built(_PASSIVE).copy()
        for other, needing in _NEED_PASSIVE.items():
            values = self._wanted(other, settings)
            is_edited = (values != 0.0) & (values != self._mirror.built(other))
            wanted[owner[is_edited & np.isin(kinds, needing)]] = True
        return [ArrayEdit(_PASSIVE, chosen, wanted[chosen], ModelFlags.JOINT_PROPERTIES)]

    def _halting(self, bodies: Indices) -> list[ArrayEdit]:
        joints = self._geometry.joints
        carries = np.isin(np.arange(len(joints.kind)), self._geometry.bodies.joint[bodies])
        dofs = np.flatnonzero(np.repeat(carries, np.diff(joints.qd_start)))
        return [ArrayEdit("joint_qd", dofs, np.zeros(len(dofs)), ModelFlags.NONE)][: len(dofs)]

    @staticmethod
    def _edits_of(array: str, settings: Settings) -> list[str]:
        names = (
            name for name in filter(_edits_an_array, settings) if field_of(name).array == array
        )
        return sorted(names, key=exactness)


def _entries(name: str, targets: Indices) -> Any:
    axis = field_of(name).axis
    return targets if axis is None else (targets, axis)


def _edits_an_array(name: str) -> bool:
    return is_edit(name) and not collision_filters.is_filter(name)
