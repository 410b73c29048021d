"""Writes CSV that a spreadsheet reads as meant: text stays text, and a number has a point."""

import csv
import math
from collections.abc import Iterable
from typing import TextIO

_FORMULA_STARTS = ("=", "+", "-", "@")


def write_table(stream: TextIO, lines: Iterable[Iterable[object]]) -> None:
    """Write lines of cells. None becomes an empty cell, and so does a number that isn't finite."""
    csv.writer(stream, lineterminator="\n").writerows(map(_cell, line) for line in lines)


def _cell(value: object) -> object:
    if isinstance(value, float):
        return float(value) if math.isfinite(value) else None
    if not isinstance(value, str):
        return value
    # A spreadsheet would run "=1+1". A leading apostrophe makes it keep the text.
    is_formula = value.lstrip().startswith(_FORMULA_STARTS) or value.startswith(("\t", "\r"))
    # `csv` leaves a lone carriage return unquoted, and what follows it would begin a line.
    return "'" * is_formula + value.replace("\r\n", "\n").replace("\r", "\n")
