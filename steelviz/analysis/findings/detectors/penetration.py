"""Bodies that overlap, from the start or by sinking into each other."""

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
from steelviz.sim.data.transforms import Array
from steelviz.sim.settings.options import Settings
from steelviz_solver import RowKind

_DEEP = 0.05  # of the smaller body's size
_DEEP_FOR = 0.1  # s; position correction takes out an impact's overlap sooner
_FAR_TOO_DEEP = 0.25  # for a single step
_CLEARANCE = 1e-4  # m


class Penetration:
    def __init__(self) -> None:
        self._tally = RecentTime()

    def __call__(self, segment: Segment) -> Iterator[Detection]:
        facts = segment.facts
        tables = [(rows, *_depths(segment, rows)) for rows in (segment.rows, segment.dropped)]
        shares = np.maximum(
            *(
                segment.greatest(rows.at, body, share, facts.body_count)
                for rows, body, share in tables
            )
        )
        lasting = self._tally(shares > _DEEP, segment.dt) >= _DEEP_FOR
        deep = lasting | (shares > _FAR_TOO_DEEP)
        for rows, body, share in tables:
            counts = deep[rows.at, body] & (share > _DEEP)
            if not share.any():
                continue
            row = int(np.argmax(share * counts if counts.any() else share))
            figure = Figure("depth", -1000.0 * float(rows.error[row]), "mm")
            yield Detection(
                code="penetration",
                severity=warning_if(counts.any()),
                score=float(share[row]),
                figure=figure,
                text=f"{facts.pair_name(rows.bodies[row])} sink {figure} into each other, a "
                f"penetration of {amount(100.0 * share[row], '%')} of the smaller one's size.",
                onset=self._tally.onset(deep),
                bodies=subjects(deep),
                remedies=[
                    *defaults_of(segment, "contact_gap_gate"),
                    *_wider_gaps(segment, rows, row),
                    *better_solve(segment, RowKind.CONTACT),
                ],
                **place_of_row(segment, rows, row),
            )


def overlap_at_start(segment: Segment) -> Iterator[Detection]:
    """At step 0, and wherever a write puts a dynamic body."""
    if not segment.placed.any():
        return
    rows, facts = segment.rows, segment.facts
    body, share = _depths(segment, rows)
    share = share * segment.placed[rows.at[:, None], rows.bodies].any(axis=1)
    if not share.any():
        return
    row, deep = int(share.argmax()), np.flatnonzero(share > _DEEP)
    figure = Figure("overlap", -1000.0 * float(rows.error[row]), "mm")
    when = "at the start" if segment.is_start and not rows.at[row] else "where a write has put them"
    push = -segment.number("baumgarte") * rows.error[row] / segment.dt
    yield Detection(
        code="start-overlap",
        severity=warning_if(len(deep)),
        score=float(share[row]),
        figure=figure,
        text=f"{facts.pair_name(rows.bodies[row])} overlap by {figure} {when}. Position "
        f"correction parts them at up to {amount(push, 'm/s')}.",
        onset=int(rows.at[deep].min(initial=rows.at[row])),
        bodies=np.unique(body[deep]),
        remedies=[*_filters(segment, deep), *_lifts(segment)] if len(deep) else [],
        **place_of_row(segment, rows, row),
    )


def _depths(segment: Segment, rows: SegmentRows) -> tuple[Array, Array]:
    """For each row, the body that is in too deep, and the depth as a share of a body's size."""
    facts = segment.facts
    depth = np.where(rows.kind == RowKind.CONTACT, -rows.error, 0.0).clip(min=0.0)
    return facts.mover(rows.bodies), depth / facts.pair_size(rows.bodies)


def _wider_gaps(segment: Segment, rows: SegmentRows, row: int) -> list[Settings]:
    """For an impact that came faster than its contact was seen."""
    speed = np.abs(segment.given["body_qd"][: rows.at[row] + 1, :, :3]).max()
    travel = float(speed) * segment.dt
    gaps = segment.model["shape_gap"][segment.facts.collides]
    return [{"shape:*:gap": round_up(travel)}] if travel > 2.0 * gaps.min() else []


def _filters(segment: Segment, deep: Array) -> list[Settings]:
    """Links of one mechanism that overlap as they were built are not meant to collide."""
    facts, pairs = segment.facts, np.unique(segment.rows.bodies[deep], axis=0)
    bolted = (pairs < 0).any(axis=1) & ~facts.floats[pairs].any(axis=1)
    own = bolted | (facts.tree[pairs[:, 0]] == facts.tree[pairs[:, 1]])
    labels = (*facts.bodies.label, "world")
    filters = {f"collide:{labels[a]}:{labels[b]}": False for a, b in pairs[own]}
    return [filters] if filters else []


def _lifts(segment: Segment) -> list[Settings]:
    """Start each floating tree clear of what it overlaps. The lower of two stays where it is."""
    rows, facts = segment.rows, segment.facts
    if not segment.is_start:
        return []
    contacts = np.flatnonzero((rows.at == 0) & (rows.kind == RowKind.CONTACT))
    pairs, normal = rows.bodies[contacts], rows.direction[contacts].astype(np.float64)
    upper = (normal[:, facts.geometry.up_axis] < 0.0).astype(int)
    upper = np.where(facts.floats[pairs].all(axis=1), upper, facts.floats[pairs[:, 1]])
    moved, fixed = (facts.tree[pairs[np.arange(len(pairs)), side]] for side in (upper, 1 - upper))
    normal[upper == 1] *= -1.0
    movable = facts.floats[pairs].any(axis=1) & (moved != fixed)
    shift = np.zeros((len(facts.tree), 3))
    for _ in range(4 * len(np.unique(moved))):  # a pile parts from the bottom up
        gap = rows.error[contacts] + ((shift[moved] - shift[fixed]) * normal).sum(axis=1)
        worst = int(np.argmin(np.where(movable, gap, 0.0)))
        if not movable[worst] or gap[worst] > -_CLEARANCE:
            break
        shift[moved[worst]] += (_CLEARANCE - gap[worst]) * normal[worst]
    starts = {
        f"body:{facts.bodies.label[root]}:start_{'xyz'[axis]}": round(
            float(segment.given["body_q"][0, root, axis] + shift[facts.tree[root], axis]), 5
        )
        for root in np.flatnonzero(facts.floats & (facts.parent < 0))
        for axis in np.flatnonzero(np.abs(shift[facts.tree[root]]) > _CLEARANCE / 10.0)
    }
    return [starts] if starts else []
