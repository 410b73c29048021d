"""The kernels that solve on a GPU, with a warp for each world.

They are two, so that the sweep's loop does not share its registers with the responses.
Both are held to 128 registers, with which a multiprocessor takes 16 worlds at once. More worlds
than there are batches go through both kernels in groups, each from its `first_world` on.
"""

import warp as wp

from steelviz_solver.compiling import inlined
from steelviz_solver.data.batch import Batch, Block, empty_batch
from steelviz_solver.data.carry import Carry
from steelviz_solver.data.inputs import Inputs
from steelviz_solver.data.plan import BLOCK, Plan
from steelviz_solver.data.work import TraceEntry, Work
from steelviz_solver.lanes import RESIDENT_WARPS, SHARED_WORDS, WARP, shared_memory
from steelviz_solver.rows.respond import add_world
from steelviz_solver.solve.sweep import sweep_batch


@wp.func
def _shared_word(index: int) -> wp.uint64:
    return shared_memory() + wp.uint64(4 * index)


@inlined
def _move_to_shared_memory(batch: Batch) -> None:
    """Keep the velocity there, and the order of the visits, if they fit."""
    blocks, rows = batch.blocks, batch.row_count
    used = (BLOCK + 1) * blocks
    if used <= SHARED_WORDS:
        batch.u = wp.array(ptr=_shared_word(0), shape=(blocks,), dtype=Block)
        batch.levels = wp.array(ptr=_shared_word(BLOCK * blocks), shape=(blocks,), dtype=int)
    if used + 2 * rows <= SHARED_WORDS:
        batch.visits = wp.array(ptr=_shared_word(used), shape=(rows,), dtype=int)
        batch.widths = wp.array(ptr=_shared_word(used + rows), shape=(rows,), dtype=int)


@wp.kernel(launch_bounds=(WARP, RESIDENT_WARPS))
def respond(plan: Plan, inputs: Inputs, carry: Carry, work: Work, first_world: int) -> None:
    """Fill a world's batch."""
    warp = wp.tid() // WARP
    batch = empty_batch(work.batches, warp)
    add_world(plan, inputs, carry, work, batch, first_world + warp)


@wp.kernel(launch_bounds=(WARP, RESIDENT_WARPS))
def sweep(plan: Plan, inputs: Inputs, work: Work, trace: wp.array3d[TraceEntry]) -> None:
    """Sweep a world's batch."""
    batch = empty_batch(work.batches, wp.tid() // WARP)
    batch.worlds = 1
    batch.blocks = plan.worlds[batch.slices[0].world].blocks
    batch.row_count = batch.slices[0].end
    _move_to_shared_memory(batch)
    sweep_batch(plan, inputs, work, batch, trace)
