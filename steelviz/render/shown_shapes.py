"""Frames as the view asks for them: with other geom groups, transparent, or at drags' targets."""

from collections.abc import Mapping
from dataclasses import replace
from functools import lru_cache

import numpy as np
from scipy.spatial.transform import Rotation

from steelviz.render.vectors import Array
from steelviz.sim.data.frame import Frame
from steelviz.sim.data.geometry import Floats, Geometry
from steelviz.sim.data.materials import SHOWN_GROUPS, Material

_OPACITY = 0.3  # of a transparent body
_SAME_POSE = 1e-4  # m, and likewise of a quaternion's components


def with_groups(frame: Frame, groups: frozenset[int]) -> Frame:
    return replace(frame, geometry=_with_groups(frame.geometry, groups))


def with_transparent_bodies(frame: Frame) -> Frame:
    """The world's own shapes stay as they are."""
    return replace(frame, geometry=_transparent(frame.geometry))


def is_elsewhere(pose: Floats, target: Array) -> bool:
    turn = min(np.abs(pose[3:] - sign * target[3:]).max() for sign in (1.0, -1.0))
    return bool(max(np.abs(pose[:3] - target[:3]).max(), turn) > _SAME_POSE)


def at_targets(frame: Frame, targets: Mapping[int, Array]) -> Frame:
    """Return the frame with only these bodies and their trees, at the poses that they go to."""
    poses, geometry = np.full_like(frame.poses, np.nan), frame.geometry
    for body, target in targets.items():
        if body >= len(poses):
            continue
        tree = np.flatnonzero(geometry.trees == body) if geometry.roots[body] else np.array([body])
        if np.isfinite(own := frame.poses[tree]).all():
            turn = Rotation.from_quat(target[3:]) * Rotation.from_quat(frame.poses[body, 3:]).inv()
            poses[tree, :3] = target[:3] + turn.apply(own[:, :3] - frame.poses[body, :3])
            poses[tree, 3:] = (turn * Rotation.from_quat(own[:, 3:])).as_quat()
    return replace(frame, poses=poses)


@lru_cache(maxsize=16)
def _with_groups(geometry: Geometry, groups: frozenset[int]) -> Geometry:
    shapes = geometry.shapes
    is_switched = np.isin(shapes.group, list(groups ^ SHOWN_GROUPS))
    visible = np.where(is_switched, np.isin(shapes.group, list(groups)), shapes.visible)
    return replace(geometry, shapes=replace(shapes, visible=visible))


@lru_cache(maxsize=16)
def _transparent(geometry: Geometry) -> Geometry:
    shapes = geometry.shapes
    opaque = (*shapes.materials, Material())
    clear = tuple(replace(each, opacity=_OPACITY * each.opacity) for each in opaque)
    material = shapes.material_indices % len(opaque) + len(opaque) * (shapes.body >= 0)
    shown = replace(shapes, material=material.astype(np.int32), materials=opaque + clear)
    return replace(geometry, shapes=shown)
