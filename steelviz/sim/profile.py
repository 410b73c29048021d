"""Measures how long each stage of a run's steps takes."""

from collections.abc import Mapping

from steelviz.sim.data.checks import checked
from steelviz.sim.data.step_times import OTHER, Profile, share
from steelviz.sim.errors import InputError
from steelviz.sim.run import Run

__all__ = ["Profile", "profile"]


@checked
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
    """Return the profile of the steps timed since the last call, or None if there are none."""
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


def _fitted(parts: Mapping[str, float], whole: float) -> dict[str, float]:
    """Fit the times of the solver's stages into its mean time, and put the rest under `OTHER`.

    The stages are timed on one spare step, which may take longer than the mean.
    """
    if not parts:
        return {}
    total = sum(parts.values())
    scale = min(share(whole, total), 1.0)
    return {name: scale * part for name, part in parts.items()} | {OTHER: max(whole - total, 0.0)}
