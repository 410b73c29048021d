"""The numbers that say whether a robot is well. They fit any model."""

from functools import lru_cache

import newton
import numpy as np
from numpy.typing import NDArray

from steelviz_scenes.scene import Metric
from steelviz_scenes.stage import View

GROUP = "Robots"  # of the scene that a robot's file makes


def _com_height(view: View) -> float:
    mass, poses, com = view.read("body_mass"), view.read("body_q"), view.read("body_com")
    x, y, z, w = poses[:, 3:].T
    up = np.column_stack([2 * (x * z - w * y), 2 * (y * z + w * x), 1 - 2 * (x * x + y * y)])
    return float(mass @ (poses[:, 2] + (up * com).sum(axis=1)) / (mass.sum() or 1.0))


@lru_cache(maxsize=8)
def _hinge_dofs(*joints: bytes) -> NDArray[np.intp]:
    """Return the DOFs that turn about a fixed axis. Bytes, unlike arrays, can be a cache's key."""
    kinds, starts, dimensions = (np.frombuffer(each, np.int32) for each in joints)
    hinges = (kinds == int(newton.JointType.REVOLUTE)) | (kinds == int(newton.JointType.D6))
    first_turning = np.where(hinges, starts[:-1] + dimensions[::2], starts[1:])
    return np.flatnonzero(np.arange(starts[-1]) >= first_turning.repeat(starts[1:] - starts[:-1]))


def _fastest_hinge(view: View) -> float:
    names = ("joint_type", "joint_qd_start", "joint_dof_dim")
    dofs = _hinge_dofs(*[np.asarray(view.read(name), np.int32).tobytes() for name in names])
    return float(np.abs(view.read("joint_qd")[dofs]).max(initial=0.0))


def _widest_loop_gap(view: View) -> float:
    closing = np.flatnonzero((view.read("joint_articulation") < 0) & view.read("joint_enabled"))
    outer, inner = [
        [view.position(body, at) if body >= 0 else at for body, at in zip(*side, strict=True)]
        for side in (
            (view.read("joint_parent")[closing], view.read("joint_X_p")[closing, :3]),
            (view.read("joint_child")[closing], view.read("joint_X_c")[closing, :3]),
        )
    ]
    return 1000.0 * float(np.linalg.norm(np.subtract(outer, inner), axis=-1).max(initial=0.0))


COM_HEIGHT = Metric("com_height", "m", _com_height)
JOINT_SPEED = Metric("joint_speed", "rad/s", _fastest_hinge)
LOOP_GAP = Metric("loop_gap_mm", "mm", _widest_loop_gap)
