"""Wheels that roll on a faceted mesh."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.spatial import ConvexHull, QhullError

from steelviz.analysis.findings import solids
from steelviz.analysis.findings.detection import Detection, graded, place_of_row
from steelviz.analysis.findings.finding import Figure
from steelviz.analysis.findings.model_facts import ModelFacts
from steelviz.analysis.findings.segment import Segment, once_for_a_model
from steelviz.sim.data.transforms import (
    Array,
    dot,
    length,
    rotate,
    to_world,
    unrotate,
)

_ROLLED = np.pi  # rad; a body that only tips over turns less
_HOP = (0.004, 0.001)  # of the radius: a warning, as with 35 sides, and a note, as with 70
_FEWEST_SIDES = 6
_ROUND = 0.95  # the nearest corner's distance from the axle, over the farthest one's


class _Outline(NamedTuple):
    sides: int
    radius: float  # m
    hop: float  # m by which the corners stand proud of the sides


class FacetedWheels:
    def __init__(self) -> None:
        self._turned: Array | float = 0.0  # (bodies, 3) rad in each one's frame, while it touched
        self._touched: Array | float = -np.inf  # s; when each last did, with its rim
        self._outlines: dict[int, _Outline | None] = {}

    def __call__(self, segment: Segment) -> Iterator[Detection]:
        if not len(meshed := _meshed_bodies(segment)):
            return
        facts, touches = segment.facts, segment.touches
        touch, side = np.nonzero(np.isin(touches.bodies, meshed))
        at, body = touches.at[touch], touches.bodies[touch, side]
        spin = segment.solved["body_qd"][at, body, 3:]
        on_rim = np.abs(dot(spin, touches.normal[touch])) < 0.5 * length(spin)
        last = np.full(facts.body_count, -np.inf)
        np.maximum.at(last, body[on_rim], segment.times[0] + at[on_rim] * segment.dt)
        self._touched = np.maximum(self._touched, last)
        rolling = np.flatnonzero(self._touched > segment.times[0] - 0.1)  # it may be in a hop
        turned = np.zeros((facts.body_count, 3))
        poses, twists = (segment.solved[name][:, rolling] for name in ("body_q", "body_qd"))
        turned[rolling] = unrotate(poses[..., 3:], twists[..., 3:]).sum(axis=0) * segment.dt
        self._turned = turned = turned + self._turned
        for wheel in np.flatnonzero((length(turned) > _ROLLED) & np.isfinite(last)).tolist():
            if wheel in self._outlines:
                continue
            self._outlines[wheel] = outline = _outline(facts, wheel, turned[wheel])
            if outline is None:
                continue
            figure = Figure("hop", 1000.0 * outline.hop, "mm")
            share, row = outline.hop / outline.radius, touches.row[touch[body == wheel][0]]
            yield Detection(
                code="faceted-wheel",
                severity=graded(share > _HOP[0], share > _HOP[1]),
                score=share,
                figure=figure,
                text=f"{facts.body_name(wheel)} rolls as a wheel on a faceted mesh with "
                f"{outline.sides} sides, and bumps: its corners stand {figure} proud of its sides. "
                "Give it a cylinder or a sphere as its collider.",
                onset=0,
                bodies=[wheel],
                **place_of_row(segment, segment.rows, int(row), wheel),
            )


@once_for_a_model
def _meshed_bodies(segment: Segment) -> Array:
    facts, shapes = segment.facts, segment.facts.geometry.shapes
    meshed = np.unique(shapes.body[facts.collides & (shapes.mesh >= 0)])
    return np.asarray(meshed[facts.responds[meshed]])


def _outline(facts: ModelFacts, body: int, turned: Array) -> _Outline | None:
    """A body's colliders as seen along its axle, if a mesh makes them a regular polygon."""
    shapes = facts.geometry.shapes
    own = facts.shapes_of(body)
    own = own[facts.collides[own]]
    clouds = [
        to_world(shapes.pose[shape], solids.points_of(shapes, shape)) for shape in own.tolist()
    ]
    points = np.vstack(clouds)
    of_mesh = np.repeat(shapes.mesh[own] >= 0, [len(cloud) for cloud in clouds])
    axle, joint = turned / length(turned), facts.bodies.joint[body]
    if facts.joints.kind[joint] == "revolute":
        axle = rotate(facts.joints.child_anchor[joint, 3:], facts.joints.axis[joint])
    else:  # a wheel that wobbles is still seen along its own axis
        principal = np.linalg.eigh(np.cov(points[of_mesh].T))[1].T
        nearest = principal[np.abs(principal @ axle).argmax()]
        axle = nearest if abs(nearest @ axle) > 0.95 else axle
    flat = points @ np.linalg.svd(axle[None])[2][1:].T
    try:
        hull = ConvexHull(flat)
    except QhullError:
        return None
    corners = flat[hull.vertices]
    edges = np.roll(corners, -1, axis=0) - corners
    sides = length(edges)
    centre = sides @ (corners + edges / 2.0) / sides.sum()
    radii, count = length(corners - centre), round(float(sides.sum() / sides.max()))
    is_polygon = count >= _FEWEST_SIDES and radii.min() > _ROUND * radii.max()
    if not is_polygon or not of_mesh[hull.vertices].all():
        return None
    inner = -(hull.equations @ np.append(centre, 1.0)).max()
    return _Outline(count, float(radii.max()), float(radii.max() - inner))
