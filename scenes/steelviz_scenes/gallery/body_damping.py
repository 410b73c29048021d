"""Four bars drift and spin without gravity, and each has its own damping."""

from functools import partial

import newton
import numpy as np

from steelviz_scenes import groups
from steelviz_scenes.parts import palette
from steelviz_scenes.parts.control import changed
from steelviz_scenes.parts.hinged import side_by_side
from steelviz_scenes.parts.lane import keep_in_lane, mark_lane
from steelviz_scenes.parts.settings import tuned
from steelviz_scenes.parts.shapes import add_box, at, new_builder
from steelviz_scenes.scene import Metric, Scene
from steelviz_scenes.stage import Stage, Values, View
from steelviz_solver import Option

# Linear and angular damping, in 1/s.
BARS = {"none": (0.0, 0.0), "default": (0.0, 0.05), "mild": (0.5, 0.5), "strong": (2.0, 2.0)}
HEIGHT = 0.06


def build(_: Values) -> newton.ModelBuilder:
    builder = new_builder(gravity=0.0)
    for i, label in enumerate(BARS):
        y, color = side_by_side(i, len(BARS)), palette.ramp(i, len(BARS))
        add_box(builder, label, at(-0.6, y, HEIGHT), (0.08, 0.04, 0.02), color)
        builder.joint_qd[-6:] = 0.6, 0.0, 0.0, 0.0, 0.0, 6.0
        mark_lane(builder, y)
    return builder


def set_damping(stage: Stage) -> None:
    scale = stage.values["damping_scale"]
    if changed(stage, scale=scale):
        bodies = [stage.body(label) for label in BARS]
        linear, angular = scale * np.transpose(list(BARS.values()))
        stage.edit("steel.rigid_body_linear_damping", bodies, linear)
        stage.edit("steel.rigid_body_angular_damping", bodies, angular)
    for label in BARS:
        keep_in_lane(stage, label)


def spin(label: str, view: View) -> float:
    return float(view.angular_velocity(label)[2])


SCENE = Scene(
    id="body-damping",
    title="Body damping",
    group=groups.MECHANISMS,
    rank=21,
    summary=(
        "In each step a free body loses a share of its velocity: its damping times the time step. "
        "That share does not depend on its mass or its shape. As in PhysX, the default is none "
        "for travel and 0.05 /s for turning, so every free body slowly stops spinning. From pale "
        "to deep, these bars have no damping, the default, 0.5 /s and 2 /s."
    ),
    look_at=[
        "`spin_none` stays at 6 rad/s, while `spin_default` loses 14% in 3 s.",
        "`spin_mild` and `spin_strong` fall exponentially. Those bars also stop travelling, after "
        "their first speed over their damping, which is 1.2 m and 0.3 m.",
    ],
    try_this=[
        "Set `damping_scale` to 0, and each bar keeps the speed that it has.",
        "Set it to 120. The strongest damping times `dt` is then 1, so that bar stops in one step.",
    ],
    build=build,
    variants=[tuned()],
    controls=[Option("damping_scale", 1.0, "Multiplies the damping of all bars.", high=1000)],
    metrics=[Metric(f"spin_{label}", "rad/s", partial(spin, label)) for label in BARS],
    seconds=3.0,
    on_frame=set_damping,
)
