"""A solver's buffers, kept at the sizes that its options ask for."""

from collections.abc import Hashable, Mapping
from typing import Any

import warp as wp
from numpy.typing import NDArray

from steelviz_solver import checkpoint
from steelviz_solver.data.allocation import check_room, grow_carry, grown, new_carry, new_work
from steelviz_solver.data.inputs import Cache
from steelviz_solver.data.plan import Plan
from steelviz_solver.data.sizes import Sizes
from steelviz_solver.data.work import TraceEntry, Work
from steelviz_solver.readback import has_stepped
from steelviz_solver.row_log import RowLog
from steelviz_solver.rows.listing import SourceReader, complete_distant_limits


class Buffers:
    """Owns a solver's scratch, carry and trace, and resizes them."""

    def __init__(self, plan: Plan, sizes: Sizes, device: wp.Device) -> None:
        self._plan, self._device = plan, device
        check_room(plan, sizes, 0, device)
        self.carry = new_carry(plan, sizes, device)
        grow_carry(plan, self.carry, sizes)
        self.sizes, self.work = sizes, new_work(plan, sizes, device)
        self.trace: wp.array | None = None
        self.sources = SourceReader()
        self._row_log: RowLog | None = None
        self._last_stepped = (self.work, self.trace)
        self._allocations = self._trace_allocations = 0

    def key(self, tracing: bool) -> Hashable:
        """Return a value that changes whenever an array that such a step uses is replaced."""
        return self._allocations, self._trace_allocations if tracing else None

    def change_key(self) -> None:
        """Outdate the steps and graphs so far, for a reason outside these buffers."""
        self._allocations += 1

    def resize(self, sizes: Sizes, traced_sweeps: int) -> bool:
        """Make the buffers fit, and return whether `work` is new. A refusal changes nothing."""
        renews = sizes != self.sizes
        room = 0 if renews or self.trace is None else self.trace.shape[2]
        if renews or traced_sweeps > room:
            self._refuse_in_capture()
            check_room(self._plan, sizes, traced_sweeps, self._device)
        if renews:
            work = new_work(self._plan, sizes, self._device)
            grow_carry(self._plan, self.carry, sizes)
            self.of_last_step()
            self.sizes, self.work, self.trace = sizes, work, None
            self._row_log = None
            self._allocations += 1
        if traced_sweeps > room:
            shape = (len(self._plan.worlds), sizes.rows, traced_sweeps)
            self.trace = grown(self.trace, TraceEntry, shape, self._device)
            self._trace_allocations += 1
        return renews

    def of_last_step(self) -> tuple[Work, wp.array | None]:
        """Return the last step's scratch and trace, which outlive a resizing until the next."""
        if has_stepped(self.work):
            self._last_stepped = (self.work, self.trace)
        return self._last_stepped

    def complete_outcomes(self, world_mask: wp.array | None = None) -> None:
        """Finish the outcomes of distant limits. This must come before the factors are replaced."""
        if self.work.lanes > 1:  # a GPU leaves no limit out
            return
        work = self.work if self._device.is_capturing else self.of_last_step()[0]
        if work.sources.size:
            arguments = [self._plan, self.carry, work, world_mask]
            wp.launch(complete_distant_limits, len(work.row_counts), arguments, device=self._device)

    def row_log(self) -> RowLog:
        """Return the log of the present scratch's rows, which is made at its first use."""
        self._row_log = self._row_log or RowLog(self._plan, self.work)
        return self._row_log

    def restore(self, cache: Cache, arrays: Mapping[str, NDArray[Any]]) -> None:
        """Load a checkpoint into the carry and the cache."""
        self.complete_outcomes()
        self._allocations += checkpoint.load(self.carry, cache, arrays)

    def _refuse_in_capture(self) -> None:
        if self._device.is_capturing:
            raise RuntimeError(
                "the solver cannot resize its buffers while a graph is captured; "
                "set its options and call reserve_contacts() first"
            )
