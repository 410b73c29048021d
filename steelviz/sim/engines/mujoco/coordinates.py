"""Converts between MuJoCo's qpos and qvel, and Newton's joint_q and joint_qd.

          MuJoCo                                    Newton
ball      the turn in the body's axes;              the turn in the anchor's axes;
          ω in the body's axes                      ω in the parent anchor's axes
free      the body's pose; the velocity of its      the pose between the two anchors; v of the
          origin, and ω in its own axes             centre of mass and ω, in the parent anchor's
"""

from typing import Any, NamedTuple

import mujoco
import numpy as np
from numpy.typing import NDArray

from steelviz.sim.data.transforms import IDENTITY, Array, cross, dot, rotate, to_world, unrotate
from steelviz.sim.engines.mujoco.places import BALL, FREE, Places
from steelviz.sim.model.mjspec.conversion import Indices, Read

_XYZW, _WXYZ = np.array([1, 2, 3, 0]), np.array([3, 0, 1, 2])
_CONJUGATE = np.array([-1.0, -1.0, -1.0, 1.0])


class Group(NamedTuple):
    """The joints of one type. Each array of indices has a row for each joint."""

    ids: Indices  # MuJoCo's
    qpos: Indices
    qvel: Indices
    q: Indices
    qd: Indices


class Coordinates:
    def __init__(self, model: mujoco.MjModel, places: Places, read: Read) -> None:
        def group(chosen: NDArray[np.bool_], positions: int, speeds: int) -> Group:
            ids = np.flatnonzero(chosen)
            along, across = np.arange(positions), np.arange(speeds)
            return Group(
                ids,
                model.jnt_qposadr[ids, None] + along,
                model.jnt_dofadr[ids, None] + across,
                places.coordinate[ids, None] + along,
                places.dof[ids, None] + across,
            )

        def anchors(name: str, own: Group) -> Array:
            return _unit(read(name)[places.joint[own.ids]].astype(np.float64))

        self.scalar = group(model.jnt_type > BALL, 1, 1)
        self.ball = group(model.jnt_type == BALL, 4, 3)
        self.free = group(model.jnt_type == FREE, 7, 6)
        self.groups = [each for each in (self.scalar, self.ball, self.free) if len(each.ids)]
        self._socket = anchors("joint_X_c", self.ball)[:, 3:]
        self._outer, self._inner = (anchors(name, self.free) for name in ("joint_X_p", "joint_X_c"))
        self._is_plain = bool((self._outer == IDENTITY).all() and (self._inner == IDENTITY).all())
        self._centre = model.body_ipos[model.jnt_bodyid[self.free.ids]]

    def to_newton(self, qpos: Array, qvel: Array, q: Array, qd: Array) -> None:
        """Write this world's part of `q` and `qd`."""
        scalar, ball, free = self.scalar, self.ball, self.free
        q[scalar.q], qd[scalar.qd] = qpos[scalar.qpos], qvel[scalar.qvel]
        if len(ball.ids):
            turn = qpos[ball.qpos][:, _XYZW]
            q[ball.q] = np.hstack([unrotate(self._socket, turn[:, :3]), turn[:, 3:]])
            qd[ball.qd] = unrotate(self._socket, rotate(turn, qvel[ball.qvel]))
        if len(free.ids):
            pose, twist = qpos[free.qpos], qvel[free.qvel]
            pose[:, 3:] = pose[:, 3:][:, _XYZW]
            arm, spin = rotate(pose[:, 3:], np.stack([self._centre, twist[:, 3:]]))
            velocity = twist[:, :3] + cross(spin, arm)
            if not self._is_plain:
                pose = _product(_product(_inverse(self._outer), pose), self._inner)
                velocity, spin = unrotate(self._outer[:, 3:], np.stack([velocity, spin]))
            q[free.q], qd[free.qd[:, :3]], qd[free.qd[:, 3:]] = pose, velocity, spin

    def to_mujoco(self, q: Array, qd: Array, qpos: Array, qvel: Array) -> None:
        """Write all of `qpos` and `qvel`."""
        scalar, ball, free = self.scalar, self.ball, self.free
        qpos[scalar.qpos], qvel[scalar.qvel] = q[scalar.q], qd[scalar.qd]
        turn = _unit(q[ball.q].astype(np.float64))
        turn[:, :3] = rotate(self._socket, turn[:, :3])
        qpos[ball.qpos] = turn[:, _WXYZ]
        qvel[ball.qvel] = self.in_ball_axes(qpos, qd[ball.qd])
        between = _unit(q[free.q].astype(np.float64))
        pose = _product(_product(self._outer, between), _inverse(self._inner))
        velocity, spin = np.hsplit(self.in_world_axes(qd[free.qd]), 2)
        qpos[free.qpos] = np.hstack([pose[:, :3], pose[:, 3:][:, _WXYZ]])
        origin = velocity - cross(spin, rotate(pose[:, 3:], self._centre))
        qvel[free.qvel] = np.hstack([origin, unrotate(pose[:, 3:], spin)])

    def newton_jacobian(self, jacobian: Array, qpos: Array, bodies: Array) -> Array:
        """Return a Jacobian for Newton's velocities. `bodies` has the turn of each joint's body."""
        ball, free, own = self.ball, self.free, jacobian.copy()
        own[ball.qvel] = unrotate(
            self._socket, rotate(qpos[ball.qpos][:, _XYZW], jacobian[ball.qvel])
        )
        turn, linear = bodies[free.ids][:, _XYZW], jacobian[free.qvel[:, :3]]
        angular = rotate(turn, jacobian[free.qvel[:, 3:]]) - cross(
            rotate(turn, self._centre), linear
        )
        both = unrotate(self._outer[:, None, 3:], np.stack([linear, angular], axis=1))
        own[free.qvel] = both.reshape(-1, 6)
        return own

    def in_ball_axes(self, qpos: Array, vectors: Array) -> Array:
        """Turn a vector for each ball joint from Newton's axes into MuJoCo's."""
        return unrotate(qpos[self.ball.qpos][:, _XYZW], rotate(self._socket, vectors))

    def in_world_axes(self, twists: Array) -> Array:
        """Turn two vectors for each free joint from Newton's axes into the world's."""
        return rotate(self._outer[:, None, 3:], twists.reshape(-1, 2, 3)).reshape(-1, 6)


def wxyz(quaternions: NDArray[Any]) -> NDArray[Any]:
    return quaternions[..., _WXYZ]


def _unit(rows: Array) -> Array:
    """Normalise the quaternion at the end of each row, in place."""
    rows[:, -4:] /= np.sqrt(dot(rows[:, -4:], rows[:, -4:]))[:, None]
    return rows


def _inverse(pose: Array) -> Array:
    return np.hstack([-unrotate(pose[:, 3:], pose[:, :3]), pose[:, 3:] * _CONJUGATE])


def _product(first: Array, second: Array) -> Array:
    (u, a), (v, b) = ((pose[:, 3:6], pose[:, 6:]) for pose in (first, second))
    turn = [a * v + b * u + cross(u, v), a * b - dot(u, v)[:, None]]
    return np.hstack([to_world(first, second[:, :3]), *turn])
