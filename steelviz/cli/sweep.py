"""Try several settings, and weigh each one's error against its cost."""

from __future__ import annotations

import argparse
from typing import TYPE_CHECKING, Any, TextIO

from steelviz.cli.arguments import Parser, add_json, add_rerun, add_seconds, add_source
from steelviz.cli.loading import loading
from steelviz.cli.output import ExitStatus, print_json, print_table, warn
from steelviz.formats.numbers import finite_or_none
from steelviz.sim.errors import InputError, printable

if TYPE_CHECKING:
    from steelviz.analysis.sweep import Sweep, Trial


def add_arguments(parser: Parser) -> None:
    add_source(parser, default_variants="the first")
    add_seconds(parser)
    parser.add_argument(
        "--vary",
        metavar="NAME=V1,V2...",
        action="append",
        default=[],
        help="values for anything that --set takes; repeat it for a grid "
        "(default: up to 4 times the iterations, against up to 4 times the steps)",
    )
    parser.add_argument(
        "--error",
        metavar="NAME",
        default="drift",
        help="drift, penetration, residual, a metric of the scene or any signal (default: drift)",
    )
    add_rerun(parser)
    formats = parser.add_mutually_exclusive_group()
    formats.add_argument("--csv", action="store_true", help="print CSV")
    add_json(formats)


def execute(arguments: argparse.Namespace, out: TextIO) -> int:
    with loading():
        from tqdm import tqdm

        from steelviz.analysis.rerun import sweep_by_rerun
        from steelviz.analysis.sweep import iterations_or_steps, parse_vary, sweep
        from steelviz.analysis.tables import write_sweep_csv
        from steelviz.analysis.trials import FAILED
        from steelviz.cli import scripting, stepping

    scripting.check_rerun(arguments)
    run = stepping.open_one(arguments, "sweep")
    varied = [parse_vary(run, text) for text in arguments.vary]
    if len(dict(varied)) < len(varied):
        raise InputError("give all the values of a setting in one --vary, with commas between")
    bar_format = "{l_bar}{bar}| {elapsed}<{remaining}"
    with tqdm(desc="Loading kernels", bar_format=bar_format, disable=None, leave=False) as bar:

        def show(what: str, done: int, total: int) -> None:
            bar.desc, bar.total = printable(what), total
            bar.update(done - bar.n)

        vary = dict(varied) or iterations_or_steps(run)
        tried = sweep_by_rerun if arguments.rerun else sweep
        result = tried(run, vary, seconds=arguments.seconds, error=arguments.error, progress=show)
    if arguments.json:
        print_json(out, {"scene": run.scene.id, "label": run.label} | _document(result))
    elif arguments.csv:
        write_sweep_csv(out, result)
    else:
        print(f"{run.scene.title}: {run.label}\n", file=out)
        _print_sweep(out, result)
    stepping.tell_notes([run])
    if not all(FAILED in trial.warnings for trial in result.trials if not trial.refused):
        return ExitStatus.OK
    warn(f"every trial was cut short{f': {run.stopped.reason}' if run.stopped else ''}")
    return ExitStatus.STOPPED


def _document(result: Sweep) -> dict[str, Any]:
    best = result.cheapest_clean
    return {
        "error": result.error,
        "unit": result.unit,
        "trials": [
            {
                "settings": _settings(trial),
                **{
                    name: finite_or_none(getattr(trial, name))
                    for name in ("error", "cost", "steps", "sweeps")
                },
                "warnings": list(trial.warnings),
                "refused": trial.refused,
                "world": trial.world,
            }
            for trial in result.trials
        ],
        "cheapest_clean": None if best is None else _settings(best),
        "replayed": result.is_replayed,
        "verdict": list(result.verdict),
    }


def _settings(trial: Trial) -> dict[str, Any]:
    """Return a trial's settings for JSON, with infinity as text, since null means None."""
    return {
        name: str(value) if isinstance(value, float) and finite_or_none(value) is None else value
        for name, value in trial.settings.items()
    }


def _print_sweep(out: TextIO, result: Sweep) -> None:
    error = f"{result.error}, {result.unit}" if result.unit else result.error
    lines = [("settings", error, "clock, s/s", "sweeps/s", "warnings")]
    for trial in result.trials:
        if trial.refused:
            lines.append((trial.label, "", "", "", f"refused: {trial.refused}"))
        else:
            where = "" if trial.world is None else f" in world {trial.world}"
            figures = (f"{trial.error:.4g}{where}", f"{trial.cost:.3g}", f"{trial.sweeps:.0f}")
            lines.append((trial.label, *figures, ", ".join(trial.warnings) or "none"))
    print_table(out, lines, "<>>><")
    print("", *result.verdict, sep="\n", file=out)
