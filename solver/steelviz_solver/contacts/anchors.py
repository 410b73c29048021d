"""An anchor remembers how far its two bodies have slipped, so that friction can take it back.

Slip grows by the bodies' relative motion at the anchor, read from their poses so that nothing
escapes it: not rounding, and not a pose that was written from outside. An anchor lets go when it
carries no load, or slides at the edge of its disk.
"""

import warp as wp

from steelviz_solver.compiling import inlined
from steelviz_solver.contacts.touches import FOUND, ROOM, belt_of, other_of, pose_of
from steelviz_solver.data.carry import Anchor, Carry, Push
from steelviz_solver.data.given import Given, State
from steelviz_solver.data.plan import Plan
from steelviz_solver.data.work import Touch, Work
from steelviz_solver.spatial import perpendicular, rotation_vector, velocity_at

ALIGNED = 0.995  # cos 5.7°
TOUCHING = 0.01  # of the size
_SAME_PLANE = 0.05  # of the size
_MOST_SLIP = 0.1  # of the size
_SATURATED = 0.95  # of the disk's radius
_SLIDING = 1e-5  # of the size, in one step


@inlined
def size_of(given: Given, touch: Touch) -> float:
    """The reach of the smaller body, in m."""
    size = given.cache.body_reach[touch.a]
    if touch.b >= 0:
        size = wp.min(size, given.cache.body_reach[touch.b])
    return wp.max(size, 1e-4)


@inlined
def _travel(carry: Carry, work: Work, body: int, point: wp.vec3) -> wp.vec3:
    """How far the body's matter at `point` moved in the last step.

    Taken along the screw between the poses and not its chord, so that rolling is no slip.
    """
    now = pose_of(work.poses, body)
    then = pose_of(carry.poses, body)
    if now == then:
        return wp.vec3()
    turn = wp.transform_get_rotation(now) * wp.quat_inverse(wp.transform_get_rotation(then))
    shift = wp.transform_get_translation(now) - wp.transform_get_translation(then)
    midway = wp.transform_get_translation(now) - 0.5 * shift
    return shift + wp.cross(rotation_vector(turn), point - midway)


@inlined
def _relative_travel(carry: Carry, work: Work, touch: Touch, point: wp.vec3) -> wp.vec3:
    return _travel(carry, work, touch.a, point) - _travel(carry, work, touch.b, point)


@wp.func
def _slip_at(point: wp.vec3, anchor: Anchor, partner: Anchor) -> wp.vec3:
    """Two anchors' slips are samples of one shift and twist in the plane. This is it at `point`."""
    span = partner.point - anchor.point
    sideways = wp.cross(anchor.normal, span)
    twist = wp.dot(partner.slip - anchor.slip, sideways) / wp.max(wp.length_sq(sideways), 1e-20)
    lever = point - 0.5 * (anchor.point + partner.point)
    return 0.5 * (anchor.slip + partner.slip) + twist * wp.cross(anchor.normal, lever)


@inlined
def _continues(
    carry: Carry, work: Work, old: Anchor, touch: Touch, point: wp.vec3, size: float
) -> bool:
    """Whether a new anchor at `point` is the old one, a step on."""
    pose = work.poses[touch.a]
    old_point = wp.transform_point(pose, old.point)
    opened = wp.dot(_relative_travel(carry, work, touch, old_point), touch.normal)
    height = wp.dot(old_point - point, touch.normal) - 0.5 * opened  # midway between the bodies
    aligned = wp.dot(wp.transform_vector(pose, old.normal), touch.normal) >= ALIGNED
    in_plane = wp.abs(height) <= _SAME_PLANE * size and wp.abs(opened) <= 2.0 * _SAME_PLANE * size
    # A contact that is aloft must not take the history of one that touches.
    aloft = touch.gap > TOUCHING * size + wp.max(old.gap + opened, 0.0)
    return aligned and in_plane and not aloft


@inlined
def recall(given: Given, carry: Carry, work: Work, world: int, contact: int) -> None:
    """Give a new anchor the history of the nearest old one in its plane."""
    touch = work.touches[contact]
    size = size_of(given, touch)
    pose = work.poses[touch.a]
    point = work.grips[contact].point
    own_point = wp.transform_point(wp.transform_inverse(pose), point)

    found = int(-1)
    nearest = 2.0 * size
    index = carry.first_anchor[touch.a]
    while index >= 0:
        old = carry.anchors[world, index]
        distance = wp.length(old.point - own_point)
        free = old.other == other_of(touch) and not old.claimed
        if free and distance < nearest and _continues(carry, work, old, touch, point, size):
            found = index
            nearest = distance
        index = old.next
    if found < 0:
        return

    anchor = carry.anchors[world, found]
    slip = anchor.slip
    if anchor.partner >= 0:
        slip = _slip_at(own_point, anchor, carry.anchors[world, anchor.partner])
    slip = wp.transform_vector(pose, slip)
    slip += _relative_travel(carry, work, touch, point)
    slip -= touch.normal * wp.dot(slip, touch.normal)
    if wp.length(slip) <= _MOST_SLIP * size:
        carry.anchors[world, found].claimed = True
        work.grips[contact].slip = slip
        if carry.pushed[touch.a] and carry.pushes_h[0] > 0.0:
            impulse = wp.transform_vector(pose, anchor.impulse)
            work.grips[contact].impulse = impulse * (given.h / carry.pushes_h[0])


@inlined
def _final_velocity(
    plan: Plan, given: Given, work: Work, end: State, body: int, point: wp.vec3
) -> wp.vec3:
    """At the end of the step, of the body's matter that began it at `point`."""
    if body < 0 or plan.body_slot[body] < 0:
        return wp.vec3()
    own_point = wp.transform_point(wp.transform_inverse(work.poses[body]), point)
    lever = wp.transform_vector(end.body_q[body], own_point - given.cache.body_com[body])
    return velocity_at(end.body_qd[body], lever)


@inlined
def _holds(
    plan: Plan, given: Given, work: Work, end: State, world: int, contact: int, impulse: wp.vec3
) -> bool:
    touch = work.touches[contact]
    radius = work.outcomes[world, touch.row + 1].upper
    if radius <= 0.0:
        return False
    if wp.length(impulse) < _SATURATED * radius:
        return True
    point = work.grips[contact].point
    sliding = _final_velocity(plan, given, work, end, touch.a, point) - belt_of(
        given, touch, contact
    )
    sliding -= _final_velocity(plan, given, work, end, touch.b, point)
    return -wp.dot(sliding, impulse) * given.h <= _SLIDING * size_of(given, touch) * radius


@inlined
def _keep(
    given: Given, carry: Carry, work: Work, world: int, contact: int, impulse: wp.vec3, index: int
) -> None:
    touch = work.touches[contact]
    grip = work.grips[contact]
    to_body = wp.transform_inverse(work.poses[touch.a])
    anchor = Anchor()
    anchor.other = other_of(touch)
    anchor.next = carry.first_anchor[touch.a]
    anchor.partner = -1
    anchor.gap = touch.gap
    anchor.point = wp.transform_point(to_body, grip.point)
    anchor.normal = wp.transform_vector(to_body, touch.normal)
    anchor.slip = wp.transform_vector(to_body, grip.slip - belt_of(given, touch, contact) * given.h)
    anchor.impulse = wp.transform_vector(to_body, impulse)
    if grip.partner >= 0 and work.grips[grip.partner].stored >= 0:
        anchor.partner = work.grips[grip.partner].stored
        carry.anchors[world, anchor.partner].partner = index
    carry.anchors[world, index] = anchor
    carry.first_anchor[touch.a] = index
    work.grips[contact].stored = index


@wp.kernel
def remember(plan: Plan, given: Given, carry: Carry, work: Work, end: State) -> None:
    """Keep the anchors that held, each contact's push, and the poses, for the next step."""
    world = wp.tid()
    links = plan.worlds[world].links
    for link in range(links[0], links[1]):
        body = plan.links[link].body
        carry.first_anchor[body] = -1
        carry.pushed[body] = True
        carry.poses[body] = work.poses[body]
    if world == 0:
        carry.pushes_h[0] = given.h
        carry.pushes_generation[0] = -1
        if given.contacts.contact_generation:
            carry.pushes_generation[0] = given.contacts.contact_generation[0]
    for contact in range(
        world, wp.min(work.counts[FOUND], work.counts[ROOM]), plan.worlds.shape[0]
    ):
        if work.touches[contact].world < 0:
            carry.pushes[contact] = Push()

    kept = int(0)
    touches = work.tallies[world].touches
    for index in range(touches[0], touches[1]):
        contact = work.order[index]
        touch = work.touches[contact]
        push = Push()
        if touch.row >= 0:
            push.normal = work.outcomes[world, touch.row].impulse
        elif touch.parts == 0:
            push = touch.last  # it sleeps, and bears what it bore
        if touch.row >= 0 and work.grips[contact].share > 0.0:
            tangent = perpendicular(touch.normal)
            push.friction = (
                tangent * work.outcomes[world, touch.row + 1].impulse
                + wp.cross(touch.normal, tangent) * work.outcomes[world, touch.row + 2].impulse
            )
            if given.tuning[0].friction_anchor_beta > 0.0 and _holds(
                plan, given, work, end, world, contact, push.friction
            ):
                _keep(given, carry, work, world, contact, push.friction, kept)
                kept += 1
        carry.pushes[contact] = push
