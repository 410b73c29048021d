"""Runs the two sides again with some settings changed, and measures what that does."""

import math
from functools import partial

import numpy as np

from steelviz.analysis.compare.motion import DistanceMeter, states_of
from steelviz.analysis.compare.results import Changes, Curve, StepError
from steelviz.analysis.compare.sides import Report, Side, Track, nudge, track
from steelviz.sim.data.progress import Progress
from steelviz.sim.data.transforms import Array
from steelviz.sim.settings.options import Settings
from steelviz.sim.state.host_mirror import Arrays

_SAME_START, _ROUNDED_START = 1e-12, 1e-5  # m
_ROOM = 2**28  # bytes, for the poses of earlier trials


class TrialRunner:
    """A side that has the settings which it had in an earlier trial is not run again."""

    def __init__(
        self, sides: tuple[Side, Side], meter: DistanceMeter, times: Array, progress: Progress
    ) -> None:
        self.times = times  # it may be cut short, for later trials
        self._sides, self._meter, self._progress = sides, meter, progress
        self.tracks = [self._track(side, {}, f"Running {sides[side].label}") for side in (0, 1)]
        self.poses = [meter.matched(side, self.tracks[side].poses) for side in (0, 1)]
        self._kept: dict[object, Array] = {}  # by side and settings, the newest last
        self._states: list[Arrays] = []  # of the first side, unchanged

    def noise(self, turn: int) -> Curve:
        """Return a row for each side: the farthest that it has come from itself, once nudged.

        Each turn has another nudge. By one, a body that starts just touching gains or loses a whole
        step of contact. Two sides with one start are not exposed to that, so they are nudged a step
        later, unless their starts differ by rounding themselves.
        """
        apart = self._meter.between(self.poses[0][:1], self.poses[1][:1]).max()
        is_rounded = _SAME_START < apart < _ROUNDED_START
        noise = np.zeros((2, len(self.times)))
        for side, own in enumerate(self.poses):
            run, seed = self._sides[side].start(), 2 * side + turn
            if is_rounded:
                nudge(run, seed)
            report = self._report(f"Measuring the noise of {self._sides[side].label}")
            poses = self._meter.matched(
                side, track(run, self.times, report, None if is_rounded else seed).poses
            )
            own_noise = self._meter.between(own, poses).max(axis=1)
            noise[side, : len(own_noise)] = own_noise
        return np.maximum.accumulate(noise, axis=1)

    def distance(self, changes: Changes, what: str) -> Curve:
        """Return the distance over time. It is inf from where a side has stopped."""
        first, second = (self._poses(side, changes[side], what) for side in (0, 1))
        apart = self._meter.between(first, second).max(axis=1)[: len(self.times)]
        return np.pad(apart, (0, len(self.times) - len(apart)), constant_values=math.inf)

    def movement(self, changes: Changes, what: str) -> float:
        """Return the farthest that these changes take either side from where it was."""
        pairs = ((self.poses[side], self._poses(side, changes[side], what)) for side in (0, 1))
        return max(float(self._meter.between(*pair).max(initial=0.0)) for pair in pairs)

    def step_error(self, changes: Changes, steps: int, what: str) -> StepError | None:
        """Measure over so many steps from the start. Both sides take the first one's `dt`."""
        report, leader = self._report(what), self._sides[0].start(changes[0])
        dt = leader.dt
        states = self._states
        if changes[0] or not states:
            states = states_of(leader, steps, report)
            self._states = self._states if changes[0] else states
        follower = self._sides[1].start(changes[1])
        if follower.dt != dt:
            follower = self._sides[1].start({**changes[1], "dt": dt})
        return self._meter.step_error(states, follower, report)

    def _poses(self, side: int, settings: Settings, what: str) -> Array:
        if not settings:
            return self.poses[side]
        key = side, frozenset(settings.items())
        poses = self._kept.pop(key, None)
        if poses is None:
            poses = self._meter.matched(side, self._track(side, settings, what).poses)
        self._kept[key] = poses
        while sum(each.nbytes for each in self._kept.values()) > _ROOM:
            del self._kept[next(iter(self._kept))]
        return poses

    def _track(self, side: int, settings: Settings, what: str) -> Track:
        return track(self._sides[side].start(settings), self.times, self._report(what))

    def _report(self, what: str) -> Report:
        return partial(self._progress, what)
