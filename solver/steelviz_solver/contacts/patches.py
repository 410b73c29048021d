"""Friction patches: contacts of one body pair that lie in one plane share at most two anchors.

The anchors sit at the ends of the patch's principal axis, and each takes half of its load.
Lengths are judged against the reach of the smaller body, so that no scale is special.
"""

import warp as wp

from steelviz_solver.compiling import inlined
from steelviz_solver.contacts.anchors import ALIGNED, TOUCHING, match_anchor, pair_of, size_of
from steelviz_solver.contacts.belts import has_belt, mesh_velocity_of
from steelviz_solver.contacts.ellipse import first_axis
from steelviz_solver.contacts.gather import is_same_body, middle, other_of
from steelviz_solver.data.carry import Carry
from steelviz_solver.data.inputs import Inputs
from steelviz_solver.data.plan import Plan
from steelviz_solver.data.work import Contact, PatchMembership, Work
from steelviz_solver.spatial import perpendicular

_COPLANAR = 0.02  # of the size
_END_BAND = 0.05  # of the patch's length
_ROUND = 1e-6  # below this spread of its two moments, a patch has no axis; as in Newton


@inlined
def _adjoin(inputs: Inputs, a: int, b: int) -> bool:
    """Return whether the bounding spheres of two shapes of one body meet."""
    if a == b:
        return True
    model = inputs.model
    offset = wp.transform_get_translation(model.shape_transform[a] - model.shape_transform[b])
    return wp.length(offset) <= model.shape_collision_radius[a] + model.shape_collision_radius[b]


@inlined
def _share_belt(inputs: Inputs, one: Contact, other: Contact) -> bool:
    """Return whether two contacts of a body pair have the very same moving surfaces."""
    on_a = has_belt(inputs, one.shape_a) or has_belt(inputs, other.shape_a)
    on_b = has_belt(inputs, one.shape_b) or has_belt(inputs, other.shape_b)
    return (one.shape_a == other.shape_a or not on_a) and (one.shape_b == other.shape_b or not on_b)


@inlined
def _belongs(inputs: Inputs, work: Work, contact: Contact, seed: int) -> bool:
    first = work.contacts[seed]
    alike = is_same_body(other_of(first), other_of(contact)) and first.mu == contact.mu
    if alike and other_of(first) != other_of(contact):
        alike = mesh_velocity_of(inputs, first) == mesh_velocity_of(inputs, contact)
    if alike and (first.is_elliptic or contact.is_elliptic):
        alike = first.shape_a == contact.shape_a and first.shape_b == contact.shape_b
    if alike and (first.has_belt or contact.has_belt):
        alike = _share_belt(inputs, first, contact)
    if not alike:
        return False
    size = size_of(inputs, contact)
    offset = middle(contact) - middle(first)
    if wp.dot(first.normal, contact.normal) < ALIGNED or wp.length_sq(offset) > 4.0 * size * size:
        return False
    if wp.abs(wp.dot(offset, first.normal)) > _COPLANAR * size:
        return False
    member = int(seed)
    while member >= 0:
        near_a = _adjoin(inputs, contact.shape_a, work.contacts[member].shape_a)
        if near_a and _adjoin(inputs, contact.shape_b, work.contacts[member].shape_b):
            return True
        member = work.memberships[member].next_member
    return False


@inlined
def _join_patch(inputs: Inputs, work: Work, contact_index: int) -> None:
    contact = work.contacts[contact_index]
    seed = work.first_seed[contact.a]
    while seed >= 0 and not _belongs(inputs, work, contact, seed):
        seed = work.memberships[seed].next_seed
    if seed < 0:
        work.memberships[contact_index].next_seed = work.first_seed[contact.a]
        work.first_seed[contact.a] = contact_index
        return
    last = int(seed)
    while work.memberships[last].next_member >= 0:
        last = work.memberships[last].next_member
    work.memberships[last].next_member = contact_index
    work.memberships[contact_index].seed = seed


@wp.func
def _precedes(a: wp.vec3, b: wp.vec3) -> bool:
    if a[0] != b[0]:
        return a[0] < b[0]
    if a[1] != b[1]:
        return a[1] < b[1]
    return a[2] < b[2]


@wp.struct
class Footprint:
    """Picks the members of a patch that are near enough to touching to bear an anchor."""

    seed: int
    widest_gap: float  # m


@inlined
def _bearer_from(work: Work, footprint: Footprint, member: int) -> int:
    """Return the first member, from this one on, that can bear an anchor, or -1."""
    found = int(member)
    while found >= 0 and work.contacts[found].gap > footprint.widest_gap:
        found = work.memberships[found].next_member
    return found


@inlined
def _next_bearer(work: Work, footprint: Footprint, member: int) -> int:
    return _bearer_from(work, footprint, work.memberships[member].next_member)


@inlined
def _footprint(inputs: Inputs, work: Work, seed: int) -> Footprint:
    nearest = float(wp.inf)
    member = int(seed)
    while member >= 0:
        nearest = wp.min(nearest, work.contacts[member].gap)
        member = work.memberships[member].next_member
    touching = wp.max(nearest, 0.0) + TOUCHING * size_of(inputs, work.contacts[seed])
    return Footprint(seed, wp.min(touching, inputs.tuning[0].contact_friction_gap_max))


@inlined
def _principal_axis(work: Work, footprint: Footprint, origin: wp.vec3) -> wp.vec3:
    """Return the footprint's long axis, or zero where it is as wide as it is long."""
    normal = work.contacts[footprint.seed].normal
    east = work.memberships[footprint.seed].tangent
    north = wp.cross(normal, east)
    count = wp.float64(0.0)  # in single precision, rounding alone could give a square an axis
    total = wp.vec2d()
    squares = wp.mat22d()
    member = _bearer_from(work, footprint, footprint.seed)
    while member >= 0:
        offset = middle(work.contacts[member]) - origin
        flat = wp.vec2d(wp.vec2(wp.dot(offset, east), wp.dot(offset, north)))
        count += wp.float64(1.0)
        total += flat
        squares += wp.outer(flat, flat)
        member = _next_bearer(work, footprint, member)

    moments = wp.mat22(squares - wp.outer(total, total) / count)
    doubled = wp.vec2(moments[0, 0] - moments[1, 1], 2.0 * moments[0, 1])  # at twice the angle
    spread = wp.length(doubled)
    if spread <= _ROUND * wp.trace(moments):
        return wp.vec3()
    if doubled[0] >= 0.0:
        return wp.normalize(east * (spread + doubled[0]) + north * doubled[1])
    return wp.normalize(east * doubled[1] + north * (spread - doubled[0]))


@inlined
def _farthest_along(work: Work, footprint: Footprint, axis: wp.vec3) -> int:
    best = _bearer_from(work, footprint, footprint.seed)
    member = _next_bearer(work, footprint, best)
    while member >= 0:
        if wp.dot(middle(work.contacts[member]) - middle(work.contacts[best]), axis) > 0.0:
            best = member
        member = _next_bearer(work, footprint, member)
    return best


@inlined
def _end_point(work: Work, footprint: Footprint, tip: wp.vec3, back: wp.vec3) -> wp.vec3:
    """The middle of the edge at `tip`; a corner would give a narrow patch a false twist.

    `back` runs along the axis from this end to the other.
    """
    count = float(0.0)
    total = wp.vec3()
    member = _bearer_from(work, footprint, footprint.seed)
    while member >= 0:
        offset = middle(work.contacts[member]) - tip
        if wp.dot(offset, back) <= _END_BAND * wp.length_sq(back):
            count += 1.0
            total += offset
        member = _next_bearer(work, footprint, member)
    along = wp.normalize(back)
    return tip + (total - along * wp.dot(total, along)) / count


@inlined
def _place_anchors(inputs: Inputs, work: Work, seed: int) -> wp.vec2i:
    """Place the patch's anchors, and return the contacts that bear them; -1 for none."""
    footprint = _footprint(inputs, work, seed)
    first = _bearer_from(work, footprint, seed)
    if first < 0:
        return wp.vec2i(-1, -1)
    member = int(first)
    while member >= 0:
        if _precedes(middle(work.contacts[member]), middle(work.contacts[first])):
            first = member
        member = _next_bearer(work, footprint, member)
    start = middle(work.contacts[first])

    second = int(-1)
    longest = 1e-4 * size_of(inputs, work.contacts[seed])
    member = _bearer_from(work, footprint, seed)
    while member >= 0:
        distance = wp.length(middle(work.contacts[member]) - start)
        if distance > longest:
            longest = distance
            second = member
        member = _next_bearer(work, footprint, member)
    if second < 0:
        work.memberships[first].point = start
        work.memberships[first].bears_anchor = True
        return wp.vec2i(first, -1)

    end = middle(work.contacts[second])
    axis = _principal_axis(work, footprint, start)
    if wp.length_sq(axis) > 0.0:
        first = _farthest_along(work, footprint, -axis)
        second = _farthest_along(work, footprint, axis)
        span = axis * wp.dot(middle(work.contacts[second]) - middle(work.contacts[first]), axis)
        start = _end_point(work, footprint, middle(work.contacts[first]), span)
        end = _end_point(work, footprint, middle(work.contacts[second]), -span)
    work.memberships[first].point = start
    work.memberships[second].point = end
    work.memberships[first].bears_anchor = True
    work.memberships[second].bears_anchor = True
    work.memberships[first].partner = second
    work.memberships[second].partner = first
    return wp.vec2i(first, second)


@inlined
def form_patches(plan: Plan, inputs: Inputs, carry: Carry, work: Work, world: int) -> None:
    """Group a world's contacts into patches. With point friction, each is its own patch."""
    contacts = work.row_counts[world].contacts
    tuning = inputs.tuning[0]
    anchored = tuning.friction_anchor_beta > 0.0
    links = plan.worlds[world].links
    for link in range(links[0], links[1]):
        work.first_seed[plan.links[link].body] = -1

    for contact_index in range(contacts[0], contacts[1]):
        membership = PatchMembership()
        membership.seed = contact_index
        membership.next_member = -1
        membership.partner = -1
        membership.stored = -1
        membership.tangent = perpendicular(work.contacts[contact_index].normal)
        if work.contacts[contact_index].is_elliptic:
            membership.tangent = first_axis(inputs, work, contact_index)
        membership.has_point = anchored or tuning.contact_friction_shared_anchor
        if not anchored and work.contacts[contact_index].gap <= tuning.contact_friction_gap_max:
            membership.bears_anchor = True
            membership.point = middle(work.contacts[contact_index])
        work.memberships[contact_index] = membership
        if tuning.contact_warmstart:
            last = work.last_impulses[work.contacts[contact_index].newton_index]
            work.anchor_impulses[contact_index] = wp.where(anchored, wp.vec3(), last.friction)
        if anchored:
            _join_patch(inputs, work, contact_index)

    for seed in range(contacts[0], contacts[1]):
        if anchored and work.memberships[seed].seed == seed:
            bearers = _place_anchors(inputs, work, seed)
            if carry.first_anchor[work.contacts[seed].a] < 0:  # no history to hand on
                continue
            pair = pair_of(inputs, carry, work, work.contacts[seed])
            for which in range(int(bearers[0] >= 0) + int(bearers[1] >= 0)):
                match_anchor(inputs, carry, work, world, bearers[which], pair)
