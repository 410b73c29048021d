"""Convex hulls that stop a body where the mesh that they stand for has a hole or a hollow.

The other body is moved on into the hull, by a quarter of the smaller one's size. If it would meet
nothing of the true mesh on the way, then only the hull holds it back.
"""

from collections.abc import Iterator
from functools import cache, partial

import numpy as np

from steelviz.analysis.findings import solids
from steelviz.analysis.findings.detection import Detection, place_of_row
from steelviz.analysis.findings.finding import Figure, Severity
from steelviz.analysis.findings.model_facts import ModelFacts
from steelviz.analysis.findings.segment import Segment
from steelviz.sim.data.geometry import Mesh, ShapeKind
from steelviz.sim.data.transforms import (
    IDENTITY,
    Array,
    dot,
    length,
    to_local,
    to_world,
    unrotate,
)
from steelviz.sim.run import Run
from steelviz.sim.settings.options import Settings
from steelviz.sources.robots.robot import RobotScene

_EVERY = 0.05  # s between the steps that are looked at
_FURTHER = 0.25  # of the smaller body's size
_ON_SURFACE = 0.02  # likewise
_FEW = 4  # meshes; with more, splitting them all takes minutes, so it is tried last
_BATCH = 2**20  # edges times triangles


class ClosedHoles:
    def __init__(self, run: Run, facts: ModelFacts) -> None:
        shapes = facts.geometry.shapes
        self._hulls = np.flatnonzero(facts.collides & (shapes.kind == ShapeKind.CONVEX_MESH))
        known = run.scene.robot.hulls if isinstance(run.scene, RobotScene) else []
        sources = {
            np.asarray(hull.mesh.vertices, np.float32).tobytes(): Mesh(
                np.asarray(hull.source.vertices), np.reshape(hull.source.indices, (-1, 3))
            )
            for hull in (known if len(self._hulls) else ())
        }
        remedies: list[Settings] = [{"convex_parts": True}, {"keep_meshes": True}]
        self._remedies = remedies if len(known) <= _FEW else remedies[::-1]
        self._bounds = facts.shape_bounds
        self._true = cache(partial(_true_triangles, facts, sources))
        self._surface = cache(partial(solids.triangles_of, shapes))
        self._tried: set[tuple[float, ...]] = set()  # a hull, a body, and where they touched

    def __call__(self, segment: Segment) -> Iterator[Detection]:
        if not len(self._hulls):
            return
        facts, touches = segment.facts, segment.touches
        shapes, stride = facts.geometry.shapes, max(round(_EVERY / segment.dt), 1)
        pairs = touches.bodies
        chosen = ((segment.first + touches.at) % stride == 0) & (touches.impulse > 0.0)
        trees, floats = facts.tree[pairs], facts.floats[pairs]  # a URDF is always one tree
        chosen &= (trees[:, 0] != trees[:, 1]) | (floats[:, 0] != floats[:, 1])
        for side in (0, 1):
            own = np.flatnonzero(chosen & np.isin(pairs[:, side], shapes.body[self._hulls]))
            own = own[np.argsort(touches.impulse[own])[::-1]]
            keys = np.column_stack([touches.at, pairs])[own]
            for touch in own[np.unique(keys, axis=0, return_index=True)[1]].tolist():
                yield from self._examine(segment, touch, side)

    def _examine(self, segment: Segment, touch: int, side: int) -> Iterator[Detection]:
        facts, touches, shapes = segment.facts, segment.touches, segment.facts.geometry.shapes
        row, pair = int(touches.row[touch]), touches.bodies[touch]
        owner, other, size = pair[side], int(pair[1 - side]), float(facts.pair_size(pair))
        pose, other_pose = (
            segment.given["body_q"][touches.at[touch], b] if b >= 0 else IDENTITY
            for b in (owner, other)
        )
        slack = _ON_SURFACE * size + abs(float(segment.rows.error[row]))
        hulls = facts.shapes_of(owner)
        hulls = hulls[facts.collides[hulls] & (shapes.kind[hulls] == ShapeKind.CONVEX_MESH)]
        points = to_local(shapes.pose[hulls], to_local(pose, segment.rows.point[row]))
        low, high = facts.shape_bounds[hulls].swapaxes(0, 1)
        near = ((points > low - slack) & (points < high + slack)).all(axis=1)
        for hull, point in zip(hulls[near].tolist(), points[near], strict=True):
            inward = touches.normal[touch] * (-1.0 if side else 1.0)
            inward = unrotate(shapes.pose[hull, 3:], unrotate(pose[3:], inward))
            centre = to_local(shapes.pose[hull], to_local(pose, other_pose[:3]))
            place = np.round(np.hstack([point, centre * (other >= 0)]) / (_FURTHER * size / 2.0))
            key = (hull, other, *place.tolist())
            if key in self._tried:
                continue
            self._tried.add(key)
            depth = self._depth(hull, point, inward, slack)
            if depth < _FURTHER * size:
                continue
            parts = [part for part in facts.shapes_of(other).tolist() if facts.collides[part]]
            surface = np.vstack([to_world(shapes.pose[s], self._surface(s)) for s in parts])
            surface = to_local(shapes.pose[hull], to_local(pose, to_world(other_pose, surface)))
            moves = (share * _FURTHER * size * inward for share in (0.5, 1.0))
            if any(_meet(surface + move, self._true(hull)) for move in moves):
                continue
            figure = Figure("depth of the closed hollow", 1000.0 * depth, "mm")
            of_body = f" of {facts.body_name(owner)}" if owner >= 0 else ""
            yield Detection(
                code="hull-closes-hole",
                severity=Severity.WARNING,
                score=depth / size,
                figure=figure,
                text=f"The shape {shapes.label[hull]!r}{of_body} collides as its convex hull, "
                f"which closes a hole or hollow of its mesh, {figure} deep. "
                f"The hull stops {facts.body_name(int(facts.mover(pair)))} where the mesh would "
                "let it go on. Split the mesh into convex parts, or keep it.",
                onset=int(touches.at[touch]),
                bodies=[int(facts.mover(pair))],
                remedies=self._remedies,
                **place_of_row(segment, segment.rows, row),
            )

    def _depth(self, hull: int, point: Array, inward: Array, slack: float) -> float:
        """How far one can go from a point of the hull's surface before meeting the true mesh."""
        mesh = self._true(hull)
        start = point - slack * inward
        end = start + inward * (2.0 * slack + length(np.ptp(self._bounds[hull], axis=0)))

        def distances(triangles: Array) -> Array:
            hit = triangles[solids.crossings(start[None], end[None], triangles)[1]]
            normals = solids.normals_of(hit)
            return np.asarray(dot(hit[:, 0] - point, normals) / dot(normals, inward))

        if (first := distances(mesh).min(initial=np.inf)) < 2.0 * slack:
            return 0.0
        through = distances(self._surface(hull))
        if not len(through) or through.min() > slack:  # the contact is another shape's
            return 0.0
        return float(min(first, through.max()))


def _true_triangles(facts: ModelFacts, sources: dict[bytes, Mesh], hull: int) -> Array:
    """Return the triangles of the mesh that a hull was made from, in the hull's frame."""
    shapes = facts.geometry.shapes
    mesh = sources.get(shapes.meshes[shapes.mesh[hull]].vertices.tobytes()) or _drawn(facts, hull)
    return np.asarray((mesh.vertices * shapes.scale[hull].astype(np.float64))[mesh.triangles])


def _drawn(facts: ModelFacts, hull: int) -> Mesh:
    """The mesh that is drawn in a hull's place, or its own, which need not be convex."""
    shapes, bounds = facts.geometry.shapes, facts.shape_bounds
    own = facts.shapes_of(shapes.body[hull])
    alike = (shapes.kind[own] == ShapeKind.MESH) & ~facts.collides[own]
    alike &= (shapes.pose[own] == shapes.pose[hull]).all(axis=1)
    alike &= (shapes.scale[own] == shapes.scale[hull]).all(axis=1)
    alike &= np.abs(bounds[own] - bounds[hull]).max(axis=(1, 2)) < 0.05 * np.ptp(bounds[hull])
    return shapes.meshes[int(shapes.mesh[own[alike.argmax()] if alike.any() else hull])]


def _meet(first: Array, second: Array) -> bool:
    """Whether two surfaces of triangles cut each other."""
    first = _near(first, second)
    second = _near(second, first)
    for edges, faces in ((first, second), (second, first)):
        starts, ends = edges.reshape(-1, 3), np.roll(edges, 1, axis=1).reshape(-1, 3)
        for some in np.array_split(np.arange(len(starts)), len(starts) * len(faces) // _BATCH + 1):
            if len(solids.crossings(starts[some], ends[some], faces)[0]):
                return True
    return False


def _near(triangles: Array, others: Array) -> Array:
    low, high = others.min(axis=(0, 1), initial=np.inf), others.max(axis=(0, 1), initial=-np.inf)
    meets = (triangles.min(axis=1) <= high) & (triangles.max(axis=1) >= low)
    return np.asarray(triangles[meets.all(axis=1)])
