"""Show the worlds and the incidents of a job that `steelviz record` runs."""

from __future__ import annotations

import argparse
import time
from pathlib import Path
from typing import TYPE_CHECKING, Any, TextIO

from steelviz.cli import window
from steelviz.cli.arguments import Parser, add_json, nearest, whole_number
from steelviz.cli.host import add_host
from steelviz.cli.output import ExitStatus, print_json, print_table, warn
from steelviz.formats.numbers import finite_or_none
from steelviz.sim.errors import InputError

if TYPE_CHECKING:
    from steelviz.formats.jobs.news import JobNews, RecordedSolver
    from steelviz.sim.data.world_table import WorldTable
    from steelviz.workbench.panels.worlds.lines import WorldLines

_TOP = 10
_POLL = 0.1  # s
_PATIENCE = 5.0  # s, after which it says what it waits for
_OF_TEXT = ("text", "json", "sort", "top", "recent", "solver", "save")


def add_arguments(parser: Parser) -> None:
    add = parser.add_argument
    add("folder", metavar="FOLDER", help="what `record` was given as --to, or one of incidents")
    forms = parser.add_mutually_exclusive_group()
    forms.add_argument("--text", action="store_true", help="print once, as with no display")
    add_json(forms)
    add("--sort", metavar="NAME", help="the column to sort by, highest first (default: trouble)")
    add("--top", metavar="N", type=whole_number(1), help=f"(default: {_TOP}; all, with --json)")
    add("--recent", action="store_true", help="the table covers the last 10 s, and not the job")
    add("--solver", metavar="NAME", help="the one in this folder (default: the newest that runs)")
    add("--save", metavar="WORLD", type=whole_number(0), help="save it now, and print its file")
    add("--device", help="the Warp device on which the window opens a world (default: cpu)")
    add_host(parser)


def execute(arguments: argparse.Namespace, out: TextIO) -> int:
    given = [name for name in _OF_TEXT if vars(arguments)[name] is not None]
    given = [name for name in given if vars(arguments)[name] is not False]
    if arguments.host is not None and given:
        raise InputError(f"--host opens a window; for --{given[0]}, run `attach` there with ssh")
    if arguments.host is not None or not (given or window.has_no_display()):
        return window.show_job(arguments, arguments.folder)

    from steelviz.cli.incidents import read_folder

    news = read_folder(arguments.folder, arguments.solver, arguments.recent)
    names = [solver.name for solver in news.solvers]
    if arguments.solver not in (None, *names):
        hint = nearest(arguments.solver, names, 0.6) or f"; there are {', '.join(names) or 'none'}"
        raise InputError(f"there is no solver {arguments.solver!r}{hint}")
    if arguments.save is None:
        _print(arguments, news, out)
    elif arguments.json:
        print_json(out, {"world": arguments.save, "path": str(_save(news, arguments.save))})
    else:
        print(_save(news, arguments.save), file=out)
    return ExitStatus.OK


def _print(arguments: argparse.Namespace, news: JobNews, out: TextIO) -> None:
    from steelviz.cli.incidents import as_record, describe, print_groups

    lines = news.table and _sorted(news.table, arguments.sort)
    if arguments.json:
        worlds = _worlds(news.table, lines, arguments.top) if news.table and lines else []
        chosen = news.chosen.name if news.chosen else None
        print_json(out, as_record(news) | {"solver": chosen, "worlds": worlds})
        return
    if not (news.solvers or news.groups):
        print("No recorded job has taken a step in this folder yet.", file=out)
        return
    for solver in news.solvers:
        print(describe(solver), file=out)
    if lines and news.chosen:
        of = f" in {news.chosen.name}" if len(news.solvers) > 1 else ""
        print(f"\n{lines.summary}{of}, by {lines.by}:", file=out)
        columns, count = range(len(lines.columns)), min(arguments.top or _TOP, len(lines))
        cells = [[lines.text(line, column) for column in columns] for line in range(count)]
        titles = [column.title.lower() for column in lines.columns]
        print_table(out, [titles, *cells], "><" + ">" * (len(columns) - 2))
        print(file=out)
    print(news.summary, file=out)
    print_groups(news, out)


def _sorted(table: WorldTable, by: str | None) -> WorldLines:
    from steelviz.sim.data.world_table import TROUBLE
    from steelviz.workbench.panels.worlds.lines import WORLD, WorldLines

    by = "not finite" if by == "not_finite" else by or TROUBLE
    known = [WORLD, TROUBLE, *(column.name for column in table.columns)]
    if by not in known:
        raise InputError(f"there is no column {by!r}; there are {', '.join(known)}")
    return WorldLines(table, by, descending=by != WORLD)


def _worlds(table: WorldTable, lines: WorldLines, top: int | None) -> list[dict[str, Any]]:
    columns = {column.name: column.values.tolist() for column in table.columns}
    columns = {"not_finite" if name == "not finite" else name: v for name, v in columns.items()}
    places = {world: place for place, world in enumerate(table.worlds.tolist())}
    worlds = [lines.world(line) for line in range(min(top or len(lines), len(lines)))]
    return [
        {"world": world, "trouble": lines.text(line, 1)}
        | {name: finite_or_none(values[places[world]]) for name, values in columns.items()}
        for line, world in enumerate(worlds)
    ]


def _save(news: JobNews, world: int) -> Path:
    from steelviz.formats.jobs.reading import read_job
    from steelviz.formats.jobs.requests import ask_to_save, withdraw

    folder = _running(news).folder
    name, warn_at = ask_to_save(folder, world), time.monotonic() + _PATIENCE
    try:
        while (answer := (news := read_job(folder)).answers.get(name)) is None:
            _running(news)
            if time.monotonic() > warn_at:
                warn("waiting for the job, which saves a world after its next step")
                warn_at = float("inf")
            time.sleep(_POLL)
    finally:
        withdraw(folder, name)
    if answer.refusal:
        raise InputError(answer.refusal)
    return folder / answer.file


def _running(news: JobNews) -> RecordedSolver:
    from steelviz.formats.jobs.news import JobState

    if news.chosen is None:
        raise InputError("no job records into this folder, so no world can be saved")
    if news.chosen.state is not JobState.RUNNING:
        raise InputError(f"the job has {news.chosen.state}, so no world can be saved")
    return news.chosen
