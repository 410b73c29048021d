"""Clears what the solver carries for chosen worlds, on the device, so that it can be captured."""

from enum import IntFlag

import warp as wp

from steelviz_solver.compiling import inlined
from steelviz_solver.data.carry import Carry, DofFactor, TreeCounters, WarmStartImpulse
from steelviz_solver.data.plan import Plan


class CarryPart(IntFlag):
    """Names the parts of the carry that can be cleared apart."""

    FACTORS = 1
    SLEEP = 2
    IMPULSES = 4
    ANCHORS = 8
    OVERFLOW = 16
    LAST_STEP = 32  # of the last step: its poses, wrenches and factors, which may not be finite
    ALL = 63


def clear(
    plan: Plan, carry: Carry, parts: int, world_mask: wp.array | None, device: wp.Device
) -> None:
    """Clear `parts` in the worlds of `world_mask`, whose last entry is world -1, or in all."""
    threads = max(len(plan.trees), len(carry.overflow))
    wp.launch(_clear, threads, [plan, carry, int(parts), world_mask, threads], device=device)


@wp.func
def is_chosen(mask: wp.array[bool], entry: int) -> bool:
    """Return whether a mask of worlds has this entry. No mask has all."""
    if not mask:
        return True
    return mask[entry]


@inlined
def _clear_tree(plan: Plan, carry: Carry, index: int) -> None:
    tree = plan.trees[index]
    carry.counters[index] = TreeCounters()
    for slot in range(tree.slots[0], tree.slots[1]):
        carry.factors[slot] = DofFactor()
    for link in range(tree.links[0], tree.links[1]):
        carry.poses[plan.links[link].body] = wp.transform(wp.vec3(), wp.quat())
        carry.reactions[plan.links[link].body] = wp.spatial_vector()


@inlined
def _clear_bad_impulses(carry: Carry, first: int, stride: int) -> None:
    """Zero the impulses that are not finite, in any world, so that no NaN is saved."""
    for contact_index in range(first, wp.min(carry.most_contacts[0], len(carry.impulses)), stride):
        impulse = carry.impulses[contact_index]
        if not wp.isfinite(impulse.normal) or not wp.isfinite(impulse.friction):
            carry.impulses[contact_index] = WarmStartImpulse()


@wp.kernel
def _clear(plan: Plan, carry: Carry, parts: int, mask: wp.array[bool], threads: int) -> None:
    index = wp.tid()
    is_entry = index < carry.overflow.shape[0]
    if (parts & CarryPart.OVERFLOW) != 0 and is_entry and is_chosen(mask, index):
        carry.overflow[index] = False
        if index < len(carry.watermarks):
            carry.watermarks[index].overflowing = False
    if (parts & CarryPart.LAST_STEP) != 0:
        _clear_bad_impulses(carry, index, threads)
    if index >= plan.trees.shape[0] or not is_chosen(mask, plan.trees[index].entry):
        return
    if (parts & CarryPart.LAST_STEP) != 0:
        _clear_tree(plan, carry, index)
    if (parts & CarryPart.FACTORS) != 0:
        carry.counters[index].factor_h = 0.0
    if (parts & CarryPart.SLEEP) != 0:
        carry.counters[index].asleep = False
        carry.counters[index].quiet_time = 0.0
    links = plan.trees[index].links
    for link in range(links[0], links[1]):
        if (parts & CarryPart.IMPULSES) != 0:
            carry.has_impulses[plan.links[link].body] = False
        if (parts & CarryPart.ANCHORS) != 0:
            carry.first_anchor[plan.links[link].body] = -1
