"""Breakpoints, checks, sweeps and tuning."""

from collections.abc import Mapping
from dataclasses import dataclass

from steelviz.analysis.trials import Sweep
from steelviz.analysis.tuning.results import Goal, TuningResult
from steelviz.protocol.answers import CheckResult
from steelviz.protocol.commands.base import Command, Question
from steelviz.sim.data.time_range import TimeRange


@dataclass(frozen=True)
class ReadBreakpoint(Command[str]):
    """The answer says why the run cannot have this breakpoint, and is empty if it can."""

    what = "Reading the breakpoint"
    run: int
    text: str


@dataclass(frozen=True)
class SetBreakpoints(Question[Mapping[str, str]]):
    """The answer says, by a breakpoint's text, why a watched run cannot have it."""

    what = "Setting the breakpoints"
    run: int | None  # None for all
    texts: tuple[str, ...]


@dataclass(frozen=True)
class CheckRun(Command[CheckResult]):
    """Check a fork of the run, beside play. The findings come first, and then each fix."""

    what = "Checking"
    run: int
    times: TimeRange | None = None  # the only ones to judge


@dataclass(frozen=True)
class RerunScript(Command[CheckResult]):
    """Run the script that was last checked again, with no change and then with each remedy."""

    what = "Running the script again"


@dataclass(frozen=True)
class ReadErrorNames(Question[tuple[str, ...]]):
    """The answer has all that a sweep can take as its error."""

    what = "Reading the metrics"
    run: int


@dataclass(frozen=True)
class SweepRun(Command[Sweep]):
    what = "Sweeping"
    run: int
    grid: str  # as typed; with none, it weighs more iterations against smaller steps
    error: str


@dataclass(frozen=True)
class TuneServos(Command[TuningResult]):
    """Test the servos on a copy of the run's present step, beside play."""

    what = "Tuning"
    run: int
    joint: str  # a pattern
    goal: Goal
