"""Counts a run's steps, seconds and frames."""

import math
from typing import NamedTuple

INSTANT = 1e-9  # s; two times that are closer differ only by rounding


class ClockReading(NamedTuple):
    step: int
    frame: int
    dt: float
    since_step: int
    since_time: float

    @property
    def time(self) -> float:
        return self.since_time + (self.step - self.since_step) * self.dt


class StepClock:
    """Keeps a run's step count, frame count and simulated time.

    Time is counted from the last change of `dt`, so that rounding does not pile up.
    """

    def __init__(self, dt: float, fps: int) -> None:
        self.step = 0
        self.frame = -1  # the last one that has fallen
        self._fps = fps
        self._dt = dt
        self._since_step = 0
        self._since_time = 0.0

    @property
    def dt(self) -> float:
        return self._dt

    @dt.setter
    def dt(self, dt: float) -> None:
        if dt != self._dt:
            self._since_time, self._since_step, self._dt = self.time, self.step, dt

    @property
    def time(self) -> float:
        return self._since_time + (self.step - self._since_step) * self._dt

    @property
    def frame_is_due(self) -> bool:
        """Whether the next frame is to be sampled at this step.

        A frame belongs to the step nearest to its time, and to the earlier one in a tie.
        """
        return (self.frame + 1) / self._fps <= self.time + 0.500001 * self._dt

    @property
    def steps_to_frame(self) -> int:
        """How many steps it takes until the next frame is due, and never too many by rounding."""
        return max(math.ceil(((self.frame + 1) / self._fps - self.time) / self._dt - 0.5001), 1)

    def reading(self) -> ClockReading:
        return ClockReading(self.step, self.frame, self._dt, self._since_step, self._since_time)

    def set(self, reading: ClockReading) -> None:
        self.step, self.frame, self._dt, self._since_step, self._since_time = reading
