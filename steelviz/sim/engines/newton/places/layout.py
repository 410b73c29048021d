"""The model's indices and the poses before the step, which are used to describe every row."""

from typing import Any

import numpy as np
from newton import JointType

from steelviz.sim.data.transforms import rotate
from steelviz.sim.engines.newton.log import StepLog
from steelviz.sim.engines.newton.private import OpenSteel
from steelviz.sim.engines.newton.terms import Array

SOURCE = np.dtype(
    [
        ("row", np.int64),  # in `Terms`, or -1 if it was dropped
        ("scale", np.float32),  # Newton's J over the one that is shown
        *((name, np.int32) for name in ("kind", "world", "joint", "contact", "part")),
        ("bodies", np.int32, 2),
        ("angular", np.bool_),
        ("point", np.float32, 3),
        ("direction", np.float32, 3),
        ("error", np.float32),
    ],
    align=True,
)

_SCALAR_JOINTS = (JointType.PRISMATIC, JointType.REVOLUTE, JointType.D6)


class RowLayout:
    def __init__(self, solver: OpenSteel, log: StepLog) -> None:
        self.solver, self.log, self.read = solver, log, solver.read
        self.model = model = solver.model
        self.sides = np.column_stack([model.joint_child.numpy(), model.joint_parent.numpy()])
        self.first_dof = model.joint_qd_start.numpy().copy()
        self.joint = np.repeat(np.arange(model.joint_count), np.diff(self.first_dof))  # by DOF
        self.rank = np.arange(len(self.joint)) - self.first_dof[self.joint]
        self.turns = self.rank >= model.joint_dof_dim.numpy()[self.joint, 0]
        self.coordinate = model.joint_q_start.numpy()[self.joint] + self.rank
        # By body, with a last entry for the world, which is body -1.
        tree = self.read("body_tree")
        self.world = np.append(np.where(tree < 0, -1, self.read("tree_world")[tree]), -1)
        self.has_dofs = np.append((tree >= 0) & (self.read("tree_dofs")[tree] > 0), False)
        in_tree = model.joint_articulation.numpy() >= 0
        scalar = np.isin(model.joint_type.numpy(), _SCALAR_JOINTS) & in_tree
        self.scalar_dofs = np.flatnonzero((scalar & self.has_dofs[self.sides[:, 0]])[self.joint])

    def poses(self, joints: Array, side: int) -> Array:
        """Return the poses of the joints' children (side 0) or parents (side 1) before the step."""
        bodies = self.sides[joints, side]
        poses = self.log.before.body_q.numpy()[bodies]
        poses[bodies < 0] = (0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 1.0)
        return np.asarray(poses)

    def anchors(self, joints: Array, side: int) -> Array:
        frames = (self.model.joint_X_c, self.model.joint_X_p)[side].numpy()[joints]
        poses = self.poses(joints, side)
        return np.asarray(poses[:, :3] + rotate(poses[:, 3:], frames[:, :3]))


def records(row: Array, **fields: Any) -> Array:
    made = np.zeros(len(row), SOURCE)
    for name, values in ({"row": row, "scale": 1.0, "joint": -1, "contact": -1} | fields).items():
        made[name] = values
    return made
