"""The gains that give a servo a wanted bandwidth and damping ratio.

    I·q̈ + c·q̇ + k·q = k·q*    ω² = k/I    ζ = c/(2·I·ω)

A step of length h is implicit, which adds damping of its own. Its poles z solve

    (I + h·c + h²·k)·z² - (2·I + h·c)·z + I = 0

so k and c are chosen to put them at exp(h·s), where s are the poles that are wanted.
"""

import cmath
import math
from dataclasses import dataclass
from typing import NamedTuple

from steelviz.analysis.tuning.results import DAMPING_RATIO, Goal, StepResponse

SAG = 0.02  # rad of steady error that a servo may have; new gains aim at half of it
EXTRA_OVERSHOOT = 0.05  # that a servo may have over an ideal one, since the joints are coupled

_STEPS_PER_CYCLE = 20.0  # of the natural frequency, at least


class Gains(NamedTuple):
    ke: float
    kd: float


@dataclass(frozen=True)
class Plant:
    """What a servo has to move, in rad, N·m and kg·m², or in m, N and kg."""

    inertia: float
    damping: float  # the joint's own
    stiffness: float  # of its spring and of gravity, which is negative where it stands on end
    spare_effort: float  # what the effort limit leaves once the load is borne
    sag: float  # the steady error that it may have
    dt: float


def ideal_overshoot(ratio: float) -> float:
    return math.exp(-math.pi * ratio / math.sqrt(1.0 - ratio**2)) if ratio < 1.0 else 0.0


def rings(response: StepResponse, goal: Goal) -> bool:
    allowed = ideal_overshoot(goal.damping_ratio or DAMPING_RATIO) + EXTRA_OVERSHOOT
    return response.settling_time is None or (response.overshoot or 0.0) > allowed


def propose(
    plant: Plant, present: Gains, response: StepResponse, goal: Goal
) -> tuple[Gains, list[str]]:
    """Return gains to try, which may be the present ones, and what kept them from the goal."""
    ratio, sags = goal.damping_ratio or DAMPING_RATIO, (response.steady_error or 0.0) > plant.sag
    if goal.bandwidth is not None:
        whole, least = _stiffness_for(plant, math.tau * goal.bandwidth, ratio), 0.0
        ke = max(whole - plant.stiffness, whole / 2.0)  # or the servo would hardly move it
    elif sags or rings(response, goal) or goal.damping_ratio is not None:
        least = present.ke  # it may have been chosen for a load that the test does not have
        ke = least * (2.0 * (response.steady_error or 0.0) / plant.sag if sags else 1.0)
    else:
        return present, []

    bounds = {
        "the effort limit": plant.spare_effort / abs(response.step),
        f"dt={plant.dt:.4g}": _placed(plant, math.tau / (_STEPS_PER_CYCLE * plant.dt), ratio).ke,
    }
    cause, notes = min(bounds, key=bounds.__getitem__), []
    if ke > (most := max(bounds[cause], least)):
        notes.append(f"It would take a stiffness of {ke:.3g}, and {cause} allows {most:.3g}.")
        ke = most
    ke = present.ke if ke == present.ke else rounded(ke)
    kd = rounded(_damping_for(plant, max(ke + plant.stiffness, ke / 2.0), ratio) - plant.damping)
    if goal.bandwidth is goal.damping_ratio is None:
        kd = max(kd, present.kd)
    elif kd < 0.0:
        notes.append("The joint's own damping is more than was asked for.")
    return Gains(ke, max(kd, 0.0)), notes


def rounded(gain: float) -> float:
    return float(f"{gain:.3g}")


def _placed(plant: Plant, frequency: float, ratio: float) -> Gains:
    """Return the total stiffness and damping that give a natural frequency in rad/s."""
    h, root = plant.dt, cmath.sqrt(ratio**2 - 1.0)
    first, second = (cmath.exp(h * frequency * (ratio + way * root)) - 1.0 for way in (1, -1))
    return Gains(
        plant.inertia * (first * second).real / h**2, plant.inertia * (first + second).real / h
    )


def _stiffness_for(plant: Plant, bandwidth: float, ratio: float) -> float:
    """Return the stiffness for a bandwidth in rad/s, at which |k - I·ω² + i·c·ω| = √2·k."""
    shape = 1.0 - 2.0 * ratio**2
    frequency = bandwidth / math.sqrt(shape + math.hypot(shape, 1.0))
    if frequency * plant.dt * max(ratio, 1.0) > 1.0:  # far past the step, and exp may overflow
        return plant.inertia * frequency**2
    placed = _placed(plant, frequency, ratio)
    if placed.kd >= plant.damping:
        return placed.ke
    inertial = plant.inertia * bandwidth**2
    return math.hypot(2**0.5 * inertial, plant.damping * bandwidth) - inertial


def _damping_for(plant: Plant, stiffness: float, ratio: float) -> float:
    low, high = 0.0, min(2.0 * math.sqrt(stiffness / plant.inertia), 20.0 / (plant.dt * ratio))
    for _ in range(40):  # the stiffness grows with the frequency
        middle = (low + high) / 2.0
        low, high = (
            (middle, high) if _placed(plant, middle, ratio).ke < stiffness else (low, middle)
        )
    return _placed(plant, low, ratio).kd
