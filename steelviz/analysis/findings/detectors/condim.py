"""Frictions that a shape states, and that its `condim` leaves unused."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from steelviz.analysis.findings.detection import Detection, graded, place_of_row
from steelviz.analysis.findings.finding import Figure
from steelviz.analysis.findings.segment import Segment, once_for_a_model
from steelviz.sim.data.transforms import (
    IDENTITY,
    Array,
    cross,
    dot,
    length,
    to_local,
    with_world,
)
from steelviz_solver import RowKind


class _Friction(NamedTuple):
    name: str
    array: str
    default: float  # in MuJoCo and in Newton, so it says nothing of what the author wants
    row: RowKind
    condim: int
    bit: int  # of newton.ShapeFrictionMode
    unit: str
    verb: str
    far: float  # rad, or sizes of the body


_FRICTIONS = (
    _Friction("sliding", "shape_material_mu", 1.0, RowKind.FRICTION, 3, 1, "", "slides", 1.0),
    _Friction(
        "torsional", "shape_material_mu_torsional", 0.005, RowKind.SPIN, 4, 2, "m", "spins", 6.0
    ),
    _Friction(
        "rolling", "shape_material_mu_rolling", 0.0001, RowKind.ROLLING, 6, 4, "m", "rolls", 6.0
    ),
)


class UnusedFriction:
    """Detects a body that moves against a stated friction, through a contact with no such row.

    Robots' files often state all three for every link, so only a loose body gets a warning.
    A wheel gets a note.
    """

    def __init__(self) -> None:
        self._travel: dict[str, Array | float] = {friction.name: 0.0 for friction in _FRICTIONS}

    def __call__(self, segment: Segment) -> Iterator[Detection]:
        if not segment.by_hand:
            for unused in _unused_frictions(segment):
                yield from self._judge(segment, *unused)

    def _judge(
        self, segment: Segment, friction: _Friction, stated: Array, has_mode: Array, is_off: bool
    ) -> Iterator[Detection]:
        facts, touches, rows = segment.facts, segment.touches, segment.rows
        shapes, mu = facts.geometry.shapes, segment.model[friction.array]
        count = facts.body_count + 1
        states = np.zeros(count, np.bool_)
        states[shapes.body[stated]] = True
        bare = np.flatnonzero(states[touches.bodies[:, 0]] | states[touches.bodies[:, 1]])
        if len(bare) and segment.worst.kinds[friction.row]:
            with_row = rows.bodies[(rows.kind == friction.row) & (rows.impulse != 0.0)]
            bare = bare[
                ~np.isin(facts.pair_codes(touches.bodies[bare]), facts.pair_codes(with_row))
            ]
        if not len(bare):
            return
        at, pairs, normal = touches.at[bare], touches.bodies[bare], touches.normal[bare]
        spins = with_world(segment.solved["body_qd"], 0.0)[at[:, None], pairs, 3:]
        spin, body = spins[:, 0] - spins[:, 1], facts.mover(pairs)
        match friction.row:
            case RowKind.FRICTION:
                speed = length(touches.slip[bare]) / facts.size[body]
            case RowKind.SPIN:
                speed = np.abs(dot(spin, normal))
            case _:
                speed = length(cross(spin, normal))
        speeds = segment.greatest(at, body, speed, count)
        travel = self._travel[friction.name] + speeds.sum(axis=0) * segment.dt
        self._travel[friction.name] = travel
        moving = (travel > friction.far) & speeds.any(axis=0)
        if not moving.any():
            return
        moving &= facts.is_loose | _is_wheel(segment) & (friction.row == RowKind.ROLLING)
        for mover in np.flatnonzero(moving)[
            np.lexsort((-travel[moving], ~facts.is_loose[moving]))
        ].tolist():
            own = np.flatnonzero(body == mover)
            row = int(touches.row[bare[own[speed[own].argmax()]]])
            touching = _shapes_at(segment, row)
            if not stated[touching].any():
                continue
            shape = int(touching[np.argmax(mu[touching] * stated[touching])])
            figure = Figure(f"unused {friction.name} friction", float(mu[shape]), friction.unit)
            reason = f"the condim of its contact is below {friction.condim}"
            if has_mode[shape]:
                reason = "enable_angular_friction is off, though its condim asks for it"
            switch = {"enable_angular_friction": True} if is_off else {}
            movers = np.isin(shapes.body, np.flatnonzero(moving)) & facts.collides
            givers = np.union1d(np.flatnonzero(movers & stated), [shape])
            yield Detection(
                code="friction-unused",
                severity=graded(facts.is_loose[mover], True),
                score=float(travel[mover] / friction.far),
                figure=figure,
                text=f"{facts.body_name(mover)} {friction.verb} on with no {friction.name} "
                f"friction. The shape {shapes.label[shape]!r} states one of {figure}, which goes "
                f"unused because {reason}.",
                onset=int(at[own].min()),
                bodies=np.flatnonzero(moving),
                remedies=[
                    {
                        f"shape:{shapes.label[s]}:condim": friction.condim
                        for s in some
                        if not has_mode[s]
                    }
                    | switch
                    for some in (givers, np.union1d(givers, touching))
                ],
                **place_of_row(segment, rows, row),
            )
            return


@once_for_a_model
def _unused_frictions(segment: Segment) -> list[tuple[_Friction, Array, Array, bool]]:
    """Return each friction that some shapes state in vain, with a mask of those shapes, a mask of
    the shapes whose `condim` asks for it, and whether the solver has it switched off.
    """
    unused = []
    for friction in _FRICTIONS:
        mu = segment.model[friction.array]
        has_mode = segment.model["shape_material_friction_mode"] & friction.bit != 0
        is_off = (
            friction.row != RowKind.FRICTION and not segment.settings["enable_angular_friction"]
        )
        stated = segment.facts.collides & (mu > 0.0) & ~np.isclose(mu, friction.default)
        stated &= ~has_mode | is_off
        if stated.any():
            unused.append((friction, stated, has_mode, is_off))
    return unused


def _is_wheel(segment: Segment) -> Array:
    """(bodies + 1): its link's hinge has gone all the way round."""
    facts = segment.facts
    angles = np.abs(segment.solved["joint_q"][-1, facts.axis_coords])
    round_once = facts.axes[facts.dof_turns[facts.axes] & (angles > 2.0 * np.pi)]
    return np.isin(facts.link, facts.dof_body[round_once])


def _shapes_at(segment: Segment, row: int) -> Array:
    """The colliders of a contact's two bodies whose boxes reach its point."""
    facts, rows, shapes = segment.facts, segment.rows, segment.facts.geometry.shapes
    own = np.flatnonzero(facts.collides & np.isin(shapes.body, rows.bodies[row]))
    poses = np.vstack([segment.given["body_q"][rows.at[row]], IDENTITY])[shapes.body[own]]
    points = to_local(shapes.pose[own], to_local(poses, rows.point[row]))
    slack = 0.05 * facts.pair_size(rows.bodies[row]) + abs(rows.error[row])
    low, high = facts.shape_bounds[own].swapaxes(0, 1)
    return np.asarray(own[((points > low - slack) & (points < high + slack)).all(axis=1)])
