"""Write the edits into the robot's own file, or a whole scene as an MJCF."""

from __future__ import annotations

import argparse
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any, TextIO

from steelviz.cli.arguments import Parser, add_json, add_source
from steelviz.cli.loading import loading
from steelviz.cli.output import ExitStatus, print_json
from steelviz.formats.files import check_writable
from steelviz.formats.numbers import finite_or_none
from steelviz.formats.outputs import is_same_file
from steelviz.sim.engines.registry import ENGINES
from steelviz.sim.errors import InputError

if TYPE_CHECKING:
    from steelviz.export.results import ExportReport

_MJCF = (".xml", ".mjcf")


def add_arguments(parser: Parser) -> None:
    add_source(parser, default_variants="the first")
    parser.add_argument(
        "-o",
        "--output",
        metavar="FILE",
        help="the new file, whose ending says its format (default: only show the difference)",
    )
    parser.add_argument(
        "--replace",
        action="store_true",
        help="change the source itself, and those of its includes that hold an edited part",
    )
    add_json(parser)
    parser.set_defaults(step=240)  # a script is stopped once it has taken so many steps


def execute(arguments: argparse.Namespace, out: TextIO) -> int:
    target = _target(arguments)

    with loading():
        from steelviz.cli import stepping
        from steelviz.export.drafting import draft_of
        from steelviz.export.source import ExportSource
        from steelviz.sim.data.progress import report_progress
        from steelviz.sources.robots.robot import RobotScene

    arguments.engine = arguments.engine or _engine_for(arguments)
    run = stepping.open_one(arguments, "export")
    is_mjcf = isinstance(run.scene, RobotScene) and run.scene.robot.format == "MJCF"
    is_xml = Path(arguments.source).suffix.lower() in _MJCF
    converts = target is not None and target.suffix.lower() in _MJCF and not (is_mjcf or is_xml)
    source = ExportSource.of(run, True if converts else None)
    own = Path(arguments.source).absolute() if arguments.replace else None
    draft = draft_of(source, target or own, report_progress)
    files: tuple[str, ...] = ()
    if target is not None:
        draft.write(target)
        files = (arguments.output,)
    elif arguments.replace and (draft.report.check.passed or draft.report.why_not_replace):
        draft.replace()
        files = draft.report.replaces
    if arguments.json:
        print_json(out, _document(draft.report, files))
    else:
        _print_report(out, draft.report, files, arguments.replace)
    return ExitStatus.OK if draft.report.check.passed else ExitStatus.STOPPED


def _target(arguments: argparse.Namespace) -> Path | None:
    if arguments.output is None:
        return None
    if is_same_file(arguments.output, arguments.source):
        if arguments.replace:
            return None
        raise InputError(
            f"-o would write over {arguments.source!r}; --replace does that on purpose"
        )
    if arguments.replace:
        raise InputError("--replace changes the source, and -o writes a copy; give one of them")
    check_writable(arguments.output)
    return Path(arguments.output).absolute()


def _engine_for(arguments: argparse.Namespace) -> str | None:
    """Return the engine that settings ask for by their names, such as `cone` or a `solref`."""
    from steelviz.sim.engines.device import device_for
    from steelviz.sim.engines.engine import engine_kind
    from steelviz.sim.engines.registry import DEFAULT_ENGINE
    from steelviz.sim.settings.overrides import COLLIDE, field_of, is_edit

    device, names = device_for(arguments.device), [name for name, _ in arguments.settings]
    ours = engine_kind(DEFAULT_ENGINE, device)
    arrays = {field_of(n).array for n in names if is_edit(n) and not n.startswith(f"{COLLIDE}:")}
    for engine in (name for name, entry in ENGINES.items() if not entry.solver_package):
        kind = engine_kind(engine, device)
        has_option = any(name in kind.options and name not in ours.options for name in names)
        if has_option or any(a in ours.ignores and a not in kind.ignores for a in arrays):
            return engine
    return None


def _document(report: ExportReport, files: tuple[str, ...]) -> dict[str, Any]:
    def plain(values: dict[str, Any]) -> dict[str, Any]:
        return {k: finite_or_none(v) if isinstance(v, float) else v for k, v in values.items()}

    return {
        "format": report.format,
        "files": list(files),
        "written": list(report.written),
        "left_out": [plain(asdict(each)) for each in report.left_out],
        "python": report.python,
        "notes": list(report.notes),
        "difference": report.difference,
        "check": plain(asdict(report.check)),
    }


def _print_report(
    out: TextIO, report: ExportReport, files: tuple[str, ...], replaces: bool
) -> None:
    is_new = report.difference.startswith("--- (new)") and report.format == "MJCF"
    if report.difference and not (is_new and files):
        print(report.difference.expandtabs(4), file=out)
    if report.left_out:
        print("Not in the file:", file=out)
        print(*(f"  {each.text}" for each in report.left_out), sep="\n", file=out)
        print("\nTo set that in Python:", file=out)
        print(
            *(f"  {line}".rstrip() for line in report.python.splitlines()), "", sep="\n", file=out
        )
    print(*report.notes, report.check.text, sep="\n", file=out)
    if files:
        print(f"{'Replaced' if replaces else 'Wrote'} {', '.join(files)}.", file=out)
    elif replaces:
        print("Nothing was replaced.", file=out)
    else:
        print("Nothing was written. -o FILE writes a copy.", file=out)
