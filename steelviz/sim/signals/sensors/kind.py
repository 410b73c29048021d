"""What each kind of sensor is given, and what it hands back."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from steelviz.sim.signals.labels import Indices, labels_in
from steelviz.sim.signals.observed import Observed
from steelviz.sim.signals.signal import Measure, Needs
from steelviz_scenes.sensor import Sensor


class MissingPartError(LookupError):
    """A world lacks the body or the joint that a sensor is on, and so lacks the sensor."""


class Mounting:
    """A sensor in one world, where its labels become indices."""

    def __init__(self, sensor: Sensor, simulation: Observed, world: int) -> None:
        self.sensor, self.world = sensor, world
        self.geometry, self.model = simulation.geometry, simulation.mirror.model

    def all(self, kind: str, labels: Sequence[str | None]) -> Indices:
        """Return the indices of those of these labels that the world has.

        None stands for body -1.
        """
        table = labels_in(self.geometry, kind)
        found = [[-1] if label is None else table.named(label, self.world) for label in labels]
        return np.array([index for indices in found for index in indices], np.intp)

    def one(self, kind: str, label: str | None) -> int:
        if not len(found := self.all(kind, [label])):
            raise MissingPartError(label)
        return int(found[0])


class Reader(NamedTuple):
    units: Sequence[str]  # of its components
    needs: Needs
    measure: Measure
    is_cut: bool = True  # whether the sensor's cutoff applies, as it doesn't to a direction


Kind = Callable[[Mounting], Reader]
