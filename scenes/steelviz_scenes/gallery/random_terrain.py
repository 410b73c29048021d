"""Five cubes slide at the same speed onto five floors, each with its own friction."""

import newton

from steelviz_scenes import groups
from steelviz_scenes.parts.palette import Color
from steelviz_scenes.parts.randomized import build_worlds, draw, each_world, is_due, seed_option
from steelviz_scenes.parts.settings import tuned
from steelviz_scenes.parts.shapes import add_box, add_fixture, at
from steelviz_scenes.scene import Scene
from steelviz_scenes.stage import Stage

SPEED = 2.0  # m/s


def add_lane(builder: newton.ModelBuilder, world: int, y: float, color: Color) -> None:
    add_fixture(builder, f"floor {world}", at(0.65, y, 0.02), (0.8, 0.12, 0.02))
    add_box(builder, f"cube {world}", at(0.0, y, 0.09), 0.05, color)
    builder.joint_qd[-6] = SPEED


def randomize(stage: Stage) -> None:
    if is_due(stage):
        floors = stage.read("shape_body") < 0
        notify = newton.ModelFlags.SHAPE_PROPERTIES
        stage.edit("shape_material_mu", floors, draw(stage, 0.15, 0.8), notify)


SCENE = Scene(
    id="random-terrain",
    title="Randomizing the floor",
    group=groups.RANDOMIZATION,
    rank=4,
    summary=(
        "A ground plane that all worlds share has one friction coefficient. For floors that "
        "differ, each world needs a floor shape of its own. Here the floors draw μ between 0.15 "
        "and 0.8, and the cubes keep μ = 1. The rule that combines the two decides how much of "
        "that range the contacts get."
    ),
    look_at=[
        "`world0` to `world4` are the distances slid from 2 m/s. With the minimum, the floor "
        "alone decides, and a cube stops after v²/(2μg): from 0.76 m down to 0.26 m.",
        "With the average, which is the default, no contact can have less than μ = 0.575. All "
        "five stop between 0.22 and 0.32 m, so a training would never meet a slippery floor.",
    ],
    try_this=[
        "Set `friction_combine` to multiply and reset. Since the cubes have μ = 1, it gives the "
        "same slides as the minimum.",
        "Change `seed` and reset, for five other floors.",
    ],
    build=lambda _: build_worlds(add_lane, 0.3),
    variants=[tuned(friction_combine="min"), tuned(friction_combine="average")],
    controls=[seed_option(12)],
    metrics=each_world("m", lambda world, view: view.position(world)[0]),
    seconds=1.5,
    on_frame=randomize,
)
