"""Repairs an overflow by raising the capacities and taking the step again."""

import math

import numpy as np

from steelviz.sim.data.checks import checked
from steelviz.sim.errors import InputError
from steelviz.sim.run import Run
from steelviz_solver import StepReport

_HEADROOM = 1.5


def capacities_needed(report: StepReport) -> dict[str, int]:
    """Return a new capacity for each buffer that is too small: one and a half times its peak."""
    return {
        usage.option: math.ceil(_HEADROOM * int(usage.peak.max()))
        for usage in report.usage
        if usage.peak.max() > usage.limit
    }


@checked
def repair_overflow(run: Run, step: int | None = None) -> dict[str, int]:
    """Take `step`, or else the first that overflowed, again with enough room, on a new branch.

    Return the settings that it changed. If it raises, the run is left where it was.
    """
    stood, branch = run.step_count, run.timeline.branch
    step = _first_overflow(run) if step is None else step
    changed: dict[str, int] = {}
    try:
        run.seek(step + 1)
        if not run.timeline.overflow[step]:
            raise InputError(f"step {step} had room for all its rows and contacts")
        run.seek(run.timeline.last)  # later steps may have needed still more
        # Contacts that did not fit asked for no rows, so a second buffer may overflow next.
        while sizes := capacities_needed(run.frame().report):
            changed |= sizes
            run.seek(step)
            run.update(changed)
            run.advance(trace=True)
        if not changed:
            raise InputError("the buffers are large enough for what every step has needed")
    except InputError:
        run.switch(branch)
        run.seek(stood)
        raise
    return changed


def _first_overflow(run: Run) -> int:
    timeline = run.timeline
    steps = np.flatnonzero(timeline.overflow[timeline.first :])
    if not len(steps):
        raise InputError("no step in the history has overflowed")
    return timeline.first + int(steps[0])
