"""One side of a comparison: a run that is started anew for each trial."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from steelviz.analysis.trial_pool import Reporting
from steelviz.sim.data.clock import INSTANT
from steelviz.sim.data.frame import Stop
from steelviz.sim.data.transforms import Array
from steelviz.sim.run import Run
from steelviz.sim.settings.options import Settings

Report = Callable[[int, int], object]  # is told how much of one run is done, of how much

STEPS_PER_REPORT = 16
_NUDGE = 4.0 * float(np.finfo(np.float32).eps)  # of a coordinate, or of 1 where it is smaller


@dataclass(frozen=True, eq=False)
class Side:
    """A run, perhaps with other settings or on another engine. The run itself is never moved."""

    run: Run
    settings: Settings = field(default_factory=dict)
    engine: str | None = None
    label: str = ""

    def start(self, changes: Settings | None = None) -> Run:
        """Return a fork at the start, which repeats the user's commands at their times."""
        settings = {**self.settings, **(changes or {})}
        return self.run.fork(self.run.start, settings, self.engine, budget=0)


class Track(NamedTuple):
    """Where a run's bodies were at given times."""

    poses: Array  # (times, bodies, 7); it ends early if the run did
    steps: NDArray[np.intp]  # the last one that had been taken by each time
    has_contacts: bool
    stop: Stop | None
    notes: tuple[str, ...]


def nudge(run: Run, seed: int) -> None:
    """Change each coordinate by a few roundings of a float32."""
    mirror = run.simulation.mirror
    q = mirror.read("joint_q")
    draws = np.random.default_rng(seed).normal(size=len(q))
    mirror.write("joint_q", slice(None), q + draws * _NUDGE * np.maximum(np.abs(q), 1.0))


def track(run: Run, times: Array, seed: int | None = None) -> Reporting[Track]:
    """Take a run through these times. A pose between two steps is interpolated.

    With a `seed`, the run is nudged after its first step.
    """
    mirror = run.simulation.mirror
    earlier = later = (run.time, mirror.read("body_q"))
    poses, steps = np.empty((len(times), *later[1].shape), np.float32), []
    has_contacts, geometry = False, run.geometry
    for index, time in enumerate(times.tolist()):
        while run.time < time - INSTANT and run.stopped is None and run.steps_left != 0:
            run.advance()
            if run.step_count % STEPS_PER_REPORT == 1:
                yield index, len(times)
            if run.geometry is not geometry:
                break
            if seed is not None:
                nudge(run, seed)
                seed = None
            has_contacts |= run.simulation.engine.outcome.penetration > 0.0
            earlier, later = later, (run.time, mirror.read("body_q"))
        if later[0] < time - INSTANT or not np.isfinite(later[1]).all():
            break
        poses[index] = later[1] if later[0] <= time + INSTANT else _between(earlier, later, time)
        steps.append(max(run.step_count - 1, 0))
    stop = run.stopped
    if stop is None and len(steps) < len(times) and run.steps_left != 0:
        is_rebuilt = run.geometry is not geometry
        why = "bodies were added or deleted" if is_rebuilt else "a world is not finite"
        stop = Stop(max(run.step_count - 1, 0), why)
    return Track(poses[: len(steps)], np.array(steps, np.intp), has_contacts, stop, run.notes)


def _between(earlier: tuple[float, Array], later: tuple[float, Array], time: float) -> Array:
    (start, first), (end, second) = earlier, (later[0], later[1].copy())
    second[(first[:, 3:] * second[:, 3:]).sum(axis=1) < 0.0, 3:] *= -1.0  # q and -q are one turn
    poses: Array = first + (time - start) / (end - start) * (second - first)
    poses[:, 3:] /= np.linalg.norm(poses[:, 3:], axis=1, keepdims=True)
    return poses
