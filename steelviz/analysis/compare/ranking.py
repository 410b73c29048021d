"""Takes each difference out, ranks them by the distance that went, and finds what is left."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from steelviz.analysis.compare.candidates import Candidate, grouped
from steelviz.analysis.compare.results import NO_CHANGES, Cause, Changes, Comparison, joined
from steelviz.analysis.compare.trials import TrialRunner
from steelviz.sim.errors import InputError

_MOST_ALONE = 12  # differences of the models; more are tried by their kind, and then halved
_LEAST_GAIN = 0.05  # of the distance
_ABOVE_NOISE = 2.0  # times the noise floor: a gain is the difference of two distances
_LEAST_STEP_GAIN = 0.25  # of the error of one step
_STILL = 1e-6  # m
_KEPT_BY_A_HALF = 0.8  # of a group's gain


class _Tried(NamedTuple):
    candidate: Candidate
    cause: Cause
    movement: float  # m, by which it has moved a side; one that moves none needs no more trials


def with_causes(
    result: Comparison, runner: TrialRunner, candidates: Sequence[Candidate], least: float
) -> Comparison:
    """Return the result with its causes. A distance below `least` counts as none."""
    return _Ranking(result, runner, least).finish(candidates)


class _Ranking:
    def __init__(self, result: Comparison, runner: TrialRunner, least: float) -> None:
        self._result, self._runner, self._whole = result, runner, result.judged_distance
        noise = _ABOVE_NOISE * float(result.noise[result.judged - 1])
        self._least_gain = max(_LEAST_GAIN * self._whole, noise)
        self._floor = max(noise, min(least, _LEAST_GAIN * self._whole))
        self._untried = list(result.untried)

    def finish(self, candidates: Sequence[Candidate]) -> Comparison:
        of_models = [each for each in candidates if each.name]
        if len(of_models) > _MOST_ALONE:
            codes = dict.fromkeys(each.code for each in of_models)
            groups = [grouped([each for each in of_models if each.code == code]) for code in codes]
            candidates = [*groups, *(each for each in candidates if not each.name)]
        tried = []
        for number, candidate in enumerate(candidates, start=1):
            self._runner.expect(way for later in candidates[number - 1 :] for way in later.ways)
            what = f"Trying {candidate.code} ({number} of {len(candidates)})"
            if first := self._try(candidate, what):
                tried += self._narrowed(first, what)
        # The sort keeps their order where two do as well, so the model comes before an option.
        tried.sort(key=lambda each: max(each.cause.distance_without, self._floor))
        causes, together, left = self._combine(tried)
        if left > self._floor:
            needed, left = self._all_at_once(tried, left)
            if needed:
                together = _all_of(needed)
                causes = [replace(t.cause, is_needed=t.cause in needed) for t in tried]
        if (error := self._result.step_error) is not None:
            ways = (each.cause.settings for each in tried if self._has_step_error(each))
            self._runner.expect_step_errors(ways, error.steps)
        causes = list(map(self._with_step_error, tried, causes))
        return replace(
            self._result,
            is_ranked=True,
            causes=tuple(filter(self._counts, causes)),
            ruled_out=tuple(cause for cause in causes if not self._counts(cause)),
            unexplained=left,
            together=together,
            together_curve=self._runner.distance(together, "Combining the causes"),
            untried=tuple(self._untried),
        )

    def _try(self, candidate: Candidate, what: str) -> _Tried | None:
        causes = []
        for way in candidate.ways:
            try:
                curve = self._runner.distance(way, what)
            except InputError as error:
                self._untried.append(f"{candidate.code} ({error})")
            else:
                causes.append(Cause(*candidate[:2], way, float(curve.max()), curve))
        if not causes:
            return None
        best = min(causes, key=lambda cause: cause.distance_without)
        return _Tried(candidate, best, self._runner.movement(best.settings, what))

    def _narrowed(self, tried: _Tried, what: str) -> list[_Tried]:
        """Halve a group for as long as one half has most of its effect. The rest is one more."""
        whole, gain = tried, self._whole - tried.cause.distance_without
        while (members := tried.candidate.members) and gain > self._least_gain:
            halves = members[: len(members) // 2], members[len(members) // 2 :]
            self._runner.expect(way for half in halves for way in grouped(half).ways)
            results = (self._try(grouped(half), what) for half in halves)
            enough = self._whole - _KEPT_BY_A_HALF * gain
            half = next((r for r in results if r and r.cause.distance_without <= enough), None)
            if half is None:
                break
            tried = half
        if tried is whole:
            return [whole]
        kept = tried.candidate.members or (tried.candidate,)
        rest = self._try(grouped([m for m in whole.candidate.members if m not in kept]), what)
        return [tried, rest] if rest else [tried]

    def _combine(self, tried: Sequence[_Tried]) -> tuple[list[Cause], Changes, float]:
        """Add one after another to the best, and keep each that gains more."""
        causes, together, left = [each.cause for each in tried], NO_CHANGES, self._whole
        # A shorter step makes every later trial dearer, so it comes last unless it is the best.
        order = sorted(range(len(tried)), key=lambda at: at > 0 and tried[at].candidate.changes_dt)
        for number, at in enumerate(order, start=1):
            if left <= self._floor:
                break
            if tried[at].movement < _LEAST_GAIN * left:
                continue
            cause, what = causes[at], f"Combining the causes ({number} of {len(order)})"
            needed = [c for c in causes if c.is_needed]
            both = _all_of([*needed, cause])
            later = (i for i in order[number - 1 :] if tried[i].movement >= _LEAST_GAIN * left)
            # The later ones are run ahead as if this one gained nothing.
            self._runner.expect(_all_of([*needed, causes[i]]) for i in later)
            distance = self._distance(both, what) if any(together) else cause.distance_without
            if left - distance > max(_LEAST_GAIN * left, self._floor) or distance <= self._floor:
                causes[at] = replace(cause, is_needed=True)
                together, left = both, distance
        return causes, together, left

    def _all_at_once(self, tried: Sequence[_Tried], left: float) -> tuple[list[Cause], float]:
        """Find causes that only gain together, as where two differences cancel in part.

        It takes out all on one side, or on both, and puts back each that is not needed.
        """
        moving = [t.cause for t in tried if t.movement > _STILL and not t.candidate.changes_dt]
        sets = [[cause for cause in moving if not cause.settings[side]] for side in (0, 1)]
        what = "Trying all differences at once"
        self._runner.expect(_all_of(own) for own in (*sets, moving) if own[1:])
        found = [(self._distance(_all_of(own), what), own) for own in (*sets, moving) if own[1:]]
        best, needed = min(found, key=lambda each: each[0], default=(math.inf, []))
        if left - best <= max(_LEAST_GAIN * left, self._floor) and best > self._floor:
            return [], left
        enough = max(best + _LEAST_GAIN * left, self._floor)
        for cause in needed[::-1]:
            rest = [other for other in needed if other is not cause]
            if (distance := self._distance(_all_of(rest), f"Putting back {cause.code}")) <= enough:
                needed, best = rest, distance
        return needed, best

    def _distance(self, changes: Changes, what: str) -> float:
        try:
            return float(self._runner.distance(changes, what).max())
        except InputError:  # two settings that do not go together
            return math.inf

    def _has_step_error(self, tried: _Tried) -> bool:
        if tried.candidate.changes_dt or math.isinf(tried.cause.distance_without):
            return False
        return bool(tried.movement > self._result.noise[self._result.judged - 1])

    def _with_step_error(self, tried: _Tried, cause: Cause) -> Cause:
        before = self._result.step_error
        if before is None or not self._has_step_error(tried):
            return cause
        error = self._runner.step_error(
            cause.settings, before.steps, f"One step without {cause.code}"
        )
        is_whole = error is not None and error.steps == before.steps
        return replace(cause, step_error_without=error.rms) if error and is_whole else cause

    def _counts(self, cause: Cause) -> bool:
        before, after = self._result.step_error, cause.step_error_without
        return (
            self._whole - cause.distance_without > self._least_gain
            or cause.is_needed
            or bool(before and after is not None and after < (1.0 - _LEAST_STEP_GAIN) * before.rms)
        )


def _all_of(causes: Sequence[Cause]) -> Changes:
    """Join their settings. That of a mass may hold the inertia as it is, and must not win."""
    return joined(*(cause.settings for cause in sorted(causes, key=lambda c: c.code != "mass")))
