"""A contact's rows: its normal, and where it bears an anchor, friction, rolling and spin.

    normal      φ = gap     b = βφ/h overlapping, else φ/h       λ ≥ -A·h, for an adhesion A
    friction    φ = slip    b = β_anchor·φ/h - the belt's speed  |λ| ≤ μ·share·load, as a pair
    rolling                 b = 0                                |λ| ≤ μ_rolling·load, as a pair
    spin                    b = 0                                |λ| ≤ μ_spin·load

The load is the sum of λ + A·h over the patch's normal rows. An articulation's contact with a
torsional patch radius r has |λ| ≤ r·(μ·load - its sliding impulse) for its spin instead.
"""

import warp as wp

from steelviz_solver.contacts.touches import combine
from steelviz_solver.data.carry import Carry
from steelviz_solver.data.given import Given
from steelviz_solver.data.plan import Plan
from steelviz_solver.data.work import ARTICULATION, Form, Law, Touch, Work
from steelviz_solver.report import RowKind
from steelviz_solver.rows.row import (
    append,
    between,
    claim,
    entry_of,
    is_active,
    new_row,
    new_source,
)
from steelviz_solver.spatial import inlined, perpendicular, velocity_at


@inlined
def _rebound(given: Given, work: Work, touch: Touch) -> float:
    """e times the closing speed at the start of the step, so that this step's forces add none."""
    tuning = given.tuning[0]
    restitution = combine(
        tuning.restitution_combine,
        wp.clamp(given.cache.shape_material_restitution[touch.shape_a], 0.0, 1.0),
        wp.clamp(given.cache.shape_material_restitution[touch.shape_b], 0.0, 1.0),
    )
    if restitution == 0.0 or not tuning.enable_restitution:
        return 0.0
    a = work.motions[touch.a]
    velocity = velocity_at(a.twist, touch.point_a - a.centre)
    if touch.b >= 0:
        b = work.motions[touch.b]
        velocity -= velocity_at(b.twist, touch.point_b - b.centre)
    closing = -wp.dot(velocity, touch.normal)
    return wp.where(closing > tuning.restitution_velocity_threshold, restitution * closing, 0.0)


@inlined
def _most_push(given: Given, body: int) -> float:
    if body < 0:
        return wp.inf
    cap = given.steel.rigid_body_max_depenetration_velocity[body]
    return wp.where(cap > 0.0, cap, wp.inf)


@inlined
def _warmth(given: Given) -> float:
    tuning = given.tuning[0]
    return wp.where(tuning.contact_warmstart, tuning.contact_warmstart_decay, 0.0)


@inlined
def _add_normal(given: Given, work: Work, world: int, contact: int, touch: Touch) -> int:
    tuning = given.tuning[0]
    blank = new_source(RowKind.CONTACT, contact, 0, touch.gap)
    source = between(
        blank, Form.FORCE, touch.a, touch.b, touch.point_a, touch.point_b, touch.normal
    )
    if tuning.contact_shared_anchor:
        source.point_a = 0.5 * (touch.point_a + touch.point_b)
        source.point_b = source.point_a
    source.rebound = _rebound(given, work, touch)
    source.correction = tuning.contact_speculative_scale * touch.gap / given.h
    if touch.gap <= 0.0:
        most = wp.min(_most_push(given, touch.a), _most_push(given, touch.b))
        source.correction = wp.max(tuning.baumgarte * touch.gap / given.h, -most)

    adhesion = given.steel.adhesion[touch.shape_a] + given.steel.adhesion[touch.shape_b]
    row = new_row(Law.BOX, -wp.max(adhesion, 0.0) * given.h, wp.inf)
    row.impulse = wp.max(_warmth(given) * touch.last.normal, row.lower)
    index = append(work, world, source, row, True)

    seed = work.grips[contact].seed
    ring = work.grips[seed].first_row
    if ring < 0:
        work.grips[seed].first_row = index
        work.rows[world, index].patch = index
    else:
        work.rows[world, index].patch = work.rows[world, ring].patch
        work.rows[world, ring].patch = index
    return index


@inlined
def _add_friction(given: Given, work: Work, world: int, contact: int, touch: Touch) -> None:
    tuning = given.tuning[0]
    grip = work.grips[contact]
    point_a = touch.point_a
    point_b = touch.point_b
    if tuning.friction_anchor_beta > 0.0:
        point_a = grip.point
        point_b = grip.point
    elif tuning.contact_shared_anchor or tuning.contact_friction_shared_anchor:
        point_a = 0.5 * (touch.point_a + touch.point_b)
        point_b = wp.vec3(point_a)
    tangent = perpendicular(touch.normal)
    for part in range(2):
        blank = new_source(RowKind.FRICTION, contact, part, wp.dot(grip.slip, tangent))
        source = between(blank, Form.FORCE, touch.a, touch.b, point_a, point_b, tangent)
        source.target = -wp.dot(touch.belt, tangent)
        source.correction = tuning.friction_anchor_beta * source.error / given.h
        row = new_row(wp.where(part == 0, Law.DISK, Law.RIM), 0.0, touch.mu[0] * grip.share)
        row.patch = touch.row
        row.impulse = _warmth(given) * wp.dot(grip.impulse, tangent)
        append(work, world, source, row, True)
        tangent = wp.cross(touch.normal, tangent)


@inlined
def _add_turning(
    work: Work, world: int, contact: int, touch: Touch, rolls: bool, spins: bool, radius: float
) -> None:
    across = perpendicular(touch.normal)
    for part in range(wp.where(rolls, 0, 2), wp.where(spins, 3, 2)):
        blank = new_source(RowKind.ROLLING, contact, part, 0.0)
        axis = wp.where(part == 0, across, wp.cross(touch.normal, across))
        row = new_row(wp.where(part == 0, Law.DISK, Law.RIM), 0.0, touch.mu[2])
        if part == 2:
            blank = new_source(RowKind.SPIN, contact, 0, 0.0)
            axis = touch.normal
            row = new_row(Law.SPIN, 0.0, touch.mu[1])
            if radius > 0.0:
                row = new_row(Law.TORSION, radius, radius * touch.mu[0])
        row.patch = touch.row
        source = between(blank, Form.TORQUE, touch.a, touch.b, touch.point_a, touch.point_b, axis)
        append(work, world, source, row, True)


@inlined
def _add_contact(
    plan: Plan, given: Given, carry: Carry, work: Work, world: int, contact: int
) -> None:
    touch = work.touches[contact]
    seed = work.grips[contact].seed
    rubs = work.grips[contact].share > 0.0
    turns = rubs and not work.grips[seed].has_spun  # a patch resists turning once
    radii = given.steel.min_torsional_patch_radius
    radius = wp.max(radii[touch.shape_a], radii[touch.shape_b])
    radius = wp.where(touch.buffer == ARTICULATION, radius, 0.0)
    rolls = turns and touch.mu[2] > 0.0
    spins = turns and wp.max(touch.mu[1], radius) > 0.0
    if turns:
        work.grips[seed].has_spun = True

    count = 1 + 2 * int(rubs) + 2 * int(rolls) + int(spins)
    if not claim(carry, work, world, touch.buffer, count, entry_of(plan, touch.a)):
        work.touches[contact].dropped = (
            (1 << int(RowKind.CONTACT))
            | (int(rubs) << int(RowKind.FRICTION))
            | (int(rolls) << int(RowKind.ROLLING))
            | (int(spins) << int(RowKind.SPIN))
        )
        lost = work.tallies[world].dropped_contact_rows
        lost[touch.buffer] = lost[touch.buffer] + count
        work.tallies[world].dropped_contact_rows = lost
        return
    touch.row = _add_normal(given, work, world, contact, touch)
    work.touches[contact].row = touch.row
    if rubs:
        _add_friction(given, work, world, contact, touch)
    if rolls or spins:
        _add_turning(work, world, contact, touch, rolls, spins, radius)


@inlined
def add_contacts(plan: Plan, given: Given, carry: Carry, work: Work, world: int) -> None:
    """Those on articulations first, then those between free bodies."""
    touches = work.tallies[world].touches
    for buffer in range(len(work.capacity)):
        for index in range(touches[0], touches[1]):
            contact = work.order[index]
            touch = work.touches[contact]
            if touch.buffer == buffer and is_active(plan, given, carry, touch.a):
                _add_contact(plan, given, carry, work, world, contact)
