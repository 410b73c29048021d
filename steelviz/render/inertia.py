"""Shows a body's inertia as a box: the uniform solid with the same mass and tensor."""

import numpy as np

from steelviz.render.extents import CORNERS
from steelviz.render.vectors import Array, Indices
from steelviz.sim.data.frame import Frame
from steelviz.sim.data.stand_ins import inertia_box


def inertia_boxes(frame: Frame) -> tuple[Indices, Array]:
    """The bodies that have mass, and the corners (n, 8, 3) of their boxes in their own frames."""
    bodies = np.flatnonzero((frame.mass > 0.0) & np.isfinite(frame.inertia).all(axis=(1, 2)))
    half, axes = inertia_box(frame.mass[bodies], frame.inertia[bodies])
    corners = (CORNERS * half[:, None]) @ axes.swapaxes(1, 2)
    return bodies, corners + frame.centre_of_mass[bodies, None]
