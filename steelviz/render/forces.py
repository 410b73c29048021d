"""Arrows for the rows' forces. An arrow's length is in proportion to its force."""

import math
from collections.abc import Iterator
from typing import cast

import numpy as np

from steelviz.render import palette
from steelviz.render.marks import Style, marks
from steelviz.render.vectors import Array, unit
from steelviz.sim.data.frame import Frame
from steelviz.sim.data.geometry import Floats
from steelviz_solver.kinds import OF_FORCES

ARROW_LENGTH = 60.0  # pixels, for a force of the scale's newtons
LONGEST_ARROW = 4.0 * ARROW_LENGTH  # a longer one is cut to this, and drawn thick
_SHORTEST_ARROW = 3.0  # pixels
_GRAVITY = 9.81  # m/s², only to choose a scale
_LEADS = (1.0, 2.0, 5.0)


def force_marks(frame: Frame, scale: float | None) -> Iterator[Floats]:
    points, forces = row_forces(frame)
    if len(points):
        length = ARROW_LENGTH * np.linalg.norm(forces, axis=1) / (scale or usual_scale(frame))
        seen = length > _SHORTEST_ARROW
        arrows = unit(forces) * np.minimum(length, LONGEST_ARROW)[:, None]
        width = np.where(length > LONGEST_ARROW, 2.4, 1.2)
        yield marks(Style.ARROW, points[seen], arrows[seen], size=width[seen], color=palette.FORCE)


def row_forces(frame: Frame) -> tuple[Floats, Array]:
    """Return the point, and the force in N, of each normal, friction pair, closure and other."""
    rows = frame.report.rows
    pushing = np.flatnonzero(~rows.angular & (rows.impulse != 0.0))
    if len(pushing) == 0:
        return rows.point[:0], np.zeros((0, 3))
    impulses = rows.direction * (rows.impulse * towards_mover(frame))[:, None]
    alone = np.arange(len(rows)) * (OF_FORCES.mask(rows.kind) & (rows.joint < 0))
    owner = np.column_stack([rows.kind, rows.joint, rows.contact, rows.tendon, alone])[pushing]
    first = np.flatnonzero(np.diff(owner, axis=0, prepend=-2).any(axis=1))
    forces = np.add.reduceat(impulses[pushing], first) / cast(float, frame.settings["dt"])
    return rows.point[pushing[first]], forces


def towards_mover(frame: Frame) -> Array:
    """Return -1 for rows whose first body is fixed, so arrows show the force on the second."""
    fixed = np.append(frame.geometry.bodies.kinematic, True)
    return np.where(fixed[frame.report.rows.bodies[:, 0]], -1.0, 1.0)


def usual_scale(frame: Frame) -> float:
    """Return a round force near that on one of four contacts under the median tree.

    Only the trees that float count, if there are any, since a fixed base bears the others.
    """
    geometry = frame.geometry
    mass = np.where(geometry.bodies.kinematic, 0.0, np.nan_to_num(frame.mass))
    of_trees = np.bincount(geometry.trees, mass, len(mass))
    floats = np.isin([*geometry.joints.kind, ""], "free")[geometry.bodies.joint]
    for chosen in (floats & (of_trees > 0.0), of_trees > 0.0):
        if chosen.any():
            return scale_of(level_of(_GRAVITY * float(np.median(of_trees[chosen])) / 4.0))
    return 1.0


def scale_of(level: int) -> float:
    """Return the round number of a level. Levels 0, 1, 2 and 3 are 1, 2, 5 and 10."""
    decade, lead = divmod(level, len(_LEADS))
    return _LEADS[lead] * 10.0**decade


def level_of(force: float) -> int:
    """Return the level of the round number that is nearest to a force."""
    return round(len(_LEADS) * math.log10(force))
