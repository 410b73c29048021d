"""Bodies that pass through the scenery, because nothing lets them collide with it."""

from collections.abc import Iterator

import numpy as np

from steelviz.analysis.findings.detection import Detection, graded
from steelviz.analysis.findings.finding import Figure
from steelviz.analysis.findings.model_facts import ModelFacts
from steelviz.analysis.findings.segment import Segment
from steelviz.sim.data.geometry import ShapeKind
from steelviz.sim.data.transforms import Array
from steelviz.sim.measures.launching import pack
from steelviz.sim.measures.paths import Pairs, Shapes, trace_points
from steelviz.sim.model.collision_filters import contact_pairs
from steelviz.sim.run import Run


class MissingColliders:
    """Detects bodies that pass through fixed shapes because they cannot collide with them.

    A floating tree that can touch nothing fixed gets a warning. A single link that goes through the
    floor gets a note, since many robots collide only by their feet.
    """

    def __init__(self, run: Run, facts: ModelFacts) -> None:
        self._mirror, self._shape_world = run.simulation.mirror, run.probe().read("shape_world")
        shapes = facts.geometry.shapes
        self._shapes = pack(Shapes, body=shapes.body, pose=shapes.pose, bounds=facts.shape_bounds)
        self._body = self._wall = np.zeros(0, int)  # the pairs that are watched
        self._is_lost = self._has_partner = np.zeros(facts.body_count + 1, dtype=np.bool_)

    def __call__(self, segment: Segment) -> Iterator[Detection]:
        if segment.before is None or (
            segment.is_new_model and segment.settings != segment.before.settings
        ):
            self._watch(segment)
        if not len(self._body):
            return
        facts, shapes = segment.facts, segment.facts.geometry.shapes
        ends = np.stack([segment.given["body_q"][0], segment.solved["body_q"][-1]])
        start, end = self._seen_from_walls(segment, ends, slice(None))
        low, high = facts.shape_bounds[self._wall].swapaxes(0, 1)
        spans = (np.minimum(start, end) <= high) & (np.maximum(start, end) >= low)
        is_plane = shapes.kind[self._wall] == ShapeKind.PLANE
        crosses = spans.all(axis=1) & ((start > high) | (start < low)).any(axis=1)
        crosses &= ~is_plane | (end[:, 2] < 0.0)
        if not segment.is_undisturbed:
            crosses &= ~segment.placed[1:, self._body].any(axis=0)
        if not np.count_nonzero(crosses):
            return
        pair = int(np.argmax(crosses * (1 + self._is_lost[self._body])))
        body, wall = int(self._body[pair]), int(self._wall[pair])
        path = self._seen_from_walls(segment, segment.solved["body_q"], [pair])[:, 0]
        beyond = np.where(start[pair] > high[pair], path <= high[pair], path >= low[pair])
        at = int(beyond.all(axis=1).argmax())
        has_collider = (facts.link[shapes.body[facts.collides]] == facts.link[body]).any()
        reason = "it has no collider. Give it a collision shape"
        if has_collider:
            others = "nothing that is fixed" if self._has_partner[body] else "nothing"
            reason = f"its collision groups or filters let it collide with {others}"
        lost = np.unique(self._body[crosses & self._is_lost[self._body]])
        solid = np.unique(shapes.body[facts.collides])
        yield Detection(
            code="no-collider",
            severity=graded(self._is_lost[body], True),
            score=0.0,
            figure=Figure("bodies that pass through the scenery", max(len(lost), 1)),
            text=f"{facts.body_name(body)} passes through the fixed shape "
            f"{shapes.label[wall]!r}, because {reason}.",
            at=at,
            onset=at,
            body=body,
            bodies=lost if len(lost) else np.unique(self._body[crosses]),
            remedies=[
                {
                    facts.filter_setting(np.array([each, shapes.body[wall]])): True
                    for each in solid[self._is_lost[solid]]
                }
            ],
        )

    def _watch(self, segment: Segment) -> None:
        facts, shapes = segment.facts, segment.facts.geometry.shapes
        pairs = shapes.body[contact_pairs(self._mirror, facts.geometry, segment.settings)]
        everything = np.arange(facts.body_count + 1)
        self._has_partner = np.isin(facts.link, facts.link[pairs])
        lands = np.isin(facts.link, facts.link[pairs[~facts.responds[pairs].all(axis=1)]])
        self._is_lost = facts.floats & ~np.isin(facts.tree, facts.tree[lands])
        is_drawn = np.isin(everything, shapes.body[shapes.visible])
        is_root = self._is_lost & (facts.parent < 0)
        watched = np.flatnonzero(facts.responds & (is_root | is_drawn & ~self._has_partner))
        walls = np.flatnonzero(facts.collides & ~facts.responds[shapes.body])
        found = [np.zeros((2, 0), int)]
        for wall, world in (
            zip(walls, self._shape_world[walls], strict=True) if len(watched) else ()
        ):
            near = (facts.bodies.world[watched] == world) | (world < 0)
            near &= self._is_lost[watched] | (shapes.kind[wall] == ShapeKind.PLANE)
            found.append(np.stack([watched[near], np.full(near.sum(), wall)]))
        self._body, self._wall = np.hstack(found)

    def _seen_from_walls(self, segment: Segment, poses: Array, pairs: slice | list[int]) -> Array:
        """Return each body's centre of mass in its wall's frame, as (steps, pairs, 3)."""
        body, wall = self._body[pairs], self._wall[pairs]
        points = pack(Pairs, body=body, point=segment.model["body_com"][body], wall=wall)
        paths = np.empty((len(poses), len(body), 3))
        trace_points(self._shapes, points, poses, paths)
        return paths
