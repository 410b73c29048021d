"""A ball bounces until it lands more slowly than a threshold."""

import newton

from steelviz_scenes import groups
from steelviz_scenes.parts import palette
from steelviz_scenes.parts.control import follow
from steelviz_scenes.parts.settings import tuned
from steelviz_scenes.parts.shapes import add_ball, at, new_builder
from steelviz_scenes.scene import Metric, Scene, Variant
from steelviz_scenes.stage import Stage, Values
from steelviz_solver import Option

RADIUS = 0.06


def build(_: Values) -> newton.ModelBuilder:
    builder = new_builder()
    builder.add_ground_plane()
    add_ball(builder, "ball", at(0.0, 0.0, 0.5 + RADIUS), RADIUS, palette.BLUE)
    return builder


def set_restitution(stage: Stage) -> None:
    shapes = newton.ModelFlags.SHAPE_PROPERTIES
    follow(stage, "restitution", "shape_material_restitution", slice(None), shapes)


SCENE = Scene(
    id="restitution-threshold",
    title="When bouncing ends",
    group=groups.CONTACTS,
    rank=3,
    summary=(
        "In every step, gravity gives a resting body a little speed towards the ground. If that "
        "bounced too, nothing would ever lie still. So a contact bounces only if it closes faster "
        "than a threshold. This ball first lands at 3.1 m/s, and keeps 80% of its speed each time."
    ),
    look_at=[
        "`height`: with a threshold of 1.5 m/s the ball bounces four times, and then stops dead.",
        "With the default of 0.5 m/s it is at rest after about 2.5 s. With 0.05 m/s it goes on in "
        "hops that are too small to see, so zoom in on the plot.",
    ],
    try_this=[
        "Set `restitution_velocity_threshold` to 3.5 m/s and reset: even the first landing is "
        "too slow.",
        "Set `restitution` to 1 and reset. The ball never slows down to the threshold.",
    ],
    build=build,
    variants=[
        *(
            Variant(f"threshold {speed} m/s", {"restitution_velocity_threshold": speed})
            for speed in (0.05, 0.5, 1.5)
        ),
        tuned(enable_restitution=False),
    ],
    controls=[Option("restitution", 0.8, "That of the ball and of the ground.", high=1)],
    metrics=[Metric("height", "m", lambda view: view.position("ball")[2] - RADIUS)],
    seconds=4.0,
    on_frame=set_restitution,
)
