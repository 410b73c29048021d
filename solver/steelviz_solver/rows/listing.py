"""Kernels that do for the last step's rows what only a reader needs, and so no step does."""

from typing import Any

import warp as wp

from steelviz_solver.clear import is_chosen
from steelviz_solver.data.carry import Carry
from steelviz_solver.data.plan import Plan
from steelviz_solver.data.records import Records, read_records
from steelviz_solver.data.work import RowSource, Work
from steelviz_solver.dynamics.walk import inverse_mass
from steelviz_solver.rows.contacts import contact_source, kept_rows
from steelviz_solver.rows.row import dof_entry, listed_source, reported_source


class SourceReader:
    """Gathers the rows' sources, so that the host copies only those that exist.

    It keeps its buffer and its launch, which take longer to make than a robot's rows to gather.
    """

    def __init__(self) -> None:
        self._room = -1

    def __call__(self, work: Work, count: int) -> Records:
        """Read the sources in the order of `work.outcomes`, of which `count` are in use.

        They are valid until the next call.
        """
        device = work.row_counts.device
        if count > self._room:
            self._room = count + count // 4 + 1
            self._sources = wp.empty(self._room, dtype=RowSource, device=device)
            view = read_records(self._sources) if device.is_cpu else None
            is_its_memory = view is not None and view.ctypes.data == self._sources.ptr
            self._view = view if is_its_memory else None
            worlds, arguments = len(work.row_counts), [work, self._sources]
            self._launch: Any = wp.launch(
                _gather_sources, worlds, arguments, device=device, record_cmd=True
            )
        self._launch.set_param_at_index(0, work)
        self._launch.launch()
        return read_records(self._sources, count) if self._view is None else self._view[:count]


@wp.kernel
def _gather_sources(work: Work, sources: wp.array[RowSource]) -> None:
    world = wp.tid()
    counts = work.row_counts[world]
    for row in range(counts.clamps[1]):
        sources[counts.first_outcome + row] = reported_source(work, world, row)
    for contact_index in range(counts.contacts[0], counts.contacts[1]):
        contact = work.contacts[contact_index]
        for offset in range(kept_rows(contact)):
            source = contact_source(work, contact_index, contact, offset)
            sources[counts.first_outcome + contact.row + offset] = source


@wp.kernel
def complete_distant_limits(plan: Plan, carry: Carry, work: Work, mask: wp.array[bool]) -> None:
    """Add the terms in J·H̃⁻¹·Jᵀ that distant limits lack, while the carry has the step's H̃."""
    world = wp.tid()
    counts = work.row_counts[world]
    for row in range(counts.clamps[0]):
        outcome = work.outcomes[counts.first_outcome + row]
        if not outcome.is_distant:
            continue
        source = listed_source(work, world, row)
        if is_chosen(mask, dof_entry(plan, source.a)):
            own = inverse_mass(plan, carry, source.a)
            outcome.compliance = outcome.compliance + source.relative_compliance * own
            outcome.diagonal = outcome.diagonal + (1.0 + source.relative_compliance) * own
            outcome.is_distant = False
            work.outcomes[counts.first_outcome + row] = outcome
