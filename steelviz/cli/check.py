"""Say what is wrong with a run, where and when, and which settings cure it."""

from __future__ import annotations

import argparse
import sys
import textwrap
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import asdict
from typing import TYPE_CHECKING, Any, NamedTuple, TextIO

from steelviz.cli.arguments import (
    Parser,
    add_json,
    add_rerun,
    add_seconds,
    add_source,
    is_folder_source,
)
from steelviz.cli.loading import loading
from steelviz.cli.output import ExitStatus, print_json, warn
from steelviz.formats.numbers import finite_or_none
from steelviz.sim.data.time_range import Moment, StepClock, TimeRange, parse_range
from steelviz.sim.errors import InputError, printable

if TYPE_CHECKING:
    from steelviz.analysis.findings import Figure, Finding, Progress
    from steelviz.sim.run import Run

_WIDTH = 100
_INDENT = " " * 9
_BAR = "{percentage:3.0f}%|{bar:16}| {elapsed}  {desc}"
_UNCONFIRMED = "It is not confirmed, since a controller that reads the state would act otherwise."
_HOW_TO_CONFIRM = " With --rerun, the script is run again to find out."


class _Checked(NamedTuple):
    run: Run
    findings: list[Finding]
    times: TimeRange | None  # the only ones that were judged


def add_arguments(parser: Parser) -> None:
    add_source(parser, default_variants="the first, or all of a script's")
    add_seconds(parser)
    parser.add_argument(
        "--range",
        metavar="FROM:TO",
        type=_range,
        help="judge only these steps, as in 1200:1800, or these times, as in 2.5s:4s",
    )
    trials = parser.add_mutually_exclusive_group()
    trials.add_argument(
        "--no-fixes", dest="fixes", action="store_false", help="try no fixes, which is quicker"
    )
    add_rerun(trials)
    add_json(parser)


def execute(arguments: argparse.Namespace, out: TextIO) -> int:
    if is_folder_source(arguments.source):
        return _check_folder(arguments, out)
    if arguments.range and (arguments.seconds is not None or arguments.rerun):
        raise InputError("--range goes with neither --seconds nor --rerun")

    with loading():
        from steelviz.analysis.findings import has_faults
        from steelviz.cli import scripting, stepping
        from steelviz.sources.replays import refuse_replay
        from steelviz.sources.robots.report import as_lines, as_records
        from steelviz.sources.scripts import is_script

    refuse_replay(arguments.source, "check")
    scripting.check_rerun(arguments)
    checked = _check_script(arguments) if is_script(arguments.source) else _check_runs(arguments)
    runs = [each.run for each in checked]
    notes = stepping.import_report(runs[0])
    if arguments.json:
        records = [_record(run, finding) for run, findings, _ in checked for finding in findings]
        document: dict[str, Any] = {"scene": runs[0].scene.id, "findings": records}
        if times := checked[0].times:
            document["range"] = list(times)
        print_json(out, document | {"import_report": as_records(notes)})
    else:
        print(runs[0].scene.title, file=out)
        for line in as_lines(notes):
            print(f"  {line}", file=out)
        for each in checked:
            _print_findings(out, each, len(runs) > 1)
        if not any(each.findings for each in checked):
            print("\nNothing is wrong that steelviz can see.", file=out)
            if arguments.seconds is not None and not arguments.range:
                print(f"What comes after {arguments.seconds:g} s was not checked.", file=out)
    stepping.tell_notes(runs)
    return (
        ExitStatus.STOPPED if any(has_faults(each.findings) for each in checked) else ExitStatus.OK
    )


def _check_folder(arguments: argparse.Namespace, out: TextIO) -> int:
    from steelviz.cli.incidents import check_folder

    chosen = (arguments.variants, arguments.settings, arguments.controller, arguments.engine)
    if any(chosen) or arguments.rerun or arguments.range or arguments.seconds is not None:
        raise InputError(
            "a folder's incidents are only listed; give these flags to one of its files"
        )
    return check_folder(arguments.source, arguments.json, out)


def _check_runs(arguments: argparse.Namespace) -> list[_Checked]:
    with loading():
        from steelviz.analysis.findings import check_run
    from steelviz.cli import stepping
    from steelviz.formats.saved import SUFFIX
    from steelviz.formats.saved.reading import runs_in
    from steelviz.sources.scripts.script import GROUP

    runs = stepping.open_runs(arguments, default_variants=[0], history=False)
    if not arguments.variants and runs[0].scene.group == GROUP:  # a script's solvers, as saved
        runs = stepping.open_runs(arguments, default_variants=None, history=False)
    elif not arguments.variants:
        is_saved = arguments.source.lower().endswith(SUFFIX)
        count = runs_in(arguments.source) if is_saved else len(runs[0].scene.variants)
        if count > 1:
            warn(f"only variant 0 is checked; --variant takes any from 0 to {count - 1}")
    checked = []
    for opened in runs:
        clock = StepClock(opened.timeline.time, opened.dt)
        times = clock.range_of(*arguments.range) if arguments.range else None
        steps = stepping.steps_in(opened, times.end if times else arguments.seconds)
        goes_on = opened.timeline.first <= steps < opened.timeline.last  # a file, past --seconds
        run = opened.fork(steps) if goes_on else opened
        with _progress_bar(steps) as progress:
            findings = check_run(
                run,
                steps,
                fixes=arguments.fixes,
                progress=progress,
                since=times.start if times else 0.0,
                offer=_announcer(),
            )
        checked.append(_checked(run, findings, times))
    return checked


def _check_script(arguments: argparse.Namespace) -> list[_Checked]:
    from steelviz.analysis.findings import try_fixes
    from steelviz.analysis.findings.script_check import ScriptCheck
    from steelviz.analysis.rerun import call_of, confirm_by_rerun
    from steelviz.cli.scripting import play_script

    times, since = None, 0.0
    if arguments.range:
        if any(isinstance(moment, int) for moment in arguments.range):
            raise InputError("a script chooses its own steps, so give --range in s, as in 2s:4s")
        times = TimeRange(*arguments.range)
        since, arguments.seconds = times
    check, checked = ScriptCheck(since=since), []
    for run in play_script(arguments, arguments.variants, check):
        findings = check.findings(run)
        with _progress_bar(run.step_count) as progress:
            if arguments.fixes:
                seconds = min(
                    run.seconds, arguments.seconds or run.seconds
                )  # its controls end there
                findings = try_fixes(
                    run,
                    findings,
                    seconds=seconds,
                    progress=progress,
                    since=since,
                    offer=_announcer(),
                )
            if arguments.rerun:
                findings = confirm_by_rerun(call_of(run, arguments.seconds), findings, progress)
        checked.append(_checked(run, findings, times))
    return checked


def _range(text: str) -> tuple[Moment, Moment]:
    try:
        first, last = parse_range(text)
    except InputError as error:
        raise argparse.ArgumentTypeError(str(error)) from None
    if isinstance(first, float) and isinstance(last, float) and last <= first:
        raise argparse.ArgumentTypeError("a range must end after it starts")
    return first, last


def _checked(run: Run, findings: list[Finding], times: TimeRange | None) -> _Checked:
    if times is None:
        return _Checked(run, findings, None)
    if run.time <= times.start and not findings:
        raise InputError(f"the run ends at {run.time:.6g} s, before --range starts")
    return _Checked(run, findings, TimeRange(min(times.start, run.time), run.time))


def _announcer() -> Callable[[list[Finding]], None]:
    """Return a callback that tells of each new fix on standard error, ahead of the report."""
    from tqdm import tqdm

    from steelviz.analysis.findings.finding import flags_of

    told: set[str] = set()

    def announce(findings: list[Finding]) -> None:
        for each in findings:
            if each.fix:
                line = f"fix for {each.code}: {each.fix.flags}"
            elif each.suggestion:
                line = f"suggestion for {each.code}, not confirmed: {flags_of(each.suggestion)}"
            else:
                continue
            if line not in told:
                told.add(line)
                tqdm.write(f"steelviz: {printable(line)}", file=sys.stderr)

    return announce


@contextmanager
def _progress_bar(steps: int) -> Iterator[Progress | None]:
    from tqdm import tqdm

    with tqdm(
        desc="Loading kernels", total=steps, bar_format=_BAR, miniters=0, disable=None, leave=False
    ) as bar:

        def show(what: str, done: int, total: int) -> None:
            bar.set_description_str(printable(what), refresh=False)
            if total != bar.total or done < bar.n:
                bar.reset(total)
            bar.update(done - bar.n)

        yield None if bar.disable else show


def _record(run: Run, finding: Finding) -> dict[str, Any]:
    fix = finding.fix
    return {
        "code": finding.code,
        "severity": finding.severity,
        "step": finding.step,
        "message": finding.message,
        "fix": None if fix is None else dict(fix.settings),
        "suggestion": None if finding.suggestion is None else dict(finding.suggestion),
        "title": finding.title,
        "variant": run.label,
        "time": finding.time,
        "worst_step": finding.worst_step,
        "body": finding.body_label,
        "joint": finding.joint_label,
        "world": finding.world,
        "other_worlds": len(set(finding.worlds) - {finding.world}) if finding.worlds else None,
        "tried_on": finding.tried_on or None,
        "cause": finding.cause,
        "figure": _figure(finding.figure),
        "figure_after_fix": None if fix is None else _figure(fix.after),
    }


def _figure(figure: Figure) -> dict[str, Any]:
    return asdict(figure) | {"value": finite_or_none(figure.value)}


def _print_findings(out: TextIO, checked: _Checked, is_one_of_many: bool) -> None:
    from steelviz.analysis.findings.finding import flags_of
    from steelviz.sim.inputs.scripted import ScriptScene

    run, findings, times = checked
    scene, is_script = run.scene, run.capabilities.follows_script
    variant = ""
    if isinstance(scene, ScriptScene) and (is_one_of_many or scene.solver):
        variant = f"--variant {scene.solver} "
    judged = f"; judged only from {times}" if times else ""
    print(f"\n{run.label}  ({run.step_count} steps, {run.time:.4g} s{judged})", file=out)
    if is_one_of_many and not findings:
        print("\nNo finding in this one.", file=out)
    for finding in findings:
        print(f"\n{finding.severity:<{len(_INDENT)}}{finding.title}  [{finding.code}]", file=out)
        print(_wrapped(finding.message), file=out)
        if finding.fix is not None:
            print(f"{_INDENT}Fix: {variant}{finding.fix.flags}", file=out)
            how = "by running the script again" if is_script else "over the whole run"
            how = f"from the start, and judged from {times}" if times else how
            where = f" on {finding.tried_on}" if finding.tried_on else ""
            print(_wrapped(f"Tried {how}{where}, it {finding.fix.effect}."), file=out)
        elif finding.suggestion is not None:
            print(f"{_INDENT}Suggestion: {variant}{flags_of(finding.suggestion)}", file=out)
            tried = f"It was tried on {finding.tried_on}. " if finding.tried_on else ""
            print(_wrapped(tried + _UNCONFIRMED + (_HOW_TO_CONFIRM if is_script else "")), file=out)


def _wrapped(text: str) -> str:
    lines = textwrap.wrap(
        text, _WIDTH - len(_INDENT), break_long_words=False, break_on_hyphens=False
    )
    return "\n".join(_INDENT + line for line in lines)
