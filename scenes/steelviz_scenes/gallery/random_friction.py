"""Five cubes rest on five ramps, until each world draws its own friction."""

import newton

from steelviz_scenes import groups
from steelviz_scenes.parts.palette import Color
from steelviz_scenes.parts.ramp import add_cube, add_ramp, slide
from steelviz_scenes.parts.randomized import (
    NOTIFY,
    build_worlds,
    draw,
    each_world,
    if_notifying,
    is_due,
    seed_option,
)
from steelviz_scenes.scene import Scene, Variant
from steelviz_scenes.stage import Stage, Values


def add_world(builder: newton.ModelBuilder, world: int, y: float, color: Color) -> None:
    add_ramp(builder, f"ramp {world}", y, 0.2, mu=1.0)
    add_cube(builder, f"cube {world}", y, color, mu=1.0)


def build(_: Values) -> newton.ModelBuilder:
    builder = build_worlds(add_world, 0.3)
    builder.add_ground_plane()
    return builder


def randomize(stage: Stage) -> None:
    if is_due(stage, 1.0):
        worlds = stage.read("shape_world")
        own = worlds >= 0  # the ground belongs to all worlds
        notify = if_notifying(stage, newton.ModelFlags.SHAPE_PROPERTIES)
        stage.edit("shape_material_mu", own, draw(stage, 0.2, 0.8)[worlds[own]], notify)


SCENE = Scene(
    id="random-friction",
    title="Randomizing friction",
    group=groups.RANDOMIZATION,
    rank=3,
    summary=(
        "At 1 s each world draws a friction coefficient between 0.2 and 0.8, for both its ramp "
        "and its cube. The solver works from its own copy of the materials, and "
        "`notify_model_changed` renews that copy. Without the call, every world goes on with μ = 1."
    ),
    look_at=[
        "`world0` to `world4` are the distances that the cubes have slid. The coefficients are "
        "0.25, 0.26, 0.34, 0.55 and 0.68, and the three below tan 25° = 0.47 let go.",
        "In the second variant the model holds the same coefficients, and no cube moves.",
    ],
    try_this=[
        "In the second variant, open the findings, which name the edit. Then tick `notify`.",
        "Change `seed` and reset. The palest cube always has the least friction.",
    ],
    build=build,
    variants=[Variant("μ from 0.2 to 0.8"), Variant("no notify", {"notify": False})],
    controls=[seed_option(3), NOTIFY],
    metrics=each_world("m", slide),
    seconds=3.0,
    on_frame=randomize,
)
