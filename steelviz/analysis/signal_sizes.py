"""Reduces a signal to the numbers that a breakpoint or a sweep compares."""

from contextlib import suppress
from typing import NamedTuple

import numpy as np

from steelviz.sim.data.signals import Numbers, Quantities
from steelviz.sim.errors import InputError
from steelviz.sim.signals.logs import NotLoggedError
from steelviz.sim.signals.names import KINDS
from steelviz.sim.signals.signal import Signal
from steelviz.sim.stepping.probe import Probe


class Size(NamedTuple):
    """The name, unit and world of one of those numbers."""

    name: str
    unit: str
    world: int | None


def is_signal_name(text: str) -> bool:
    """Whether the text is meant as a signal, even if misspelt. A plain metric does not count."""
    return text.startswith(tuple(f"{kind}:" for kind in KINDS)) or text == "energy" or "@" in text


class SignalSizes:
    """Reads each number of a signal, and the length of each of its vectors."""

    def __init__(self, name: str, probe: Probe | None = None) -> None:
        """With a `probe`, refuse a name that its run cannot give.

        A log may still be logged later.
        """
        self.name = name
        self.sizes: list[Size] = []  # of the last reading; none while a log is not yet logged
        self._components: tuple[str, ...] = ()
        self._quantities = Quantities((), ())
        if probe is not None:
            with suppress(NotLoggedError):
                self._adopt(signal := probe.signal(name))
                probe.measure(signal)  # which refuses a metric that a saved run has no code for

    @property
    def units(self) -> tuple[str, ...]:
        units = (unit for size in self.sizes for unit in size.unit.split(" or "))
        return tuple(dict.fromkeys(units)) or ("",)

    def read(self, probe: Probe) -> Numbers:
        """Return the present numbers, or none where the signal's body or log is absent."""
        try:
            self._adopt(signal := probe.signal(self.name))
            return self._quantities.of(probe.measure(signal))
        except InputError:
            return np.zeros(0)

    def _adopt(self, signal: Signal) -> None:
        if signal.components is self._components or signal.components == self._components:
            return
        self._components = signal.components
        self._quantities = quantities = Quantities(signal.components, signal.units)
        self.sizes = [
            Size(name, signal.units[i], signal.worlds[i] if signal.worlds[i] >= 0 else None)
            for name, i in zip(quantities.names, quantities.starts.tolist(), strict=True)
        ]
