"""A 1 kg box under a sticky ceiling hangs while adhesion is more than what pulls it down."""

import math

import newton
import numpy as np

from steelviz_scenes import groups
from steelviz_scenes.parts import palette
from steelviz_scenes.parts.control import changed, reached
from steelviz_scenes.parts.settings import release_time, start_option
from steelviz_scenes.parts.shapes import (
    GRAVITY,
    Material,
    Y,
    add_box,
    add_fixture,
    at,
    new_builder,
    turn,
)
from steelviz_scenes.scene import Metric, Scene, Variant
from steelviz_scenes.stage import Stage, Values, View
from steelviz_solver import Option

HALF = 0.05
HEIGHT = 1.0  # m, of the middle of the ceiling's underside
WEIGHT = 1.0 * GRAVITY  # N
CORNERS = 4  # adhesion counts for each contact point
CEILING = 1  # its shape, after the ground's
PULL_FROM = 0.6  # s


def build(values: Values) -> newton.ModelBuilder:
    builder = new_builder()
    builder.add_ground_plane()
    underside = at(0.0, 0.0, HEIGHT, turn(Y, math.radians(values["tilt"])))
    material = Material(mu=0.5, gap=0.004)
    add_fixture(builder, "ceiling", underside * at(0.0, 0.0, 0.05), (0.2, 0.2, 0.05), material)
    add_box(builder, "box", underside * at(0.0, 0.0, -HALF), HALF, palette.BLUE, material)
    return builder


def stick_and_pull(stage: Stage) -> None:
    adhesion = 0.0 if reached(stage, stage.values["release_time"]) else stage.values["adhesion"]
    if changed(stage, adhesion=adhesion):
        stage.edit("steel.adhesion", CEILING, adhesion * WEIGHT / CORNERS)
    pull = stage.values["pull"] * WEIGHT * np.clip(stage.time - PULL_FROM, 0.0, 1.0)
    stage.write("body_f", stage.body("box"), (0.0, 0.0, -pull, 0.0, 0.0, 0.0))


def drop(view: View) -> float:
    start = HEIGHT - HALF * math.cos(math.radians(view.values["tilt"]))
    return 1000.0 * float(start - view.position("box")[2])


SCENE = Scene(
    id="adhesion",
    title="Adhesion",
    group=groups.START,
    rank=3,
    summary=(
        "An ordinary contact can only push. With `steel:adhesion`, each contact point may also "
        "pull, up to that many newtons, for as long as the contact exists. Here four corners "
        "share the work, and the contacts last until the box is 8 mm from the ceiling."
    ),
    look_at=[
        "With half its weight in adhesion the box falls at g/2 for the first 8 mm, and then "
        "freely.",
        "With 1.5 times its weight it hangs, and `drop_mm` stays at zero.",
        "In the third variant a pull grows from 0.6 s. The box lets go just after 0.8 s, when "
        "weight and pull together pass the adhesion.",
    ],
    try_this=[
        "While the box hangs, lower `adhesion` below 1. To let go at the same moment in every "
        "run, set `release_time` to 1 s.",
        "Set `tilt` to 30°. Friction has only the adhesion that the weight leaves over to work "
        "with, so the box slides off with `adhesion` at 1.5, and holds at 2.",
        "Set `pull` to 0.4 and then to 0.6: the box has half its weight to spare.",
    ],
    build=build,
    variants=[
        Variant("adhesion 0.5 x weight", {"adhesion": 0.5}),
        Variant("adhesion 1.5 x weight"),
        Variant("1.5 x weight, then pulled down", {"pull": 2.5}),
    ],
    controls=[
        Option("adhesion", 1.5, "The most that all four corners can pull.", "× weight", high=10),
        Option(
            "pull",
            0.0,
            "A downward force that grows to this from 0.6 to 1.6 s.",
            "× weight",
            high=10,
        ),
        release_time(None, "When the ceiling's adhesion becomes zero."),
        start_option("tilt", 0.0, "The ceiling's slope.", "°", high=90),
    ],
    metrics=[Metric("drop_mm", "mm", drop)],
    seconds=2.5,
    on_frame=stick_and_pull,
)
