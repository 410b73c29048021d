"""Tries a grid of settings on forks of a run, and weighs each one's error against its cost."""

import itertools
import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from steelviz.analysis.findings import Progress, Severity, check_run
from steelviz.analysis.trials import Sweep, Trial, label_of, steadied
from steelviz.sim.data import limits
from steelviz.sim.errors import InputError
from steelviz.sim.run import Run
from steelviz.sim.settings.options import Settings, refusals, steps_of
from steelviz.sim.stepping.probe import Probe
from steelviz_solver import Value
from steelviz_solver.kinds import EQUALITIES, INEQUALITIES
from steelviz_solver.option import suggest

__all__ = ["Sweep", "Trial", "error_names", "iterations_or_steps", "parse_vary", "sweep"]

Vary = Mapping[str, Sequence[Value]]

_REFINEMENTS = (1, 2, 4)


def _drift(probe: Probe) -> float:
    """How far any row that holds a length is from holding it. A dropped row counts too."""
    worst, report = 0.0, probe.report()
    for rows in (report.rows, report.dropped):
        error = np.where(rows.angular, 0.0, rows.error)
        both_ways = error[EQUALITIES.mask(rows.kind)]
        one_way = error[INEQUALITIES.mask(rows.kind)]
        worst = max(worst, np.abs(both_ways).max(initial=0.0), -one_way.min(initial=0.0))
    return 1e3 * float(worst)


_ERRORS: dict[str, tuple[str, Callable[[Probe], float]]] = {
    "drift": ("mm", _drift),
    "penetration": ("mm", lambda probe: 1e3 * probe.penetration),
    "residual": ("m/s or rad/s", lambda probe: probe.residual),
}


def error_names(run: Run) -> tuple[str, ...]:
    """What a sweep can take as its error. The first is the default."""
    measures = run.capabilities.has_code
    return tuple(dict.fromkeys((*_ERRORS, *(run.frame().samples.units if measures else ()))))


def parse_vary(run: Run, text: str) -> tuple[str, tuple[Value, ...]]:
    """Read NAME=V1,V2..."""
    name, equals, values = text.rpartition("=")
    if not equals:
        raise InputError(f"a sweep varies NAME=V1,V2..., not {text!r}")
    option = run.option(name.strip())
    with refusals():
        return name.strip(), tuple(dict.fromkeys(map(option.parse, values.split(","))))


def iterations_or_steps(run: Run) -> dict[str, tuple[Value, ...]]:
    """The grid that asks which is the better buy: more iterations, or smaller steps."""
    iterations = run.settings["iterations"]
    assert isinstance(iterations, int)
    return {
        "iterations": tuple(max(iterations, 1) * factor for factor in _REFINEMENTS),
        "dt": tuple(run.dt / factor for factor in _REFINEMENTS),
    }


def sweep(
    run: Run,
    vary: Vary,
    *,
    seconds: float | None = None,
    error: str = "drift",
    progress: Progress | None = None,
) -> Sweep:
    """Try every combination, from the start to `seconds`. `run` is not moved."""
    if error not in (known := error_names(run)):
        hint = suggest(error, known) or f"; there are {', '.join(known)}"
        raise InputError(f"there is no error {error!r}{hint}")
    count = math.prod(map(len, vary.values()))
    if not vary or not 0 < count <= limits.TRIALS:
        raise InputError(f"a sweep has 1 to {limits.TRIALS} trials, not {count if vary else 0}")
    for name, values in vary.items():
        with refusals():
            for value in values:
                run.option(name).check(value)
    seconds = run.seconds if seconds is None else seconds
    steps_of(seconds, np.array(vary.get("dt", run.dt)).min())

    trials = []
    for done, values in enumerate(itertools.product(*vary.values())):
        settings = dict(zip(vary, values, strict=True))
        told = _within(progress, f"Trying {label_of(settings)}", done, count)
        trials.append(_try(run, settings, seconds, error, told))
    if all(trial.refused for trial in trials):
        raise InputError(str(trials[0].refused))
    unit = _ERRORS[error][0] if error in _ERRORS else run.frame().samples.units[error]
    return Sweep(steadied(trials), error, unit)


def _within(progress: Progress | None, what: str, done: int, count: int) -> Progress:
    """One trial's progress, as hundredths of a trial in the whole sweep."""

    def tell(_: str, step: int, steps: int) -> None:
        if progress:
            progress(what, 100 * done + min(100 * step // max(steps, 1), 100), 100 * count)

    return tell


def _try(run: Run, settings: Settings, seconds: float, error: str, progress: Progress) -> Trial:
    progress("", 0, 1)
    try:
        fork = run.fork(run.start, settings, budget=0)
    except InputError as refusal:
        return Trial(settings, refused=str(refusal))
    start, first = fork.time, fork.step_count
    steps = round((seconds - start) / fork.dt)
    if steps < 1 or seconds - start < 1.0 / run.scene.fps:  # a frame's sample has the cost
        return Trial(settings, refused=f"{seconds:g} s is less than a step, or than a frame")

    errors = [0.0]
    sweeps: list[Any] = []

    def observe(probe: Probe) -> None:
        sweeps.extend(probe.settings[name] for name in ("iterations", "velocity_iterations"))
        if error in _ERRORS:
            errors.append(_ERRORS[error][1](probe))

    findings = check_run(fork, first + steps, fixes=False, progress=progress, observe=observe)
    samples = fork.frame().samples
    own = samples.time > start
    if error not in _ERRORS:
        errors += [*np.abs(samples.metrics[error][own]), abs(fork.extremes()[error].last)]
    worst = float(np.max(errors))
    rate = (fork.step_count - first) / (fork.time - start) if fork.time > start else 1.0 / fork.dt
    faults = (finding.code for finding in findings if finding.severity is not Severity.INFO)
    return Trial(
        settings,
        error=worst if math.isfinite(worst) and fork.stopped is None else math.inf,
        cost=rate * float(np.quantile(samples.step_time[own], 0.25)) if own.any() else math.nan,
        steps=rate,
        sweeps=rate * sum(sweeps) / max(fork.step_count - first, 1),
        warnings=tuple(dict.fromkeys(faults)),
    )
