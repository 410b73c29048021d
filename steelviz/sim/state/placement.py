"""Reads and sets the poses of single bodies."""

from dataclasses import dataclass

import numpy as np
from newton import BodyFlags
from numpy.typing import ArrayLike, NDArray
from scipy.spatial.transform import Rotation

from steelviz.sim.data.geometry import Flags, Geometry, Joints
from steelviz.sim.state.host_mirror import HostMirror

Vector = NDArray[np.float64]

_IDENTITY = [0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 1.0]


@dataclass(frozen=True)
class Pose:
    position: Vector
    rotation: Rotation

    @classmethod
    def of(cls, numbers: ArrayLike) -> "Pose":
        """Make a pose from (x, y, z, qx, qy, qz, qw)."""
        pose = np.array(numbers, dtype=np.float64)
        return cls(pose[:3], Rotation.from_quat(pose[3:]))

    def numbers(self) -> Vector:
        return np.concatenate([self.position, self.rotation.as_quat()])

    def point(self, local: ArrayLike) -> Vector:
        return self.position + self.direction(local)

    def direction(self, local: ArrayLike) -> Vector:
        turned: Vector = self.rotation.apply(np.array(local, dtype=np.float64))
        return turned

    def inverse(self) -> "Pose":
        back = self.rotation.inv()
        return Pose(-back.apply(self.position), back)

    def __mul__(self, other: "Pose") -> "Pose":
        return Pose(self.point(other.position), self.rotation * other.rotation)


def pose_of(mirror: HostMirror, body: int) -> Pose:
    return Pose.of(mirror.read("body_q")[body])


def check_placeable(geometry: Geometry, body: int) -> None:
    """Raise `ValueError` if a joint keeps the body from being put at an arbitrary pose."""
    joint = geometry.bodies.joint[body]
    if joint >= 0 and geometry.joints.kind[joint] != "free":
        label, kind = geometry.bodies.label[body], geometry.joints.kind[joint]
        raise ValueError(f"{label!r} is on a {kind} joint, so it cannot be moved freely")


def place(
    mirror: HostMirror, geometry: Geometry, body: int, pose: ArrayLike, velocity: ArrayLike | None
) -> None:
    """Write a body's pose, and its (v, ω) if given, where the solver takes them from."""
    check_placeable(geometry, body)
    joints, joint = geometry.joints, geometry.bodies.joint[body]
    if joint < 0:
        mirror.write("body_q", body, pose)
        if velocity is not None:
            mirror.write("body_qd", body, velocity)
        return

    q, qd = joints.q_start[joint], joints.qd_start[joint]
    mirror.write("joint_q", slice(q, q + 7), free_coordinates(joints, joint, pose))
    if velocity is not None:
        if (outer := joints.parent_anchor[joint].tolist()) != _IDENTITY:
            velocity = Pose.of(outer).inverse().direction(np.reshape(velocity, (2, 3))).ravel()
        mirror.write("joint_qd", slice(qd, qd + 6), velocity)


def free_coordinates(joints: Joints, joint: int, pose: ArrayLike) -> ArrayLike:
    """Return the coordinates of a free joint whose child has this pose."""
    outer, inner = joints.parent_anchor[joint].tolist(), joints.child_anchor[joint].tolist()
    if outer == inner == _IDENTITY:  # usual, and a controller places on every step
        return pose
    return (Pose.of(outer).inverse() * Pose.of(pose) * Pose.of(inner)).numbers()


def move_anchors(mirror: HostMirror, joints: ArrayLike, anchors: ArrayLike) -> None:
    """Move the parent anchors of these joints, and with them the bodies that they carry."""
    mirror.edit("joint_X_p", joints, anchors)
    mirror.write("joint_q", slice(0), 0.0)  # any write to it makes the bodies follow their joints


def kinematic(mirror: HostMirror) -> Flags:
    """Return a mask of the bodies that are kinematic now."""
    return np.asarray(mirror.read("body_flags") & int(BodyFlags.KINEMATIC) != 0)
