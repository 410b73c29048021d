"""The runs of one source, kept in step by time. Only the worker's thread touches them."""

import math
from collections.abc import Collection, Mapping, Sequence
from typing import Any

from steelviz.sim.errors import InputError
from steelviz.sim.run import Run
from steelviz.workbench.snapshot import VariantState
from steelviz_solver import Effect, Value

Change = tuple[int, str, Value]  # a variant, a setting's name and its new value

_ROUNDING = 1e-6  # of a step


class Session:
    def __init__(self, runs: Sequence[Run], authored: Sequence[Mapping[str, Value]]) -> None:
        self.runs = tuple(runs)
        self._authored = tuple(authored)
        self.watches: dict[Run, Any] = {}
        self._time = 0.0  # s; a run that can go on is less than one of its steps behind

    @property
    def stopped(self) -> frozenset[int]:
        return frozenset(index for index, run in enumerate(self.runs) if run.stopped)

    @property
    def can_advance(self) -> bool:
        return len(self.stopped) < len(self.runs)

    def advance(self, seconds: float, traced: Collection[int] = ()) -> None:
        """Take the steps that fit. Each variant in `traced` traces its last one."""
        self._time += seconds
        for index, run in enumerate(self.runs):
            steps = math.floor((self._time - run.time) / run.dt + _ROUNDING)
            if steps > 0 and not run.stopped:
                run.advance(steps, trace=index in traced)

    def step(self, variant: int, count: int) -> None:
        """Take `count` steps of one variant, traced. The others keep up with it."""
        run = self.runs[variant]
        start = self._time if run.stopped else run.time
        self.advance(start + count * run.dt - self._time, traced=range(len(self.runs)))

    def finish_traced(self) -> None:
        """Bring every variant to the end of a traced step, so that a pause has all to show."""
        going = [index for index in range(len(self.runs)) if index not in self.stopped]
        if going:
            self.step(max(going, key=lambda i: self.runs[i].time + self.runs[i].dt), 1)

    def reset(self) -> None:
        for run in self.runs:
            run.reset()
        self._time = 0.0

    def set(self, changes: Sequence[Change]) -> None:
        """Make every change, or none if one is refused."""
        made: list[tuple[Run, str, Value]] = []
        try:
            for variant, name, value in changes:
                run = self.runs[variant]
                if (before := run.settings[name]) != value:
                    run.set(name, value)
                    made.append((run, name, before))
        except InputError:
            for run, name, before in reversed(made):
                run.set(name, before)
            raise
        finally:
            if any(run.options[name].effect is Effect.RESTART for run, name, _ in made):
                self.reset()  # one variant has started over, and they share one time

    def states(self) -> tuple[VariantState, ...]:
        return tuple(
            VariantState(run.frame(), run.options, authored, run.held)
            for run, authored in zip(self.runs, self._authored, strict=True)
        )
