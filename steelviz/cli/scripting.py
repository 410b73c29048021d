"""Runs a user's script for a command."""

import argparse
import sys
from collections.abc import Sequence
from pathlib import Path

from steelviz.analysis.breakpoints import Watch, parse_breakpoint
from steelviz.cli.output import PlainText, warn
from steelviz.sim.run import Run
from steelviz.sources.scripts import Script


def play_script(arguments: argparse.Namespace, variants: Sequence[int] | None) -> list[Run]:
    """To its end, or to the command's `--seconds`, `--step` or `--break`, for it may have none."""
    seconds, last_step, texts = map(vars(arguments).get, ("seconds", "step", "breakpoints"))
    watches: dict[Run, Watch] = {}
    done: set[Run] = set()

    def step(run: Run) -> bool:
        if run not in watches:
            watches[run] = Watch([parse_breakpoint(text, run) for text in texts or ()])
        is_late = seconds is not None and run.time + run.dt / 2.0 >= seconds
        if run in done or is_late or (last_step is not None and run.step_count > last_step):
            return False
        if watches[run].advance(run):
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
    runs = script.play(None if seconds is last_step is None and not texts else step)
    if script.ending and script.ending.traceback:
        print(script.ending.traceback, file=PlainText(sys.stderr))
    elif script.ending and script.ending.is_early and not script.ending.failed:
        warn(script.ending.reason)
    return runs
