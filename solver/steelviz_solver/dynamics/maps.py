"""How the whitened velocity u moves each DOF and each body. With v = v̂ + (√D·L)⁻¹·u:

    vᵢ = v̂ᵢ + Rᵢ·u        Rᵢ = eᵢ/√Dᵢ - (Uᵢ/Dᵢ)ᵀ·Tₚ
    Vᵢ = V̂ᵢ + Tᵢ·u        Tᵢ = Tₚ + Sᵢ·Rᵢ               p is the parent slot, and V a twist

This is `factor.add_velocity` for a whole block of unit vectors at once. A row's whitened Jacobian
is then no more than Rᵢ, or its wrench times Tᵢ.
"""

import warp as wp

from steelviz_solver.compiling import inlined
from steelviz_solver.data.batch import Block, Map, Twists
from steelviz_solver.data.carry import Carry
from steelviz_solver.data.plan import BLOCK, Plan, Reach, Tree
from steelviz_solver.data.work import Work
from steelviz_solver.spatial import twist_at


@wp.func
def _carried(maps: wp.array[Map], parent: Reach, block: int, lever: wp.vec3) -> Twists:
    """Tₚ, told at the far end of `lever`. The blocks beyond the parent's own don't move it."""
    if block >= parent.blocks[1] - parent.blocks[0]:
        return Twists()
    twists = maps[parent.map + block].twist
    twists[0] += twists[4] * lever[2] - twists[5] * lever[1]
    twists[1] += twists[5] * lever[0] - twists[3] * lever[2]
    twists[2] += twists[3] * lever[1] - twists[4] * lever[0]
    return twists


@wp.func
def along(wrench: wp.spatial_vector, twists: Twists) -> Block:
    """wrenchᵀ·T."""
    total = twists[0] * wrench[0]
    for k in range(1, 6):
        total += twists[k] * wrench[k]
    return total


@wp.func
def _moved(carried: Twists, motion: wp.spatial_vector, speed: Block) -> Twists:
    """Tₚ + S·R."""
    twists = wp.copy(carried)
    for k in range(6):
        twists[k] += speed * motion[k]
    return twists


@wp.func
def _unit(index: int) -> Block:
    """Zero where the index is outside the block."""
    unit = Block()
    for k in range(BLOCK):
        unit[k] = wp.where(k == index, 1.0, 0.0)
    return unit


@inlined
def _parent_reach(plan: Plan, slot: int) -> Reach:
    parent = plan.slots[slot].parent
    if parent < 0:
        return Reach()
    return plan.reaches[parent]


@inlined
def _lever(plan: Plan, work: Work, slot: int) -> wp.vec3:
    return work.axes[slot].centre - work.axes[wp.max(plan.slots[slot].parent, 0)].centre


@inlined
def _follow_the_axes(plan: Plan, work: Work, tree: Tree, maps: wp.array[Map]) -> None:
    """Old factors give R, but the bodies move along the axes of this step."""
    for slot in range(tree.slots[0], tree.slots[1]):
        reach = plan.reaches[slot]
        for block in range(reach.blocks[1] - reach.blocks[0]):
            twists = _carried(maps, _parent_reach(plan, slot), block, _lever(plan, work, slot))
            speed = maps[reach.map + block].speed
            maps[reach.map + block].twist = _moved(twists, work.axes[slot].motion, speed)


@inlined
def map_tree(plan: Plan, carry: Carry, work: Work, index: int, maps: wp.array[Map]) -> None:
    """Fills the tree's maps, and `slot_sum` with V̂."""
    tree = plan.trees[index]
    for slot in range(tree.slots[0], tree.slots[1]):
        factor = carry.factors[slot]
        parent = _parent_reach(plan, slot)
        column = slot - tree.slots[0]
        for block in range(column // BLOCK + 1):
            twists = _carried(maps, parent, block, factor.lever)
            speed = _unit(column - block * BLOCK) * factor.root - along(factor.gain, twists)
            maps[plan.reaches[slot].map + block] = Map(speed, _moved(twists, factor.motion, speed))

        twist = work.axes[slot].motion * work.predicted[slot]
        if plan.slots[slot].parent >= 0:
            twist += twist_at(work.slot_sum[plan.slots[slot].parent], _lever(plan, work, slot))
        work.slot_sum[slot] = twist
    if carry.clocks[index].factor_age > 1:
        _follow_the_axes(plan, work, tree, maps)
