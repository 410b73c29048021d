"""Expands a xacro into a URDF, in a child process that can be ended if it takes too long."""

import json
import subprocess
import sys
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from steelviz.sim.data import limits
from steelviz.sim.data.progress import report_progress
from steelviz.sources.robots.report import Kind, Notes
from steelviz.sources.robots.text import fault
from steelviz_solver.option import suggest

_POLL = 0.5  # s between two reports of progress, each a chance to cancel


@dataclass(frozen=True)
class Expansion:
    text: str
    files: list[Path]  # that were included
    arguments: dict[str, str]  # all that the file takes, each with its value
    notes: Notes


def expand(path: Path, words: Sequence[str] = ()) -> Expansion:
    """`words` are the file's arguments, each as NAME:=VALUE."""
    arguments = {}
    for word in words:
        name, sign, arguments[name] = word.partition(":=")
        if not (name and sign):
            raise fault(path, f"a xacro's argument is written NAME:=VALUE, not {word!r}")
    answer = _run(path, arguments)
    if "error" in answer:
        file = Path(answer["file"])
        is_own = file == path.absolute()
        cause = answer["error"] if is_own else f"{answer['error']} (included by {path.name})"
        raise fault(path if is_own else file, cause, answer["line"])
    for name in arguments.keys() - answer["arguments"].keys():
        taken = f"; it takes {', '.join(answer['arguments']) or 'none'}"
        raise fault(
            path, f"it has no argument {name!r}{suggest(name, answer['arguments']) or taken}"
        )
    notes = Notes()
    for warning in answer["warnings"]:
        notes.add(Kind.QUESTIONED, f"xacro warns: {warning}")
    text = "A package was not found, so the folder that holds this file stands for it."
    notes.add_if_any(Kind.GUESSED, text, answer["assumed"])
    return Expansion(answer["text"], list(map(Path, answer["files"])), answer["arguments"], notes)


def _run(path: Path, arguments: dict[str, str]) -> Any:
    command = [sys.executable, "-P", "-m", f"{__package__}.xacro_child"]
    command += [str(path.absolute()), json.dumps(arguments)]
    what, deadline = f"Expanding {path.name}", time.monotonic() + limits.XACRO_SECONDS
    silent = subprocess.DEVNULL
    with subprocess.Popen(command, stdin=silent, stdout=subprocess.PIPE, stderr=silent) as child:
        try:
            while time.monotonic() < deadline:
                with suppress(subprocess.TimeoutExpired):
                    output, _ = child.communicate(timeout=_POLL)
                    if child.returncode:
                        raise fault(path, f"xacro ended with the status {child.returncode}")
                    report_progress("Building", 0, 0)
                    return json.loads(output)
                report_progress(what, 0, 0)
        finally:
            child.kill()
    raise fault(path, f"its expansion is past the limit of {limits.XACRO_SECONDS} s")
