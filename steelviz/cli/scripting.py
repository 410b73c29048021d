"""Runs a user's script for a command."""

from __future__ import annotations

import argparse
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from steelviz.analysis.breakpoints import Breakpoint, Watch, parse_breakpoint
from steelviz.cli.output import PlainText, warn
from steelviz.sim.errors import InputError
from steelviz.sim.run import Run
from steelviz.sources.scripts import Script, is_script

if TYPE_CHECKING:  # the detectors are loaded only for a check
    from steelviz.analysis.findings.script_check import ScriptCheck


def play_script(
    arguments: argparse.Namespace, variants: Sequence[int] | None, check: ScriptCheck | None = None
) -> list[Run]:
    """Run a script until it ends, or until the command's `--seconds`, `--step` or `--break`.

    A `check` takes the steps, and judges them on the way.
    """
    seconds, last_step, texts = map(vars(arguments).get, ("seconds", "step", "breakpoints"))
    watches: dict[Run, Watch] = {}
    done: set[Run] = set()

    def step(run: Run) -> bool:
        if run not in watches:
            watches[run] = Watch(_breakpoints(texts or (), run, is_first=not watches))
            _follow(vars(arguments).get("signals", ()), run, is_first=len(watches) == 1)
        is_late = seconds is not None and run.time + run.dt / 2.0 >= seconds
        if run in done or is_late or (last_step is not None and run.step_count > last_step):
            return False
        if check is not None:
            check.advance(run)
        elif watches[run].advance(run):
            done.add(run)
        return True

    script = Script(
        Path(arguments.source),
        arguments.script_arguments,
        variants,
        dict(arguments.settings),
        arguments.device,
        arguments.engine,
    )
    runs = script.play(step, to_its_end=seconds is last_step is None and not texts)
    if check is not None:
        check.skipped_solver = script.skipped_solver
    ending, stops = script.ending, [run.stopped.reason for run in runs if run.stopped]
    if ending and ending.traceback:
        print(ending.traceback, file=PlainText(sys.stderr))
    elif ending and ending.is_early and ending.reason not in stops:
        warn(ending.reason)
    return runs


def check_rerun(arguments: argparse.Namespace) -> None:
    if arguments.rerun and not is_script(arguments.source):
        raise InputError(f"--rerun is for a script, and {arguments.source!r} is none")


def _breakpoints(texts: Sequence[str], run: Run, is_first: bool) -> list[Breakpoint]:
    """Parse breakpoints for a variant.

    Only the first must fit them, which is what catches a typo.
    """
    breakpoints = []
    for text in texts:
        try:
            breakpoints.append(parse_breakpoint(text, run))
        except InputError:
            if is_first:
                raise
    return breakpoints


def _follow(names: Sequence[str], run: Run, is_first: bool) -> None:
    """Follow signals from the first step, which history may drop.

    The first variant must have them.
    """
    for name in names:
        try:
            run.follow_signal(name)
        except InputError:
            if is_first:
                raise
