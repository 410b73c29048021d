"""A contact's rows: its normal, and where it bears an anchor, friction, rolling and spin.

    normal      φ = gap     b = βφ/h overlapping, else φ/h       λ ≥ -A·h, for an adhesion A
    friction    φ = slip    b = β_anchor·φ/h - the belt's speed  |λ| ≤ μ·share·load, as a pair
    rolling                 b = 0                                |λ| ≤ μ_rolling·load, as a pair
    spin                    b = 0                                |λ| ≤ μ_spin·load

The load is the sum of λ + A·h over the patch's normal rows. An articulation's contact with a
torsional patch radius r has |λ| ≤ r·(μ·load - its sliding impulse) for its spin instead.
"""

import warp as wp

from steelviz_solver.compiling import inlined
from steelviz_solver.contacts.touches import belt_of, middle
from steelviz_solver.data.batch import Law, Row
from steelviz_solver.data.carry import Carry
from steelviz_solver.data.given import Given
from steelviz_solver.data.plan import Plan
from steelviz_solver.data.work import ARTICULATION, FREE_BODY, Form, Part, Source, Touch, Work
from steelviz_solver.kinds import RowKind
from steelviz_solver.rows.row import between, claim, entry_of, is_active, new_row, new_source
from steelviz_solver.spatial import velocity_at

_PAIR = 0b11


@wp.func
def has_part(touch: Touch, part: int) -> int:
    return (touch.parts >> part) & 1


@wp.func
def _wanted_rows(touch: Touch) -> int:
    pairs = has_part(touch, Part.FRICTION) + has_part(touch, Part.ROLLING)
    return 1 + 2 * pairs + has_part(touch, Part.SPIN)


@wp.func
def kept_rows(touch: Touch) -> int:
    return wp.where(touch.row >= 0, _wanted_rows(touch), 0)


@inlined
def _torsional_radius(given: Given, touch: Touch) -> float:
    radii = given.steel.min_torsional_patch_radius
    return wp.where(touch.is_articulated, wp.max(radii[touch.shape_a], radii[touch.shape_b]), 0.0)


@inlined
def _add_contact(
    plan: Plan, given: Given, carry: Carry, work: Work, world: int, contact: int, buffer: int
) -> None:
    touch = work.touches[contact]
    seed = work.grips[contact].seed
    touch.parts = 1 << int(Part.NORMAL)
    if work.grips[contact].share > 0.0:
        touch.parts |= _PAIR << int(Part.FRICTION)
        if not work.grips[seed].has_spun:  # a patch resists turning once
            work.grips[seed].has_spun = True
            touch.parts |= wp.where(touch.mu[2] > 0.0, _PAIR << int(Part.ROLLING), 0)
            spins = wp.max(touch.mu[1], _torsional_radius(given, touch)) > 0.0
            touch.parts |= int(spins) << int(Part.SPIN)
    work.touches[contact].parts = touch.parts

    count = _wanted_rows(touch)
    if not claim(carry, work, world, buffer, count, entry_of(plan, touch.a)):
        lost = work.tallies[world].dropped_contact_rows[buffer] + count
        work.tallies[world].dropped_contact_rows[buffer] = lost
        return
    row = work.tallies[world].rows
    work.tallies[world].rows = row + count
    work.touches[contact].row = row
    if work.grips[seed].first_row < 0:
        work.grips[seed].first_row = row


@inlined
def add_contacts(plan: Plan, given: Given, carry: Carry, work: Work, world: int) -> None:
    """Gives each contact its place: those on articulations first, then those of free bodies."""
    touches = work.tallies[world].touches
    for buffer in range(len(work.capacity)):
        for contact in range(touches[0], touches[1]):
            own = wp.where(work.touches[contact].is_articulated, ARTICULATION, FREE_BODY)
            if own == buffer and is_active(plan, given, carry, work.touches[contact].a):
                _add_contact(plan, given, carry, work, world, contact, buffer)


@inlined
def contact_source(work: Work, contact: int, touch: Touch, offset: int) -> Source:
    """Where and along what the row acts that comes `offset` after the contact's normal."""
    blank = new_source(RowKind.CONTACT, touch.contact, 0, touch.gap)
    source = between(
        blank, Form.FORCE, touch.a, touch.b, touch.point_a, touch.point_b, touch.normal
    )
    if touch.acts_midway:
        source.point_a = middle(touch)
        source.point_b = source.point_a
    if offset == Part.NORMAL:
        return source

    source.part = (offset - 1) % 2
    tangent = work.grips[contact].tangent
    source.direction = wp.where(source.part == 0, tangent, wp.cross(touch.normal, tangent))
    if offset < Part.ROLLING:
        source.kind = RowKind.FRICTION
        source.error = wp.dot(work.grips[contact].slip, source.direction)
        if work.grips[contact].has_point:
            source.point_a = work.grips[contact].point
            source.point_b = source.point_a
        return source

    source.kind = RowKind.ROLLING
    source.form = Form.TORQUE
    source.error = 0.0
    if offset == Part.SPIN or has_part(touch, Part.ROLLING) == 0:
        source.kind = RowKind.SPIN
        source.direction = touch.normal
    return source


@inlined
def _rebound(given: Given, work: Work, touch: Touch) -> float:
    """e times the closing speed at the start of the step, so that this step's forces add none."""
    tuning = given.tuning[0]
    restitution = touch.restitution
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
def contact_row(
    given: Given, work: Work, contact: int, touch: Touch, source: wp.ref[Source]
) -> Row:
    """The law and bounds of a `contact_source`, which gets its bias."""
    tuning = given.tuning[0]
    if source.kind == RowKind.CONTACT:
        source.rebound = _rebound(given, work, touch)
        source.correction = tuning.contact_speculative_scale * touch.gap / given.h
        if touch.gap <= 0.0:
            most = wp.min(_most_push(given, touch.a), _most_push(given, touch.b))
            source.correction = wp.max(tuning.baumgarte * touch.gap / given.h, -most)
        adhesion = given.steel.adhesion[touch.shape_a] + given.steel.adhesion[touch.shape_b]
        normal = new_row(Law.BOX, -wp.max(adhesion, 0.0) * given.h, wp.inf)
        normal.impulse = wp.max(_warmth(given) * touch.last.normal, normal.lower)
        return normal

    law = wp.where(source.part == 0, Law.DISK, Law.RIM)
    if source.kind == RowKind.FRICTION:
        source.target = -wp.dot(belt_of(given, touch), source.direction)
        source.correction = tuning.friction_anchor_beta * source.error / given.h
        friction = new_row(law, 0.0, touch.mu[0] * work.grips[contact].share)
        friction.impulse = _warmth(given) * wp.dot(work.grips[contact].impulse, source.direction)
        return friction
    if source.kind == RowKind.ROLLING:
        return new_row(law, 0.0, touch.mu[2])
    radius = _torsional_radius(given, touch)
    if radius > 0.0:
        return new_row(Law.TORSION, radius, radius * touch.mu[0])
    return new_row(Law.SPIN, 0.0, touch.mu[1])
