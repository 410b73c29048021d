"""Refuses an output that would destroy another output, or one of the user's sources."""

import os
from collections.abc import Iterable, Mapping
from itertools import combinations
from pathlib import Path

from steelviz.formats.files import AnyPath
from steelviz.sim.errors import InputError


def is_same_file(first: AnyPath, second: AnyPath) -> bool:
    """Tell whether two paths lead to one file, which need not exist. Links are followed."""
    try:
        return Path(first).samefile(second) and Path(first).is_file()  # /dev/null takes any number
    except (OSError, ValueError):
        return os.path.realpath(first) == os.path.realpath(second)


def check_distinct(outputs: Mapping[str, AnyPath]) -> None:
    """Refuse two outputs that go to one file. The keys are their options."""
    for (one, path), (other, same) in combinations(outputs.items(), 2):
        if is_same_file(path, same):
            raise InputError(f"{one} and {other} would both write {str(path)!r}")


def check_not_read(what: str, path: AnyPath, inputs: Iterable[AnyPath]) -> None:
    """Refuse an output over one of the files that a source is read from."""
    for read in inputs:
        if is_same_file(path, read):
            raise InputError(f"{what} would write over its own source, {str(read)!r}")
