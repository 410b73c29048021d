"""A 25° ramp, on which a cube slides where μ is below tan 25° = 0.47."""

import math

import newton

from steelviz_scenes.parts.palette import Color
from steelviz_scenes.parts.shapes import Material, Y, add_box, add_fixture, at, turn
from steelviz_scenes.stage import View

_ANGLE, _HEIGHT = math.radians(25.0), 0.4  # of the ramp's centre, in m
_UPHILL, _ABOVE = 0.7, 0.081  # m from there to a cube's start
_START_X = _ABOVE * math.sin(_ANGLE) - _UPHILL * math.cos(_ANGLE)
_START_Z = _ABOVE * math.cos(_ANGLE) + _UPHILL * math.sin(_ANGLE) + _HEIGHT


def add_ramp(builder: newton.ModelBuilder, label: str, y: float, width: float, mu: float) -> None:
    pose = at(0.0, y, _HEIGHT, turn(Y, _ANGLE))
    add_fixture(builder, label, pose, (0.9, width / 2, 0.03), Material(mu=mu))


def add_cube(builder: newton.ModelBuilder, label: str, y: float, color: Color, mu: float) -> None:
    """Add a cube that rests near the top of a ramp."""
    add_box(
        builder, label, at(_START_X, y, _START_Z, turn(Y, _ANGLE)), 0.05, color, Material(mu=mu)
    )


def slide(body: int, view: View) -> float:
    """Return how far a cube is from its start, seen from the side."""
    x, _, z = view.position(body)
    return math.hypot(x - _START_X, z - _START_Z)
