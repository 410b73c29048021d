"""A row's whitened Jacobian by a walk from its end to the root, for a long tree with few rows.

    pᵢ = Jᵢ - Sᵢ·f        Zᵢ = pᵢ/√Dᵢ        f ← f + pᵢ·Uᵢ/Dᵢ

J is the row's Jacobian, f a wrench that starts at zero, and `factor` defines S, U and D. This is
`factor.whiten` along one branch. Its cost is linear in the tree's DOFs, and that of `maps`
quadratic. But maps serve any number of rows, and each of those then costs far less than a walk.
"""

import warp as wp

from steelviz_solver.compiling import inlined, not_inlined
from steelviz_solver.data.batch import Block
from steelviz_solver.data.carry import Carry
from steelviz_solver.data.plan import BLOCK, Plan, World, body_of
from steelviz_solver.data.work import Work
from steelviz_solver.dynamics.maps import unit_block
from steelviz_solver.spatial import wrench_from

_LEAST_SAVING = 8  # walks; a short tree always has maps


@wp.func
def most_walks(world: World) -> int:
    """Return below how many rows a world's walks cost less than its maps."""
    return 2 * world.maps // wp.max(world.slots[1] - world.slots[0], 1) - _LEAST_SAVING


@inlined
def inverse_mass(plan: Plan, carry: Carry, end: int) -> float:
    """Return Z·Z for an impulse at the slot `end`, which is its entry on the diagonal of H̃⁻¹."""
    total = float(0.0)
    wrench = wp.spatial_vector()
    slot = int(end)
    while slot >= 0:
        factor = carry.factors[slot]
        load = wp.where(slot == end, 1.0, 0.0) - wp.dot(factor.motion, wrench)
        total += (load * factor.root) * (load * factor.root)
        wrench = wrench_from(wrench + factor.gain * load, factor.lever)
        slot = plan.slots[slot].parent
    return total


@not_inlined
def walk_to_root(
    plan: Plan,
    carry: Carry,
    work: Work,
    end: int,
    impulse: float,
    wrench: wp.spatial_vector,
    terms: wp.array[Block],
    first_term: int,
) -> float:
    """Add to `terms` the Z of an impulse at the slot `end` and a wrench on its body.

    Returns their J·v̂.
    """
    tree = plan.body_tree[body_of(plan, end)]
    # With this step's factors, Jᵢ is Sᵢ·wrench. Then the wrench less f is carried as one, since far
    # along the tree both are large, and their difference is small.
    is_fresh = carry.counters[tree].factor_age <= 1
    carried = wp.where(is_fresh, wrench, wp.spatial_vector())
    speed = float(0.0)
    slot = int(end)
    while slot >= 0:
        factor = carry.factors[slot]
        axis = work.axes[slot]
        own = wp.where(slot == end, impulse, 0.0)
        entry = own + wp.dot(axis.motion, wrench_from(wrench, work.axes[end].centre - axis.centre))
        speed += entry * work.predicted[slot]
        load = wp.where(is_fresh, own, entry) + wp.dot(factor.motion, carried)
        column = slot - plan.trees[tree].slots[0]
        term = first_term + column // BLOCK
        terms[term] = terms[term] + unit_block(column % BLOCK) * (load * factor.root)
        carried = wrench_from(carried - factor.gain * load, factor.lever)
        slot = plan.slots[slot].parent
    return speed
