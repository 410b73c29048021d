"""Rows that the sweep leaves unsolved, and loops that stand open.

A residual r that stays is made up for by position correction, at an error of r·h/β. So both
faults are judged as lengths, against the size of the bodies.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from steelviz.analysis.findings.detection import (
    Detection,
    RecentTime,
    graded,
    place_of_row,
    within_bounds,
)
from steelviz.analysis.findings.finding import Figure, Severity, amount
from steelviz.analysis.findings.remedies import better_solve
from steelviz.analysis.findings.segment import Segment
from steelviz.analysis.findings.starts import MildStart
from steelviz.analysis.rows import KIND_NAMES
from steelviz.sim.data.transforms import Array
from steelviz.sim.measures.rows import measure_gaps, measure_scales
from steelviz_solver import RowKind
from steelviz_solver.kinds import EQUALITIES

_BAUMGARTE = 0.2  # the default, so that a change of the option does not move the bound
_UNSOLVED = 0.02  # of a body's size, or radians
_UNSOLVED_FOR = 0.25  # s; an impact leaves a residual for a few steps under any settings
_OPEN = 0.02  # of the longer body's length, or radians


class Convergence:
    def __init__(self) -> None:
        self._tallies = RecentTime(), RecentTime()  # over the bound, and over half of it
        # Of the window so far:
        self._drifts: list[Array] = []  # (steps, bodies + 1) for each segment
        self._lasting: list[Array] = []  # for each tally, the bodies for which it has run out
        self._onsets: dict[int, int] = {}  # by tally
        self._worst: dict[int, _UnsolvedRow] = {}  # by body

    def __call__(self, segment: Segment) -> Iterator[Detection]:
        drifts = segment.worst.residuals * (segment.dt / _BAUMGARTE)
        self._add(segment, drifts)
        badly, slightly = self._lasting
        is_bad, is_slight = np.count_nonzero(badly), np.count_nonzero(slightly)
        lasting = badly if is_bad else slightly
        table = np.concatenate(self._drifts).T.copy()
        table.sort()
        # The worst step tells of an impact. What a fifth of the steps exceed tells of the solve.
        below, share = divmod(0.8 * (segment.window_steps - 1), 1.0)
        low, high = table[:, int(below)], table[:, int(below) + (share > 0.0)]
        level = low + share * (high - low)
        judged = lasting if is_bad or is_slight else table[:, -1] > 0.0
        subject = int(np.where(judged, level, -1.0).argmax())
        rows, own = segment.worst.residual_rows[:, subject], drifts[:, subject]
        at = np.where(rows >= 0, own, -1.0).argmax()
        if rows[at] >= 0 and (subject not in self._worst or own[at] > self._worst[subject].drift):
            self._worst[subject] = _UnsolvedRow.of(segment, int(rows[at]), own[at])
        if not segment.ends_window or not self._worst:
            return
        if subject not in self._worst:  # its rows were gone before it became the worst
            subject = max(self._worst, key=lambda each: level[each])
        worst = self._worst[subject]
        residual = level[subject] * worst.scale * _BAUMGARTE / segment.dt
        figure = Figure("lasting residual", residual, worst.unit)
        if not (is_bad or is_slight):
            yield within_bounds("not-converged", figure, level[subject], worst.place["body"])
            return
        place: dict[str, Any] = worst.place | {"at": worst.step - segment.first}
        yield Detection(
            code="not-converged",
            severity=graded(is_bad, is_slight),
            score=float(level[subject]),
            figure=figure,
            text=f"The {KIND_NAMES[worst.kind].replace('_', ' ')} rows {worst.where} do not "
            f"converge: {segment.settings['iterations']} iterations leave a lasting residual of "
            f"{figure}, and {amount(worst.residual, worst.unit)} at the worst.",
            onset=self._onsets.get(0 if is_bad else 1, segment.window_first) - segment.first,
            bodies=np.flatnonzero(lasting),
            remedies=better_solve(segment, worst.kind),
            **place,
        )

    def _add(self, segment: Segment, drifts: Array) -> None:
        if segment.opens_window:
            self._drifts, self._onsets, self._worst = [], {}, {}
            self._lasting = [np.zeros(drifts.shape[1], np.bool_) for _ in self._tallies]
        self._drifts.append(drifts)
        run_out = [
            tally(drifts > bound, segment.dt, _UNSOLVED_FOR)
            for tally, bound in zip(self._tallies, (_UNSOLVED, _UNSOLVED / 2.0), strict=True)
        ]
        for tally, lasting in enumerate(run_out):
            if np.count_nonzero(lasting):
                self._lasting[tally] |= lasting.any(axis=0)
                self._onsets.setdefault(tally, segment.first + self._tallies[1].onset(lasting))


class _UnsolvedRow(NamedTuple):
    """The facts about a row that a finding needs after its segment is gone."""

    drift: float
    step: int
    kind: int
    where: str
    residual: float
    unit: str
    scale: float
    place: dict[str, Any]

    @classmethod
    def of(cls, segment: Segment, row: int, drift: float) -> "_UnsolvedRow":
        rows, facts = segment.rows, segment.facts
        where = f"between {facts.pair_name(rows.bodies[row])}"
        if (tendon := int(rows.tendon(row))) >= 0 or rows.joint[row] >= 0:
            where = f"of {facts.owner_name(rows.joint[row], tendon)}"
        return cls(
            drift=drift,
            step=segment.first + rows.step_of(row),
            kind=int(rows.kind[row]),
            where=where,
            residual=float(rows.residual[row]),
            unit="rad/s" if rows.angular[row] else "m/s",
            scale=float(_scale(segment, np.array([row]))[0]),
            place=place_of_row(segment, rows, row),
        )


class OpenLoops:
    def __init__(self) -> None:
        self._settling = MildStart()

    def __call__(self, segment: Segment) -> Iterator[Detection]:
        return _open_loops(segment, self._settling(segment))


def _open_loops(segment: Segment, settling: Array | None) -> Iterator[Detection]:
    rows, facts = segment.rows, segment.facts
    kinds = [kind for kind in sorted(EQUALITIES) if segment.worst.kinds[kind]]
    if not kinds:
        return
    ties = np.flatnonzero(EQUALITIES.mask(rows.kind) & ~rows.soft)  # a spring is meant to stretch
    if settling is not None:
        ties = ties[~settling[rows.at[ties, None], rows.bodies[ties]].any(axis=1)]
    gap = np.empty(len(ties))
    measure_gaps(rows.packed, ties, gap)
    share = gap / _scale(segment, ties)
    for kind in kinds:
        own = np.where(rows.kind[ties] == kind, share, -1.0)
        if (most := own.max(initial=-1.0)) < 0.0:
            continue
        widest = np.flatnonzero(~(own < most))[::-1]
        worst = int(widest[np.abs(rows.error[ties[widest]]).argmax()])
        row, wide = int(ties[worst]), ties[own > _OPEN]
        figure = Figure("gap", 1000.0 * gap[worst], "mm")
        if rows.angular[row]:
            figure = Figure("gap", np.degrees(gap[worst]), "°")
        code = "loop-open" if kind == RowKind.CLOSURE else "mimic-apart"
        if not len(wide):
            yield within_bounds(code, figure, float(share[worst]), int(rows.bodies[row, 0]))
            continue
        joint = facts.owner_name(rows.joint[row], int(rows.tendon(row)))
        closure = (
            f"The loop that {joint} closes stands open by {figure}, "
            f"between {facts.pair_name(rows.bodies[row])}."
        )
        follower = f"mimic {joint}" if kind == RowKind.MIMIC else joint
        coupling = f"The {follower} is {figure} from where its leader puts it."
        yield Detection(
            code=code,
            severity=Severity.WARNING,
            score=float(share[worst]),
            figure=figure,
            text=closure if kind == RowKind.CLOSURE else coupling,
            onset=rows.step_of(min(wide[0], row)),
            bodies=np.unique(rows.bodies[wide, 0]),
            remedies=better_solve(segment, kind),
            **place_of_row(segment, rows, row),
        )


def _scale(segment: Segment, which: Array) -> Array:
    """What a row's error is measured against, in m or rad."""
    scales = np.empty(len(which))
    measure_scales(segment.rows.packed, segment.packed_model.bodies, which, scales)
    return scales
