"""Steps, times and ranges of them, as users type them.

A range is kept in seconds, so that it means the same in runs with different steps.
"""

import math
import re
from typing import NamedTuple

from steelviz.sim.data.timeline import Series
from steelviz.sim.errors import InputError

Moment = int | float  # a step's number, or a time in s

_STEP = re.compile(r"(?:step\s*)?([0-9]{1,12}|[0-9]{1,3}(?:,[0-9]{3}){1,3})")
_TIME = re.compile(r"([0-9]{1,12}(?:\.[0-9]*)?|\.[0-9]+)\s*(s|ms|)")
_RANGE = re.compile(r"(.+?)(?::|\.\.|-|–|\bto\b)(.+)")
_ROUNDING = 1e-3  # of a step


class TimeRange(NamedTuple):
    start: float  # s
    end: float

    def __str__(self) -> str:
        return f"{self.start:.6g} s to {self.end:.6g} s"


class StepClock(NamedTuple):
    """Converts between a run's steps and its times. Steps that it has yet to take last `dt`."""

    ends: Series  # s, at the end of each step so far
    dt: float

    def time_after(self, step_count: int) -> float:
        taken = min(step_count, len(self.ends))
        return (float(self.ends[taken - 1]) if taken > 0 else 0.0) + (step_count - taken) * self.dt

    def steps_until(self, time: float) -> int:
        """Return the least count of steps that reaches this time."""
        time -= _ROUNDING * self.dt
        if (ahead := time - self.time_after(len(self.ends))) > 0.0:
            return len(self.ends) + math.ceil(ahead / self.dt)
        return int(self.ends.searchsorted(time)) + 1 if time > 0.0 else 0

    def steps_of(self, times: TimeRange) -> range:
        start = self.steps_until(times.start)
        return range(start, max(self.steps_until(times.end), start + 1))

    def range_of(self, first: Moment, last: Moment) -> TimeRange:
        """Return the range between two moments. A step at either end belongs to it."""
        start = self.time_after(first) if isinstance(first, int) else first
        end = self.time_after(last + 1) if isinstance(last, int) else last
        if end <= start:
            raise InputError("a range must end after it starts")
        return TimeRange(start, end)


def parse_moment(text: str) -> Moment:
    """Read a whole number as a step, and one with a unit or a decimal point as a time."""
    words = text.strip().lower()
    if step := _STEP.fullmatch(words):
        return int(step[1].replace(",", ""))
    if time := _TIME.fullmatch(words):
        return float(time[1]) / (1000.0 if time[2] == "ms" else 1.0)
    raise InputError(f"{text.strip()!r} is neither a step, such as 1200, nor a time, such as 2.5s")


def is_range(text: str) -> bool:
    return _RANGE.fullmatch(text.strip()) is not None


def parse_range(text: str) -> tuple[Moment, Moment]:
    """Read two moments. In "2:3s" the unit holds for both."""
    if (ends := _RANGE.fullmatch(text.strip())) is None:
        raise InputError(f"{text!r} is not a range, such as 1200:1800 or 2.5s:4s")
    first, last = parse_moment(ends[1]), parse_moment(ends[2])
    unit = re.search(r"m?s$", ends[2].lower())
    if unit and not re.search("[a-z]", ends[1].lower()):
        first = parse_moment(ends[1] + unit[0])
    return first, last
