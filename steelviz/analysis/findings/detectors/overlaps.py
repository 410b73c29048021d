"""Bodies that start in each other, and are thrown apart or jam the joint between them."""

from collections.abc import Iterator

import numpy as np

from steelviz.analysis.findings.detection import Detection, graded, place_of_dof, place_of_row
from steelviz.analysis.findings.finding import Figure, Severity, amount
from steelviz.analysis.findings.levers import axis_inertias, row_efforts
from steelviz.analysis.findings.segment import Segment
from steelviz.analysis.findings.segment_rows import SegmentRows
from steelviz.analysis.findings.starts import DEEP, depths, starts_mildly, steps_of_push
from steelviz.sim.data.transforms import Array, dot
from steelviz.sim.data.world_labels import copies_of
from steelviz.sim.settings.options import Settings
from steelviz_solver import RowKind

_CLEARANCE = 1e-4  # m
_KICKS_FROM = 0.01  # of the smaller body's size
_JAMS_FROM = 0.0005
_SPEED = 0.25  # rad/s or lengths in a second, that a kick gives a joint or a jam takes from it
_STAYS_FOR = 0.1  # s; position correction takes out any overlap that it can in less
_THROWS = 9.81  # m/s²; a soft contact that parts its bodies more slowly only bears them
_MOST_LIFTED = 256  # trees; nobody would type a fix with more settings


def overlap_at_start(segment: Segment) -> Iterator[Detection]:
    """Detect overlaps at step 0, and wherever a write has put a dynamic body."""
    if segment.is_undisturbed or not segment.placed.any():
        return
    last = int(np.flatnonzero(segment.placed.any(axis=1))[-1])
    rows, facts = segment.rows.until(last + 1), segment.facts
    body, share = depths(segment, rows)
    share = share * segment.placed[rows.at[:, None], rows.bodies].any(axis=1)
    if not share.any():
        return
    kicked = _kicked_dofs(segment, rows, share)
    parting, soft = np.full(len(share), np.inf), np.flatnonzero(rows.soft & (share > 0.0))
    parting[soft] = dot(segment.relative_velocity(soft), rows.direction[soft]) / segment.dt
    faulty = ((share > DEEP) & (parting > _THROWS)) | (kicked >= 0)
    serious = faulty & ~(starts_mildly(segment)[body] & (rows.at == 0) & (kicked < 0))
    row, deep = int(np.lexsort((share, faulty, serious))[-1]), np.flatnonzero(faulty)
    figure = Figure("overlap", -1000.0 * float(rows.error[row]), "mm")
    when = "at the start" if segment.is_start and not rows.at[row] else "where a write has put them"
    push = amount(-segment.number("baumgarte") * rows.error[row] / segment.dt, "m/s")
    cause = f"Position correction parts them at up to {push}"
    if rows.soft[row]:
        cause = f"Their soft contact parts them with {amount(max(parting[row], 0.0), 'm/s²')}"
    elif not segment.is_steel:
        cause = "Their soft contact springs them apart"
    kick = f", which kicks {facts.dof_name(kicked[row])}" if kicked[row] >= 0 else ""
    yield Detection(
        code="start-overlap",
        severity=graded(serious.any(), len(deep)),
        score=float(share[row]),
        figure=figure,
        text=f"{facts.pair_name(rows.bodies[row])} overlap by {figure} {when}. {cause}{kick}.",
        onset=int(rows.at[deep].min(initial=rows.at[row])),
        bodies=np.unique(body[deep]),
        remedies=[_filters(segment, rows.bodies[deep]), *_lifts(segment)] if len(deep) else [],
        **place_of_row(segment, rows, row),
    )


def _kicked_dofs(segment: Segment, rows: SegmentRows, share: Array) -> Array:
    """For each row that parts two links of one tree, the DOF that it sets going the most, or -1."""
    facts = segment.facts
    kicked = np.full(len(share), -1)
    trees = facts.tree[rows.bodies]
    own = np.flatnonzero((rows.at == 0) & (share > _KICKS_FROM) & (trees[:, 0] == trees[:, 1]))
    if len(own) and segment.is_start:
        row, axis, impulse = row_efforts(segment, own)
        dof = facts.axes[axis]
        gained = (segment.solved["joint_qd"] - segment.given["joint_qd"])[0, dof]
        gained = gained * steps_of_push(segment, rows.soft[row])
        speed = gained * np.sign(impulse) / facts.dof_scale(dof)
        order = np.argsort(speed)
        order = order[speed[order] > _SPEED]
        kicked[row[order]] = dof[order]
    return kicked


class JammedJoints:
    """Detects links that start inside each other, where no joint can part them.

    The solver pushes on them ever harder, and the friction of that push brakes the joint.
    """

    def __init__(self) -> None:
        self._pairs = np.zeros(0, int)  # each as one number, in order
        self._depths = np.zeros(0)  # m, at the start
        self._braked: Array | float = 0.0  # N·s or N·m·s, on each axis

    def __call__(self, segment: Segment) -> Iterator[Detection]:
        if not (segment.is_start or len(self._pairs)):
            return
        facts, rows = segment.facts, segment.rows
        if segment.is_start:
            first = rows.until(1)
            own = (depths(segment, first)[1] > _JAMS_FROM) & facts.are_one_mechanism(first.bodies)
            self._pairs, pair = np.unique(facts.pair_codes(first.bodies[own]), return_inverse=True)
            self._depths = segment.greatest(0 * pair, pair, -first.error[own], len(self._pairs))[0]
            if not len(self._pairs):
                return
        code = facts.pair_codes(rows.bodies)
        normal = np.flatnonzero(np.isin(code, self._pairs) & (rows.kind == RowKind.CONTACT))
        pair = np.searchsorted(self._pairs, code[normal])
        depth = segment.greatest(rows.at[normal], pair, -rows.error[normal], len(self._pairs))
        stays = (depth > self._depths / 2.0).mean(axis=0) > 0.5
        if segment.times[-1] >= _STAYS_FOR:
            stays &= (depth[-8:] > self._depths / 2.0).any(axis=0)
        self._pairs, self._depths = self._pairs[stays], self._depths[stays]
        if not len(self._pairs):
            return

        rubs = np.flatnonzero(np.isin(code, self._pairs) & (rows.kind == RowKind.FRICTION))
        row, axis, impulse = row_efforts(segment, rubs)
        table = np.zeros((segment.count, len(facts.axes)))
        np.add.at(table, (rows.at[row], axis), impulse)
        self._braked = braked = self._braked + np.abs(table).sum(axis=0)
        speed = braked / axis_inertias(segment) / facts.axis_scale
        jams = speed[axis] > _SPEED
        if segment.times[-1] < _STAYS_FOR or not jams.any():
            return
        worst = row[np.argmax(speed[axis] * jams)]
        dof = facts.axes[axis[np.argmax(speed[axis] * jams)]]
        overlap = self._depths[np.searchsorted(self._pairs, code[worst])]
        figure = Figure("overlap", 1000.0 * float(overlap), "mm")
        yield Detection(
            code="joint-jammed",
            severity=Severity.WARNING,
            score=float(overlap),
            figure=figure,
            text=f"{facts.pair_name(rows.bodies[worst])} overlap by {figure} as they were built, "
            "and no joint can part them. The friction of that contact jams "
            f"{facts.dof_name(dof)}.",
            at=int(rows.at[worst]),
            onset=-segment.first,
            row=rows.keep(worst),
            bodies=np.unique(facts.dof_body[facts.axes[axis[jams]]]),
            remedies=[_filters(segment, rows.bodies[row[jams]])],
            **place_of_dof(segment, dof),
        )


def _filters(segment: Segment, pairs: Array) -> Settings:
    """Return filters for overlapping links of one mechanism, which are not meant to collide."""
    facts, pairs = segment.facts, np.unique(pairs, axis=0)
    return {facts.filter_setting(pair): False for pair in pairs[facts.are_one_mechanism(pairs)]}


def _lifts(segment: Segment) -> list[Settings]:
    """Return start positions that lift each floating tree clear. The lower of two stays put."""
    if not segment.is_start:
        return []
    rows, facts = segment.rows.until(1), segment.facts
    contacts = np.flatnonzero(rows.kind == RowKind.CONTACT)
    pairs, normal = rows.bodies[contacts], rows.direction[contacts].astype(np.float64)
    upper = (normal[:, facts.geometry.up_axis] < 0.0).astype(int)
    upper = np.where(facts.floats[pairs].all(axis=1), upper, facts.floats[pairs[:, 1]])
    moved, fixed = (facts.tree[pairs[np.arange(len(pairs)), side]] for side in (upper, 1 - upper))
    normal[upper == 1] *= -1.0
    movable = facts.floats[pairs].any(axis=1) & (moved != fixed)
    if len(np.unique(moved[movable])) > _MOST_LIFTED * copies_of(facts.geometry):
        return []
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
