"""List a source's signals, with their units."""

from __future__ import annotations

import argparse
from typing import TextIO

from steelviz.cli.arguments import Parser, add_json, add_source
from steelviz.cli.loading import loading
from steelviz.cli.output import ExitStatus, print_json, print_table

_LOOK = 0.1  # s for which a script is run


def add_arguments(parser: Parser) -> None:
    add_source(parser, default_variants="the first")
    add_json(parser)


def execute(arguments: argparse.Namespace, out: TextIO) -> int:
    with loading():
        from steelviz.cli import stepping

    arguments.seconds = _LOOK
    run = stepping.open_one(arguments, "signals")
    # Which bodies touch, and what is logged, shows only once it runs.
    if run.step_count == 0 and run.timeline.last > run.timeline.first:
        run.seek(run.timeline.last)
    elif run.step_count == 0:
        run.advance()
    signals = list(run.signal_tree().signals())
    if arguments.json:
        entries = [
            {"name": node.name, "unit": node.unit, "size": len(node.children) or 1}
            for node in signals
        ]
        print_json(out, {"scene": run.scene.id, "label": run.label, "signals": entries})
    else:
        lines = [(node.name, node.unit, str(len(node.children) or 1)) for node in signals]
        print_table(out, [("signal", "unit", "size"), *lines], "<<>")
    stepping.tell_notes([run])
    return ExitStatus.OK
