"""A light shelf lies on the limit of its hinge, and carries a heavy cube."""

import math

import newton

from steelviz_scenes import groups
from steelviz_scenes.parts import palette
from steelviz_scenes.parts.hinged import LIFT
from steelviz_scenes.parts.metrics import height
from steelviz_scenes.parts.settings import start_option, tuned
from steelviz_scenes.parts.shapes import Material, add_box, at, mark_pivot, new_builder
from steelviz_scenes.scene import Metric, Scene
from steelviz_scenes.stage import Values, View
from steelviz_solver.options import ROW_SCHEDULES

STOP = -0.05  # rad
HALF = 0.05  # m, of the cube


def build(values: Values) -> newton.ModelBuilder:
    builder = new_builder()
    builder.add_ground_plane()
    shelf, pivot = builder.add_link(label="shelf"), at(0.0, 0.0, 0.3)
    light = Material(density=300.0)
    builder.add_shape_box(shelf, hx=0.25, hy=0.05, hz=0.01, cfg=light, color=palette.SAND)
    mark_pivot(builder, pivot)
    hinge = builder.add_joint_revolute(
        -1,
        shelf,
        axis=LIFT,
        parent_xform=pivot,
        child_xform=at(-0.25, 0.0, 0.0),
        limit_lower=STOP,
        limit_upper=0.5,
        label="hinge",
    )
    builder.add_articulation([hinge])
    dense = Material(density=values["load"] / (2 * HALF) ** 3)
    add_box(builder, "cube", at(0.42, 0.0, 0.36), HALF, palette.HEAVY, dense)
    return builder


def past_limit(view: View) -> float:
    return math.degrees(max(STOP - view.joint_position("hinge"), 0.0))


SCENE = Scene(
    id="row-schedule",
    title="The order of the rows",
    group=groups.CONVERGENCE,
    rank=20,
    summary=(
        "When the sweeps run out, the rows that were solved last are the ones that hold. Here an "
        "8 kg cube presses a 0.3 kg shelf against its hinge's limit, with only 4 sweeps. By "
        "default each sweep visits both the limit and the contacts. The other order finishes the "
        "contacts first, so they never learn that the limit holds the shelf."
    ),
    look_at=[
        "`past_limit_deg`: in the interleaved order the shelf sags 3.2° past its limit, and "
        "settles at 1.6°. The phased order does the same.",
        "With the contacts first, the limit is exact, but `cube_z` shows the cube sink through "
        "the shelf to the floor.",
    ],
    try_this=[
        "Raise `iterations` to 64 and reset. The sag all but goes, yet with the contacts first "
        "the cube still falls through.",
        "Set `load` to 0.5 kg. With the contacts first, the cube now sinks only a few "
        "millimetres into the shelf.",
    ],
    build=build,
    settings={"enable_joint_limits": True, "iterations": 4},
    variants=[tuned(row_schedule=schedule) for schedule in ROW_SCHEDULES],
    controls=[start_option("load", 8.0, "The cube's mass.", "kg", low=0.01, high=100)],
    metrics=[Metric("past_limit_deg", "°", past_limit), height("cube_z", "cube")],
    seconds=2.0,
)
