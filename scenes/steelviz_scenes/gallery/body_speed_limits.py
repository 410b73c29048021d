"""Three balls fall, and two of them have a top speed."""

import math
from functools import partial

import newton

from steelviz_scenes import groups
from steelviz_scenes.parts import palette
from steelviz_scenes.parts.settings import start_option, tuned
from steelviz_scenes.parts.shapes import at, new_builder
from steelviz_scenes.scene import Metric, Scene
from steelviz_scenes.stage import Values, View

CAPS = {"no_cap": math.inf, "cap_2": 2.0, "cap_1": 1.0}  # m/s


def build(values: Values) -> newton.ModelBuilder:
    builder = new_builder()
    builder.add_ground_plane()
    for i, (label, cap) in enumerate(CAPS.items()):
        ball = builder.add_body(
            xform=at(0.3 * (i - 1), 0.0, 1.5),
            label=label,
            custom_attributes={"steel:rigid_body_max_linear_velocity": cap},
        )
        builder.add_shape_sphere(ball, radius=0.06, color=palette.ramp(i, len(CAPS)))
        builder.joint_qd[-5] = values["throw"]
    return builder


def speed(label: str, view: View) -> float:
    return view.speed(label)


SCENE = Scene(
    id="body-speed-limits",
    title="Body speed limits",
    group=groups.MECHANISMS,
    rank=22,
    summary=(
        "A free body can have a top speed for its travel, and another for its turning. Rows take "
        "away whatever is above it. That keeps an unstable scene from flying apart, but it also "
        "hides the cause, and it removes momentum. From pale to deep, these balls have no cap, "
        "2 m/s and 1 m/s."
    ),
    look_at=[
        "`no_cap` rises above 5 m/s. `cap_2` and `cap_1` level off, so those balls land later.",
        "While a ball falls at its cap, its vertical row carries the whole of its weight.",
    ],
    try_this=[
        "Set `throw` to 3 m/s. The cap holds for each of the world's axes alone, so the deepest "
        "ball falls at 45° and at 1.41 m/s.",
    ],
    build=build,
    variants=[tuned()],
    controls=[start_option("throw", 0.0, "The balls' first speed, sideways.", "m/s", high=5)],
    metrics=[Metric(label, "m/s", partial(speed, label)) for label in CAPS],
    seconds=2.0,
)
