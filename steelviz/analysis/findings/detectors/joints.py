"""Joints that start outside their limits, limits that do nothing, and drives that are too weak."""

from collections.abc import Iterator

import numpy as np

from steelviz.analysis.findings.detection import (
    Detection,
    RecentTime,
    WindowSum,
    first_step,
    graded,
    peak,
    place_of_dof,
    place_of_row,
    subjects,
    within_bounds,
)
from steelviz.analysis.findings.drives import drive_forces
from steelviz.analysis.findings.finding import Figure, Severity, amount
from steelviz.analysis.findings.model_facts import ModelFacts
from steelviz.analysis.findings.remedies import round_up
from steelviz.analysis.findings.segment import Segment, once_for_a_model
from steelviz.analysis.findings.starts import OUTSIDE, starts_mildly
from steelviz.sim.data.transforms import Array
from steelviz.sim.measures.axes import measure_excess
from steelviz.sim.run import Run
from steelviz_solver import RowKind

_NO_LIMIT = 1e9  # Newton writes 1e10 for none
_TOO_FAST = 1.05  # of the velocity limit
_SATURATED_FOR = 0.1  # s
_PRESSING_FOR = 0.25  # s for which a finger counts as pressing, after its last contact


def start_outside_limits(segment: Segment) -> Iterator[Detection]:
    facts = segment.facts
    if not segment.is_start or not len(facts.axes):
        return
    start = segment.given["joint_q"][:1]
    nearest, share = _nearest(segment, start[0]), _beyond_limits(segment, start)
    outside = subjects(share > OUTSIDE)
    serious = (share[0] > OUTSIDE) & ~starts_mildly(segment)[facts.dof_body[facts.axes]]
    soft = segment.rows.soft & (segment.rows.at == 0) & (segment.rows.kind == RowKind.LIMIT)
    is_soft = np.isin(facts.dof_body[facts.axes], segment.rows.bodies[soft, 0])
    axis = int(np.lexsort((share[0], serious))[-1])
    dof, position = facts.axes[axis], start[0, facts.axis_coords[axis]]
    figure = Figure("excess", *facts.dof_travel(dof, abs(position - nearest[axis])))
    outcome = "Its limit row throws it back." if segment.settings["enable_joint_limits"] else ""
    if is_soft[axis]:
        outcome = "Its soft limit draws it back."
    yield Detection(
        code="start-outside-limits",
        severity=graded(serious.any(), len(outside)),
        score=float(share[0, axis]),
        figure=figure,
        text=f"{facts.dof_name(dof)} starts at {amount(*facts.dof_travel(dof, position))}, "
        f"which is {figure} outside its limits. {outcome}",
        at=0,
        onset=0,
        bodies=facts.dof_body[facts.axes[outside]],
        remedies=[
            {
                facts.dof_setting(facts.axes[each], "start"): round(float(nearest[each]), 5)
                for each in outside
            }
        ],
        **place_of_dof(segment, dof),
    )


def start_beyond_distance(segment: Segment) -> Iterator[Detection]:
    """Detect a distance joint that starts outside its limits, which only its rows show."""
    facts, rows = segment.facts, segment.rows
    if not segment.is_start or "distance" not in facts.joints.kind:
        return
    for row in np.flatnonzero((rows.at == 0) & (rows.kind == RowKind.LIMIT)).tolist():
        share = -rows.error[row] / facts.length[rows.bodies[row]].max()
        if facts.joints.kind[rows.joint[row]] == "distance" and share > OUTSIDE:
            figure = Figure("excess", -1000.0 * rows.error[row], "mm")
            yield Detection(
                code="start-outside-limits",
                severity=Severity.WARNING,
                score=float(share),
                figure=figure,
                text=f"The distance {facts.joint_name(rows.joint[row])} starts {figure} outside "
                "its limits. Its limit row throws it back.",
                onset=0,
                **place_of_row(segment, rows, row),
            )


def ignored_limits(segment: Segment) -> Iterator[Detection]:
    facts = segment.facts
    limited = _is_limited(segment)[facts.axes]
    if not np.count_nonzero(limited):
        return
    positions = segment.solved["joint_q"]
    share = _beyond_limits(segment, positions)
    at, axis = peak(share)
    axis = axis if share[at, axis] else int(limited.argmax())
    dof = facts.axes[axis]
    excess = abs(positions[at, facts.axis_coords[axis]] - _nearest(segment, positions[at])[axis])
    figure = Figure("travel past a limit", *facts.dof_travel(dof, excess))
    if segment.settings["enable_joint_limits"]:
        yield within_bounds("limits-ignored", figure, share[at, axis], facts.dof_body[dof])
        return
    passed = share > OUTSIDE
    outcome = f"goes {figure} past its limit" if passed.any() else "has not reached its own yet"
    yield Detection(
        code="limits-ignored",
        severity=Severity.WARNING if passed.any() else Severity.INFO,
        score=float(share[at, axis]),
        figure=figure,
        text="The solver ignores joint limits, as enable_joint_limits is off, and "
        f"{facts.dof_name(dof)} {outcome}.",
        at=at,
        onset=first_step(passed),
        bodies=facts.dof_body[facts.axes[subjects(passed)]],
        remedies=[{"enable_joint_limits": True}],
        **place_of_dof(segment, dof),
    )


def unsupported_limits(segment: Segment) -> Iterator[Detection]:
    """Detect limits on ball joints and loop joints, which get no limit rows."""
    if not segment.is_new_model:
        return
    facts = segment.facts
    rowless = _is_limited(segment) & ~facts.bodies.kinematic[facts.dof_body]
    rowless[facts.axes] = False
    rowless &= np.array(facts.joints.kind)[facts.dof_joint] != "distance"
    if rowless.any():
        joints = np.unique(facts.dof_joint[rowless])
        kind = "closes a loop" if facts.joints.closes_loop[joints[0]] else "is not on fixed axes"
        yield Detection(
            code="limits-unsupported",
            severity=Severity.INFO,
            score=0.0,
            figure=Figure("joints whose limits are ignored", len(joints)),
            text=f"The solver ignores the limits of {facts.joint_name(joints[0])} under any "
            f"options, because that joint {kind}.",
            at=0,
            onset=0,
            bodies=facts.joints.child[joints],
            **place_of_dof(segment, int(rowless.argmax())),
        )


def ignored_speed_limits(segment: Segment) -> Iterator[Detection]:
    facts, axes = segment.facts, segment.facts.axes
    if not len(axes):
        return
    limit = segment.model["joint_velocity_limit"][axes]
    forces = drive_forces(segment)
    share = forces.speed / np.where(limit > 0.0, limit, np.inf)
    at, axis = peak(share)
    if is_broken := share[at, axis] > _TOO_FAST:
        # A file's velocity limit is its motor's, and a limp joint that falls faster does no harm.
        driven = (forces.wanted != 0.0) | (segment.given["joint_f"][:, axes] != 0.0)
        broken = share > _TOO_FAST
        at, axis = peak(share * driven) if (broken & driven).any() else (at, axis)
    dof, speed = axes[axis], float(forces.speed[at, axis])
    figure = Figure("speed", speed, "rad/s" if facts.dof_turns[dof] else "m/s")
    if not is_broken or segment.settings["enable_joint_velocity_limits"]:
        score = float(share[at, axis])
        yield within_bounds("speed-limits-ignored", figure, score, facts.dof_body[dof])
        return
    why = ", as enable_joint_velocity_limits is off" if segment.is_steel else ""
    yield Detection(
        code="speed-limits-ignored",
        severity=graded((broken & driven).any(), True),
        score=float(share[at, axis]),
        figure=figure,
        text=f"The solver ignores velocity limits{why}, and "
        f"{facts.dof_name(dof)} reaches {figure} against a limit of "
        f"{amount(limit[axis], figure.unit)}.",
        at=at,
        onset=first_step(broken),
        bodies=facts.dof_body[axes[subjects(broken)]],
        remedies=[{"enable_joint_velocity_limits": True}],
        **place_of_dof(segment, dof),
    )


class IgnoredFriction:
    def __init__(self) -> None:
        self._speeds = WindowSum()

    def __call__(self, segment: Segment) -> Iterator[Detection]:
        facts, axes = segment.facts, segment.facts.axes
        if segment.settings["enable_joint_friction"] or not len(axes):
            return
        friction = segment.model["joint_friction"][axes]
        travel = self._speeds(segment, drive_forces(segment).speed) * segment.dt
        if not np.count_nonzero(friction):
            return
        moves = (friction > 0.0) & (travel > OUTSIDE * facts.axis_scale)
        axis = int(np.argmax(friction * moves if moves.any() else friction))
        dof = axes[axis]
        figure = Figure("ignored friction", friction[axis], "N·m" if facts.dof_turns[dof] else "N")
        yield Detection(
            code="friction-ignored",
            severity=Severity.WARNING if moves.any() else Severity.INFO,
            score=0.0,
            figure=figure,
            text="The solver ignores dry joint friction, as enable_joint_friction is off, so "
            f"{facts.dof_name(dof)} lacks its {figure}.",
            at=0,
            onset=0,
            bodies=facts.dof_body[axes[friction > 0.0]],
            remedies=[{"enable_joint_friction": True}],
            **place_of_dof(segment, dof),
        )


class Saturation:
    def __init__(self, _run: Run, facts: ModelFacts) -> None:
        self._tally = RecentTime()
        self._seconds: Array | float = 0.0  # that each drive has spent at its limit
        # s; when each last pressed on a free object
        self._pressed = np.full(len(facts.axes), -np.inf)

    def __call__(self, segment: Segment) -> Iterator[Detection]:
        facts, forces = segment.facts, drive_forces(segment)
        # A drive that gives way to the user's drag is not at fault.
        saturated = forces.saturated & (not segment.by_hand)
        lasting, end = self._tally(saturated, segment.dt, _SATURATED_FOR), segment.times[-1]
        if facts.has_loose and len(facts.axes):
            self._pressed[self._squeezes(segment)] = end
        if not np.count_nonzero(saturated):
            return
        self._seconds = seconds = self._seconds + saturated.sum(axis=0) * segment.dt
        squeezing = self._pressed > end - _PRESSING_FOR
        failing = lasting.any(axis=0) & ~squeezing
        axis = int(np.lexsort((seconds, lasting.any(axis=0), failing))[-1])
        at, dof = int(np.argmax(np.abs(forces.wanted[:, axis]))), facts.axes[axis]
        coord = facts.axis_coords[axis]
        lag = abs(segment.given["joint_target_q"][at, coord] - segment.given["joint_q"][at, coord])
        outcome = f"and the joint is {amount(*facts.dof_travel(dof, lag))} from its target"
        if not segment.model["joint_target_ke"][dof]:
            outcome = "and the joint falls short of its target speed"
        if squeezing[axis]:
            outcome = "as it presses on an object"
        figure = Figure("time at the limit", float(seconds[axis]), "s")
        severity = Severity.WARNING if failing.any() else Severity.INFO
        weak = facts.axes[failing]
        limits = segment.model["joint_effort_limit"]
        yield Detection(
            code="drive-saturated",
            severity=severity if lasting.any() else None,
            score=figure.value,
            figure=figure,
            text=f"The drive of {facts.dof_name(dof)} is saturated at its effort limit for "
            f"{figure}: the actuator may give a {'torque' if facts.dof_turns[dof] else 'force'} "
            f"of {facts.dof_amount(dof, forces.limit[axis], 'N', 'N·m')} and asks for "
            f"{facts.dof_amount(dof, abs(forces.wanted[at, axis]), 'N', 'N·m')}, {outcome}.",
            at=at,
            onset=self._tally.onset(lasting),
            bodies=facts.dof_body[weak],
            remedies=(
                {facts.dof_setting(d, "effort_limit"): round_up(times * limits[d]) for d in weak}
                for times in (2.0, 8.0, 64.0)
            ),
            **place_of_dof(segment, dof),
        )

    @staticmethod
    def _squeezes(segment: Segment) -> Array:
        """Return which axes move a link that presses on a free object, as a finger should."""
        facts, pairs = segment.facts, segment.touches.bodies
        pressing = np.zeros(len(facts.parent), dtype=np.bool_)
        links = pairs[facts.is_loose[pairs][:, ::-1]]
        for _ in range(3):  # a finger is a few links long; an arm that carries a load is no finger
            pressing[links] = True
            links = facts.parent[links]
        squeezes: Array = pressing[facts.dof_body[facts.axes]]
        return squeezes


@once_for_a_model
def _is_limited(segment: Segment) -> Array:
    lower, upper = segment.model["joint_limit_lower"], segment.model["joint_limit_upper"]
    limited: Array = (lower > -_NO_LIMIT) | (upper < _NO_LIMIT)
    return limited


def _beyond_limits(segment: Segment, joint_q: Array) -> Array:
    """Return, by step and axis, the distance from the limits over the axis's scale."""
    shares = np.empty((len(joint_q), len(segment.facts.axes)))
    measure_excess(joint_q, segment.packed_model.axes, shares)
    return shares


def _nearest(segment: Segment, joint_q: Array) -> Array:
    """Return each axis's nearest position within its limits."""
    facts, model = segment.facts, segment.model
    above = np.maximum(joint_q[facts.axis_coords], model["joint_limit_lower"][facts.axes])
    return np.asarray(np.minimum(above, model["joint_limit_upper"][facts.axes]))
