"""Bodies that should lie still, and jitter or creep. Each segment is one window of observation."""

from collections.abc import Iterator

import numpy as np

from steelviz.analysis.findings.detection import Detection, graded, place_of_row
from steelviz.analysis.findings.finding import Figure, amount
from steelviz.analysis.findings.remedies import better_solve, defaults_of
from steelviz.analysis.findings.segment import Segment
from steelviz.sim.data.transforms import (
    IDENTITY,
    Array,
    dot,
    length,
    to_local,
    to_world,
    with_world,
)
from steelviz.sim.settings.options import Settings
from steelviz_solver import RowKind

_WINDOW = 0.25  # s; a shorter segment cannot tell rest from motion
_IN_PLACE = 0.1  # of its size: a body that stays within this is at rest
_JITTER = 0.2  # of its size in a second, as a mean speed
_BURST = 1.0  # likewise, as a peak speed
_FAINT = 0.25  # of either, from which it is worth a word
_FREQUENCY = 8.0  # Hz; a mechanism's own sway is slower
_CREEP = (5e-4, 0.1)  # of its size in a second: the least that counts, and the most
_CREPT = 0.005  # of its size, in all
_ONLY_SLIPS = 3.0  # times its slip: a body that moves faster is doing something else
_GIVE = 20.0  # times r·h: under a residual r an anchor yields by r·h/0.2, this way and that
_STEADY = 0.5  # what keeps this much from one window to the next is not dying down


class Jitter:
    """Speed without getting anywhere. Under a warm start, that is the warm start's doing."""

    def __init__(self) -> None:
        self._last: Array | float = 0.0  # each body's unrest in the window before, over the bound

    def __call__(self, segment: Segment) -> Iterator[Detection]:
        facts, touches = segment.facts, segment.touches
        last, self._last = self._last, 0.0
        if segment.seconds < _WINDOW or segment.by_hand or not len(touches.at):
            return
        size = facts.size[:-1]
        motion = _surface_velocities(segment)
        speed = length(motion)
        room = length(np.ptp(np.cumsum(motion, axis=0), axis=0)) * segment.dt
        mean = speed.mean(axis=0)
        supported = np.zeros((segment.count, len(facts.tree)), dtype=np.bool_)
        supported[touches.at[:, None], facts.tree[touches.bodies]] = True
        touching = supported.sum(axis=0)[facts.tree[:-1]] >= _FREQUENCY * segment.seconds
        resting = touching & facts.responds[:-1]
        resting &= (room < _IN_PLACE * size) & _has_settled(segment)

        warm = bool(segment.settings["contact_warmstart"])
        # Bursts have calm between them, so they are judged by their peak, and may come less often.
        shown = speed.max(axis=0) if warm else mean
        bound, frequency = (_BURST, _FREQUENCY / 4.0) if warm else (_JITTER, _FREQUENCY)
        trembles = mean > 2.0 * frequency * room
        self._last = unrest = resting * trembles * shown / (bound * size)
        kept = np.minimum(unrest, last) * (unrest > _STEADY * last)
        lasting = kept > (1.0 if (kept > 1.0).any() else _FAINT)
        if not resting.any():
            return
        body = int(np.argmax(np.where(lasting if lasting.any() else resting, shown / size, -1.0)))
        figure = Figure("speed at rest", 1000.0 * float(shown[body]), "mm/s")
        name, within = facts.body_name(body), amount(1000.0 * room[body], "mm")
        jitter = f"{name} jitters at rest: it shakes at {figure} on average, within {within}."
        bursts = (
            f"{name} should be at rest, and jitters in bursts of up to {figure}. The warm start "
            "applies the last step's position correction again."
        )
        decay = segment.number("contact_warmstart_decay")
        cooler: list[Settings] = [
            *({"contact_warmstart_decay": round(decay * share, 3)} for share in (0.9, 0.7)),
            {"contact_warmstart": False},
        ]
        yield Detection(
            code="warm-start-bursts" if warm else "jitter",
            severity=graded((kept > 1.0).any(), lasting.any()),
            # With nothing amiss, a fix is shown the last window, when the bodies have settled.
            score=float(unrest[body]) if lasting.any() else segment.first,
            figure=figure,
            text=bursts if warm else jitter,
            at=int(speed[:, body].argmax()),
            onset=-segment.count,
            body=body,
            bodies=np.flatnonzero(lasting),
            remedies=[
                *(cooler if warm else []),
                *defaults_of(segment, "restitution_velocity_threshold", "nesterov_momentum"),
                *better_solve(segment, RowKind.CONTACT),
            ],
        )


class Creep:
    """A slow slip in one direction, of the order of the friction rows' residual.

    A body that truly slides has its friction rows solved, and one that rides a belt has too.
    """

    def __init__(self) -> None:
        self._last: Array = np.zeros(3)  # m/s, of each body in the window before
        self._since: Array | int = 0  # the step from which each has crept
        self._crept: Array | float = 0.0  # m

    def __call__(self, segment: Segment) -> Iterator[Detection]:
        facts, rows = segment.facts, segment.rows
        last, self._last = self._last, np.zeros(3)
        rubs = np.flatnonzero((rows.kind == RowKind.FRICTION) & (rows.impulse != 0.0))
        if segment.seconds < _WINDOW or segment.by_hand or not len(rubs):
            return
        size, velocity = facts.size[:-1], _slip_velocities(segment)
        speed, rubbed = length(velocity), facts.mover(rows.bodies[rubs])
        residual = segment.greatest(rows.at[rubs], rubbed, rows.residual[rubs], len(size))
        slow = (speed < _CREEP[1] * size) & (residual.mean(axis=0) > speed / 10.0)
        # A body that rocks or rolls also parts from the points that it touched.
        still = length(_surface_velocities(segment)).mean(axis=0) < _ONLY_SLIPS * speed
        creeps = slow & still & _has_settled(segment) & (speed > _CREEP[0] * size)
        self._last = velocity * creeps[:, None]
        lasting = creeps & (dot(velocity, last) > _STEADY * dot(last, last))
        self._since = np.where(lasting, self._since, segment.first)
        self._crept = np.where(lasting, self._crept, 0.0) + speed * segment.seconds
        lasting &= self._crept > _GIVE * segment.dt * residual.mean(axis=0)
        if not slow.any():
            return

        share = self._crept / size
        body = int(np.argmax(np.where(lasting if lasting.any() else slow, share, -1.0)))
        row = int(rubs[rubbed == body][-1])
        figure = Figure("speed of creep", 1000.0 * speed[body], "mm/s")
        yield Detection(
            code="creep",
            severity=graded(lasting[body] and share[body] > _CREPT, lasting[body]),
            score=float(share[body]) if lasting[body] else segment.first,
            figure=figure,
            text=f"{facts.body_name(body)} creeps over "
            f"{facts.body_name(rows.bodies[row].sum() - body)} at {figure}, "
            f"{amount(1000.0 * self._crept[body], 'mm')} in all, where friction should hold it. "
            "That speed is what the sweep leaves unsolved in the friction rows.",
            onset=int(self._since[body]) - segment.first,
            bodies=np.flatnonzero(lasting),
            remedies=[
                *defaults_of(
                    segment, "friction_anchor_beta", "contact_friction_position_iterations"
                ),
                *better_solve(segment, RowKind.FRICTION),
            ],
            **place_of_row(segment, rows, row),
        )


def _has_settled(segment: Segment) -> Array:
    """A body is given the window in which it is put somewhere to settle in."""
    return np.logical_not(segment.placed[:, :-1].any(axis=0))


def _surface_velocities(segment: Segment) -> Array:
    """(steps, bodies, 6) in m/s: of the centre of mass, and of the surface about it."""
    motion = segment.solved["body_qd"].astype(np.float64)
    motion[..., 3:] *= segment.facts.size[:-1, None] / 2.0
    return motion


def _slip_velocities(segment: Segment) -> Array:
    """(bodies, 3) over what each touches throughout, from how two points that touched have parted.

    Velocities would not do, as an anchor takes back in one step what slipped in the last.
    """
    facts, touches = segment.facts, segment.touches
    code = np.ravel_multi_index(touches.bodies.T + 1, (facts.body_count + 1,) * 2)
    _, first, pair = np.unique(code, return_index=True, return_inverse=True)
    held = segment.greatest(touches.at, pair, np.abs(touches.impulse), len(first)).min(axis=0) > 0
    at_start = np.flatnonzero((touches.at == 0) & held[pair])
    bodies, normal = touches.bodies[at_start], touches.normal[at_start]
    ends = np.stack([segment.given["body_q"][0], segment.solved["body_q"][-1]])
    start, end = with_world(ends, IDENTITY)[:, bodies]
    points = to_world(end, to_local(start, segment.rows.point[touches.row[at_start], None]))
    parted = points[:, 0] - points[:, 1]
    slips = np.zeros((len(first), 3))
    np.add.at(slips, pair[at_start], parted - dot(parted, normal)[:, None] * normal)
    slips /= np.bincount(pair[at_start], minlength=len(first)).clip(min=1)[:, None]

    velocities, by_speed = np.zeros((facts.body_count, 3)), np.argsort(length(slips))
    velocities[facts.mover(touches.bodies[first[by_speed]])] = slips[by_speed] / segment.seconds
    return velocities
