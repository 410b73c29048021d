"""Measures a model's size at its start, and warns if that suggests a wrong unit."""

from dataclasses import dataclass

import newton
import numpy as np
from numpy.typing import NDArray

from steelviz.sim.state.placement import Pose
from steelviz.sources.robots.report import Kind, Notes
from steelviz.sources.robots.skeleton import owner, shape_bounds, start_poses

_PLAUSIBLE_SIZE = (0.005, 30.0)  # m
_PLAUSIBLE_DENSITY = (1e-3, 1e5)  # kg/m³ of a bounding box; the densest metal has 22,600
_ODD_RATIO = 100.0  # a mesh in the wrong unit is off by 1000, and one in centimetres by this


@dataclass(frozen=True)
class Extent:
    poses: list[Pose]  # of the bodies, and last of the world
    centres: NDArray[np.float64]  # (bodies, 3), of mass
    shapes: NDArray[np.float64]  # (shapes, 2, 3): least and greatest corners
    bodies: NDArray[np.float64]  # (bodies, 2, 3), around each one's shapes and centre of mass

    @property
    def size(self) -> float:
        """The longest side of a box around all bodies."""
        return float(np.ptp(self.bodies.reshape(-1, 3), axis=0).max())


def measure(builder: newton.ModelBuilder) -> Extent:
    poses = start_poses(builder)
    centres = np.array([poses[body].point(com) for body, com in enumerate(builder.body_com)])
    shapes = shape_bounds(builder, poses)
    bodies = np.stack([centres, centres], axis=1)
    for shape in _carried(builder):
        body, (low, high) = builder.shape_body[shape], shapes[shape]
        bodies[body] = np.minimum(bodies[body, 0], low), np.maximum(bodies[body, 1], high)
    return Extent(poses, centres, shapes, bodies)


def _carried(builder: newton.ModelBuilder) -> list[int]:
    """Return the bodies' shapes, without those that neither collide nor are drawn at first."""
    counted = newton.ShapeFlags.VISIBLE | newton.ShapeFlags.COLLIDE_SHAPES
    pairs = enumerate(zip(builder.shape_body, builder.shape_flags, strict=True))
    return [shape for shape, (body, flags) in pairs if body >= 0 and flags & counted]


def question_size(builder: newton.ModelBuilder, extent: Extent, notes: Notes) -> None:
    carried = _carried(builder)
    if not carried:
        notes.add(Kind.QUESTIONED, "No body has a shape, so there is nothing to see or to touch.")
        return
    if not _PLAUSIBLE_SIZE[0] <= extent.size <= _PLAUSIBLE_SIZE[1]:
        notes.add(
            Kind.QUESTIONED,
            f"The model's size is {extent.size:.4g} m. Are its lengths, or a mesh's, in another "
            "unit, such as millimetres?",
        )
    sides = np.ptp(extent.shapes[carried], axis=1).max(axis=1)
    for shape, side in zip(carried, sides, strict=True):
        odd = max(side, np.median(sides)) > _ODD_RATIO * min(side, np.median(sides))
        if odd and builder.shape_type[shape] == newton.GeoType.MESH:
            text = "A mesh is out of scale with the other shapes. Is its scale right?"
            notes.add(Kind.QUESTIONED, text, owner(builder, shape))
    mass = sum(builder.body_mass)
    volume = np.ptp(extent.bodies, axis=1).prod(axis=1).sum()
    if not _PLAUSIBLE_DENSITY[0] * volume <= mass <= _PLAUSIBLE_DENSITY[1] * volume:
        notes.add(
            Kind.QUESTIONED,
            f"The model has {mass:.4g} kg in {volume:.3g} m³. Are its masses in kilograms, and its "
            "lengths in metres?",
        )
