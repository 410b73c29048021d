"""Friction patches: contacts of one body pair that lie in one plane share at most two anchors.

The anchors sit at the ends of the patch's principal axis, and each takes half of its load.
Lengths are judged against the reach of the smaller body, so that no scale is special.
"""

import warp as wp

from steelviz_solver.compiling import inlined
from steelviz_solver.contacts.anchors import ALIGNED, TOUCHING, pair_of, recall, size_of
from steelviz_solver.contacts.touches import belt_of, is_same_body, middle, other_of
from steelviz_solver.data.carry import Carry
from steelviz_solver.data.given import Given
from steelviz_solver.data.plan import Plan
from steelviz_solver.data.work import Grip, Touch, Work
from steelviz_solver.spatial import perpendicular

_COPLANAR = 0.02  # of the size
_END_BAND = 0.05  # of the patch's length
_ROUND = 1e-6  # below this spread of its two moments, a patch has no axis; as in Newton


@inlined
def _adjoin(given: Given, a: int, b: int) -> bool:
    """Two shapes of one body whose bounding spheres meet. A table's legs don't."""
    if a == b:
        return True
    model = given.model
    offset = wp.transform_get_translation(model.shape_transform[a] - model.shape_transform[b])
    return wp.length(offset) <= model.shape_collision_radius[a] + model.shape_collision_radius[b]


@inlined
def _belongs(given: Given, work: Work, touch: Touch, seed: int) -> bool:
    first = work.touches[seed]
    alike = is_same_body(other_of(first), other_of(touch)) and first.mu == touch.mu
    if alike and other_of(first) != other_of(touch):
        alike = belt_of(given, first) == belt_of(given, touch)
    if not alike:
        return False
    size = size_of(given, touch)
    offset = middle(touch) - middle(first)
    if wp.dot(first.normal, touch.normal) < ALIGNED or wp.length_sq(offset) > 4.0 * size * size:
        return False
    if wp.abs(wp.dot(offset, first.normal)) > _COPLANAR * size:
        return False
    member = int(seed)
    while member >= 0:
        near_a = _adjoin(given, touch.shape_a, work.touches[member].shape_a)
        if near_a and _adjoin(given, touch.shape_b, work.touches[member].shape_b):
            return True
        member = work.grips[member].next_member
    return False


@inlined
def _join_patch(given: Given, work: Work, contact: int) -> None:
    touch = work.touches[contact]
    seed = work.first_seed[touch.a]
    while seed >= 0 and not _belongs(given, work, touch, seed):
        seed = work.grips[seed].next_seed
    if seed < 0:
        work.grips[contact].next_seed = work.first_seed[touch.a]
        work.first_seed[touch.a] = contact
        return
    last = int(seed)
    while work.grips[last].next_member >= 0:
        last = work.grips[last].next_member
    work.grips[last].next_member = contact
    work.grips[contact].seed = seed


@wp.func
def _precedes(a: wp.vec3, b: wp.vec3) -> bool:
    if a[0] != b[0]:
        return a[0] < b[0]
    if a[1] != b[1]:
        return a[1] < b[1]
    return a[2] < b[2]


@wp.struct
class Footprint:
    """The members of a patch that can bear an anchor, which must not sit where nothing touches."""

    seed: int
    widest_gap: float  # m


@inlined
def _bearer_from(work: Work, footprint: Footprint, member: int) -> int:
    """The first member, from this one on, that can bear an anchor; or -1."""
    found = int(member)
    while found >= 0 and work.touches[found].gap > footprint.widest_gap:
        found = work.grips[found].next_member
    return found


@inlined
def _next_bearer(work: Work, footprint: Footprint, member: int) -> int:
    return _bearer_from(work, footprint, work.grips[member].next_member)


@inlined
def _footprint(given: Given, work: Work, seed: int) -> Footprint:
    nearest = float(wp.inf)
    member = int(seed)
    while member >= 0:
        nearest = wp.min(nearest, work.touches[member].gap)
        member = work.grips[member].next_member
    touching = wp.max(nearest, 0.0) + TOUCHING * size_of(given, work.touches[seed])
    return Footprint(seed, wp.min(touching, given.tuning[0].contact_friction_gap_max))


@inlined
def _principal_axis(work: Work, footprint: Footprint, origin: wp.vec3) -> wp.vec3:
    """Zero where the footprint is as wide as it is long."""
    normal = work.touches[footprint.seed].normal
    east = work.grips[footprint.seed].tangent
    north = wp.cross(normal, east)
    count = wp.float64(0.0)  # in single precision, rounding alone could give a square an axis
    total = wp.vec2d()
    squares = wp.mat22d()
    member = _bearer_from(work, footprint, footprint.seed)
    while member >= 0:
        offset = middle(work.touches[member]) - origin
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
        if wp.dot(middle(work.touches[member]) - middle(work.touches[best]), axis) > 0.0:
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
        offset = middle(work.touches[member]) - tip
        if wp.dot(offset, back) <= _END_BAND * wp.length_sq(back):
            count += 1.0
            total += offset
        member = _next_bearer(work, footprint, member)
    along = wp.normalize(back)
    return tip + (total - along * wp.dot(total, along)) / count


@inlined
def _place_anchors(given: Given, work: Work, seed: int) -> wp.vec2i:
    """The one or two contacts that bear the patch's anchors; -1 for none."""
    footprint = _footprint(given, work, seed)
    first = _bearer_from(work, footprint, seed)
    if first < 0:
        return wp.vec2i(-1, -1)
    member = int(first)
    while member >= 0:
        if _precedes(middle(work.touches[member]), middle(work.touches[first])):
            first = member
        member = _next_bearer(work, footprint, member)
    start = middle(work.touches[first])

    second = int(-1)
    longest = 1e-4 * size_of(given, work.touches[seed])
    member = _bearer_from(work, footprint, seed)
    while member >= 0:
        distance = wp.length(middle(work.touches[member]) - start)
        if distance > longest:
            longest = distance
            second = member
        member = _next_bearer(work, footprint, member)
    if second < 0:
        work.grips[first].point = start
        work.grips[first].share = 1.0
        return wp.vec2i(first, -1)

    end = middle(work.touches[second])
    axis = _principal_axis(work, footprint, start)
    if wp.length_sq(axis) > 0.0:
        first = _farthest_along(work, footprint, -axis)
        second = _farthest_along(work, footprint, axis)
        span = axis * wp.dot(middle(work.touches[second]) - middle(work.touches[first]), axis)
        start = _end_point(work, footprint, middle(work.touches[first]), span)
        end = _end_point(work, footprint, middle(work.touches[second]), -span)
    work.grips[first].point = start
    work.grips[second].point = end
    work.grips[first].share = 0.5
    work.grips[second].share = 0.5
    work.grips[first].partner = second
    work.grips[second].partner = first
    return wp.vec2i(first, second)


@wp.kernel
def form_patches(plan: Plan, given: Given, carry: Carry, work: Work) -> None:
    """With point friction, each contact is a patch of its own, and its own anchor."""
    world = wp.tid()
    touches = work.tallies[world].touches
    tuning = given.tuning[0]
    anchored = tuning.friction_anchor_beta > 0.0
    links = plan.worlds[world].links
    for link in range(links[0], links[1]):
        work.first_seed[plan.links[link].body] = -1

    for contact in range(touches[0], touches[1]):
        grip = Grip()
        grip.seed = contact
        grip.next_member = -1
        grip.first_row = -1
        grip.partner = -1
        grip.stored = -1
        grip.tangent = perpendicular(work.touches[contact].normal)
        grip.has_point = anchored or tuning.contact_friction_shared_anchor
        if not anchored and work.touches[contact].gap <= tuning.contact_friction_gap_max:
            grip.share = 1.0
            grip.point = middle(work.touches[contact])
            grip.impulse = work.touches[contact].last.friction
        work.grips[contact] = grip
        if anchored:
            _join_patch(given, work, contact)

    for seed in range(touches[0], touches[1]):
        if anchored and work.grips[seed].seed == seed:
            bearers = _place_anchors(given, work, seed)
            pair = pair_of(given, carry, work, work.touches[seed])
            for which in range(int(bearers[0] >= 0) + int(bearers[1] >= 0)):
                recall(given, carry, work, world, bearers[which], pair)
