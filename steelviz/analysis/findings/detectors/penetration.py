"""Bodies that overlap, from the start or by sinking into each other."""

from collections.abc import Iterator

import numpy as np

from steelviz.analysis.findings.finding import Figure, amount
from steelviz.analysis.findings.remedies import better_solve, defaults_of, round_up
from steelviz.analysis.findings.sighting import (
    Detection,
    RecentTime,
    place_of_row,
    subjects,
    warning_if,
)
from steelviz.analysis.findings.stretch import Segment, SegmentRows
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

    def __call__(self, stretch: Segment) -> Iterator[Detection]:
        anatomy = stretch.anatomy
        tables = [(rows, *_depths(stretch, rows)) for rows in (stretch.rows, stretch.dropped)]
        shares = np.maximum(
            *(
                stretch.greatest(rows.at, body, share, anatomy.body_count)
                for rows, body, share in tables
            )
        )
        lasting = self._tally(shares > _DEEP, stretch.dt) >= _DEEP_FOR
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
                text=f"{anatomy.pair_name(rows.bodies[row])} sink {figure} into each other, a "
                f"penetration of {amount(100.0 * share[row], '%')} of the smaller one's size.",
                onset=self._tally.onset(deep),
                bodies=subjects(deep),
                remedies=[
                    *defaults_of(stretch, "contact_gap_gate"),
                    *_wider_gaps(stretch, rows, row),
                    *better_solve(stretch, RowKind.CONTACT),
                ],
                **place_of_row(stretch, rows, row),
            )


def overlap_at_start(stretch: Segment) -> Iterator[Detection]:
    """At step 0, and wherever a write puts a dynamic body."""
    if not stretch.placed.any():
        return
    rows, anatomy = stretch.rows, stretch.anatomy
    body, share = _depths(stretch, rows)
    share = share * stretch.placed[rows.at[:, None], rows.bodies].any(axis=1)
    if not share.any():
        return
    row, deep = int(share.argmax()), np.flatnonzero(share > _DEEP)
    figure = Figure("overlap", -1000.0 * float(rows.error[row]), "mm")
    when = "at the start" if stretch.is_start and not rows.at[row] else "where a write has put them"
    push = -stretch.number("baumgarte") * rows.error[row] / stretch.dt
    yield Detection(
        code="start-overlap",
        severity=warning_if(len(deep)),
        score=float(share[row]),
        figure=figure,
        text=f"{anatomy.pair_name(rows.bodies[row])} overlap by {figure} {when}. Position "
        f"correction parts them at up to {amount(push, 'm/s')}.",
        onset=int(rows.at[deep].min(initial=rows.at[row])),
        bodies=np.unique(body[deep]),
        remedies=[*_filters(stretch, deep), *_lifts(stretch)] if len(deep) else [],
        **place_of_row(stretch, rows, row),
    )


def _depths(stretch: Segment, rows: SegmentRows) -> tuple[Array, Array]:
    """For each row, the body that is in too deep, and the depth as a share of a body's size."""
    anatomy = stretch.anatomy
    depth = np.where(rows.kind == RowKind.CONTACT, -rows.error, 0.0).clip(min=0.0)
    return anatomy.mover(rows.bodies), depth / anatomy.pair_size(rows.bodies)


def _wider_gaps(stretch: Segment, rows: SegmentRows, row: int) -> list[Settings]:
    """For an impact that came faster than its contact was seen."""
    speed = np.abs(stretch.given["body_qd"][: rows.at[row] + 1, :, :3]).max()
    travel = float(speed) * stretch.dt
    gaps = stretch.model["shape_gap"][stretch.anatomy.collides]
    return [{"shape:*:gap": round_up(travel)}] if travel > 2.0 * gaps.min() else []


def _filters(stretch: Segment, deep: Array) -> list[Settings]:
    """Links of one mechanism that overlap as they were built are not meant to collide."""
    anatomy, pairs = stretch.anatomy, np.unique(stretch.rows.bodies[deep], axis=0)
    bolted = (pairs < 0).any(axis=1) & ~anatomy.floats[pairs].any(axis=1)
    own = bolted | (anatomy.tree[pairs[:, 0]] == anatomy.tree[pairs[:, 1]])
    labels = (*anatomy.bodies.label, "world")
    filters = {f"collide:{labels[a]}:{labels[b]}": False for a, b in pairs[own]}
    return [filters] if filters else []


def _lifts(stretch: Segment) -> list[Settings]:
    """Start each floating tree clear of what it overlaps. The lower of two stays where it is."""
    rows, anatomy = stretch.rows, stretch.anatomy
    if not stretch.is_start:
        return []
    contacts = np.flatnonzero((rows.at == 0) & (rows.kind == RowKind.CONTACT))
    pairs, normal = rows.bodies[contacts], rows.direction[contacts].astype(np.float64)
    upper = (normal[:, anatomy.geometry.up_axis] < 0.0).astype(int)
    upper = np.where(anatomy.floats[pairs].all(axis=1), upper, anatomy.floats[pairs[:, 1]])
    moved, fixed = (anatomy.tree[pairs[np.arange(len(pairs)), side]] for side in (upper, 1 - upper))
    normal[upper == 1] *= -1.0
    movable = anatomy.floats[pairs].any(axis=1) & (moved != fixed)
    shift = np.zeros((len(anatomy.tree), 3))
    for _ in range(4 * len(np.unique(moved))):  # a pile parts from the bottom up
        gap = rows.error[contacts] + ((shift[moved] - shift[fixed]) * normal).sum(axis=1)
        worst = int(np.argmin(np.where(movable, gap, 0.0)))
        if not movable[worst] or gap[worst] > -_CLEARANCE:
            break
        shift[moved[worst]] += (_CLEARANCE - gap[worst]) * normal[worst]
    starts = {
        f"body:{anatomy.bodies.label[root]}:start_{'xyz'[axis]}": round(
            float(stretch.given["body_q"][0, root, axis] + shift[anatomy.tree[root], axis]), 5
        )
        for root in np.flatnonzero(anatomy.floats & (anatomy.parent < 0))
        for axis in np.flatnonzero(np.abs(shift[anatomy.tree[root]]) > _CLEARANCE / 10.0)
    }
    return [starts] if starts else []
