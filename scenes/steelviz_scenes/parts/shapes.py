"""Short ways to say where a thing is, and to add the commonest ones to a model."""

from collections.abc import Sequence
from typing import TypeAlias

import newton
import warp as wp

from steelviz_scenes.parts import palette
from steelviz_scenes.parts.palette import Color
from steelviz_solver import SolverSteel

X, Y, Z = (1.0, 0.0, 0.0), (0.0, 1.0, 0.0), (0.0, 0.0, 1.0)
GRAVITY = 9.81  # m/s², Newton's default

Material: TypeAlias = newton.ModelBuilder.ShapeConfig


def new_builder(*, gravity: float = GRAVITY) -> newton.ModelBuilder:
    """An empty model that knows the solver's `steel:` attributes. Gravity pulls along -z."""
    builder = newton.ModelBuilder(gravity=(0.0, 0.0, -gravity))
    SolverSteel.register_custom_attributes(builder)
    return builder


def at(x: float, y: float, z: float, rotation: wp.quat | None = None) -> wp.transform:
    return wp.transform(wp.vec3(x, y, z), wp.quat_identity() if rotation is None else rotation)


def turn(axis: Sequence[float], angle: float) -> wp.quat:
    return wp.quat_from_axis_angle(wp.normalize(wp.vec3(*axis)), angle)


def add_box(
    builder: newton.ModelBuilder,
    label: str,
    pose: wp.transform,
    half: float | Sequence[float],
    color: Color,
    material: Material | None = None,
) -> int:
    """Add a free box, or with one half extent a cube, and return its body."""
    body: int = builder.add_body(xform=pose, label=label)
    builder.add_shape_box(body, **extents(half), cfg=material, color=color)
    return body


def add_ball(
    builder: newton.ModelBuilder,
    label: str,
    pose: wp.transform,
    radius: float,
    color: Color,
    material: Material | None = None,
) -> int:
    """Add a free sphere, and return its body."""
    body: int = builder.add_body(xform=pose, label=label)
    builder.add_shape_sphere(body, radius=radius, cfg=material, color=color)
    return body


def add_fixture(
    builder: newton.ModelBuilder,
    label: str,
    pose: wp.transform,
    half: Sequence[float],
    material: Material | None = None,
) -> int:
    """Add a box that belongs to the world, and return its shape."""
    shape: int = builder.add_shape_box(
        -1, xform=pose, **extents(half), cfg=material, color=palette.FIXTURE, label=label
    )
    return shape


def mark_pivot(builder: newton.ModelBuilder, pose: wp.transform) -> None:
    """Show where a joint holds on to the world. The mark never collides."""
    drawn = Material(has_shape_collision=False)
    builder.add_shape_sphere(-1, xform=pose, radius=0.025, cfg=drawn, color=palette.FIXTURE)


def extents(half: float | Sequence[float]) -> dict[str, float]:
    """A box's half extents, as the keywords that Newton takes."""
    hx, hy, hz = half if isinstance(half, Sequence) else (half, half, half)
    return {"hx": hx, "hy": hy, "hz": hz}
