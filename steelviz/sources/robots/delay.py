"""Delays an actuator's control, as a bus or a filter does on a real robot."""

from bisect import bisect_right
from dataclasses import dataclass

Samples = tuple[tuple[float, float], ...]  # of the time and the control, the oldest first

_INSTANT = 1e-9  # s


@dataclass(frozen=True)
class Delay:
    seconds: float
    interpolates: bool  # between two samples; otherwise the older holds

    def with_sample(self, samples: Samples, time: float, control: float, dt: float) -> Samples:
        """Add or replace the sample at `time`, and drop those that are no longer needed.

        Ahead of the first sample the control is zero.
        """
        older = tuple(each for each in samples if each[0] < time - _INSTANT) or ((time - dt, 0.0),)
        return (*older[self._last_until(older, time) :], (time, control))

    def control(self, samples: Samples) -> float:
        """Return the control that acts at the newest sample's time. It never is that sample's."""
        time, older = samples[-1][0], samples[:-1]
        index = self._last_until(older, time)
        start, value = older[index]
        if not self.interpolates or index + 1 == len(older):
            return value
        end, later = older[index + 1]
        return value + (later - value) * max(time - self.seconds - start, 0.0) / (end - start)

    def _last_until(self, samples: Samples, time: float) -> int:
        wanted = time - self.seconds + _INSTANT
        return max(bisect_right(samples, wanted, key=lambda each: each[0]) - 1, 0)
