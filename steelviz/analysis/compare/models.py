"""Lists what differs between two models, with the edits that make the second like the first."""

import math
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from steelviz.analysis.compare.candidates import UNBOUNDED, Candidate
from steelviz.analysis.compare.matching import (
    SAME_ANGLE,
    Matching,
    Model,
    is_no_move,
    is_same_place,
)
from steelviz.analysis.compare.results import ModelDifference
from steelviz.sim.data.geometry import ShapeKind
from steelviz.sim.errors import InputError
from steelviz.sim.model.build import FOLLOWS_FRICTION
from steelviz.sim.model.collision_filters import contact_pairs
from steelviz.sim.settings.notations import pose_text, tensor_text
from steelviz.sim.settings.options import Settings
from steelviz.sim.settings.overrides import FIELDS, SOFTNESS, WORLD
from steelviz.sim.state.placement import Pose
from steelviz.sources.robots.actuator import Actuator
from steelviz.sources.robots.robot import RobotScene
from steelviz_solver import Value

_ROUNDING = 1e-5  # of a value
_NO_LIMIT = 1e10
_CODES = {
    **dict.fromkeys(("target_ke", "target_kd"), "gain"),
    **dict.fromkeys(("limit_lower", "limit_upper"), "limit"),
    **dict.fromkeys(("com_x", "com_y", "com_z"), "centre-of-mass"),
    **dict.fromkeys(("parent_anchor", "child_anchor"), "frame"),
    **dict.fromkeys(("gravity_x", "gravity_y", "gravity_z"), "gravity"),
    **dict.fromkeys(("solref", "solimp"), "softness"),
    "pose": "start",
    "collide": "collision",
}
_OF_DOFS = (
    *("target_ke", "target_kd", "effort_limit", "armature", "stiffness", "damping", "friction"),
    "velocity_limit",
)
_LIMITS = ("limit_lower", "limit_upper")
# An edit of the first does nothing unless the option is on, and an import sets that by the file.
_NEEDS = {
    "joint:friction": "enable_joint_friction",
    "joint:velocity_limit": "enable_joint_velocity_limits",
    "shape:condim": "enable_angular_friction",
}
# What no edit sets, by the name that it gets in the table.
_OTHER_OF_SHAPES = {
    "margin": "shape_margin",
    "spin_friction": "shape_material_mu_torsional",
    "rolling_friction": "shape_material_mu_rolling",
    "priority": "steel.friction_priority",
    "softness": "steel.contact_softness",
}
_OTHER_OF_BODIES = {
    "angular_damping": "steel.rigid_body_angular_damping",
    "linear_damping": "steel.rigid_body_linear_damping",
}
_OF_ACTUATORS = ("gears", "force_range", "control_range", "lag", "bias")


class ModelTable:
    """`differences` has a line for each, and `candidates` those that an edit takes out."""

    def __init__(self, matching: Matching) -> None:
        self.differences: list[ModelDifference] = []
        self.candidates: list[Candidate] = []
        self.untried: list[str] = []
        self._matching, self._first, self._second = matching, matching.first, matching.second
        self._list_unmatched()
        for key in FIELDS["world"]:
            self._compare("world", key, "0", "0", name=WORLD)
        for body, twin in matching.bodies.items():
            self._compare_masses(body, twin)
            self._compare_frames(body, twin)
        for joint, twin in matching.joints.items():
            self._compare_joints(joint, twin)
        for tendon, twin in matching.tendons.items():
            labels = (self._first.geometry.tendons.label[tendon], self._name("tendons", twin))
            for key in FIELDS["tendon"]:
                self._compare("tendon", key, *labels)
        for body, twin in {**matching.bodies, -1: -1}.items():
            self._compare_colliders(body, twin)
        self._compare_pairs()
        self._compare_actuators()

    def _name(self, kind: str, index: int) -> str:
        """Return a part's label in the second model."""
        return str(getattr(self._second.geometry, kind).label[index]) if index >= 0 else WORLD

    def _add(self, lines: list[ModelDifference], settings: Settings, of: str = "") -> None:
        """Add lines to the table, which these settings of the second side take out together."""
        self.differences += lines
        if not lines:
            return
        name, field = lines[0][:2]
        if not settings:
            self.untried += [f"{line.field} of {line.name!r}" for line in lines]
            return
        first, second = lines[0].texts
        where = f", which carries {of!r}," if of else ""
        message = (
            f"The {field} of {name!r}{where} is {first} in the first, and {second} in the second."
        )
        if field == "collide":
            message = (
                f"The pair {name!r} collides only in the {('second', 'first')[first == 'true']}."
            )
        code = _CODES.get(field, field.replace("_", "-"))
        self.candidates.append(Candidate(code, message, (({}, settings),), name))

    def _differing(self, kind: str, key: str, ours: str, theirs: str) -> list[ModelDifference]:
        """Compare one field of an edit. A part to which it does not apply has no difference."""
        try:
            first = self._first.run.value(f"{kind}:{ours}:{key}")
            second = self._second.run.value(name := f"{kind}:{theirs}:{key}")
        except InputError:
            return []
        if isinstance(first, float) and isinstance(second, float):
            first, second = (_bound(v) if "limit" in key else v for v in (first, second))
            if math.isclose(first, second, rel_tol=_ROUNDING, abs_tol=1e-12):
                return []
        if first == second or None in (first, second):
            return []
        return [ModelDifference(theirs, key, (first, second), self._second.run.option(name).unit)]

    def _compare(
        self, kind: str, keys: str | tuple[str, ...], ours: str, theirs: str, name: str = ""
    ) -> None:
        keys = (keys,) if isinstance(keys, str) else keys
        lines = [line for key in keys for line in self._differing(kind, key, ours, theirs)]
        settings = {f"{kind}:{theirs}:{line.field}": _settable(line.values[0]) for line in lines}
        option = _NEEDS.get(f"{kind}:{keys[0]}", "")
        if lines and self._first.settings.get(option) and not self._second.settings.get(option, 1):
            settings[option] = True
        self._add([line._replace(name=name or theirs) for line in lines], settings)

    def _compare_other(self, name: str, arrays: Mapping[str, str], ours: int, theirs: int) -> None:
        for field, array in arrays.items():
            self._add_other(
                name, field, self._first.read(array)[ours], self._second.read(array)[theirs]
            )

    def _add_other(self, name: str, field: str, ours: Any, theirs: Any) -> None:
        """Add numbers that no edit sets, if they differ."""
        ours, theirs = (np.ravel(each).astype(np.float64) for each in (ours, theirs))
        if ours.shape != theirs.shape or not np.allclose(ours, theirs, _ROUNDING, 1e-6):
            first, second = (_numbers(each) for each in (ours, theirs))
            self._add([ModelDifference(name, field, (first, second))], {})

    def _list_unmatched(self) -> None:
        matching = self._matching
        for side, model in enumerate((self._first, self._second)):
            geometry, exists = model.geometry, (side == 0, side == 1)
            for field, labels, twins, counts in (
                ("body", geometry.bodies.label, matching.bodies, None),
                ("joint", geometry.joints.label, matching.joints, geometry.joints.closes_loop),
                ("tendon", geometry.tendons.label, matching.tendons, None),
            ):
                matched = set(twins.values() if side else twins)
                for at, label in enumerate(labels):
                    if at not in matched and (counts is None or counts[at]):
                        self._add([ModelDifference(label, field, exists)], {})

    def _compare_masses(self, body: int, twin: int) -> None:
        first, second = self._first, self._second
        label, name = first.geometry.bodies.label[body], self._name("bodies", twin)
        back = self._matching.offsets[body].inverse()
        turn = back.rotation.as_matrix()
        ours = turn @ first.read("body_inertia")[body] @ turn.T
        theirs = second.read("body_inertia")[twin].astype(np.float64)
        tensor = f"body:{name}:inertia_tensor"
        is_massive = min(first.read("body_mass")[body], second.read("body_mass")[twin]) > 0.0
        if not is_massive:
            self._add_other(
                name, "mass", first.read("body_mass")[body], second.read("body_mass")[twin]
            )
            return
        inertias = [ModelDifference(name, "inertia", (_inertia(ours), _inertia(theirs)), "kg·m²")]
        inertias = [] if _is_same_tensor(ours, theirs) else inertias
        if masses := self._differing("body", "mass", label, name):
            mass = {f"body:{name}:mass": masses[0].values[0]}
            ratio = first.read("body_mass")[body] / second.read("body_mass")[twin]
            if _is_same_tensor(ours, ratio * theirs):  # as an edit of the mass scales it
                masses, inertias = masses + inertias, []
            else:
                mass[tensor] = tensor_text(theirs)
            self._add(masses, mass)
        self._add(inertias, {tensor: tensor_text(ours)})

        wanted, centre = back.point(first.read("body_com")[body]), second.read("body_com")[twin]
        lines = [
            ModelDifference(name, f"com_{axis}", (_rounded(a), _rounded(b)), "m")
            for axis, a, b in zip("xyz", wanted, centre, strict=True)
            if not is_same_place(a, b)
        ]
        self._add(lines, {f"body:{name}:{line.field}": line.values[0] for line in lines})
        for key in ("gravity", "kinematic"):
            self._compare("body", key, label, name)
        if first.is_free(body) and second.is_free(twin):
            self._compare_other(name, _OTHER_OF_BODIES, body, twin)

    def _compare_frames(self, body: int, twin: int) -> None:
        first, second, name = self._first, self._second, self._name("bodies", twin)
        move = self._matching.misplacement(body)
        if first.is_free(body) and second.is_free(twin):
            ours, theirs = first.start["body_qd"][body], second.start["body_qd"][twin]
            self._add_other(name, "start_velocity", ours, theirs)
            if not is_no_move(move):
                pose = Pose.of(second.start["body_q"][twin])
                values = _pose_text(pose * move), _pose_text(pose)
                is_at_rest = not (ours.any() or theirs.any())  # as that edit leaves it
                settings = {f"body:{name}:pose": values[0]} if is_at_rest else {}
                self._add([ModelDifference(name, "pose", values)], settings)
        if first.is_free(body) or second.is_free(twin):
            return
        joint, other = first.geometry.bodies.joint[body], second.geometry.bodies.joint[twin]
        outer, inner = second.anchors(other)
        pivot = (self._matching.offsets[body].inverse() * first.anchors(joint)[1]).position
        shift, kind = pivot - inner.position, second.geometry.joints.kind[other]
        if kind == "revolute":  # a hinge is the same anywhere along its axis
            axis = inner.direction(
                second.read("joint_axis")[second.geometry.joints.qd_start[other]]
            )
            shift -= axis * (axis @ shift)
        is_shifted = kind not in ("fixed", "prismatic") and not is_same_place(shift, np.zeros(3))
        new_inner = Pose(inner.position + shift * is_shifted, inner.rotation)
        new_outer = outer * inner.inverse() * move * new_inner
        label = self._name("joints", other)
        lines = [
            ModelDifference(label, key, (_pose_text(new), _pose_text(old)))
            for key, new, old in (
                ("parent_anchor", new_outer, outer),
                ("child_anchor", new_inner, inner),
            )
            if not is_no_move(old.inverse() * new)
        ]
        self._add(lines, {f"joint:{label}:{line.field}": line.values[0] for line in lines}, name)

    def _compare_joints(self, joint: int, twin: int) -> None:
        ours, theirs = self._first.geometry.joints, self._second.geometry.joints
        label, name = ours.label[joint], theirs.label[twin]
        count = int(np.diff(ours.qd_start)[joint])
        if (ours.kind[joint], count) != (theirs.kind[twin], np.diff(theirs.qd_start)[twin]):
            self._add([ModelDifference(name, "kind", (ours.kind[joint], theirs.kind[twin]))], {})
            return
        self._compare("joint", tuple(SOFTNESS), label, name)
        if ours.closes_loop[joint]:
            for key in ("parent_anchor", "child_anchor"):
                self._compare("joint", key, label, name)
            return
        is_scalar = ours.kind[joint] in ("revolute", "prismatic", "d6")
        for k in range(count):
            labels = (label, name) if count == 1 else (f"{label}[{k}]", f"{name}[{k}]")
            for key in _OF_DOFS:
                self._compare("joint", key, *labels)
            if is_scalar:
                self._compare("joint", _LIMITS, *labels)
                self._compare_dofs(joint, twin, k, labels[1])

    def _compare_dofs(self, joint: int, twin: int, k: int, name: str) -> None:
        """Compare the axes of a slide or a hinge, and its start."""
        first, second = self._first, self._second
        ours, theirs = first.geometry.joints, second.geometry.joints
        dof, other = ours.qd_start[joint] + k, theirs.qd_start[twin] + k
        offset = self._matching.offsets[int(ours.child[joint])]
        turn = (offset * second.anchors(twin)[1]).inverse() * first.anchors(joint)[1]
        wanted, axis = (
            turn.direction(first.read("joint_axis")[dof]),
            second.read("joint_axis")[other],
        )
        if np.linalg.norm(wanted - axis) > SAME_ANGLE:
            values = _tidy(wanted), _tidy(axis)
            self._add([ModelDifference(name, "axis", values)], {f"joint:{name}:axis": values[0]})
        at, there = ours.q_start[joint] + k, theirs.q_start[twin] + k
        start, other_start = first.start["joint_q"][at], second.start["joint_q"][there]
        if not is_same_place(start, other_start):
            line = ModelDifference(name, "start", (_rounded(start), _rounded(other_start)))
            self._add([line], {f"joint:{name}:start": line.values[0]})
        self._add_other(
            name, "start_velocity", first.start["joint_qd"][dof], second.start["joint_qd"][other]
        )
        if first.read("joint_stiffness")[dof] and second.read("joint_stiffness")[other]:
            self._add_other(
                name,
                "spring_rest",
                first.read("joint_rest_q")[at],
                second.read("joint_rest_q")[there],
            )

    def _compare_colliders(self, body: int, twin: int) -> None:
        ours, theirs = self._first.geometry.shapes, self._second.geometry.shapes
        own = np.flatnonzero((ours.body == body) & ours.collides).tolist()
        others = np.flatnonzero((theirs.body == twin) & theirs.collides).tolist()
        name = self._name("bodies", twin)
        if len(own) != len(others):
            self._add([ModelDifference(name, "colliders", (len(own), len(others)))], {})
        by_label = {theirs.label[shape]: shape for shape in others}
        twins = {s: by_label[ours.label[s]] for s in own if ours.label[s] in by_label}
        if len(own) == len(others):
            rest = (shape for shape in others if shape not in twins.values())
            twins |= dict(zip([s for s in own if s not in twins], list(rest), strict=True))
        elif not twins:
            label = WORLD if body < 0 else self._first.geometry.bodies.label[body]
            for key in ("friction", "restitution", "condim"):
                self._compare("body", key, label, name)
        for shape, other in twins.items():
            self._compare_shapes(shape, other, self._matching.offsets[body])

    def _compare_shapes(self, shape: int, twin: int, offset: Pose) -> None:
        first, second = self._first, self._second
        ours, theirs = first.geometry.shapes, second.geometry.shapes
        label, name = ours.label[shape], theirs.label[twin]
        follows = FOLLOWS_FRICTION.replace(":", ".")
        if not (first.read(follows)[shape] and second.read(follows)[twin]):
            self._compare("shape", "friction", label, name)
        for key in ("restitution", "condim", "adhesion"):
            self._compare("shape", key, label, name)
        others = dict(_OTHER_OF_SHAPES)
        self._compare("shape", tuple(SOFTNESS), label, name)
        if first.run.value(f"shape:{label}:solref") and second.run.value(f"shape:{name}:solref"):
            del others["softness"]
        if all(
            model.run.value(f"shape:{n}:condim") in (1, 3)
            for model, n in ((first, label), (second, name))
        ):
            del others["spin_friction"], others["rolling_friction"]
        self._compare_other(name, others, shape, twin)
        if ours.kind[shape] != theirs.kind[twin]:
            kinds = (ShapeKind(kind).name.lower() for kind in (ours.kind[shape], theirs.kind[twin]))
            self._add([ModelDifference(name, "kind", (next(kinds), next(kinds)))], {})
            return
        pose, other = Pose.of(ours.pose[shape]), offset * Pose.of(theirs.pose[twin])
        if ours.mesh[shape] >= 0 and theirs.mesh[twin] >= 0:
            corners = pose.point(ours.meshes[ours.mesh[shape]].vertices * ours.scale[shape])
            more = other.point(theirs.meshes[theirs.mesh[twin]].vertices * theirs.scale[twin])
            self._add_other(
                name, "bounds", *([each.min(axis=0), each.max(axis=0)] for each in (corners, more))
            )
            return
        if ours.kind[shape] != ShapeKind.PLANE:
            self._add_other(name, "size", ours.scale[shape], theirs.scale[twin])
        if not is_no_move(pose.inverse() * other):
            self._add([ModelDifference(name, "pose", (_pose_text(pose), _pose_text(other)))], {})

    def _compare_pairs(self) -> None:
        twins = {**self._matching.bodies, -1: -1}
        ours = {
            (min(twins[a], twins[b]), max(twins[a], twins[b]))
            for a, b in _touching(self._first)
            if a in twins and b in twins
        }
        theirs, shapes = _touching(self._second), self._second.geometry.shapes
        solid = set(shapes.body[shapes.collides].tolist()) & set(twins.values())
        for pair in sorted(ours ^ theirs):
            if solid.issuperset(pair):
                name = ":".join(self._name("bodies", body) for body in pair)
                line = ModelDifference(name, "collide", (pair in ours, pair in theirs))
                self._add([line], {f"collide:{name}": pair in ours})
        if self._first.geometry is not self._second.geometry:
            frictions = (
                np.sort(m.read("steel.pair_friction")[:, 0]) for m in (self._first, self._second)
            )
            self._add_other("pairs", "friction", *frictions)

    def _compare_actuators(self) -> None:
        """Compare what the joints' gains do not show."""
        ours, theirs = (dict(_actuators(model)) for model in (self._first, self._second))
        for name in (name for name in ours if name in theirs):
            own, other = ours[name], theirs[name]
            gains = (each.gain / (each.kp or each.kv or 1.0) for each in (own, other))
            self._add_other(name, "gain", *gains)
            for field in _OF_ACTUATORS:
                if not (field == "force_range" and own.is_servo and other.is_servo):
                    self._add_other(name, field, getattr(own, field), getattr(other, field))


def _actuators(model: Model) -> Iterator[tuple[str, Actuator]]:
    if isinstance(scene := model.run.scene, RobotScene):
        own = scene.robot.setup(model.settings).actuators
        yield from ((each.name, each) for each in own if each.name and not each.is_ours)


def _touching(model: Model) -> set[tuple[int, int]]:
    """Return the pairs of bodies that may touch, the lower index first."""
    pairs = contact_pairs(model.run.simulation.mirror, model.geometry, model.settings)
    bodies = np.unique(np.sort(model.geometry.shapes.body[pairs], axis=1), axis=0)
    return {(a, b) for a, b in bodies.tolist() if a != b}


def _bound(value: float) -> float:
    return math.copysign(math.inf, value) if abs(value) >= UNBOUNDED else value


def _settable(value: Value) -> Value:
    return (
        math.copysign(_NO_LIMIT, value) if isinstance(value, float) and math.isinf(value) else value
    )


def _rounded(number: float) -> float:
    return float(str(np.float32(number)))


def _tidy(numbers: NDArray[Any]) -> str:
    return pose_text(np.round(numbers.astype(np.float64), 9) + 0.0)


def _pose_text(pose: Pose) -> str:
    return _tidy(np.concatenate([pose.position, pose.rotation.as_quat(canonical=True)]))


def _numbers(numbers: NDArray[Any]) -> Value:
    return _rounded(numbers[0]) if len(numbers) == 1 else _tidy(numbers) or "none"


def _inertia(tensor: NDArray[Any]) -> Value:
    """Return one moment where that says it all, and else xx yy zz xy xz yz."""
    if _is_same_tensor(tensor, tensor[0, 0] * np.eye(3)):
        return _rounded(tensor[0, 0])
    return tensor_text(np.where(np.abs(tensor) > 1e-7 * tensor.trace(), tensor, 0.0))


def _is_same_tensor(first: NDArray[Any], second: NDArray[Any]) -> bool:
    return bool(np.allclose(first, second, 0.0, _ROUNDING * first.trace()))
