"""Finds bodies that Newton's solver stops at the seam of two flush shapes or triangles.

Such a contact carries a load, and lies in the plane on which its body slides. Its normal is not
that plane's, and yet nothing rises above the plane there. Our solver mends these contacts.
"""

from collections.abc import Iterator
from functools import cache, partial

import numpy as np

from steelviz.analysis.findings import solids
from steelviz.analysis.findings.detection import Detection, place_of_row
from steelviz.analysis.findings.finding import Figure, Severity
from steelviz.analysis.findings.model_facts import ModelFacts
from steelviz.analysis.findings.segment import Segment
from steelviz.sim.data.geometry import ShapeKind
from steelviz.sim.data.transforms import (
    IDENTITY,
    Array,
    dot,
    length,
    to_local,
    to_world,
    unrotate,
    with_world,
)
from steelviz.sim.run import Run
from steelviz_solver import RowKind
from steelviz_solver.contacts.sides import FLUSH

_LEAST_TURN = 0.02  # rad, between the contact's normal and the plane's
_LEAST_KICK = 0.001  # m/s; a body that is held at a seam gets this much from a pull of 0.5 m/s²
_NEAR = 4.0 * FLUSH
_FACETING = 0.025  # of its radius, by which the triangles of a round shape lie inside it
_MOST_TRIES = 40  # places in one segment
_ROUND = (
    ShapeKind.SPHERE,
    ShapeKind.CAPSULE,
    ShapeKind.ELLIPSOID,
    ShapeKind.CYLINDER,
    ShapeKind.CONE,
)


class Seams:
    def __init__(self, run: Run, facts: ModelFacts) -> None:
        self._shapes = shapes = facts.geometry.shapes
        self._triangles = cache(partial(solids.triangles_of, shapes))
        self._radius = cache(lambda shape: float(length(solids.points_of(shapes, shape)).max()))
        # Bodies that nothing moves count as one with the world.
        self._group = np.where(facts.responds, np.arange(facts.body_count + 1), -1)
        self._shape_group = np.where(facts.collides, self._group[shapes.body], -2)
        parts = 1 + np.isin(shapes.kind, (ShapeKind.MESH, ShapeKind.HEIGHTFIELD))
        counts = np.zeros(facts.body_count + 1, dtype=int)
        np.add.at(counts, self._shape_group[facts.collides], parts[facts.collides])
        self._has_seams = (counts[self._group] > 1) & (run.engine == "newton")

    def __call__(self, segment: Segment) -> Iterator[Detection]:
        if not self._has_seams.any():
            return
        rows, facts = segment.rows, segment.facts
        # Each contact is seen from both sides, with a body that may have seams as the floor.
        row, side = np.nonzero(
            self._has_seams[rows.bodies] & (rows.kind == RowKind.CONTACT)[:, None]
        )
        floor, slider = self._group[rows.bodies[row, side]], rows.bodies[row, 1 - side]
        normal = rows.direction[row] * (2.0 * side - 1.0)[:, None]
        point = rows.point[row] - 0.5 * rows.error[row, None] * normal
        mover = facts.mover(rows.bodies[row])
        kick = rows.impulse[row] / np.maximum(segment.model["body_mass"][mover], 1e-9)

        hit, plane = _alike(np.column_stack([rows.at[row], floor, slider]), kick > _LEAST_KICK)
        chosen = length(normal[hit] - normal[plane]) > _LEAST_TURN
        chosen &= np.abs(dot(point[hit] - point[plane], normal[plane])) <= FLUSH
        chosen &= rows.error[row[plane]] <= np.maximum(rows.error[row[hit]], 0.0) + FLUSH
        hit, plane = hit[chosen], plane[chosen]

        # A body that rests in a corner gives the same pair on every step, so each is tried once.
        order = np.argsort(-kick[hit], kind="stable")
        places = np.round(np.hstack([point[hit] / _NEAR, 10.0 * normal[hit], 10.0 * normal[plane]]))
        first = np.sort(np.unique(places[order], axis=0, return_index=True)[1])
        for one, other in zip(hit[order[first]][:_MOST_TRIES], plane[order[first]], strict=False):
            poses = with_world(segment.given["body_q"], IDENTITY)[rows.at[row[one]]]
            flush = self._flush_shapes(poses, floor[one], point[one], normal[other])
            if flush:
                yield self._detection(segment, int(row[one]), int(mover[one]), flush, kick[one])
                return

    def _flush_shapes(self, poses: Array, group: int, point: Array, up: Array) -> list[int]:
        """Return the shapes that meet at a point, unless one rises above its plane there."""
        shapes = self._shapes
        members = np.flatnonzero(self._shape_group == group)
        frames = poses[shapes.body[members]]
        distances = length(to_world(frames, shapes.pose[members, :3]) - point)
        found = []
        for shape, frame, distance in zip(members.tolist(), frames, distances, strict=True):
            radius = self._radius(shape)
            near = _NEAR + _FACETING * radius * (shapes.kind[shape] in _ROUND)
            if distance > radius + near:
                continue
            corners = self._triangles(shape) - to_local(shapes.pose[shape], to_local(frame, point))
            corners = corners[
                ((corners.min(axis=1) <= near) & (corners.max(axis=1) >= -near)).all(1)
            ]
            normals = solids.normals_of(corners)
            corners = corners[np.abs(dot(normals, corners[:, 0])) <= near * length(normals)]
            heights = corners @ unrotate(shapes.pose[shape, 3:], unrotate(frame[3:], up))
            # The plane's normal is a contact's, so it may be off by a thousandth of a radian.
            if (heights > FLUSH + 1e-3 * length(corners)).any():
                return []
            if len(corners):
                found.append(shape)
        return found

    def _detection(
        self, segment: Segment, row: int, body: int, shapes: list[int], kick: float
    ) -> Detection:
        labels = [repr(self._shapes.label[shape]) for shape in shapes[:2]]
        where = f"the flush shapes {' and '.join(labels)}"
        if len(labels) == 1:
            where = f"two flush faces at {labels[0]}"
        figure = Figure("speed lost at a seam in one step", float(kick), "m/s")
        place = place_of_row(segment, segment.rows, row)
        return Detection(
            code="seam",
            severity=Severity.WARNING,
            score=float(kick),
            figure=figure,
            text=f"{segment.facts.body_name(body)} catches on the seam between {where}: a contact "
            f"with an inner edge takes {figure} from it, though there is no step. Newton's solver "
            "takes that edge for a wall, and `--engine steelviz` does not.",
            onset=place["at"],
            bodies=[body],
            is_first_only=True,
            **place,
        )


def _alike(keys: Array, chosen: Array) -> tuple[Array, Array]:
    """Pair each chosen row of `keys` with every equal row. Return the two arrays of indices."""
    label = np.unique(keys, axis=0, return_inverse=True)[1].ravel()
    order, counts = np.argsort(label, kind="stable"), np.bincount(label)
    own = label[chosen]
    first = np.repeat(np.flatnonzero(chosen), counts[own])
    within = np.arange(len(first)) - np.repeat(np.cumsum(counts[own]) - counts[own], counts[own])
    return first, order[(np.cumsum(counts) - counts)[label[first]] + within]
