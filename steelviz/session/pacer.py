"""How far to simulate next, so that a run keeps time with the clock."""

from collections import deque

TICK = 1 / 60  # s of the clock between two slices, where the machine keeps up
_LONGEST_SLICE = 0.08  # s of the clock; commands wait for a slice to end
_MOST_LAG = 0.15  # s of the clock; a longer stall is forgotten, and not made up in a rush
_FELT_LAG = 0.04  # s of the clock
_FIRST_SLICE = 1e-3  # s of simulated time, while the cost of a step is unknown
_WINDOW = 1.5  # s of the clock over which the real-time factor is measured


class Pacer:
    """Cuts play into slices. It is told the time, and reads no clock of its own."""

    def __init__(self) -> None:
        self.speed = 1.0
        self._then = 0.0
        self._owed = 0.0  # s of simulated time
        self._affordable = _FIRST_SLICE  # s of simulated time that the longest slice can take
        self._marks: deque[tuple[float, float]] = deque()  # (clock, simulated so far)

    def start(self, now: float) -> None:
        self._then = now
        self._owed = 0.0
        self._marks = deque([(now, 0.0)])
        self.forget_cost()

    def forget_cost(self) -> None:
        """A step may now cost far more than it did."""
        self._affordable = _FIRST_SLICE

    def wait(self, now: float) -> float:
        """The seconds until the next slice is due."""
        return 0.0 if self._owed > 0.0 else max(self._then + TICK - now, 0.0)

    def is_behind(self, now: float) -> bool:
        return self._owed / self.speed + now - self._then > _FELT_LAG

    def next_slice(self, now: float) -> float:
        """The simulated seconds to take now."""
        owed = min(self._owed + (now - self._then) * self.speed, _MOST_LAG * self.speed)
        seconds = min(owed, self._affordable)
        self._owed, self._then = owed - seconds, now
        return seconds

    def finish_slice(self, seconds: float, now: float) -> None:
        spent = max(now - self._then, 1e-6)
        # A slice shorter than a step can cost nothing, so the allowance grows only by doubling.
        self._affordable = min(seconds * _LONGEST_SLICE / spent, 2 * self._affordable, _MOST_LAG)
        self._affordable = max(self._affordable, 1e-6)
        self._marks.append((now, self._marks[-1][1] + seconds))
        while len(self._marks) > 2 and self._marks[1][0] < now - _WINDOW:
            self._marks.popleft()

    @property
    def real_time_factor(self) -> float | None:
        """Simulated time over clock time, once there is enough of it to tell."""
        if not self._marks:
            return None
        (start, first), (end, last) = self._marks[0], self._marks[-1]
        return (last - first) / (end - start) if end - start > _WINDOW / 4 else None
