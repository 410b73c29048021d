"""Give each servo a step and a sine sweep, and offer gains that were tried."""

from __future__ import annotations

import argparse
import shlex
from dataclasses import asdict
from typing import TYPE_CHECKING, Any, TextIO

from steelviz.cli.arguments import Parser, add_json, add_source
from steelviz.cli.loading import loading
from steelviz.cli.output import ExitStatus, print_json, print_table
from steelviz.formats.numbers import finite_or_none
from steelviz.sim.errors import printable

if TYPE_CHECKING:
    from steelviz.analysis.tuning.results import Response, TuningResult


def add_arguments(parser: Parser) -> None:
    add_source(parser, default_variants="the first")
    parser.add_argument(
        "--joint", metavar="PATTERN", default="*", help="a joint's label; * matches any text"
    )
    parser.add_argument(
        "--bandwidth",
        metavar="HZ",
        type=float,
        help="the wanted bandwidth (default: each servo keeps its stiffness, unless it sags)",
    )
    parser.add_argument(
        "--damping-ratio",
        metavar="RATIO",
        type=float,
        help="the wanted damping ratio (default: 1, for a servo that gets new gains)",
    )
    parser.add_argument(
        "--step-size",
        metavar="RAD",
        type=float,
        help="the size of the step; a slide's is a tenth of it, in m (default: 0.05)",
    )
    add_json(parser)
    parser.set_defaults(step=0)  # a script is stopped once it has taken a step


def execute(arguments: argparse.Namespace, out: TextIO) -> int:
    with loading():
        from tqdm import tqdm

        from steelviz.analysis.tuning.results import STEP, Goal
        from steelviz.analysis.tuning.tuner import tune
        from steelviz.cli import stepping

    step = STEP if arguments.step_size is None else arguments.step_size
    goal = Goal(arguments.bandwidth, arguments.damping_ratio, step)
    run = stepping.open_one(arguments, "tune")
    if run.step_count > run.timeline.first and not run.capabilities.follows_script:
        run.seek(run.timeline.first)  # a saved run
    bar_format = "{l_bar}{bar}| {elapsed}"
    with tqdm(desc="Loading kernels", bar_format=bar_format, disable=None, leave=False) as bar:

        def show(what: str, done: int, total: int) -> None:
            bar.desc, bar.total = printable(what), total
            bar.update(done - bar.n)

        tuning = tune(run, arguments.joint, **asdict(goal), progress=show)
    if arguments.json:
        print_json(out, {"scene": run.scene.id, "label": run.label} | _document(tuning))
    else:
        print(f"{run.scene.title}: {run.label}\n", file=out)
        _print_tuning(out, tuning)
    stepping.tell_notes([run])
    return ExitStatus.OK


def _document(tuning: TuningResult) -> dict[str, Any]:
    return {
        "joints": [
            {
                "name": servo.name,
                "unit": servo.unit,
                "inertia": servo.inertia,
                **_figures(servo.before),
                "after": None if servo.after is None else _figures(servo.after),
                "notes": list(servo.notes),
            }
            for servo in tuning.servos
        ],
        "fix": None if tuning.fix is None else dict(tuning.fix),
        "notes": list(tuning.notes),
    }


def _figures(response: Response) -> dict[str, Any]:
    names = ("step", "rise_time", "overshoot", "settling_time", "steady_error", "saturated")
    return {
        "ke": response.ke,
        "kd": response.kd,
        **{name: getattr(response.step, name) for name in names},
        "bandwidth": response.sweep.bandwidth,
        "frequency_response": {
            name: list(map(finite_or_none, getattr(response.sweep, name).tolist()))
            for name in ("frequency", "gain", "phase")
        },
    }


def _print_tuning(out: TextIO, tuning: TuningResult) -> None:
    from steelviz.analysis.tuning.results import HEADINGS

    lines: list[tuple[str, ...]] = [("joint", *HEADINGS)]
    for servo in tuning.servos:
        lines.append((servo.name, *servo.before.cells(servo.unit)))
        if servo.changed:
            lines.append(("  with the fix", *servo.changed.cells(servo.unit)))
    print_table(out, lines, "<>>>>>>><")
    notes = [f"{servo.name}: {note}" for servo in tuning.servos for note in servo.notes]
    print("", *notes, *tuning.notes, tuning.verdict, sep="\n", file=out)
    if tuning.fix:
        flags = (f"--set {shlex.quote(f'{name}={value:g}')}" for name, value in tuning.fix.items())
        print(f"  {' '.join(flags)}", file=out)
