"""All that outlives a step. With the state and the cache, it decides the next one."""

import warp as wp

from steelviz_solver.data.forces import Vector5


@wp.struct
class DofFactor:
    """One DOF's part of H̃ = LᵀDL, as `dynamics.factor` derives it."""

    motion: wp.spatial_vector  # S, at the time of the factorization
    gain: wp.spatial_vector  # U/D
    lever: wp.vec3  # m, from its parent slot's centre to its own
    root: float  # 1/√D; zero where the DOF does not respond


@wp.struct
class TreeCounters:
    """Holds the age of a tree's factors, and what decides whether it sleeps."""

    factor_age: int  # steps
    factor_h: float  # s, the step that its factors were made for; zero to ask for new ones
    quiet_time: float  # s
    asleep: bool
    ties: int  # its contacts and enabled closures: a change wakes it
    gravity: wp.vec3  # m/s²; likewise


@wp.struct
class Anchor:
    """A point at which friction held. Its vectors are in the frame of the body that lists it."""

    other: int  # what that body touches, as `Contact.other`
    next: int  # in the body's list, or -1
    partner: int  # the patch's other anchor, or -1
    claimed: bool  # by an anchor of this step
    gap: float  # m
    point: wp.vec3  # m
    normal: wp.vec3
    slip: wp.vec3  # m
    impulse: wp.vec3  # N·s


@wp.struct
class WarmStartImpulse:
    """Holds the impulse that a contact gave to its first body."""

    normal: float  # N·s
    friction: wp.vec3  # N·s


@wp.struct
class ActuatorState:
    """Holds the state of an entry of `steel:actuator`, as `forces.laws` lays it out."""

    values: Vector5
    has_started: bool  # until then, its state is `steel:actuator_start_state`


@wp.struct
class Watermarks:
    """A world's watermarks: articulation rows, then free-body rows."""

    kept: wp.vec2i  # the most that a step has kept
    needed: wp.vec2i
    dropped_contact_rows: wp.vec2i
    excess: wp.vec2i
    overflowing_steps: wp.vec2i
    overflowing: bool  # in the last step


@wp.struct
class Carry:
    """Holds all that one step leaves for the next."""

    factors: wp.array[DofFactor]  # (slots,)
    counters: wp.array[TreeCounters]  # (trees,)
    poses: wp.array[wp.transform]  # (bodies,) at the start of the last step
    reactions: wp.array[wp.spatial_vector]  # (bodies,) what each joint last passed to its body
    anchors: wp.array2d[Anchor]  # (worlds, anchors)
    first_anchor: wp.array[int]  # (bodies,) the head of each body's list, or -1
    impulses: wp.array[WarmStartImpulse]  # (contacts,)
    has_impulses: wp.array[bool]  # (bodies,) false where its contacts' are void
    impulses_generation: wp.array[int]  # (1,) of the contacts that they belong to
    impulses_h: wp.array[float]  # (1,) s
    actuators: wp.array[ActuatorState]  # (actuators,)
    overflow: wp.array[bool]  # (worlds + 1,)
    warned: wp.array[int]  # (1,) of an overflow
    watermarks: wp.array[Watermarks]  # (worlds,)
    most_contacts: wp.array[int]  # (1,) the most contacts found
