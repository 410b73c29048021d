"""A tilted slab with boxes on it: the plainest test of whether friction holds."""

import math
from dataclasses import dataclass

import newton
import warp as wp

from steelviz_scenes.parts.shapes import Material, Y, add_fixture, at, turn
from steelviz_scenes.stage import Body, View

HALF_THICKNESS = 0.05


@dataclass(frozen=True)
class Slope:
    """It rises along x by `gradient`, and the middle of its slab is at `centre`."""

    gradient: float
    centre: tuple[float, float, float]

    @property
    def pose(self) -> wp.transform:
        return at(*self.centre, turn(Y, -math.atan(self.gradient)))

    def add(self, builder: newton.ModelBuilder, half: tuple[float, float], mu: float) -> None:
        add_fixture(builder, "slope", self.pose, (*half, HALF_THICKNESS), Material(mu=mu))

    def resting(self, uphill: float, across: float, half_height: float) -> wp.transform:
        """The pose of a box that lies on it, so far from its middle."""
        return self.pose * at(uphill, across, HALF_THICKNESS + half_height)


def moved(view: View, body: Body, start: wp.transform) -> float:
    """How far a body is from where it started, in m."""
    return math.dist(view.position(body), start.p)
