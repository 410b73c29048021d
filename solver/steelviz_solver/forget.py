"""Clears what the solver carries for chosen worlds, on the device, so that it can be captured."""

from enum import IntFlag

import warp as wp

from steelviz_solver.compiling import inlined
from steelviz_solver.data.carry import Carry, Clock, Factor, Push
from steelviz_solver.data.plan import Plan


class Memory(IntFlag):
    FACTORS = 1
    SLEEP = 2
    IMPULSES = 4
    ANCHORS = 8
    OVERFLOW = 16
    TRACES = 32  # of the last step: its poses, wrenches and factors, which may not be finite
    ALL = 63


def forget(
    plan: Plan, carry: Carry, memory: int, world_mask: wp.array | None, device: wp.Device
) -> None:
    """`world_mask` has an entry for each world and a last one for world -1; None means all."""
    threads = max(len(plan.trees), len(carry.overflow))
    wp.launch(_forget, threads, [plan, carry, int(memory), world_mask, threads], device=device)


@wp.func
def _is_chosen(mask: wp.array[bool], entry: int) -> bool:
    if not mask:
        return True
    return mask[entry]


@inlined
def _wipe_tree(plan: Plan, carry: Carry, index: int) -> None:
    tree = plan.trees[index]
    carry.clocks[index] = Clock()
    for slot in range(tree.slots[0], tree.slots[1]):
        carry.factors[slot] = Factor()
    for link in range(tree.links[0], tree.links[1]):
        carry.poses[plan.links[link].body] = wp.transform(wp.vec3(), wp.quat())
        carry.reactions[plan.links[link].body] = wp.spatial_vector()


@inlined
def _wipe_pushes(carry: Carry, first: int, stride: int) -> None:
    """A push does not know its world. `pushed` voids them all; this is so that no NaN is saved."""
    for contact in range(first, wp.min(carry.contact_mark[0], len(carry.pushes)), stride):
        push = carry.pushes[contact]
        if not wp.isfinite(push.normal) or not wp.isfinite(push.friction):
            carry.pushes[contact] = Push()


@wp.kernel
def _forget(plan: Plan, carry: Carry, memory: int, mask: wp.array[bool], threads: int) -> None:
    index = wp.tid()
    is_entry = index < carry.overflow.shape[0]
    if (memory & Memory.OVERFLOW) != 0 and is_entry and _is_chosen(mask, index):
        carry.overflow[index] = False
        if index < len(carry.marks):
            carry.marks[index].overflowing = False
    if (memory & Memory.TRACES) != 0:
        _wipe_pushes(carry, index, threads)
    if index >= plan.trees.shape[0] or not _is_chosen(mask, plan.trees[index].entry):
        return
    if (memory & Memory.TRACES) != 0:
        _wipe_tree(plan, carry, index)
    if (memory & Memory.FACTORS) != 0:
        carry.clocks[index].factor_h = 0.0
    if (memory & Memory.SLEEP) != 0:
        carry.clocks[index].asleep = False
        carry.clocks[index].quiet_time = 0.0
    links = plan.trees[index].links
    for link in range(links[0], links[1]):
        if (memory & Memory.IMPULSES) != 0:
            carry.pushed[plan.links[link].body] = False
        if (memory & Memory.ANCHORS) != 0:
            carry.first_anchor[plan.links[link].body] = -1
