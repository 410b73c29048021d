"""Takes out the contacts that would only fight a sandbox's joints."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import combinations, product
from typing import Any

import newton
import numpy as np

from steelviz.sim.data.transforms import cross, length
from steelviz.sim.model.subset import PAIRS, PartArrays
from steelviz.sim.state.placement import Pose, Vector
from steelviz.sources.sandbox.mechanism import Joint, Mechanism

_TILT = 1e-5  # rad


def filtered(parts: PartArrays, mechanism: Mechanism, built_in: Mechanism) -> PartArrays:
    """Take out a mechanism's pairs of shapes, and put back those that a file's own took out."""
    apart, before = _shapes_apart(parts, mechanism), _shapes_apart(parts, built_in)
    pairs, key = parts.arrays[PAIRS].reshape(-1, 2), np.array([parts.count("shape"), 1])
    is_listed = np.isin(np.sort(pairs, axis=1) @ key, np.reshape([*apart | before], (-1, 2)) @ key)
    pairs = np.concatenate([pairs[~is_listed], np.reshape(sorted(before - apart), (-1, 2))])
    return replace(parts, arrays={**parts.arrays, PAIRS: pairs.astype(np.int32)})


def _shapes_apart(parts: PartArrays, mechanism: Mechanism) -> set[tuple[int, int]]:
    arrays, labels = parts.arrays, [*parts.labels["body"], None]
    shapes: dict[str | None, list[int]] = {}
    is_solid = arrays["shape_flags"] & int(newton.ShapeFlags.COLLIDE_SHAPES)
    for shape in np.flatnonzero(is_solid).tolist():
        shapes.setdefault(labels[arrays["shape_body"][shape]], []).append(shape)
    sides = [(shapes.get(a, []), shapes.get(b, [])) for a, b in _bodies_apart(mechanism.joints)]
    for shape in shapes.get(None, ()):
        is_endless = (arrays["shape_scale"][shape, :2] <= 0.0).all()
        if arrays["shape_type"][shape] == newton.GeoType.PLANE and is_endless:
            normal = Pose.of(arrays["shape_transform"][shape]).direction((0.0, 0.0, 1.0))
            sides += [([shape], shapes.get(body, [])) for body in _level(mechanism, normal)]
    return {(min(pair), max(pair)) for side in sides for pair in product(*side)}


def _bodies_apart(joints: Iterable[Joint]) -> Iterator[tuple[str | None, str | None]]:
    """Yield the two bodies of each joint, and all that are welded together. None is the world."""
    welded: dict[str | None, frozenset[str | None]] = {}
    for joint in joints:
        if joint.kind == "weld":
            first, second = (welded.get(end, frozenset([end])) for end in (joint.body, joint.to))
            welded |= dict.fromkeys(first | second, first | second)
        elif joint.to is not None:
            yield joint.body, joint.to
    for group in set(welded.values()):
        yield from combinations(group, 2)


def _level(mechanism: Mechanism, normal: Vector) -> set[str]:
    """Return the bodies whose joints hold them at one height above a plane, as a door's do.

    A contact could not push such a body away. Its force would be arbitrary, and its friction would
    jam the joint.
    """
    level: set[str | None] = {None}
    ends = []
    for joint in mechanism.joints:
        axis = Pose.of(mechanism.poses[joint.body]).direction(joint.axis)
        rises: dict[str, Any] = {
            "weld": 0.0,
            "slide": abs(axis @ normal),
            "hinge": length(cross(axis, normal)),
        }
        if rises.get(joint.kind, 1.0) < _TILT:
            ends.append({joint.body, joint.to})
    while more := [pair for pair in ends if len(pair & level) == 1]:
        level.update(*more)
    return {body for body in level if body is not None}
