"""Adds up the time of each stage of a run's steps, while someone wants to know."""

import time
from collections import defaultdict
from typing import Literal

import warp as wp

Stage = Literal["controller", "collision", "solver", "metrics", "history"]


class Stopwatch:
    """Each moment of a step counts for one stage. While it is not `on`, it reads no clock."""

    def __init__(self, device: wp.Device) -> None:
        self.on = False
        self._device = device
        self._stage: Stage | None = None  # None between steps
        self._since = 0.0
        self._step: defaultdict[Stage, float] = defaultdict(float)
        self._steps: list[dict[Stage, float]] = []

    def begin_step(self, stage: Stage) -> None:
        if self.on:
            self._stage, self._step = stage, defaultdict(float)
            self._since = time.perf_counter()

    def enter(self, stage: Stage) -> None:
        """What follows counts for this stage."""
        if self._stage is not None:
            wp.synchronize_device(self._device)  # or a GPU's work would count for who waits next
            now = time.perf_counter()
            self._step[self._stage] += now - self._since
            self._stage, self._since = stage, now

    def end_step(self) -> None:
        if self._stage is not None:
            self.enter(self._stage)
            self._stage = None
            self._steps.append(self._step)

    def take(self) -> list[dict[Stage, float]]:
        """The seconds of each step since the last call."""
        steps, self._steps = self._steps, []
        return steps
