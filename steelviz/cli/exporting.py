"""What `run` and `render` share: a range of steps, and where a run or a replay ends."""

from __future__ import annotations

import argparse
import re
import sys
from typing import TYPE_CHECKING

from steelviz.cli.arguments import Parser

if TYPE_CHECKING:
    from steelviz.sim.run import Run

_RANGE = re.compile(r"([0-9]{0,15}):([0-9]{0,15})")


def add_steps(parser: Parser, of: str) -> None:
    parser.add_argument(
        "--steps",
        metavar="START:STOP",
        type=_steps,
        help=f"only these steps in {of}, STOP left out; either end may be open (default: all)",
    )


def refuse_for_replay(source: str, flags: dict[str, object]) -> None:
    """Raise `InputError` if a replay is given any of these flags, which need a solver."""
    from steelviz.sources.replays import refuse_replay

    for flag, value in flags.items():
        if value:
            refuse_replay(source, flag)


def steps_by(run: Run, seconds: float | None) -> int:
    """The steps from the start to that time. A replay cannot go past its last frame."""
    from steelviz.cli import stepping
    from steelviz.sources.replays import ReplayRun

    if isinstance(run, ReplayRun):
        return run.steps_by(run.seconds if seconds is None else seconds)
    return stepping.steps_in(run, seconds)


def _steps(text: str) -> range:
    ends = _RANGE.fullmatch(text.strip())
    if not (ends and (steps := range(int(ends[1] or 0), int(ends[2] or sys.maxsize)))):
        raise argparse.ArgumentTypeError(
            f"must be START:STOP, such as 100:200, with START below STOP, not {text!r}"
        )
    return steps
