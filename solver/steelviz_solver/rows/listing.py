"""Gathers the sources of the last step's rows, so that the host copies only those that exist."""

import warp as wp

from steelviz_solver.data.records import Records, read_records
from steelviz_solver.data.work import Source, Work
from steelviz_solver.rows.contacts import contact_source, kept_rows


def read_sources(work: Work, count: int) -> Records:
    """In the order of `work.outcomes`, of which `count` are in use."""
    sources = wp.empty(count, dtype=Source, device=work.tallies.device)
    wp.launch(_gather_sources, len(work.tallies), [work, sources], device=sources.device)
    return read_records(sources).copy()


@wp.kernel
def _gather_sources(work: Work, sources: wp.array[Source]) -> None:
    world = wp.tid()
    tally = work.tallies[world]
    for row in range(tally.clamps[1]):
        sources[tally.first_outcome + row] = work.sources[world, row]
    for contact in range(tally.touches[0], tally.touches[1]):
        touch = work.touches[contact]
        for offset in range(kept_rows(touch)):
            source = contact_source(work, contact, touch, offset)
            sources[tally.first_outcome + touch.row + offset] = source
