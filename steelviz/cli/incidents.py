"""Prints a folder's incidents, grouped by their faults, for `check` and `attach`."""

import shlex
import textwrap
from pathlib import Path
from typing import Any, TextIO

from steelviz.cli.output import ExitStatus, print_json, warn
from steelviz.formats.jobs.news import FaultGroup, JobNews, JobState, RecordedSolver, counted
from steelviz.formats.jobs.reading import read_job
from steelviz.formats.jobs.status import NO_FAULTS
from steelviz.sim.errors import InputError

_MOST_FILES = 3  # that are named of each group
_INDENT = " " * 9
_SEVERITIES = {"nan": "error", **dict.fromkeys(NO_FAULTS, "info")}  # all else is a warning
_CODES = {"nan": "non_finite", "overflow": "overflow"}


def check_folder(folder: str, as_json: bool, out: TextIO) -> int:
    news = read_folder(folder)
    if not (news.solvers or news.groups):  # "no incidents" would be an answer about nothing
        raise InputError(f"{folder!r} holds no incident, and no job that has taken a step")
    if as_json:
        findings = [_finding(group) for group in news.faults]
        document = {"scene": folder, "findings": findings, "import_report": []}
        print_json(out, document | as_record(news))
    else:
        print(f"{folder}: {news.summary}", file=out)
        for solver in news.solvers:
            print(f"  {describe(solver)}", file=out)
        print_groups(news, out)
        if first := next((group.files[0] for group in news.faults if group.files), None):
            command = f"steelviz check {shlex.quote(_short(first.path))}"
            print(f"\nFor an incident's findings and cures, check its file:\n  {command}", file=out)
    has_faults = news.faults or news.unexamined or news.unreadable
    return ExitStatus.STOPPED if has_faults else ExitStatus.OK


def read_folder(folder: str, solver: str | None = None, recent: bool = False) -> JobNews:
    """Read a folder, and warn of the files that cannot be read, unless that is all of them."""
    news = read_job(Path(folder), solver, recent)
    if news.unreadable and not (news.solvers or news.groups):
        raise InputError(news.unreadable[0])
    for line in news.unreadable:
        warn(line)
    return news


def describe(solver: RecordedSolver) -> str:
    where = f"{solver.script} in {solver.name}, {counted(solver.worlds, 'world')}"
    is_plain = solver.state is JobState.RUNNING or solver.ending == "The script ended."
    words = (*(() if is_plain else (solver.ending,)), *solver.notes)
    return " ".join([f"{where}: {solver.progress}.", *words])


def print_groups(news: JobNews, out: TextIO) -> None:
    for group in news.groups:
        print(f"\n{_severity(group):<{len(_INDENT)}}{group.title}", file=out)
        print(textwrap.indent(f"{group.extent[0].upper()}{group.extent[1:]}.", _INDENT), file=out)
        for file in group.files[:_MOST_FILES]:
            print(f"{_INDENT}{_short(file.path)}", file=out)
        if (more := len(group.files) - _MOST_FILES) > 0:
            print(f"{_INDENT}and {counted(more, 'more file')}", file=out)


def as_record(news: JobNews) -> dict[str, Any]:
    return {
        "solvers": [vars(solver) | {"folder": str(solver.folder)} for solver in news.solvers],
        "groups": [
            group.fault._asdict()
            | {"title": group.title, "count": group.count, "worlds": group.worlds}
            | {"first_step": group.first_step, "last_step": group.last_step}
            | {
                "files": [
                    {"path": str(file.path), "solver": file.solver, "world": file.world}
                    | {"step": file.step, "reason": file.reason}
                    for file in group.files
                ]
            }
            for group in news.groups
        ],
        "unexamined": dict(news.unexamined),
        "unreadable": list(news.unreadable),
    }


def _finding(group: FaultGroup) -> dict[str, Any]:
    """Describe a group with the keys that every `check` gives."""
    return {
        "code": _CODES.get(group.fault.cause, "breakpoint"),
        "severity": _severity(group),
        "step": group.first_step,
        "message": f"{group.title}, {group.extent}.",
        "fix": None,
        "suggestion": None,
        "title": group.title,
        "body": group.fault.body or None,
        "world": group.files[0].world if group.files else None,
        "other_worlds": group.worlds - 1,
    }


def _severity(group: FaultGroup) -> str:
    return _SEVERITIES.get(group.fault.cause, "warning")


def _short(path: Path) -> str:
    return str(path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path)
