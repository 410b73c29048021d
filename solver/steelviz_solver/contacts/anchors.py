"""An anchor remembers how far its two bodies have slipped, so that friction can take it back.

Slip grows by the bodies' relative motion at the anchor, read from their poses so that nothing
escapes it: not rounding, and not a pose that was written from outside. An anchor lets go when it
carries no load, or slides at the edge of its disk.
"""

import warp as wp

from steelviz_solver.compiling import inlined
from steelviz_solver.contacts.belts import surface_velocity_of
from steelviz_solver.contacts.ellipse import axis_scales
from steelviz_solver.contacts.gather import contacts_read, is_same_body, other_of
from steelviz_solver.data.carry import Anchor, Carry, WarmStartImpulse
from steelviz_solver.data.inputs import Inputs, State
from steelviz_solver.data.plan import Plan
from steelviz_solver.data.prefetch import prefetch_contacts, prefetch_outcomes
from steelviz_solver.data.work import Contact, Work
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
def size_of(inputs: Inputs, contact: Contact) -> float:
    """Return the reach of the smaller body, in m."""
    size = inputs.cache.body_reach[contact.a]
    if contact.b >= 0:
        size = wp.min(size, inputs.cache.body_reach[contact.b])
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
    """Return the slip at `point`, from the shift and twist that two anchors' slips define."""
    span = partner.point - anchor.point
    sideways = wp.cross(anchor.normal, span)
    twist = wp.dot(partner.slip - anchor.slip, sideways) / wp.max(wp.length_sq(sideways), 1e-20)
    lever = point - 0.5 * (anchor.point + partner.point)
    return 0.5 * (anchor.slip + partner.slip) + twist * wp.cross(anchor.normal, lever)


@wp.struct
class BodyPair:
    """Holds the frame and the relative motion of a patch's two bodies."""

    origin: wp.vec3  # m, of body a
    turn: wp.mat33  # from its frame to the world's
    travel: wp.spatial_vector  # of a against b in the last step, expressed at `origin`
    size: float  # m


@inlined
def pair_of(inputs: Inputs, carry: Carry, work: Work, contact: Contact) -> BodyPair:
    """Work out the `BodyPair` of a contact."""
    origin = wp.transform_get_translation(work.poses[contact.a])
    turn = rotation_matrix(wp.transform_get_rotation(work.poses[contact.a]))
    travel = _travel(carry, work, contact.a, origin) - _travel(carry, work, contact.b, origin)
    return BodyPair(origin, turn, travel, size_of(inputs, contact))


@wp.func
def _continues(old: Anchor, pair: BodyPair, contact: Contact, lever: wp.vec3) -> bool:
    """Whether a new anchor, at `lever` from the origin, is the old one a step on."""
    old_lever = pair.turn * old.point
    opened = wp.dot(velocity_at(pair.travel, old_lever), contact.normal)
    height = wp.dot(old_lever - lever, contact.normal) - 0.5 * opened  # midway between the bodies
    aligned = wp.dot(pair.turn * old.normal, contact.normal) >= ALIGNED
    in_plane = wp.abs(height) <= _SAME_PLANE * pair.size
    # A contact that is aloft must not take the history of one that touches.
    aloft = contact.gap > TOUCHING * pair.size + wp.max(old.gap + opened, 0.0)
    return aligned and in_plane and wp.abs(opened) <= 2.0 * _SAME_PLANE * pair.size and not aloft


@wp.func_native("""
#ifndef __CUDA_ARCH__
    __builtin_prefetch(wp::address(anchors, world, index) + 2);
#endif
""")
def _prefetch_anchors(anchors: wp.array2d[Anchor], world: int, index: int) -> None:
    """Do as `data.prefetch` for the same anchor of the worlds that follow."""


@inlined
def match_anchor(
    inputs: Inputs, carry: Carry, work: Work, world: int, contact_index: int, pair: BodyPair
) -> None:
    """Give a new anchor the history of the nearest old one in its plane."""
    contact = work.contacts[contact_index]
    lever = work.memberships[contact_index].point - pair.origin
    own_point = lever * pair.turn

    found = int(-1)
    nearest = 4.0 * pair.size * pair.size
    index = carry.first_anchor[contact.a]
    while index >= 0:
        old = carry.anchors[world, index]
        _prefetch_anchors(carry.anchors, world, index)
        if is_same_body(old.other, other_of(contact)) and not old.claimed:
            squared = wp.length_sq(old.point - own_point)
            if squared < nearest and _continues(old, pair, contact, lever):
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
    slip -= contact.normal * wp.dot(slip, contact.normal)
    if is_within(slip, _MOST_SLIP * pair.size):
        carry.anchors[world, found].claimed = True
        work.memberships[contact_index].slip = slip
        if work.anchor_impulses and carry.has_impulses[contact.a] and carry.impulses_h[0] > 0.0:
            work.anchor_impulses[contact_index] = (
                pair.turn * anchor.impulse * (inputs.h / carry.impulses_h[0])
            )


@inlined
def _final_velocity(
    plan: Plan, inputs: Inputs, work: Work, end: State, body: int, point: wp.vec3
) -> wp.vec3:
    """Return the velocity, after the step, of the body's point that began at `point`."""
    if body < 0 or plan.body_slot[body] < 0:
        return wp.vec3()
    own_point = into_frame(work.poses[body], point)
    lever = wp.transform_vector(end.body_q[body], own_point - inputs.cache.body_com[body])
    return velocity_at(end.body_qd[body], lever)


@inlined
def _anchor_holds(
    plan: Plan,
    inputs: Inputs,
    work: Work,
    end: State,
    world: int,
    contact_index: int,
    impulse: wp.vec3,
) -> bool:
    """Return whether an anchor bears a load, and does not slide at the edge of its disk."""
    contact = work.contacts[contact_index]
    first = work.row_counts[world].first_outcome + contact.row + 1
    radius = work.outcomes[first].upper
    if radius <= 0.0:
        return False
    on_disk = wp.vec3(work.outcomes[first].impulse, work.outcomes[first + 1].impulse, 0.0)
    if is_within(wp.where(contact.is_elliptic, on_disk, impulse), _SATURATED * radius):
        return True
    point = work.memberships[contact_index].point
    sliding = _final_velocity(plan, inputs, work, end, contact.a, point)
    sliding -= surface_velocity_of(inputs, work, contact, point)
    sliding -= _final_velocity(plan, inputs, work, end, contact.b, point)
    return -wp.dot(sliding, impulse) * inputs.h <= _SLIDING * size_of(inputs, contact) * radius


@inlined
def _store_anchor(
    inputs: Inputs,
    carry: Carry,
    work: Work,
    world: int,
    contact_index: int,
    impulse: wp.vec3,
    index: int,
) -> None:
    contact = work.contacts[contact_index]
    membership = work.memberships[contact_index]
    pose = work.poses[contact.a]
    to_body = wp.transpose(rotation_matrix(wp.transform_get_rotation(pose)))
    anchor = Anchor()
    anchor.other = other_of(contact)
    anchor.next = carry.first_anchor[contact.a]
    anchor.partner = -1
    anchor.gap = contact.gap
    anchor.point = to_body * (membership.point - wp.transform_get_translation(pose))
    anchor.normal = to_body * contact.normal
    belt = surface_velocity_of(inputs, work, contact, membership.point)
    anchor.slip = to_body * (membership.slip - belt * inputs.h)
    anchor.impulse = to_body * impulse
    if membership.partner >= 0 and work.memberships[membership.partner].stored >= 0:
        anchor.partner = work.memberships[membership.partner].stored
        carry.anchors[world, anchor.partner].partner = index
    _prefetch_anchors(carry.anchors, world, index)
    carry.anchors[world, index] = anchor
    carry.first_anchor[contact.a] = index
    work.memberships[contact_index].stored = index


@wp.kernel
def store_impulses(plan: Plan, inputs: Inputs, carry: Carry, work: Work, end: State) -> None:
    """Keep the anchors that held, the contacts' impulses and the poses for the next step."""
    world = wp.tid()
    prefetch_contacts(work, world + 1)
    prefetch_outcomes(work, world + 1, True)
    links = plan.worlds[world].links
    for link in range(links[0], links[1]):
        body = plan.links[link].body
        carry.first_anchor[body] = -1
        carry.has_impulses[body] = True
        carry.poses[body] = work.poses[body]
    if world == 0:
        carry.impulses_h[0] = inputs.h
        carry.impulses_generation[0] = -1
        if inputs.contacts.contact_generation:
            carry.impulses_generation[0] = inputs.contacts.contact_generation[0]
    share = contacts_read(work) // len(plan.worlds) + 1
    for contact_index in range(world * share, wp.min((world + 1) * share, contacts_read(work))):
        if work.places[contact_index] < 0:
            carry.impulses[contact_index] = WarmStartImpulse()

    kept = int(0)
    counts = work.row_counts[world]
    for contact_index in range(counts.contacts[0], counts.contacts[1]):
        contact = work.contacts[contact_index]
        if contact.row < 0:
            borne = WarmStartImpulse()
            if work.last_impulses and int(contact.parts) == 0:  # it sleeps, and bears what it bore
                borne = work.last_impulses[contact.newton_index]
            carry.impulses[contact.newton_index] = borne
            continue
        normal = counts.first_outcome + contact.row
        carry.impulses[contact.newton_index].normal = work.outcomes[normal].impulse
        carry.impulses[contact.newton_index].friction = wp.vec3()
        if work.memberships[contact_index].bears_anchor:
            tangent = work.memberships[contact_index].tangent
            along = float(work.outcomes[normal + 1].impulse)
            across = float(work.outcomes[normal + 2].impulse)
            if contact.is_elliptic:
                scales = axis_scales(contact.ellipses[0])
                along *= scales[0]
                across *= scales[1]
            friction = tangent * along + wp.cross(contact.normal, tangent) * across
            carry.impulses[contact.newton_index].friction = friction
            if inputs.tuning[0].friction_anchor_beta > 0.0 and _anchor_holds(
                plan, inputs, work, end, world, contact_index, friction
            ):
                _store_anchor(inputs, carry, work, world, contact_index, friction, kept)
                kept += 1
