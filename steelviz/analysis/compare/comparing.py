"""Compares two runs: their models, their motion, and the causes of the distance between them."""

import math
from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np

from steelviz.analysis.compare.candidates import of_engines, of_settings
from steelviz.analysis.compare.matching import Matching, Model
from steelviz.analysis.compare.models import ModelTable
from steelviz.analysis.compare.motion import DistanceMeter, shares_a_state
from steelviz.analysis.compare.ranking import with_causes
from steelviz.analysis.compare.results import NO_CHANGES, UNNAMED, Comparison, Curve, FirstParting
from steelviz.analysis.compare.sides import Side
from steelviz.analysis.compare.trials import TrialRunner
from steelviz.analysis.trial_pool import TrialPool
from steelviz.sim.data.progress import Progress
from steelviz.sim.data.transforms import Array
from steelviz.sim.engines.registry import ENGINES
from steelviz.sim.errors import InputError
from steelviz.sim.run import Run
from steelviz.sim.settings.options import steps_of

_LEAST_DISTANCE = 1e-4  # m
_ROUNDING = 2e-5  # of a position: what the sums of a float32 lose in a few thousand steps
_ABOVE_NOISE = 2.0  # times the noise floor, that a distance must exceed
_ABOVE_CALMER = 10.0  # likewise, of the side that has less noise
_FAR_ABOVE_NOISE = 300.0  # likewise, for one nudge of each side to be enough
_CLEAR = 3.0  # times what chance explains, at the end of a span that chaos has cut short
_STEPS_PAST_PARTING = 300  # up to which the error of one step is measured
_MOST_POSES = 1_000_000  # of one run; beyond that, only every few steps are compared

_REPLAYED = (
    "The runs replay recorded controls, so the causes only suggest: a controller that reads the "
    "state would have acted otherwise."
)
_NO_COMMON_STATE = (
    "The error of one step is not measured, since the two do not have the same moving joints."
)


def compare(
    first: Run | Side,
    second: Run | Side,
    seconds: float | None = None,
    names: Mapping[str, str] | None = None,
    *,
    causes: bool = True,
    progress: Progress = lambda *_: None,
    interim: Callable[[Comparison], object] = lambda _: None,
) -> Comparison:
    """Compare two runs from their starts, for so many seconds. Neither is moved.

    `names` maps labels of the first's bodies and joints to the second's, where they differ.
    Without `causes`, no difference is taken out. `interim` gets the result before any is.
    """
    ours, theirs = (side if isinstance(side, Side) else Side(side) for side in (first, second))
    progress("Comparing the models", 0, 0)
    models = Model(ours.start()), Model(theirs.start())
    labels = _labels(*(model.run for model in models))
    sides = (
        replace(ours, label=ours.label or labels[0]),
        replace(theirs, label=theirs.label or labels[1]),
    )
    for side, model in zip(sides, models, strict=True):
        if stop := model.run.stopped:
            raise InputError(f"{side.label} stops at its first step: {stop.reason}")
    matching = Matching(*models, names or {})
    table, meter = ModelTable(matching), DistanceMeter(matching)
    times = _times(sides[0].run, models, seconds)
    with TrialPool(ours.run, theirs.run) as pool:
        runner = TrialRunner(sides, meter, times, progress, pool)
        result = _compare_motion(sides, matching, table, meter, runner)
        if result.parting is None or not causes:
            return result
        interim(result)
        runner.times = result.time[: result.judged]
        has_contacts = any(own.has_contacts for own in runner.tracks)
        candidates = [*table.candidates, *of_settings(*models), *of_engines(*models, has_contacts)]
        return with_causes(result, runner, candidates, _LEAST_DISTANCE)


def _compare_motion(
    sides: tuple[Side, Side],
    matching: Matching,
    table: ModelTable,
    meter: DistanceMeter,
    runner: TrialRunner,
) -> Comparison:
    """Find whether and where the two part, with no causes as yet."""
    apart = meter.between(*runner.poses)
    runner.times = times = runner.times[: len(apart)]
    distance, noises = apart.max(axis=1), runner.noise(0)
    if distance.max() < _FAR_ABOVE_NOISE * noises.max():  # one nudge may have been a lucky one
        noises = np.maximum(noises, runner.noise(1))
    # Twins would be equally sensitive, so a calm side shows a difference from a restless one.
    noise = noises.max(axis=0)
    by_chance = np.maximum(_ABOVE_CALMER * noises.min(axis=0), _ABOVE_NOISE * noise)
    reach = np.maximum.accumulate(np.abs(runner.poses[0][: len(times), :, :3]).max(axis=(1, 2)))
    parted = np.flatnonzero(distance > _LEAST_DISTANCE + _ROUNDING * reach + by_chance)
    parting, judged, step_error = None, len(times), None
    if len(parted):
        at = int(parted[0])
        steps = int(runner.tracks[0].steps[at]), int(runner.tracks[1].steps[at])
        parting = FirstParting(
            steps[0], float(times[at]), meter.label(int(apart[at].argmax())), steps
        )
        judged = _judged(distance, noise, by_chance, at)
    notes = _notes(sides, runner)
    if shares_a_state(matching):
        last = min(
            int(runner.tracks[0].steps[judged - 1]),
            (parting.step if parting else 0) + _STEPS_PAST_PARTING,
        )
        count = last + 1 - int(runner.tracks[0].steps[0])
        step_error = runner.step_error(NO_CHANGES, count, "Measuring the error of one step")
    else:
        notes.append(_NO_COMMON_STATE)
    return Comparison(
        labels=(sides[0].label, sides[1].label),
        time=times,
        distance=distance,
        noise=noise,
        parting=parting,
        judged=judged,
        step_error=step_error,
        model_differences=tuple(table.differences),
        unexplained=float(distance[:judged].max()) if parting else 0.0,
        untried=tuple(table.untried),
        notes=tuple(notes),
        stopped=any(own.stop for own in runner.tracks),
    )


def _labels(first: Run, second: Run) -> tuple[str, str]:
    """Name the two by the first thing in which they differ."""
    for ours, theirs in (
        (Path(first.scene.id).name, Path(second.scene.id).name),
        (first.scene.id, second.scene.id),
        (ENGINES[first.engine].title, ENGINES[second.engine].title),
        (first.label, second.label),
    ):
        if ours != theirs:
            return ours, theirs
    return UNNAMED


def _times(run: Run, models: tuple[Model, Model], seconds: float | None) -> Array:
    """Return the ends of the longer steps of the two, or every few of them."""
    start = max(model.start_time for model in models)
    if seconds is None:
        seconds = run.seconds if (end := run.simulation.inputs.end) is None else end - start
    steps_of(seconds, min(model.run.dt for model in models))  # to refuse too many
    dt = max(model.run.dt for model in models)
    if not (steps := steps_of(seconds, dt)):
        raise InputError(f"{seconds:g} s is less than one step, so there is nothing to compare")
    bodies = max(len(model.geometry.bodies.label) for model in models)
    stride = math.ceil(steps * bodies / _MOST_POSES)
    return np.asarray(start + dt * np.append(np.arange(0, steps, stride), steps))


def _judged(distance: Curve, noise: Curve, by_chance: Curve, parted: int) -> int:
    """Return for how many of the times the distance stands clear of the noise.

    Once chaos has spread the nudged runs as far, any change moves the distance by chance. A cause
    must gain twice the noise, so it is too late well before the noise has reached the distance.
    """
    farthest = np.maximum.accumulate(distance)
    if farthest[-1] > max(by_chance[-1], _CLEAR * _ABOVE_NOISE * noise[-1]):
        return len(distance)
    margins = [(farthest - times * by_chance)[parted:] for times in (_CLEAR, 1.0)]
    return parted + int(margins[int(margins[0].max() < _LEAST_DISTANCE)].argmax()) + 1


def _notes(sides: tuple[Side, Side], runner: TrialRunner) -> list[str]:
    is_replayed = any(side.run.capabilities.replays_inputs for side in sides)
    notes = [_REPLAYED] if is_replayed else []
    for side, own in zip(sides, runner.tracks, strict=True):
        if stop := own.stop:
            notes.append(f"It ends at step {stop.step:,}, where {side.label} stops: {stop.reason}.")
        notes += own.notes
    return list(dict.fromkeys(notes))
