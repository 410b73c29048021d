"""Five balls fall from the same height, each with a restitution that its world has drawn."""

import newton

from steelviz_scenes import groups
from steelviz_scenes.parts.palette import Color
from steelviz_scenes.parts.randomized import (
    NOTIFY,
    build_worlds,
    draw,
    each_world,
    if_notifying,
    is_due,
    seed_option,
)
from steelviz_scenes.parts.shapes import add_ball, at
from steelviz_scenes.scene import Scene, Variant
from steelviz_scenes.stage import Stage, Values

RADIUS = 0.06


def add_world(builder: newton.ModelBuilder, world: int, y: float, color: Color) -> None:
    add_ball(builder, f"ball {world}", at(0.0, y, 1.0), RADIUS, color)


def build(_: Values) -> newton.ModelBuilder:
    builder = build_worlds(add_world, 0.25)
    builder.add_ground_plane()
    return builder


def randomize(stage: Stage) -> None:
    if is_due(stage):
        balls = stage.read("shape_body") >= 0
        notify = if_notifying(stage, newton.ModelFlags.SHAPE_PROPERTIES)
        stage.edit("shape_material_restitution", balls, draw(stage, 0.1, 0.9), notify)


SCENE = Scene(
    id="random-restitution",
    title="Randomizing restitution",
    group=groups.RANDOMIZATION,
    rank=5,
    summary=(
        "Each ball draws a restitution between 0.1 and 0.9 before the first step. That is already "
        "too late to do without `notify_model_changed`, because the solver copied the materials "
        "when it was made. The ground has no restitution, so each contact takes the greater of "
        "its two values."
    ),
    look_at=[
        "`world0` to `world4` are the heights of the balls. The coefficients e are 0.16, 0.51, "
        "0.59, 0.85 and 0.88, and each bounce is e² times as high as the one before.",
        "In the second variant the solver still has e = 0, and no ball bounces.",
    ],
    try_this=[
        "In the second variant, tick `notify` and reset.",
        "Set `restitution_combine` to average and reset. The ground halves each coefficient, and "
        "the first bounces are a quarter as high.",
        "Change `seed` and reset, for five other balls.",
    ],
    build=build,
    variants=[Variant("e from 0.1 to 0.9"), Variant("no notify", {"notify": False})],
    settings={"restitution_combine": "max"},
    controls=[seed_option(4), NOTIFY],
    metrics=each_world("m", lambda world, view: view.position(world)[2] - RADIUS),
    seconds=3.0,
    on_frame=randomize,
)
