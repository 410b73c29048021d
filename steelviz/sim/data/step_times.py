"""The mean times of the stages of a step."""

from collections.abc import Mapping
from dataclasses import dataclass

OTHER = "other"  # what is left of the solver's time


@dataclass(frozen=True)
class Profile:
    """The mean time that each stage of a step takes, in seconds."""

    steps: int  # how many were timed
    dt: float
    stages: Mapping[str, float]  # of a step: controller, collision, solver, metrics and history
    solver: Mapping[str, float]  # they add up to `stages["solver"]`; none on Newton's engine
    reading: float  # the rows of one step, which the window does once for each picture

    @property
    def step(self) -> float:
        return sum(self.stages.values())

    def __str__(self) -> str:
        times = [("a step", self.step)]
        for name, seconds in self.stages.items():
            times.append((f"  {name}", seconds))
            if name == "solver":
                times += [(f"    {part}", seconds) for part, seconds in self.solver.items()]
        lines = [f"{name:<18}{1e6 * s:>12,.1f} µs{share(s, self.step):>6.0%}" for name, s in times]
        return "\n".join([*lines, f"{'reading rows':<18}{1e6 * self.reading:>12,.1f} µs"])


def share(part: float, whole: float) -> float:
    return part / whole if whole else 0.0
