"""Runs the two sides again with some settings changed, and measures what that does."""

import math
from collections.abc import Iterable
from functools import partial

import numpy as np

from steelviz.analysis.compare.motion import DistanceMeter, states_of
from steelviz.analysis.compare.results import Changes, Curve, StepError
from steelviz.analysis.compare.sides import Report, Side, Track, nudge, track
from steelviz.analysis.trial_pool import Reporting, ReportingTrial, TrialPool
from steelviz.sim.data.progress import Progress
from steelviz.sim.data.transforms import Array
from steelviz.sim.settings.options import Settings
from steelviz.sim.state.host_mirror import Arrays

_SAME_START, _ROUNDED_START = 1e-12, 1e-5  # m
_ROOM = 2**28  # bytes, for the poses of earlier trials


class TrialRunner:
    """A side that has the settings which it had in an earlier trial is not run again."""

    def __init__(
        self,
        sides: tuple[Side, Side],
        meter: DistanceMeter,
        times: Array,
        progress: Progress,
        pool: TrialPool,
    ) -> None:
        self.times = times  # it may be cut short, for later trials
        self._sides, self._meter, self._progress = sides, meter, progress
        self._pool = pool
        self._expected: dict[object, ReportingTrial[Track]] = {}  # by side and settings
        self._expected_errors: dict[object, ReportingTrial[StepError | None]] = {}
        self.tracks = self._track_both("Running")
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
        is_rounded = bool(_SAME_START < apart < _ROUNDED_START)
        noise = np.zeros((2, len(self.times)))
        for side, nudged in enumerate(self._track_both("Measuring the noise of", turn, is_rounded)):
            poses = self._meter.matched(side, nudged.poses)
            own_noise = self._meter.between(self.poses[side], poses).max(axis=1)
            noise[side, : len(own_noise)] = own_noise
        return np.maximum.accumulate(noise, axis=1)

    def expect(self, ways: Iterable[Changes]) -> None:
        """Let the trials of these changes run ahead on other cores, in place of any others."""
        trials = []
        for way in ways:
            for side, settings in enumerate(way):
                key = side, frozenset(settings.items())
                if settings and key not in self._kept and _runs_ahead(settings):
                    if key not in self._expected:
                        self._expected[key] = self._trial(side, settings)
                    trials.append(self._expected[key])
        self._pool.expect_only(trials)

    def expect_step_errors(self, ways: Iterable[Changes], steps: int) -> None:
        """Do as `expect`, for `step_error`."""
        trials = {
            _key(way): self._error_trial(way, steps) for way in ways if all(map(_runs_ahead, way))
        }
        self._expected_errors |= trials
        self._pool.expect_only(trials.values())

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
        trial = self._expected_errors.pop(_key(changes), None) or self._error_trial(changes, steps)
        return trial.outcome(self._report(what))

    def _error_trial(self, changes: Changes, steps: int) -> ReportingTrial[StepError | None]:
        def work() -> Reporting[StepError | None]:
            leader, states = self._sides[0].start(changes[0]), self._states
            if changes[0] or not states:
                states = yield from states_of(leader, steps)
                self._states = self._states if changes[0] else states
            follower = self._sides[1].start(changes[1])
            if follower.dt != leader.dt:
                follower = self._sides[1].start({**changes[1], "dt": leader.dt})
            return (yield from self._meter.step_error(states, follower))

        return self._pool.add_reporting(work)

    def _poses(self, side: int, settings: Settings, what: str) -> Array:
        if not settings:
            return self.poses[side]
        key = side, frozenset(settings.items())
        poses = self._kept.pop(key, None)
        if poses is None:
            trial = self._expected.pop(key, None) or self._trial(side, settings)
            poses = self._meter.matched(side, trial.outcome(self._report(what)).poses)
        self._kept[key] = poses
        while sum(each.nbytes for each in self._kept.values()) > _ROOM:
            del self._kept[next(iter(self._kept))]
        return poses

    def _track_both(self, what: str, turn: int | None = None, at_once: bool = False) -> list[Track]:
        """Run both sides unchanged. With a `turn`, nudge them: `at_once`, or after a step."""
        seeds = (None, None) if turn is None else (turn, 2 + turn)
        trials = [self._trial(side, {}, seed, at_once) for side, seed in enumerate(seeds)]
        self._pool.expect(trials[1])
        return [
            trial.outcome(self._report(f"{what} {side.label}"))
            for trial, side in zip(trials, self._sides, strict=True)
        ]

    def _trial(
        self, side: int, settings: Settings, seed: int | None = None, at_once: bool = False
    ) -> ReportingTrial[Track]:
        times = self.times

        def work() -> Reporting[Track]:
            run = self._sides[side].start(settings)
            if seed is not None and at_once:
                nudge(run, seed)
            return track(run, times, None if at_once else seed)

        return self._pool.add_reporting(work)

    def _report(self, what: str) -> Report:
        return partial(self._progress, what)


def _runs_ahead(settings: Settings) -> bool:
    return "convex_parts" not in settings  # as in `FixTrial`


def _key(changes: Changes) -> object:
    return tuple(frozenset(settings.items()) for settings in changes)
