"""A tendon's Jacobian as the ends of a row, and what the bodies' motions give along it.

A fixed tendon has an end at each of its DOFs. A spatial one has two for each straight segment
between different bodies: a force along the segment, and its opposite. With the segment's direction
e and length ℓ, and the differences Δv and Δa of its ends' velocities and drifts,

    J·v = Σ e·Δv/divisor        J̇·v = Σ (e·Δa + (|Δv|² - (e·Δv)²)/ℓ)/divisor

J̇·v takes each point as fixed on its body, which is exact where the tendon wraps round nothing.
"""

import warp as wp

from steelviz_solver.compiling import inlined
from steelviz_solver.data.carry import Carry
from steelviz_solver.data.inputs import Inputs
from steelviz_solver.data.plan import Plan, body_of
from steelviz_solver.data.tendons import GuideType, Tendons
from steelviz_solver.data.work import EndType, RowSource, Work
from steelviz_solver.rows.row import add_end, dof_source, is_active, with_ends
from steelviz_solver.spatial import twist_at


@inlined
def guide_body(plan: Plan, tendons: Tendons, at: int) -> int:
    """Return the body that a guide acts on, or -1."""
    if tendons.paths.guides[at].kind == GuideType.JOINT:
        return body_of(plan, tendons.guide_slots[at])
    return tendons.paths.guides[at].body


@inlined
def _crosses(tendons: Tendons, at: int) -> bool:
    """Return whether a straight segment leads to this guide from another body."""
    near = tendons.paths.nodes[at].previous
    return near >= 0 and tendons.paths.guides[near].body != tendons.paths.guides[at].body


@inlined
def moved_body(plan: Plan, inputs: Inputs, carry: Carry, tendons: Tendons, tendon: int) -> int:
    """Return a body that a force along the tendon can move in this step, or -1."""
    guides = tendons.paths.routes[tendon].guides
    for at in range(guides[0], guides[1]):
        bodies = wp.vec2i(-1, -1)
        if tendons.paths.guides[at].kind == GuideType.JOINT:
            bodies[0] = guide_body(plan, tendons, at)
        elif _crosses(tendons, at):
            bodies[0] = tendons.paths.guides[at].body
            bodies[1] = tendons.paths.guides[tendons.paths.nodes[at].previous].body
        for side in range(2):
            if is_active(plan, inputs, carry, bodies[side]):
                return bodies[side]
    return -1


@inlined
def _point_motion(work: Work, body: int, point: wp.vec3) -> wp.spatial_vector:
    """Return a point's velocity, and its acceleration if no DOF accelerates."""
    if body < 0:
        return wp.spatial_vector()
    motion = work.motions[body]
    lever = point - motion.centre
    spin = wp.spatial_bottom(motion.twist)
    drift = wp.spatial_top(twist_at(motion.drift, lever)) + wp.cross(spin, wp.cross(spin, lever))
    return wp.spatial_vector(wp.spatial_top(twist_at(motion.twist, lever)), drift)


@inlined
def tendon_rates(work: Work, tendons: Tendons, tendon: int) -> wp.vec2:
    """Return J·v and J̇·v at the start of the step."""
    rates = wp.vec2()
    guides = tendons.paths.routes[tendon].guides
    for at in range(guides[0], guides[1]):
        guide = tendons.paths.guides[at]
        if guide.kind == GuideType.JOINT:
            speed = work.speed[tendons.guide_slots[at]]
            rates += wp.vec2(tendons.arrays.guide_value[at] * speed, 0.0)
        elif _crosses(tendons, at):
            node = tendons.paths.nodes[at]
            start = tendons.paths.nodes[node.previous].leave
            relative = _point_motion(work, guide.body, node.enter)
            relative -= _point_motion(work, tendons.paths.guides[node.previous].body, start)
            along = wp.normalize(node.enter - start)
            across = wp.cross(along, wp.spatial_top(relative))
            swing = wp.length_sq(across) / wp.max(wp.length(node.enter - start), 1e-9)
            drift = wp.dot(along, wp.spatial_bottom(relative)) + swing
            rates += wp.vec2(wp.dot(along, wp.spatial_top(relative)), drift) * node.scale
    return rates


@inlined
def _segment(tendons: Tendons, blank: RowSource, at: int, weight: float) -> RowSource:
    """Return a segment as the two ends of a source, of which a is not the world."""
    node = tendons.paths.nodes[at]
    start = tendons.paths.nodes[node.previous].leave
    far = tendons.paths.guides[at].body
    near = tendons.paths.guides[node.previous].body
    force = wp.normalize(node.enter - start) * (weight * node.scale)
    if far < 0:
        return with_ends(blank, EndType.FORCE, near, far, start, node.enter, -force)
    return with_ends(blank, EndType.FORCE, far, near, node.enter, start, force)


@wp.func
def _reversed(end: RowSource) -> RowSource:
    return with_ends(end, end.form, end.b, end.a, end.point_b, end.point_a, -end.direction)


@inlined
def add_tendon_ends(
    plan: Plan,
    work: Work,
    tendons: Tendons,
    world: int,
    tendon: int,
    weight: float,
    source: wp.ref[RowSource],
) -> None:
    """Add `weight` times a tendon's Jacobian to a source, whose a is -1 until it has an end."""
    guides = tendons.paths.routes[tendon].guides
    for at in range(guides[0], guides[1]):
        end = RowSource()
        if tendons.paths.guides[at].kind == GuideType.JOINT:
            coefficient = weight * tendons.arrays.guide_value[at]
            slot = tendons.guide_slots[at]
            end = dof_source(plan, work, source.kind, slot, coefficient, 0.0)
        elif _crosses(tendons, at):
            end = _segment(tendons, source, at, weight)
        else:
            continue
        if source.a < 0:
            source.form = end.form
            source.a = end.a
            source.b = end.b
            source.point_a = end.point_a
            source.point_b = end.point_b
            source.direction = end.direction
            source.weight = end.weight
            continue
        add_end(work, world, source, end)
        if end.b >= 0:
            add_end(work, world, source, _reversed(end))
