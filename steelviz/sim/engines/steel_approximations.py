"""Where Steel departs from rigid bodies with Coulomb's friction, and how to lessen each."""

from typing import cast

from steelviz.sim.engines.engine import Approximation
from steelviz.sim.settings.options import Settings

_MORE_SWEEPS = 8  # times as many
_MOST_SWEEPS = 1000


def approximations(settings: Settings) -> list[Approximation]:
    sweeps = cast(int, settings["iterations"])
    return [
        Approximation(
            "iterations",
            f"{{}} stops after {sweeps} sweeps, before it has converged.",
            {"iterations": max(min(_MORE_SWEEPS * sweeps, _MOST_SWEEPS), sweeps)},
        ),
        Approximation(
            "friction-anchors",
            "{} gives each patch of contact its friction at anchors, and not at every point.",
            {"friction_anchor_beta": 0.0},
            needs="contacts",
        ),
        Approximation(
            "correction",
            "{} corrects an overlap or an open joint with a speed, which the bodies keep.",
            {"velocity_iterations": max(cast(int, settings["velocity_iterations"]), 8)},
        ),
    ]
