"""A signal whose name has been looked up, so that reading it is quick."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from enum import IntEnum
from typing import Any

import numpy as np

from steelviz.sim.data.signals import Numbers, unit_of
from steelviz.sim.data.transforms import Array
from steelviz.sim.errors import InputError
from steelviz.sim.signals.observed import Instant, Observed

Measure = Callable[[Any], Array]  # of an `Observed`; an `Instant` will do where `Needs` says so


class Needs(IntEnum):
    """What a signal is worked out from, cheapest first."""

    RECORD = 0  # the state and the logs, which history holds for every step
    ARRAYS = 1  # the control and the model too
    SAMPLES = 2  # a live simulation; the run has sampled it at each frame
    SOLVE = 3  # the step that a simulation has just solved


@dataclass(frozen=True, eq=False)
class Signal:
    """A resolved signal: its components, their units, and the function that measures them.

    It holds no simulation, so it reads any that has the same bodies, such as a fork.
    """

    name: str
    components: tuple[str, ...]  # each is the name of a signal that is one number
    units: tuple[str, ...]  # one for each component
    worlds: tuple[int, ...]  # likewise; -1 for what belongs to no one world
    widths: tuple[int, ...]  # how many components each joint, body or sensor has in it
    needs: Needs
    measure: Measure  # gives (components,)
    is_scalar: bool
    limits: Callable[[Instant], Numbers] | None = None  # gives (components, 2)

    @property
    def unit(self) -> str:
        return unit_of(self.units)

    def read(self, simulation: Observed, before_first_step: float = math.nan) -> float | Numbers:
        """The present value: a float, or a new flat array.

        A force or an acceleration is that of the last step, and `before_first_step` until then.
        """
        values = self.values(simulation, before_first_step)
        return float(values[0]) if self.is_scalar else values

    def values(self, simulation: Observed, before_first_step: float = math.nan) -> Numbers:
        """Return the present value as `read` does, but always as an array."""
        if self.needs is Needs.SOLVE and not simulation.has_solved:
            return np.full(len(self.components), before_first_step)
        with np.errstate(all="ignore"):  # a run that has exploded is still read
            return np.array(self.measure(simulation), np.float64)

    def component(self, index: int) -> "Signal":
        """Return the signal of one component of each vector, or with no vectors, one number."""
        of_each = min(self.widths) > 1
        count = min(self.widths) if of_each else len(self.components)
        if index >= count:
            raise InputError(f"there is no component {index}; the last is {count - 1}")
        starts = np.cumsum([0, *self.widths[:-1]]) if of_each else np.zeros(1, np.intp)
        chosen, measure, limits = starts + index, self.measure, self.limits
        return replace(
            self,
            components=tuple(self.components[i] for i in chosen),
            units=tuple(self.units[i] for i in chosen),
            worlds=tuple(self.worlds[i] for i in chosen),
            widths=(1,) * len(chosen),
            measure=lambda simulation: measure(simulation)[chosen],
            is_scalar=len(chosen) == 1,
            limits=None if limits is None else lambda instant: limits(instant)[chosen],
        )


def signal_of(
    parts: Sequence[tuple[str, Sequence[str], int]],
    needs: Needs,
    measure: Measure,
    limits: Callable[[Instant], Numbers] | None = None,
) -> Signal:
    """Join parts, each a name, the units of its components and a world, into one signal."""
    components = tuple(
        name if len(units) == 1 else f"{name}[{i}]"
        for name, units, _ in parts
        for i in range(len(units))
    )
    return Signal(
        name=parts[0][0],
        components=components,
        units=tuple(unit for _, units, _ in parts for unit in units),
        worlds=tuple(int(world) for _, units, world in parts for _ in units),
        widths=tuple(len(units) for _, units, _ in parts),
        needs=needs,
        measure=measure,
        is_scalar=len(components) == 1,
        limits=limits,
    )
