"""Picks the command, and turns its outcome into an exit status."""

import argparse
import os
import signal
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, redirect_stdout
from importlib.metadata import version
from typing import TextIO, cast

from steelviz.cli import (
    attach,
    check,
    compare,
    export,
    listing,
    record,
    render,
    rows,
    run,
    serve,
    signals,
    sweep,
    tune,
    window,
)
from steelviz.cli.arguments import Parser, nearest
from steelviz.cli.output import ExitStatus, PlainText, warn
from steelviz.cli.progress import showing_progress
from steelviz.sim.errors import InputError
from steelviz_solver.threads.count import VARIABLE, get_threads, using_threads

COMMANDS = {
    "list": listing,
    "run": run,
    "rows": rows,
    "signals": signals,
    "check": check,
    "sweep": sweep,
    "tune": tune,
    "export": export,
    "compare": compare,
    "render": render,
    "record": record,
    "attach": attach,
    "serve": serve,
}


def main() -> int:
    """Run as a program. Standard output is kept for the result, even from native code."""
    if sys.platform != "win32":
        signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # end quietly under `| head`
    out = os.dup(sys.stdout.fileno())
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
    encoding = sys.stdout.encoding if os.isatty(out) else "utf-8"  # CSV is that in every locale
    with os.fdopen(out, "w", encoding=encoding, errors="backslashreplace") as stream:
        return execute(sys.argv[1:], stream)


def execute(argv: Sequence[str], out: TextIO) -> int:
    """Run one command line, and write its result to `out`."""
    try:
        with redirect_stdout(out):  # for --help and --version
            arguments = _parse(argv)
        threads = getattr(arguments, "threads", None)
        with redirect_stdout(sys.stderr), showing_progress(), _threads(threads):
            return int(arguments.execute(arguments, cast(TextIO, PlainText(out))))
    except InputError as error:
        for note in getattr(error, "__notes__", ()):  # the traceback of a user's own code
            print(note, file=PlainText(sys.stderr))
        warn(str(error))
        return ExitStatus.BAD_INPUT
    except KeyboardInterrupt:
        return ExitStatus.INTERRUPTED


@contextmanager
def _threads(count: int | None) -> Iterator[None]:
    """Use so many threads, here and in the processes that the command starts."""
    if count is None:
        try:
            get_threads()
        except ValueError as error:
            raise InputError(str(error)) from None
        yield
        return
    before, os.environ[VARIABLE] = os.environ.get(VARIABLE, ""), str(count)
    try:
        with using_threads(count):
            yield
    finally:
        os.environ[VARIABLE] = before


def _parse(argv: Sequence[str]) -> argparse.Namespace:
    if argv and argv[0] in COMMANDS:
        command = COMMANDS[argv[0]]
        parser = Parser(prog=f"steelviz {argv[0]}", description=command.__doc__)
        argv = argv[1:]
    else:
        if argv and (hint := nearest(argv[0], COMMANDS, cutoff=0.7)) and argv[0].isalpha():
            raise InputError(f"there is no command {argv[0]!r}{hint}")
        command = window
        parser = Parser(prog="steelviz", description=window.__doc__, epilog=_overview())
        parser.add_argument("--version", action="version", version=version("steelviz"))
    command.add_arguments(parser)
    parser.set_defaults(execute=command.execute)
    return parser.read(argv)


def _overview() -> str:
    lines = (f"  steelviz {name:<8}{command.__doc__}" for name, command in COMMANDS.items())
    return "\n".join(["other commands, each with its own --help:", *lines])
