"""Reads Newton's contacts, and gathers them by the world that solves them.

A world's contacts are scattered over Newton's buffer. So each is first linked into its world's
list, each list then gets a range of places, and only then is a contact read, into its place.
"""

from enum import IntEnum

import warp as wp

from steelviz_solver.compiling import inlined, not_inlined
from steelviz_solver.contacts.belts import has_belt
from steelviz_solver.contacts.compliance import has_own_spring, may_be_soft
from steelviz_solver.contacts.ellipse import ellipse_of
from steelviz_solver.contacts.materials import (
    extra_margin,
    find_pair,
    friction_of,
    has_uneven_friction,
    material_of,
    uneven_friction_of,
)
from steelviz_solver.contacts.stiction import sticks
from steelviz_solver.data.carry import Carry, WarmStartImpulse
from steelviz_solver.data.inputs import Inputs
from steelviz_solver.data.plan import Plan
from steelviz_solver.data.prefetch import prefetch, prefetch_one
from steelviz_solver.data.work import FOUND, OUTCOMES, PLACED, ROOM, Contact, Work

_AHEAD = 16  # contacts, which take longer to read than memory does to answer
_REDUCTION_OVERFLOW = 2  # in Newton's `contact_counters`


@inlined
def pose_of(poses: wp.array[wp.transform], body: int) -> wp.transform:
    """Return a body's pose, or the identity for the world."""
    if body < 0:
        return wp.transform_identity()
    return poses[body]


@inlined
def responds(inputs: Inputs, body: int) -> bool:
    """Return whether an impulse on the body moves some DOF."""
    if body < 0:
        return False
    return inputs.cache.body_responds[body]


@wp.func
def middle(contact: Contact) -> wp.vec3:
    """Return the point midway between a contact's two points."""
    return 0.5 * (contact.point_a + contact.point_b)


@wp.func
def other_of(contact: Contact) -> int:
    """Return body b, or -1 - shape_b for a shape of the world."""
    return wp.where(contact.b >= 0, contact.b, -1 - contact.shape_b)


@wp.func
def is_same_body(other: int, another: int) -> bool:
    """Compare two results of `other_of`. The world's shapes are one body, so flush ones join."""
    return other == another or wp.max(other, another) < 0


@inlined
def _last_impulse(inputs: Inputs, carry: Carry, contact: Contact) -> WarmStartImpulse:
    """Return the impulse that the same contact had one step ago, scaled to this step."""
    if not carry.has_impulses[contact.a]:
        return WarmStartImpulse()
    contacts = inputs.contacts
    solved = carry.impulses_generation[0]
    last = int(-1)
    if contacts.contact_generation[0] == solved:
        last = contact.newton_index
    elif (
        contacts.rigid_contact_match_index and contacts.rigid_contact_match_generation[0] == solved
    ):
        last = contacts.rigid_contact_match_index[contact.newton_index]
    if last < 0 or last >= carry.impulses.shape[0] or carry.impulses_h[0] <= 0.0:
        return WarmStartImpulse()
    scale = inputs.h / carry.impulses_h[0]
    return WarmStartImpulse(
        carry.impulses[last].normal * scale, carry.impulses[last].friction * scale
    )


@inlined
def _locate(inputs: Inputs, work: Work, contact_index: int) -> Contact:
    contacts = inputs.contacts
    shape_0 = contacts.rigid_contact_shape0[contact_index]
    shape_1 = contacts.rigid_contact_shape1[contact_index]
    body_0 = inputs.model.shape_body[shape_0]
    body_1 = inputs.model.shape_body[shape_1]
    normal = contacts.rigid_contact_normal[contact_index]  # from shape 0 to shape 1
    point_0 = wp.transform_point(
        pose_of(work.poses, body_0), contacts.rigid_contact_point0[contact_index]
    )
    point_1 = wp.transform_point(
        pose_of(work.poses, body_1), contacts.rigid_contact_point1[contact_index]
    )
    point_0 += normal * contacts.rigid_contact_margin0[contact_index]
    point_1 -= normal * contacts.rigid_contact_margin1[contact_index]

    # The same two bodies always come in the same order, so that their contacts find each other.
    as_given = responds(inputs, body_0) and (body_0 < body_1 or not responds(inputs, body_1))
    contact = Contact()
    contact.newton_index = contact_index
    contact.row = -1
    contact.is_turned = not as_given
    contact.a = wp.where(as_given, body_0, body_1)
    contact.b = wp.where(as_given, body_1, body_0)
    contact.shape_a = wp.where(as_given, shape_0, shape_1)
    contact.shape_b = wp.where(as_given, shape_1, shape_0)
    contact.point_a = wp.where(as_given, point_0, point_1)
    contact.point_b = wp.where(as_given, point_1, point_0)
    contact.normal = wp.where(as_given, -normal, normal)
    contact.gap = wp.dot(normal, point_1 - point_0)
    contact.acts_midway = inputs.tuning[0].contact_shared_anchor
    return contact


@inlined
def _solving_world(plan: Plan, inputs: Inputs, carry: Carry, work: Work, contact_index: int) -> int:
    """Return the world that solves a contact: -1 if none, one past the last if two."""
    shape_0 = inputs.contacts.rigid_contact_shape0[contact_index]
    shape_1 = inputs.contacts.rigid_contact_shape1[contact_index]
    if wp.min(shape_0, shape_1) < 0:
        return -1
    gate = inputs.tuning[0].contact_gap_gate
    if gate < wp.inf and not _locate(inputs, work, contact_index).gap <= gate:
        return -1
    body_0 = inputs.model.shape_body[shape_0]
    body_1 = inputs.model.shape_body[shape_1]
    a = wp.where(responds(inputs, body_0), body_0, body_1)
    b = wp.where(responds(inputs, body_1), body_1, body_0)
    if not responds(inputs, a):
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
    """Return how many contacts to solve.

    On a GPU, a full buffer holds those whose threads came first. So none is solved, as in Newton.
    """
    return wp.where(found > room and work.lanes > 1, 0, wp.min(found, room))


@inlined
def _link(plan: Plan, inputs: Inputs, carry: Carry, work: Work, thread: int, threads: int) -> None:
    """Link each contact into its world's list. For now, `places` holds the next in it."""
    contacts = inputs.contacts
    room = contacts.rigid_contact_normal.shape[0]
    found = int(0)
    if room > 0:
        found = contacts.contact_counters[0]
    if thread == 0:
        work.counts[FOUND] = found
        work.counts[ROOM] = room
        work.counts[PLACED] = 0
        work.counts[OUTCOMES] = 0
        carry.most_contacts[0] = wp.max(carry.most_contacts[0], found)
    if room > 0 and (found > room or contacts.contact_counters[_REDUCTION_OVERFLOW] != 0):
        for entry in range(thread, carry.overflow.shape[0], threads):
            carry.overflow[entry] = True  # the lost contacts could be any world's

    for contact_index in range(thread, _usable(work, found, room), threads):
        world = _solving_world(plan, inputs, carry, work, contact_index)
        work.places[contact_index] = -1
        if world >= 0:
            work.places[contact_index] = wp.atomic_exch(work.newest_contact, world, contact_index)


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


@inlined
def _place(work: Work, world: int) -> None:
    """Place a world's contacts in the order of Newton's buffer, whichever thread came first."""
    count = int(0)
    contact_index = work.newest_contact[world]
    while contact_index >= 0:
        count += 1
        contact_index = work.places[contact_index]

    first = wp.atomic_add(work.counts, PLACED, count)
    contact_index = work.newest_contact[world]
    for place in range(first + count - 1, first - 1, -1):
        work.order[place] = contact_index
        contact_index = work.places[contact_index]
    _sort(work.order, first, first + count)
    for place in range(first, first + count):
        work.places[work.order[place]] = place
    work.newest_contact[world] = -1
    if world < len(work.row_counts):
        work.row_counts[world].contacts = wp.vec2i(first, first + count)


@inlined
def contacts_read(work: Work) -> int:
    """Return how many of Newton's contacts this step has read."""
    return _usable(work, work.counts[FOUND], work.counts[ROOM])


@not_inlined
def _apply_pair(inputs: Inputs, work: Work, place: int) -> None:
    """Give a stored contact the margin of its pair, and any second axis of friction."""
    contact = work.contacts[place]
    margin = extra_margin(inputs, contact.shape_a, contact.shape_b, contact.pair)
    contact.point_a -= 0.5 * margin * contact.normal
    contact.point_b += 0.5 * margin * contact.normal
    contact.gap -= margin
    material = material_of(inputs, contact.shape_a, contact.shape_b, contact.pair)
    along, across = material.friction, inputs.steel.pair_friction_across[contact.pair]
    contact.ellipses = wp.vec2(ellipse_of(along[0], across[0]), ellipse_of(along[2], across[1]))
    contact.is_elliptic = wp.min(wp.abs(contact.ellipses)) < 1.0
    material.friction = wp.max(along, wp.vec3(across[0], along[1], across[1]))
    contact.mu = friction_of(inputs, material)
    work.contacts[place] = contact


@not_inlined
def _apply_uneven_friction(inputs: Inputs, work: Work, place: int) -> None:
    """Give a stored contact the static friction of its shapes, and any second axis."""
    contact = work.contacts[place]
    a, b = contact.shape_a, contact.shape_b
    friction = uneven_friction_of(inputs, a, b, sticks(inputs, work, contact))
    contact.ellipses = wp.vec2(ellipse_of(friction[0], friction[1]), 1.0)
    contact.is_elliptic = wp.abs(contact.ellipses[0]) < 1.0
    material = material_of(inputs, a, b, -1)
    material.friction = wp.vec3(wp.max(friction), material.friction[1], material.friction[2])
    contact.mu = friction_of(inputs, material)
    work.contacts[place] = contact


@inlined
def _prefetch_ahead(inputs: Inputs, work: Work, place: int) -> None:
    """Ask for a contact's place, and for its entries, which are scattered over Newton's buffer."""
    contact_index = work.order[place]
    prefetch(work.contacts, wp.vec2i(place, place + 1))
    prefetch_one(inputs.contacts.rigid_contact_shape0, contact_index)
    prefetch_one(inputs.contacts.rigid_contact_shape1, contact_index)
    prefetch_one(inputs.contacts.rigid_contact_normal, contact_index)
    prefetch_one(inputs.contacts.rigid_contact_point0, contact_index)
    prefetch_one(inputs.contacts.rigid_contact_point1, contact_index)
    prefetch_one(inputs.contacts.rigid_contact_margin0, contact_index)
    prefetch_one(inputs.contacts.rigid_contact_margin1, contact_index)


@inlined
def _read(plan: Plan, inputs: Inputs, carry: Carry, work: Work, thread: int, threads: int) -> None:
    """Read each of Newton's contacts into its place in `work.contacts`."""
    placed = work.counts[PLACED]
    share = (placed + threads - 1) // threads
    for place in range(thread * share, wp.min((thread + 1) * share, placed)):
        _prefetch_ahead(inputs, work, wp.min(place + _AHEAD, placed - 1))
        contact_index = work.order[place]
        contact = _locate(inputs, work, contact_index)
        own = plan.body_tree[contact.a]
        other = int(own)
        if responds(inputs, contact.b):
            other = plan.body_tree[contact.b]
        work.is_touched[own] = True
        work.is_touched[other] = True
        contact.is_articulated = (
            plan.trees[own].is_free_body & plan.trees[other].is_free_body
        ) == 0
        contact.crosses_worlds = plan.trees[own].world != plan.trees[other].world
        contact.pair = find_pair(plan, contact.shape_a, contact.shape_b)
        material = material_of(inputs, contact.shape_a, contact.shape_b, contact.pair)
        contact.mu = friction_of(inputs, material)
        contact.restitution = material.restitution
        contact.has_belt = has_belt(inputs, contact.shape_a) or has_belt(inputs, contact.shape_b)
        contact.may_be_soft = may_be_soft(inputs, contact)
        if work.last_impulses:
            work.last_impulses[contact_index] = _last_impulse(inputs, carry, contact)
        work.contacts[place] = contact
        if contact.pair >= 0:
            _apply_pair(inputs, work, place)
        elif has_uneven_friction(inputs, contact.shape_a) or has_uneven_friction(
            inputs, contact.shape_b
        ):
            _apply_uneven_friction(inputs, work, place)
        if has_own_spring(inputs, contact):
            weight = inputs.contacts.rigid_contact_friction[contact_index]
            scales = wp.vec3(wp.where(weight > 0.0, weight, 1.0), 1.0, 1.0)
            work.contacts[place].mu = wp.cw_mul(work.contacts[place].mu, scales)


class GatherPass(IntEnum):
    """The bits of a mask. Each pass must end in all threads before the next begins."""

    LINK = 1
    PLACE = 2
    READ = 4
    LINK_AND_PLACE = 3  # a CPU gives these to a single thread
    ALL = 7  # for a single thread, which saves two launches


@wp.kernel
def gather_contacts(
    plan: Plan, inputs: Inputs, carry: Carry, work: Work, passes: int, threads: int
) -> None:
    """Bring Newton's contacts into `work.contacts`, world by world."""
    thread = wp.tid()
    if (passes & GatherPass.LINK) != 0:
        _link(plan, inputs, carry, work, thread, threads)
    if (passes & GatherPass.PLACE) != 0:
        for world in range(thread, work.newest_contact.shape[0], threads):
            _place(work, world)
    if (passes & GatherPass.READ) != 0:
        _read(plan, inputs, carry, work, thread, threads)
