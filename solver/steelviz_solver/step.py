"""One step, stage by stage."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby
from typing import Any

import warp as wp

from steelviz_solver import clear, observe, sleep, world_stages
from steelviz_solver.compiling import DYNAMICS_OPTIONS, GEOMETRY_OPTIONS, PLAIN_OPTIONS
from steelviz_solver.contacts import anchors, gather
from steelviz_solver.contacts.gather import GatherPass
from steelviz_solver.data import cache
from steelviz_solver.data.binding import ArrayBinder
from steelviz_solver.data.carry import Carry
from steelviz_solver.data.inputs import Inputs, State
from steelviz_solver.data.plan import Plan
from steelviz_solver.data.planning import HostPlan
from steelviz_solver.data.sizes import Sizes
from steelviz_solver.data.tendons import Tendons
from steelviz_solver.data.work import Work
from steelviz_solver.dynamics import integrate, kinematics, predict, reaction, spinning
from steelviz_solver.forces.stages import BoundForces
from steelviz_solver.lanes import WARP
from steelviz_solver.rows import listing
from steelviz_solver.rows.tendons import list_tendon_rows
from steelviz_solver.solve import gpu, sweep
from steelviz_solver.tendons.path import trace_paths
from steelviz_solver.threads import pool
from steelviz_solver.world_stages import WorldStage

_OPTIONS = {
    **dict.fromkeys((cache, clear, observe, listing), PLAIN_OPTIONS),  # arrays may be strided
    **dict.fromkeys((kinematics, gather, world_stages, integrate), GEOMETRY_OPTIONS),
    **dict.fromkeys((sleep, predict, sweep, spinning, reaction, anchors), DYNAMICS_OPTIONS),
}
for _module, _options in _OPTIONS.items():
    wp.get_module(_module.__name__).options.update(_options)
wp.get_module(gpu.__name__).options.update(DYNAMICS_OPTIONS, block_dim=WARP)
KERNEL_MODULES = tuple(module.__name__ for module in (*_OPTIONS, pool))  # of a CPU

_CONTACTS_PER_THREAD = 16  # of the buffer's room, most of which is empty
_CHUNK_WORLDS = 8  # so many robots stay in a core's own cache
_CHUNK_DOFS = 240  # small worlds come more at a time, or entering the stages would cost too much


@dataclass(frozen=True)
class Step:
    """Runs one step. `plan` is fixed, `work` is scratch, and only `carry` outlives it."""

    plan: Plan
    host_plan: HostPlan
    inputs: Inputs
    carry: Carry
    work: Work
    tendons: "Tendons | None"
    forces: BoundForces | None
    out: State
    binder: ArrayBinder
    trace: wp.array | None
    sizes: Sizes
    finds_reactions: bool
    device: wp.Device

    def _in_order(self) -> Iterator[tuple[str, wp.Launch | WorldStage]]:
        plan, inputs, carry, work = buffers = self.plan, self.inputs, self.carry, self.work

        yield "kinematics", self._each_tree(kinematics.move_links, plan, inputs, work)
        for passes, threads in self._gather_passes():
            arguments = (*buffers, int(passes), threads)
            yield "contacts", self._launch(gather.gather_contacts, threads, *arguments)
        if self.sizes.sleeps:
            yield "contacts", WorldStage.SEAMS
            yield "sleep", self._each_world(sleep.choose_sleepers, *buffers)
        for kernel, own in self.forces.before_free_motion() if self.forces else ():
            yield "forces", self._launch(kernel, len(plan.links), inputs.h, work, *own)
        yield "free motion", self._trees_apart(predict.predict, *buffers)  # H̃ = LᵀDL, then v̂

        if not self.sizes.sleeps:
            yield "contacts", WorldStage.SEAMS
        yield "patches", WorldStage.PATCHES
        if self.sizes.loads_friction:
            yield "row list", self._trees_apart(reaction.find_free_loads, *buffers)
        if self.tendons is not None:
            yield "tendons", self._trace_paths(self.tendons)
            yield "tendons", self._each_world(list_tendon_rows, *buffers, self.tendons)
        elif self.forces is not None:
            yield "row list", WorldStage.NO_ROWS
        for kernel, own in self.forces.row_lists(self.tendons) if self.forces else ():
            yield "forces", self._each_world(kernel, *buffers, *own)
        is_begun = self.tendons is not None or self.forces is not None
        yield "row list", WorldStage.MORE_ROWS if is_begun else WorldStage.ROWS  # kind by kind
        if work.lanes == 1:
            yield "sweep", self.solve(sweeps=True)  # Z and d, pre-elimination, then the iterations
        else:
            yield "responses", self._each_warp(gpu.respond, *buffers)
            yield "sweep", self._each_warp(gpu.sweep, plan, inputs, work, self.trace)

        if self.sizes.can_spin:
            yield "spin", self._trees_apart(spinning.correct_spin, *buffers)
        if self.finds_reactions:
            yield "reactions", self._each_tree(reaction.find_needed_wrenches, *buffers)
            yield "reactions", self._each_world(reaction.subtract_rows, plan, inputs, work)
            yield "reactions", self._each_tree(reaction.sum_reactions, plan, carry, work)
        yield "integration", self._trees_apart(integrate.integrate, *buffers, self.out)
        yield "anchors", self._each_world(anchors.store_impulses, *buffers, self.out)

    def stages(self) -> Iterator[tuple[str, wp.Launch]]:
        """Yield each launch of a step in order, with the name of its stage."""
        for name, what in self._in_order():
            yield name, self._world_stages(what) if isinstance(what, WorldStage) else what

    def solve(self, sweeps: bool) -> wp.Launch:
        """Return the launch that finds the responses and, unless told not to, sweeps."""
        buffers, chunks = (self.plan, self.inputs, self.carry, self.work), len(self._chunks)
        arguments = (*buffers, self.trace, chunks, sweeps)
        return self._apart(sweep.solve, pool.ranges(chunks, chunks), *arguments)

    def advance(self) -> None:
        """Take the step."""
        self.binder.copy_in()
        for launch in self._launches:
            launch.launch()
        self.binder.copy_out()

    def observe(self, out: Any) -> None:
        """Fill the arrays that a `SolverSteel.Observables` has, after `advance`."""
        plan, inputs, carry, work = self.plan, self.inputs, self.carry, self.work
        for array, kernel, arguments in (
            (out.contact_f, observe.write_contact_forces, (inputs, carry, work)),
            (out.body_qdd, observe.write_accelerations, (plan, inputs, work, self.out.body_qd)),
            (out.body_awake, observe.write_awake, (plan, carry)),
            (out.solver_residual, observe.write_residuals, (plan, work)),
        ):
            if array is not None:
                wp.launch(kernel, len(array), (*arguments, array), device=self.device)
        if out.body_parent_f is not None:
            wp.copy(out.body_parent_f, carry.reactions)

    @cached_property
    def _launches(self) -> list[wp.Launch | pool.Substitute]:
        launches, steps = [], (what for _, what in self._in_order())
        for is_shared, group in groupby(steps, lambda what: isinstance(what, WorldStage)):
            members = list(group)
            launches += [self._world_stages(sum(members))] if is_shared else members
        launches = [launch for launch in launches if launch is not None]
        return [pool.as_one(launches)] if self.work.lanes == 1 else launches

    @property
    def _parts(self) -> int:
        """Into how many parts a CPU's threads divide each launch."""
        return len(self.work.batches.slices) if self.work.lanes == 1 else 1

    @cached_property
    def _chunks(self) -> list[range]:
        """Divide the worlds into chunks, equally many for each part."""
        worlds, parts = len(self.plan.worlds), len(self.work.batches.slices)
        wanted = min(worlds / _CHUNK_WORLDS, len(self.plan.slots) / _CHUNK_DOFS)
        return pool.ranges(worlds, parts * max(math.ceil(wanted / parts), 1))

    def _gather_passes(self) -> list[tuple[GatherPass, int]]:
        """List the launches that gather the contacts, each with its threads."""
        if self._parts > 1:
            return [(GatherPass.LINK_AND_PLACE, 1), (GatherPass.READ, self._parts)]
        if self.work.lanes == 1:
            return [(GatherPass.ALL, 1)]
        readers = self.sizes.contacts // _CONTACTS_PER_THREAD + 1
        worlds = len(self.work.newest_contact)
        return [(GatherPass.LINK, readers), (GatherPass.PLACE, worlds), (GatherPass.READ, readers)]

    def _trace_paths(self, tendons: Tendons) -> wp.Launch:
        poses = self.inputs.model.shape_transform, self.work.poses
        arguments = (tendons.paths, tendons.arrays, *poses, self.inputs.state.joint_q)
        return self._launch(trace_paths, len(tendons.by_world), *arguments)

    def _world_stages(self, mask: int) -> wp.Launch:
        buffers = self.plan, self.inputs, self.carry, self.work
        return self._apart(world_stages.run_stages, self._chunks, *buffers, int(mask))

    def _recorded(self, kernel: wp.Kernel, threads: int, *arguments: Any) -> wp.Launch:
        """Record a launch, which is None where there are no threads."""
        block_dim = kernel.module.options["block_dim"] if self.device.is_cuda else 1
        return wp.launch(
            kernel, threads, arguments, device=self.device, record_cmd=True, block_dim=block_dim
        )

    def _launch(self, kernel: wp.Kernel, threads: int, *arguments: Any) -> wp.Launch:
        """Record a launch that begins when all worlds are ready for it, and ends for all."""
        return pool.shared(self._recorded(kernel, threads, *arguments), self._parts)

    def _apart(self, kernel: wp.Kernel, chunks: list[range], *arguments: Any) -> wp.Launch:
        """Record a launch that each chunk of worlds may take without waiting for the others."""
        launch = self._recorded(kernel, chunks[-1].stop, *arguments)
        if launch is None or self.work.lanes > 1:
            return launch
        return pool.Chunked(launch, chunks, self._parts)

    def _trees_apart(self, kernel: wp.Kernel, *arguments: Any) -> wp.Launch:
        trees = self.host_plan.worlds["trees"].tolist()
        chunks = [range(trees[worlds[0]][0], trees[worlds[-1]][1]) for worlds in self._chunks]
        return self._apart(kernel, chunks, *arguments)

    def _each_warp(self, kernel: wp.Kernel, *arguments: Any) -> wp.Launch:
        threads = WARP * len(self.plan.worlds)
        return wp.launch(
            kernel, threads, arguments, device=self.device, record_cmd=True, block_dim=WARP
        )

    def _each_tree(self, kernel: wp.Kernel, *arguments: Any) -> wp.Launch:
        return self._launch(kernel, len(self.plan.trees), *arguments)

    def _each_world(self, kernel: wp.Kernel, *arguments: Any) -> wp.Launch:
        return self._launch(kernel, len(self.plan.worlds), *arguments)
