"""Run a scene with no window, and print its metrics."""

from __future__ import annotations

import argparse
from dataclasses import asdict, astuple
from typing import TYPE_CHECKING, Any, TextIO

from steelviz.cli.arguments import Parser, add_json, add_seconds, add_source
from steelviz.cli.output import figure, print_json, print_table, warn
from steelviz.formats.files import check_writable
from steelviz.formats.numbers import finite_or_none

if TYPE_CHECKING:
    from steelviz.sim.run import Run


def add_arguments(parser: Parser) -> None:
    add_source(parser, default_variants="all")
    add_seconds(parser)
    parser.add_argument("--record", metavar="OUT.json", help="also write a replay")
    add_json(parser)


def execute(arguments: argparse.Namespace, out: TextIO) -> int:
    from steelviz.cli import stepping
    from steelviz.sources.robots.report import as_lines, as_records

    if arguments.record is not None:
        check_writable(arguments.record)
    runs = stepping.open_runs(arguments, default_variants=None)
    stepping.advance_to_end(runs, arguments.seconds)
    if arguments.record is not None:
        _record(arguments.record, runs)
    if arguments.json:
        variants = [_summary(run) for run in runs]
        report = as_records(stepping.import_report(runs[0]))
        print_json(out, {"scene": runs[0].scene.id, "variants": variants, "import_report": report})
    else:
        print(runs[0].scene.title, file=out)
        for line in as_lines(stepping.import_report(runs[0])):
            print(f"  {line}", file=out)
        for run in runs:
            _print_summary(out, run)
    return stepping.conclude(runs)


def _record(path: str, runs: list[Run]) -> None:
    from steelviz.formats.replay import write_replay

    frames = [run.frame() for run in runs]
    write_replay(path, frames, runs[0].scene)
    for frame in frames:
        if start := next(iter(frame.samples.time), 0.0):
            warn(
                f"{frame.label!r} outgrew the memory for samples: its replay starts at {start:g} s"
            )


def _summary(run: Run) -> dict[str, Any]:
    from steelviz.cli import stepping

    metrics = {
        name: {key: finite_or_none(value) for key, value in asdict(extremes).items()}
        for name, extremes in run.extremes().items()
    }
    frame, helpers = run.frame(), stepping.helper_bodies(run)
    return {
        "label": frame.label,
        "steps": frame.step,
        "time": frame.time,
        "total_mass": finite_or_none(frame.mass.sum(dtype=float)),
        "overflow": frame.overflow,
        "metrics": metrics,
        "bodies": {
            label: [finite_or_none(number) for number in frame.poses[body]]
            for body, label in enumerate(frame.geometry.bodies.label)
            if body not in helpers
        },
        "stopped": stepping.stop_record(run),
    }


def _print_summary(out: TextIO, run: Run) -> None:
    print(f"\n{run.label}  ({run.step_count} steps, {run.time:.4g} s)", file=out)
    units = run.frame().samples.units
    lines = [
        (name, *map(figure, astuple(extremes)), units[name])
        for name, extremes in run.extremes().items()
    ]
    if lines:
        print_table(out, [("metric", "first", "last", "min", "max", "unit"), *lines], "<>>>><")
