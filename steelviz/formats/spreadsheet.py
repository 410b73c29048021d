"""Reads a table of numbers over time from a CSV file, as spreadsheets save them."""

import csv
import io
import math
import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from charset_normalizer import from_bytes
from numpy.typing import NDArray

from steelviz.formats.files import read_whole
from steelviz.sim.errors import InputError

MOST_BYTES = 64 * 2**20

_DELIMITERS = ",;\t|"
_MOST_TITLE_LINES = 50
_TIME = re.compile(r"(?i)(?:t|time|timestamp|seconds)(?:[ _]*[(\[]?(s|sec|seconds|ms)[)\]]?)?")
_GROUPED = re.compile(r"[+-]?[1-9]\d{0,2}([,.' ])\d{3}(?:\1\d{3})*")
_COMMENT = re.compile(r"#(?![^\s]*[!?]\s*$|N/?[AVB]\b|#+\s*$)")  # but not #DIV/0!, #N/A or ####
_TO_ASCII = str.maketrans({"−": "-", "\u00a0": " ", "\u202f": " "})


class TimeTable(NamedTuple):
    time: NDArray[np.float64]  # s, never falling
    columns: dict[str, NDArray[np.float64]]  # by their headings; NaN where a cell is empty


def read_time_table(path: Path) -> TimeTable:
    """Read a CSV file whose headings are the first line with a time column.

    Lines above are skipped.
    """
    decoded = from_bytes(read_whole(path, MOST_BYTES)).best()
    try:
        if decoded is None:
            raise InputError("it is not text; save it from the spreadsheet as CSV")
        return _parse(str(decoded))
    except (InputError, csv.Error) as error:
        raise InputError(f"{path.name}: {error}") from error


def _parse(text: str) -> TimeTable:
    lines = io.StringIO(text.removeprefix("\ufeff"), newline=None).readlines()
    first, delimiter = _find_headings(lines)
    lines[first] = lines[first].lstrip("# ")
    reader = csv.reader(lines[first:], delimiter=delimiter, skipinitialspace=True)
    headings = [cell.strip() for cell in next(reader)]
    rows = [
        (first + reader.line_num, [cell.translate(_TO_ASCII).strip() for cell in row])
        for row in reader
        if "".join(row).strip() and not _COMMENT.match(row[0])
    ]
    if not rows:
        raise InputError("it has headings, and no rows")
    has_commas = any(_has_decimal_comma(cell) for _, row in rows for cell in row)
    has_points = any(_has_decimal_point(cell) for _, row in rows for cell in row)
    decimal = "," if has_commas and not has_points else "." if has_points else ""
    table = np.full((len(rows), len(headings)), np.nan)
    for values, (line, row) in zip(table, rows, strict=True):
        for column, cell in enumerate(row):
            if cell and column >= len(headings):
                raise InputError(f"line {line} has more cells than there are headings")
            if cell:
                values[column] = _number(cell, decimal, f"line {line}, {headings[column]!r}")
    return _columns(headings, table, [line for line, _ in rows])


def _find_headings(lines: Sequence[str]) -> tuple[int, str]:
    for index, line in enumerate(lines[:_MOST_TITLE_LINES]):
        for delimiter in sorted(_DELIMITERS, key=line.count, reverse=True):
            bare = line.lstrip("# ")  # NumPy writes the headings as a comment
            cells = next(csv.reader([bare], delimiter=delimiter, skipinitialspace=True), [])
            named = [cell.strip() for cell in cells if cell.strip()]
            if len(named) > 1 and any(map(_TIME.fullmatch, named)):
                return index, delimiter
    raise InputError("it needs a line of headings, with 'time' and the joints or actuators")


def _has_decimal_comma(cell: str) -> bool:
    return "," in cell and cell.rfind(",") > cell.rfind(".") and not _GROUPED.fullmatch(cell)


def _has_decimal_point(cell: str) -> bool:
    return "." in cell and cell.rfind(".") > cell.rfind(",") and not _GROUPED.fullmatch(cell)


def _number(cell: str, decimal: str, where: str) -> float:
    """Parse a cell. `decimal` is the decimal mark that the file's other cells show, if any."""
    if not decimal and "," in cell:
        raise InputError(f"{where}: {cell!r} could be a fraction or thousands; write it with a '.'")
    whole, mark, fraction = cell.partition(decimal or ".")
    if grouped := _GROUPED.fullmatch(whole):
        whole = whole.replace(grouped[1], "")
    try:
        number = float(f"{whole}.{fraction}" if mark else whole)
    except ValueError:
        number = math.nan
    if not math.isfinite(number) or "_" in cell or (decimal == "," and "." in whole):
        raise InputError(f"{where}: {cell!r} is not a number")
    return number


def _columns(headings: list[str], table: NDArray[np.float64], lines: list[int]) -> TimeTable:
    clock, found = next((i, m) for i, m in enumerate(map(_TIME.fullmatch, headings)) if m)
    time = table[:, clock] / (1000.0 if (found[1] or "").lower() == "ms" else 1.0)
    if np.isnan(time).any():
        raise InputError(f"line {lines[np.isnan(time).argmax()]} has no time")
    if (falls := np.diff(time) < 0.0).any():
        raise InputError(
            f"line {lines[falls.argmax() + 1]} has an earlier time than the one before"
        )
    columns: dict[str, NDArray[np.float64]] = {}
    for index, (heading, values) in enumerate(zip(headings, table.T, strict=True)):
        # A spreadsheet's empty column, or the row numbers that pandas writes first.
        is_idle = not heading and (index < clock or np.isnan(values).all())
        if index == clock or is_idle:
            continue
        if not heading or heading in columns:
            problem = f"repeats the heading {heading!r}" if heading else "has no heading"
            raise InputError(f"column {index + 1} {problem}")
        columns[heading] = values
    return TimeTable(time, columns)
