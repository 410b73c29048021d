"""What a viewer learns from a folder, as plain data, and the words for it."""

from collections.abc import Mapping
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path

from steelviz.formats.jobs.status import END, NO_FAULTS, Fault, SaveAnswer
from steelviz.sim.data.world_table import WorldTable

_IDLE = 5.0  # s with no step, from which that is said


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


class JobState(StrEnum):
    RUNNING = "running"
    ENDED = "ended"
    DIED = "died"


@dataclass(frozen=True)
class RecordedSolver:
    name: str  # of its folder, from the job's
    folder: Path
    script: str
    host: str
    pid: int
    engine: str
    device: str
    state: JobState
    ending: str  # one line; empty while it runs
    steps: int
    rate: float  # steps in a second of the clock
    idle: float  # s since its last step
    worlds: int
    seconds: float  # that a ring holds
    notes: tuple[str, ...]

    @property
    def progress(self) -> str:
        if self.state is not JobState.RUNNING:
            return f"{self.state} after {counted(self.steps, 'step')}"
        if self.idle > _IDLE:
            return f"running, at step {self.steps:,} for {self.idle:,.0f} s now"
        pace = f", {self.rate:,.0f} a second" if self.rate >= 1.0 else ""
        return f"running, {counted(self.steps, 'step')}{pace}"


@dataclass(frozen=True)
class IncidentFile:
    path: Path
    solver: str  # the name of the folder that it is in
    fault: Fault
    world: int
    step: int
    reason: str


@dataclass(frozen=True)
class FaultGroup:
    fault: Fault
    count: int  # of incidents, with a file or not
    worlds: int
    first_step: int
    last_step: int
    files: tuple[IncidentFile, ...]

    @property
    def title(self) -> str:
        cause, through, body = self.fault
        where = f" at {body}" if body else ""
        if cause == "nan":
            return f"NaN came in through {through}{where}" if through else f"Blew up to NaN{where}"
        if cause in NO_FAULTS:
            return f"Saved {NO_FAULTS[cause]}"
        return "Rows or contacts were dropped" if cause == "overflow" else f"Breakpoint {cause}"

    @property
    def extent(self) -> str:
        first, last = self.first_step, self.last_step
        steps = f"step {first:,}" if first == last else f"steps {first:,} to {last:,}"
        if self.fault.cause == END:
            return f"{counted(self.worlds, 'world')} with the most trouble, {steps}"
        times = "once" if self.count == 1 else f"{self.count:,} times"
        return f"{times} in {counted(self.worlds, 'world')}, {steps}"


@dataclass(frozen=True, eq=False)
class JobNews:
    solvers: tuple[RecordedSolver, ...]  # those that run come first, and then the newest
    chosen: RecordedSolver | None  # the one whose worlds are in the table
    table: WorldTable | None
    answers: Mapping[str, SaveAnswer]  # that one's, by the request's name
    groups: tuple[FaultGroup, ...]  # of all solvers, the gravest first
    unexamined: Mapping[str, int]  # by cause, the incidents that were only counted
    unreadable: tuple[str, ...]  # a line for each such file

    @property
    def faults(self) -> tuple[FaultGroup, ...]:
        return tuple(group for group in self.groups if group.fault.cause not in NO_FAULTS)

    @property
    def summary(self) -> str:
        more = sum(self.unexamined.values())
        if not (count := sum(group.count for group in self.faults) + more):
            return "No incidents"
        rest = f"; {more:,} of them were only counted" if more else ""
        return f"{counted(count, 'incident')}, {counted(len(self.faults), 'fault')}{rest}"
