"""Reads a model's joints on the host, and refuses by name what Steel cannot solve."""

from dataclasses import dataclass
from typing import Any

import newton
import numpy as np
from newton import JointType
from numpy.typing import NDArray

Indices = NDArray[np.int64]

SCALAR_JOINTS = (JointType.PRISMATIC, JointType.REVOLUTE, JointType.D6)  # a coordinate for each DOF
CLOSURE_ROWS = {JointType.BALL: 3, JointType.REVOLUTE: 5, JointType.FIXED: 6}
_TREE_JOINTS = (*SCALAR_JOINTS, JointType.BALL, JointType.FIXED, JointType.FREE, JointType.DISTANCE)
_JOINT_EQUALITY = 2  # MuJoCo's mjEQ_JOINT
_CONVERTED_TO_JOINT = 1  # an equality's `target_kind`, once the importer has made it a closure


def host(array: Any) -> Indices:
    """Read an integer array of the model, which Newton leaves at None where it would be empty."""
    return np.zeros(0, np.int64) if array is None else array.numpy().astype(np.int64)


def expand(counts: Indices) -> tuple[Indices, Indices]:
    """Return each item's group and its place in it, given `counts[i]` items in group i."""
    group = np.repeat(np.arange(len(counts)), counts)
    return group, np.arange(len(group)) - (np.cumsum(counts) - counts)[group]


@dataclass(frozen=True)
class JointArrays:
    """The joints' arrays, and the mimics as pairs of DOFs."""

    kind: Indices
    parent: Indices
    child: Indices
    articulation: Indices  # -1 for a joint of no tree
    closing: Indices  # the joints of no tree that touch one
    q_start: Indices
    qd_start: Indices
    sliding: Indices
    mimics: Indices  # (n, 3): follower DOF, leader DOF or -1, equality or -1


def read_joints(model: newton.Model) -> JointArrays:
    """Read a model's joints. One that Steel cannot solve raises NotImplementedError."""
    kind, articulation = host(model.joint_type), host(model.joint_articulation)
    parent, child = host(model.joint_parent), host(model.joint_child)
    qd_start = host(model.joint_qd_start)
    in_tree = articulation >= 0
    body_articulation = np.full(model.body_count + 1, -1)
    body_articulation[child[in_tree]] = articulation[in_tree]
    closes = ~in_tree & (np.maximum(body_articulation[child], body_articulation[parent]) >= 0)

    _refuse(model, in_tree & ~np.isin(kind, _TREE_JOINTS), "is of a type that Steel does not have")
    _refuse(
        model,
        closes & ~np.isin(kind, list(CLOSURE_ROWS)),
        "is in no articulation, and only a ball, revolute or fixed joint can close a loop",
    )
    _refuse(
        model,
        in_tree & (parent >= 0) & (body_articulation[parent] != articulation),
        "hangs from a body outside its articulation",
    )
    _refuse(
        model,
        in_tree & (np.bincount(child[in_tree], minlength=model.body_count)[child] > 1),
        "shares its child with another joint of the tree; leave one out, to close a loop",
    )
    _refuse(
        model,
        in_tree & (host(model.joint_enabled) == 0),
        "is disabled, and only a joint that closes a loop can be",
    )
    scalar = in_tree & np.isin(kind, SCALAR_JOINTS)
    mimics = np.vstack([_joint_mimics(model, scalar, qd_start), equalities(model)])
    sliding = host(model.joint_dof_dim).reshape(-1, 2)[:, 0]
    q_start = host(model.joint_q_start)
    closing = np.flatnonzero(closes)
    return JointArrays(
        kind, parent, child, articulation, closing, q_start, qd_start, sliding, mimics
    )


def _refuse(model: newton.Model, faulty: NDArray[np.bool_], reason: str) -> None:
    if faulty.any():
        raise NotImplementedError(f"joint {model.joint_label[int(faulty.argmax())]!r} {reason}")


def _joint_mimics(model: newton.Model, scalar: NDArray[np.bool_], qd_start: Indices) -> Indices:
    leader = host(model.joint_mimic_joint)
    follows = leader >= 0
    dofs = np.diff(qd_start)
    _refuse(
        model,
        follows & ~(scalar & scalar[leader] & (dofs == dofs[leader])),
        "mimics another, which needs two revolute, prismatic or D6 tree joints with as many DOFs",
    )
    joint, offset = expand(np.where(follows, dofs, 0))
    return np.column_stack(
        [qd_start[joint] + offset, qd_start[leader[joint]] + offset, np.full(len(joint), -1)]
    )


def equalities(model: newton.Model) -> Indices:
    """Return MuJoCo's joint equalities as mimics, and refuse others that are no closure."""
    mujoco = getattr(model, "mujoco", None)
    if not getattr(mujoco, "equality_constraint_count", 0):
        return np.zeros((0, 3), np.int64)

    def column(name: str) -> Indices:
        return host(getattr(mujoco, f"equality_constraint_{name}"))

    qd_start = host(model.joint_qd_start)
    scalar = np.isin(host(model.joint_type), SCALAR_JOINTS) & (host(model.joint_articulation) >= 0)
    solved = (column("type") == _JOINT_EQUALITY) & (column("joint1") >= 0)
    dofs = []
    for side in ("joint1", "joint2"):
        joint, chosen = column(side), column(f"{side}_dof")
        one_dof = (chosen >= 0) | (np.diff(qd_start)[joint] == 1)
        solved &= (joint < 0) | (scalar[joint] & one_dof)
        dofs.append(np.where(joint < 0, -1, np.where(chosen >= 0, chosen, qd_start[joint])))
    lost = (column("enabled") != 0) & ~solved & (column("target_kind") != _CONVERTED_TO_JOINT)
    if lost.any():
        raise NotImplementedError(
            f"MuJoCo equality {int(lost.argmax())} is enabled, but it neither couples two joints "
            "nor was it imported as a joint that closes a loop"
        )
    return np.column_stack([*dofs, np.arange(len(solved))])[solved]
