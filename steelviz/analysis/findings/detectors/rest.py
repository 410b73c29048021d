"""Bodies that should lie still, and jitter or creep. They are judged window by window."""

from collections.abc import Iterator

import numpy as np

from steelviz.analysis.findings.detection import Detection, WindowSum, graded, place_of_row
from steelviz.analysis.findings.finding import Figure, amount
from steelviz.analysis.findings.remedies import better_solve, defaults_of
from steelviz.analysis.findings.segment import Segment, once_for_a_segment
from steelviz.analysis.findings.vibration import Vibration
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

_WINDOW = 0.25  # s; a shorter window cannot tell rest from motion
_IN_PLACE = 0.1  # of its size: a body that stays within this is at rest
_JITTER = 0.2  # of its size in a second, as a mean speed
_BURST = 1.0  # likewise, as a peak speed
_FAINT = 0.25  # of either, from which it is worth a word
_PASSED_ON = 4.0  # times a vibration's speed: what shakes less may only be riding on it
_FREQUENCY = 8.0  # Hz; a mechanism's own sway is slower
_CREEP = (5e-4, 0.1)  # of its size in a second: the least that counts, and the most
_CREPT = 0.005  # of its size, in all
_ONLY_SLIPS = 3.0  # times its slip: a body that moves faster is doing something else
_GIVE = 20.0  # times r·h: under a residual r an anchor yields by r·h/0.2, this way and that
_STEADY = 0.5  # what keeps this much from one window to the next is not dying down


class Jitter:
    """Detects bodies that shake in place. With a warm start on, it blames the warm start."""

    def __init__(self) -> None:
        self._last: Array | float = 0.0  # each body's unrest in the window before, over the bound
        self._speeds, self._supported, self._placed = WindowSum(), WindowSum(), WindowSum()
        self._vibration = Vibration()
        self._path: Array = np.zeros(0)  # (bodies, 6) summed velocities, in the window so far
        self._extent = self._path, self._path  # the least and the greatest of those
        self._peak, self._peak_step = self._path, self._path  # each body's top speed, and when

    def _follow(self, segment: Segment, motion: Array, speed: Array) -> None:
        path = np.cumsum(motion, axis=0) + (0.0 if segment.opens_window else self._path)
        low, high = path.min(axis=0), path.max(axis=0)
        peak, step = speed.max(axis=0), segment.first + speed.argmax(axis=0)
        if not segment.opens_window:
            low, high = np.minimum(low, self._extent[0]), np.maximum(high, self._extent[1])
            step, peak = np.where(peak > self._peak, step, self._peak_step), peak.clip(self._peak)
        self._path, self._extent, self._peak, self._peak_step = path[-1], (low, high), peak, step

    def __call__(self, segment: Segment) -> Iterator[Detection]:
        facts, touches = segment.facts, segment.touches
        motion, speed = _surface_velocities(segment), _surface_speeds(segment)
        self._follow(segment, motion, speed)
        mean = self._speeds(segment, speed) / segment.window_steps
        supported = np.zeros((segment.count, len(facts.tree)), dtype=np.bool_)
        supported[touches.at[:, None], facts.tree[touches.bodies]] = True
        touching = self._supported(segment, supported)[facts.tree[:-1]]
        shaken = self._vibration(segment, motion)
        was_placed = self._placed(segment, segment.placed[:, :-1]) > 0  # it may settle in this one
        if not segment.ends_window:
            return
        last, self._last = self._last, 0.0
        if segment.window_seconds < _WINDOW or segment.by_hand:
            return
        size = facts.size[:-1]
        room = length(self._extent[1] - self._extent[0]) * segment.dt
        resting = (touching >= _FREQUENCY * segment.window_seconds) & facts.responds[:-1]
        resting &= (room < _IN_PLACE * size) & ~was_placed & (mean >= _PASSED_ON * shaken)

        warm = bool(segment.settings["contact_warmstart"])
        # Bursts have calm between them, so they are judged by their peak, and may come less often.
        shown = self._peak if warm else mean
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
            score=float(unrest[body]) if lasting.any() else segment.window_first,
            figure=figure,
            text=bursts if warm else jitter,
            at=int(self._peak_step[body]) - segment.first,
            onset=segment.window_first - segment.window_steps - segment.first,
            body=body,
            bodies=np.flatnonzero(lasting),
            remedies=[
                *(cooler if warm else []),
                *defaults_of(segment, "restitution_velocity_threshold", "nesterov_momentum"),
                *better_solve(segment, RowKind.CONTACT),
            ],
        )


class Creep:
    """Detects a slow slip in one direction, of the order of the friction rows' residual.

    A body that truly slides has its friction rows solved, and one that rides a belt has too. Where
    the engine gives no residuals, any steady slip that is so slow counts.
    """

    def __init__(self) -> None:
        self._last: Array = np.zeros(3)  # m/s, of each body in the window before
        self._since: Array | int = 0  # the step from which each has crept
        self._crept: Array | float = 0.0  # m
        self._residuals, self._speeds, self._placed = WindowSum(), WindowSum(), WindowSum()
        self._slip = _Slip()

    def __call__(self, segment: Segment) -> Iterator[Detection]:
        facts, rows, size = segment.facts, segment.rows, segment.facts.size[:-1]
        rubs = np.flatnonzero((rows.kind == RowKind.FRICTION) & (rows.impulse != 0.0))
        rubbed = facts.mover(rows.bodies[rubs])
        worst = segment.greatest(rows.at[rubs], rubbed, rows.residual[rubs], len(size))
        residual = self._residuals(segment, worst) / segment.window_steps
        is_soft = not segment.is_steel
        motion = self._speeds(segment, _surface_speeds(segment)) / segment.window_steps
        was_placed = self._placed(segment, segment.placed[:, :-1]) > 0
        self._slip.follow(segment)
        if not segment.ends_window:
            return
        last, self._last = self._last, np.zeros(3)
        if segment.window_seconds < _WINDOW or segment.by_hand:
            return
        velocity = self._slip.velocities(segment)
        speed = length(velocity)
        slow = (speed < _CREEP[1] * size) & ((residual > speed / 10.0) | is_soft)
        slow &= np.isin(np.arange(len(size)), rubbed)
        # A body that rocks or rolls also parts from the points that it touched.
        still = motion < _ONLY_SLIPS * speed
        creeps = slow & still & ~was_placed & (speed > _CREEP[0] * size)
        self._last = velocity * creeps[:, None]
        lasting = creeps & (dot(velocity, last) > _STEADY * dot(last, last))
        self._since = np.where(lasting, self._since, segment.window_first)
        self._crept = np.where(lasting, self._crept, 0.0) + speed * segment.window_seconds
        lasting &= self._crept > _GIVE * segment.dt * residual
        if not slow.any():
            return

        share = self._crept / size
        body = int(np.argmax(np.where(lasting if lasting.any() else slow, share, -1.0)))
        row = int(rubs[rubbed == body][-1])
        why = "That speed is what the sweep leaves unsolved in the friction rows."
        why = "The engine's friction is soft, and yields to a steady load." if is_soft else why
        figure = Figure("speed of creep", 1000.0 * speed[body], "mm/s")
        yield Detection(
            code="creep",
            severity=graded(lasting[body] and share[body] > _CREPT, lasting[body]),
            score=float(share[body]) if lasting[body] else segment.window_first,
            figure=figure,
            text=f"{facts.body_name(body)} creeps over "
            f"{facts.body_name(rows.bodies[row].sum() - body)} at {figure}, "
            f"{amount(1000.0 * self._crept[body], 'mm')} in all, where friction should hold it. "
            f"{why}",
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


@once_for_a_segment
def _surface_speeds(segment: Segment) -> Array:
    return length(_surface_velocities(segment))


@once_for_a_segment
def _surface_velocities(segment: Segment) -> Array:
    """Return (steps, bodies, 6) velocities in m/s, of the centre and of the surface about it."""
    motion = segment.solved["body_qd"].astype(np.float64)
    motion[..., 3:] *= segment.facts.size[:-1, None] / 2.0
    return motion


class _Slip:
    """Measures how fast each body slips over what it touches throughout a window.

    That is read from how two points that touched have parted. Velocities would not do, as an anchor
    takes back in one step what slipped in the last.
    """

    def __init__(self) -> None:
        # Of each contact with which the window began, and whose bodies have touched ever since:
        self._bodies: Array = np.zeros((0, 2), np.int32)
        self._points: Array = np.zeros((0, 2, 3))  # in the frame of each body
        self._normal: Array = np.zeros((0, 3))

    def follow(self, segment: Segment) -> None:
        touches = segment.touches
        if segment.opens_window:
            first = np.flatnonzero(touches.at == 0)
            self._bodies, self._normal = touches.bodies[first], touches.normal[first]
            poses = with_world(segment.given["body_q"][:1], IDENTITY)[0, self._bodies]
            self._points = to_local(poses, segment.rows.point[touches.row[first], None])
        pairs, pair = np.unique(_pair_codes(segment, touches.bodies), return_inverse=True)
        loads = segment.greatest(touches.at, pair, np.abs(touches.impulse), len(pairs))
        held = np.isin(_pair_codes(segment, self._bodies), pairs[loads.min(axis=0) > 0])
        self._bodies, self._points = self._bodies[held], self._points[held]
        self._normal = self._normal[held]

    def velocities(self, segment: Segment) -> Array:
        """Return the (bodies, 3) slip velocities over the window that this segment ends."""
        facts, bodies, normal = segment.facts, self._bodies, self._normal
        _, first, pair = np.unique(
            _pair_codes(segment, bodies), return_index=True, return_inverse=True
        )
        poses = with_world(segment.solved["body_q"][-1:], IDENTITY)[0, bodies]
        points = to_world(poses, self._points)
        parted = points[:, 0] - points[:, 1]
        slips = np.zeros((len(first), 3))
        np.add.at(slips, pair, parted - dot(parted, normal)[:, None] * normal)
        slips /= np.bincount(pair, minlength=len(first))[:, None] * segment.window_seconds

        velocities, by_speed = np.zeros((facts.body_count, 3)), np.argsort(length(slips))
        velocities[facts.mover(bodies[first[by_speed]])] = slips[by_speed]
        return velocities


def _pair_codes(segment: Segment, bodies: Array) -> Array:
    """One number for each pair of bodies."""
    return np.asarray(np.ravel_multi_index(bodies.T + 1, (segment.facts.body_count + 1,) * 2))
