"""The output of commands: tables for people, JSON for programs, and an exit status."""

import io
import json
import sys
from collections.abc import Sequence
from enum import IntEnum
from typing import Any, TextIO

from steelviz.sim.errors import printable


class ExitStatus(IntEnum):
    OK = 0
    STOPPED = 1
    BAD_INPUT = 2
    INTERRUPTED = 130  # as a shell reports Ctrl-C


class PlainText(io.TextIOBase):
    """A stream that escapes the control characters which a user's names may hold."""

    def __init__(self, stream: TextIO) -> None:
        self._stream = stream

    def write(self, text: str) -> int:
        self._stream.write("\n".join(map(printable, text.split("\n"))))
        return len(text)

    def fileno(self) -> int:
        return self._stream.fileno()


def warn(message: str) -> None:
    print(f"steelviz: {printable(message)}", file=sys.stderr)


def print_json(out: TextIO, document: Any) -> None:
    print(json.dumps(document, allow_nan=False), file=out)


def print_table(out: TextIO, lines: Sequence[Sequence[str]], align: str) -> None:
    """Print indented columns. `align` has a "<" or a ">" for each."""
    lines = [list(map(printable, line)) for line in lines]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        cells = (f"{c:{a}{w}}" for c, a, w in zip(line, align, widths, strict=True))
        print(f"  {'  '.join(cells)}".rstrip(), file=out)


def figure(number: float | None) -> str:
    return "nan" if number is None else f"{number + 0.0:.5g}"  # adding 0.0 turns -0.0 into 0.0
