"""The force with which the world holds up a swinging chain."""

import math
from functools import partial

import newton

from steelviz_scenes import groups
from steelviz_scenes.parts.hinged import CHAIN_LINKS, build_chain
from steelviz_scenes.parts.settings import start_angle, tuned
from steelviz_scenes.parts.shapes import GRAVITY
from steelviz_scenes.scene import Metric, Scene
from steelviz_scenes.stage import Stage, Values, View
from steelviz_solver import Option


def build(values: Values) -> newton.ModelBuilder:
    return build_chain(math.radians(values["start_angle"]), damping=0.005)


def pull_tip(stage: Stage) -> None:
    stage.write("body_f", CHAIN_LINKS - 1, (0.0, 0.0, -stage.values["tip_load"], 0.0, 0.0, 0.0))


def root_force(axis: int, view: View) -> float:
    return float(view.observable("body_parent_f")[view.body("link 0"), axis])


SCENE = Scene(
    id="joint-reaction-forces",
    title="Joint reaction forces",
    group=groups.JOINTS,
    rank=8,
    summary=(
        "The joints of a tree have no rows, so no impulse tells what they carry. The observable "
        "`body_parent_f` works it out after the step: it is the force and torque that each link "
        "must have had from its parent to move as it did. A wrist sensor reads the same thing."
    ),
    look_at=[
        "`root_force_z` is above `chain_weight` at the bottom of each swing and below it at the "
        "ends. Its mean is the weight.",
        "`root_force_x` turns the chain round, so it peaks near the ends, and has half the "
        "frequency.",
    ],
    try_this=[
        "Set `start_angle` to 0. The hanging chain reads exactly its weight, 6.41 N.",
        "Then raise `tip_load`, and the root reads that much more.",
        "Hold Ctrl and drag the last link aside, and see your own pull in `root_force_x`.",
    ],
    build=build,
    variants=[tuned()],
    controls=[
        start_angle(math.degrees(0.6)),
        Option("tip_load", 0.0, "A downward force on the last link.", "N", high=10),
    ],
    metrics=[
        Metric("root_force_z", "N", partial(root_force, 2)),
        Metric("root_force_x", "N", partial(root_force, 0)),
        Metric("chain_weight", "N", lambda view: GRAVITY * float(view.read("body_mass").sum())),
    ],
    seconds=5.0,
    observables=["body_parent_f"],
    on_frame=pull_tip,
)
