"""Where the time of a run's steps goes."""

from collections.abc import Mapping
from dataclasses import dataclass

from steelviz.sim.errors import InputError
from steelviz.sim.run import Run

__all__ = ["Profile", "profile"]

OTHER = "other"  # what is left of the solver's time


@dataclass(frozen=True)
class Profile:
    """Mean times, in seconds."""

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


def profile(run: Run, steps: int = 240) -> Profile:
    """Advance the run by so many steps, after one that loads its kernels, and time their stages."""
    run.advance(1)
    timer = run.simulation.engine.timer
    timer.take()
    timer.on = True
    try:
        run.advance(steps)
    finally:
        timer.on = False
    if (found := since_last(run)) is None:
        raise InputError(
            f"no step was taken to time: {run.stopped.reason if run.stopped else steps}"
        )
    return found


def since_last(run: Run) -> Profile | None:
    """Of the steps that the run's timer has timed since it was last read, if there are any."""
    engine = run.simulation.engine
    steps, seconds = engine.timer.take()
    if not steps:
        return None
    stages = {name: total / steps for name, total in seconds.items()}
    start = engine.timer.clock()
    engine.report(anew=True)
    reading = engine.timer.clock() - start
    solver = _fitted(engine.solver_stages(run.dt), stages["solver"])
    return Profile(steps, run.dt, stages, solver, reading)


def share(part: float, whole: float) -> float:
    return part / whole if whole else 0.0


def _fitted(parts: Mapping[str, float], whole: float) -> dict[str, float]:
    """The solver's stages are timed on one spare step, which may take longer than the mean."""
    if not parts:
        return {}
    total = sum(parts.values())
    scale = min(share(whole, total), 1.0)
    return {name: scale * part for name, part in parts.items()} | {OTHER: max(whole - total, 0.0)}
