"""Marks: dots, lines and arrows that are placed in the world and sized in pixels.

Each is a row of floats for `mark.vert`. A later mark is drawn over an earlier one.
"""

from collections.abc import Iterable
from enum import IntEnum

import numpy as np
from numpy.typing import ArrayLike

from steelviz.render.extents import FARTHEST
from steelviz.sim.data.geometry import Floats

# In floats: start and size, end and style, colour and opacity.
MARK_FIELDS = (4, 4, 4)


class Style(IntEnum):
    """The styles of marks, numbered as in `common.glsl`."""

    DOT = 0
    RING = 1
    DIAMOND = 2
    QUARTERED = 3  # the sign for a centre of mass
    CROSS = 4
    STROKE = 5  # a line with no outline, so that many join into a curve
    LINE = 6
    DASHES = 7
    PIN = 8  # a line whose end is given as an offset in the world's axes, counted in pixels
    ARROW = 9  # likewise
    PATCH = 10  # a level square, whose end is the offset from its centre to one side


def marks(
    style: Style,
    start: ArrayLike,
    end: ArrayLike = 0.0,
    *,
    size: ArrayLike,
    color: ArrayLike,
    opacity: ArrayLike = 1.0,
) -> Floats:
    """Return a mark for each start.

    `size` is a symbol's radius, or half a line's width, in pixels.
    """
    starts = np.reshape(start, (-1, 3))
    table = np.empty((len(starts), sum(MARK_FIELDS)), dtype=np.float32)
    table[:, 0:3], table[:, 3] = starts, size
    table[:, 4:7], table[:, 7] = end, style
    table[:, 8:11], table[:, 11] = color, opacity
    return table


def join(tables: Iterable[Floats]) -> Floats:
    """Join tables of marks into one, without the marks that are not finite."""
    table = np.concatenate([np.empty((0, sum(MARK_FIELDS)), dtype=np.float32), *tables])
    sound = np.abs(table) < FARTHEST
    return table if sound.all() else table[sound.all(axis=1)]
