"""What the simulation answers to the panels' questions."""

from collections.abc import Sequence
from dataclasses import dataclass

from steelviz.analysis.findings import Finding
from steelviz.sim.data.geometry import Geometry
from steelviz.sim.data.time_range import TimeRange
from steelviz_solver import RowDetail, Rows


@dataclass(frozen=True, eq=False)
class Explanation:
    """One row in full."""

    geometry: Geometry
    rows: Rows  # of its world
    time: float  # s, at the end of their step
    index: int  # in `rows`
    detail: RowDetail
    partner: RowDetail | None  # the other row of its disk


@dataclass(frozen=True, eq=False)
class CheckResult:
    findings: Sequence[Finding]  # causes before their effects
    seconds: float  # where the check ended
    branch: int  # the one that was checked
    tried: bool  # whether the search for fixes is over
    can_rerun: bool = False  # the script has yet to be run again, to confirm a fix
    times: TimeRange | None = None  # the only ones that were judged

    def cause_of(self, finding: Finding) -> Finding | None:
        return next((other for other in self.findings if other.code == finding.cause), None)


@dataclass(frozen=True)
class Written:
    """A file has been written."""

    text: str  # says so to the user
    revisions: tuple[int, ...] = ()  # of the sandbox work that it holds
