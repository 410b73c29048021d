"""The mass of a whole tree, as if its joints were locked.

    M = Σ mᵢ        r = Σ mᵢ·ρᵢ/M        I = Σ (Iᵢ + mᵢ·(‖dᵢ‖²·1 - dᵢ·dᵢᵀ))
    L = Σ (Iᵢ·ωᵢ + mᵢ·dᵢ×vᵢ)

Body i has the mass mᵢ, the inertia Iᵢ and the twist (vᵢ, ωᵢ). ρᵢ leads to its centre of mass from
the root's, and dᵢ = ρᵢ - r from the tree's. Bodies that cannot move are left out.
"""

import warp as wp

from steelviz_solver.compiling import inlined
from steelviz_solver.data.inputs import Inputs
from steelviz_solver.data.plan import Plan, Tree
from steelviz_solver.data.work import Work


@wp.struct
class TreeMass:
    """Holds the mass, centre, inertia and angular momentum of a whole tree."""

    mass: float  # M, in kg
    offset: wp.vec3  # r, in m
    inertia: wp.mat33  # I, in kg·m²
    momentum: wp.vec3  # L, in N·m·s


@inlined
def is_rigid(plan: Plan, inputs: Inputs, tree: Tree) -> bool:
    """Return whether the tree is one free rigid body, whose velocity terms `gyroscope` has."""
    if tree.is_welded == 0:
        return tree.is_free_body != 0
    return inputs.cache.body_responds[plan.links[tree.links[0]].body]


@inlined
def moving_mass(inputs: Inputs, body: int) -> float:
    """Return a body's mass, or zero if it cannot move."""
    return wp.where(inputs.cache.body_responds[body], inputs.model.body_mass[body], 0.0)


@inlined
def tree_mass(plan: Plan, inputs: Inputs, work: Work, tree: Tree) -> TreeMass:
    """Sum up a tree as it is at the start of the step."""
    root = work.motions[plan.links[tree.links[0]].body]
    mass = float(0.0)
    offset = wp.vec3()
    for index in range(tree.links[0], tree.links[1]):
        body = plan.links[index].body
        mass += moving_mass(inputs, body)
        offset += moving_mass(inputs, body) * (work.motions[body].centre - root.centre)
    if mass > 0.0:
        offset = offset / mass

    inertia = wp.mat33()
    momentum = wp.vec3()
    for index in range(tree.links[0], tree.links[1]):
        body = plan.links[index].body
        if inputs.cache.body_responds[body]:
            motion = work.motions[body]
            arm = wp.skew(motion.centre - root.centre - offset)
            velocity = wp.spatial_top(motion.twist) - wp.spatial_top(root.twist)
            inertia += motion.inertia - inputs.model.body_mass[body] * (arm * arm)
            momentum += motion.inertia * wp.spatial_bottom(motion.twist)
            momentum += inputs.model.body_mass[body] * (arm * velocity)
    return TreeMass(mass, offset, inertia, momentum)
