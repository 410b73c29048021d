"""H̃ = LᵀDL along the tree, in time linear in its DOFs. H̃ itself is never formed.

From the leaves to the root, with I the articulated inertia beyond DOF i and S its motion
(Featherstone, Rigid Body Dynamics Algorithms, 2008, chapter 7):

    U = I·S      D = Sᵀ·U + what the joint adds      I ← I - U·Uᵀ/D

H̃ is the mass matrix with what `forces` adds, D is diagonal, and L has ones on its diagonal.
L is implied: Lᵢⱼ = Sⱼ·Uᵢ/Dᵢ for each ancestor j of i. So a product with L⁻ᵀ or L⁻¹ is one pass
along the tree that carries one six-vector.
"""

import warp as wp

from steelviz_solver.compiling import inlined
from steelviz_solver.data.cache import is_kinematic
from steelviz_solver.data.carry import Carry, DofFactor
from steelviz_solver.data.inputs import Inputs
from steelviz_solver.data.plan import Link, Plan, Tree
from steelviz_solver.data.work import SpatialInertia, Work
from steelviz_solver.dynamics.forces import added_inertia
from steelviz_solver.spatial import twist_at, wrench_from

# Below this share of the inertia that it came from, D is rounding error.
_SINGULAR = 2e-7


@wp.func
def _times(inertia: SpatialInertia, twist: wp.spatial_vector) -> wp.spatial_vector:
    v = wp.spatial_top(twist)
    w = wp.spatial_bottom(twist)
    return wp.spatial_vector(
        inertia.linear * v + inertia.coupling * w, v * inertia.coupling + inertia.angular * w
    )


@wp.func
def _less_outer(
    inertia: SpatialInertia, a: wp.spatial_vector, b: wp.spatial_vector
) -> SpatialInertia:
    return SpatialInertia(
        inertia.linear - wp.outer(wp.spatial_top(a), wp.spatial_top(b)),
        inertia.coupling - wp.outer(wp.spatial_top(a), wp.spatial_bottom(b)),
        inertia.angular - wp.outer(wp.spatial_bottom(a), wp.spatial_bottom(b)),
    )


@wp.func
def with_child(parent: SpatialInertia, child: SpatialInertia, lever: wp.vec3) -> SpatialInertia:
    """Add to an inertia another, which is at the far end of `lever`."""
    cross = wp.skew(lever)
    coupling = child.coupling - child.linear * cross
    angular = child.angular + cross * coupling - wp.transpose(child.coupling) * cross
    return SpatialInertia(
        parent.linear + child.linear, parent.coupling + coupling, parent.angular + angular
    )


@wp.func
def _magnitude(inertia: SpatialInertia, twist: wp.spatial_vector) -> float:
    """Return a bound on the terms of Sᵀ·I·S, which is the scale of its rounding error."""
    linear = wp.trace(inertia.linear) * wp.length_sq(wp.spatial_top(twist))
    return linear + wp.trace(inertia.angular) * wp.length_sq(wp.spatial_bottom(twist))


@inlined
def _factorize_free_body(plan: Plan, inputs: Inputs, carry: Carry, work: Work, link: Link) -> None:
    """Factor a free body, whose slides couple with nothing, by the same recursion."""
    mass = inputs.model.body_mass[link.body]
    inertia = work.motions[link.body].inertia
    least = _SINGULAR * wp.trace(inertia)
    drag = wp.vec3()
    if work.added_inertias:  # the slides must stay apart, so each takes a bound on its part
        added = work.added_inertias[link.body]
        inertia += added.angular
        for k in range(3):
            pull = added.linear * wp.spatial_top(work.axes[link.slots[0] + k].motion)
            for j in range(3):
                drag[k] += wp.abs(wp.dot(wp.spatial_top(work.axes[link.slots[0] + j].motion), pull))
    responds = not is_kinematic(inputs.cache.body_flags[link.body])
    for k in range(2, -1, -1):
        at = link.slots[0] + k
        slide = DofFactor()
        slide.motion = work.axes[at].motion
        pivot = mass + drag[k] + added_inertia(inputs, plan.slots[at], link.kind)
        if responds and not pivot <= 0.0:
            slide.gain = slide.motion * (mass / pivot)
            slide.root = 1.0 / wp.sqrt(pivot)
        carry.factors[at] = slide

        turn = DofFactor()
        turn.motion = work.axes[at + 3].motion
        axis = wp.spatial_bottom(turn.motion)
        momentum = inertia * axis
        pivot = wp.dot(axis, momentum) + added_inertia(inputs, plan.slots[at + 3], link.kind)
        if responds and not pivot <= least:
            turn.gain = wp.spatial_vector(wp.vec3(), momentum / pivot)
            turn.root = 1.0 / wp.sqrt(pivot)
            inertia -= wp.outer(momentum, momentum / pivot)
        carry.factors[at + 3] = turn


@inlined
def factorize(plan: Plan, inputs: Inputs, carry: Carry, work: Work, tree: Tree) -> None:
    """Factor a tree's H̃ into `carry.factors`."""
    if tree.is_free_body != 0:
        _factorize_free_body(plan, inputs, carry, work, plan.links[tree.links[0]])
        return
    for index in range(tree.links[0], tree.links[1]):
        body = plan.links[index].body
        mass = wp.diag(wp.vec3(inputs.model.body_mass[body]))
        work.inertias[body] = SpatialInertia(mass, wp.mat33(), work.motions[body].inertia)
        if work.added_inertias:
            added = work.added_inertias[body]
            work.inertias[body] = with_child(work.inertias[body], added, wp.vec3())

    for index in range(tree.links[1] - 1, tree.links[0] - 1, -1):
        link = plan.links[index]
        whole = work.inertias[link.body]
        inertia = work.inertias[link.body]
        for at in range(link.slots[1] - 1, link.slots[0] - 1, -1):
            slot = plan.slots[at]
            factor = DofFactor()
            factor.motion = work.axes[at].motion
            if slot.parent >= 0:
                factor.lever = work.axes[at].centre - work.axes[slot.parent].centre
            momentum = _times(inertia, factor.motion)
            pivot = wp.dot(factor.motion, momentum) + added_inertia(inputs, slot, link.kind)
            # A DOF that is kinematic, or has no inertia of its own, keeps its speed.
            singular = pivot <= _SINGULAR * _magnitude(whole, factor.motion)
            if not singular and not is_kinematic(inputs.cache.body_flags[link.body]):
                factor.gain = momentum / pivot
                factor.root = 1.0 / wp.sqrt(pivot)
                inertia = _less_outer(inertia, momentum, factor.gain)
            carry.factors[at] = factor
        if link.parent >= 0:
            lever = work.motions[link.body].centre - work.motions[link.parent].centre
            work.inertias[link.parent] = with_child(work.inertias[link.parent], inertia, lever)


@inlined
def _whiten_free_body(carry: Carry, first: int, u: wp.array[float]) -> None:
    torque = wp.vec3()
    for k in range(2, -1, -1):
        u[first + k] = u[first + k] * carry.factors[first + k].root
        turn = carry.factors[first + 3 + k]
        load = u[first + 3 + k] - wp.dot(wp.spatial_bottom(turn.motion), torque)
        u[first + 3 + k] = load * turn.root
        torque += wp.spatial_bottom(turn.gain) * load


@inlined
def whiten(plan: Plan, carry: Carry, work: Work, tree: Tree, u: wp.array[float]) -> None:
    """Whiten a tree's impulses in place: u ← (√D·L)⁻ᵀ·u."""
    if tree.is_free_body != 0:
        _whiten_free_body(carry, tree.slots[0], u)
        return
    for slot in range(tree.slots[0], tree.slots[1]):
        work.slot_sum[slot] = wp.spatial_vector()
    for index in range(tree.links[1] - 1, tree.links[0] - 1, -1):
        slots = plan.links[index].slots
        if slots[0] == slots[1]:
            continue
        wrench = work.slot_sum[slots[1] - 1]
        for slot in range(slots[1] - 1, slots[0] - 1, -1):
            factor = carry.factors[slot]
            load = u[slot] - wp.dot(factor.motion, wrench)
            u[slot] = load * factor.root
            wrench += factor.gain * load
        parent = plan.slots[slots[0]].parent
        if parent >= 0:
            passed = wrench_from(wrench, carry.factors[slots[0]].lever)
            work.slot_sum[parent] = work.slot_sum[parent] + passed


@inlined
def _add_to_free_body(
    carry: Carry, first: int, start: wp.array[float], u: wp.array[float], out: wp.array[float]
) -> None:
    spin = wp.vec3()
    for k in range(3):
        out[first + k] = start[first + k] + carry.factors[first + k].root * u[first + k]
        turn = carry.factors[first + 3 + k]
        change = turn.root * u[first + 3 + k] - wp.dot(wp.spatial_bottom(turn.gain), spin)
        spin += wp.spatial_bottom(turn.motion) * change
        out[first + 3 + k] = start[first + 3 + k] + change


@inlined
def add_velocity(
    plan: Plan,
    carry: Carry,
    work: Work,
    tree: Tree,
    start: wp.array[float],
    u: wp.array[float],
    out: wp.array[float],
) -> None:
    """Add a tree's whitened velocity to `start`: out ← start + (√D·L)⁻¹·u."""
    if tree.is_free_body != 0:
        _add_to_free_body(carry, tree.slots[0], start, u, out)
        return
    for index in range(tree.links[0], tree.links[1]):
        slots = plan.links[index].slots
        if slots[0] == slots[1]:
            continue
        parent = plan.slots[slots[0]].parent
        twist = wp.spatial_vector()
        if parent >= 0:
            twist = twist_at(work.slot_sum[parent], carry.factors[slots[0]].lever)
        for slot in range(slots[0], slots[1]):
            factor = carry.factors[slot]
            change = factor.root * u[slot] - wp.dot(factor.gain, twist)
            twist += factor.motion * change
            out[slot] = start[slot] + change
        work.slot_sum[slots[1] - 1] = twist
