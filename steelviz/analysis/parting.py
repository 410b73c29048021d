"""Finds where a fork first diverges from its parent."""

from collections.abc import Callable, Generator
from contextlib import closing
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from steelviz.analysis.outcomes import Parting
from steelviz.analysis.rows import KIND_NAMES, label_with_axis, row_units
from steelviz.sim.data.checks import checked
from steelviz.sim.data.geometry import Geometry
from steelviz.sim.data.row_keys import row_keys
from steelviz.sim.run import Run
from steelviz_solver import Rows
from steelviz_solver.kinds import PAIRED, SPEED_LIMITS, Role, with_role

# Two engines round differently, so a difference has to be larger than these to count.
_SHARE_OF_THE_LARGEST_IMPULSE = 1e-3
_LEAST_IMPULSE = 1e-7  # N·s
_DISTANCE = 1e-4  # m
_ANGLE = 1e-3  # rad
_SAME_TIME = 1e-9  # s
_STEPS_PER_UPDATE = 16
# An engine may apply these with no row, so where one side has none, the poses have to tell.
_MAY_ACT_UNLISTED = with_role(Role.DRIVE, Role.FORCE)


@dataclass(frozen=True)
class _Step:
    number: int
    start: float  # s
    end: float
    rows: Rows
    poses: NDArray[Any]  # at its end
    geometry: Geometry


@checked
def first_parting(
    parent: Run,
    fork: Run,
    start: int | None = None,
    stop: int | None = None,
    *,
    progress: Callable[[str, int, int], None] | None = None,
) -> Parting | None:
    """The first step that both have taken in which a row's impulse, or a body's pose, differs.

    `start` and `stop` count the fork's steps, by default from where it left its parent. Steps of
    different lengths, or with different joints, have no rows to compare. Both runs are left where
    they stood.
    """
    if start is None:
        start = fork.origin.step if fork.origin else 0
    first = max(fork.timeline.first, start)
    last = fork.timeline.last if stop is None else min(stop, fork.timeline.last)
    if first >= last:
        return None
    since = max(_start_of(fork, first), _start_of(parent, parent.timeline.first))
    with (
        closing(_steps(parent, _step_at(parent, since) - 1, parent.timeline.last)) as parents,
        closing(_steps(fork, _step_at(fork, since), last)) as forks,
    ):
        earlier = theirs = next(parents, None)
        for ours in forks:
            if progress and (ours.number - first) % _STEPS_PER_UPDATE == 0:
                progress("Comparing", ours.number - first, last - first)
            while theirs is not None and theirs.end < ours.end - _SAME_TIME:
                earlier, theirs = theirs, next(parents, None)
            if theirs is None or earlier is None:
                break
            labels = ours.geometry.bodies.label
            if labels not in (theirs.geometry.bodies.label, earlier.geometry.bodies.label):
                return Parting(ours.number, ours.start, "They have different bodies.")
            if parting := _compare(ours.geometry, earlier, theirs, ours):
                return parting
    return None


def _start_of(run: Run, step: int) -> float:
    return float(run.timeline.time[step - 1]) if step else 0.0


def _step_at(run: Run, time: float) -> int:
    return int(np.searchsorted(run.timeline.time, time + _SAME_TIME))


def _steps(run: Run, first: int, last: int) -> Generator[_Step, None, None]:
    timeline = run.timeline
    first = min(max(first, timeline.first), last)
    start = _start_of(run, first)
    with closing(run.replay(first, last)) as probes:
        for probe in probes:
            end = float(timeline.time[probe.step])
            rows, poses = probe.report().rows, probe.read("body_q")
            yield _Step(probe.step, start, end, rows, poses, probe.geometry)
            start = end


def _compare(geometry: Geometry, earlier: _Step, theirs: _Step, ours: _Step) -> Parting | None:
    if theirs.geometry.bodies.label != geometry.bodies.label:
        return None  # with other lengths of step, an add falls between two of the fork's
    if abs(theirs.end - ours.end) <= _SAME_TIME:
        # A row names its joint or tendon by number, so those must be the same on both sides.
        alike = abs(theirs.start - ours.start) <= _SAME_TIME and (
            theirs.geometry.joints.label == geometry.joints.label
            and theirs.geometry.tendons.label == geometry.tendons.label
        )
        by_row = _row_parting(geometry, theirs.rows, ours) if alike else None
        return by_row or _body_parting(geometry, theirs.poses, ours)
    if earlier is theirs or earlier.geometry is not theirs.geometry:
        return None  # within the parent's first step, whose start is not at hand
    share = (ours.end - earlier.end) / (theirs.end - earlier.end)
    return _body_parting(geometry, earlier.poses + share * (theirs.poses - earlier.poses), ours)


def _row_parting(geometry: Geometry, theirs: Rows, ours: _Step) -> Parting | None:
    sides = (theirs, ours.rows)
    keys = [row_keys(rows) for rows in sides]
    known = np.union1d(*keys)
    pushes = np.zeros((2, len(known), 3))  # a row that one side lacks gives no impulse there
    for push, rows, own, other in zip(pushes, sides, keys, keys[::-1], strict=True):
        is_unknown = _MAY_ACT_UNLISTED.mask(rows.kind) & ~np.isin(own, other)
        push[np.searchsorted(known, own)] = np.where(is_unknown[:, None], 0.0, _pushes(rows))
    sizes, apart = np.linalg.norm(pushes, axis=2), np.linalg.norm(pushes[0] - pushes[1], axis=1)
    if not apart.max(initial=0.0) > _LEAST_IMPULSE + _SHARE_OF_THE_LARGEST_IMPULSE * sizes.max(
        initial=0.0
    ):
        return None
    worst = int(apart.argmax())
    side = int(known[worst] in keys[1])
    rows, i = sides[side], int(np.flatnonzero(keys[side] == known[worst])[0])
    unit = row_units(rows, i)[1]
    message = (
        f"The {KIND_NAMES[rows.kind[i]]} row {label_with_axis(geometry, rows, i)!r} has an "
        f"impulse of {sizes[1, worst]:.4g} {unit} in the fork and {sizes[0, worst]:.4g} {unit} in "
        f"its parent, {apart[worst]:.3g} {unit} apart."
    )
    return Parting(ours.number, ours.end, message, int(rows.bodies[i, 0]), int(known[worst]))


def _pushes(rows: Rows) -> NDArray[Any]:
    """Return impulses as vectors, which don't depend on an engine's axes for a friction pair."""
    vectors = rows.impulse[:, None] * rows.direction.astype(np.float64)
    pairs = np.flatnonzero(PAIRED.mask(rows.kind))[::2]
    vectors[pairs] += vectors[pairs + 1]
    vectors[pairs + 1] = 0.0
    vectors[SPEED_LIMITS.mask(rows.kind)] = 0.0  # Newton keeps only the last sweep's
    return vectors


def _body_parting(geometry: Geometry, poses: NDArray[Any], ours: _Step) -> Parting | None:
    distance = np.linalg.norm(poses[:, :3] - ours.poses[:, :3], axis=1)
    # q and -q are one turn, and a small turn moves q by half its angle.
    chords = (np.linalg.norm(poses[:, 3:] + s * ours.poses[:, 3:], axis=1) for s in (1.0, -1.0))
    angle = 2.0 * np.minimum(*chords)
    lost = np.isfinite(poses).all(axis=1) != np.isfinite(ours.poses).all(axis=1)
    excess = np.where(lost, np.inf, np.nan_to_num(np.maximum(distance / _DISTANCE, angle / _ANGLE)))
    if excess.max(initial=0.0) <= 1.0:
        return None
    body = int(excess.argmax())
    how = f"{1e3 * distance[body]:.3g} mm and {np.degrees(angle[body]):.3g}° from its parent's"
    how = "finite in only one of the two" if lost[body] else how
    message = f"The pose of {geometry.bodies.label[body]!r} is {how}."
    return Parting(ours.number, ours.end, message, body)
