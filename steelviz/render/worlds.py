"""Lays worlds that share a place out on a grid, for drawing only."""

import math
from dataclasses import fields, replace
from functools import lru_cache
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
from scipy.spatial import KDTree

from steelviz.render.camera import Camera
from steelviz.render.extents import FARTHEST, extents_of
from steelviz.render.framing import SMALL_SCENERY, frame_all
from steelviz.render.vectors import Array, Indices, ground_axes
from steelviz.sim.data.frame import Frame, WorldGrid
from steelviz.sim.data.geometry import Bodies, Flags, Floats, Geometry, ShapeKind, Shapes
from steelviz.sim.data.stand_ins import shown_geometry
from steelviz.sim.data.transforms import rotation_matrices
from steelviz.sim.data.world_frames import last_poses
from steelviz.sim.data.world_index import world_index
from steelviz.sim.data.world_labels import copies_of
from steelviz_solver import Rows

_PITCH = 1.5  # of a world's width
_MARGIN = 1.4  # times the distance at which a world fills the picture
_LEAST_WIDTH = 0.3  # m
_OVERLAP = 0.5  # of a world's width; worlds whose nearest neighbours are closer share a place
_FIXTURE = 3.0  # times a world's width; a shape that all worlds share is ground if it is larger

_grids: WeakKeyDictionary[Bodies, WorldGrid] = WeakKeyDictionary()


def spaced(frame: Frame) -> Frame:
    """Return the frame as it is drawn.

    Worlds are on a grid, lost bodies at their last poses, and those with no look have stand-ins.
    """
    if shown_geometry(frame) is not frame.geometry:
        frame = _with_stand_ins(frame)
    if frame.poses_before is not None:
        frame = _with_lost_bodies(frame)
    return frame if frame.geometry.world_count == 1 else _spaced(frame)


def grid_of(frame: Frame) -> WorldGrid:
    """Return the grid of a frame's model, which stays the same for as long as that model lasts."""
    bodies = frame.geometry.bodies
    if frame.grid is None and bodies not in _grids:
        _grids[bodies] = _lay_out(replace(frame, geometry=shown_geometry(frame)))
    return frame.grid or _grids[bodies]


def offset_of(frame: Frame, body: int) -> Array:
    """Return the offset from a body's place in the simulation to where it is drawn."""
    if frame.geometry.world_count == 1:
        return np.zeros(3)
    return np.array(grid_of(frame).offsets[world_index(frame.geometry).body[body]], np.float64)


def world_centres(frame: Frame) -> Array:
    """Return where each world's bodies are drawn, on average. A lost world is at its offset."""
    return _centres(frame.geometry, frame.poses) + grid_of(frame).offsets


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
    before = last_poses(frame)
    assert before is not None
    is_finite = np.isfinite(np.hstack([frame.poses, frame.velocities])).all(axis=1, keepdims=True)
    return replace(frame, poses=np.where(is_finite, frame.poses, before))


@lru_cache(maxsize=4)
def _spaced(frame: Frame) -> Frame:
    """Put a frame's worlds on their grid, and those of each ghost that has as many."""
    grid, ghosts = grid_of(frame), []
    shown = None if frame.worlds is None else tuple(frame.worlds.tolist())
    for ghost in frame.ghosts:
        geometry = _with_worlds_of(ghost.geometry, frame.geometry)
        is_alike = geometry.world_count == frame.geometry.world_count
        ghosts.append(_on_grid(ghost, geometry, grid, shown) if is_alike else spaced(ghost))
    return replace(_on_grid(frame, frame.geometry, grid, shown), ghosts=tuple(ghosts))


@lru_cache(maxsize=4)
def _with_worlds_of(own: Geometry, other: Geometry) -> Geometry:
    """Give a replay of a model's bodies the model's worlds, if it knows of none."""
    if own.world_count > 1 or len(own.bodies.label) != len(other.bodies.label):
        return own
    bodies = replace(own.bodies, world=other.bodies.world)
    return replace(own, bodies=bodies, world_count=other.world_count)


def _on_grid(
    frame: Frame, geometry: Geometry, grid: WorldGrid, shown: tuple[int, ...] | None
) -> Frame:
    def moved(rows: Rows) -> Rows:
        return replace(rows, point=_shifted(rows.point, grid.offsets[rows.world]))

    report = replace(
        frame.report, rows=moved(frame.report.rows), dropped=moved(frame.report.dropped)
    )
    poses = _shifted(frame.poses, grid.offsets[world_index(geometry).body])
    pieces, placed = frame.tendon_pieces, _placed(geometry, grid, shown)
    offsets = grid.offsets[world_index(geometry).tendon[pieces.tendon], None]
    pieces = replace(pieces, points=pieces.points + offsets)
    return replace(frame, geometry=placed, poses=poses, report=report, tendon_pieces=pieces)


@lru_cache(maxsize=16)
def _placed(geometry: Geometry, grid: WorldGrid, shown: tuple[int, ...] | None) -> Geometry:
    """Return the geometry with its static parts on the grid, and only these worlds in sight."""
    shapes, joints, index = geometry.shapes, geometry.joints, world_index(geometry)
    chosen = np.arange(index.count) if shown is None else np.array(shown)
    world = _shape_worlds(geometry)
    is_ground = np.isin(np.arange(len(world)), _infinite_planes(geometry))
    is_shown = np.append(index.mask(chosen), True)[world]
    if grid.offsets.any() and (is_fixture := _fixtures(geometry, grid.width)).any():
        repeats = np.flatnonzero(is_fixture).repeat(len(chosen))
        shapes = _taken(shapes, np.append(np.arange(len(world)), repeats))
        world = np.append(world, np.resize(chosen, len(repeats)))
        is_shown = np.append(is_shown & ~is_fixture, np.ones(len(repeats), np.bool_))
        is_ground = np.append(is_ground, np.zeros(len(repeats), np.bool_))
    moves = (shapes.body < 0) & (world >= 0) & ~is_ground
    shapes = replace(
        shapes,
        pose=_shifted(shapes.pose, grid.offsets[world] * moves[:, None]),
        visible=shapes.visible & is_shown,
        collides=shapes.collides & is_shown[: len(shapes.collides)],
    )
    by_joint = grid.offsets[index.joint] * (joints.parent < 0)[:, None]
    joints = replace(joints, parent_anchor=_shifted(joints.parent_anchor, by_joint))
    return replace(geometry, shapes=shapes, joints=joints)


def _lay_out(frame: Frame) -> WorldGrid:
    """Return each world's offset along the ground, which all share, and which may be a slope."""
    geometry, extents = frame.geometry, extents_of(frame.geometry)
    axes, count = ground_axes(geometry.up_axis)[:2], geometry.world_count
    for plane in _infinite_planes(geometry)[:1]:
        axes = rotation_matrices(geometry.shapes.pose[plane].astype(np.float64)).T[:2]
    are_copies = copies_of(geometry) > 1
    poses = frame.poses if are_copies or not len(frame.samples.poses) else frame.samples.poses[0]
    corners, world = extents.world_corners(poses) @ axes.T, _shape_worlds(geometry)[extents.solids]

    def sides(chosen: Flags) -> Array:
        across = corners[chosen].reshape(-1, 2)
        across = across[np.isfinite(across).all(axis=1)]
        return np.maximum(np.ptp(across, axis=0) if len(across) else np.zeros(2), _LEAST_WIDTH)

    size = sides(world == 0)
    width = float(size.max())
    if not are_copies:
        is_fixture = _fixtures(geometry, width)[extents.solids]
        is_mesh = geometry.shapes.mesh[extents.solids] >= 0
        has_terrain = ((world < 0) & (extents.body < 0) & ~is_fixture & is_mesh).any()
        centres = _centres(geometry, poses) @ axes.T
        if has_terrain or not _share_a_place(centres, float(size.min())):
            return WorldGrid(np.zeros((count, 3), np.float32), width)
        size = sides((world >= 0) | is_fixture)
    pitch = size + (_PITCH - 1.0) * size.max()
    row, column = np.divmod(np.arange(count), math.ceil(math.sqrt(count)))
    return WorldGrid(((np.column_stack([column, row]) * pitch) @ axes).astype(np.float32), width)


def _share_a_place(centres: Array, width: float) -> bool:
    distinct = np.unique(centres.round(4), axis=0)  # a tree is slow on equal points
    if 2 * len(distinct) <= len(centres):
        return True
    gaps = KDTree(distinct).query(distinct, k=2, p=np.inf)[0][:, 1]
    return bool(np.median(gaps) < _OVERLAP * width)


def _centres(geometry: Geometry, poses: Floats) -> Array:
    index = world_index(geometry)
    is_known = (np.abs(poses[:, :3]) < FARTHEST).all(axis=1)
    worlds, places = index.body[is_known], poses[is_known, :3]
    sums = np.column_stack([np.bincount(worlds, each, index.count) for each in places.T])
    return np.asarray(sums / np.bincount(worlds, minlength=index.count).clip(min=1)[:, None])


def _shape_worlds(geometry: Geometry) -> Indices:
    """Return each shape's world, or -1 for one that all worlds share."""
    shapes, copies = geometry.shapes, copies_of(geometry)
    if copies > 1:
        return np.arange(copies).repeat(len(shapes.body) // copies)
    own = np.full(len(shapes.body), -1)
    own[: len(shapes.world)] = shapes.world  # a replay has none, and a stand-in is on a body
    return np.where(shapes.body < 0, own, np.append(geometry.bodies.world, -1)[shapes.body])


def _fixtures(geometry: Geometry, width: float) -> Flags:
    """Return a mask of the small static shapes that all worlds share, such as a table."""
    extents, is_small = extents_of(geometry), np.zeros(len(geometry.shapes.body), np.bool_)
    is_small[extents.solids] = extents.radius <= max(_FIXTURE * width, SMALL_SCENERY)
    return np.asarray(is_small & (geometry.shapes.body < 0) & (_shape_worlds(geometry) < 0))


def _taken(shapes: Shapes, indices: Indices) -> Shapes:
    """Return these entries of each array that has one for each shape."""
    columns = {field.name: getattr(shapes, field.name) for field in fields(shapes)}
    taken: dict[str, Any] = {
        name: column[indices]
        for name, column in columns.items()
        if isinstance(column, np.ndarray) and len(column) == len(shapes.body)
    }
    labels = tuple(shapes.label[index] for index in indices.tolist()) if shapes.label else ()
    return replace(shapes, label=labels, **taken)


def _infinite_planes(geometry: Geometry) -> Indices:
    shapes = geometry.shapes
    is_infinite = (shapes.kind == ShapeKind.PLANE) & (shapes.scale[:, :2] <= 0.0).any(axis=1)
    return np.flatnonzero(is_infinite & (shapes.body < 0))


def _shifted(table: Floats, offsets: Floats) -> Floats:
    shifted = table.copy()
    shifted[:, :3] += offsets
    return shifted
