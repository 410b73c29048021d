"""Keeps the rows of several steps on the device, so that the host reads them together.

They are the rows of `readback.read_report`, without a trace and without the idle limits: rigid ones
that are not reached, with no impulse and no residual. Those are nearly half of a robot's rows. A
step that has dropped any row is not described in full, and needs that report.
"""

import ctypes

import numpy as np
import warp as wp

from steelviz_solver.compiling import PLAIN_OPTIONS, inlined
from steelviz_solver.data.plan import Link, Plan, Slot
from steelviz_solver.data.records import Records, field_types, new_records
from steelviz_solver.data.work import EndType, RowCounts, RowOutcome, RowSource, Work
from steelviz_solver.kinds import OF_CONTACTS, PAIRED, RowKind
from steelviz_solver.readback import host_view
from steelviz_solver.report import Rows
from steelviz_solver.rows.contacts import contact_source, kept_rows
from steelviz_solver.rows.row import reported_source

wp.get_module(__name__).options.update(PLAIN_OPTIONS)

ROOM = 128 * 2**20  # bytes
_MOST_STEPS = 64


@wp.struct
class LoggedRow:
    """One entry of each field of `Rows`."""

    kind: int
    world: int
    bodies: wp.vec2i
    joint: int
    contact: int
    part: int
    point: wp.vec3
    direction: wp.vec3
    error: float
    impulse: float
    residual: float
    axis_share: float
    surface_speed: float
    angular: bool
    soft: bool


@wp.struct
class LogArrays:
    steps: wp.array[int]  # (1,) that it holds
    ends: wp.array[int]  # (most,) of each step's rows
    starts: wp.array[int]  # (worlds,) of the last step's rows
    idle: wp.array[int]  # (worlds,) the last step's idle limits
    rows: wp.array[LoggedRow]
    is_of_contact: wp.array[bool]  # by kind
    is_paired: wp.array[bool]


class RowLog:
    """Logs up to `most` steps. Only where that is 1 can their rows fail to fit."""

    def __init__(self, plan: Plan, work: Work) -> None:
        self._work, self._plan, device = work, plan, work.row_counts.device
        room = ROOM // wp.types.type_size_in_bytes(LoggedRow)
        self.most = min(max(room // max(len(work.outcomes), 1), 1), _MOST_STEPS)
        kinds = np.arange(max(RowKind) + 1)
        self._log = log = LogArrays()
        log.steps = wp.zeros(1, dtype=int, device=device)
        log.ends = wp.zeros(self.most, dtype=int, device=device)
        log.starts = wp.zeros(len(work.row_counts), dtype=int, device=device)
        log.idle = wp.zeros(len(work.row_counts), dtype=int, device=device)
        self._room = min(self.most * len(work.outcomes), room)
        log.rows = wp.empty(self._room, dtype=LoggedRow, device=device)
        log.is_of_contact = wp.array(OF_CONTACTS.mask(kinds), dtype=bool, device=device)
        log.is_paired = wp.array(PAIRED.mask(kinds), dtype=bool, device=device)

    def clear(self) -> None:
        if self._log.steps.device.is_cpu:  # several times as quick as `zero_`
            ctypes.c_int.from_address(self._log.steps.ptr).value = 0
        else:
            self._log.steps.zero_()

    def append(self) -> None:
        """Add the rows of the step that was just solved. It can be captured."""
        work, log, device = self._work, self._log, self._log.steps.device
        wp.launch(_count_idle, len(work.row_counts), [work, log], device=device)
        wp.launch(_place_worlds, 1, [work.row_counts, log], device=device)
        threads = len(work.row_counts) * work.lanes
        wp.launch(
            _append_rows, threads, [self._plan.slots, self._plan.links, work, log], device=device
        )

    def read(self, steps: int) -> tuple[Records, list[int]] | None:
        """Return the first steps' rows end to end, and where each step's end, in two reads.

        On a CPU the rows are the log's own memory, so they last only until the next step.
        """
        ends = host_view(self._log.ends, steps).tolist()
        if ends[-1] > self._room:
            return None
        return host_view(self._log.rows, ends[-1]), ends


def as_rows(records: Records) -> Rows:
    """Return logged rows as views of their fields."""
    untraced = np.zeros((len(records), 0), np.float32)
    columns = {name: records[name] for name in field_types(LoggedRow)}
    return Rows(impulses=untraced, residuals=untraced, **columns)


def as_records(rows: Rows) -> Records:
    """Return the rows of any report, each as a `LoggedRow`."""
    columns = {name: getattr(rows, name) for name in field_types(LoggedRow) if len(rows)}
    return new_records(LoggedRow, len(rows), **columns)


def as_logged(rows: Rows) -> Records:
    """Return those of a report's rows that a log would have."""
    is_idle = (rows.kind == RowKind.LIMIT) & (rows.error > 0.0) & ~rows.soft
    is_idle &= (rows.impulse == 0.0) & (rows.residual == 0.0)
    return as_records(rows).compress(~is_idle)


@inlined
def _is_idle(work: Work, world: int, index: int) -> bool:
    listed = work.joint_rows[world, index]
    if listed.kind != RowKind.LIMIT or not listed.error > 0.0:
        return False
    outcome = work.outcomes[work.row_counts[world].first_outcome + index]
    return outcome.impulse == 0.0 and outcome.residual == 0.0 and not outcome.is_soft


@wp.kernel
def _count_idle(work: Work, log: LogArrays) -> None:
    world = wp.tid()
    idle = int(0)
    for index in range(work.row_counts[world].clamps[0]):
        idle += wp.where(_is_idle(work, world, index), 1, 0)
    log.idle[world] = idle


@wp.kernel
def _place_worlds(row_counts: wp.array[RowCounts], log: LogArrays) -> None:
    """Give each world its range. That of `first_outcome` depends on which thread came first."""
    step = log.steps[0]
    end = int(0)
    if step > 0:
        end = log.ends[step - 1]
    for world in range(row_counts.shape[0]):
        log.starts[world] = end
        end += row_counts[world].rows - log.idle[world]
    log.ends[step] = end
    log.steps[0] = step + 1


@inlined
def _described(
    slots: wp.array[Slot],
    links: wp.array[Link],
    log: LogArrays,
    source: RowSource,
    outcome: RowOutcome,
    world: int,
) -> LoggedRow:
    row = LoggedRow()
    row.kind = source.kind
    row.world = world
    row.bodies = wp.vec2i(source.a, source.b)
    row.angular = source.form == EndType.TORQUE
    if source.form == EndType.DOF:
        link = links[slots[source.a].link]
        row.bodies = wp.vec2i(link.body, link.parent)
        row.angular = source.a - link.slots[0] >= link.sliding
    row.joint = wp.where(log.is_of_contact[source.kind], -1, source.element)
    row.contact = wp.where(log.is_of_contact[source.kind], source.element, -1)
    row.part = source.part
    row.point = 0.5 * (source.point_a + source.point_b)
    row.direction = source.direction
    row.error = source.error
    row.impulse = outcome.impulse
    row.residual = outcome.residual
    row.soft = outcome.is_soft
    row.axis_share = 1.0
    if source.kind == RowKind.FRICTION:
        row.surface_speed = outcome.correction - outcome.bias
    if log.is_paired[source.kind] and source.weight > 0.0:  # its ellipse was scaled to a disk
        row.axis_share = source.weight
        row.direction = row.direction / source.weight
        row.error = row.error / source.weight
        row.impulse = row.impulse * source.weight
        row.surface_speed = row.surface_speed / source.weight
    return row


@wp.kernel
def _append_rows(slots: wp.array[Slot], links: wp.array[Link], work: Work, log: LogArrays) -> None:
    """Write each world's joint rows, then its contact rows, and its speed limits last."""
    world = wp.tid() // work.lanes
    lane = wp.tid() % work.lanes
    counts = work.row_counts[world]
    start = log.starts[world]
    if start + counts.rows - log.idle[world] > log.rows.shape[0]:
        return
    for index in range(counts.clamps[1]):
        if index < counts.clamps[0] and _is_idle(work, world, index):
            start -= 1  # all later rows move up
        elif work.lanes == 1 or index % work.lanes == lane:
            later = wp.where(index < counts.clamps[0], 0, counts.rows - counts.clamps[1])
            outcome = work.outcomes[counts.first_outcome + index]
            source = reported_source(work, world, index)
            log.rows[start + index + later] = _described(slots, links, log, source, outcome, world)

    clamps = counts.clamps[1] - counts.clamps[0]
    for contact_index in range(counts.contacts[0] + lane, counts.contacts[1], work.lanes):
        contact = work.contacts[contact_index]
        for offset in range(kept_rows(contact)):
            row = contact.row + offset
            outcome = work.outcomes[counts.first_outcome + row]
            source = contact_source(work, contact_index, contact, offset)
            log.rows[start + row - clamps] = _described(slots, links, log, source, outcome, world)
