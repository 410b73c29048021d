"""Measures how long each stage of a run's steps takes, while profiling is on."""

import time
from typing import Literal, get_args

import warp as wp

Stage = Literal["controller", "collision", "solver", "metrics", "history"]


class PhaseTimer:
    """Adds up the time spent in each stage. While it is not `on`, it reads no clock."""

    def __init__(self, device: wp.Device) -> None:
        self.on = False
        # On the CPU it is the thread's own time, which leaves out its waits for the window's.
        self.clock = time.thread_time if device.is_cpu else time.perf_counter
        self._device = device
        self._stage: Stage | None = None  # None between steps
        self._since = 0.0
        self._steps, self._seconds = 0, dict.fromkeys(get_args(Stage), 0.0)

    def begin_step(self, stage: Stage) -> None:
        self._stage = stage if self.on else None
        if self.on:
            self._since = self.clock()

    def enter(self, stage: Stage) -> None:
        """End the present stage, and start timing this one."""
        if self._stage is not None:
            wp.synchronize_device(self._device)  # or a GPU's work would count for who waits next
            now = self.clock()
            self._seconds[self._stage] += now - self._since
            self._stage, self._since = stage, now

    def end_step(self) -> None:
        if self._stage is not None:
            self.enter(self._stage)
            self._stage = None
            self._steps += 1

    def take(self) -> tuple[int, dict[str, float]]:
        """Return the number of timed steps and each stage's total seconds, and reset both."""
        taken = self._steps, self._seconds
        self._steps, self._seconds = 0, dict.fromkeys(self._seconds, 0.0)
        return taken
