"""Tries a grid of settings on forks of a run, and weighs each one's error against its cost."""

import itertools
import math
import re
from collections.abc import Mapping, Sequence
from contextlib import closing
from dataclasses import replace
from functools import partial

import numpy as np

from steelviz.analysis.findings import Progress
from steelviz.analysis.findings.inspection import Inspection
from steelviz.analysis.signal_sizes import SignalSizes, is_signal_name
from steelviz.analysis.trial_errors import ERRORS
from steelviz.analysis.trial_meter import TrialMeter
from steelviz.analysis.trial_pool import Reporting, TrialPool
from steelviz.analysis.trials import FAILED, Sweep, Trial, label_of, without_timing_noise
from steelviz.sim.data import limits
from steelviz.sim.data.checks import checked
from steelviz.sim.errors import InputError
from steelviz.sim.run import Run
from steelviz.sim.settings.options import Settings, refusals, split_assignment, steps_of
from steelviz_solver import Value
from steelviz_solver.option import suggest

__all__ = ["Sweep", "Trial", "error_names", "iterations_or_steps", "parse_vary", "sweep"]

Vary = Mapping[str, Sequence[Value]]

_REFINEMENTS = (1, 2, 4)


def error_names(run: Run) -> tuple[str, ...]:
    """What a sweep can take as its error, besides any signal. The first is the default."""
    of_rows = (name for name in ERRORS if name != "residual" or run.spec.kind.has_residuals)
    return tuple(dict.fromkeys((*of_rows, *run.simulation.measurable)))


def parse_vary(run: Run, text: str) -> tuple[str, tuple[Value, ...]]:
    """Parse `NAME=V1,V2...` into a setting's name and its values."""
    if "=" not in text:
        raise InputError(f"a sweep varies NAME=V1,V2..., not {text!r}")
    name, values = split_assignment(run.options, text)
    option = run.option(name)
    choices = sorted(map(re.escape, option.choices), key=len, reverse=True)  # may hold commas
    words = re.findall(f"(?:^|,)({'|'.join([*choices, '[^,]*'])})(?=,|$)", values)
    with refusals():
        return name, tuple(dict.fromkeys(map(option.parse, words)))


def iterations_or_steps(run: Run) -> dict[str, tuple[Value, ...]]:
    """Return the default grid, which compares more iterations with smaller steps."""
    iterations = run.settings["iterations"]
    assert isinstance(iterations, int)
    return {
        "iterations": tuple(max(iterations, 1) * factor for factor in _REFINEMENTS),
        "dt": tuple(run.dt / factor for factor in _REFINEMENTS),
    }


@checked
def sweep(
    run: Run,
    vary: Vary,
    *,
    seconds: float | None = None,
    error: str = "drift",
    progress: Progress | None = None,
) -> Sweep:
    """Try every combination, from the start to `seconds`. `run` is not moved.

    By default a trial lasts as long as a saved run, or else the longer of the scene and the run.
    """
    grid = grid_of(run, vary, error)
    seconds = _length(run) if seconds is None else seconds
    steps_of(seconds, np.array(vary.get("dt", run.dt)).min())
    trials = []
    with TrialPool(run) as pool:
        pooled = [
            pool.add_reporting(partial(_try, run, settings, seconds, error)) for settings in grid
        ]
        for each in pooled:
            pool.expect(each)
        for done, (settings, each) in enumerate(zip(grid, pooled, strict=True)):
            told = _within(progress, f"Trying {label_of(settings)}", done, len(grid))
            trials.append(each.outcome(partial(told, "")))
    return replace(sweep_of(run, trials, error), is_replayed=run.capabilities.replays_inputs)


def grid_of(run: Run, vary: Vary, error: str) -> list[Settings]:
    """The settings of each trial. Raises `InputError` if the run cannot be swept so."""
    _unit_of(run, error)
    count = math.prod(map(len, vary.values()))
    if not vary or not 0 < count <= limits.TRIALS:
        raise InputError(f"a sweep has 1 to {limits.TRIALS} trials, not {count if vary else 0}")
    for name, values in vary.items():
        with refusals():
            for value in values:
                run.option(name).check(value)
    return [dict(zip(vary, values, strict=True)) for values in itertools.product(*vary.values())]


def sweep_of(run: Run, trials: Sequence[Trial], error: str) -> Sweep:
    if all(trial.refused for trial in trials):
        raise InputError(str(trials[0].refused))
    return Sweep(without_timing_noise(trials), error, _unit_of(run, error))


def _unit_of(run: Run, error: str) -> str:
    """Return the unit of a sweep's error, or raise `InputError` if the run has no such error."""
    if error in (known := error_names(run)):
        return ERRORS[error].unit if error in ERRORS else run.frame().samples.units[error]
    if is_signal_name(error):
        return " or ".join(SignalSizes(error, run.probe()).units)
    hint = suggest(error, known) or f"; there are {', '.join(known)}, and any signal"
    raise InputError(f"there is no error {error!r}{hint}")


def _length(run: Run) -> float:
    lasted = float(run.timeline.time[-1:].sum())
    return max(lasted, run.simulation.inputs.end or run.seconds)


def _within(progress: Progress | None, what: str, done: int, count: int) -> Progress:
    """Wrap `progress` so that one trial's progress is reported as a part of the whole sweep."""

    def tell(_: str, step: int, steps: int) -> None:
        if progress:
            progress(what, 100 * done + min(100 * step // max(steps, 1), 100), 100 * count)

    return tell


def _try(run: Run, settings: Settings, seconds: float, error: str) -> Reporting[Trial]:
    try:
        fork = run.fork(run.start, settings, budget=0)
    except InputError as refusal:
        return Trial(settings, refused=str(refusal))
    start, first = fork.time, fork.step_count
    steps = fork.steps_until(seconds) - first
    is_short = steps < 1 or seconds - start < 1.0 / run.scene.fps  # a frame's sample has the cost
    if is_short and not _inputs_failed(run, seconds):
        return Trial(settings, refused=f"{seconds:g} s is less than a step, or than a frame")

    meter = TrialMeter(fork, error, first + steps - 1)
    last = max(first + steps, fork.timeline.last)
    with closing(Inspection(fork, last, meter.observe)) as inspection:
        yield from inspection.stretches()
    trial = meter.trial(settings, inspection.findings())
    if fork.stopped is None and _inputs_failed(run, seconds):
        return replace(trial, error=math.inf, world=None, warnings=(*trial.warnings, FAILED))
    return trial


def _inputs_failed(run: Run, seconds: float) -> bool:
    """Whether the code that gave the recorded inputs had failed by then.

    A fork would not show it.
    """
    capabilities, branch = run.capabilities, run.branch
    if capabilities.has_code and not capabilities.follows_script:
        return False
    stop = branch.moment(branch.last).stopped if branch.blocks else run.stopped
    lasted = float(run.timeline.time[-1:].sum())
    return stop is not None and stop.body is None and seconds > lasted - run.dt / 2.0
