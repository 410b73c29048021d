"""Draws tendons as chains of capsules: straight, round their wraps, and sagging where slack."""

import numpy as np

from steelviz.render.batches import INSTANCE_FIELDS, material_fields
from steelviz.render.vectors import Array, Indices, unit
from steelviz.sim.data.frame import Frame
from steelviz.sim.data.materials import Material
from steelviz.sim.data.tendons import TendonPieces

_ARC_STEP = 0.2  # rad
_MOST_ARC_STEPS = 400
_SAG_STEPS = 24
_LEAST_SLACK = 1e-3  # of a cable's span
_HALVINGS = 30


def tendon_capsules(frame: Frame) -> Array:
    """Return the instances of a sphere that draw a frame's tendons, as `INSTANCE_FIELDS`."""
    pieces, table = frame.tendon_pieces, frame.geometry.tendons
    pieces = pieces.where(np.asarray(np.isfinite(pieces.points).all(axis=(1, 2))))
    if not len(pieces):
        return np.zeros((0, sum(INSTANCE_FIELDS)))
    piece, starts, ends = strokes(pieces, np.eye(3)[frame.geometry.up_axis])
    tendon, spans = pieces.tendon[piece], ends - starts
    along = unit(np.where(spans[:, 2:] < 0.0, -spans, spans))  # a capsule has no front or back
    turn = unit(np.column_stack([-along[:, 1], along[:, 0], 0.0 * tendon, 1.0 + along[:, 2]]))
    radius, half = np.tile(table.radius[tendon, None], 3), np.linalg.norm(spans, axis=1) / 2.0
    in_world = np.full(len(tendon), -1.0)
    placed = [(starts + ends) / 2, in_world, turn, radius, half, table.color[tendon]]
    return np.column_stack([*placed, np.tile(material_fields(Material()), (len(tendon), 1))])


def strokes(pieces: TendonPieces, up: Array) -> tuple[Indices, Array, Array]:
    """Cut pieces into straight strokes, and return each one's piece, start and end."""
    start, end, centre = pieces.points.astype(np.float64).swapaxes(0, 1)
    angle, span = np.linalg.norm(pieces.turn, axis=1), np.linalg.norm(end - start, axis=1)
    sags = pieces.slack > _LEAST_SLACK * span
    counts = np.where(sags, _SAG_STEPS, np.ceil(angle / _ARC_STEP).clip(1, _MOST_ARC_STEPS))
    piece = np.repeat(np.arange(len(pieces)), counts.astype(np.intp))
    shares = (np.arange(len(piece)) - (np.cumsum(counts) - counts)[piece] + [[0], [1]]) / counts[
        piece
    ]
    points = start[piece] + shares[..., None] * (end - start)[piece]
    if len(on := np.flatnonzero(angle[piece] > 0.0)):
        of = piece[on]
        turns = pieces.turn[of].astype(np.float64)
        points[:, on] = _on_helix(start[of], end[of], centre[of], turns, shares[:, on])
    if len(on := np.flatnonzero(sags[piece])):
        of = piece[on]
        points[:, on] = _on_catenary(
            start[of], end[of], (span + pieces.slack)[of], up, shares[:, on]
        )
    return piece, points[0], points[1]


def _on_helix(start: Array, end: Array, centre: Array, turn: Array, shares: Array) -> Array:
    axis, angles = unit(turn), (shares * np.linalg.norm(turn, axis=1))[..., None]
    across = np.cross(axis, start - centre)
    outward = np.cross(across, axis)
    rise = axis * (axis * (end - start)).sum(axis=1, keepdims=True) * shares[..., None]
    return np.asarray(start + outward * (np.cos(angles) - 1.0) + across * np.sin(angles) + rise)


def _on_catenary(start: Array, end: Array, length: Array, up: Array, shares: Array) -> Array:
    """Return the points at these shares of the length of a chain that hangs between two points.

    With the ends w apart along the ground and v in height, the chain is a·cosh(x/a), where
    sinh(z)/z = √(length² - v²)/w and z = w/2a. Its slope grows by 1/a for each unit of its length.
    """
    rise = (end - start) @ up
    level = end - start - rise[:, None] * up
    width = np.linalg.norm(level, axis=1).clip(min=1e-6 * length)
    ratio, z, step = np.sqrt(length**2 - rise**2) / width, np.full(len(width), 16.0), 8.0
    for _ in range(_HALVINGS):
        z, step = z + np.where(np.sinh(z) < ratio * z, step, -step), step / 2.0
    a, first = width / (2.0 * z), np.arctanh(rise / length) - z
    slopes = np.sinh(first) + shares * length / a
    x, y = a * (np.arcsinh(slopes) - first), a * (np.hypot(1.0, slopes) - np.cosh(first))
    return np.asarray(start + (x / width)[..., None] * level + y[..., None] * up)
