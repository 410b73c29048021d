"""Playing, seeking, forks and engines."""

from collections.abc import Mapping
from dataclasses import dataclass

from steelviz.protocol.commands.base import Command, Question
from steelviz.sim.data.time_range import TimeRange
from steelviz_solver import Value


@dataclass(frozen=True)
class Play(Command[None]):
    what = "Stepping"


@dataclass(frozen=True)
class Pause(Command[None]):
    what = "Pausing"


@dataclass(frozen=True)
class TogglePlay(Command[None]):
    what = "Stepping"
    branching: tuple[int, ...] = ()  # the runs that leave the future that they had


@dataclass(frozen=True)
class TakeSteps(Command[None]):
    what = "Stepping"
    run: int
    count: int


@dataclass(frozen=True)
class Reset(Command[None]):
    what = "Resetting"


@dataclass(frozen=True)
class SetSpeed(Command[None]):
    needs_source = False
    speed: float


@dataclass(frozen=True)
class ShiftSpeed(Command[None]):
    """Go so many entries up or down in `SPEEDS`."""

    needs_source = False
    notches: int


@dataclass(frozen=True)
class SetLoop(Command[None]):
    """Make play repeat a range, or with None go on."""

    what = "Setting the loop"
    times: TimeRange | None


@dataclass(frozen=True)
class Trace(Question[None]):
    """Trace this run, or none, while it plays. Paused and single steps are always traced."""

    needs_source = False
    run: int | None


@dataclass(frozen=True)
class Seek(Command[None]):
    """Pause where a run had taken so many steps. A burst of seeks costs one."""

    what = "Seeking"
    run: int
    step_count: int


@dataclass(frozen=True)
class StepBack(Command[None]):
    what = "Seeking"
    run: int
    count: int


@dataclass(frozen=True)
class PlayUpTo(Command[None]):
    """Take the steps that a run lacks up to this count, and pause if there were any."""

    what = "Seeking"
    run: int
    step_count: int


@dataclass(frozen=True)
class SwitchBranch(Command[None]):
    what = "Switching branches"
    run: int
    branch: int


@dataclass(frozen=True)
class ForkRun(Command[None]):
    what = "Forking"
    run: int
    step: int | None  # the one to take again; None for the one that is shown
    settings: Mapping[str, Value]
    engine: str | None
    with_pulls: bool = True  # it repeats those that the run got after that step


@dataclass(frozen=True)
class CloseFork(Command[None]):
    what = "Closing the fork"
    run: int


@dataclass(frozen=True)
class CompareForks(Question[None]):
    """Look for where each fork parts from its parent, in the next stretch of their steps."""

    what = "Comparing the fork"


@dataclass(frozen=True)
class SwitchEngine(Command[None]):
    what = "Switching the engine"
    engine: str


@dataclass(frozen=True)
class ForkAsTrial(Command[None]):
    """Fork from the start, and bring the fork up to the step that is shown."""

    what = "Forking"
    run: int
    settings: Mapping[str, Value]
