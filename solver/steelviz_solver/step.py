"""One step, stage by stage."""

from dataclasses import dataclass
from typing import Any

import warp as wp

from steelviz_solver import forget, observe, sleep
from steelviz_solver.contacts import anchors, patches, touches
from steelviz_solver.data import cache
from steelviz_solver.data.carry import Carry
from steelviz_solver.data.given import Contacts, Given, State
from steelviz_solver.data.plan import Plan
from steelviz_solver.data.sizes import Sizes
from steelviz_solver.data.work import Work
from steelviz_solver.dynamics import integrate, kinematics, predict, reaction
from steelviz_solver.rows import build, respond
from steelviz_solver.solve import bilateral, sweep

KERNEL_MODULES = tuple(
    module.__name__
    for module in (
        *(cache, forget, kinematics, touches, sleep, patches, predict, build),
        *(respond, bilateral, sweep, reaction, integrate, anchors, observe),
    )
)
for _name in KERNEL_MODULES:
    # No gradients; and the kernels keep their own order, so Warp need not rewrite their atomics.
    _options = {"enable_backward": False, "deterministic": wp.DeterministicMode.NOT_GUARANTEED}
    wp.get_module(_name).options.update(_options)

_CONTACTS_PER_THREAD = 16  # of the buffer's room, most of which is empty


@dataclass(frozen=True)
class Step:
    """`plan` is fixed, `work` is scratch, and only `carry` outlives the step."""

    plan: Plan
    given: Given
    contacts: Contacts
    carry: Carry
    work: Work
    sizes: Sizes
    device: wp.Device

    def advance(self, out: State, trace: wp.array | None, finds_reactions: bool) -> None:
        plan, given, carry, work = self.plan, self.given, self.carry, self.work
        buffers = (plan, given, carry, work)

        self.each_tree(kinematics.move_links, plan, given, work)
        self._read_contacts()
        if self.sizes.sleeps:
            self.each_world(sleep.choose_sleepers, *buffers)
        self.each_tree(predict.predict, *buffers)  # H̃ = LᵀDL, then v̂

        self.each_world(patches.form_patches, *buffers)
        if self.sizes.loads_friction:
            self.each_tree(reaction.find_free_loads, *buffers)
        self.each_world(build.list_rows, *buffers)  # J, b and bounds, kind by kind
        self.each_row(respond.whiten_rows, *buffers)
        if self.sizes.eliminates:
            self.each_world(bilateral.factor_loops, given, work)
        self.each_row(respond.weigh_rows, given, work)
        self.each_world(sweep.solve, plan, given, work, trace)

        if finds_reactions:
            self.each_tree(reaction.find_needs, *buffers)
            self.each_world(reaction.subtract_rows, plan, given, work)
            self.each_tree(reaction.sum_reactions, plan, carry, work)
        self.each_tree(integrate.integrate, *buffers, None, out)
        self.each_world(anchors.remember, plan, given, self.contacts, carry, work, out)

    def observe(self, final_twists: wp.array, out: Any) -> None:
        """Fill the arrays that a `SolverSteel.Observables` has, after `advance`."""
        plan, given, carry, work = self.plan, self.given, self.carry, self.work
        if (forces := out.contact_f) is not None:
            self.launch(observe.write_contact_forces, len(forces), given, carry, work, forces)
        if out.body_parent_f is not None:
            wp.copy(out.body_parent_f, carry.reactions)
        if (qdd := out.body_qdd) is not None:
            self.launch(observe.write_accelerations, len(qdd), plan, given, work, final_twists, qdd)
        if (awake := out.body_awake) is not None:
            self.launch(observe.write_awake, len(awake), plan, carry, awake)
        if (residuals := out.solver_residual) is not None:
            self.launch(observe.write_residuals, len(residuals), plan, work, residuals)

    def _read_contacts(self) -> None:
        threads = 1 if self.work.lanes == 1 else self.sizes.contacts // _CONTACTS_PER_THREAD + 1
        inputs = (self.plan, self.given, self.contacts, threads, self.carry, self.work)
        self.launch(touches.read_contacts, threads, *inputs)
        self.each_world(touches.gather, self.work)

    def launch(self, kernel: wp.Kernel, threads: int | tuple[int, int], *inputs: Any) -> None:
        wp.launch(kernel, threads, inputs, device=self.device)

    def each_tree(self, kernel: wp.Kernel, *inputs: Any) -> None:
        self.launch(kernel, len(self.plan.trees), *inputs)

    def each_world(self, kernel: wp.Kernel, *inputs: Any) -> None:
        self.launch(kernel, len(self.plan.worlds), *inputs)

    def each_row(self, kernel: wp.Kernel, *inputs: Any) -> None:
        self.launch(kernel, (self.work.lanes, len(self.plan.worlds)), *inputs)
