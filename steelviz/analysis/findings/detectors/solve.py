"""Rows that the sweep leaves unsolved, and loops that stand open.

A residual r that stays is made up for by position correction, at an error of r·h/β. So both
faults are judged as lengths, against the size of the bodies.
"""

from collections.abc import Iterator

import numpy as np

from steelviz.analysis.findings.detection import (
    Detection,
    RecentTime,
    graded,
    place_of_row,
    subjects,
    warning_if,
)
from steelviz.analysis.findings.finding import Figure, amount
from steelviz.analysis.findings.remedies import better_solve
from steelviz.analysis.findings.segment import Segment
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
        self._tallies = RecentTime(), RecentTime()

    def __call__(self, segment: Segment) -> Iterator[Detection]:
        rows, facts = segment.rows, segment.facts
        drift = rows.residual * segment.dt / _BAUMGARTE / _scale(segment, slice(None))
        body = np.where(rows.joint >= 0, rows.bodies[:, 0], facts.mover(rows.bodies))
        table = segment.greatest(rows.at, body, drift, facts.body_count + 1)
        badly, slightly = (
            tally(table > bound, segment.dt) >= _UNSOLVED_FOR
            for tally, bound in zip(self._tallies, (_UNSOLVED, _UNSOLVED / 2.0), strict=True)
        )
        if not len(drift):
            return
        lasting = badly if badly.any() else slightly
        # The worst step tells of an impact. What a fifth of the steps exceed tells of the solve.
        level = np.quantile(table, 0.8, axis=0)
        judged = lasting.any(axis=0) if lasting.any() else table.any(axis=0)
        subject = int(np.argmax(np.where(judged, level, -1.0)))
        row = int(np.argmax(drift * (body == subject)))
        unit = "rad/s" if rows.angular[row] else "m/s"
        scale = _scale(segment, slice(row, row + 1))[0]
        figure = Figure("lasting residual", level[subject] * scale * _BAUMGARTE / segment.dt, unit)
        where = f"between {facts.pair_name(rows.bodies[row])}"
        if rows.joint[row] >= 0:
            where = f"of {facts.joint_name(rows.joint[row])}"
        yield Detection(
            code="not-converged",
            severity=graded(badly.any(), slightly.any()),
            score=float(level[subject]),
            figure=figure,
            text=f"The {KIND_NAMES[rows.kind[row]].replace('_', ' ')} rows {where} do not "
            f"converge: {segment.settings['iterations']} iterations leave a lasting residual of "
            f"{figure}, and {amount(rows.residual[row], unit)} at the worst.",
            onset=self._tallies[1].onset(lasting),
            bodies=subjects(lasting),
            remedies=better_solve(segment, rows.kind[row]),
            **place_of_row(segment, rows, row),
        )


def open_loops(segment: Segment) -> Iterator[Detection]:
    rows, facts = segment.rows, segment.facts
    ties = rows.of_kind(*EQUALITIES)
    if not len(ties):
        return
    # The rows of one joint and step are the components of one gap, or of one angle.
    keys = np.column_stack([rows.at, rows.joint, rows.kind, rows.angular])[ties]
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
        joint = facts.joint_name(rows.joint[row])
        closure = (
            f"The loop that {joint} closes stands open by {figure}, "
            f"between {facts.pair_name(rows.bodies[row])}."
        )
        coupling = f"The {KIND_NAMES[kind]} {joint} is {figure} from where its leader puts it."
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


def _scale(segment: Segment, which: Array | slice) -> Array:
    """What a row's error is measured against, in m or rad."""
    rows, facts = segment.rows, segment.facts
    bodies = rows.bodies[which]
    of_joint = facts.length[bodies].max(axis=1)
    linear = np.where(rows.joint[which] >= 0, of_joint, facts.pair_size(bodies))
    return np.where(rows.angular[which], 1.0, linear)
