"""Arranges a stage's joints as trees and loop closures. USD allows any graph."""

from collections import defaultdict
from dataclasses import dataclass, replace

import numpy as np
from newton import JointType
from pxr import Sdf, UsdPhysics
from scipy.cluster.hierarchy import DisjointSet

from steelviz.sources.robots.usd.joints import Joint, Segment, motion
from steelviz.sources.robots.usd.solids import STATIC, Solids

_SCALAR = (JointType.REVOLUTE, JointType.PRISMATIC)
_PARALLEL = 1e-5


@dataclass(frozen=True)
class Forest:
    trees: list[list[Joint]]  # each parent first; a joint with no segments leaves its child free
    closures: list[Joint]  # those that the solver can close a loop with
    cuts: list[Joint]  # the others: each is in a tree, where it carries a share of its child


def arrange(joints: list[Joint], solids: Solids, named: set[Sdf.Path], free_base: bool) -> Forest:
    """`named` has the joints that an actuator, a mimic or a tendon acts on."""
    driven = {path for path, body in solids.bodies.items() if body.is_kinematic}
    joints = [j.reversed() if j.ends[1] == STATIC else j for j in _chained(joints)]
    freed = [j for j in joints if free_base and _is_bolt(j) and j.ends[1] not in driven]
    joints = [joint for joint in joints if joint not in freed]

    groups = DisjointSet([STATIC, *solids.bodies])
    in_tree, others, closures, cuts = (list[Joint]() for _ in range(4))
    for joint in joints:  # a kinematic body can only be a root
        is_root = joint.ends[0] == STATIC and joint.ends[1] in driven and groups.merge(*joint.ends)
        (in_tree if is_root else others).append(joint)
    loose = [body for body in driven if groups.merge(STATIC, body)]
    for joint in sorted(others, key=lambda joint: _rank(joint, named)):
        is_plain = _is_plain(joint, named)
        if not (is_plain and joint.closes_a_loop) and groups.merge(*joint.ends):
            in_tree.append(joint)
        elif not {STATIC, *driven}.issuperset(joint.ends):
            to_movable = joint.reversed() if joint.ends[1] in driven else joint
            (closures if is_plain else cuts).append(to_movable)

    children = {joint.ends[1] for joint in in_tree}
    bolted = {joint.ends[1] for joint in freed}
    for body in sorted(
        solids.bodies,
        key=lambda body: (
            body not in bolted,
            not solids.bodies[body].prim.HasAPI(UsdPhysics.ArticulationRootAPI),
            body in children,
        ),
    ):
        if groups.merge(STATIC, body):
            loose.append(body)
    order = {joint: index for index, joint in enumerate(joints)}
    edges = [
        *sorted(in_tree, key=order.__getitem__),
        *(Joint((STATIC, b), [], False) for b in loose),
    ]
    return Forest(_trees(edges, cuts, list(solids.bodies)), closures, cuts)


def _trees(edges: list[Joint], cuts: list[Joint], bodies: list[str]) -> list[list[Joint]]:
    """Walk each tree depth first, and turn round the joints that point towards its root."""
    around: dict[str, list[Joint]] = defaultdict(list)
    for joint in edges:
        for end in joint.ends:
            around[end].append(joint)
    for joint in cuts:
        around[joint.ends[0]].append(joint)
    place, leaves = {body: index for index, body in enumerate(bodies)}, set(cuts)
    trees = []
    for base in sorted(around[STATIC], key=lambda joint: place[joint.ends[1]]):
        tree, waiting = [], [(STATIC, base)]
        while waiting:
            parent, joint = waiting.pop()
            tree.append(joint if joint.ends[0] == parent else joint.reversed())
            child = tree[-1].ends[1]
            if joint not in leaves:
                waiting += [(child, next_) for next_ in around[child][::-1] if next_ is not joint]
        trees.append(tree)
    return trees


def _is_bolt(joint: Joint) -> bool:
    is_fixed = joint.segments[0].kind == JointType.FIXED
    return is_fixed and joint.ends[0] == STATIC and not joint.closes_a_loop


def _is_plain(joint: Joint, named: set[Sdf.Path]) -> bool:
    """Whether a closure of the solver's can stand for it."""
    first = joint.segments[0]
    return (
        len(joint.segments) == 1
        and first.kind in (JointType.FIXED, JointType.BALL, JointType.REVOLUTE)
        and all(axis.is_idle for axis in first.axes)
        and not (first.passive or first.attributes or first.prim.GetPath() in named)
    )


def _rank(joint: Joint, named: set[Sdf.Path]) -> tuple[bool, ...]:
    """The joints that come last close the loops."""
    kind = joint.segments[0].kind
    is_driven = any(axis.drive for segment in joint.segments for axis in segment.axes)
    return (
        kind == JointType.DISTANCE,
        joint.closes_a_loop,
        not _is_bolt(joint),
        _is_plain(joint, named),
        not is_driven,
    )


def _chained(joints: list[Joint]) -> list[Joint]:
    """Join the slides, hinges and balls between one pair of bodies, which add their freedoms."""
    chained: list[Joint] = []
    places: dict[frozenset[str], int] = {}
    for joint in joints:
        pair = frozenset(joint.ends)
        adds = not joint.closes_a_loop and joint.segments[0].kind in (*_SCALAR, JointType.BALL)
        if adds and pair in places:
            first = chained[places[pair]]
            (segment,) = (joint if joint.ends == first.ends else joint.reversed()).segments
            if not any(_repeats(segment, earlier) for earlier in first.segments):
                # It starts from a link with the child's frame, which the joints before it carry.
                zero = segment.inner * motion(segment.axes, [-a.reference for a in segment.axes])
                segments = [*first.segments, replace(segment, outer=zero)]
                chained[places[pair]] = replace(first, segments=segments)
                continue
        elif adds:
            places[pair] = len(chained)
        chained.append(joint)
    return chained


def _repeats(one: Segment, other: Segment) -> bool:
    """Whether it adds no freedom, as a door's second hinge. It then holds the two bodies too."""
    if JointType.BALL in (one.kind, other.kind):
        return JointType.PRISMATIC not in (one.kind, other.kind)
    line, second = (each.inner.direction(each.axes[0].direction) for each in (one, other))
    apart = np.cross(line, one.inner.position - other.inner.position) * (not one.axes[0].slides)
    return one.kind == other.kind and bool(
        max(np.linalg.norm(np.cross(line, second)), np.linalg.norm(apart)) < _PARALLEL
    )
