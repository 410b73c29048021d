"""Five boxes are pushed in random directions, by three kinds of write to the state."""

import math

import newton
import numpy as np

from steelviz_scenes import groups
from steelviz_scenes.parts.palette import Color
from steelviz_scenes.parts.randomized import WORLDS, build_worlds, each_world, seed_option
from steelviz_scenes.parts.shapes import Material, add_box, at
from steelviz_scenes.scene import Scene, Variant
from steelviz_scenes.stage import Floats, Stage, Values, View
from steelviz_solver import Option

FPS = 30
FIRST, EVERY, PULSE = 30, 45, 3  # frames
SPACING = 0.4
MATERIAL = Material(mu=0.5)


def add_world(builder: newton.ModelBuilder, world: int, y: float, color: Color) -> None:
    add_box(builder, f"box {world}", at(0.0, y, 0.05), (0.08, 0.05, 0.05), color, MATERIAL)


def build(_: Values) -> newton.ModelBuilder:
    builder = build_worlds(add_world, SPACING)
    builder.add_ground_plane(cfg=MATERIAL)
    return builder


def kicks(seed: int, number: int) -> Floats:
    """Return each world's change of (v, ω) in one push: 0.5 to 1.5 m/s along the ground."""
    random = np.random.default_rng([seed, number])
    heading, speed = random.uniform(0.0, math.tau, WORLDS), random.uniform(0.5, 1.5, WORLDS)
    planar = speed * np.array([np.cos(heading), np.sin(heading)])
    return np.pad(planar.T, ((0, 0), (0, 4)))


def push(stage: Stage) -> None:
    number, since = divmod(stage.frame - FIRST, EVERY)
    if number < 0:
        return
    array = stage.values["array"]
    if since == PULSE:
        stage.write("body_f", slice(None), 0.0)
    elif since == 0:
        change = kicks(stage.values["seed"], number)
        if array == "body_f":
            stage.write(array, slice(None), change * stage.read("body_mass")[:, None] * FPS / PULSE)
        else:
            before = stage.read(array)
            stage.write(array, slice(None), before + change.reshape(before.shape))


def distance(world: int, view: View) -> float:
    x, y, _ = view.position(world)
    return math.hypot(x, y - SPACING * (world - (WORLDS - 1) / 2))


SCENE = Scene(
    id="random-pushes",
    title="Random pushes",
    group=groups.RANDOMIZATION,
    rank=9,
    summary=(
        "Trainings push their robots so that they learn to recover. From 1 s on, each box gets a "
        "random push every 1.5 s. A push changes the state and not the model, so it needs no "
        "notification. It must go into the right array, though: the solver starts from joint_qd, "
        "and only writes body_qd."
    ),
    look_at=[
        "`world0` to `world4` are the distances from the start. A kick of speed v, added to "
        "joint_qd, slides a box by v²/(2μg).",
        "A force in body_f gives the same impulse over 0.1 s. Friction already acts during that "
        "time, so the slide is shorter by v times 0.05 s.",
        "A kick that is added to body_qd is overwritten by the next step, and nothing moves.",
    ],
    try_this=[
        "In the last variant, set `array` to joint_qd. The next push moves the boxes.",
        "Change `seed` for other directions and speeds.",
    ],
    build=build,
    variants=[
        Variant("a kick in joint_qd"),
        Variant("a force in body_f", {"array": "body_f"}),
        Variant("a kick in body_qd", {"array": "body_qd"}),
    ],
    controls=[
        Option(
            "array",
            "joint_qd",
            "Where a push is written.",
            choices=("joint_qd", "body_f", "body_qd"),
        ),
        seed_option(11),
    ],
    metrics=each_world("m", distance),
    seconds=3.0,
    fps=FPS,
    on_frame=push,
)
