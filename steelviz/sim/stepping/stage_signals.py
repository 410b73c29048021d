"""Connects a stage to the signals and the log of its simulation."""

from typing import Any, Protocol
from weakref import proxy

from numpy.typing import ArrayLike

from steelviz.sim.signals.observed import Observed
from steelviz.sim.signals.signal import Signal


class StageSignals(Protocol):
    def read_signal(self, name: str) -> Any: ...

    def log(self, name: str, value: ArrayLike) -> None: ...

    def count_kept(self, size: int) -> None: ...


class Logging(Observed, Protocol):
    def signal(self, name: str, world: int | None = None) -> Signal: ...

    def log(self, name: str, value: ArrayLike, world: int | None = None) -> None: ...


class WholeSignals:
    """Gives the stage of a whole model its signals and its log."""

    def __init__(self, simulation: Logging) -> None:
        self.simulation: Logging = proxy(simulation)  # which holds the stage
        self.kept = 0  # bytes that controllers have put in memory since the last step's record

    def read_signal(self, name: str) -> Any:
        """Read a signal. A force that no step has given yet is zero, as from a real sensor."""
        return self.simulation.signal(name).read(self.simulation, before_first_step=0.0)

    def log(self, name: str, value: ArrayLike) -> None:
        self.simulation.log(name, value)

    def count_kept(self, size: int) -> None:
        self.kept += size

    def take_kept(self) -> int:
        kept, self.kept = self.kept, 0
        return kept
