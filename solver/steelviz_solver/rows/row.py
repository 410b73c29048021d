"""What every kind of row is built from: its place in a buffer, its Jacobian and its bounds."""

import warp as wp

from steelviz_solver.compiling import inlined
from steelviz_solver.contacts.touches import responds
from steelviz_solver.data.batch import Law, Row
from steelviz_solver.data.carry import Carry
from steelviz_solver.data.given import Given
from steelviz_solver.data.plan import Plan, body_of
from steelviz_solver.data.work import ARTICULATION, Form, Source, Work
from steelviz_solver.dynamics.predict import is_skipped


@wp.func
def new_source(kind: int, element: int, part: int, error: float) -> Source:
    source = Source()
    source.kind = kind
    source.element = element
    source.part = part
    source.error = error
    source.cfm_weight = 1.0
    return source


@wp.func
def between(
    blank: Source, form: int, a: int, b: int, point_a: wp.vec3, point_b: wp.vec3, direction: wp.vec3
) -> Source:
    source = wp.copy(blank)
    source.form = form
    source.a = a
    source.b = b
    source.point_a = point_a
    source.point_b = point_b
    source.direction = direction
    return source


@wp.func
def wrench_about(source: Source, side: int, centre: wp.vec3) -> wp.spatial_vector:
    """What a unit impulse gives to body a (side 0) or body b (side 1)."""
    direction = wp.where(side == 0, source.direction, -source.direction)
    if source.form == Form.TORQUE:
        return wp.spatial_vector(wp.vec3(), direction)
    lever = wp.where(side == 0, source.point_a, source.point_b) - centre
    return wp.spatial_vector(direction, wp.cross(lever, direction))


@inlined
def dof_source(
    plan: Plan, given: Given, work: Work, kind: int, slot: int, sign: float, error: float
) -> Source:
    """J = sign at one DOF. Its place and direction, the joint's, are only for showing it."""
    link = plan.links[plan.slots[slot].link]
    anchor = wp.transform_get_translation(given.model.joint_X_c[link.joint])
    point = wp.transform_point(work.poses[link.body], anchor)
    k = slot - link.slots[0]
    motion = work.axes[slot].motion * sign
    direction = wp.where(k < link.sliding, wp.spatial_top(motion), wp.spatial_bottom(motion))
    blank = new_source(kind, link.joint, 2 * k + wp.where(sign < 0.0, 1, 0), error)
    source = between(blank, Form.DOF, slot, -1, point, point, direction)
    source.weight = sign
    return source


@inlined
def add_end(work: Work, world: int, source: wp.ref[Source], end: Source) -> None:
    """Add the end a of `end` to a row's Jacobian. A row gets all its ends before the next does."""
    index = work.tallies[world].more_ends
    work.tallies[world].more_ends = index + 1
    work.more_ends[world, index] = end
    work.more_ends[world, index].b = -1
    source.more_ends = wp.vec2i(index - source.more_ends[1] + source.more_ends[0], index + 1)


@wp.func
def end_count(source: Source) -> int:
    return wp.where(source.form == Form.DOF, 1, 2) + source.more_ends[1] - source.more_ends[0]


@inlined
def end_of(work: Work, world: int, source: Source, index: int) -> Source:
    """One of a row's ends, as the end a of a source. That is -1 where it is the world."""
    from_last = end_count(source) - index
    if from_last <= source.more_ends[1] - source.more_ends[0]:
        return work.more_ends[world, source.more_ends[1] - from_last]
    end = wp.copy(source)
    if index == 1:
        end.a = source.b
        end.point_a = source.point_b
        end.direction = -source.direction
    return end


@inlined
def body_at(plan: Plan, end: Source) -> int:
    """The body that the end a moves, or -1."""
    if end.form == Form.DOF:
        return body_of(plan, end.a)
    return end.a


@wp.func
def new_row(law: int, lower: float, upper: float) -> Row:
    row = Row()
    row.law = law
    row.lower = lower
    row.upper = upper
    return row


@inlined
def is_active(plan: Plan, given: Given, carry: Carry, body: int) -> bool:
    """Whether a row may move this body in this step."""
    return responds(given, body) and not is_skipped(given, carry, plan.body_tree[body])


@inlined
def is_active_dof(plan: Plan, given: Given, carry: Carry, slot: int) -> bool:
    if plan.slots[slot].dof < 0:
        return False
    return is_active(plan, given, carry, body_of(plan, slot))


@inlined
def claim(carry: Carry, work: Work, world: int, buffer: int, count: int, entry: int) -> bool:
    """Ask a buffer for `count` rows, all or none. After the first refusal, it refuses all."""
    needed = work.tallies[world].needed[buffer] + count
    work.tallies[world].needed[buffer] = needed
    if count > 0 and needed > work.capacity[buffer]:
        carry.overflow[world] = True
        carry.overflow[entry] = True
        return False
    work.tallies[world].kept[buffer] = work.tallies[world].kept[buffer] + count
    return True


@inlined
def entry_of(plan: Plan, body: int) -> int:
    return plan.trees[plan.body_tree[body]].entry


@inlined
def dof_entry(plan: Plan, slot: int) -> int:
    return entry_of(plan, body_of(plan, slot))


@inlined
def append(work: Work, world: int, source: Source, row: Row, fits: bool) -> None:
    """A row that does not fit is listed, and takes no impulse."""
    index = work.tallies[world].rows
    work.tallies[world].rows = index + 1
    work.sources[world, index] = source
    work.joint_rows[world, index] = row
    if not fits:
        work.sources[world, index].dropped = True
        work.joint_rows[world, index].law = Law.IDLE


@inlined
def add_bound(
    given: Given, carry: Carry, work: Work, world: int, bound: Source, allowance: float, entry: int
) -> None:
    """Add the row that keeps `bound.error` from going below zero, with `allowance` in its bias."""
    source = wp.copy(bound)
    source.target = allowance + wp.max(source.error, 0.0) / given.h
    source.correction = given.tuning[0].baumgarte * wp.min(source.error, 0.0) / given.h
    fits = claim(carry, work, world, ARTICULATION, 1, entry)
    append(work, world, source, new_row(Law.BOX, 0.0, wp.inf), fits)
