"""A solver's buffers, kept at the sizes that its options ask for."""

from collections.abc import Hashable, Mapping
from typing import Any

import warp as wp
from numpy.typing import NDArray

from steelviz_solver import checkpoint
from steelviz_solver.data.allocation import grow_carry, grown, new_carry, new_work
from steelviz_solver.data.given import Cache
from steelviz_solver.data.plan import Plan
from steelviz_solver.data.sizes import Sizes
from steelviz_solver.data.work import Reading, Work
from steelviz_solver.readback import has_stepped


class Buffers:
    def __init__(self, plan: Plan, sizes: Sizes, device: wp.Device) -> None:
        self._plan, self._device = plan, device
        self.carry = new_carry(plan, device)
        grow_carry(self.carry, sizes)
        self.sizes, self.work = sizes, new_work(plan, sizes, device)
        self.trace: wp.array | None = None
        self._last_stepped = (self.work, self.trace)
        self._allocations = self._trace_allocations = 0

    def key(self, tracing: bool) -> Hashable:
        """It changes whenever an array that such a step uses is replaced."""
        return self._allocations, self._trace_allocations if tracing else None

    def resize(self, sizes: Sizes) -> bool:
        """Returns whether there was anything to do."""
        if sizes == self.sizes:
            return False
        self._refuse_in_capture()
        work = new_work(self._plan, sizes, self._device)
        grow_carry(self.carry, sizes)
        self.of_last_step()
        self.sizes, self.work, self.trace = sizes, work, None
        self._allocations += 1
        return True

    def reserve_trace(self, sweeps: int) -> None:
        if self.trace is None or self.trace.shape[2] < sweeps:
            self._refuse_in_capture()
            shape = (len(self._plan.worlds), self.sizes.rows, sweeps)
            self.trace = grown(self.trace, Reading, shape, self._device)
            self._trace_allocations += 1

    def of_last_step(self) -> tuple[Work, wp.array | None]:
        """These outlive a resizing until the next step, so that its rows can still be read."""
        if has_stepped(self.work):
            self._last_stepped = (self.work, self.trace)
        return self._last_stepped

    def restore(self, cache: Cache, arrays: Mapping[str, NDArray[Any]]) -> None:
        self._allocations += checkpoint.load(self.carry, cache, arrays)

    def _refuse_in_capture(self) -> None:
        if self._device.is_capturing:
            raise RuntimeError(
                "the solver cannot resize its buffers while a graph is captured; "
                "set its options and call reserve_contacts() first"
            )
