"""The result of a detector for one segment, and the tools that detectors share."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from steelviz.analysis.findings.carried import Tally
from steelviz.analysis.findings.finding import Figure, Severity
from steelviz.analysis.findings.segment import Segment
from steelviz.analysis.findings.segment_rows import SegmentRows, StepRow
from steelviz.sim.data.transforms import Array
from steelviz.sim.measures.running import count_streaks
from steelviz.sim.settings.options import Settings


@dataclass(frozen=True, kw_only=True)
class Detection:
    """A fault at its worst within one segment. Its steps are counted from the segment's first.

    One with no severity is within bounds. It still gives the figure that a fix has brought about.
    """

    code: str
    severity: Severity | None
    score: float  # which of two detections is the worse
    figure: Figure
    text: str  # what and where; the steps are added to it
    at: int
    onset: int  # negative where it began in an earlier segment
    body: int | None = None
    joint: int | None = None
    row: StepRow | None = None
    bodies: Iterable[int] = ()  # all that it was seen on
    worlds: Iterable[int] = ()  # those that have it, besides the worlds of these bodies
    is_first_only: bool = False  # its detector has not looked on for other bodies that have it
    not_caused_by: Sequence[str] = ()  # the kinds of fault that its own rows rule out
    # The cheapest and least drastic first. A generator is run only for the worst so far.
    remedies: Iterable[Settings] = ()


class Detector(Protocol):
    def __call__(self, segment: Segment, /) -> Iterator[Detection]: ...


class WindowSum:
    """Sums a value for each subject over the steps of the present window."""

    def __init__(self) -> None:
        self._total: Array = np.zeros(0)

    def __call__(self, segment: Segment, values: Array) -> Array:
        """Add the (steps, subjects) values of a segment. Call it for each segment."""
        return self.add(segment, values.sum(axis=0))

    def add(self, segment: Segment, sums: Array) -> Array:
        """Do the same with values that are summed over the segment already."""
        self._total = sums if segment.opens_window else self._total + sums
        return self._total


class Streaks:
    """Counts for how many steps in a row a condition has held for each subject, across segments."""

    def __init__(self) -> None:
        self._carried: Array | None = None

    def __call__(self, holds: Array) -> Array:
        """Return the length of each streak at each step. Both arrays are (steps, subjects)."""
        streaks = np.zeros(holds.shape, np.int64)
        if not np.count_nonzero(holds):
            self._carried = None
            return streaks
        if self._carried is None:
            self._carried = np.zeros(holds.shape[1], np.int64)
        count_streaks(holds, self._carried, streaks)
        return streaks


class RecentTime:
    """Measures how long a condition has recently held for each subject, across segments.

    The time runs down at a quarter of the rate while the condition does not hold. So a fault that
    comes and goes adds up, and impacts that are far apart don't.
    """

    def __init__(self) -> None:
        self._tally, self._streaks = Tally(), Streaks()
        self._age: Array = np.zeros((0, 0), int)  # the steps since each tally stood at zero

    def __call__(self, holds: Array, dt: float, seconds: float) -> Array:
        """Return where it holds, and has done so for these seconds."""
        if not (np.count_nonzero(holds) or np.count_nonzero(self._age[-1:])):
            self._age = np.zeros(holds.shape, int)  # every tally stays at zero
            return holds
        tally = self._tally(np.where(holds, dt, -dt / 4.0))
        self._age = self._streaks(tally > 0.0)
        return np.asarray(holds & (tally >= seconds))

    def onset(self, lasting: Array) -> int:
        """Return the step, counted in the last segment, at which the first lasting one began."""
        at = first_step(lasting)
        return at + 1 - int(self._age[at].max(initial=1, where=lasting[at]))


def within_bounds(code: str, figure: Figure, score: float, body: int | None = None) -> Detection:
    """Return a detection of no fault, whose figure a fix can quote."""
    return Detection(
        code=code, severity=None, score=score, figure=figure, text="", at=0, onset=0, body=body
    )


def warning_if(condition: Any) -> Severity | None:
    return Severity.WARNING if condition else None


def graded(warning: Any, info: Any) -> Severity | None:
    return Severity.WARNING if warning else Severity.INFO if info else None


def peak(table: Array) -> tuple[int, int]:
    """The step and the subject of a table's greatest entry."""
    return divmod(int(table.argmax()), int(table.shape[1]))


def worst_row(table: Array, rows: Array) -> tuple[int, float]:
    """Return the first of the rows that have a table's greatest entry, and that entry."""
    greatest = table.flat[table.argmax()]
    return int(rows[table == greatest].min()), float(greatest)


def summed_by(group: Array, table: Array, groups: int) -> Array:
    """Add up the columns of a (steps, subjects) table that are in the same group."""
    cells = np.arange(len(table))[:, None] * groups + group
    sums = np.bincount(cells.ravel(), table.ravel(), len(table) * groups)
    return sums.astype(np.float64, copy=False).reshape(len(table), groups)


def first_step(holds: Array) -> int:
    """The first step at which a table holds for any subject, or 0."""
    return int(np.argmax(holds.any(axis=1)))


def subjects(holds: Array) -> Array:
    return np.flatnonzero(holds.any(axis=0))


def place_of_row(
    segment: Segment, table: SegmentRows, row: int, at_body: int | None = None
) -> dict[str, Any]:
    """The fields of a `Detection` that say where a row is. `at_body` overrides its body."""
    joint = int(table.joint[row])
    body = table.bodies[row, 0] if joint >= 0 else segment.facts.mover(table.bodies[row])
    return {
        "at": table.step_of(row),
        "body": int(body) if at_body is None else at_body,
        "joint": joint if joint >= 0 else None,
        "row": table.keep(row),
    }


def place_of_dof(segment: Segment, dof: int) -> dict[str, Any]:
    facts = segment.facts
    return {"body": int(facts.dof_body[dof]), "joint": int(facts.dof_joint[dof])}
