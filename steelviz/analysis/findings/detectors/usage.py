"""Mistakes in the use of Newton's API. They are found by comparing what goes into the steps."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from steelviz.analysis.findings.detection import (
    Detection,
    Streaks,
    WindowSum,
    first_step,
    peak,
    place_of_dof,
    subjects,
)
from steelviz.analysis.findings.finding import Figure, Severity, amount
from steelviz.analysis.findings.segment import Segment
from steelviz.sim.data.transforms import Array, angle_between, length
from steelviz.sim.state.mutations import Configure, ModelEdit, Notify
from steelviz_solver.data.cache import RENEWED_BY

_MODEL_FLAGS = type(RENEWED_BY["body_com"])  # Newton's, which only `sim` may import
_MOVED = 1e-3  # of a body's size; rounding is far less
_JUMP = 20.0  # times what a step's velocity explains
_TOLD = 0.5  # of the travel: a velocity that explains less is missing
_MOVES = 3  # steps; fewer are a body being put in its place
_STUCK = 10  # steps


def unnotified_edits(segment: Segment) -> Iterator[Detection]:
    """Detect edits of arrays that the solver caches, which came with no notification."""
    unnotified: dict[str, list[Array]] = {}
    for mutation in segment.mutations:
        if isinstance(mutation, ModelEdit) and mutation.array in RENEWED_BY:
            unnotified.setdefault(mutation.array, []).append(mutation.where)
        elif isinstance(mutation, Notify | Configure):
            unnotified = {
                name: at for name, at in unnotified.items() if not mutation.flags & RENEWED_BY[name]
            }
    for name, places in unnotified.items():
        array, where = segment.model[name], np.concatenate(places)
        if segment.before is not None:
            where = where[array.flat[where] != segment.before.model[name].flat[where]]
        if len(where):
            yield _unnotified(segment, name, np.unique(np.unravel_index(where, array.shape)[0]))


def _unnotified(segment: Segment, name: str, entries: Array) -> Detection:
    facts, shapes, entry = (
        segment.facts,
        segment.facts.geometry.shapes,
        int(entries[0]),
    )
    place: dict[str, Any]
    if name.startswith("body_"):
        owner, place = facts.body_name(entry), {"body": entry, "bodies": entries}
    elif name.startswith("shape_"):
        body = int(shapes.body[entry])
        owner, place = f"shape {shapes.label[entry]!r}", {"body": body if body >= 0 else None}
    elif name.endswith("_q"):
        joint = int(np.searchsorted(facts.joints.q_start, entry, side="right")) - 1
        owner = facts.joint_name(joint)
        place = {"joint": joint, "body": int(facts.joints.child[joint])}
    else:
        owner, place = facts.dof_name(entry), place_of_dof(segment, entry)
    flag = _MODEL_FLAGS(1 << RENEWED_BY[name].bit_length() - 1).name  # the narrowest that will do
    return Detection(
        code="edit-not-notified",
        severity=Severity.WARNING,
        score=0.0,
        figure=Figure("entries that the solver has not seen", len(entries)),
        text=f"The model's {name} is edited for {owner} with no notification, so the solver goes "
        f"on with the old value. Call notify_model_changed(ModelFlags.{flag}) after the edit.",
        at=0,
        onset=0,
        **place,
    )


class KinematicVelocity:
    """Detects a kinematic body that is moved without its velocity.

    Contacts take that velocity as written, and never work it out from poses.
    """

    def __init__(self) -> None:
        self._moves: Array | int = 0
        self._travel, self._told, self._untold = WindowSum(), WindowSum(), WindowSum()

    def __call__(self, segment: Segment) -> Iterator[Detection]:
        facts = segment.facts
        (bodies,) = facts.bodies.kinematic.nonzero()
        if not len(bodies):
            return
        radius = facts.length[bodies] / 2.0
        poses, twists = segment.given["body_q"][:, bodies], segment.given["body_qd"][:, bodies]
        travel = _travel(segment.last_given("body_q")[:, bodies], poses, radius)
        told = segment.dt * _speed(twists, radius)
        # Sums, since a controller may write a pose only once a frame, with the right velocity.
        all_travel, all_told = self._travel(segment, travel), self._told(segment, told)
        untold = (all_told < _TOLD * all_travel) & (travel > 1e-6 * radius)
        moves = self._moves + np.cumsum(untold, axis=0)
        goes_on = self._untold(segment, untold) > 0
        self._moves = moves[-1] * goes_on if segment.ends_window else moves[-1]
        faulty = untold & (moves >= _MOVES)
        if not faulty.any():
            return
        touched = np.zeros((segment.count, len(facts.parent)), dtype=np.bool_)
        touched[segment.rows.at[:, None], segment.rows.bodies] = True
        matters = faulty & touched[:, bodies]
        at, i = peak(travel * (matters if matters.any() else faulty))
        speed, written = (each[i] / segment.window_seconds for each in (all_travel, all_told))
        yield Detection(
            code="kinematic-no-velocity",
            severity=Severity.WARNING if matters.any() else Severity.INFO,
            score=float(speed),
            figure=Figure("speed that the solver is not told of", float(speed - written), "m/s"),
            text=f"The kinematic body {facts.body_name(bodies[i])} is moved without its "
            f"velocity: its pose travels at {amount(speed, 'm/s')}, and it is given "
            f"{amount(written, 'm/s')}. Contacts read that velocity, so the body sinks into what "
            "it should push, and drags nothing along. Write joint_qd with joint_q.",
            at=at,
            onset=first_step(untold),
            body=int(bodies[i]),
            bodies=bodies[subjects(faulty)],
        )


def pose_only_in_body_q(segment: Segment) -> Iterator[Detection]:
    """Detect a pose that differs from the last step's, while the joints above it are unchanged."""
    if segment.is_undisturbed:
        return
    facts, joints = segment.facts, segment.facts.joints
    radius = facts.length[:-1] / 2.0
    written = _travel(segment.last_solved("body_q"), segment.given["body_q"], radius)
    if segment.before is None and not segment.settings["velocity_iterations"]:
        # With no step before it, such a pose shows as a jump that the velocity does not explain.
        jump = _travel(segment.given["body_q"][0], segment.solved["body_q"][0], radius)
        speed = _speed(segment.solved["body_qd"][0], radius)
        written[0] = jump * (jump > _JUMP * speed * segment.dt + _JUMP * _MOVED * radius)
    if not written.any():
        return
    coord_tree = np.repeat(facts.tree[joints.child], np.diff(joints.q_start))
    at, coord = np.nonzero(segment.given["joint_q"] != segment.last_solved("joint_q"))
    rewritten = np.zeros((segment.count, len(facts.tree)), dtype=np.bool_)
    rewritten[at, coord_tree[coord]] = True
    lost = (written > _MOVED * facts.size[:-1]) & (facts.bodies.joint >= 0)
    lost &= ~rewritten[:, facts.tree[:-1]]
    if lost.any():
        step, body = peak(written * lost)
        figure = Figure("lost move", 1000.0 * float(written[step, body]), "mm")
        yield Detection(
            code="pose-in-body-q",
            severity=Severity.WARNING,
            score=figure.value,
            figure=figure,
            text=f"The pose of {facts.body_name(body)} is written only to body_q, {figure} from "
            "where its joint has it. The solver's state is joint_q, and the step overwrites "
            "body_q. Write joint_q, and call eval_fk.",
            at=step,
            onset=first_step(lost),
            body=body,
            bodies=subjects(lost),
        )


class StuckState:
    """Detects steps that all start from the same state, so that their results are thrown away."""

    def __init__(self) -> None:
        self._streaks = Streaks()

    def __call__(self, segment: Segment) -> Iterator[Detection]:
        if segment.is_undisturbed:
            self._streaks = Streaks()
            return
        facts = segment.facts
        coords = np.repeat(facts.responds[facts.joints.child], np.diff(facts.joints.q_start))
        given, solved = segment.given, segment.solved
        same = (given["joint_q"] == segment.last_given("joint_q"))[:, coords].all(axis=1)
        same &= (given["joint_qd"] == segment.last_given("joint_qd"))[:, facts.dof_is_free].all(1)
        undone = (given["joint_q"] != segment.last_solved("joint_q"))[:, coords].any(axis=1)
        streak = self._streaks((same & undone)[:, None])[:, 0]
        at = int(streak.argmax())
        if streak[at] >= _STUCK:
            moved = _travel(given["body_q"][at], solved["body_q"][at], facts.length[:-1] / 2.0)
            yield Detection(
                code="state-stuck",
                severity=Severity.WARNING,
                score=int(streak[at]),
                figure=Figure("steps taken from one state", int(streak[at]) + 1),
                text=f"The state never advances: {streak[at] + 1} steps on end start from the same "
                "joint_q and joint_qd, and their results are thrown away. Swap state_in and "
                "state_out after each step.",
                at=at,
                onset=at - int(streak[at]),
                body=int((moved * facts.responds[:-1]).argmax()),
            )


def _travel(start: Array, end: Array, radius: Array) -> Array:
    """Return the farthest that the surface of each body moves between two poses."""
    turn = angle_between(start[..., 3:], end[..., 3:])
    travel: Array = length(end[..., :3] - start[..., :3]) + radius * turn
    return travel


def _speed(twists: Array, radius: Array) -> Array:
    speed: Array = length(twists[..., :3]) + radius * length(twists[..., 3:])
    return speed
