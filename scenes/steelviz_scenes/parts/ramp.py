"""A 25° ramp, on which a cube slides where μ is below tan 25° = 0.47."""

import math

import newton
import numpy as np

from steelviz_scenes.parts.palette import Color
from steelviz_scenes.parts.shapes import Material, Y, add_box, add_fixture, at, turn
from steelviz_scenes.stage import View

_CENTRE = at(0.0, 0.0, 0.4, turn(Y, math.radians(25.0)))
_START = _CENTRE * at(-0.7, 0.0, 0.081)


def add_ramp(builder: newton.ModelBuilder, label: str, y: float, width: float, mu: float) -> None:
    add_fixture(builder, label, at(0.0, y, 0.0) * _CENTRE, (0.9, width / 2, 0.03), Material(mu=mu))


def add_cube(builder: newton.ModelBuilder, label: str, y: float, color: Color, mu: float) -> None:
    """Add a cube that rests near the top of a ramp."""
    add_box(builder, label, at(0.0, y, 0.0) * _START, 0.05, color, Material(mu=mu))


def slide(body: int, view: View) -> float:
    """Return how far a cube is from its start, seen from the side."""
    return float(np.linalg.norm((view.position(body) - np.array(_START.p))[::2]))
