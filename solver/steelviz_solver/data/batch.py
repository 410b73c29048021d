"""The scratch of the sweep. A thread solves a few worlds at once: a batch.

Their rows are packed one world after another, and only their outcomes outlast the batch. So a CPU
needs only a few such scratches for each core, however many worlds there are.
"""

from enum import IntEnum
from typing import Any

import warp as wp

from steelviz_solver.compiling import inlined
from steelviz_solver.data.plan import BLOCK
from steelviz_solver.lanes import sync

Block: Any = wp.types.vector(BLOCK, float)
Twists: Any = wp.types.matrix((6, BLOCK), float)

MOST_WORLDS = 8  # the most worlds in a batch
ENOUGH_ROWS = 512  # with so many, a batch takes no further world


class Projection(IntEnum):
    """Says how the sweep bounds a row's impulse."""

    IDLE = 0  # it takes no impulse
    BOX = 1  # lower ≤ λ ≤ upper
    DRIVE = 2  # likewise, with no relaxation
    DISK = 3  # with the next row, within a disk of radius upper·load
    DISK_PARTNER = 4  # the second row of a disk
    SPIN = 5  # |λ| ≤ upper·load
    TORSION = 6  # |λ| ≤ upper·load - lower·(the patch's sliding impulse)
    CLAMP = 7  # lower ≤ J·v ≤ upper
    ELIMINATED = 8  # a soft equality that pre-elimination solves, and the sweep passes by


@wp.struct
class TermSpan:
    """Where a row's terms are, and which blocks they multiply: one run for each side.

    A row on more than two trees has one wide run, from `block_a` to `block_b`, over all of them.
    """

    term: int
    count: int
    count_a: int
    block_a: int
    block_b: int


@wp.func
def is_wide(span: TermSpan) -> bool:
    """Return whether the row has one run over more than two trees."""
    return span.count_a == span.count and span.block_a != span.block_b


@wp.struct
class SweepRow:
    """What the sweep reads of a row."""

    projection: int
    span: TermSpan
    patch: int  # the next normal row of its patch, which form a ring
    bias: float  # b + J·v̂
    diagonal: float  # d
    coupling: float  # of a disk: J₁·Y₂; of a normal row: de Saxcé's part of its bias
    compliance: float  # γ
    lower: float
    upper: float
    impulse: float  # λ
    level: int  # in the order of the visits


@wp.struct
class BiasTerms:
    """Holds the parts of a row's bias, and what else the sweep seldom reads of its source."""

    kind: int
    error: float
    target: float
    correction: float
    rebound: float
    cfm_weight: float
    is_soft: bool
    is_articulated: bool  # of a contact's normal row
    is_distant: bool  # it is an idle row for a limit that is far from its bound


@wp.struct
class VelocityMap:
    """How one block of u moves a slot."""

    speed: Block  # its DOF
    twist: Twists  # its body, at the centre of mass; only at a link's last slot


@wp.struct
class Pivot:
    """A bilateral row's part in pre-elimination."""

    root: float  # its diagonal entry in the Cholesky factor of S + R; zero if it takes no part
    projected: float  # what the projections of v have pushed along its basis vector
    impulse: float  # what it carries besides the sweep's λ


@wp.struct
class WorldSlice:
    """A world's place in the batch. Its rows are joint rows, then clamps, then contact rows."""

    world: int
    block: int  # its first
    first: int  # row
    clamps: wp.vec2i
    end: int
    streak: int  # sweeps since Nesterov's momentum last started over
    safe_change: float  # below this u·u, the sweep can't have brought a distant limit near


@wp.struct
class Batch:
    """One thread's scratch."""

    worlds: int  # these four count what it holds so far
    blocks: int
    row_count: int
    terms: wp.array[int]  # (1,) which all lanes add to
    margin: float  # beyond which a limit is distant; at zero, none is
    walks: bool  # the last world has no maps
    safe_change: float  # of the last world, as in its slice
    slices: wp.array[WorldSlice]  # (worlds,)
    maps: wp.array[VelocityMap]  # of the last world alone
    u: wp.array[Block]  # (blocks,)
    levels: wp.array[int]  # (blocks,) for ordering the visits
    rows: wp.array[SweepRow]  # (rows,)
    bias_terms: wp.array[BiasTerms]  # (rows,)
    visits: wp.array[int]  # (rows,) in the order of a sweep
    widths: wp.array[int]  # (rows,) for ordering them
    jacobian: wp.array[Block]  # (terms,) Z
    response: wp.array[Block]  # the same array, unless pre-elimination corrects it
    basis: wp.array[Block]  # (terms,) for pre-elimination, up to the last joint row's
    pivots: wp.array[Pivot]  # (rows,) likewise
    momentum: wp.array[wp.vec2]  # (rows,) λ before and after extrapolation; for Nesterov


@wp.struct
class Batches:
    """The arrays of `Batch`, with a row for each thread."""

    terms: wp.array2d[int]
    slices: wp.array2d[WorldSlice]
    maps: wp.array2d[VelocityMap]
    u: wp.array2d[Block]
    levels: wp.array2d[int]
    rows: wp.array2d[SweepRow]
    bias_terms: wp.array2d[BiasTerms]
    visits: wp.array2d[int]
    widths: wp.array2d[int]
    jacobian: wp.array2d[Block]
    response: wp.array2d[Block]
    basis: wp.array2d[Block]
    pivots: wp.array2d[Pivot]
    momentum: wp.array2d[wp.vec2]


@inlined
def empty_batch(batches: Batches, thread: int) -> Batch:
    """Return one thread's batch, with no world in it."""
    batch = Batch()
    batch.terms = batches.terms[thread]
    batch.slices = batches.slices[thread]
    batch.maps = batches.maps[thread]
    batch.u = batches.u[thread]
    batch.levels = batches.levels[thread]
    batch.rows = batches.rows[thread]
    batch.bias_terms = batches.bias_terms[thread]
    batch.visits = batches.visits[thread]
    batch.widths = batches.widths[thread]
    batch.jacobian = batches.jacobian[thread]
    batch.response = batches.response[thread]
    batch.basis = batches.basis[thread]
    batch.pivots = batches.pivots[thread]
    batch.momentum = batches.momentum[thread]
    batch.terms[0] = 0
    sync()
    return batch


@inlined
def is_full(batch: Batch) -> bool:
    """Return whether it takes no further world. Robots come in fours, which divide a chunk."""
    rows = wp.where(2 * batch.worlds == MOST_WORLDS, 2 * batch.row_count, batch.row_count)
    return batch.worlds == len(batch.slices) or rows >= ENOUGH_ROWS
