"""Inertias and centres of mass that are valid in themselves, and cannot belong to their shapes.

All of a body's mass lies within its link. So its centre does too, and its radius of gyration
√(trace(I)/2m) is at most the distance from there to the link's farthest corner.
"""

from collections.abc import Iterator

import numpy as np
from scipy import sparse

from steelviz.analysis.findings.detection import Detection, graded, within_bounds
from steelviz.analysis.findings.finding import Figure, amount
from steelviz.analysis.findings.levers import axis_inertias, inertias_with
from steelviz.analysis.findings.segment import Segment
from steelviz.analysis.findings.solids import corners_of
from steelviz.sim.data.geometry import ShapeKind
from steelviz.sim.data.transforms import Array, length, to_local, to_world

_TOO_WIDE = 2.0  # times the greatest radius of gyration that the link allows
_TOO_NARROW = 0.02  # times that of a solid box of the link's extent
_DISTORTS = 25.0  # times too much or too little inertia at a joint, a factor of 5 in time
_DISTORTS_A_BODY = 4.0  # likewise for a loose body, whose shapes are all there is to it
_OUTSIDE = 0.1  # of the link's length
_FAR_OUTSIDE = 0.5  # for a link of a mechanism, whose colliders may cover only a part of it
_FACTOR = "factor by which the inertia is off"
_TRIFLE = 1e-3  # of its tree's mass


def misfit_masses(segment: Segment) -> Iterator[Detection]:
    if not segment.is_new_model:
        return
    facts, mass = segment.facts, segment.model["body_mass"].astype(np.float64)
    low, high = _link_boxes(segment)
    tree = facts.tree[:-1]
    judged = facts.responds[:-1] & (mass > 0.0) & (high > low).any(axis=1)
    judged &= mass > _TRIFLE * np.bincount(tree, mass * facts.responds[:-1])[tree]
    if judged.any():
        low, high = (np.where(judged[:, None], end, 0.0) for end in (low, high))
        yield from _centres_outside(segment, judged, low, high)
        yield from _implausible_inertias(segment, judged, low, high)


def _link_boxes(segment: Segment) -> tuple[Array, Array]:
    """Return a box in each body's frame, round the shapes and joints of all that is welded to it.

    The box of a link that has no shape is empty.
    """
    facts, poses = segment.facts, segment.given["body_q"][0].astype(np.float64)
    shapes, joints = facts.geometry.shapes, facts.joints
    is_part = (shapes.body >= 0) & (shapes.visible | facts.collides)
    solid = np.flatnonzero(is_part & (shapes.kind != ShapeKind.PLANE))
    corners = to_world(shapes.pose[solid, None], corners_of(facts.shape_bounds[solid]))
    pinned = ~np.isin(joints.kind, ("free", "distance", "fixed")) & (joints.linear_dofs == 0)
    owner = np.concatenate(
        [shapes.body[solid].repeat(8), joints.child[pinned], joints.parent[pinned]]
    )
    anchors = joints.child_anchor[pinned, :3], joints.parent_anchor[pinned, :3]
    points = np.vstack([corners.reshape(-1, 3), *anchors])
    kept = (owner >= 0) & np.isin(facts.link[owner], facts.link[shapes.body[solid]])
    owner, points = owner[kept], to_world(poses[owner[kept]], points[kept])

    def by_link(bodies: Array) -> sparse.csr_array:
        entries = (np.ones(len(bodies)), (np.arange(len(bodies)), facts.link[bodies]))
        return sparse.csr_array(entries, shape=(len(bodies), facts.body_count))

    together = (by_link(np.arange(facts.body_count)) @ by_link(owner).T).tocoo()
    local = to_local(poses[together.row], points[together.col])
    low = np.full((facts.body_count, 3), np.inf)
    high = -low
    np.minimum.at(low, together.row, local)
    np.maximum.at(high, together.row, local)
    return low, high


def _centres_outside(
    segment: Segment, judged: Array, low: Array, high: Array
) -> Iterator[Detection]:
    facts, centre = segment.facts, segment.model["body_com"]
    distance, extent = length(centre - centre.clip(low, high)), (high - low).max(axis=1)
    share = np.divide(distance, extent, out=np.zeros_like(distance), where=judged)
    outside = share > _OUTSIDE
    if not outside.any():
        return
    serious = share > np.where(facts.is_loose[:-1], _OUTSIDE, _FAR_OUTSIDE)
    body = int(np.lexsort((share, serious))[-1])
    figure = Figure("distance outside the body", 1000.0 * float(distance[body]), "mm")
    middle = (low + high) / 2.0
    yield Detection(
        code="centre-of-mass-outside",
        severity=graded(serious.any(), True),
        score=float(share[body]),
        figure=figure,
        text=f"The centre of mass of {facts.body_name(body)} lies {figure} outside its shapes, "
        f"which are {amount(1000.0 * extent[body], 'mm')} long. No real body has its mass there.",
        at=0,
        onset=0,
        body=body,
        bodies=np.flatnonzero(serious if serious.any() else outside),
        remedies=[
            {
                f"body:{facts.bodies.label[each]}:com_{'xyz'[i]}": round(middle[each, i].item(), 5)
                for each, i in np.argwhere(outside[:, None] & ((centre < low) | (centre > high)))
            }
        ],
    )


def _implausible_inertias(
    segment: Segment, judged: Array, low: Array, high: Array
) -> Iterator[Detection]:
    facts, model = segment.facts, segment.model
    mass, inertia = np.where(judged, model["body_mass"], 1.0), model["body_inertia"]
    radius = np.sqrt(np.trace(inertia, axis1=1, axis2=2).clip(min=1e-30) / (2.0 * mass))
    reach = length(np.maximum(high - model["body_com"], model["body_com"] - low))
    solid = length(high - low) / np.sqrt(12.0)
    too_wide = judged & (radius > _TOO_WIDE * reach)
    # A small part that is welded to a link is not spread over all of it.
    alone = np.bincount(facts.link[:-1], judged, facts.body_count)[facts.link[:-1]] == 1
    misfits = too_wide | (judged & alone & (radius < _TOO_NARROW * solid))
    if not misfits.any():
        yield within_bounds("implausible-inertia", Figure(_FACTOR, 1.0), 0.0)
        return
    fitting = np.where(too_wide, reach, np.where(misfits, solid, radius))
    factor = np.maximum(radius / fitting, fitting / radius) ** 2
    possible = inertia * ((fitting / radius) ** 2)[:, None, None]
    ratio = axis_inertias(segment) / inertias_with(segment, 0, possible)
    distorted = facts.carries @ (np.maximum(ratio, 1.0 / ratio) > _DISTORTS) > 0.0
    serious = misfits & (distorted[:-1] | facts.is_loose[:-1] & (factor > _DISTORTS_A_BODY))
    body = int(np.lexsort((factor, serious))[-1])
    yield Detection(
        code="implausible-inertia",
        severity=graded(serious.any(), True),
        score=float(factor[body]),
        figure=Figure(_FACTOR, float(factor[body])),
        text=f"The inertia of {facts.body_name(body)} is far too "
        f"{'large' if too_wide[body] else 'small'} for its shape: it puts its "
        f"{amount(mass[body], 'kg')} at {amount(1000.0 * radius[body], 'mm')} from its centre, "
        f"in a body that is {amount(1000.0 * (high - low)[body].max(), 'mm')} long. It may be a "
        "placeholder, or in other units.",
        at=0,
        onset=0,
        body=body,
        bodies=np.flatnonzero(serious if serious.any() else misfits),
        remedies=[  # the mean moment of a solid box
            {
                f"body:{facts.bodies.label[each]}:inertia": float(f"{moment:.2g}")
                for each, moment in enumerate(mass * solid**2 * 2.0 / 3.0)
                if misfits[each]
            }
        ],
    )
