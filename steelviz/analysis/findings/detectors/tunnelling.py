"""Shapes that pass through shapes that they should collide with.

No row shows this, so it is read from the paths. A shape has gone through once its centre has
entered another and the whole of it has got beyond that face, without coming out at the side.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, partial

import numpy as np

from steelviz.analysis.findings import solids
from steelviz.analysis.findings.detection import Detection
from steelviz.analysis.findings.finding import Figure, Severity, amount
from steelviz.analysis.findings.model_facts import ModelFacts
from steelviz.analysis.findings.remedies import defaults_of, round_up, shorter_step
from steelviz.analysis.findings.segment import Segment
from steelviz.sim.data.geometry import ShapeKind
from steelviz.sim.data.transforms import Array, dot, length, to_world
from steelviz.sim.measures.launching import pack
from steelviz.sim.measures.paths import (
    Pairs,
    Shapes,
    Sweep,
    find_entering,
    sweep_centres,
    trace_points,
)
from steelviz.sim.run import Run
from steelviz.sim.settings.options import Settings
from steelviz_solver.data.records import new_records

_FAR_SIDE = -0.1  # the cosine between the faces of entry and exit, below which it went through


@dataclass(frozen=True, eq=False)
class _Entry:
    """Where a centre went into a shape, in that shape's frame."""

    step: int
    point: Array
    normal: Array
    travel: float  # m in that step


class Tunnelling:
    def __init__(self, run: Run, facts: ModelFacts) -> None:
        pairs = run.probe().read("shape_contact_pairs")
        self._shapes = shapes = facts.geometry.shapes
        self._triangles = cache(partial(solids.triangles_of, shapes))
        self._entries: dict[tuple[int, int], _Entry] = {}
        self._bounds = facts.shape_bounds
        self._centre = to_world(shapes.pose, self._bounds.mean(axis=1))
        corners = solids.corners_of(self._bounds)
        sides = np.ptp(to_world(shapes.pose[:, None], corners), axis=1)
        self._half = np.diff(self._bounds, axis=1)[:, 0] / 2.0
        self._reach = np.where(shapes.body[:, None] < 0, sides / 2.0, length(self._half)[:, None])
        self._packed = pack(Shapes, body=shapes.body, pose=shapes.pose, bounds=self._bounds)

        mover, wall = np.vstack([pairs, pairs[:, ::-1]]).T
        # The centre of a ring is not in it, and may pass a peg. It cannot pass a plane.
        counts = solids.is_convex(shapes, mover) | (shapes.kind[wall] == ShapeKind.PLANE)
        counts &= shapes.kind[mover] != ShapeKind.PLANE
        counts &= facts.responds[shapes.body[mover]] | facts.responds[shapes.body[wall]]
        self._pairs = mover[counts].astype(np.int32), wall[counts].astype(np.int32)
        self._paired = np.flatnonzero(np.bincount(np.concatenate(self._pairs)))

    def __call__(self, segment: Segment) -> Iterator[Detection]:
        if not len(self._paired):
            return
        # A kinematic body travels between steps, by a write. A dynamic one is only put somewhere.
        starts, ends = segment.given["body_q"], segment.solved["body_q"]
        if not segment.is_undisturbed:
            starts, kinematic = starts.copy(), segment.facts.bodies.kinematic
            starts[:, kinematic] = segment.last_solved("body_q")[:, kinematic]
        for mover, wall in self._near(starts, ends) | set(self._entries):
            start, end = (self._seen_from(wall, mover, each) for each in (starts, ends))
            yield from self._follow(segment, mover, wall, start, end)

    def _near(self, starts: Array, ends: Array) -> set[tuple[int, int]]:
        """The pairs in which one's centre comes within the box around the other."""
        shapes, (mover, wall) = (self._packed, self._centre), self._pairs
        count, enters = len(self._centre), np.zeros(len(mover), np.bool_)
        paths = starts, ends, np.empty((count, len(starts), 3)), new_records(Sweep, count)
        sweep_centres(*shapes, self._paired, *paths)
        find_entering(*shapes, self._reach, mover, wall, *paths, enters)
        return set(zip(mover[enters].tolist(), wall[enters].tolist(), strict=True))

    def _seen_from(self, wall: int, mover: int, poses: Array) -> Array:
        body, point = self._shapes.body[[mover]], self._centre[[mover]]
        pair, path = (
            pack(Pairs, body=body, point=point, wall=np.array([wall])),
            np.empty((len(poses), 1, 3)),
        )
        trace_points(self._packed, pair, poses, path)
        return path[:, 0]

    def _follow(
        self, segment: Segment, mover: int, wall: int, start: Array, end: Array
    ) -> Iterator[Detection]:
        triangles, path = self._triangles(wall), np.vstack([start, end])
        meet = (triangles.min(axis=1) <= path.max(axis=0)) & (triangles.max(axis=1) >= path.min(0))
        triangles = triangles[meet.all(axis=1)]
        steps, faces = solids.crossings(start, end, triangles)
        entry = self._entries.pop((mover, wall), None)
        if entry is None and not len(steps):
            return
        normals = solids.normals_of(triangles[faces])
        normals /= length(normals)[:, None]
        placed = segment.placed[:, self._shapes.body[[mover, wall]]].max(axis=1)
        for at in range(segment.count):
            entry = None if placed[at] else entry
            stride = end[at] - start[at]
            crossed = np.flatnonzero(steps == at)
            for i in crossed[np.argsort(normals[crossed] @ stride)]:  # the way in comes first
                if normals[i] @ stride < 0.0:
                    point, travel = triangles[faces[i], 0], float(length(stride))
                    entry = entry or _Entry(segment.first + at, point, normals[i], travel)
                elif entry and normals[i] @ entry.normal > _FAR_SIDE:
                    entry = None
            if entry and dot(entry.point - end[at], entry.normal) > length(self._half[mover]):
                yield self._detection(segment, mover, wall, entry)
                entry = None
        if entry:
            self._entries[mover, wall] = entry

    def _detection(self, segment: Segment, mover: int, wall: int, entry: _Entry) -> Detection:
        facts, shapes, at = segment.facts, self._shapes, entry.step - segment.first
        speeds = np.append(length(segment.given["body_qd"][max(at, 0), :, :3]), -1.0)
        faster, slower = sorted((mover, wall), key=lambda shape: -speeds[shapes.body[shape]])
        one, other = (
            facts.body_name(shapes.body[shape])
            if shapes.body[shape] >= 0
            else f"the static shape {shapes.label[shape]!r}"
            for shape in (faster, slower)
        )
        body = int(shapes.body[faster])
        seen = float(segment.model["shape_gap"][[mover, wall]].sum())
        seen *= segment.is_steel  # the gap is of Newton's collision pipeline
        if segment.settings["contact_gap_gate"] is not None:
            seen = min(seen, segment.number("contact_gap_gate"))
        figure = Figure("speed through a surface", entry.travel / segment.dt, "m/s")
        safe = max(seen, self._half[mover].min())
        outran = entry.travel > safe
        text = f"{one} sinks right through the surface of {other}, and no contact stops it."
        remedies: list[Settings] = []
        if outran:
            text = (
                f"{one} tunnels through {other}: at {figure} it travels "
                f"{amount(1000.0 * entry.travel, 'mm')} in a step, and their "
                f"contact is seen only {amount(1000.0 * seen, 'mm')} ahead."
            )
            names = (f"shape:{shapes.label[shape]}:gap" for shape in (mover, wall))
            everywhere = {"shape:*:gap": round_up(entry.travel)}
            ungated = defaults_of(segment, "contact_gap_gate")
            remedies = [
                *ungated,
                dict.fromkeys(names, round_up(0.6 * entry.travel)),
                everywhere,
                *({**each, **everywhere} for each in ungated),
                shorter_step(segment, safe / entry.travel),
            ]
        return Detection(
            code="tunnelling" if outran else "fall-through",
            severity=Severity.WARNING,
            score=0.0,
            figure=figure,
            text=text,
            at=at,
            onset=at,
            body=body,
            bodies=[body],
            remedies=remedies,
        )
