"""Rows and contacts that did not fit in their buffers."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from steelviz.analysis.findings.detection import Detection, place_of_row
from steelviz.analysis.findings.finding import Figure, Severity
from steelviz.analysis.findings.segment import Segment
from steelviz.sim.data.transforms import Array
from steelviz_solver import RowKind

_CONTACT_BUFFER = "rigid_contact_max"
_HEADROOM = (1.5, 6.0)  # a run that keeps its rows can come to need more than one that lost them


class Capacity:
    def __init__(self) -> None:
        self._needed: dict[str, int] = {}  # the most so far, of each buffer that has overflowed

    def __call__(self, segment: Segment) -> Iterator[Detection]:
        usages = segment.usages
        if not (usages or segment.drops_rows):
            return
        excess = np.zeros((segment.count, max(map(len, usages.values()), default=0)), int)
        for at, own in usages.items():
            excess[at] = [usage.needed.max(initial=0) - usage.limit for usage in own]
        for at, buffer in np.argwhere(excess > 0).tolist():
            option, needed = usages[at][buffer].option, int(usages[at][buffer].needed.max())
            self._needed[option] = max(self._needed.get(option, 0), needed)
        remedies = [
            {option: math.ceil(room * needed) for option, needed in self._needed.items()}
            for room in _HEADROOM
        ]
        for buffer in np.flatnonzero((excess > 0).any(axis=0)).tolist():
            at = int(excess[:, buffer].argmax())
            usage, lost = usages[at][buffer], int(excess[at, buffer])
            what = "contacts" if usage.option == _CONTACT_BUFFER else "rows"
            text = (
                f"The buffer of {what} overflows: {usage.option} is {usage.limit} and "
                f"{usage.limit + lost} are needed, so {lost} {what} are dropped and do nothing."
            )
            place: dict[str, Any] = {"at": at}
            if what == "rows" and len(rows := np.flatnonzero(segment.dropped.at == at)):
                row = int(rows[segment.dropped.error[rows].argmin()])
                place = place_of_row(segment, segment.dropped, row)
                text += f" One is between {segment.facts.pair_name(segment.dropped.bodies[row])}."
            yield Detection(
                code=f"{what}-dropped",
                severity=Severity.WARNING,
                score=lost,
                figure=Figure(f"most {what} dropped in a step", lost),
                text=text,
                onset=int(np.argmax(excess[:, buffer] > 0)),
                worlds=np.flatnonzero(
                    np.max([u[buffer].needed for u in usages.values()], axis=0) > usage.limit
                )
                if what == "rows"
                else range(segment.facts.geometry.world_count),
                remedies=remedies,
                **place,
            )
        yield from _across_worlds(segment, fits=excess.max(axis=1, initial=0) <= 0)


def _across_worlds(segment: Segment, fits: Array) -> Iterator[Detection]:
    """Detect contacts that are dropped though there is room, because they join two worlds."""
    dropped = segment.dropped
    rows = np.flatnonzero(fits[dropped.at] & (dropped.kind == RowKind.CONTACT))
    if len(rows):
        counts = np.bincount(dropped.at[rows])
        row = int(rows[np.argmax(dropped.at[rows] == counts.argmax())])
        yield Detection(
            code="rows-dropped",
            severity=Severity.WARNING,
            score=counts.max(),
            figure=Figure("most rows dropped in a step", counts.max()),
            text=f"The contact between {segment.facts.pair_name(dropped.bodies[row])} is "
            "dropped, because it would join two worlds. Only a static or kinematic body of "
            "world -1 can touch every world.",
            onset=int(dropped.at[rows[0]]),
            **place_of_row(segment, dropped, row),
        )
