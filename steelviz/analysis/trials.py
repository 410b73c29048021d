"""The results of a sweep, and the verdict that is drawn from them."""

import math
from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from steelviz.sim.settings.options import Settings
from steelviz_solver import Value

FAILED = "scene-failed"  # the warning of a trial whose scene or script raised

_NONE_IS_CLEAN = "Every trial raises a warning."
_REPLAYED = (
    "These trials replayed the recorded controls, so they only suggest: a controller that reads "
    "the state would have acted otherwise."
)
_BY_CHANCE = (
    "With no change, the script does not repeat itself, so the trials may differ by chance and "
    "none is named as the cheapest. Seed it."
)
_EFFORT = ("iterations", "velocity_iterations", "dt")
_TIE = 1.1  # errors within this ratio are called the same


@dataclass(frozen=True)
class Trial:
    settings: Settings  # those that were varied
    error: float = math.nan  # the worst of any step; inf if it is unknown, or the run stopped
    cost: float = math.nan  # s of the clock for one simulated second
    steps: float = math.nan  # in a simulated second
    sweeps: float = math.nan  # likewise
    warnings: tuple[str, ...] = ()  # the codes of its findings that are warnings or errors
    refused: str | None = None  # why it could not be run
    world: int | None = None  # the one with that error, where there are several

    @property
    def label(self) -> str:
        return label_of(self.settings)

    @property
    def clean(self) -> bool:
        return math.isfinite(self.error) and not self.warnings


@dataclass(frozen=True)
class Sweep:
    trials: tuple[Trial, ...]
    error: str  # the name of what was taken as the error
    unit: str
    is_replayed: bool = False  # the trials got recorded controls, and not their controller's
    repeats: bool = True  # False where a script that was run again unchanged came out otherwise

    @cached_property
    def cheapest_clean(self) -> Trial | None:
        clean = (trial for trial in self.trials if trial.clean and self.repeats)
        return min(clean, key=lambda trial: (trial.cost, trial.sweeps), default=None)

    @cached_property
    def front(self) -> tuple[Trial, ...]:
        """The trials with less error than every cheaper one, the cheapest first."""
        front: list[Trial] = []
        finished = (trial for trial in self.trials if math.isfinite(trial.error))
        for trial in sorted(finished, key=lambda trial: (trial.cost, trial.error)):
            if not front or trial.error < front[-1].error:
                front.append(trial)
        return tuple(front)

    @cached_property
    def verdict(self) -> tuple[str, ...]:
        if not self.repeats:
            return (_BY_CHANCE,)
        best = self.cheapest_clean
        last = f"The cheapest with no warning is {best.label}." if best else _NONE_IS_CLEAN
        return (*self._iterations_or_steps(), last, *([_REPLAYED] if self.is_replayed else []))

    def _iterations_or_steps(self) -> list[str]:
        """Return sentences that compare more iterations with smaller steps at equal cost.

        They follow the grid's two edges from its cheapest corner.
        """
        ran = [trial for trial in self.trials if math.isfinite(trial.cost)]
        if set(self.trials[0].settings) != {"iterations", "dt"} or not ran:
            return []
        corner = min(ran, key=lambda trial: (trial.steps, trial.sweeps))
        ran.sort(key=lambda trial: trial.sweeps)
        iterating = [trial for trial in ran if trial.settings["dt"] == corner.settings["dt"]]
        stepping = [t for t in ran if t.settings["iterations"] == corner.settings["iterations"]]
        if len(iterating) < 2 or len(stepping) < 2:
            return []

        cost = min(max(trial.cost for trial in edge) for edge in (iterating, stepping))
        by_iterations, by_steps = (_error_at(edge, cost) for edge in (iterating, stepping))
        winner = "Neither is ahead"
        if by_iterations > _TIE * by_steps:
            winner = "Smaller steps win"
        elif by_steps > _TIE * by_iterations:
            winner = "More iterations win"
        sentences = [
            f"{winner} at equal cost. For {cost:.3g} s of the clock in a simulated second, the "
            f"{self.error} is about {self._amount(by_iterations)} with more iterations, and "
            f"{self._amount(by_steps)} with smaller steps."
        ]
        if cost < (first := stepping[1]).cost:
            sentences[0] += (
                f" That is less than any smaller step that was tried: {first.label} costs "
                f"{first.cost:.3g} s, and gives {self._amount(first.error)}."
            )
        alike = [
            (a, b)
            for a in iterating[1:]
            for b in stepping[1:]
            if math.isclose(a.sweeps, b.sweeps, rel_tol=0.02)
        ]
        for a, b in alike[-1:]:
            sentences.append(
                f"For the same number of sweeps, it is {self._amount(a.error)} with {a.label}, "
                f"and {self._amount(b.error)} with {b.label}."
            )
        return sentences

    def _amount(self, error: float) -> str:
        return f"{error:.3g} {self.unit}".rstrip() if math.isfinite(error) else "unbounded"


def label_of(settings: Settings) -> str:
    return " ".join(
        f"{name}={value:.6g}" if isinstance(value, float) else f"{name}={value}"
        for name, value in settings.items()
    )


def without_timing_noise(trials: Sequence[Trial]) -> tuple[Trial, ...]:
    """Return the trials with timing noise taken out of their costs.

    Other programs only add to a step's time, and so do more sweeps. So no step is taken to cost
    more than that of a like trial with as many sweeps in a step or more.
    """

    def kin(trial: Trial) -> tuple[Value, ...]:
        return tuple(value for name, value in trial.settings.items() if name not in _EFFORT)

    def effort(trial: Trial) -> float:
        return round(trial.sweeps / trial.steps, 3)

    def least_cost(trial: Trial) -> float:
        alike = (t for t in trials if math.isfinite(t.error) and kin(t) == kin(trial))
        bounds = (t.cost / t.steps * trial.steps for t in alike if effort(t) >= effort(trial))
        return min(bounds, default=trial.cost)

    return tuple(replace(trial, cost=least_cost(trial)) for trial in trials)


def _error_at(edge: Sequence[Trial], cost: float) -> float:
    """Interpolate the error at a cost, taking it to follow a power of cost between two trials."""
    costs = [trial.cost for trial in edge]
    below = max(bisect_right(costs, cost) - 1, 0)
    low, high = edge[below], edge[min(below + 1, len(edge) - 1)]
    if low is high or cost <= costs[below] or math.isinf(low.error) or math.isinf(high.error):
        return low.error
    share = math.log(cost / costs[below]) / math.log(costs[below + 1] / costs[below])
    return float(low.error ** (1.0 - share) * high.error**share)
