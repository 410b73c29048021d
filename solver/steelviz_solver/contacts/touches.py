"""Reads Newton's contacts, and gathers them by the world that solves them.

A world's contacts are scattered over Newton's buffer. So each is first linked into its world's
list, each list then gets a range of places, and only then is a contact read, into its place.
"""

import warp as wp

from steelviz_solver.compiling import inlined
from steelviz_solver.contacts.materials import extra_margin, find_pair, friction_of, material_of
from steelviz_solver.data.carry import Carry, Push
from steelviz_solver.data.given import Given
from steelviz_solver.data.plan import Plan
from steelviz_solver.data.work import FOUND, OUTCOMES, ROOM, TOUCHES, Touch, Work

_REDUCTION_OVERFLOW = 2  # in Newton's `contact_counters`


@inlined
def pose_of(poses: wp.array[wp.transform], body: int) -> wp.transform:
    if body < 0:
        return wp.transform_identity()
    return poses[body]


@inlined
def responds(given: Given, body: int) -> bool:
    if body < 0:
        return False
    return given.cache.body_responds[body]


@wp.func
def middle(touch: Touch) -> wp.vec3:
    return 0.5 * (touch.point_a + touch.point_b)


@wp.func
def other_of(touch: Touch) -> int:
    """Body b, or -1 - shape_b for a shape of the world."""
    return wp.where(touch.b >= 0, touch.b, -1 - touch.shape_b)


@wp.func
def is_same_body(other: int, another: int) -> bool:
    """Compare two results of `other_of`. The world's shapes are one body, so flush ones join."""
    return other == another or wp.max(other, another) < 0


@inlined
def belt_of(given: Given, touch: Touch) -> wp.vec3:
    """The velocity of b's surface against a's, in m/s."""
    if not given.contacts.rigid_contact_surface_velocity:
        return wp.vec3()
    velocity = given.contacts.rigid_contact_surface_velocity[touch.contact]
    return wp.where(touch.is_turned, -velocity, velocity)


@inlined
def _last_push(given: Given, carry: Carry, contact: int) -> Push:
    """Contacts are the same until the next collision pass, and matched across one."""
    contacts = given.contacts
    solved = carry.pushes_generation[0]
    last = int(-1)
    if contacts.contact_generation[0] == solved:
        last = contact
    elif (
        contacts.rigid_contact_match_index and contacts.rigid_contact_match_generation[0] == solved
    ):
        last = contacts.rigid_contact_match_index[contact]
    if last < 0 or last >= carry.pushes.shape[0] or carry.pushes_h[0] <= 0.0:
        return Push()
    scale = given.h / carry.pushes_h[0]
    return Push(carry.pushes[last].normal * scale, carry.pushes[last].friction * scale)


@inlined
def _locate(given: Given, work: Work, contact: int) -> Touch:
    contacts = given.contacts
    shape_0 = contacts.rigid_contact_shape0[contact]
    shape_1 = contacts.rigid_contact_shape1[contact]
    body_0 = given.model.shape_body[shape_0]
    body_1 = given.model.shape_body[shape_1]
    normal = contacts.rigid_contact_normal[contact]  # from shape 0 to shape 1
    point_0 = wp.transform_point(
        pose_of(work.poses, body_0), contacts.rigid_contact_point0[contact]
    )
    point_1 = wp.transform_point(
        pose_of(work.poses, body_1), contacts.rigid_contact_point1[contact]
    )
    point_0 += normal * contacts.rigid_contact_margin0[contact]
    point_1 -= normal * contacts.rigid_contact_margin1[contact]

    # The same two bodies always come in the same order, so that their contacts find each other.
    as_given = responds(given, body_0) and (body_0 < body_1 or not responds(given, body_1))
    touch = Touch()
    touch.contact = contact
    touch.row = -1
    touch.is_turned = not as_given
    touch.a = wp.where(as_given, body_0, body_1)
    touch.b = wp.where(as_given, body_1, body_0)
    touch.shape_a = wp.where(as_given, shape_0, shape_1)
    touch.shape_b = wp.where(as_given, shape_1, shape_0)
    touch.point_a = wp.where(as_given, point_0, point_1)
    touch.point_b = wp.where(as_given, point_1, point_0)
    touch.normal = wp.where(as_given, -normal, normal)
    touch.gap = wp.dot(normal, point_1 - point_0)
    touch.acts_midway = given.tuning[0].contact_shared_anchor
    return touch


@inlined
def _solving_world(plan: Plan, given: Given, carry: Carry, work: Work, contact: int) -> int:
    """-1 where none solves it, and one past the last where it would join two."""
    shape_0 = given.contacts.rigid_contact_shape0[contact]
    shape_1 = given.contacts.rigid_contact_shape1[contact]
    if wp.min(shape_0, shape_1) < 0:
        return -1
    gate = given.tuning[0].contact_gap_gate
    if gate < wp.inf and not _locate(given, work, contact).gap <= gate:
        return -1
    body_0 = given.model.shape_body[shape_0]
    body_1 = given.model.shape_body[shape_1]
    a = wp.where(responds(given, body_0), body_0, body_1)
    b = wp.where(responds(given, body_1), body_1, body_0)
    if not responds(given, a):
        return -1
    own = plan.trees[plan.body_tree[a]]
    other = plan.trees[plan.body_tree[b]]
    if own.world == other.world:
        return own.world
    carry.overflow[own.entry] = True
    carry.overflow[other.entry] = True
    return len(plan.worlds)


@inlined
def _usable(work: Work, found: int, room: int) -> int:
    """How many contacts to solve. On a GPU, a full buffer holds those whose threads came first,
    so none is solved, as in Newton's solver."""
    return wp.where(found > room and work.lanes > 1, 0, wp.min(found, room))


@wp.kernel
def link_contacts(plan: Plan, given: Given, carry: Carry, work: Work, threads: int) -> None:
    """Until `gather`, a contact's entry in `places` is the next contact of its world."""
    contacts = given.contacts
    thread = wp.tid()
    room = contacts.rigid_contact_normal.shape[0]
    found = int(0)
    if room > 0:
        found = contacts.contact_counters[0]
    if thread == 0:
        work.counts[FOUND] = found
        work.counts[ROOM] = room
        work.counts[TOUCHES] = 0
        work.counts[OUTCOMES] = 0
        carry.contact_mark[0] = wp.max(carry.contact_mark[0], found)
    if room > 0 and (found > room or contacts.contact_counters[_REDUCTION_OVERFLOW] != 0):
        for entry in range(thread, carry.overflow.shape[0], threads):
            carry.overflow[entry] = True  # the lost contacts could be any world's

    for contact in range(thread, _usable(work, found, room), threads):
        world = _solving_world(plan, given, carry, work, contact)
        work.places[contact] = -1
        if world >= 0:
            work.places[contact] = wp.atomic_exch(work.newest_contact, world, contact)


@wp.func
def _sort(values: wp.array[int], first: int, end: int) -> None:
    """Shell sort. On the CPU the values come sorted, and each pass only reads them."""
    gap = int(1)
    while 9 * gap < end - first:
        gap = 3 * gap + 1
    while gap > 0:
        for index in range(first + gap, end):
            value = values[index]
            hole = int(index)
            while hole - gap >= first and values[hole - gap] > value:
                values[hole] = values[hole - gap]
                hole -= gap
            values[hole] = value
        gap = gap // 3


@wp.kernel
def gather(work: Work) -> None:
    """Place each world's contacts in the order of Newton's buffer, whichever thread came first."""
    world = wp.tid()
    count = int(0)
    contact = work.newest_contact[world]
    while contact >= 0:
        count += 1
        contact = work.places[contact]

    first = wp.atomic_add(work.counts, TOUCHES, count)
    contact = work.newest_contact[world]
    for place in range(first + count - 1, first - 1, -1):
        work.order[place] = contact
        contact = work.places[contact]
    _sort(work.order, first, first + count)
    for place in range(first, first + count):
        work.places[work.order[place]] = place
    work.newest_contact[world] = -1
    if world < len(work.tallies):
        work.tallies[world].touches = wp.vec2i(first, first + count)


@inlined
def contacts_read(work: Work) -> int:
    return _usable(work, work.counts[FOUND], work.counts[ROOM])


@wp.kernel
def read_contacts(plan: Plan, given: Given, carry: Carry, work: Work, threads: int) -> None:
    for contact in range(wp.tid(), contacts_read(work), threads):
        if work.places[contact] < 0:
            continue
        touch = _locate(given, work, contact)
        own = plan.body_tree[touch.a]
        other = int(own)
        if responds(given, touch.b):
            other = plan.body_tree[touch.b]
        work.is_touched[own] = True
        work.is_touched[other] = True
        touch.is_articulated = (plan.trees[own].is_free_body & plan.trees[other].is_free_body) == 0
        touch.crosses_worlds = plan.trees[own].world != plan.trees[other].world
        pair = find_pair(plan, touch.shape_a, touch.shape_b)
        material = material_of(given, touch.shape_a, touch.shape_b, pair)
        touch.mu = friction_of(given, material)
        touch.restitution = material.restitution
        if pair >= 0:
            margin = extra_margin(given, touch.shape_a, touch.shape_b, pair)
            touch.point_a -= 0.5 * margin * touch.normal
            touch.point_b += 0.5 * margin * touch.normal
            touch.gap -= margin
        if carry.pushed[touch.a]:
            touch.last = _last_push(given, carry, contact)
        work.touches[work.places[contact]] = touch
