"""The kernels that solve on a GPU, with a warp for each world.

They are two, since the responses need many registers, and the sweep needs many warps at once to
hide its waits.
"""

import warp as wp

from steelviz_solver.data.batch import Block, empty_batch
from steelviz_solver.data.carry import Carry
from steelviz_solver.data.inputs import Inputs
from steelviz_solver.data.plan import BLOCK, Plan
from steelviz_solver.data.work import TraceEntry, Work
from steelviz_solver.lanes import SHARED_FLOATS, WARP, shared_memory
from steelviz_solver.rows.respond import add_world
from steelviz_solver.solve.sweep import sweep_batch


@wp.kernel(launch_bounds=(WARP, 16))
def respond(plan: Plan, inputs: Inputs, carry: Carry, work: Work) -> None:
    """Fill a world's batch."""
    world = wp.tid() // WARP
    batch = empty_batch(work.batches, world)
    add_world(plan, inputs, carry, work, batch, world)


@wp.kernel(launch_bounds=(WARP, 32))
def sweep(plan: Plan, inputs: Inputs, work: Work, trace: wp.array3d[TraceEntry]) -> None:
    """Sweep a world's batch, with its velocity in shared memory if it fits there."""
    world = wp.tid() // WARP
    batch = empty_batch(work.batches, world)
    batch.worlds = 1
    batch.blocks = plan.worlds[world].blocks
    batch.row_count = batch.slices[0].end
    if batch.blocks * BLOCK <= SHARED_FLOATS:
        batch.u = wp.array(ptr=shared_memory(), shape=(batch.blocks,), dtype=Block)
    sweep_batch(plan, inputs, work, batch, trace)
