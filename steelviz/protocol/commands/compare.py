"""Comparisons of two runs, which go on beside play."""

from collections.abc import Mapping
from dataclasses import dataclass

from steelviz.analysis.compare.results import Comparison
from steelviz.protocol.commands.base import Command


@dataclass(frozen=True)
class CompareRuns(Command[Comparison]):
    what = "Comparing"
    first: int
    second: int
    seconds: float | None  # None for the scene's own length
    names: Mapping[str, str]  # the second's labels, by the first's


@dataclass(frozen=True)
class CompareFile(Command[Comparison]):
    """Compare a file, as the first side, with a run whose engine and controls it gets."""

    what = "Comparing"
    run: int
    path: str
    controller: str | None
    seconds: float | None
    names: Mapping[str, str]
