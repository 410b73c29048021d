"""Say what is wrong with a run, where and when, and which settings cure it."""

from __future__ import annotations

import argparse
import textwrap
from dataclasses import asdict
from typing import TYPE_CHECKING, Any, TextIO

from steelviz.cli.arguments import Parser, add_json, add_seconds, add_source
from steelviz.cli.output import ExitStatus, print_json, warn
from steelviz.formats.numbers import finite_or_none
from steelviz.sim.errors import printable

if TYPE_CHECKING:
    from steelviz.analysis.findings import Figure, Finding
    from steelviz.sim.run import Run

_WIDTH = 100
_INDENT = " " * 9


def add_arguments(parser: Parser) -> None:
    add_source(parser, default_variants="the first")
    add_seconds(parser)
    parser.add_argument(
        "--no-fixes", dest="fixes", action="store_false", help="try no fixes, which is quicker"
    )
    add_json(parser)


def execute(arguments: argparse.Namespace, out: TextIO) -> int:
    from steelviz.analysis.findings import has_faults
    from steelviz.cli import stepping
    from steelviz.sources.replays import refuse_replay
    from steelviz.sources.robots.report import as_lines, as_records

    refuse_replay(arguments.source, "check")
    runs = stepping.open_runs(arguments, default_variants=[0], history=False)
    checked = [
        (run, _check(run, stepping.steps_in(run, arguments.seconds), arguments.fixes))
        for run in runs
    ]
    notes = stepping.import_report(runs[0])
    if arguments.json:
        records = [_record(run, finding) for run, findings in checked for finding in findings]
        document = {"scene": runs[0].scene.id, "findings": records}
        print_json(out, document | {"import_report": as_records(notes)})
    else:
        print(runs[0].scene.title, file=out)
        for line in as_lines(notes):
            print(f"  {line}", file=out)
        for run, findings in checked:
            _print_findings(out, run, findings)
    stepping.tell_notes(runs)
    has_fixes = any(finding.fix for _, findings in checked for finding in findings)
    if has_fixes and runs[0].capabilities.follows_script:
        warn("fixes were tried with the controls that the script gave: run it with them to confirm")
    return (
        ExitStatus.STOPPED
        if any(has_faults(findings) for _, findings in checked)
        else ExitStatus.OK
    )


def _check(run: Run, steps: int, fixes: bool) -> list[Finding]:
    from tqdm import tqdm

    from steelviz.analysis.findings import check_run

    with tqdm(desc="Loading kernels", total=steps, unit="step", disable=None, leave=False) as bar:

        def show(what: str, done: int, total: int) -> None:
            if printable(what) != bar.desc:
                bar.set_description_str(printable(what), refresh=False)
                bar.reset(total)
            bar.update(done - bar.n)

        return check_run(run, steps, fixes=fixes, progress=None if bar.disable else show)


def _record(run: Run, finding: Finding) -> dict[str, Any]:
    fix = finding.fix
    return {
        "code": finding.code,
        "severity": finding.severity,
        "step": finding.step,
        "message": finding.message,
        "fix": None if fix is None else dict(fix.settings),
        "title": finding.title,
        "variant": run.label,
        "time": finding.time,
        "worst_step": finding.worst_step,
        "body": finding.body_label,
        "joint": finding.joint_label,
        "world": finding.world,
        "cause": finding.cause,
        "figure": _figure(finding.figure),
        "figure_after_fix": None if fix is None else _figure(fix.after),
    }


def _figure(figure: Figure) -> dict[str, Any]:
    return asdict(figure) | {"value": finite_or_none(figure.value)}


def _print_findings(out: TextIO, run: Run, findings: list[Finding]) -> None:
    print(f"\n{run.label}  ({run.step_count} steps, {run.time:.4g} s)", file=out)
    if not findings:
        print("\nNothing is wrong that steelviz can see.", file=out)
    for finding in findings:
        print(f"\n{finding.severity:<{len(_INDENT)}}{finding.title}  [{finding.code}]", file=out)
        print(_wrapped(finding.message), file=out)
        if finding.fix is not None:
            print(f"{_INDENT}Fix: {finding.fix.flags}", file=out)
            print(_wrapped(f"Tried over the whole run, it {finding.fix.effect}."), file=out)


def _wrapped(text: str) -> str:
    lines = textwrap.wrap(
        text, _WIDTH - len(_INDENT), break_long_words=False, break_on_hyphens=False
    )
    return "\n".join(_INDENT + line for line in lines)
