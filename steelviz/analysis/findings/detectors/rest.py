"""Bodies that should lie still, and jitter or creep. They are judged window by window."""

from bisect import bisect_right
from collections.abc import Iterator

import numpy as np

from steelviz.analysis.findings.detection import (
    Detection,
    WindowSum,
    graded,
    place_of_row,
    within_bounds,
)
from steelviz.analysis.findings.finding import Figure, amount
from steelviz.analysis.findings.remedies import better_solve, defaults_of
from steelviz.analysis.findings.segment import Segment
from steelviz.analysis.findings.vibration import Vibration
from steelviz.sim.data.transforms import Array, dot, length
from steelviz.sim.measures.contacts import (
    count_unbroken,
    encode_pairs,
    mark_touching,
    measure_parting,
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

    def _follow(self, segment: Segment) -> None:
        motion = segment.motion
        path, low, high, peak = motion["path"], motion["low"], motion["high"], motion["peak"]
        step = segment.first + motion["peak_at"]
        if not segment.opens_window:
            path, low, high = path + self._path, low + self._path, high + self._path
            low, high = np.minimum(low, self._extent[0]), np.maximum(high, self._extent[1])
            step, peak = np.where(peak > self._peak, step, self._peak_step), peak.clip(self._peak)
        self._path, self._extent, self._peak, self._peak_step = path, (low, high), peak, step

    def __call__(self, segment: Segment) -> Iterator[Detection]:
        facts = segment.facts
        self._follow(segment)
        self._vibration.follow(segment)
        mean = self._speeds.add(segment, segment.motion["speeds"]) / segment.window_steps
        supported = np.zeros((len(facts.tree), segment.count), np.bool_).T
        mark_touching(segment.touches.records, segment.packed_model.bodies, supported)
        touching = self._supported(segment, supported)[facts.tree[:-1]]
        was_placed = self._placed.add(segment, _placings(segment)) > 0  # it may settle in this one
        if not segment.ends_window:
            return
        last, self._last = self._last, 0.0
        if segment.window_seconds < _WINDOW or segment.by_hand:
            return
        size = facts.size[:-1]
        room = length(self._extent[1] - self._extent[0]) * segment.dt
        resting = (touching >= _FREQUENCY * segment.window_seconds) & facts.responds[:-1]
        resting &= (room < _IN_PLACE * size) & ~was_placed
        if not np.count_nonzero(resting):
            return
        resting &= mean >= _PASSED_ON * self._vibration.speeds(facts)

        warm = bool(segment.settings["contact_warmstart"])
        # Bursts have calm between them, so they are judged by their peak, and may come less often.
        shown = self._peak if warm else mean
        bound, frequency = (_BURST, _FREQUENCY / 4.0) if warm else (_JITTER, _FREQUENCY)
        trembles = mean > 2.0 * frequency * room
        self._last = unrest = resting * trembles * shown / (bound * size)
        kept = np.minimum(unrest, last) * (unrest > _STEADY * last)
        is_serious = np.count_nonzero(kept > 1.0)
        lasting = kept > (1.0 if is_serious else _FAINT)
        if not np.count_nonzero(resting):
            return
        is_lasting, code = np.count_nonzero(lasting), "warm-start-bursts" if warm else "jitter"
        body = int(np.where(lasting if is_lasting else resting, shown / size, -1.0).argmax())
        figure = Figure("speed at rest", 1000.0 * float(shown[body]), "mm/s")
        if not is_lasting:  # a fix is shown the last window, when the bodies have settled
            yield within_bounds(code, figure, segment.window_first, body)
            return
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
            code=code,
            severity=graded(is_serious, True),
            score=float(unrest[body]),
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
        rubs, worst = segment.worst.last_friction_rows[:-1], segment.worst.friction_residuals
        residual = self._residuals.add(segment, worst.sum(axis=0, dtype=np.float64)[:-1])
        residual = residual / segment.window_steps
        is_soft = not segment.is_steel
        motion = self._speeds.add(segment, segment.motion["speeds"]) / segment.window_steps
        was_placed = self._placed.add(segment, _placings(segment)) > 0
        self._slip.follow(segment)
        if not segment.ends_window:
            return
        last, self._last = self._last, np.zeros(3)
        if segment.window_seconds < _WINDOW or segment.by_hand:
            return
        velocity = self._slip.velocities(segment)
        speed = length(velocity)
        slow = (speed < _CREEP[1] * size) & ((residual > speed / 10.0) | is_soft)
        slow &= rubs >= 0
        # A body that rocks or rolls also parts from the points that it touched.
        still = motion < _ONLY_SLIPS * speed
        creeps = slow & still & ~was_placed & (speed > _CREEP[0] * size)
        self._last = velocity * creeps[:, None]
        lasting = creeps & (dot(velocity, last) > _STEADY * dot(last, last))
        self._since = np.where(lasting, self._since, segment.window_first)
        self._crept = np.where(lasting, self._crept, 0.0) + speed * segment.window_seconds
        lasting &= self._crept > _GIVE * segment.dt * residual
        if not np.count_nonzero(slow):
            return

        share = self._crept / size
        body = int(np.where(lasting if np.count_nonzero(lasting) else slow, share, -1.0).argmax())
        figure = Figure("speed of creep", 1000.0 * speed[body], "mm/s")
        if not lasting[body]:
            yield within_bounds("creep", figure, segment.window_first, body)
            return
        row = int(rubs[body])
        why = "That speed is what the sweep leaves unsolved in the friction rows."
        why = "The engine's friction is soft, and yields to a steady load." if is_soft else why
        yield Detection(
            code="creep",
            severity=graded(share[body] > _CREPT, True),
            score=float(share[body]),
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


def _placings(segment: Segment) -> Array:
    """Count the steps of a segment at which each body is put somewhere."""
    if segment.is_undisturbed:
        return np.zeros(segment.facts.body_count, int)
    return np.asarray(segment.placed[:, :-1].sum(axis=0))


class _Slip:
    """Measures how fast each body slips over what it touches throughout a window.

    That is read from how two points that touched have parted. Velocities would not do, as an anchor
    takes back in one step what slipped in the last. Such points also part where either body rolls
    on the other, so those pairs are left out.
    """

    def __init__(self) -> None:
        self._touches: Array = np.zeros(0)  # with which the window began
        self._poses: Array = np.zeros(0)  # (1, bodies, 7), at that time
        self._codes = np.zeros(0, np.int64)  # of their pairs of bodies, in order
        self._unbroken = np.zeros(0, np.int32)  # the steps for which each has touched ever since

    def follow(self, segment: Segment) -> None:
        touches = segment.touches
        if segment.opens_window:
            self._touches = touches.records.take(np.arange(bisect_right(touches.at, 0)))
            self._poses = segment.given["body_q"][:1].copy()
            self._codes = np.empty(len(self._touches), np.int64)
            encode_pairs(self._touches, self._codes)
            self._codes.sort()
            self._unbroken = np.zeros(len(self._codes), np.int32)
        earlier_steps = segment.first - segment.window_first
        count_unbroken(touches.records, earlier_steps, self._codes, self._unbroken)

    def velocities(self, segment: Segment) -> Array:
        """Return the (bodies, 3) slip velocities over the window that this segment ends."""
        parted, is_held = (
            np.zeros((segment.facts.body_count, 3)),
            self._unbroken == segment.window_steps,
        )
        measure_parting(
            *(segment.packed_model.bodies, self._touches, self._codes, is_held),
            *(self._poses, segment.solved["body_q"][-1:], _ONLY_SLIPS),
            *(np.zeros((len(is_held), 4)), parted),
        )
        return parted / segment.window_seconds
