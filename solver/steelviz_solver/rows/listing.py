"""Gathers the sources of the last step's rows, so that the host copies only those that exist."""

import warp as wp

from steelviz_solver.data.records import Records, read_records
from steelviz_solver.data.work import RowSource, Work
from steelviz_solver.rows.contacts import contact_source, kept_rows


def read_sources(work: Work, count: int) -> Records:
    """Read the sources in the order of `work.outcomes`, of which `count` are in use."""
    sources = wp.empty(count, dtype=RowSource, device=work.row_counts.device)
    wp.launch(_gather_sources, len(work.row_counts), [work, sources], device=sources.device)
    return read_records(sources).copy()


@wp.kernel
def _gather_sources(work: Work, sources: wp.array[RowSource]) -> None:
    world = wp.tid()
    counts = work.row_counts[world]
    for row in range(counts.clamps[1]):
        sources[counts.first_outcome + row] = work.sources[world, row]
    for contact_index in range(counts.contacts[0], counts.contacts[1]):
        contact = work.contacts[contact_index]
        for offset in range(kept_rows(contact)):
            source = contact_source(work, contact_index, contact, offset)
            sources[counts.first_outcome + contact.row + offset] = source
