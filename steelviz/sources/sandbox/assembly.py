"""Puts a sandbox's joints into the arrays of its model."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np
import warp as wp
from newton import BodyFlags, JointTargetMode, JointType
from numpy.typing import NDArray

from steelviz.sim.data.geometry import first_of_trees
from steelviz.sim.model.build import finalized
from steelviz.sim.model.reference import ReferenceModel
from steelviz.sim.model.subset import PartArrays, stacked
from steelviz.sim.state.placement import Pose
from steelviz.sources.sandbox.contact_pairs import filtered
from steelviz.sources.sandbox.mechanism import Mechanism, Numbers
from steelviz.sources.sandbox.trees import Role, roles_of
from steelviz_scenes import new_builder

Indices = NDArray[np.intp]

_NONE = np.zeros(0, np.intp)


def assembled(
    parts: PartArrays, mechanism: Mechanism, built_in: Mechanism, device: str
) -> PartArrays:
    """Return the model with the mechanism's joints and poses, in place of a file's `built_in`."""
    if not (mechanism.joints or mechanism.poses or built_in.joints):
        return parts
    gone = {joint.label for joint in built_in.joints}
    parts = parts.with_joints(np.flatnonzero([n not in gone for n in parts.labels["joint"]]))
    parts = with_free_joints(parts, {body for j in built_in.joints for body in j.bodies}, device)
    parts = _placed(parts, mechanism.poses)
    parts = _with_roles(parts, roles_in(parts, mechanism), mechanism.poses, device)
    return filtered(parts, mechanism, built_in)


def roles_in(parts: PartArrays, mechanism: Mechanism) -> list[Role]:
    """Return the roles of a mechanism's joints in a model that does not have them yet."""
    labels, arrays, carriers = parts.labels["body"], parts.arrays, _carriers(parts)
    is_free = np.append(_is_free(parts), False)[carriers]
    is_free &= arrays["body_flags"] & int(BodyFlags.KINEMATIC) == 0
    floating = {labels[body] for body in np.flatnonzero(is_free).tolist()} - mechanism.roots
    root_of = dict(zip(labels, (labels[root] for root in _roots(parts)), strict=True))
    return roles_of(mechanism.joints, root_of, floating)


def with_free_joints(parts: PartArrays, bodies: Collection[str], device: str) -> PartArrays:
    """Give a free joint, with the body's label, to each of these bodies that nothing carries."""
    labels, trees = parts.labels["body"], list(parts.labels["articulation"])
    joints = []
    for body in np.flatnonzero(_carriers(parts) < 0).tolist():
        if labels[body] in bodies:
            own = {"joint_child": body, "joint_articulation": len(trees)}
            own["joint_q"] = parts.arrays["body_q"][body]
            joints.append(("free", labels[body], own))
            trees.append(labels[body])
    return _with_more(parts.relabelled({"articulation": trees}), joints, device)


def _placed(parts: PartArrays, poses: Mapping[str, Numbers]) -> PartArrays:
    """Let these bodies start at their poses, at rest, if they are free."""
    arrays, carriers = parts.arrays, _carriers(parts)
    body_q, q, qd = (arrays[name].copy() for name in ("body_q", "joint_q", "joint_qd"))
    is_free, starts = np.append(_is_free(parts), False), parts.joint_starts()
    for body, label in enumerate(parts.labels["body"]):
        if label in poses and is_free[joint := carriers[body]]:
            outer, inner = (Pose.of(arrays[name][joint]) for name in ("joint_X_p", "joint_X_c"))
            body_q[body] = poses[label]
            offset = outer.inverse() * Pose.of(poses[label]) * inner
            q[starts["coordinate"][joint] :][:7] = offset.numbers()
            qd[starts["dof"][joint] :][:6] = 0.0
    return replace(parts, arrays={**arrays, "body_q": body_q, "joint_q": q, "joint_qd": qd})


def _with_roles(
    parts: PartArrays, roles: Sequence[Role], poses: Mapping[str, Numbers], device: str
) -> PartArrays:
    """Add the joints. Newton wants those of each articulation together, with parents first."""
    index = {None: -1} | {label: body for body, label in enumerate(parts.labels["body"])}
    roots, carriers, count = _roots(parts), _carriers(parts), parts.count("joint")
    tree = np.append(parts.arrays["joint_articulation"], -1)[carriers[roots]]  # of each body
    turn = np.zeros(len(roots), np.intp)  # in which each body was hung up
    joints, replaced = [], []
    for number, role in enumerate(roles, start=1):
        own = _entries(role, poses, index)
        parent, child = own["joint_parent"], own["joint_child"]
        if not role.closes_loop:
            replaced.append(carriers[child])
            tree[roots == child] = tree[child if parent < 0 else parent]
            turn[roots == child] = number
        joints.append((role.joint.kind, role.joint.label, own))

    whole = _with_more(parts, joints, device)
    child, is_old = whole.arrays["joint_child"], np.arange(count + len(roles)) < count
    in_tree = whole.arrays["joint_articulation"] >= 0
    in_tree[count:] = [not role.closes_loop for role in roles]
    trees = np.where(in_tree, tree[child], -1).astype(np.int32)
    order = np.lexsort((is_old, turn[child], ~in_tree, tree[child]))
    order = order[~np.isin(order, replaced)]
    whole = replace(whole, arrays={**whole.arrays, "joint_articulation": trees}).with_joints(order)
    return whole.taken({"articulation": np.unique(trees[order][in_tree[order]])})


def _entries(
    role: Role, poses: Mapping[str, Numbers], index: Mapping[str | None, int]
) -> dict[str, Any]:
    """Return a joint's entries in Newton's arrays. A reversed one keeps its position's sign."""
    joint, offset = role.joint, role.joint.offset(poses)
    ends = [(index[joint.to], joint.to_anchor), (index[joint.body], joint.anchor)]
    (parent, outer), (child, inner) = ends[::-1] if role.is_reversed else ends
    own: dict[str, Any] = {"joint_parent": parent, "joint_X_p": outer}
    own |= {"joint_child": child, "joint_X_c": inner}
    if joint.kind == "ball":
        turn = offset.rotation.inv() if role.is_reversed else offset.rotation
        own |= {"joint_q": turn.as_quat(), "steel.cone_angle": joint.cone}
    elif joint.kind != "weld":
        motion = offset.position if joint.kind == "slide" else offset.rotation.as_rotvec()
        own["joint_q"] = motion @ joint.axis
        own["joint_axis"] = np.multiply(joint.axis, -1.0 if role.is_reversed else 1.0)
    return own


def _with_more(
    parts: PartArrays, joints: Sequence[tuple[str, str, Mapping[str, Any]]], device: str
) -> PartArrays:
    """Append joints, each given by its kind, its label and those entries that are not defaults."""
    blanks = [_blanks(device)[kind].relabelled({"joint": [label]}) for kind, label, _ in joints]
    whole = stacked([parts, *blanks])
    arrays, starts = dict(whole.arrays), whole.joint_starts()
    starts["joint"] = np.arange(whole.count("joint") + 1)
    for joint, (_, _, entries) in enumerate(joints, start=parts.count("joint")):
        for name, value in entries.items():
            arrays[name][slice(*starts[whole.owners[name]][joint : joint + 2])] = value
    return replace(whole, arrays=arrays)


@cache
def _blanks(device: str) -> Mapping[str, PartArrays]:
    """Return one joint of each kind, with Newton's defaults in every array, and no bodies."""
    builder = new_builder()
    driven = {"actuator_mode": JointTargetMode.POSITION_VELOCITY}  # once it is given gains
    adders = {
        "free": builder.add_joint_free,
        "hinge": lambda body: builder.add_joint_revolute(-1, body, **driven),
        "slide": lambda body: builder.add_joint_prismatic(-1, body, **driven),
        "ball": lambda body: builder.add_joint_ball(-1, body),
        "weld": lambda body: builder.add_joint_fixed(-1, body),
    }
    for add in adders.values():
        builder.add_articulation([add(builder.add_link(mass=1.0, inertia=wp.mat33(np.eye(3))))])
    model = finalized(builder, lambda: builder.finalize(device=device))
    parts = ReferenceModel.of_model(model).part_arrays.taken({"body": _NONE, "articulation": _NONE})
    return {kind: parts.with_joints(np.array([joint])) for joint, kind in enumerate(adders)}


def _is_free(parts: PartArrays) -> NDArray[np.bool_]:
    arrays = parts.arrays
    return np.asarray((arrays["joint_type"] == JointType.FREE) & (arrays["joint_parent"] < 0))


def _carriers(parts: PartArrays) -> Indices:
    """Return the tree joint of each body, or -1."""
    carriers = np.full(parts.count("body"), -1, np.intp)
    in_tree = np.flatnonzero(parts.arrays["joint_articulation"] >= 0)
    carriers[parts.arrays["joint_child"][in_tree]] = in_tree
    return carriers


def _roots(parts: PartArrays) -> Indices:
    """Return the first body of each body's tree."""
    above = np.append(parts.arrays["joint_parent"], -1)[_carriers(parts)]
    return first_of_trees(above).astype(np.intp)
