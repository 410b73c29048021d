"""Servos that come to rest away from their target.

At rest, a servo with the error e pushes with ke·e. Whatever pushes back with most of that is why
it stays there: a limit, another link of the robot, or a weight.
"""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from steelviz.analysis.findings.detection import (
    Detection,
    Streaks,
    graded,
    place_of_dof,
    place_of_row,
    within_bounds,
)
from steelviz.analysis.findings.drives import drive_forces, servo_axes, target_is_held
from steelviz.analysis.findings.finding import Figure, amount
from steelviz.analysis.findings.levers import (
    RowEfforts,
    axis_inertias,
    force_efforts,
    row_efforts,
)
from steelviz.analysis.findings.remedies import round_up
from steelviz.analysis.findings.segment import Segment
from steelviz.sim.data.transforms import Array
from steelviz.sim.settings.options import Settings
from steelviz_solver import RowKind
from steelviz_solver.kinds import EQUALITIES, OF_CONTACTS

_FAR = math.radians(5.0)  # rad, or lengths of the body that slides
_FAINT = math.radians(2.0)
_CLOSE = 0.01  # the error that a remedy aims at
_SQUAT = math.radians(30.0)  # legs are built to yield, so they may sag further
_RESTS_FOR = 0.25  # s
_STILL = 0.2  # of the error: a joint that stays within this is at rest
_LAST_STEPS = 8  # over which the rows' forces are averaged
_MOST = 0.5  # of the servo's force
_DISTANCE = "distance from the target"
_IN_DEGREES = math.radians(2.0 * math.pi) * 1.001  # no range in radians is wider than this


@dataclass(frozen=True, eq=False)
class _Stall:
    """The servos that rest away from their targets as a segment ends. Arrays are by axis."""

    segment: Segment
    stalled: Array
    error: Array
    force: Array
    steps: Array  # for which each has been away from its target

    def share(self, efforts: Array) -> Array:
        """Return the share of each servo's force that these efforts oppose."""
        return np.where(self.stalled, -efforts / np.where(self.stalled, self.force, 1.0), 0.0)

    def row_share(self, efforts: RowEfforts, among: Array) -> Array:
        seconds = min(self.segment.count, _LAST_STEPS) * self.segment.dt
        impulses = np.bincount(efforts.axis, efforts.impulse * among, len(self.error))
        return self.share(impulses / seconds)

    @cached_property
    def excess(self) -> Array:
        facts = self.segment.facts
        return np.asarray(np.abs(self.error) / facts.axis_scale)

    def worst(self, chosen: Array, serious: Array) -> int:
        return int(np.lexsort((self.excess, chosen & serious, chosen))[-1])

    def figure(self, axis: int) -> Figure:
        facts = self.segment.facts
        travel = facts.dof_travel(facts.axes[axis], abs(float(self.error[axis])))
        return Figure(_DISTANCE, *travel)

    def detection(
        self, code: str, chosen: Array, serious: Array, text: str, remedies: Iterable[Settings]
    ) -> Detection:
        segment, axis = self.segment, self.worst(chosen, serious)
        facts = segment.facts
        return Detection(
            code=code,
            severity=graded(serious[axis], True),
            score=float(self.excess[axis]),
            figure=self.figure(axis),
            text=f"The servo of {facts.dof_name(facts.axes[axis])} {text}",
            at=segment.count - 1,
            onset=segment.count - int(self.steps[axis]),
            bodies=facts.dof_body[facts.axes[chosen & (serious == serious[axis])]],
            remedies=remedies,
            **place_of_dof(segment, facts.axes[axis]),
        )


class StalledServos:
    def __init__(self) -> None:
        self._away = Streaks()
        self._recent: list[Array] = []  # the errors of the last steps

    def __call__(self, segment: Segment) -> Iterator[Detection]:
        facts, is_servo = segment.facts, servo_axes(segment)
        if not np.count_nonzero(is_servo):
            return
        errors, span = drive_forces(segment).error, math.ceil(_RESTS_FOR / segment.dt)
        distance = np.abs(errors)
        steps = self._away((distance > _FAINT * facts.axis_scale) & target_is_held(segment))[-1]
        recent = np.concatenate([*self._recent, errors])[-span:]
        self._recent = [recent]
        last = distance[-1] * is_servo
        axis = int((last / facts.axis_scale).argmax())
        figure = Figure(_DISTANCE, *facts.dof_travel(facts.axes[axis], float(last[axis])))
        for code in ("servo-at-limit", "servo-blocked", "servo-sag"):
            yield within_bounds(code, figure, segment.first)  # the last segment counts
        if not np.count_nonzero(stalled := steps >= span):
            return
        by_axis = recent.T.copy()  # NumPy is quicker along the last axis
        error = by_axis.mean(axis=1, dtype=np.float64)
        stalled &= np.ptp(by_axis, axis=1) < _STILL * np.abs(error)
        if not stalled.any():
            return
        ke, limit = segment.model["joint_target_ke"][facts.axes], drive_forces(segment).limit
        stall = _Stall(segment, stalled, error, (ke * error).clip(-limit, limit), steps)
        rows = segment.rows
        first = rows.from_step(segment.count - _LAST_STEPS)
        late = first + np.flatnonzero(
            OF_CONTACTS.mask(rows.kind[first:]) & (rows.impulse[first:] != 0.0)
        )
        efforts = row_efforts(segment, late)
        pairs = rows.bodies[efforts.row]
        own = facts.tree[pairs[:, 0]] == facts.tree[pairs[:, 1]]

        at_limit = stalled & _is_past_limit(segment, error)
        blocked = ~at_limit & (stall.row_share(efforts, own) > _MOST)
        # Friction alone is a jam, in which nothing stands in the way.
        pushes = own & (rows.kind[efforts.row] == RowKind.CONTACT)
        blocked &= stall.row_share(efforts, pushes) > _MOST / 4.0
        is_free = ~at_limit & ~blocked & (np.abs(ke * error) < limit)
        weight = stall.share(_weights(segment))
        hangs = is_free & (weight > _MOST) & (weight < 1.0 / _MOST)
        on_ground = stall.row_share(
            efforts, ~facts.responds[pairs[:, 0]] | ~facts.responds[pairs[:, 1]]
        )
        stands = is_free & ~hangs & facts.floats[facts.dof_body[facts.axes]] & (on_ground > _MOST)
        if at_limit.any():
            yield _at_limit(stall, at_limit)
        if blocked.any():
            yield _blocked(stall, blocked, efforts, pushes)
        if (hangs | stands).any():
            yield _sagging(stall, hangs, stands)


def _is_past_limit(segment: Segment, error: Array) -> Array:
    """Return which axes are at a limit, with their target beyond it."""
    facts, model = segment.facts, segment.model
    position = segment.given["joint_q"][-1, facts.axis_coords]
    above = model["joint_limit_upper"][facts.axes] - position
    below = position - model["joint_limit_lower"][facts.axes]
    room = np.where(error > 0.0, above, below)
    return np.asarray((room < 0.1 * np.abs(error)) & bool(segment.settings["enable_joint_limits"]))


def _at_limit(stall: _Stall, chosen: Array) -> Detection:
    segment, serious = stall.segment, stall.excess > _FAR
    facts, model = segment.facts, segment.model
    targets = segment.given["joint_target_q"][-1, facts.axis_coords].astype(np.float64)
    ends = np.stack([model["joint_limit_lower"], model["joint_limit_upper"]], axis=1)[facts.axes]
    ends = ends.astype(np.float64)
    misread = facts.dof_turns[facts.axes] & (np.abs(ends).max(axis=1) < _IN_DEGREES)
    misread &= (np.degrees(ends[:, 0]) <= targets) & (targets <= np.degrees(ends[:, 1]))
    remedy: dict[str, float] = {}
    for each in np.flatnonzero(chosen):
        side = int(stall.error[each] > 0.0)
        new = dict(enumerate(np.degrees(ends[each]))) if misread[each] else {side: targets[each]}
        for end, value in new.items():
            name = facts.dof_setting(facts.axes[each], ("limit_lower", "limit_upper")[end])
            remedy[name] = round(float(value), 4)
    axis = stall.worst(chosen, serious)
    dof, limit = facts.axes[axis], ends[axis, int(stall.error[axis] > 0.0)]
    text = (
        f"presses on its limit of {amount(*facts.dof_travel(dof, limit))} with "
        f"{facts.dof_amount(dof, abs(stall.force[axis]), 'N', 'N·m')}, since its target of "
        f"{amount(*facts.dof_travel(dof, targets[axis]))} lies beyond it."
    )
    if misread[axis]:
        text += " The range looks as if it was given in radians and read as degrees."
    return stall.detection("servo-at-limit", chosen, serious, text, [remedy])


def _blocked(stall: _Stall, chosen: Array, efforts: RowEfforts, pushes: Array) -> Detection:
    segment = stall.segment
    facts, rows = segment.facts, segment.rows
    against = -efforts.impulse * np.sign(stall.force[efforts.axis]) * pushes * chosen[efforts.axis]
    blocking = np.flatnonzero(against > 0.0)
    # Fingers are meant to close on each other: there, the other side is pushed or tied on too.
    pushed = np.isin(facts.dof_joint[facts.axes], rows.joint[EQUALITIES.mask(rows.kind)]) | chosen
    first, second = (facts.carries[side] for side in rows.bodies[efforts.row[blocking]].T)
    shared = first * second
    pinches = ((first - shared) @ pushed > 0.0) & ((second - shared) @ pushed > 0.0)
    serious = np.isin(np.arange(len(chosen)), efforts.axis[blocking[~pinches]])
    serious &= stall.excess > _FAR

    axis = stall.worst(chosen, serious)
    row = int(efforts.row[np.argmax(against * (efforts.axis == axis))])
    pairs = np.unique(rows.bodies[efforts.row[blocking]], axis=0)
    text = (
        f"stops {stall.figure(axis)} short of its target, blocked by the robot's own links: "
        f"{facts.pair_name(rows.bodies[row])} press on each other. Either the target is out of "
        "reach, or their colliders are too large."
    )
    remedy: Settings = {facts.filter_setting(pair): False for pair in pairs}
    trees = np.flatnonzero(np.isin(facts.tree[:-1], facts.tree[pairs]))
    solid = np.intersect1d(trees, facts.geometry.shapes.body[facts.collides])
    wider: Settings = {  # another link may be next in the way
        facts.filter_setting(np.array([body, other])): False
        for body in np.unique(pairs)
        for other in solid[(facts.tree[solid] == facts.tree[body]) & (solid != body)]
    }
    seen = stall.detection("servo-blocked", chosen, serious, text, [remedy, wider])
    place = place_of_row(segment, rows, row)
    return replace(seen, at=place["at"], row=place["row"])


def _weights(segment: Segment) -> Array:
    """Return each axis's load: the weight of its links and what they carry, and applied forces."""
    facts, at = segment.facts, segment.count - 1
    forces = segment.packed_model.weight + segment.given["body_f"][at, :, :3]
    bodies = _bearers(segment) if facts.has_loose else np.arange(facts.body_count)
    applied = segment.given["joint_f"][at, facts.axes]
    return np.asarray(force_efforts(segment, at, bodies, forces) + applied)


def _bearers(segment: Segment) -> Array:
    """Return the body that bears each one's weight in the last step.

    A loose object's weight falls on the last link from which all that it touches hangs.
    """
    facts, touches = segment.facts, segment.touches
    pairs = np.unique(touches.bodies[touches.at == segment.count - 1], axis=0)
    pairs = np.vstack([pairs, pairs[:, ::-1]])
    bearers: dict[int, list[int]] = {}
    for load, link in pairs[facts.is_loose[pairs[:, 0]]].tolist():
        chain = [link]
        while chain[-1] >= 0:
            chain.append(int(facts.parent[chain[-1]]))
        bearers[facts.link[load]] = [b for b in bearers.get(facts.link[load], chain) if b in chain]
    bearer = np.full(facts.body_count + 1, -1)
    bearer[list(bearers)] = [chain[0] for chain in bearers.values()]
    return np.where(facts.is_loose[:-1], bearer[facts.link[:-1]], np.arange(facts.body_count))


def _sagging(stall: _Stall, hangs: Array, stands: Array) -> Detection:
    segment, chosen = stall.segment, hangs | stands
    facts, model = segment.facts, segment.model
    serious = stall.excess > np.where(hangs, _FAR, _SQUAT)
    axis = stall.worst(chosen, serious)
    dof = facts.axes[axis]
    gain = facts.dof_amount(dof, model["joint_target_ke"][dof], "N/m", "N·m/rad")
    text = (
        f"sags, and rests {stall.figure(axis)} from its target: a stiffness of {gain} is too low "
        f"a gain for the {facts.dof_amount(dof, abs(stall.force[axis]), 'N', 'N·m')} that "
        f"{'its load' if hangs[axis] else 'the robot'} weighs on it."
    )
    return stall.detection("servo-sag", chosen, serious, text, _stiffer_servos(stall, chosen, axis))


def _stiffer_servos(stall: _Stall, chosen: Array, axis: int) -> Iterator[Settings]:
    segment = stall.segment
    facts, model, inertia = segment.facts, segment.model, axis_inertias(segment, segment.count - 1)

    def stiffer(axes: Array, aim: float) -> Settings:
        remedy = {}
        for each in axes:
            ke, kd = (float(model[f"joint_target_{k}"][facts.axes[each]]) for k in ("ke", "kd"))
            new = round_up(ke * stall.excess[axis if len(axes) > chosen.sum() else each] / aim)
            damping = max(kd * math.sqrt(new / ke), 2.0 * math.sqrt(new * inertia[each]))
            remedy[facts.dof_setting(facts.axes[each], "target_ke")] = new
            remedy[facts.dof_setting(facts.axes[each], "target_kd")] = round_up(damping)
        return remedy

    # Once these joints hold, the arm is in another pose, where others may bear more.
    tree = facts.tree[facts.dof_body[facts.axes]]
    servos = np.isin(tree, tree[chosen]) & servo_axes(segment)
    yield stiffer(np.flatnonzero(chosen), _CLOSE)
    yield stiffer(np.flatnonzero(servos), _CLOSE / 4.0)
