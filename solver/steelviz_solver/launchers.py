"""How a CPU and a GPU divide a step's launches among their threads."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import warp as wp

from steelviz_solver.contacts.gather import GatherPass
from steelviz_solver.data.carry import Carry
from steelviz_solver.data.inputs import Inputs
from steelviz_solver.data.plan import Plan
from steelviz_solver.data.planning import HostPlan
from steelviz_solver.data.work import Work
from steelviz_solver.lanes import WARP
from steelviz_solver.solve import gpu, sweep
from steelviz_solver.threads import pool

_CONTACTS_PER_THREAD = 16  # of the buffer's room, most of which is empty
_CHUNK_WORLDS = 8  # so many robots stay in a core's own cache
_CHUNK_DOFS = 240  # small worlds come more at a time, or entering the stages would cost too much

# Takes a kernel, its threads, its arguments and the size of a block.
Recorder = Callable[[wp.Kernel, int, tuple[Any, ...], int], wp.Launch | None]


@dataclass(frozen=True)
class Launcher(ABC):
    """Records launches for later. One with no threads is None."""

    plan: Plan
    host_plan: HostPlan
    work: Work
    record: Recorder

    @abstractmethod
    def each(self, kernel: wp.Kernel, threads: int, *arguments: Any) -> wp.Launch:
        """Record a launch that begins when all worlds are ready for it, and ends for all."""

    def each_tree(self, kernel: wp.Kernel, *arguments: Any) -> wp.Launch:
        return self.each(kernel, len(self.plan.trees), *arguments)

    def each_world(self, kernel: wp.Kernel, *arguments: Any) -> wp.Launch:
        return self.each(kernel, len(self.plan.worlds), *arguments)

    def trees_apart(self, kernel: wp.Kernel, *arguments: Any) -> wp.Launch:
        """Do as `each_tree`, where no world has to wait for the others."""
        return self.each_tree(kernel, *arguments)

    def worlds_apart(self, kernel: wp.Kernel, *arguments: Any) -> wp.Launch:
        """Record a kernel whose threads each take a `chunk_of` the worlds, and wait for no others.

        Its last argument is the number of chunks.
        """
        return self.each_world(kernel, *arguments, len(self.plan.worlds))

    @abstractmethod
    def gather_passes(self, contacts: int) -> list[tuple[GatherPass, int]]:
        """List the launches that gather a buffer of so many contacts, each with its threads."""

    @abstractmethod
    def solve(
        self, inputs: Inputs, carry: Carry, trace: wp.array | None
    ) -> Iterator[tuple[str, wp.Launch]]:
        """Yield the launches that find the responses and sweep, with their stages' names."""

    def joined(self, launches: list[wp.Launch]) -> list[wp.Launch]:
        """Return the quickest way to run these in order."""
        return launches


class CpuLauncher(Launcher):
    """A few threads each take a part of the worlds, a chunk at a time."""

    def each(self, kernel: wp.Kernel, threads: int, *arguments: Any) -> wp.Launch:
        return pool.shared(self.record(kernel, threads, arguments, 1), self._parts)

    def trees_apart(self, kernel: wp.Kernel, *arguments: Any) -> wp.Launch:
        trees = self.host_plan.worlds["trees"].tolist()
        chunks = [range(trees[worlds[0]][0], trees[worlds[-1]][1]) for worlds in self._chunks]
        return self._chunked(kernel, chunks, *arguments)

    def worlds_apart(self, kernel: wp.Kernel, *arguments: Any) -> wp.Launch:
        chunks = len(self._chunks)
        return self._chunked(kernel, pool.ranges(chunks, chunks), *arguments, chunks)

    def gather_passes(self, contacts: int) -> list[tuple[GatherPass, int]]:
        if self._parts == 1:
            return [(GatherPass.ALL, 1)]
        return [(GatherPass.LINK_AND_PLACE, 1), (GatherPass.READ, self._parts)]

    def solve(
        self, inputs: Inputs, carry: Carry, trace: wp.array | None
    ) -> Iterator[tuple[str, wp.Launch]]:
        yield "sweep", self._solve(inputs, carry, trace, sweeps=True)

    def responses(self, inputs: Inputs, carry: Carry) -> wp.Launch:
        """Record the part of `solve` that comes before the sweep."""
        return self._solve(inputs, carry, None, sweeps=False)

    def joined(self, launches: list[wp.Launch]) -> list[wp.Launch]:
        return [pool.as_one(launches)]

    @property
    def _parts(self) -> int:
        return len(self.work.batches.slices)

    @cached_property
    def _chunks(self) -> list[range]:
        """Divide the worlds into chunks, equally many for each part."""
        worlds, parts = len(self.plan.worlds), self._parts
        wanted = min(worlds / _CHUNK_WORLDS, len(self.plan.slots) / _CHUNK_DOFS)
        return pool.ranges(worlds, parts * max(math.ceil(wanted / parts), 1))

    def _chunked(self, kernel: wp.Kernel, chunks: list[range], *arguments: Any) -> wp.Launch:
        launch = self.record(kernel, chunks[-1].stop, arguments, 1)
        return None if launch is None else pool.Chunked(launch, chunks, self._parts)

    def _solve(
        self, inputs: Inputs, carry: Carry, trace: wp.array | None, sweeps: bool
    ) -> wp.Launch:
        return self.worlds_apart(sweep.solve, self.plan, inputs, carry, self.work, trace, sweeps)


class GpuLauncher(Launcher):
    """Each tree or world has a thread of its own, and in the sweep a warp."""

    def each(self, kernel: wp.Kernel, threads: int, *arguments: Any) -> wp.Launch:
        return self.record(kernel, threads, arguments, kernel.module.options["block_dim"])

    def gather_passes(self, contacts: int) -> list[tuple[GatherPass, int]]:
        readers, worlds = contacts // _CONTACTS_PER_THREAD + 1, len(self.work.newest_contact)
        return [(GatherPass.LINK, readers), (GatherPass.PLACE, worlds), (GatherPass.READ, readers)]

    def solve(
        self, inputs: Inputs, carry: Carry, trace: wp.array | None
    ) -> Iterator[tuple[str, wp.Launch]]:
        plan, work = self.plan, self.work
        worlds, batches = len(plan.worlds), len(work.batches.slices)
        for first in range(0, worlds, batches):
            warps = min(batches, worlds - first)
            yield "responses", self._each_warp(gpu.respond, warps, plan, inputs, carry, work, first)
            yield "sweep", self._each_warp(gpu.sweep, warps, plan, inputs, work, trace)

    def _each_warp(self, kernel: wp.Kernel, warps: int, *arguments: Any) -> wp.Launch:
        return self.record(kernel, WARP * warps, arguments, WARP)


def recorder(device: wp.Device) -> Recorder:
    """Return what records a launch on this device, which compiles its kernel if need be."""

    def record(kernel: wp.Kernel, threads: int, arguments: Any, block_dim: int) -> wp.Launch:
        return wp.launch(
            kernel, threads, arguments, device=device, record_cmd=True, block_dim=block_dim
        )

    return record
