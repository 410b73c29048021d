"""Shows a body's inertia as a box: the uniform solid with the same mass and tensor.

I₁ = m(b² + c²)/3 for half sides a, b, c, so a² = 3(I₂ + I₃ - I₁)/2m along principal axis 1.
"""

import numpy as np

from steelviz.render.extents import CORNERS
from steelviz.render.vectors import Array, Indices
from steelviz.sim.data.frame import Frame


def inertia_boxes(frame: Frame) -> tuple[Indices, Array]:
    """The bodies that have mass, and the corners (n, 8, 3) of their boxes in their own frames."""
    bodies = np.flatnonzero((frame.mass > 0.0) & np.isfinite(frame.inertia).all(axis=(1, 2)))
    moments, axes = np.linalg.eigh(frame.inertia[bodies].astype(np.float64))
    squares = 1.5 * (moments.sum(axis=1, keepdims=True) - 2.0 * moments) / frame.mass[bodies, None]
    half = np.sqrt(np.maximum(squares, 0.0))
    corners = (CORNERS * half[:, None]) @ axes.swapaxes(1, 2)
    return bodies, corners + frame.centre_of_mass[bodies, None]
