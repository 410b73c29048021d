"""The scratch of one step. A step writes all of it that it reads."""

from enum import IntEnum

import warp as wp

from steelviz_solver.data.batch import Batches
from steelviz_solver.data.carry import WarmStartImpulse

# The two row buffers, as indices.
ARTICULATION = 0
FREE_BODY = 1

# The entries of `Work.counts`: contacts found (-1 before any step), the room for them, and the
# contacts and outcomes that have been given a place.
FOUND, ROOM, PLACED, OUTCOMES = range(4)


@wp.struct
class BodyMotion:
    """A body at the start of the step, expressed at its centre of mass."""

    centre: wp.vec3  # m
    twist: wp.spatial_vector
    drift: wp.spatial_vector  # its acceleration if no DOF accelerates
    bias: wp.spatial_vector  # the wrench that this would take, less gravity and `body_f`
    inertia: wp.mat33  # kg·m²


@wp.struct
class CentrePath:
    """Where a tree's centre of mass must end the step, as seen from its root's."""

    is_followed: bool
    offset: wp.vec3  # m
    velocity: wp.vec3  # m/s


@wp.struct
class DofAxis:
    """A DOF at the start of the step."""

    motion: wp.spatial_vector  # S: its body's twist for each unit of its speed
    centre: wp.vec3  # m, of that body's mass
    anchor: wp.vec3  # m, of its joint on that body


@wp.struct
class SpatialInertia:
    """A symmetric 6×6 inertia [[linear, coupling], [couplingᵀ, angular]]."""

    linear: wp.mat33
    coupling: wp.mat33
    angular: wp.mat33


class ContactPart(IntEnum):
    """The rows that a contact can have, in the order of the sweep."""

    NORMAL = 0
    FRICTION = 1  # and 2
    ROLLING = 3  # and 4
    SPIN = 5


@wp.struct
class Contact:
    """Holds a contact in the world's frame, turned so that body a is one that responds."""

    newton_index: int  # in Newton's buffer
    a: int
    b: int  # -1 for the world
    shape_a: int
    shape_b: int
    point_a: wp.vec3  # m
    point_b: wp.vec3
    normal: wp.vec3  # from b to a
    gap: float  # m
    mu: wp.vec3  # sliding, spin (m), rolling (m)
    ellipses: wp.vec2  # of sliding and of rolling, as in `contacts.ellipse`; if `is_elliptic`
    restitution: float
    pair: int  # its entry in `steel:pair_*`, or -1
    row: int  # its normal row; -1 where it wants none, or they did not fit
    suspects: int  # a bit for each of its shapes on which it may be at a seam
    parts: wp.uint8  # a bit for each `ContactPart` that it wants
    is_turned: bool  # a holds Newton's shape 1
    is_articulated: bool  # its rows count in that buffer
    acts_midway: bool  # and not at each body's own point
    crosses_worlds: bool
    is_elliptic: bool  # its friction depends on the direction
    has_belt: bool  # one of its shapes has a `steel:surface_velocity`
    may_be_soft: bool


@wp.struct
class ContactSide:
    """A contact as one of its shapes, the slider, meets the other, the floor."""

    slider: int
    floor: int
    group: int  # the last slot of the floor's body, or -1 if that body does not respond
    owner: int  # the slot whose list holds it: the slider's, or else the floor's
    next: int  # in that list, or -1
    point: wp.vec3  # m, on the floor
    normal: wp.vec3  # from the floor to the slider
    gap: float  # m
    is_in_doubt: bool  # it may be at a seam itself
    padding: wp.vec2i  # to the size of a `PatchMembership`, whose memory it uses


@wp.struct
class PatchMembership:
    """A contact's place in its friction patch. The patch's first contact is its seed."""

    seed: int
    next_member: int  # or -1
    next_seed: int  # of a seed: the next patch of the same body, or -1
    partner: int  # the contact that bears the other anchor, or -1
    stored: int  # where the anchor is kept for the next step, or -1
    point: wp.vec3  # m, of the anchor
    tangent: wp.vec3  # of an anchor's first friction row
    slip: wp.vec3  # m
    bears_anchor: bool  # and so has friction rows
    has_point: bool  # friction acts at `point`, and not at each body's own
    has_spun: bool  # of a seed: the patch has its spin and rolling rows


class EndType(IntEnum):
    """What a row's Jacobian is made of."""

    FORCE = 0  # `direction` at point_a of body a, and its opposite at point_b of body b
    TORQUE = 1  # `direction` on body a, and its opposite on body b
    DOF = 2  # `weight` at slot a


@wp.struct
class RowSource:
    """What a row stands for. Its Jacobian is the sum over its ends: a, b and any more."""

    kind: int  # a RowKind
    element: int  # its joint or its contact
    part: int
    dropped: bool
    form: int
    a: int
    b: int
    point_a: wp.vec3  # m
    point_b: wp.vec3
    direction: wp.vec3
    weight: float  # of a DOF; or the length of `direction`, on an ellipse of friction
    more_ends: wp.vec2i  # its range in `Work.more_ends`
    error: float  # φ
    target: float  # b = target + correction
    correction: float  # the part that velocity iterations leave out
    rebound: float  # m/s, the speed that an impact asks for
    cfm_weight: float
    is_soft: bool  # it follows a law of `rows.soft`, which sets the next three
    kept_speed: float  # b has minus this share of J·v at the start of the step
    compliance: float  # γ is this, and
    relative_compliance: float  # this share of J·H̃⁻¹·Jᵀ


@wp.struct
class JointRow:
    """A joint's row as it is listed. It is all that is kept of a rigid limit or drive of one DOF.

    A robot has many of those, so it is much shorter than a `RowSource`.
    """

    projection: int  # these four are as in a `SweepRow`
    lower: float
    upper: float
    compliance: float
    slot: int  # or -1 where the row has an entry in `Work.sources` in place of what follows
    kind: int
    element: int
    part: int
    weight: float
    error: float
    target: float
    correction: float
    cfm_weight: float


@wp.struct
class RowCounts:
    """Counts a world's rows, which are joint rows, then speed limits, then contact rows."""

    rows: int
    more_ends: int
    clamps: wp.vec2i
    needed: wp.vec2i  # in each buffer, dropped rows included
    kept: wp.vec2i
    dropped_contact_rows: wp.vec2i
    contacts: wp.vec2i  # its range in `Work.contacts`
    first_outcome: int
    traced_sweeps: int
    residual: float  # the worst
    nears_a_limit: bool  # that the sweep left out, so the world must be solved again


@wp.struct
class RowOutcome:
    """A row as the sweep left it."""

    impulse: float  # λ, with what pre-elimination adds
    residual: float
    bias: float  # b
    correction: float  # the part of b that corrects an error
    compliance: float  # γ
    diagonal: float  # d; zero for an idle row
    lower: float
    upper: float  # a disk's radius
    is_soft: bool
    is_distant: bool  # then d and γ lack their terms in J·H̃⁻¹·Jᵀ


@wp.struct
class TraceEntry:
    """A row after one sweep: an entry of the trace."""

    impulse: float
    residual: float
    unbiased: float  # the residual, were there no position bias
    bound: float  # on its impulse, from above; a disk's radius


@wp.struct
class Island:
    """Holds a tree's entry in the search for islands."""

    parent: int  # tree, for union-find
    ties: int
    supported: bool
    restless: bool


@wp.struct
class Work:
    """Holds the scratch of a step.

    Velocities are whitened: u = √D·L·(v - v̂), so J·v = J·v̂ + Z·u with Z = (√D·L)⁻ᵀ·Jᵀ.
    """

    capacity: wp.vec2i  # rows in each buffer
    lanes: int  # threads that run side by side: one on a CPU
    tree_order: wp.array[int]  # (trees,) in which threads take them
    poses: wp.array[wp.transform]  # (bodies,)
    motions: wp.array[BodyMotion]  # (bodies,)
    midpoints: wp.array[BodyMotion]  # (bodies,) of a spinning tree, at the mean of v and v⁺
    inertias: wp.array[SpatialInertia]  # (bodies,)
    added_inertias: wp.array[SpatialInertia]  # (bodies,) of a fluid's drag; empty without one
    body_sum: wp.array[wp.spatial_vector]  # (bodies,) for passes along a tree
    slot_sum: wp.array[wp.spatial_vector]  # (slots,) likewise
    first_seed: wp.array[int]  # (bodies,)
    axes: wp.array[DofAxis]  # (slots,)
    speed: wp.array[float]  # (slots,) v at the start
    predicted: wp.array[float]  # (slots,) v̂
    solved: wp.array[float]  # (slots,) v at the end
    u: wp.array[float]  # (slots,)
    u_position: wp.array[float]  # (slots,) before the velocity iterations
    correction: wp.array[float]  # (slots,) of u, in a spinning tree
    centre_paths: wp.array[CentrePath]  # (trees,) empty unless a tree can spin
    foreign_loads: wp.array2d[wp.int64]  # (bodies, 6) from other worlds' rows, in fixed point
    is_touched: wp.array[bool]  # (trees,) by a contact
    islands: wp.array[Island]  # (trees,)
    places: wp.array[int]  # (contacts,) of each in `contacts`; -1 where it is not solved
    contacts: wp.array[Contact]  # (contacts,) world after world
    memberships: wp.array[PatchMembership]  # likewise
    anchor_impulses: wp.array[wp.vec3]  # likewise, N·s one step ago; only for a warm start
    last_impulses: wp.array[WarmStartImpulse]  # (contacts,) in Newton's order; also for sleep
    planes: wp.array[ContactSide]  # (contacts,) that the sliders rest on
    first_plane: wp.array[int]  # (slots,)
    touched_shape: wp.array[int]  # (slots,) the one shape on it that has contacts, or negative
    counts: wp.array[int]  # (4,)
    order: wp.array[int]  # (contacts,) scratch for gathering
    newest_contact: wp.array[int]  # (worlds + 1,) likewise; -1 between steps
    row_counts: wp.array[RowCounts]  # (worlds,)
    joint_rows: wp.array2d[JointRow]  # (worlds, joint rows and clamps)
    sources: wp.array2d[RowSource]  # likewise, for `listed_source`; a contact's are made on demand
    more_ends: wp.array2d[RowSource]  # (worlds, ends) each with an end a alone
    outcomes: wp.array[RowOutcome]  # (rows of all worlds,) world after world
    batches: Batches
