"""Marks of what makes a row unusual: softness, friction with a direction, a surface that moves."""

from collections.abc import Iterator

import numpy as np

from steelviz.render import palette
from steelviz.render.marks import Style, marks
from steelviz.render.vectors import Array, Indices, unit
from steelviz.sim.data.geometry import Floats
from steelviz_solver.kinds import RowKind
from steelviz_solver.report import Rows

FRICTION_AXIS = 24.0  # pixels, of the longer half axis
BELT_ARROW = 40.0  # pixels


def soft_marks(rows: Rows, shown: Indices) -> Iterator[Floats]:
    """Ring each of these rows that is soft."""
    if len(soft := shown[rows.soft[shown]]):
        yield marks(Style.RING, rows.point[soft], size=9.0, color=palette.SURFACE)


def has_surface_marks(rows: Rows) -> bool:
    return bool(rows.surface_speed.any() or (rows.axis_share < 1.0).any())


def surface_marks(rows: Rows, towards_mover: Array) -> Iterator[Floats]:
    """Draw the two axes of each ellipse of friction, and an arrow along each moving surface."""
    first = np.flatnonzero((rows.kind == RowKind.FRICTION) & (rows.part == 0))
    pairs = np.column_stack([first, first + 1])
    axes = pairs[(rows.axis_share[pairs] < 1.0).any(axis=1)].ravel()
    arms = FRICTION_AXIS * rows.axis_share[axes, None] * rows.direction[axes]
    for side in (-1.0, 1.0):
        yield marks(Style.PIN, rows.point[axes], side * arms, size=1.1, color=palette.SURFACE)
    belt = (rows.surface_speed[pairs, None] * rows.direction[pairs]).sum(axis=1)
    moves = belt.any(axis=1)
    arrows = BELT_ARROW * unit(belt * towards_mover[first, None])[moves]
    yield marks(Style.ARROW, rows.point[first[moves]], arrows, size=1.1, color=palette.SURFACE)
