"""A drive row pushes a box that starts in overlap with the pusher, with velocity iterations on."""

import newton

from steelviz_scenes import groups
from steelviz_scenes.parts import palette
from steelviz_scenes.parts.control import dof, reached
from steelviz_scenes.parts.lane import mark_lane
from steelviz_scenes.parts.settings import tuned
from steelviz_scenes.parts.shapes import Material, X, add_box, at, new_builder
from steelviz_scenes.scene import Metric, Scene
from steelviz_scenes.stage import Stage, Values
from steelviz_solver import Option

HALF = 0.05
START = -0.6  # m, the pusher's x
OVERLAP = 0.015
STOP_TIME = 1.2


def build(values: Values) -> newton.ModelBuilder:
    builder = new_builder()
    builder.add_ground_plane(cfg=Material(mu=0.5))
    pusher, slick = builder.add_link(label="pusher"), Material(density=500.0, mu=0.0)
    builder.add_shape_box(pusher, hx=HALF, hy=HALF, hz=HALF, cfg=slick, color=palette.DRIVEN)
    slide = builder.add_joint_prismatic(
        -1,
        pusher,
        axis=X,
        parent_xform=at(START, 0.0, HALF),
        target_kd=80.0,
        target_qd=values["push_speed"],
        effort_limit=20.0,
        label="slide",
    )
    builder.add_articulation([slide])
    pose = at(START + 2 * HALF - OVERLAP, 0.0, HALF)
    add_box(builder, "box", pose, HALF, palette.BLUE, Material(density=2000.0, mu=0.5))
    mark_lane(builder, 0.0)
    return builder


def push(stage: Stage) -> None:
    speed = 0.0 if reached(stage, STOP_TIME) else stage.values["push_speed"]
    stage.write("joint_target_qd", dof(stage, "slide"), speed)


SCENE = Scene(
    id="drive-rows",
    title="Drives in velocity iterations",
    group=groups.JOINTS,
    rank=12,
    summary=(
        "Velocity iterations change the contacts' impulses after the main sweeps. By default a "
        "drive's row is frozen by then, so it cannot answer that change. With "
        "`velocity_drive_mode` set to active, it is solved along with them. This drive asks for "
        "1 m/s for 1.2 s, against the friction of a 2 kg box, and has only 3 main sweeps."
    ),
    look_at=[
        "`speed` settles a little lower with the frozen drive than with the active one.",
        "Neither reaches 1 m/s. The drive is a damper of 80 N·s/m, so it must lag by over "
        "0.12 m/s to push with the 10 N that friction takes.",
    ],
    try_this=[
        "Raise `iterations` to 50 and reset. Both settle near 0.87 m/s.",
        "Set `velocity_iterations` to 0, and the two variants are the same.",
        "Halve `push_speed`, and the lag stays as it is.",
    ],
    build=build,
    settings={"drive_mode": "rows", "iterations": 3, "velocity_iterations": 2, "baumgarte": 0.8},
    variants=[tuned(velocity_drive_mode=mode) for mode in ("freeze", "active")],
    controls=[Option("push_speed", 1.0, "The drive's target speed.", "m/s", high=2)],
    metrics=[Metric("speed", "m/s", lambda view: view.joint_velocity("slide"))],
    seconds=1.5,
    on_frame=push,
)
