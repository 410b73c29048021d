"""Bodies that sink into each other."""

from collections.abc import Iterator

import numpy as np

from steelviz.analysis.findings.detection import (
    Detection,
    RecentTime,
    place_of_row,
    subjects,
    within_bounds,
    worst_row,
)
from steelviz.analysis.findings.finding import Figure, Severity, amount
from steelviz.analysis.findings.remedies import better_solve, defaults_of, round_up
from steelviz.analysis.findings.segment import Segment
from steelviz.analysis.findings.segment_rows import SegmentRows
from steelviz.analysis.findings.starts import DEEP, MildStart
from steelviz.sim.settings.options import Settings
from steelviz_solver import RowKind

_DEEP_FOR = 0.1  # s; position correction takes out an impact's overlap sooner
_FAR_TOO_DEEP = 0.25  # for a single step


class Penetration:
    def __init__(self) -> None:
        self._tally, self._settling = RecentTime(), MildStart()

    def __call__(self, segment: Segment) -> Iterator[Detection]:
        facts = segment.facts
        tables = [(segment.rows, segment.worst)]
        shares = segment.worst.depths.copy()
        if segment.drops_rows:
            tables.append((segment.dropped, segment.worst_of(segment.dropped)))
            shares = np.maximum(shares, tables[1][1].depths)
        if (settling := self._settling(segment)) is not None:
            shares[settling] = 0.0
        deep = self._tally(shares > DEEP, segment.dt, _DEEP_FOR) | (shares > _FAR_TOO_DEEP)
        for rows, worst in tables:
            counts = deep & (worst.depths > DEEP)
            is_deep = np.count_nonzero(counts)
            row, share = worst_row(
                worst.depths * counts if is_deep else worst.depths, worst.depth_rows
            )
            if not share:
                continue
            figure = Figure("depth", -1000.0 * float(rows.error[row]), "mm")
            if not is_deep:
                yield within_bounds(
                    "penetration", figure, share, int(facts.mover(rows.bodies[row]))
                )
                continue
            yield Detection(
                code="penetration",
                severity=Severity.WARNING,
                score=share,
                figure=figure,
                text=f"{facts.pair_name(rows.bodies[row])} sink {figure} into each other, a "
                f"penetration of {amount(100.0 * share, '%')} of the smaller one's size.",
                onset=self._tally.onset(deep),
                bodies=subjects(deep[:, :-1]),
                remedies=[
                    *defaults_of(segment, "contact_gap_gate"),
                    *_wider_gaps(segment, rows, row),
                    *better_solve(segment, RowKind.CONTACT),
                ],
                **place_of_row(segment, rows, row),
            )


def _wider_gaps(segment: Segment, rows: SegmentRows, row: int) -> list[Settings]:
    """Return a wider gap as a remedy, if an impact came faster than its contact was seen."""
    speed = np.abs(segment.given["body_qd"][: rows.step_of(row) + 1, :, :3]).max()
    travel = float(speed) * segment.dt
    gaps = segment.model["shape_gap"][segment.facts.collides]
    return [{"shape:*:gap": round_up(travel)}] if travel > 2.0 * gaps.min() else []
