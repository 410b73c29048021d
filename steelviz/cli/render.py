"""Run a scene and draw its last step to a PNG. It needs no display."""

import argparse
from pathlib import Path
from typing import TextIO

from steelviz.cli.arguments import Parser, add_json, add_seconds, add_source, whole_number
from steelviz.cli.output import print_json
from steelviz.formats.files import check_writable
from steelviz.sim.errors import InputError

_PIXELS = whole_number(16, 8192)


def add_arguments(parser: Parser) -> None:
    add_source(parser, default_variants="the first; repeat it to draw several side by side")
    add_seconds(parser)
    parser.add_argument("-o", "--output", metavar="OUT.png", required=True, help="the picture")
    parser.add_argument("--width", type=_PIXELS, default=1280, help="in pixels (default: 1280)")
    parser.add_argument("--height", type=_PIXELS, default=720, help="in pixels (default: 720)")
    add_json(parser)


def execute(arguments: argparse.Namespace, out: TextIO) -> int:
    from steelviz.cli import stepping
    from steelviz.render.still import render_png

    if Path(arguments.output).suffix.lower() != ".png":
        raise InputError(f"cannot write {arguments.output!r}: its name must end in .png")
    check_writable(arguments.output)
    runs = stepping.open_runs(arguments, default_variants=[0], history=False)
    stops = [stepping.advance(run, stepping.steps_in(run, arguments.seconds)) for run in runs]
    render_png([run.frame() for run in runs], arguments.output, arguments.width, arguments.height)
    if arguments.json:
        variants = [
            {"label": run.label, "steps": run.step_count, "stopped": stepping.stop_record(stop)}
            for run, stop in zip(runs, stops, strict=True)
        ]
        print_json(out, {"output": arguments.output, "variants": variants})
    else:
        print(f"wrote {arguments.output}", file=out)
    return stepping.conclude(runs, stops)
