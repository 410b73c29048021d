"""Two fingers, each with a drive row at its effort limit, hold a box under each order of rows."""

import newton

from steelviz_scenes import groups
from steelviz_scenes.parts.control import coordinate, reached
from steelviz_scenes.parts.gripper import (
    CLOSE_TIME,
    CYCLE,
    SHAKE,
    SLIP,
    build_gripper,
    lift_and_shake,
)
from steelviz_scenes.parts.marks import add_post
from steelviz_scenes.parts.settings import tuned
from steelviz_scenes.scene import Scene
from steelviz_scenes.stage import Stage, Values
from steelviz_solver.options import ROW_SCHEDULES

CLOSED = 0.1  # m; a target inside the box, so that the effort limit sets the force


def build(_: Values) -> newton.ModelBuilder:
    builder = build_gripper(0.3, target_ke=2000.0, target_kd=40.0, effort_limit=40.0)
    add_post(builder, 0.06, 0.75)
    return builder


def grip_and_lift(stage: Stage) -> None:
    target = CLOSED if reached(stage, CLOSE_TIME) else 0.0
    stage.write("joint_target_q", coordinate(stage, "left finger"), target)
    stage.write("joint_target_q", coordinate(stage, "right finger"), -target)
    lift_and_shake(stage)


SCENE = Scene(
    id="schedule-grasp",
    title="The order of the rows in a grasp",
    group=groups.CONVERGENCE,
    rank=21,
    summary=(
        "Each finger's drive is a row that presses with 40 N, and friction can only be as large "
        "as the force that the contacts pass on. If all contact sweeps come before the drives' "
        "sweeps, the contacts never feel that force directly. The fingers sink into the box "
        "instead of pressing on it."
    ),
    look_at=[
        "`slip_mm` stays within a few millimetres in the interleaved and the phased order, "
        "through the lift and the shaking.",
        "With the contacts first, the gripper rises and leaves the box behind.",
    ],
    try_this=[
        "In the second variant set `drive_mode` to augmented and reset. The drives then act "
        "before any sweep, so their order no longer matters.",
        "Raise `shake` to 0.1 m, to see how much the grasp can bear.",
    ],
    build=build,
    settings={
        "drive_mode": "rows",
        "iterations": 4,
        "enable_joint_limits": True,
        "articulation_constraint_max": 128,
    },
    variants=[tuned(row_schedule=schedule) for schedule in ROW_SCHEDULES],
    controls=[SHAKE],
    metrics=[SLIP],
    seconds=CYCLE,
    on_frame=grip_and_lift,
)
