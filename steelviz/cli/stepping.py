"""Takes runs to their end for a command, and tells how that went."""

import argparse
import sys
from collections.abc import Sequence
from contextlib import closing
from typing import Any

import numpy as np
from tqdm import tqdm

from steelviz.analysis.breakpoints import Breakpoint, Hit, Watch
from steelviz.cli.output import ExitStatus, warn
from steelviz.cli.scripting import play_script
from steelviz.sim.data.frame import Stop
from steelviz.sim.data.world_index import world_index
from steelviz.sim.errors import InputError, printable
from steelviz.sim.history.budget import BUDGET
from steelviz.sim.run import Run
from steelviz.sim.settings.options import steps_of
from steelviz.sources.opening import open_source
from steelviz.sources.replays import refuse_replay
from steelviz.sources.robots.report import Note
from steelviz.sources.robots.robot import RobotScene
from steelviz.sources.scripts import is_script

_STEPS_PER_UPDATE = 32


def open_runs(
    arguments: argparse.Namespace, default_variants: Sequence[int] | None, history: bool = True
) -> list[Run]:
    """Open the command's source. A script is run at once, as far as the command needs it."""
    variants = arguments.variants or default_variants
    if is_script(arguments.source) and arguments.controller is None:
        return play_script(arguments, variants)
    return open_source(
        arguments.source,
        variants,
        dict(arguments.settings),
        arguments.device,
        arguments.engine,
        arguments=arguments.script_arguments,
        controller=arguments.controller,
        budget=BUDGET if history else 0,
    )


def open_one(arguments: argparse.Namespace, command: str) -> Run:
    if len(arguments.variants or ()) > 1:
        raise InputError(f"{command} takes one variant at a time")
    refuse_replay(arguments.source, command)
    return open_runs(arguments, default_variants=[0], history=False)[0]


def import_report(run: Run) -> tuple[Note, ...]:
    scene = run.scene
    return scene.robot.report(run.settings) if isinstance(scene, RobotScene) else ()


def helper_bodies(run: Run) -> frozenset[int]:
    """The links that an import added, and that the file does not have."""
    scene = run.scene
    return scene.robot.parts(run.settings).helpers if isinstance(scene, RobotScene) else frozenset()


def steps_in(run: Run, seconds: float | None) -> int:
    """The steps from the start to that time. By default, a saved run ends where it was saved."""
    ends = np.append(0.0, run.timeline.time)
    if seconds is None:
        if run.origin is None and len(ends) > 1:
            return len(ends) - 1
        seconds = run.seconds if (end := run.simulation.inputs.end) is None else end
    if seconds <= ends[-1] or run.capabilities.follows_script:  # where a script has ended
        return int(np.abs(ends - seconds).argmin())
    more = steps_of(seconds - float(ends[-1]), run.dt)
    # A fork of a saved run has that run's changes of `dt` still to come.
    return len(ends) - 1 + more if run.origin is None else run.steps_until(seconds)


def advance(
    run: Run, steps: int, trace: bool = False, breakpoints: Sequence[Breakpoint] = ()
) -> Stop | None:
    """Bring a run to so many steps, with a progress bar where standard error is a terminal."""
    watch = Watch(breakpoints)
    hit = _revisit(run, min(steps, run.timeline.last), watch, trace)
    with tqdm(
        desc=printable(run.label),
        total=steps,
        initial=run.step_count,
        unit="step",
        postfix="loading kernels",
        disable=None,
        leave=False,
    ) as bar:
        while run.step_count < steps and run.stopped is None and hit is None:
            left = steps - run.step_count
            batch = min(left, _STEPS_PER_UPDATE)
            hit = watch.advance(run, batch, trace and batch == left)
            bar.set_postfix_str("", refresh=False)
            bar.update(batch)
    return run.stopped or (Stop(hit.step, hit.reason, hit.body) if hit else None)


def _revisit(run: Run, steps: int, watch: Watch, for_rows: bool) -> Hit | None:
    """Go through the steps that a saved run came with, and check the breakpoints on them."""
    first, hit = run.timeline.first, None
    if run.timeline.last == first <= steps:
        return None
    if watch.breakpoints:
        with closing(run.replay(first, steps)) as probes:
            hit = next(filter(None, map(watch.check, probes)), None)
    end = steps if hit is None else hit.step + 1
    run.seek(end, before_rebuild=hit is not None or for_rows)
    return hit


def stop_record(stop: Stop | None) -> dict[str, Any] | None:
    return None if stop is None else {"step": stop.step, "reason": stop.reason}


def tell_notes(runs: Sequence[Run]) -> None:
    """Say on standard error what an engine left out, once however many runs it concerns."""
    for note in dict.fromkeys(note for run in runs for note in run.notes):
        warn(note)


def conclude(runs: Sequence[Run], stops: Sequence[Stop | None]) -> ExitStatus:
    """Report on standard error what went wrong in each run, and return the exit status."""
    tell_notes(runs)
    for run, stop in zip(runs, stops, strict=True):
        if run.overflow and run.settings.get("warn_constraint_overflow", True):
            needs = [
                f"; {usage.option} is {usage.limit}, and {usage.peak.max()} were needed"
                for usage in run.frame().report.usage
                if usage.peak.max(initial=0) > usage.limit
            ]
            warn(f"{run.label!r} dropped rows or contacts{''.join(needs)}")
        if losses := [mark for mark in run.timeline.marks if mark.kind == "lost"]:
            later = (
                f", and worlds are lost in {len(losses) - 1:,} later steps" if losses[1:] else ""
            )
            warn(f"{run.label!r} at step {losses[0].step}: {losses[0].text}{later}")
        if stop and stop.traceback:
            print(*map(printable, stop.traceback.splitlines()), sep="\n", file=sys.stderr)
        if stop:
            warn(f"{run.label!r} stopped at step {stop.step}: {stop.reason}")
    return ExitStatus.STOPPED if any(stops) or any(map(_ends_lost, runs)) else ExitStatus.OK


def _ends_lost(run: Run) -> bool:
    """Whether a world has ended with a state that is not finite."""
    if not any(mark.kind == "lost" for mark in run.timeline.marks):
        return False
    return bool(world_index(run.geometry).not_finite(run.simulation.mirror.read_state()).any())
