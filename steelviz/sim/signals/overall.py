"""The signals of a whole run: its metrics, `residual`, `penetration` and `energy`."""

import numpy as np

from steelviz.sim.signals.last_step import require_rows
from steelviz.sim.signals.observed import Observed
from steelviz.sim.signals.signal import Needs, Signal, signal_of

UNITS = {"residual": "m/s or rad/s", "penetration": "m", "energy": "J"}


def metric_signal(simulation: Observed, name: str) -> Signal:
    parts = [(name, [simulation.metric_units[name]])]
    return signal_of(parts, Needs.SIMULATION, lambda live: np.array([live.metric(name)]))


def overall_signal(simulation: Observed, name: str) -> Signal:
    parts = [(name, [UNITS[name]])]
    if name == "energy":
        return signal_of(parts, Needs.SIMULATION, lambda live: np.array([live.energy()]))
    require_rows(simulation)
    return signal_of(
        parts, Needs.SOLVE, lambda live: np.array([getattr(live.engine.outcome, name)])
    )
