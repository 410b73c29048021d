"""How commands speak: tables for people, JSON for programs, and an exit status."""

import json
import sys
from collections.abc import Sequence
from enum import IntEnum
from typing import Any, TextIO


class Status(IntEnum):
    OK = 0
    STOPPED = 1
    BAD_INPUT = 2
    INTERRUPTED = 130  # as a shell reports Ctrl-C


def warn(message: str) -> None:
    print(f"steelviz: {message}", file=sys.stderr)


def print_json(out: TextIO, document: Any) -> None:
    print(json.dumps(document, allow_nan=False), file=out)


def print_table(out: TextIO, lines: Sequence[Sequence[str]], align: str) -> None:
    """Print indented columns. `align` has a "<" or a ">" for each."""
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        cells = (f"{c:{a}{w}}" for c, a, w in zip(line, align, widths, strict=True))
        print(f"  {'  '.join(cells)}".rstrip(), file=out)


def figure(number: float | None) -> str:
    return "nan" if number is None else f"{number + 0.0:.5g}"  # adding 0.0 turns -0.0 into 0.0
