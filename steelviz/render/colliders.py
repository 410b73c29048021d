"""A frame as the solver sees it: the shapes that collide, in place of those that are for show."""

from dataclasses import replace
from functools import lru_cache

import numpy as np

from steelviz.render.palette import COLLIDERS
from steelviz.sim.data.frame import Frame
from steelviz.sim.data.geometry import Geometry


def with_colliders(frame: Frame) -> Frame:
    return replace(frame, geometry=_colliders_of(frame.geometry))


@lru_cache(maxsize=16)
def _colliders_of(geometry: Geometry) -> Geometry:
    """Return the geometry with its colliders shown.

    They are coloured by body, since a file seldom gives them a colour.
    """
    shapes = geometry.shapes
    by_body = np.array(COLLIDERS, dtype=np.float32)[shapes.body % len(COLLIDERS)]
    color = np.where(shapes.body[:, None] < 0, shapes.color, by_body)
    shown = replace(shapes, visible=shapes.collides, color=color, materials=())
    return replace(geometry, shapes=shown)
