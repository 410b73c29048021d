"""A cube on a 20° slope, with all friction scaled by one option of the solver."""

import math

import newton

from steelviz_scenes import groups
from steelviz_scenes.parts import palette
from steelviz_scenes.parts.settings import tuned
from steelviz_scenes.parts.shapes import Material, add_box, new_builder
from steelviz_scenes.parts.slope import Slope, moved
from steelviz_scenes.scene import Metric, Scene
from steelviz_scenes.stage import Values

MU = 0.6
HALF = 0.05
SLOPE = Slope(math.tan(math.radians(20.0)), (0.0, 0.0, 0.19))
START = (0.55, 0.0, HALF)  # on the slope


def build(_: Values) -> newton.ModelBuilder:
    builder = new_builder()
    builder.add_ground_plane()
    SLOPE.add(builder, (0.7, 0.2), MU)
    add_box(builder, "cube", SLOPE.resting(*START), HALF, palette.BLUE, Material(mu=MU))
    return builder


SCENE = Scene(
    id="friction-scale",
    title="Scaling all friction",
    group=groups.FRICTION,
    rank=4,
    summary=(
        "One option multiplies the friction of every contact, and leaves the model as it is. That "
        "makes it a quick way to find out how much friction a scene has to spare. This cube has "
        "μ = 0.6, and needs tan 20° = 0.364 to stay on the slope."
    ),
    look_at=[
        "`slide_m` stays at zero with a scale of 1 and of 0.7, which leave μ at 0.6 and 0.42.",
        "A scale of 0.4 leaves 0.24, so the cube speeds up at 1.14 m/s² until it meets the floor.",
    ],
    try_this=[
        "Lower `contact_friction_scale` in the second variant. The cube holds at 0.62, and slides "
        "at 0.6.",
        "Raise it to 1 while the cube slides, and the cube brakes to a stop.",
    ],
    build=build,
    variants=[tuned(contact_friction_scale=scale) for scale in (1.0, 0.7, 0.4)],
    metrics=[Metric("slide_m", "m", lambda view: moved(view, "cube", SLOPE.resting(*START)))],
    seconds=2.0,
)
