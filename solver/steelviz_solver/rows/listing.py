"""Gathers the rows of the last step end to end, so that the host copies only those that exist."""

import numpy as np
import warp as wp
from numpy.typing import NDArray

from steelviz_solver.data.records import Records, read_records
from steelviz_solver.data.work import Outcome, Source, Work
from steelviz_solver.rows.contacts import contact_source, kept_rows


def read_rows(work: Work, counts: NDArray[np.int32]) -> tuple[Records, Records]:
    """Sources and outcomes, world after world, given each world's count of rows."""
    device, total = work.tallies.device, int(counts.sum())
    starts = wp.array(np.cumsum(counts) - counts, dtype=int, device=device)
    gathered = [wp.empty(total, dtype=struct, device=device) for struct in (Source, Outcome)]
    wp.launch(_gather_rows, len(counts), [work, starts, *gathered], device=device)
    sources, outcomes = (read_records(array).copy() for array in gathered)
    return sources, outcomes


@wp.kernel
def _gather_rows(
    work: Work, starts: wp.array[int], sources: wp.array[Source], outcomes: wp.array[Outcome]
) -> None:
    world = wp.tid()
    tally = work.tallies[world]
    for row in range(tally.rows):
        outcomes[starts[world] + row] = work.outcomes[world, row]
    for row in range(tally.clamps[1]):
        sources[starts[world] + row] = work.sources[world, row]
    for index in range(tally.touches[0], tally.touches[1]):
        touch = work.touches[work.order[index]]
        for offset in range(kept_rows(touch)):
            source = contact_source(work, work.order[index], offset)
            sources[starts[world] + touch.row + offset] = source
