"""Takes runs to their end for a command, and tells how that went."""

import argparse
from collections.abc import Sequence
from typing import Any

from tqdm import tqdm

from steelviz.cli.output import Status, warn
from steelviz.sim.run import Run
from steelviz.sources.opening import open_source
from steelviz.sources.robots.report import Note
from steelviz.sources.robots.robot import RobotScene

_STEPS_PER_UPDATE = 8


def open_runs(arguments: argparse.Namespace, default_variants: Sequence[int] | None) -> list[Run]:
    variants = arguments.variants or default_variants
    return open_source(arguments.source, variants, dict(arguments.settings), arguments.device)


def import_report(run: Run) -> tuple[Note, ...]:
    scene = run.scene
    return scene.robot.report(run.settings) if isinstance(scene, RobotScene) else ()


def helper_bodies(run: Run) -> frozenset[int]:
    """The links that an import added, and that the file does not have."""
    scene = run.scene
    return scene.robot.parts(run.settings).helpers if isinstance(scene, RobotScene) else frozenset()


def advance(run: Run, steps: int, trace: bool = False) -> None:
    """Step, with a progress bar where standard error is a terminal."""
    with tqdm(
        desc=run.label,
        total=steps,
        unit="step",
        postfix="loading kernels",
        disable=None,
        leave=False,
    ) as bar:
        while run.step_count < steps and run.stopped is None:
            left = steps - run.step_count
            batch = min(left, _STEPS_PER_UPDATE)
            run.advance(batch, trace and batch == left)
            bar.set_postfix_str("", refresh=False)
            bar.update(batch)


def advance_to_end(runs: Sequence[Run], seconds: float | None) -> None:
    for run in runs:
        advance(run, round((run.seconds if seconds is None else seconds) / run.dt))


def stop_record(run: Run) -> dict[str, Any] | None:
    stop = run.stopped
    return None if stop is None else {"step": stop.step, "reason": stop.reason}


def conclude(runs: Sequence[Run]) -> Status:
    """Say on standard error what went wrong in each run."""
    for run in runs:
        if run.overflow and run.settings["warn_constraint_overflow"]:
            needs = [
                f"; {usage.option} is {usage.limit}, and {usage.peak.max()} were needed"
                for usage in run.frame().report.usage
                if usage.peak.max(initial=0) > usage.limit
            ]
            warn(f"{run.label!r} dropped rows or contacts{''.join(needs)}")
        if run.stopped:
            warn(f"{run.label!r} stopped at step {run.stopped.step}: {run.stopped.reason}")
    return Status.STOPPED if any(run.stopped for run in runs) else Status.OK
