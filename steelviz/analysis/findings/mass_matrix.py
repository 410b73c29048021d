"""The joint-space inertia of one tree: H = Σ Jᵀ·diag(m, I)·J over its bodies, plus armature."""

import numpy as np
from scipy.spatial.transform import Rotation

from steelviz.analysis.findings.segment import Segment
from steelviz.sim.data.transforms import IDENTITY, Array, rotate, to_world

_LEAST = 1e-12  # kg or kg·m², so that a DOF with no mass beyond it does not make H singular


def mass_matrix(segment: Segment, tree: int, at: int = 0) -> tuple[Array, Array]:
    """Return the tree's DOFs that respond, and H over them, at the start of step `at`."""
    facts, model = segment.facts, segment.model
    dofs = np.flatnonzero((facts.tree[facts.dof_body] == tree) & facts.dof_is_free)
    bodies = np.flatnonzero(facts.tree[:-1] == tree)
    poses = np.vstack([segment.given["body_q"][at], IDENTITY])
    axes, pivots = screws(segment, dofs, poses, segment.given["joint_q"][at])

    moves = np.zeros((len(bodies), len(dofs), 1))
    above = bodies
    while (above >= 0).any():
        moves[above[:, None] == facts.dof_body[dofs]] = 1.0
        above = facts.parent[above]
    turns = facts.dof_turns[dofs, None]
    arms = segment.centres[at, bodies, None] - pivots
    linear = moves * np.where(turns, np.cross(axes, arms), axes)
    angular = (moves * turns * axes) @ Rotation.from_quat(poses[bodies, 3:]).as_matrix()
    matrix = np.einsum("b,bik,bjk->ij", model["body_mass"][bodies], linear, linear)
    matrix += (angular @ model["body_inertia"][bodies] @ angular.swapaxes(1, 2)).sum(axis=0)
    return dofs, matrix + np.diag(model["joint_armature"][dofs] + _LEAST)


def screws(segment: Segment, dofs: Array, poses: Array, joint_q: Array) -> tuple[Array, Array]:
    """Each DOF's axis and a point on it, in the world."""
    facts, joints = segment.facts, segment.facts.joints
    joint, place = facts.dof_joint[dofs], facts.dof_place[dofs]
    kind = np.array(joints.kind)[joint]
    axes = segment.model["joint_axis"][dofs].astype(np.float64)
    any_three = np.isin(kind, ("ball", "free", "distance"))
    axes[any_three] = np.eye(3)[place[any_three] % 3]
    # In a D6 joint, each turn carries the later axes round.
    for i in np.flatnonzero((kind == "d6") & facts.dof_turns[dofs])[::-1]:
        later = (joint == joint[i]) & (place > place[i])
        angle = joint_q[joints.q_start[joint[i]] + place[i]]
        if later.any():
            axes[later] = Rotation.from_rotvec(angle * axes[i]).apply(axes[later])
    axes = rotate(poses[joints.parent[joint], 3:], rotate(joints.parent_anchor[joint, 3:], axes))
    return axes, to_world(poses[joints.child[joint]], joints.child_anchor[joint, :3])
