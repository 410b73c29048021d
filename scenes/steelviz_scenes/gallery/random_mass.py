"""Five servos hold five arms level, and after one second each arm gets a mass of its own."""

import newton

from steelviz_scenes import groups
from steelviz_scenes.parts.hinged import Arm
from steelviz_scenes.parts.palette import Color
from steelviz_scenes.parts.randomized import (
    build_worlds,
    draw,
    each_world,
    hinge_angle,
    is_due,
    scale_bodies,
    seed_option,
)
from steelviz_scenes.parts.settings import start_option
from steelviz_scenes.parts.shapes import Y, at
from steelviz_scenes.scene import Scene, Variant
from steelviz_scenes.stage import Stage, Values

ARM = Arm(bar_density=1000.0, ball_radius=0.05, ball_density=1000.0)


def build(values: Values) -> newton.ModelBuilder:
    def add_arm(builder: newton.ModelBuilder, world: int, y: float, color: Color) -> None:
        servo = {"axis": Y, "target_ke": values["stiffness"], "target_kd": 1.0}
        ARM.add(builder, f"arm {world}", at(0.0, y, 0.8), 0.0, color, **servo)

    return build_worlds(add_arm, 0.25)


def randomize(stage: Stage) -> None:
    if is_due(stage, 1.0):
        factors = draw(stage, 0.5, 2.0)
        scale_bodies(stage, "mass", factors, None)
        scale_bodies(stage, "inertia", factors, newton.ModelFlags.BODY_INERTIAL_PROPERTIES)


SCENE = Scene(
    id="random-mass",
    title="Randomizing mass",
    group=groups.RANDOMIZATION,
    rank=1,
    summary=(
        "A policy that is trained on just one mass may fail on the real robot, so each world of a "
        "training draws its own. At 1 s each arm's mass and inertia are multiplied by a factor "
        "between 0.5 and 2. Their inverses are arrays of their own, and must be changed to match."
    ),
    look_at=[
        "`world0` to `world4` are the angles by which the arms sag. They are equal until 1 s.",
        "The factors are 0.52, 0.56, 0.90, 1.46 and 1.72. Each arm settles where its servo's "
        "torque equals that of its weight, so it sags almost in proportion to its factor.",
        "In the Worlds panel, choose a world and ask what is different about it.",
    ],
    try_this=[
        "Change `seed` to draw five new masses.",
        "Double `stiffness`. Every arm sags about half as far, so the masses matter less.",
    ],
    build=build,
    variants=[Variant("mass × 0.5 to 2")],
    controls=[
        seed_option(0),
        start_option("stiffness", 15.0, "The servos' ke.", "N·m/rad", high=500),
    ],
    metrics=each_world("°", hinge_angle),
    seconds=4.0,
    on_frame=randomize,
)
