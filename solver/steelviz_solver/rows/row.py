"""What every kind of row is built from: its place in a buffer, its Jacobian and its bounds."""

import warp as wp

from steelviz_solver.compiling import inlined
from steelviz_solver.contacts.gather import responds
from steelviz_solver.data.batch import Projection, SweepRow
from steelviz_solver.data.carry import Carry
from steelviz_solver.data.inputs import Inputs
from steelviz_solver.data.plan import Plan, body_of
from steelviz_solver.data.work import ARTICULATION, EndType, JointRow, RowCounts, RowSource, Work
from steelviz_solver.dynamics.predict import is_skipped
from steelviz_solver.kinds import RowKind


@wp.func
def new_source(kind: int, element: int, part: int, error: float) -> RowSource:
    """Start the source of a row of one joint or contact, with no ends yet."""
    source = RowSource()
    source.kind = kind
    source.element = element
    source.part = part
    source.error = error
    source.cfm_weight = 1.0
    return source


@wp.func
def with_ends(
    blank: RowSource,
    form: int,
    a: int,
    b: int,
    point_a: wp.vec3,
    point_b: wp.vec3,
    direction: wp.vec3,
) -> RowSource:
    """Return `blank` with its ends: `direction` on body a, and its opposite on body b."""
    source = wp.copy(blank)
    source.form = form
    source.a = a
    source.b = b
    source.point_a = point_a
    source.point_b = point_b
    source.direction = direction
    return source


@wp.func
def wrench_about(source: RowSource, side: int, centre: wp.vec3) -> wp.spatial_vector:
    """Return the wrench that a unit impulse gives to body a (side 0) or body b (side 1)."""
    direction = wp.where(side == 0, source.direction, -source.direction)
    if source.form == EndType.TORQUE:
        return wp.spatial_vector(wp.vec3(), direction)
    lever = wp.where(side == 0, source.point_a, source.point_b) - centre
    return wp.spatial_vector(direction, wp.cross(lever, direction))


@inlined
def _at_its_joint(work: Work, blank: RowSource) -> RowSource:
    """Give a source on a DOF its point and direction, which are only for display."""
    axis = work.axes[blank.a]
    direction = wp.spatial_bottom(axis.motion)
    if direction == wp.vec3():  # it slides
        direction = wp.spatial_top(axis.motion)
    return with_ends(
        blank, EndType.DOF, blank.a, -1, axis.anchor, axis.anchor, direction * blank.weight
    )


@inlined
def dof_source(
    plan: Plan, work: Work, kind: int, slot: int, sign: float, error: float
) -> RowSource:
    """Return a source with J = sign at one DOF."""
    link = plan.links[plan.slots[slot].link]
    part = 2 * (slot - link.slots[0]) + wp.where(sign < 0.0, 1, 0)
    source = new_source(kind, link.joint, part, error)
    source.a = slot
    source.weight = sign
    return _at_its_joint(work, source)


@wp.func
def opposite(forward: RowSource) -> RowSource:
    """Turn a `dof_source` of the sign +1 into that of -1."""
    source = wp.copy(forward)
    source.part = forward.part + 1
    source.direction = -forward.direction
    source.weight = -forward.weight
    return source


@inlined
def add_end(work: Work, world: int, source: wp.ref[RowSource], end: RowSource) -> None:
    """Add the end a of `end` to a row's Jacobian. A row gets all its ends before the next does."""
    index = work.row_counts[world].more_ends
    if index >= work.more_ends.shape[1]:
        wp.printf("An end of kind %d is lost: some `most_rows` is too small.\n", end.kind)
        return
    work.row_counts[world].more_ends = index + 1
    work.more_ends[world, index] = end
    work.more_ends[world, index].b = -1
    source.more_ends = wp.vec2i(index - source.more_ends[1] + source.more_ends[0], index + 1)


@wp.func
def end_count(source: RowSource) -> int:
    """Return how many ends a row has, of which some may be the world."""
    return wp.where(source.form == EndType.DOF, 1, 2) + source.more_ends[1] - source.more_ends[0]


@inlined
def end_of(work: Work, world: int, source: RowSource, index: int) -> RowSource:
    """Return one of a row's ends as the end a of a source, which is -1 for the world."""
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
def body_at(plan: Plan, end: RowSource) -> int:
    """Return the body that the end a moves, or -1."""
    if end.form == EndType.DOF:
        return body_of(plan, end.a)
    return end.a


@wp.func
def new_row(projection: int, lower: float, upper: float) -> SweepRow:
    """Return a row with this projection and these bounds."""
    row = SweepRow()
    row.projection = projection
    row.lower = lower
    row.upper = upper
    return row


@inlined
def is_active(plan: Plan, inputs: Inputs, carry: Carry, body: int) -> bool:
    """Return whether a row may move this body in this step."""
    return responds(inputs, body) and not is_skipped(inputs, carry, plan.body_tree[body])


@inlined
def is_active_dof(plan: Plan, inputs: Inputs, carry: Carry, slot: int) -> bool:
    """Return whether a row may move this DOF in this step."""
    if plan.slots[slot].dof < 0:
        return False
    return is_active(plan, inputs, carry, body_of(plan, slot))


@inlined
def begin_rows(work: Work, world: int) -> None:
    """Empty a world's list of rows."""
    fresh = RowCounts()
    fresh.contacts = work.row_counts[world].contacts
    work.row_counts[world] = fresh


@inlined
def reserve_rows(carry: Carry, work: Work, world: int, buffer: int, count: int, entry: int) -> bool:
    """Ask a buffer for `count` rows, all or none. After the first refusal, it refuses all."""
    needed = work.row_counts[world].needed[buffer] + count
    work.row_counts[world].needed[buffer] = needed
    if count > 0 and needed > work.capacity[buffer]:
        carry.overflow[world] = True
        carry.overflow[entry] = True
        return False
    work.row_counts[world].kept[buffer] = work.row_counts[world].kept[buffer] + count
    return True


@inlined
def entry_of(plan: Plan, body: int) -> int:
    """Return the entry of a body's world in masks and flags."""
    return plan.trees[plan.body_tree[body]].entry


@inlined
def dof_entry(plan: Plan, slot: int) -> int:
    """Return the entry of a DOF's world in masks and flags."""
    return entry_of(plan, body_of(plan, slot))


@inlined
def append(work: Work, world: int, source: RowSource, row: SweepRow, fits: bool) -> None:
    """List a row. One that does not fit is listed too, and takes no impulse."""
    index = work.row_counts[world].rows
    if index >= work.sources.shape[1]:
        wp.printf("A row of kind %d is lost: some `most_rows` is too small.\n", source.kind)
        return
    work.row_counts[world].rows = index + 1
    is_short = (source.kind == RowKind.LIMIT or source.kind == RowKind.DRIVE) and fits
    is_short = is_short and end_count(source) == 1 and not source.is_soft
    work.joint_rows[world, index] = JointRow(
        wp.where(fits, row.projection, Projection.IDLE),
        row.lower,
        row.upper,
        row.compliance,
        wp.where(is_short, source.a, -1),
        source.kind,
        source.element,
        source.part,
        source.weight,
        source.error,
        source.target,
        source.correction,
        source.cfm_weight,
    )
    if not is_short:
        work.sources[world, index] = source
        work.sources[world, index].dropped = not fits


@inlined
def listed_source(work: Work, world: int, index: int) -> RowSource:
    """Return the source of a listed row. That of a DOF may lack its point and direction."""
    listed = work.joint_rows[world, index]
    if listed.slot < 0:
        return work.sources[world, index]
    source = new_source(listed.kind, listed.element, listed.part, listed.error)
    source.form = EndType.DOF
    source.a = listed.slot
    source.b = -1
    source.weight = listed.weight
    source.target = listed.target
    source.correction = listed.correction
    source.cfm_weight = listed.cfm_weight
    return source


@inlined
def reported_source(work: Work, world: int, index: int) -> RowSource:
    """Do as `listed_source`, with the point and the direction."""
    source = listed_source(work, world, index)
    if work.joint_rows[world, index].slot >= 0:
        source = _at_its_joint(work, source)
    return source


@inlined
def add_bound(
    inputs: Inputs,
    carry: Carry,
    work: Work,
    world: int,
    bound: RowSource,
    allowance: float,
    entry: int,
) -> None:
    """Add the row that keeps `bound.error` from going below zero, with `allowance` in its bias."""
    source = wp.copy(bound)
    source.target = allowance + wp.max(source.error, 0.0) / inputs.h
    source.correction = inputs.tuning[0].baumgarte * wp.min(source.error, 0.0) / inputs.h
    fits = reserve_rows(carry, work, world, ARTICULATION, 1, entry)
    append(work, world, source, new_row(Projection.BOX, 0.0, wp.inf), fits)


@inlined
def list_row(
    plan: Plan, carry: Carry, work: Work, world: int, body: int, source: RowSource, row: SweepRow
) -> None:
    """List a row that moves `body`."""
    fits = reserve_rows(carry, work, world, ARTICULATION, 1, entry_of(plan, body))
    append(work, world, source, row, fits)
