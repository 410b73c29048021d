"""A lane along x. What leaves it at one end comes back at the other, and so stays in sight."""

import newton
import numpy as np

from steelviz_scenes.parts import palette
from steelviz_scenes.parts.shapes import Material, at
from steelviz_scenes.stage import Body, Stage

REACH = 0.7  # m from its middle to each end


def mark_lane(builder: newton.ModelBuilder, y: float, z: float = 0.0) -> None:
    """Draw a line along the lane. It never collides."""
    builder.add_shape_box(
        -1,
        xform=at(0.0, y, z),
        hx=REACH,
        hy=0.006,
        hz=0.001,
        cfg=Material(has_shape_collision=False),
        color=palette.FIXTURE,
    )


def keep_in_lane(stage: Stage, body: Body) -> None:
    """Take a body that has passed the lane's end back to its start, at the same velocity."""
    if stage.position(body)[0] > REACH:
        index = stage.body(body)
        back = np.array([2 * REACH, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0])
        stage.place(index, stage.read("body_q")[index] - back, stage.read("body_qd")[index])
