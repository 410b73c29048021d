"""The structs that the kernels read, and the maths that they share."""

from collections.abc import Iterable

import warp as wp

from steelviz_solver.compiling import inlined
from steelviz_solver.kinds import OF_TENDONS
from steelviz_solver.row_log import LoggedRow

ZERO = wp.constant(wp.float64(0.0))
ONE = wp.constant(wp.float64(1.0))
HALF = wp.constant(wp.float64(0.5))
INFINITY = wp.constant(wp.float64(wp.inf))


def bits_of(kinds: Iterable[int]) -> int:
    """Return a set of kinds of row for `is_among`."""
    return sum(1 << kind for kind in kinds)


TENDONS = bits_of(OF_TENDONS)


@wp.struct
class States:
    """Each array is (steps, entries)."""

    joint_q: wp.array2d[float]
    joint_qd: wp.array2d[float]
    body_q: wp.array2d[wp.transform]
    body_qd: wp.array2d[wp.spatial_vector]


@wp.struct
class Steps:
    dt: wp.float64
    given: States
    solved: States
    joint_f: wp.array2d[float]  # (steps, entries), as are the next three
    body_f: wp.array2d[wp.spatial_vector]
    joint_target_q: wp.array2d[float]
    joint_target_qd: wp.array2d[float]


@wp.struct
class StepRows:
    rows: wp.array[LoggedRow]  # of all steps, end to end
    edges: wp.array[int]  # (steps + 1,) between the steps' rows


@wp.struct
class Bodies:
    """The first six arrays have one more entry, so that index -1 is the world."""

    world: wp.array[int]  # 0 for a body that all worlds share
    parent: wp.array[int]
    tree: wp.array[int]
    responds: wp.array[bool]  # an impulse moves it
    size: wp.array[wp.float64]  # m
    length: wp.array[wp.float64]  # m
    mass: wp.array[float]
    com: wp.array[wp.vec3]
    inertia: wp.array[wp.mat33]
    weight: wp.array[wp.vec3d]  # N


@wp.struct
class Dofs:
    body: wp.array[int]
    is_free: wp.array[bool]  # it closes no loop, and is not kinematic
    scale: wp.array[wp.float64]  # its unit of travel, in rad or m
    armature: wp.array[float]


@wp.struct
class Axes:
    """The DOFs that limits, springs and drives act on."""

    dof: wp.array[int]
    coord: wp.array[int]
    scale: wp.array[wp.float64]
    lower: wp.array[float]
    upper: wp.array[float]
    ke: wp.array[float]
    kd: wp.array[float]
    effort_limit: wp.array[float]  # infinite for none
    stiffness: wp.array[float]
    rest_q: wp.array[float]


@wp.func
def is_among(kinds: int, kind: int) -> bool:
    return (kinds >> kind) & 1 != 0


@inlined
def mover(bodies: Bodies, pair: wp.vec2i) -> int:
    """Return the smaller of the bodies that can respond, as `ModelFacts.mover` does."""
    first = wp.where(bodies.responds[pair[0]], bodies.size[pair[0]], INFINITY)
    second = wp.where(bodies.responds[pair[1]], bodies.size[pair[1]], INFINITY)
    return wp.where(first <= second, pair[0], pair[1])


@wp.func
def rotated(turn: wp.quat, vector: wp.vec3d) -> wp.vec3d:
    axis = wp.vec3d(wp.vec3(turn[0], turn[1], turn[2]))
    twice = wp.cross(axis + axis, vector)
    return vector + wp.float64(turn[3]) * twice + wp.cross(axis, twice)


@wp.func
def to_world(pose: wp.transform, point: wp.vec3d) -> wp.vec3d:
    return wp.vec3d(pose.p) + rotated(pose.q, point)


@wp.func
def to_local(pose: wp.transform, point: wp.vec3d) -> wp.vec3d:
    return rotated(wp.quat_inverse(pose.q), point - wp.vec3d(pose.p))


@wp.func
def pose_of(poses: wp.array2d[wp.transform], step: int, body: int) -> wp.transform:
    if body < 0:
        return wp.transform_identity()
    return poses[step, body]


@inlined
def centre_before(steps: Steps, bodies: Bodies, step: int, body: int) -> wp.vec3:
    return wp.vec3(to_world(steps.given.body_q[step, body], wp.vec3d(bodies.com[body])))


@inlined
def velocity_at(steps: Steps, bodies: Bodies, step: int, body: int, point: wp.vec3) -> wp.vec3d:
    """Return the velocity that a step leaves at a point, which is where it was before the step."""
    if body < 0:
        return wp.vec3d()
    twist = wp.spatial_vectord(steps.solved.body_qd[step, body])
    arm = wp.vec3d(point) - wp.vec3d(centre_before(steps, bodies, step, body))
    return wp.spatial_top(twist) + wp.cross(wp.spatial_bottom(twist), arm)


@inlined
def relative_velocity(steps: Steps, bodies: Bodies, step: int, row: LoggedRow) -> wp.vec3d:
    """Return the velocity of a row's first body relative to its second, at the row's point."""
    first = velocity_at(steps, bodies, step, row.bodies[0], row.point)
    return first - velocity_at(steps, bodies, step, row.bodies[1], row.point)
