"""Writes a body's mass, its place, and where its joints start."""

import numpy as np
from mujoco import MjModel, MjSpec
from numpy.typing import NDArray
from scipy.spatial.transform import Rotation

from steelviz.export.edits import Edit, precise, rounded, written
from steelviz.export.mjcf.elements import ORIENTATIONS, pose_written
from steelviz.export.mjcf.model import Mjcf
from steelviz.export.writer import CannotHoldError
from steelviz.export.xml_text import Node
from steelviz.sim.model.mjspec.conversion import decimal
from steelviz.sim.state.placement import Pose
from steelviz.sources.robots.mjcf.compiled import pose
from steelviz.sources.robots.mjcf.tree import FREE, HINGE, SLIDE
from steelviz.sources.robots.skeleton import WORLD

_ENTRIES = (0, 1, 2, 0, 0, 1), (0, 1, 2, 1, 2, 2)  # of `fullinertia`
_NO_TURN = 1e-7  # rad


class Masses:
    def __init__(self, mjcf: Mjcf) -> None:
        self._mjcf, self._scale = mjcf, 1.0  # that `settotalmass` gives each mass
        self._has_total = float(mjcf.files.compiler("settotalmass") or 0.0) > 0.0
        if self._has_total:
            unscaled = mjcf.file.compile_changed(_without_total)
            self._scale = float(mjcf.model.body_mass.sum() / unscaled.body_mass.sum())

    def write(self, edit: Edit) -> None:
        mjcf, edited, model = self._mjcf, self._mjcf.edited, self._mjcf.model
        node, own, body = mjcf.node(edit), mjcf.id(edit), edit.part
        if any(inner not in mjcf.elements.copies for inner in mjcf.files.children(node, "body")):
            raise CannotHoldError("the file fuses other bodies into that one")
        if mjcf.files.compiler("inertiafromgeom") == "true":
            mjcf.files.set_compiler("inertiafromgeom", "auto")
            mjcf.note('inertiafromgeom is now "auto", as "true" would overrule an <inertial>.')
        inertial = next(iter(mjcf.files.children(node, "inertial")), None)
        if inertial is None:
            inertial = node.add("inertial", first=True)
            mjcf.note("A body whose mass came from its geoms now states it, in an <inertial>.")
        frame = _compiled_frame(mjcf, node, own)
        is_moved = edited.now("body_com")[body] != edited.built("body_com")[body]
        centre = np.where(is_moved, decimal(edited.now("body_com")[body]), model.body_ipos[own])
        if edit.key.startswith("com_") or "pos" not in inertial.attributes:
            inertial.set("pos", rounded(frame.point(centre)))
        if edit.key.startswith("com_") and "mass" in inertial.attributes:
            return
        mass = self._mass(body, own)
        if edit.key == "mass" or "mass" not in inertial.attributes:
            inertial.set("mass", precise(mass / self._scale))
        axes = pose(np.zeros(3), model.body_iquat[own]).rotation
        inertia = axes.as_matrix() * model.body_inertia[own] @ axes.as_matrix().T
        inertia *= mass / (model.body_mass[own] or 1.0)
        wanted = decimal(edited.now("body_inertia")[body])
        if np.abs(wanted - inertia).max() > 1e-6 * np.abs(wanted).max():
            inertia = wanted
        turn = frame.rotation.as_matrix()
        self._set_inertia(inertial, turn @ inertia @ turn.T / self._scale, frame.rotation * axes)
        if self._has_total and edited.is_edited("body_mass", body):
            self._set_total()

    def _mass(self, body: int, own: int) -> float:
        edited, as_read = self._mjcf.edited, self._mjcf.model.body_mass[own]
        is_same = np.float32(as_read) == edited.now("body_mass")[body]
        return float(as_read) if is_same else edited.number("body_mass", body)

    def _set_inertia(self, inertial: Node, inertia: NDArray[np.float64], axes: Rotation) -> None:
        """Keep the form and the axes that the file has, where the new inertia allows."""
        given = inertial.attributes
        if "diaginertia" in given:
            axes = pose_written(self._mjcf.files, given).rotation
        own = axes.as_matrix().T @ inertia @ axes.as_matrix()
        is_diagonal = np.abs(own - np.diag(np.diag(own))).max() <= 1e-6 * own.max()
        if is_diagonal and "fullinertia" not in given:
            if "diaginertia" not in given and axes.magnitude() > _NO_TURN:
                inertial.unset(*ORIENTATIONS)
                inertial.set("quat", _quaternion(axes))
            inertial.set("diaginertia", precise(*np.diag(own)))
        else:
            inertial.unset("diaginertia", *ORIENTATIONS)
            inertial.set("fullinertia", rounded(inertia[_ENTRIES], 8))

    def _set_total(self) -> None:
        """Keep the factor of `settotalmass`, so that the other bodies keep their masses."""
        mjcf = self._mjcf
        masses = (self._mass(b, own) for b, own in enumerate(mjcf.elements.ids("body")) if own > 0)
        mjcf.files.set_compiler("settotalmass", precise(sum(masses)))
        mjcf.note(
            f"settotalmass scales each mass of the file by {self._scale:.4g}. The written masses "
            "allow for that, and the total follows them."
        )


def write_gravity(mjcf: Mjcf, edit: Edit) -> None:
    mjcf.node(edit).set("gravcomp", written(float(mjcf.edited.now(edit.array)[edit.entry])))


def write_kinematic(mjcf: Mjcf, edit: Edit) -> None:
    """A body that stays where it is put is a mocap body, which has no joint."""
    model, node, own = mjcf.model, mjcf.node(edit), mjcf.id(edit)
    joints = mjcf.files.children(node, "joint", "freejoint")
    is_free = model.body_jntnum[own] == 1 and model.jnt_type[model.body_jntadr[own]] == FREE
    if not (is_free or model.body_mocapid[own] >= 0):
        raise CannotHoldError("only a free body can become one of MuJoCo's mocap bodies")
    has_starts = any(each.key.startswith("start") for each in mjcf.edited.edits)
    if model.nkey or has_starts:
        raise CannotHoldError("the keyframes count on that body's coordinates")
    if is_free:
        node.set("mocap", "true")
        for joint in joints:
            joint.remove()
    elif not joints:
        node.unset("mocap")
        node.add("freejoint", first=True)


def write_place(mjcf: Mjcf, edit: Edit) -> None:
    """Move a tree's first body, in the keyframe if that is what places it."""
    model, own, edited = mjcf.model, mjcf.id(edit), mjcf.edited
    movement, joint, key = edited.movement(edit.part), model.body_jntadr[own], _keyframe(mjcf)
    is_free = joint >= 0 and model.jnt_type[joint] == FREE
    # MuJoCo measures a loop's anchors and a tendon's rest length where the bodies are written.
    if is_free and (key is not None or model.neq or model.ntendon):
        first = int(model.jnt_qposadr[joint])
        numbers = (model.qpos0 if key is None else model.key_qpos[key])[first:]
        moved = movement * pose(numbers[:3], numbers[3:7])
        words = rounded(moved.position, 7).split()
        if movement.rotation.magnitude() > _NO_TURN:
            words += _quaternion(moved.rotation).split()
        _set_start(mjcf, dict(enumerate(words, first)))
    else:
        mjcf.node(edit)
        _move(mjcf, own, movement * pose(model.body_pos[own], model.body_quat[own]))


def write_start(mjcf: Mjcf, edit: Edit) -> None:
    coordinate = int(mjcf.model.jnt_qposadr[mjcf.id(edit)])
    _set_start(mjcf, {coordinate: written(mjcf.edited.value(edit))})


def write_frames(mjcf: Mjcf, edit: Edit) -> None:
    """Write a joint's anchors and axis. An MJCF has them in the child's frame."""
    model, edited, joints = mjcf.model, mjcf.edited, mjcf.edited.geometry.joints
    if joints.closes_loop[edit.part]:
        raise CannotHoldError("MuJoCo works out one anchor of a loop from the other")
    outer, inner = (edited.pose(array, edit.part) for array in ("joint_X_p", "joint_X_c"))
    if joints.kind[edit.part] == "fixed":
        _move(mjcf, mjcf.elements.id("body", int(joints.child[edit.part])), outer * inner.inverse())
        return
    own, node = mjcf.id(edit), mjcf.node(edit)
    axis = decimal(edited.now("joint_axis")[edited.dofs(edit.part)[0]])
    drawn_at, is_scalar = WORLD, model.jnt_type[own] in (SLIDE, HINGE)
    if is_scalar:
        travel = model.qpos0[model.jnt_qposadr[own]] * axis
        is_slide = model.jnt_type[own] == SLIDE
        drawn_at = pose(travel) if is_slide else Pose(np.zeros(3), Rotation.from_rotvec(travel))
    body, offset = int(model.jnt_bodyid[own]), outer * drawn_at * inner.inverse()
    if own == model.body_jntadr[body]:
        _move(mjcf, body, offset)
    elif not _is_near(offset, WORLD):
        raise CannotHoldError("the joints of one MJCF body share that body's frame")
    if np.abs(inner.position - model.jnt_pos[own]).max() > 1e-7:
        node.set("pos", rounded(inner.position, 7))
    if is_scalar and np.abs(inner.direction(axis) - model.jnt_axis[own]).max() > 1e-7:
        node.set("axis", rounded(inner.direction(axis), 7))


def _move(mjcf: Mjcf, own: int, target: Pose) -> None:
    """Put a body at a pose in its parent body's frame."""
    model, node = mjcf.model, mjcf.elements.node("body", own)
    if _is_near(target, pose(model.body_pos[own], model.body_quat[own])):
        return
    if mjcf.files.compiler("coordinate") == "global":
        raise CannotHoldError("the file places each part in the world's frame")
    local = (
        _frames_around(mjcf, node).inverse() * target * _compiled_frame(mjcf, node, own).inverse()
    )
    before = pose_written(mjcf.files, node.attributes)
    node.set("pos", rounded(local.position, 7))
    if (before.rotation.inv() * local.rotation).magnitude() > _NO_TURN:
        node.unset(*ORIENTATIONS[1:])
        node.set("quat", _quaternion(local.rotation))


def _frames_around(mjcf: Mjcf, node: Node) -> Pose:
    frame = WORLD
    for outer in mjcf.files.above(node):
        if outer.tag != "frame":
            break
        frame = pose_written(mjcf.files, outer.attributes) * frame
    return frame


def _compiled_frame(mjcf: Mjcf, node: Node, own: int) -> Pose:
    """Return the compiled body's frame, as seen from the one in which its children are written.

    They differ where a free body is aligned with its inertia, and in files with global places.
    """
    if node not in mjcf.frames:
        model, frame = mjcf.model, WORLD
        if mjcf.files.compiler("coordinate") == "global":
            frame = pose_written(mjcf.files, node.attributes)
        elif mjcf.files.has("align") and len(mjcf.elements.copies[node]) == 1:
            as_written = _frames_around(mjcf, node) * pose_written(mjcf.files, node.attributes)
            frame = as_written.inverse() * pose(model.body_pos[own], model.body_quat[own])
        mjcf.frames[node] = frame
    return mjcf.frames[node]


def _keyframe(mjcf: Mjcf) -> int | None:
    """Return the keyframe that the run starts from."""
    return mjcf.file.keyframes.get(str(mjcf.edited.run.settings.get("keyframe")))


def _set_start(mjcf: Mjcf, words: dict[int, str]) -> None:
    model, key, keys = mjcf.model, _keyframe(mjcf), mjcf.files.members("keyframe", "key")
    if model.nkey and (key is None or len(keys) != model.nkey):
        raise CannotHoldError("the run starts from no <key> of this file")
    if not keys:
        keys = [mjcf.files.last_section("keyframe").add("key", {"name": "start"})]
        mjcf.note(
            'The start is in a new keyframe, "start". steelviz begins there, and MuJoCo does after '
            "mj_resetDataKeyframe(model, data, 0)."
        )
    others = model.qpos0 if key is None else model.key_qpos[key]
    keys[key or 0].set_words("qpos", words, precise(*others).split())


def _is_near(one: Pose, other: Pose) -> bool:
    miss = one.inverse() * other
    return bool(max(np.abs(miss.position).max(), miss.rotation.magnitude()) <= 2.0 * _NO_TURN)


def _quaternion(rotation: Rotation) -> str:
    return rounded(rotation.as_quat(canonical=True, scalar_first=True))


def _without_total(spec: MjSpec, _: MjModel) -> None:
    spec.compiler.settotalmass = -1.0
