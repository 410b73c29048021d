"""An anchor remembers how far its two bodies have slipped, so that friction can take it back.

Slip grows by the bodies' relative motion at the anchor, read from their poses so that nothing
escapes it: not rounding, and not a pose that was written from outside. An anchor lets go when it
carries no load, or slides at the edge of its disk.
"""

import warp as wp

from steelviz_solver.compiling import inlined
from steelviz_solver.contacts.touches import belt_of, contacts_read, is_same_body, other_of
from steelviz_solver.data.carry import Anchor, Carry, Push
from steelviz_solver.data.given import Given, State
from steelviz_solver.data.plan import Plan
from steelviz_solver.data.work import Touch, Work
from steelviz_solver.spatial import (
    into_frame,
    is_within,
    rotation_matrix,
    rotation_vector,
    twist_at,
    velocity_at,
)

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
def _travel(carry: Carry, work: Work, body: int, point: wp.vec3) -> wp.spatial_vector:
    """How far the body's matter at `point` moved in the last step, and how far it turned.

    Taken along the screw between the poses and not its chord, so that rolling is no slip.
    """
    if body < 0:
        return wp.spatial_vector()
    now = work.poses[body]
    then = carry.poses[body]
    if now == then:
        return wp.spatial_vector()
    turn = wp.transform_get_rotation(now) * wp.quat_inverse(wp.transform_get_rotation(then))
    shift = wp.transform_get_translation(now) - wp.transform_get_translation(then)
    midway = wp.transform_get_translation(now) - 0.5 * shift
    return twist_at(wp.spatial_vector(shift, rotation_vector(turn)), point - midway)


@wp.func
def _slip_at(point: wp.vec3, anchor: Anchor, partner: Anchor) -> wp.vec3:
    """Two anchors' slips are samples of one shift and twist in the plane. This is it at `point`."""
    span = partner.point - anchor.point
    sideways = wp.cross(anchor.normal, span)
    twist = wp.dot(partner.slip - anchor.slip, sideways) / wp.max(wp.length_sq(sideways), 1e-20)
    lever = point - 0.5 * (anchor.point + partner.point)
    return 0.5 * (anchor.slip + partner.slip) + twist * wp.cross(anchor.normal, lever)


@wp.struct
class Pair:
    """The two bodies of a patch."""

    origin: wp.vec3  # m, of body a
    turn: wp.mat33  # from its frame to the world's
    travel: wp.spatial_vector  # of a against b in the last step, told at `origin`
    size: float  # m


@inlined
def pair_of(given: Given, carry: Carry, work: Work, touch: Touch) -> Pair:
    origin = wp.transform_get_translation(work.poses[touch.a])
    turn = rotation_matrix(wp.transform_get_rotation(work.poses[touch.a]))
    travel = _travel(carry, work, touch.a, origin) - _travel(carry, work, touch.b, origin)
    return Pair(origin, turn, travel, size_of(given, touch))


@wp.func
def _continues(old: Anchor, pair: Pair, touch: Touch, lever: wp.vec3) -> bool:
    """Whether a new anchor, at `lever` from the origin, is the old one a step on."""
    old_lever = pair.turn * old.point
    opened = wp.dot(velocity_at(pair.travel, old_lever), touch.normal)
    height = wp.dot(old_lever - lever, touch.normal) - 0.5 * opened  # midway between the bodies
    aligned = wp.dot(pair.turn * old.normal, touch.normal) >= ALIGNED
    in_plane = wp.abs(height) <= _SAME_PLANE * pair.size
    # A contact that is aloft must not take the history of one that touches.
    aloft = touch.gap > TOUCHING * pair.size + wp.max(old.gap + opened, 0.0)
    return aligned and in_plane and wp.abs(opened) <= 2.0 * _SAME_PLANE * pair.size and not aloft


@inlined
def recall(given: Given, carry: Carry, work: Work, world: int, contact: int, pair: Pair) -> None:
    """Give a new anchor the history of the nearest old one in its plane."""
    touch = work.touches[contact]
    lever = work.grips[contact].point - pair.origin
    own_point = lever * pair.turn

    found = int(-1)
    nearest = 4.0 * pair.size * pair.size
    index = carry.first_anchor[touch.a]
    while index >= 0:
        old = carry.anchors[world, index]
        if is_same_body(old.other, other_of(touch)) and not old.claimed:
            squared = wp.length_sq(old.point - own_point)
            if squared < nearest and _continues(old, pair, touch, lever):
                found = index
                nearest = squared
        index = old.next
    if found < 0:
        return

    anchor = carry.anchors[world, found]
    slip = anchor.slip
    if anchor.partner >= 0:
        slip = _slip_at(own_point, anchor, carry.anchors[world, anchor.partner])
    slip = pair.turn * slip + velocity_at(pair.travel, lever)
    slip -= touch.normal * wp.dot(slip, touch.normal)
    if is_within(slip, _MOST_SLIP * pair.size):
        carry.anchors[world, found].claimed = True
        work.grips[contact].slip = slip
        if carry.pushed[touch.a] and carry.pushes_h[0] > 0.0:
            work.grips[contact].impulse = pair.turn * anchor.impulse * (given.h / carry.pushes_h[0])


@inlined
def _final_velocity(
    plan: Plan, given: Given, work: Work, end: State, body: int, point: wp.vec3
) -> wp.vec3:
    """At the end of the step, of the body's matter that began it at `point`."""
    if body < 0 or plan.body_slot[body] < 0:
        return wp.vec3()
    own_point = into_frame(work.poses[body], point)
    lever = wp.transform_vector(end.body_q[body], own_point - given.cache.body_com[body])
    return velocity_at(end.body_qd[body], lever)


@inlined
def _holds(
    plan: Plan, given: Given, work: Work, end: State, world: int, contact: int, impulse: wp.vec3
) -> bool:
    touch = work.touches[contact]
    radius = work.outcomes[work.tallies[world].first_outcome + touch.row + 1].upper
    if radius <= 0.0:
        return False
    if is_within(impulse, _SATURATED * radius):
        return True
    point = work.grips[contact].point
    sliding = _final_velocity(plan, given, work, end, touch.a, point) - belt_of(given, touch)
    sliding -= _final_velocity(plan, given, work, end, touch.b, point)
    return -wp.dot(sliding, impulse) * given.h <= _SLIDING * size_of(given, touch) * radius


@inlined
def _keep(
    given: Given, carry: Carry, work: Work, world: int, contact: int, impulse: wp.vec3, index: int
) -> None:
    touch = work.touches[contact]
    grip = work.grips[contact]
    pose = work.poses[touch.a]
    to_body = wp.transpose(rotation_matrix(wp.transform_get_rotation(pose)))
    anchor = Anchor()
    anchor.other = other_of(touch)
    anchor.next = carry.first_anchor[touch.a]
    anchor.partner = -1
    anchor.gap = touch.gap
    anchor.point = to_body * (grip.point - wp.transform_get_translation(pose))
    anchor.normal = to_body * touch.normal
    anchor.slip = to_body * (grip.slip - belt_of(given, touch) * given.h)
    anchor.impulse = to_body * impulse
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
    share = contacts_read(work) // len(plan.worlds) + 1
    for contact in range(world * share, wp.min((world + 1) * share, contacts_read(work))):
        if work.places[contact] < 0:
            carry.pushes[contact] = Push()

    kept = int(0)
    tally = work.tallies[world]
    for contact in range(tally.touches[0], tally.touches[1]):
        touch = work.touches[contact]
        normal = tally.first_outcome + touch.row
        push = Push()
        if touch.row >= 0:
            push.normal = work.outcomes[normal].impulse
        elif touch.parts == 0:
            push = touch.last  # it sleeps, and bears what it bore
        if touch.row >= 0 and work.grips[contact].share > 0.0:
            tangent = work.grips[contact].tangent
            push.friction = (
                tangent * work.outcomes[normal + 1].impulse
                + wp.cross(touch.normal, tangent) * work.outcomes[normal + 2].impulse
            )
            if given.tuning[0].friction_anchor_beta > 0.0 and _holds(
                plan, given, work, end, world, contact, push.friction
            ):
                _keep(given, carry, work, world, contact, push.friction, kept)
                kept += 1
        carry.pushes[touch.contact] = push
