"""How the whitened velocity u moves each DOF and each body. With v = v̂ + (√D·L)⁻¹·u:

    vᵢ = v̂ᵢ + Rᵢ·u        Rᵢ = eᵢ/√Dᵢ - (Uᵢ/Dᵢ)ᵀ·Tₚ
    Vᵢ = V̂ᵢ + Tᵢ·u        Tᵢ = Tₚ + Sᵢ·Rᵢ               p is the parent slot, and V a twist

v̂ and V̂ are the free motion's, eᵢ is DOF i's unit vector, and `factor` defines S, U, D and L.
This is `factor.add_velocity` for a whole block of unit vectors at once. A row's whitened Jacobian
is then no more than Rᵢ, or its wrench times Tᵢ.
"""

import warp as wp

from steelviz_solver.compiling import inlined
from steelviz_solver.data.batch import Block, Twists, VelocityMap
from steelviz_solver.data.carry import Carry
from steelviz_solver.data.plan import BLOCK, Link, Plan, SlotBlocks
from steelviz_solver.data.work import Work
from steelviz_solver.lanes import lane, lane_count
from steelviz_solver.spatial import twist_at

_PLACES = Block(*range(BLOCK))


@wp.func
def _lanes_of_a_tree() -> int:
    """Return how many lanes share a tree. Each takes blocks of its own, from root to leaf."""
    return wp.min(lane_count(), BLOCK)


@wp.func
def _carried(maps: wp.array[VelocityMap], parent: SlotBlocks, block: int, lever: wp.vec3) -> Twists:
    """Return Tₚ at the far end of `lever`. The blocks beyond the parent's own don't move it."""
    if block >= parent.blocks[1] - parent.blocks[0]:
        return Twists()
    twists = maps[parent.map + block].twist
    twists[0] += twists[4] * lever[2] - twists[5] * lever[1]
    twists[1] += twists[5] * lever[0] - twists[3] * lever[2]
    twists[2] += twists[3] * lever[1] - twists[4] * lever[0]
    return twists


@wp.func
def along(wrench: wp.spatial_vector, twists: Twists) -> Block:
    """Return wrenchᵀ·T."""
    total = twists[0] * wrench[0]
    for k in range(1, 6):
        total += twists[k] * wrench[k]
    return total


@wp.func
def _moved(carried: Twists, motion: wp.spatial_vector, speed: Block) -> Twists:
    """Return Tₚ + S·R."""
    twists = wp.copy(carried)
    for k in range(6):
        twists[k] += speed * motion[k]
    return twists


@wp.func
def unit_block(index: int) -> Block:
    """Return a unit vector, or zero where the index is outside the block."""
    offsets = _PLACES - Block(float(index))
    return wp.max(Block(1.0) - wp.cw_mul(offsets, offsets), Block())


@inlined
def _map_link(
    plan: Plan,
    carry: Carry,
    link: Link,
    parent: SlotBlocks,
    column: int,
    maps: wp.array[VelocityMap],
) -> None:
    """Fill one link's maps. `column` is that of its first DOF in its tree."""
    last = plan.slot_blocks[link.slots[1] - 1]
    for block in range(lane() % BLOCK, last.blocks[1] - last.blocks[0], _lanes_of_a_tree()):
        twists = _carried(maps, parent, block, carry.factors[link.slots[0]].lever)
        for slot in range(link.slots[0], link.slots[1]):
            place = column + slot - link.slots[0] - block * BLOCK
            if place >= 0:
                factor = carry.factors[slot]
                speed = unit_block(place) * factor.root - along(factor.gain, twists)
                twists = _moved(twists, factor.motion, speed)
                maps[plan.slot_blocks[slot].map + block].speed = speed
        maps[last.map + block].twist = twists


@inlined
def _follow_the_axes(
    plan: Plan,
    work: Work,
    link: Link,
    parent: SlotBlocks,
    lever: wp.vec3,
    maps: wp.array[VelocityMap],
) -> None:
    last = plan.slot_blocks[link.slots[1] - 1]
    for block in range(lane() % BLOCK, last.blocks[1] - last.blocks[0], _lanes_of_a_tree()):
        twists = _carried(maps, parent, block, lever)
        for slot in range(link.slots[0], link.slots[1]):
            reach = plan.slot_blocks[slot]
            if block < reach.blocks[1] - reach.blocks[0]:
                twists = _moved(twists, work.axes[slot].motion, maps[reach.map + block].speed)
        maps[last.map + block].twist = twists


@inlined
def map_tree(plan: Plan, carry: Carry, work: Work, index: int, maps: wp.array[VelocityMap]) -> None:
    """Fill the tree's maps, and `slot_sum` with V̂. Twists are kept at each link's last slot."""
    tree = plan.trees[index]
    # Old factors give R, but the bodies move along the axes of this step: that is a second pass.
    for again in range(wp.where(carry.counters[index].factor_age > 1, 2, 1)):
        for at in range(tree.links[0], tree.links[1]):
            link = plan.links[at]
            if link.slots[0] == link.slots[1]:
                continue
            above = plan.slots[link.slots[0]].parent
            parent = SlotBlocks()
            lever = wp.vec3()
            if above >= 0:
                parent = plan.slot_blocks[above]
                lever = work.axes[link.slots[0]].centre - work.axes[above].centre
            if again != 0:
                _follow_the_axes(plan, work, link, parent, lever, maps)
                continue
            _map_link(plan, carry, link, parent, link.slots[0] - tree.slots[0], maps)
            if lane() % BLOCK == 0:
                twist = wp.spatial_vector()
                if above >= 0:
                    twist = twist_at(work.slot_sum[above], lever)
                for slot in range(link.slots[0], link.slots[1]):
                    twist += work.axes[slot].motion * work.predicted[slot]
                work.slot_sum[link.slots[1] - 1] = twist
