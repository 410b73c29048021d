"""Run a script as it is, with a flight recorder round each of its solvers."""

import argparse
import os
import shutil
import sys
from pathlib import Path
from typing import TextIO

from steelviz.cli.arguments import Parser, whole_number
from steelviz.formats.jobs.settings import MIB, JobSettings
from steelviz.sim.errors import InputError

_STARTUP = Path(__file__).resolve().parents[1] / "flight" / "startup"
_DEFAULTS = JobSettings("")


def add_arguments(parser: Parser) -> None:
    parser.always_passes_on = True
    add = parser.add_argument
    add(
        "script",
        metavar="SCRIPT",
        help="a .py file, or a program that starts Python, such as torchrun; "
        "its own arguments follow --",
    )
    add("--to", metavar="FOLDER", required=True, help="gets a folder for each process")
    add(
        "--break",
        metavar="EXPR",
        dest="breakpoints",
        action="append",
        default=[],
        help="also save a world when this comes true, as in 'speed(torso) > 20'; repeatable",
    )
    add(
        "--keep",
        metavar="S",
        type=float,
        default=_DEFAULTS.seconds,
        help="the simulated time to keep ahead of an incident (default: %(default)g)",
    )
    add("--worlds", metavar="N", type=whole_number(1), help="record the first N (default: all)")
    for flag, metavar, least, default, text in (
        ("--files", "N", 0, _DEFAULTS.files, "the incidents to save of each fault"),
        ("--memory", "MIB", 1, _DEFAULTS.memory // MIB, "the device's memory for each solver"),
        ("--disk", "MIB", 1, _DEFAULTS.disk // MIB, "the most that FOLDER may hold"),
    ):
        words = f"{text} (default: {default})"
        add(flag, metavar=metavar, type=whole_number(least), default=default, help=words)


def execute(arguments: argparse.Namespace, out: TextIO) -> int:
    """Become the script's process, so that its signals and its exit status are its own."""
    from steelviz.analysis.breakpoint_forms import read_form

    command = [*_command(arguments.script), *arguments.script_arguments]
    if not 0.0 < arguments.keep <= 3600.0:
        raise InputError(f"--keep must be above 0 and at most 3600 s, not {arguments.keep:g}")
    for text in arguments.breakpoints:
        try:
            read_form(text.strip())
        except InputError as error:
            raise InputError(f"cannot break on {text!r}: {error}") from None
    settings = JobSettings(
        str(_made(Path(arguments.to))),
        Path(arguments.script).name,
        seconds=arguments.keep,
        breakpoints=arguments.breakpoints,
        worlds=arguments.worlds,
        files=arguments.files,
        memory=arguments.memory * MIB,
        disk=arguments.disk * MIB,
    )
    paths = os.pathsep.join(filter(None, [str(_STARTUP), os.environ.get("PYTHONPATH")]))
    environment = {**os.environ, **settings.as_environment(), "PYTHONPATH": paths}
    os.dup2(out.fileno(), 1)  # `main` has pointed it at standard error
    try:
        os.execve(command[0], command, environment)
    except OSError as error:
        raise InputError(f"cannot run {arguments.script!r}: {error.strerror}") from error


def _command(script: str) -> list[str]:
    from steelviz.formats.files import check_readable

    if script.lower().endswith(".py"):
        check_readable(script)
        return [sys.executable, script]
    if (program := shutil.which(script)) is None:
        raise InputError(f"{script!r} is neither a .py file nor a program that can be run")
    return [program]


def _made(folder: Path) -> Path:
    from steelviz.formats.files import check_writable
    from steelviz.formats.jobs.writing import PRIVATE

    try:
        folder.mkdir(PRIVATE, parents=True, exist_ok=True)
    except (OSError, ValueError) as error:
        cause = "it is a file" if isinstance(error, FileExistsError) else None
        cause = cause or getattr(error, "strerror", str(error))
        raise InputError(f"cannot write in {str(folder)!r}: {cause}") from error
    check_writable(folder / "status.json")
    return folder.resolve()
