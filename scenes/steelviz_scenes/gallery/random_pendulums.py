"""Five pendulums, whose worlds draw their gravity, or their hinge's damping or dry friction."""

import newton
import numpy as np

from steelviz_scenes import groups
from steelviz_scenes.parts.hinged import add_pendulum
from steelviz_scenes.parts.palette import Color
from steelviz_scenes.parts.randomized import (
    NOTIFY,
    WORLDS,
    build_worlds,
    draw,
    each_world,
    hinge_angle,
    if_notifying,
    is_due,
    seed_option,
)
from steelviz_scenes.parts.settings import start_option
from steelviz_scenes.scene import Scene, Variant
from steelviz_scenes.stage import Stage

RANGES = {"gravity": (2.0, 15.0), "damping": (0.0, 0.3), "friction": (0.2, 1.2)}


def add_world(builder: newton.ModelBuilder, world: int, y: float, color: Color) -> None:
    add_pendulum(builder, f"pendulum {world}", y, 60.0, color)


def randomize(stage: Stage) -> None:
    if not is_due(stage):
        return
    quantity = stage.values["quantity"]
    drawn = draw(stage, *RANGES[quantity])
    if quantity == "gravity":
        notify = if_notifying(stage, newton.ModelFlags.MODEL_PROPERTIES)
        stage.edit("gravity", slice(WORLDS), np.outer(drawn, (0.0, 0.0, -1.0)), notify)
    else:
        notify = if_notifying(stage, newton.ModelFlags.JOINT_DOF_FORCE_PROPERTIES)
        stage.edit(f"joint_{quantity}", slice(None), drawn, notify)


SCENE = Scene(
    id="random-pendulums",
    title="Randomizing gravity and joint losses",
    group=groups.RANDOMIZATION,
    rank=6,
    summary=(
        "A drawn value reaches the solver in one of three ways. Gravity is read in every step. "
        "Joint damping is copied, so it needs `notify_model_changed`. Dry friction in a joint is "
        "read in every step too, but it acts only if `enable_joint_friction` is on."
    ),
    look_at=[
        "The angles `world0` to `world4`. With gravity from 2 to 15 m/s², all swing equally far, "
        "and the period falls as the square root of gravity rises.",
        "With damping of up to 0.3 N·m·s/rad, each swing is a fixed share of the one before.",
        "With dry friction of 0.2 to 1.2 N·m, each swing is shorter by a fixed amount, and the "
        "pendulums stick before they hang straight.",
    ],
    try_this=[
        "Untick `notify` in all variants and reset. Only the damping is lost.",
        "In the last variant, untick `enable_joint_friction` and reset. All five swing as one.",
        "Change `seed` to draw again, or `quantity` to randomize something else in a variant.",
    ],
    build=lambda _: build_worlds(add_world, 0.25),
    variants=[
        Variant("gravity"),
        Variant("joint damping", {"quantity": "damping", "seed": 5}),
        Variant(
            "joint friction", {"quantity": "friction", "seed": 6, "enable_joint_friction": True}
        ),
    ],
    controls=[
        start_option("quantity", "gravity", "What each world draws.", choices=tuple(RANGES)),
        seed_option(10),
        NOTIFY,
    ],
    metrics=each_world("°", hinge_angle),
    seconds=5.0,
    on_frame=randomize,
)
