"""The units of a joint's coordinates and speeds."""

from steelviz.sim.data.geometry import Joints

_HAS_QUATERNION = ("free", "ball", "distance")


def position_units(joints: Joints, joint: int) -> list[str]:
    """The unit of each of a joint's coordinates; a quaternion's parts have none."""
    turning = "" if joints.kind[joint] in _HAS_QUATERNION else "rad"
    count = joints.q_start[joint + 1] - joints.q_start[joint]
    return ["m" if i < joints.linear_dofs[joint] else turning for i in range(count)]


def speed_units(joints: Joints, joint: int) -> list[str]:
    count = joints.qd_start[joint + 1] - joints.qd_start[joint]
    return ["m/s" if i < joints.linear_dofs[joint] else "rad/s" for i in range(count)]
