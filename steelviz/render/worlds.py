"""Lays copies of a scene out on a grid for drawing. In the simulation they are all at one place."""

import math
from dataclasses import replace
from functools import lru_cache
from weakref import WeakKeyDictionary

import numpy as np

from steelviz.render.camera import Camera
from steelviz.render.extents import extents_of
from steelviz.render.framing import frame_all
from steelviz.render.vectors import Array, Indices, ground_axes
from steelviz.sim.data.frame import Frame
from steelviz.sim.data.geometry import Floats, Geometry, ShapeKind
from steelviz.sim.data.stand_ins import shown_geometry
from steelviz.sim.data.transforms import rotation_matrices
from steelviz.sim.data.world_labels import copies_of
from steelviz_solver import Rows

_PITCH = 1.5  # of a copy's width
_MARGIN = 1.4  # times the distance at which a world fills the picture
_LEAST_WIDTH = 0.3  # m

_grids: WeakKeyDictionary[Geometry, tuple[Array, Geometry]] = WeakKeyDictionary()


def spaced(frame: Frame) -> Frame:
    """Return the frame as it is drawn.

    Copies are on a grid, lost bodies at their last poses, and those with no look have stand-ins.
    """
    if shown_geometry(frame) is not frame.geometry:
        frame = _with_stand_ins(frame)
    if frame.poses_before is not None:
        frame = _with_lost_bodies(frame)
    return frame if copies_of(frame.geometry) == 1 else _spaced(frame)


def offset_of(frame: Frame, body: int) -> Array:
    """Return the offset from a body's place in the simulation to where it is drawn."""
    if copies_of(frame.geometry) == 1:
        return np.zeros(3)
    offset: Array = _grid(_with_stand_ins(frame))[0][frame.geometry.bodies.world[body]]
    return offset


def frame_world(camera: Camera, frame: Frame, world: int, aspect: float) -> Camera:
    """Keep the direction, and fit the bodies of one world of a frame as it is drawn."""
    shapes = frame.geometry.shapes
    is_in_it = np.append(frame.geometry.bodies.world == world, False)
    alone = replace(frame.geometry, shapes=replace(shapes, visible=is_in_it[shapes.body]))
    poses = np.where(is_in_it[:-1, None], frame.poses, np.float32("nan"))
    tight = frame_all(camera, [replace(frame, geometry=alone, poses=poses)], aspect)
    return tight.look_at(tight.target, _MARGIN * tight.distance)


@lru_cache(maxsize=4)
def _with_stand_ins(frame: Frame) -> Frame:
    return replace(frame, geometry=shown_geometry(frame))


@lru_cache(maxsize=4)
def _with_lost_bodies(frame: Frame) -> Frame:
    """Put each body whose state is not finite back at its last pose."""
    assert frame.poses_before is not None
    is_finite = np.isfinite(np.hstack([frame.poses, frame.velocities])).all(axis=1, keepdims=True)
    return replace(frame, poses=np.where(is_finite, frame.poses, frame.poses_before))


@lru_cache(maxsize=4)
def _spaced(frame: Frame) -> Frame:
    """Put a frame's copies on their grid, and those of each ghost that has as many."""
    offsets, geometry = _grid(frame)
    ghosts = tuple(
        _on_grid(ghost, *_grid(ghost, offsets))
        if copies_of(ghost.geometry) == len(offsets)
        else spaced(ghost)
        for ghost in frame.ghosts
    )
    return replace(_on_grid(frame, offsets, geometry), ghosts=ghosts)


def _on_grid(frame: Frame, offsets: Array, geometry: Geometry) -> Frame:
    def moved(rows: Rows) -> Rows:
        return replace(rows, point=_shifted(rows.point, offsets[rows.world]))

    report = replace(
        frame.report, rows=moved(frame.report.rows), dropped=moved(frame.report.dropped)
    )
    poses = _shifted(frame.poses, offsets[geometry.bodies.world])
    return replace(frame, geometry=geometry, poses=poses, report=report)


def _grid(frame: Frame, given: Array | None = None) -> tuple[Array, Geometry]:
    """Return each world's offset, and the geometry with its static parts moved by those."""
    geometry = frame.geometry
    if geometry not in _grids or not (given is None or given is _grids[geometry][0]):
        shapes, joints, copies = geometry.shapes, geometry.joints, geometry.world_count
        offsets = _offsets(frame) if given is None else given
        is_ground = np.isin(np.arange(len(shapes.body)), _infinite_planes(geometry))
        by_shape = offsets.repeat(len(shapes.body) // copies, axis=0)
        by_joint = offsets.repeat(len(joints.parent) // copies, axis=0)
        pose = _shifted(shapes.pose, by_shape * ((shapes.body < 0) & ~is_ground)[:, None])
        anchors = _shifted(joints.parent_anchor, by_joint * (joints.parent < 0)[:, None])
        shapes, joints = replace(shapes, pose=pose), replace(joints, parent_anchor=anchors)
        _grids[geometry] = offsets, replace(geometry, shapes=shapes, joints=joints)
    return _grids[geometry]


def _offsets(frame: Frame) -> Array:
    """Return each copy's offset along the ground, which all share, and which may be a slope."""
    geometry, extents = frame.geometry, extents_of(frame.geometry)
    axes, copies = ground_axes(geometry.up_axis)[:2], geometry.world_count
    for plane in _infinite_planes(geometry)[:1]:
        axes = rotation_matrices(geometry.shapes.pose[plane].astype(np.float64)).T[:2]
    corners = extents.world_corners(frame.poses)[: len(extents.solids) // copies].reshape(-1, 3)
    across = corners[np.isfinite(corners).all(axis=1)] @ axes.T
    width = np.maximum(np.ptp(across, axis=0) if len(across) else 0.0, _LEAST_WIDTH)
    pitch = width + (_PITCH - 1.0) * width.max()
    row, column = np.divmod(np.arange(copies), math.ceil(math.sqrt(copies)))
    offsets: Array = (np.column_stack([column, row]) * pitch) @ axes
    return offsets


def _infinite_planes(geometry: Geometry) -> Indices:
    shapes = geometry.shapes
    is_infinite = (shapes.kind == ShapeKind.PLANE) & (shapes.scale[:, :2] <= 0.0).any(axis=1)
    return np.flatnonzero(is_infinite & (shapes.body < 0))


def _shifted(table: Floats, offsets: Array) -> Floats:
    shifted = table.copy()
    shifted[:, :3] += offsets
    return shifted
