"""Print the constraint rows of one step."""

from __future__ import annotations

import argparse
from typing import TYPE_CHECKING, TextIO

from steelviz.cli.arguments import Parser, add_json, add_source, whole_number
from steelviz.cli.loading import loading
from steelviz.cli.output import figure, print_json, print_table
from steelviz.sim.data import limits
from steelviz.sim.errors import InputError

if TYPE_CHECKING:
    from steelviz.sim.data.frame import Frame

_MEASURES = ("error", "impulse", "residual")


def add_arguments(parser: Parser) -> None:
    add_source(parser, default_variants="the first")
    parser.add_argument(
        "--step",
        metavar="N",
        type=whole_number(0, limits.STEPS - 1),
        help="counted from 0 (default, for a saved run only: the step that it stands after)",
    )
    formats = parser.add_mutually_exclusive_group()
    formats.add_argument("--csv", action="store_true", help="print CSV")
    add_json(formats)


def execute(arguments: argparse.Namespace, out: TextIO) -> int:
    with loading():
        from steelviz.analysis.rows import row_records, write_csv
        from steelviz.cli import stepping
        from steelviz.formats.saved import SUFFIX

    if arguments.step is None and not arguments.source.lower().endswith(SUFFIX):
        raise InputError("--step is needed, to say whose rows to print")
    run = stepping.open_one(arguments, "rows")
    steps = max(run.step_count, 1) if arguments.step is None else arguments.step + 1
    if run.capabilities.follows_script and steps > run.timeline.last and not run.stopped:
        raise InputError(f"{run.scene.id} has no step {steps - 1}: it took {run.timeline.last}")
    stop = stepping.advance(run, steps, trace=True)
    frame = run.frame()
    rows, dropped = frame.report.rows, frame.report.dropped
    if arguments.json:
        document = {
            "step": frame.step - 1,  # an earlier one than was asked for, if the run stopped
            "rows": list(row_records(frame.geometry, rows)),
            "dropped": [
                {key: record[key] for key in ("kind", "world", "label")}
                for record in row_records(frame.geometry, dropped)
            ],
            "stopped": stepping.stop_record(stop),
        }
        print_json(out, document)
    elif arguments.csv:
        write_csv(out, frame.geometry, rows, dropped)
    else:
        _print_rows(out, frame)
    return stepping.conclude([run], [stop])


def _print_rows(out: TextIO, frame: Frame) -> None:
    from steelviz.analysis.rows import label_with_axis, row_records, row_units

    report = frame.report
    counts = f"{len(report.rows)} rows, {len(report.dropped)} dropped"
    print(f"{frame.label}  (step {frame.step - 1}: {counts})", file=out)
    lines = [["kind", "world", "label", "error", "", "impulse", "", "residual", ""]]
    for rows in (report.rows, report.dropped):
        for i, record in enumerate(row_records(frame.geometry, rows)):
            cells = [record["kind"], str(record["world"]), label_with_axis(frame.geometry, rows, i)]
            for name, unit in zip(_MEASURES, row_units(rows, i), strict=True):
                solved = rows is report.rows or name == "error"
                if name == "residual" and not frame.timeline.has_residuals:
                    cells += ["none", ""]
                else:
                    cells += [figure(record[name]), unit] if solved else ["dropped", ""]
            lines.append(cells)
    if len(lines) > 1:
        print_table(out, lines, "<><><><><")
