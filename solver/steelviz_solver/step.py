"""One step, stage by stage."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby
from typing import Any

import warp as wp

from steelviz_solver import clear, observe, sleep, world_stages
from steelviz_solver.compiling import DYNAMICS_OPTIONS, GEOMETRY_OPTIONS, PLAIN_OPTIONS
from steelviz_solver.contacts import anchors, gather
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
from steelviz_solver.launchers import CpuLauncher, GpuLauncher, Launcher, Recorder, recorder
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
    record: Recorder | None = None  # in place of the device's own

    @cached_property
    def launcher(self) -> Launcher:
        kind = CpuLauncher if self.work.lanes == 1 else GpuLauncher
        return kind(self.plan, self.host_plan, self.work, self.record or recorder(self.device))

    def _in_order(self) -> Iterator[tuple[str, wp.Launch | WorldStage]]:
        plan, inputs, carry, work = buffers = self.plan, self.inputs, self.carry, self.work
        launcher = self.launcher

        yield "kinematics", launcher.each_tree(kinematics.move_links, plan, inputs, work)
        for passes, threads in launcher.gather_passes(self.sizes.contacts):
            arguments = (*buffers, int(passes), threads)
            yield "contacts", launcher.each(gather.gather_contacts, threads, *arguments)
        if self.sizes.sleeps:
            yield "contacts", WorldStage.SEAMS
            yield "sleep", launcher.each_world(sleep.choose_sleepers, *buffers)
        for kernel, own in self.forces.before_free_motion() if self.forces else ():
            yield "forces", launcher.each(kernel, len(plan.links), inputs.h, work, *own)
        yield "free motion", launcher.trees_apart(predict.predict, *buffers)  # H̃ = LᵀDL, then v̂

        if not self.sizes.sleeps:
            yield "contacts", WorldStage.SEAMS
        yield "patches", WorldStage.PATCHES
        if self.sizes.loads_friction:
            yield "row list", launcher.trees_apart(reaction.find_free_loads, *buffers)
        if self.tendons is not None:
            yield "tendons", self._trace_paths(self.tendons)
            yield "tendons", launcher.each_world(list_tendon_rows, *buffers, self.tendons)
        elif self.forces is not None:
            yield "row list", WorldStage.NO_ROWS
        for kernel, own in self.forces.row_lists(self.tendons) if self.forces else ():
            yield "forces", launcher.each_world(kernel, *buffers, *own)
        is_begun = self.tendons is not None or self.forces is not None
        yield "row list", WorldStage.MORE_ROWS if is_begun else WorldStage.ROWS  # kind by kind
        yield from launcher.solve(inputs, carry, self.trace)  # Z and d, pre-elimination, the sweep

        if self.sizes.can_spin:
            yield "spin", launcher.trees_apart(spinning.correct_spin, *buffers)
        if self.finds_reactions:
            yield "reactions", launcher.each_tree(reaction.find_needed_wrenches, *buffers)
            yield "reactions", launcher.each_world(reaction.subtract_rows, plan, inputs, work)
            yield "reactions", launcher.each_tree(reaction.sum_reactions, plan, carry, work)
        yield "integration", launcher.trees_apart(integrate.integrate, *buffers, self.out)
        yield "anchors", launcher.each_world(anchors.store_impulses, *buffers, self.out)

    def stages(self) -> Iterator[tuple[str, wp.Launch]]:
        """Yield each launch of a step in order, with the name of its stage."""
        for name, what in self._in_order():
            yield name, self._world_stages(what) if isinstance(what, WorldStage) else what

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
    def _launches(self) -> list[wp.Launch]:
        launches, steps = [], (what for _, what in self._in_order())
        for is_shared, group in groupby(steps, lambda what: isinstance(what, WorldStage)):
            members = list(group)
            launches += [self._world_stages(sum(members))] if is_shared else members
        return self.launcher.joined([launch for launch in launches if launch is not None])

    def _trace_paths(self, tendons: Tendons) -> wp.Launch:
        poses = self.inputs.model.shape_transform, self.work.poses
        arguments = (tendons.paths, tendons.arrays, *poses, self.inputs.state.joint_q)
        return self.launcher.each(trace_paths, len(tendons.by_world), *arguments)

    def _world_stages(self, mask: int) -> wp.Launch:
        buffers = self.plan, self.inputs, self.carry, self.work
        return self.launcher.worlds_apart(world_stages.run_stages, *buffers, int(mask))
