"""Bodies that sink into each other."""

from collections.abc import Iterator

import numpy as np

from steelviz.analysis.findings.detection import (
    Detection,
    RecentTime,
    place_of_row,
    subjects,
    warning_if,
)
from steelviz.analysis.findings.finding import Figure, amount
from steelviz.analysis.findings.remedies import better_solve, defaults_of, round_up
from steelviz.analysis.findings.segment import Segment, SegmentRows
from steelviz.analysis.findings.starts import DEEP, MildStart
from steelviz.sim.data.transforms import Array
from steelviz.sim.settings.options import Settings
from steelviz_solver import RowKind

_DEEP_FOR = 0.1  # s; position correction takes out an impact's overlap sooner
_FAR_TOO_DEEP = 0.25  # for a single step


class Penetration:
    def __init__(self) -> None:
        self._tally, self._settling = RecentTime(), MildStart()

    def __call__(self, segment: Segment) -> Iterator[Detection]:
        facts = segment.facts
        tables = [(rows, *_overlaps(segment, rows)) for rows in (segment.rows, segment.dropped)]
        shares = np.maximum(
            *(
                segment.greatest(rows.at[own], body, share, facts.body_count)
                for rows, own, body, share in tables
            )
        )
        shares[self._settling(segment)[:, :-1]] = 0.0
        lasting = self._tally(shares > DEEP, segment.dt) >= _DEEP_FOR
        deep = lasting | (shares > _FAR_TOO_DEEP)
        for rows, own, body, share in tables:
            if not share.any():
                continue
            counts = deep[rows.at[own], body] & (share > DEEP)
            worst = np.argmax(share * counts if counts.any() else share)
            row = int(own[worst])
            figure = Figure("depth", -1000.0 * float(rows.error[row]), "mm")
            yield Detection(
                code="penetration",
                severity=warning_if(counts.any()),
                score=float(share[worst]),
                figure=figure,
                text=f"{facts.pair_name(rows.bodies[row])} sink {figure} into each other, a "
                f"penetration of {amount(100.0 * share[worst], '%')} of the smaller one's size.",
                onset=self._tally.onset(deep),
                bodies=subjects(deep),
                remedies=[
                    *defaults_of(segment, "contact_gap_gate"),
                    *_wider_gaps(segment, rows, row),
                    *better_solve(segment, RowKind.CONTACT),
                ],
                **place_of_row(segment, rows, row),
            )


def _overlaps(segment: Segment, rows: SegmentRows) -> tuple[Array, Array, Array]:
    """Return the rigid contacts that overlap, the body of each, and its depth over its size."""
    own = np.flatnonzero((rows.kind == RowKind.CONTACT) & (rows.error < 0.0) & ~rows.soft)
    facts, bodies = segment.facts, rows.bodies.take(own, axis=0)
    return own, facts.mover(bodies), -rows.error[own] / facts.pair_size(bodies)


def _wider_gaps(segment: Segment, rows: SegmentRows, row: int) -> list[Settings]:
    """Return a wider gap as a remedy, if an impact came faster than its contact was seen."""
    speed = np.abs(segment.given["body_qd"][: rows.at[row] + 1, :, :3]).max()
    travel = float(speed) * segment.dt
    gaps = segment.model["shape_gap"][segment.facts.collides]
    return [{"shape:*:gap": round_up(travel)}] if travel > 2.0 * gaps.min() else []
