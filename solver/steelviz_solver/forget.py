"""Clears what the solver carries for chosen worlds, on the device, so that it can be captured."""

from enum import IntFlag

import warp as wp

from steelviz_solver.data.carry import Carry
from steelviz_solver.data.plan import Plan


class Memory(IntFlag):
    FACTORS = 1
    SLEEP = 2
    IMPULSES = 4
    ANCHORS = 8
    OVERFLOW = 16
    ALL = 31


def forget(
    plan: Plan, carry: Carry, memory: int, world_mask: wp.array | None, device: wp.Device
) -> None:
    """`world_mask` has an entry for each world and a last one for world -1; None means all."""
    threads = max(len(plan.trees), len(carry.overflow))
    wp.launch(_forget, threads, [plan, carry, int(memory), world_mask], device=device)


@wp.func
def _is_chosen(mask: wp.array[bool], entry: int) -> bool:
    if not mask:
        return True
    return mask[entry]


@wp.kernel
def _forget(plan: Plan, carry: Carry, memory: int, mask: wp.array[bool]) -> None:
    index = wp.tid()
    is_entry = index < carry.overflow.shape[0]
    if (memory & Memory.OVERFLOW) != 0 and is_entry and _is_chosen(mask, index):
        carry.overflow[index] = False
    if index >= plan.trees.shape[0] or not _is_chosen(mask, plan.trees[index].entry):
        return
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
