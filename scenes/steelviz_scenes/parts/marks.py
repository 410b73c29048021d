"""Shapes that are only drawn. They have no mass, and never collide."""

import newton

from steelviz_scenes.parts import palette
from steelviz_scenes.parts.shapes import Material, at

_DRAWN = Material(density=0.0, has_shape_collision=False)


def add_needle(builder: newton.ModelBuilder, body: int, height: float, reach: float) -> None:
    """Lay a bar across the body's z axis, at that height. It shows how the body turns."""
    builder.add_shape_box(
        body,
        xform=at(0.0, 0.0, height),
        hx=reach,
        hy=reach / 8,
        hz=0.004,
        cfg=_DRAWN,
        color=palette.HEAVY,
    )


def add_post(builder: newton.ModelBuilder, y: float, height: float) -> None:
    """Stand a thin post on the ground. The first view then takes in all of its height."""
    builder.add_shape_cylinder(
        -1,
        xform=at(0.0, y, height / 2),
        radius=0.006,
        half_height=height / 2,
        cfg=_DRAWN,
        color=palette.FIXTURE,
    )
