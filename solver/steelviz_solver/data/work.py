"""The scratch of one step. A step writes all of it that it reads."""

from enum import IntEnum

import warp as wp

from steelviz_solver.data.carry import Push

# The two row buffers, as indices.
ARTICULATION = 0
FREE_BODY = 1


@wp.struct
class Motion:
    """A body at the start of the step, told at its centre of mass."""

    centre: wp.vec3  # m
    twist: wp.spatial_vector
    drift: wp.spatial_vector  # its acceleration if no DOF accelerates
    bias: wp.spatial_vector  # the wrench that this would take, less gravity and `body_f`
    inertia: wp.mat33  # kg·m²


@wp.struct
class Axis:
    """A DOF at the start of the step."""

    motion: wp.spatial_vector  # S: its body's twist for each unit of its speed
    centre: wp.vec3  # m, of that body's mass


@wp.struct
class Inertia:
    """A symmetric 6×6 inertia [[linear, coupling], [couplingᵀ, angular]]."""

    linear: wp.mat33
    coupling: wp.mat33
    angular: wp.mat33


@wp.struct
class Touch:
    """A contact in the world's frame, turned so that body a is one that responds."""

    world: int  # that solves it; -1 where none does
    next: int  # scratch for gathering by world
    buffer: int  # ARTICULATION or FREE_BODY
    crosses_worlds: bool
    a: int
    b: int  # -1 for the world
    other: int  # b, or -1 - shape_b for a shape of the world
    shape_a: int
    shape_b: int
    sign: float  # +1 where a holds Newton's shape 0, else -1
    point_a: wp.vec3  # m
    point_b: wp.vec3
    normal: wp.vec3  # from b to a
    gap: float  # m
    mu: wp.vec3  # sliding, spin (m), rolling (m)
    belt: wp.vec3  # m/s, of b's surface against a's
    last: Push  # of the same contact one step ago, scaled to this step
    row: int  # its normal row, or -1
    dropped: int  # a bit for each RowKind that it wanted, where it did not fit


@wp.struct
class Grip:
    """A contact's place in its friction patch. The patch's first contact is its seed."""

    seed: int
    next_member: int  # or -1
    next_seed: int  # of a seed: the next patch of the same body, or -1
    first_row: int  # of a seed: a normal row of the patch, or -1
    has_spun: bool  # of a seed: the patch has its spin and rolling rows
    share: float  # of the patch's load, where this contact bears an anchor; else zero
    partner: int  # the contact that bears the other anchor, or -1
    stored: int  # where the anchor is kept for the next step, or -1
    point: wp.vec3  # m, of the anchor
    slip: wp.vec3  # m
    impulse: wp.vec3  # N·s, of the anchor one step ago


class Form(IntEnum):
    """What a row's Jacobian is made of."""

    FORCE = 0  # `direction` at point_a of body a, and its opposite at point_b of body b
    TORQUE = 1  # `direction` on body a, and its opposite on body b
    DOF = 2  # weights[0] at slot a and weights[1] at slot b


@wp.struct
class Source:
    """What a row stands for."""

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
    weights: wp.vec2
    error: float  # φ
    target: float  # b = target + correction
    correction: float  # the part that velocity iterations leave out
    rebound: float  # m/s, the speed that an impact asks for
    cfm_weight: float


class Law(IntEnum):
    """How the sweep treats a row."""

    IDLE = 0  # it takes no impulse
    BOX = 1  # lower ≤ λ ≤ upper
    DRIVE = 2  # likewise, with no relaxation
    DISK = 3  # with the next row, within a disk of radius upper·load
    RIM = 4  # the second row of a disk
    SPIN = 5  # |λ| ≤ upper·load
    TORSION = 6  # |λ| ≤ upper·load - lower·(the patch's sliding impulse)
    CLAMP = 7  # lower ≤ J·v ≤ upper


@wp.struct
class Span:
    """Where a row's terms are, and which blocks they multiply: one run for each side."""

    term: int
    block_a: int
    count_a: int
    block_b: int
    count_b: int


@wp.struct
class Row:
    """What the sweep reads of a row."""

    law: int
    span: Span
    patch: int  # the next normal row of its patch, which form a ring
    bias: float  # b + J·v̂
    diagonal: float  # d
    coupling: float  # of a disk: J₁·Y₂
    compliance: float  # γ
    lower: float
    upper: float
    impulse: float  # λ


@wp.struct
class Tally:
    """A world's rows: joint rows, then clamps, then contact rows."""

    rows: int
    clamps: wp.vec2i
    needed: wp.vec2i  # in each buffer, dropped rows included
    kept: wp.vec2i
    dropped_contact_rows: wp.vec2i
    touches: wp.vec2i  # its range in `Work.order`
    traced_sweeps: int
    residual: float  # the worst


@wp.struct
class Pivot:
    """A bilateral row's part in pre-elimination."""

    root: float  # its diagonal entry in the Cholesky factor of S + R; zero if it takes no part
    projected: float  # what the projections of v have pushed along its basis vector
    impulse: float  # what it carries besides the sweep's λ


@wp.struct
class Reading:
    """A row after one sweep: an entry of the trace."""

    impulse: float
    residual: float
    unbiased: float  # the residual, were there no position bias
    bound: float  # on its impulse, from above; a disk's radius


@wp.struct
class Island:
    parent: int  # tree, for union-find
    ties: int
    supported: bool
    restless: bool


@wp.struct
class Work:
    """Velocities are whitened: u = √D·L·(v - v̂), so J·v = J·v̂ + Z·u with Z = (√D·L)⁻ᵀ·Jᵀ."""

    capacity: wp.vec2i  # rows in each buffer
    lanes: int  # threads that share a world's rows
    poses: wp.array[wp.transform]  # (bodies,)
    motions: wp.array[Motion]  # (bodies,)
    inertias: wp.array[Inertia]  # (bodies,)
    body_sum: wp.array[wp.spatial_vector]  # (bodies,) for passes along a tree
    slot_sum: wp.array[wp.spatial_vector]  # (slots,) likewise
    first_seed: wp.array[int]  # (bodies,)
    axes: wp.array[Axis]  # (slots,)
    speed: wp.array[float]  # (slots,) v at the start
    predicted: wp.array[float]  # (slots,) v̂
    solved: wp.array[float]  # (slots,) v at the end
    u: wp.array[wp.spatial_vector]  # (blocks,)
    u_position: wp.array[wp.spatial_vector]  # (blocks,) before the velocity iterations
    islands: wp.array[Island]  # (trees,)
    touches: wp.array[Touch]  # (contacts,)
    grips: wp.array[Grip]  # (contacts,)
    order: wp.array[int]  # (contacts,) by world
    counts: wp.array[int]  # contacts found (-1 before any step), room for them, gathered so far
    newest_touch: wp.array[int]  # (worlds,) scratch for gathering; -1 between steps
    tallies: wp.array[Tally]  # (worlds,)
    sources: wp.array2d[Source]  # (worlds, rows)
    rows: wp.array2d[Row]  # (worlds, rows)
    residuals: wp.array2d[float]  # (worlds, rows)
    jacobian: wp.array2d[wp.spatial_vector]  # (worlds, terms) Z
    response: wp.array2d[wp.spatial_vector]  # the same array, unless pre-elimination corrects it
    basis: wp.array2d[wp.spatial_vector]  # (worlds, terms of joint rows); for pre-elimination
    pivots: wp.array2d[Pivot]  # (worlds, joint rows); for pre-elimination
    momentum: wp.array2d[wp.vec2]  # (worlds, rows) λ before and after extrapolation; for Nesterov
