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
    warning_if,
)
from steelviz.analysis.findings.finding import Figure, amount
from steelviz.analysis.findings.remedies import better_solve
from steelviz.analysis.findings.segment import Segment
from steelviz.analysis.findings.starts import MildStart
from steelviz.analysis.rows import KIND_NAMES
from steelviz.sim.data.transforms import Array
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
        rows, facts = segment.rows, segment.facts
        unsolved = np.flatnonzero(rows.residual)
        body, drift = _drifts(segment, unsolved)
        self._add(segment, segment.greatest(rows.at[unsolved], body, drift, facts.body_count + 1))
        badly, slightly = self._lasting
        lasting, table = badly if badly.any() else slightly, np.concatenate(self._drifts)
        # The worst step tells of an impact. What a fifth of the steps exceed tells of the solve.
        level = np.quantile(table, 0.8, axis=0)
        judged = lasting if lasting.any() else table.any(axis=0)
        subject = int(np.argmax(np.where(judged, level, -1.0)))
        if not (drift[body == subject] > 0.0).any():  # then any row of it will do
            unsolved = np.arange(len(rows.at))
            body, drift = _drifts(segment, unsolved)
        if len(own := np.flatnonzero(body == subject)):
            most = own[drift[own].argmax()]
            if subject not in self._worst or drift[most] > self._worst[subject].drift:
                self._worst[subject] = _UnsolvedRow.of(segment, int(unsolved[most]), drift[most])
        if not segment.ends_window or not self._worst:
            return
        if subject not in self._worst:  # its rows were gone before it became the worst
            subject = max(self._worst, key=lambda each: level[each])
        worst = self._worst[subject]
        residual = level[subject] * worst.scale * _BAUMGARTE / segment.dt
        figure = Figure("lasting residual", residual, worst.unit)
        place: dict[str, Any] = worst.place | {"at": worst.step - segment.first}
        yield Detection(
            code="not-converged",
            severity=graded(badly.any(), slightly.any()),
            score=float(level[subject]),
            figure=figure,
            text=f"The {KIND_NAMES[worst.kind].replace('_', ' ')} rows {worst.where} do not "
            f"converge: {segment.settings['iterations']} iterations leave a lasting residual of "
            f"{figure}, and {amount(worst.residual, worst.unit)} at the worst.",
            onset=self._onsets.get(0 if badly.any() else 1, segment.window_first) - segment.first,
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
            tally(drifts > bound, segment.dt) >= _UNSOLVED_FOR
            for tally, bound in zip(self._tallies, (_UNSOLVED, _UNSOLVED / 2.0), strict=True)
        ]
        for tally, lasting in enumerate(run_out):
            self._lasting[tally] |= lasting.any(axis=0)
            if lasting.any():
                self._onsets.setdefault(tally, segment.first + self._tallies[1].onset(lasting))


def _drifts(segment: Segment, which: Array) -> tuple[Array, Array]:
    """Return the body of each of these rows, and the error that its residual keeps up."""
    rows, bodies = segment.rows, segment.rows.bodies.take(which, axis=0)
    body = np.where(rows.joint[which] >= 0, bodies[:, 0], segment.facts.mover(bodies))
    return body, rows.residual[which] * segment.dt / _BAUMGARTE / _scale(segment, which)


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
        if rows.joint[row] >= 0 or rows.tendon[row] >= 0:
            where = f"of {facts.owner_name(rows.joint[row], rows.tendon[row])}"
        return cls(
            drift=drift,
            step=segment.first + int(rows.at[row]),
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


def _open_loops(segment: Segment, settling: Array) -> Iterator[Detection]:
    rows, facts = segment.rows, segment.facts
    ties = rows.of_kind(*EQUALITIES)
    ties = ties[~rows.soft[ties]]  # a spring is meant to stretch
    ties = ties[~settling[rows.at[ties, None], rows.bodies[ties]].any(axis=1)]
    if not len(ties):
        return
    # The rows of one joint and step are the components of one gap, or of one angle.
    keys = np.column_stack([rows.at, np.maximum(rows.joint, rows.tendon), rows.kind, rows.angular])[
        ties
    ]
    group = np.ravel_multi_index(keys.T, keys.max(axis=0) + 1)
    group = np.unique(group, return_inverse=True)[1]
    error = rows.error[ties].astype(np.float64)
    gap = np.sqrt(np.bincount(group, error**2))[group]
    share = gap / _scale(segment, ties)
    for kind in np.unique(rows.kind[ties]):
        own = np.where(rows.kind[ties] == kind, share, -1.0)
        worst = int(np.lexsort((np.abs(error), own))[-1])
        row, wide = int(ties[worst]), ties[own > _OPEN]
        figure = Figure("gap", 1000.0 * gap[worst], "mm")
        if rows.angular[row]:
            figure = Figure("gap", np.degrees(gap[worst]), "°")
        joint = facts.owner_name(rows.joint[row], rows.tendon[row])
        closure = (
            f"The loop that {joint} closes stands open by {figure}, "
            f"between {facts.pair_name(rows.bodies[row])}."
        )
        follower = f"mimic {joint}" if kind == RowKind.MIMIC else joint
        coupling = f"The {follower} is {figure} from where its leader puts it."
        yield Detection(
            code="loop-open" if kind == RowKind.CLOSURE else "mimic-apart",
            severity=warning_if(len(wide)),
            score=float(share[worst]),
            figure=figure,
            text=closure if kind == RowKind.CLOSURE else coupling,
            onset=int(rows.at[wide].min(initial=rows.at[row])),
            bodies=np.unique(rows.bodies[wide, 0]),
            remedies=better_solve(segment, kind),
            **place_of_row(segment, rows, row),
        )


def _scale(segment: Segment, which: Array) -> Array:
    """What a row's error is measured against, in m or rad."""
    rows, facts = segment.rows, segment.facts
    bodies = rows.bodies.take(which, axis=0)
    of_joint = np.maximum(facts.length[bodies[:, 0]], facts.length[bodies[:, 1]])
    has_owner = np.maximum(rows.joint[which], rows.tendon[which]) >= 0
    linear = np.where(has_owner, of_joint, facts.pair_size(bodies))
    return np.where(rows.angular[which], 1.0, linear)
