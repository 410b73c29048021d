"""The summary of a run's history: each step's residual and penetration, and the events.

Step s is the solve that takes a run from s to s + 1, so `run.seek(s + 1)` shows its rows.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from steelviz.sim.errors import InputError

EventKind = Literal["overflow", "setting", "drag", "spike", "breakpoint", "stop", "reset", "lost"]
Series = NDArray[np.floating]

_APART = 25  # steps; what lies closer counts as one peak, or one spell of overflow
_LEAST_SPIKE = 0.01  # m/s or rad/s
_SPIKE_RATIO = 5.0  # over the worst of the steps just before
_USUAL_STEPS = 500  # a jolt that recurs within so many, as a footfall does, is no spike
_USUAL_RATIO = 1.5  # over the worst of those
_MOST_SPIKES = 200


class Event(NamedTuple):
    step: int
    kind: EventKind
    text: str


class BranchInfo(NamedTuple):
    id: int
    parent: int | None
    start: int  # the step at which it left its parent
    first: int
    last: int
    label: str


@dataclass(frozen=True, eq=False)
class Timeline:
    """The per-step series, the events and the branches of a run's history.

    The series have an entry for each step from 0, also for those that history has dropped. In a
    very long run the oldest entries are forgotten too: those before `since` are zero.
    """

    first: int  # `seek` takes these two and all between
    last: int
    time: Series  # s, at the step's end
    residual: Series  # m/s or rad/s, of the worst row
    penetration: Series  # m, of the deepest contact
    overflow: NDArray[np.bool_]
    marks: tuple[Event, ...]  # the events that don't follow from the series
    branch: int
    branches: tuple[BranchInfo, ...]
    used: int  # bytes
    budget: int
    has_residuals: bool = True  # False on an engine that gives none; each is then NaN

    @property
    def since(self) -> int:
        return min(forgotten(self.time), self.first)

    @cached_property
    def events(self) -> tuple[Event, ...]:
        steps = self.since + np.flatnonzero(self.overflow[self.since :])
        onsets = steps[np.diff(steps, prepend=-_APART - 1) > _APART]
        overflows = [Event(int(step), "overflow", "rows or contacts dropped") for step in onsets]
        return tuple(sorted([*self.marks, *overflows, *self._spikes()], key=lambda e: e.step))

    def measured(self, series: str) -> Series:
        """The "residual" or "penetration" series, with NaN for each step that overflowed.

        The solver's figure for such a step leaves out the dropped rows, and so looks too good.
        """
        values: Series = getattr(self, series)
        return np.where(self.overflow, np.nan, values) if self.overflow.any() else values

    def worst(self, count: int = 10, by: str = "residual") -> list[int]:
        """Return the steps in history with the highest peaks, worst first.

        The first step of an overflow is worse than any other.
        """
        if by not in ("residual", "penetration"):
            raise InputError(f"steps are worst by residual or penetration, not by {by!r}")
        if by == "residual" and not self.has_residuals:
            return []
        values = _ranked(self.measured(by)[self.first :])
        is_peak = (values > _just_before(values)) & (values >= _just_before(values[::-1])[::-1])
        peaks = np.flatnonzero(is_peak)
        highest = peaks[np.argsort(-values[peaks], kind="stable")[:count]]
        return [self.first + int(step) for step in highest]

    def _spikes(self) -> list[Event]:
        if not self.has_residuals:
            return []
        values = _ranked(self.residual[self.since :])
        is_sudden = (values >= _LEAST_SPIKE) & (values / _SPIKE_RATIO > _just_before(values))
        is_unusual = values / _USUAL_RATIO > _just_before(values, _USUAL_STEPS)
        steps = np.flatnonzero(is_sudden & is_unusual)
        highest = self.since + steps[np.argsort(-values[steps], kind="stable")[:_MOST_SPIKES]]
        return [Event(int(s), "spike", f"residual {self.residual[s]:.3g} m/s") for s in highest]


_NONE = np.zeros(0)
NO_STEPS = Timeline(0, 0, _NONE, _NONE, _NONE, _NONE > 0.0, (), 0, (), 0, 0)


def forgotten(times: Series) -> int:
    """Count the oldest steps whose entries were forgotten, which shows as an end time of zero."""
    return int(times.searchsorted(0.0, side="right"))


def _ranked(values: Series) -> Series:
    return np.where(np.isnan(values), np.inf, values)


def _just_before(values: Series, count: int = _APART) -> Series:
    """For each step, the greatest value of the `count` steps before it."""
    worst: Series = np.concatenate([np.zeros(count, values.dtype), values])[:-1]
    span = 1  # steps that each entry covers; it doubles, as far as `count`
    while shift := min(span, count - span):
        worst, span = np.maximum(worst[:-shift], worst[shift:]), span + shift
    return worst
