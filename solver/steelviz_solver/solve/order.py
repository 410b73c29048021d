"""The order in which a sweep visits the rows of a batch.

A visit waits for the last one that changed the same tree, and a CPU idles meanwhile. Rows that
share no tree commute exactly. So each row gets a level, above those of the earlier rows on its
trees, and a sweep goes level by level: no bit changes, and neighbouring visits overlap in time.
On a GPU, the lanes visit the rows of a level at once.
"""

import warp as wp

from steelviz_solver.compiling import inlined
from steelviz_solver.data.batch import Batch, Projection, TermSpan, WorldSlice, is_wide
from steelviz_solver.lanes import from_lane, lane, lane_count, sync

_WIDTH = 4  # on a CPU, about so many of a world's visits share a level; more would scatter reads


@wp.func
def _in_sweep_order(world_slice: WorldSlice, place: int) -> int:
    """Return the row at a place. Speed limits are stored before contacts, and swept after."""
    index = wp.where(
        place < world_slice.clamps[0], place, place + world_slice.clamps[1] - world_slice.clamps[0]
    )
    return wp.where(index < world_slice.end, index, index - world_slice.end + world_slice.clamps[0])


@inlined
def _raise_levels(batch: Batch, span: TermSpan, least: int) -> int:
    """Give a wide row a level above those of all the trees that it spans."""
    level = int(least)
    for block in range(span.block_a, span.block_b):
        level = wp.max(level, batch.levels[block])
    for block in range(span.block_a, span.block_b):
        batch.levels[block] = level + 1
    return level


@inlined
def _assign_levels(batch: Batch) -> int:
    """Give each chosen row its level, count the rows of each, and return how many there are."""
    depth = int(0)
    for at in range(batch.worlds):
        world_slice = batch.slices[at]
        for place in range(world_slice.first, world_slice.end):
            index = _in_sweep_order(world_slice, place)
            row = batch.rows[index]
            if row.level < 0:
                continue
            level = wp.max(batch.levels[row.span.block_a], batch.levels[row.span.block_b])
            if lane_count() == 1:
                level = wp.max(level, (place - world_slice.first) // _WIDTH)
            if is_wide(row.span):
                level = _raise_levels(batch, row.span, level)
            batch.levels[row.span.block_a] = level + 1
            batch.levels[row.span.block_b] = level + 1
            batch.widths[level] = batch.widths[level] + 1
            batch.rows[index].level = level
            depth = wp.max(depth, level + 1)
    return depth


@inlined
def _sort_by_level(batch: Batch, depth: int) -> int:
    count = int(0)
    for level in range(depth):  # a counting sort: each width becomes its level's start
        width = batch.widths[level]
        batch.widths[level] = count
        count += width
    for index in range(batch.row_count):
        level = batch.rows[index].level
        if level >= 0:
            batch.visits[batch.widths[level]] = index
            batch.widths[level] = batch.widths[level] + 1
    return count


@inlined
def order_visits(batch: Batch, joints: bool, contacts: bool) -> int:
    """List the chosen rows in `batch.visits`, a disk as one, and return their number."""
    for block in range(lane(), batch.blocks, lane_count()):
        batch.levels[block] = 0
    for at in range(batch.worlds):
        world_slice = batch.slices[at]
        for index in range(world_slice.first + lane(), world_slice.end, lane_count()):
            projection = batch.rows[index].projection
            is_chosen = (
                wp.where(index < world_slice.clamps[1], joints, contacts)
                and projection != Projection.IDLE
                and projection != Projection.DISK_PARTNER
                and projection != Projection.ELIMINATED
            )
            batch.rows[index].level = wp.where(is_chosen, 0, -1)
            batch.widths[index] = 0
    sync()
    count = int(0)
    if lane() == 0:
        count = _sort_by_level(batch, _assign_levels(batch))
    sync()
    return int(from_lane(float(count), 0))
