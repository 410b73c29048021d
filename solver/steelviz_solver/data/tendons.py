"""The structs of a model's tendons. Only the kernels of tendons take them."""

from enum import IntEnum
from typing import Any

import warp as wp

from steelviz_solver.softness import SoftnessVector

Quartic: Any = wp.types.vector(5, float)


class GuideType(IntEnum):
    """What a tendon's path is made of. Files store the numbers."""

    JOINT = 0  # a term of a fixed tendon
    SITE = 1
    PULLEY = 2  # starts a branch
    SPHERE = 3
    CYLINDER = 4
    SPOOL = 5  # a cylinder that a hinge winds the tendon onto


@wp.struct
class TendonArrays:
    """The tendons' values in `model.steel`, read on every step. Their indices are read once."""

    tendon_limit_lower: wp.array[float]
    tendon_limit_upper: wp.array[float]
    tendon_limit_margin: wp.array[float]
    tendon_limit_softness: wp.array[SoftnessVector]
    tendon_stiffness: wp.array[float]
    tendon_stiffness_higher: wp.array[wp.vec2]
    tendon_rest_lower: wp.array[float]
    tendon_rest_upper: wp.array[float]
    tendon_damping: wp.array[float]
    tendon_damping_higher: wp.array[wp.vec2]
    tendon_friction: wp.array[float]
    tendon_armature: wp.array[float]
    tendon_force: wp.array[float]
    tendon_target_ke: wp.array[float]
    tendon_target_kd: wp.array[float]
    tendon_target_length: wp.array[float]
    tendon_target_velocity: wp.array[float]
    tendon_effort_limit: wp.array[float]
    guide_pose: wp.array[wp.transform]
    guide_value: wp.array[float]
    guide_has_side: wp.array[bool]
    guide_side: wp.array[wp.vec3]
    guide_winding: wp.array[wp.vec2]
    coupling_polynomial: wp.array[Quartic]
    coupling_lengths: wp.array[wp.vec2]
    coupling_softness: wp.array[SoftnessVector]
    coupling_enabled: wp.array[bool]


@wp.struct
class Guide:
    """The indices of one element of a path."""

    kind: int  # a GuideType
    body: int  # -1 for the world
    side_body: int
    dof: int  # of a joint or a spool; else -1
    coord: int


@wp.struct
class Route:
    """The indices of one tendon."""

    guides: wp.vec2i  # (first, one past the last)
    origin: int  # the static shape in whose frame its guides on the world stand, or -1


@wp.struct
class PathNode:
    """Says where a tendon meets one guide, in the world."""

    previous: int  # the guide from which a straight segment leads here, or -1
    scale: float  # 1 / the divisor of its branch
    enter: wp.vec3  # m
    leave: wp.vec3
    centre: wp.vec3  # m, of a sphere or a cylinder
    turn: wp.vec3  # rad: the arc from `enter` to `leave`, as a rotation about `centre`


@wp.struct
class Circle:
    """A site, a sphere or a cylinder in the plane of a wrap."""

    centre: wp.vec2  # m
    radius: float  # m; positive where the tendon goes round anticlockwise
    side: wp.vec2  # m, a point that it passes on the tendon's side
    touches: bool


@wp.struct
class Paths:
    """Holds the structure of the tendons, and their paths at one pose."""

    routes: wp.array[Route]  # (tendons,)
    guides: wp.array[Guide]
    nodes: wp.array[PathNode]  # (guides,)
    circles: wp.array[Circle]  # (guides,) scratch
    lengths: wp.array[float]  # (tendons,)


@wp.struct
class Coupling:
    """Makes one tendon's length follow another's."""

    follower: int
    leader: int  # -1 where the follower is held at a constant
    index: int  # in `steel:coupling_*`


@wp.struct
class Tendons:
    """Holds all that a step needs of the tendons, and says which world solves each."""

    arrays: TendonArrays
    paths: Paths
    tendon_ranges: wp.array[wp.vec2i]  # (worlds,) in `by_world`
    coupling_ranges: wp.array[wp.vec2i]  # (worlds,) in `couplings`
    by_world: wp.array[int]  # (tendons,)
    couplings: wp.array[Coupling]  # sorted by world
    guide_slots: wp.array[int]  # (guides,) of each one's DOF, or -1
