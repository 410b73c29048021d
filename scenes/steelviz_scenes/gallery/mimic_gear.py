"""Two wheels tied by a mimic row, q_follower = offset + ratio·q_leader, that changes gear."""

import math

import newton

from steelviz_scenes import groups
from steelviz_scenes.parts import palette
from steelviz_scenes.parts.control import changed, dof, reached
from steelviz_scenes.parts.metrics import angle
from steelviz_scenes.parts.settings import tuned
from steelviz_scenes.parts.shapes import Material, X, Y, at, new_builder, turn
from steelviz_scenes.scene import Scene
from steelviz_scenes.stage import Stage, Values
from steelviz_solver import Option

SHIFT_TIME = 3.0


def add_wheel(
    builder: newton.ModelBuilder,
    frame: int,
    label: str,
    x: float,
    radius: float,
    color: palette.Color,
    **drive: float,
) -> int:
    """Add a wheel with a spoke that shows its angle, and return its joint."""
    wheel = builder.add_link(label=label)
    builder.add_shape_cylinder(
        wheel,
        xform=at(0.0, 0.0, 0.0, turn(X, math.pi / 2)),
        radius=radius,
        half_height=0.015,
        cfg=Material(density=300.0),
        color=color,
    )
    spoke = at(0.0, -0.025, radius / 2)
    builder.add_shape_box(
        wheel, xform=spoke, hx=0.012, hy=0.006, hz=radius / 2, color=palette.HEAVY
    )
    axle: int = builder.add_joint_revolute(
        frame, wheel, axis=Y, parent_xform=at(x, 0.0, 0.5), label=label, **drive
    )
    return axle


def build(values: Values) -> newton.ModelBuilder:
    builder = new_builder()
    frame = builder.add_link(label="frame")
    mount = builder.add_joint_fixed(-1, frame, label="mount")
    motor = {"target_kd": 50.0, "target_qd": values["motor_speed"]}
    leader = add_wheel(builder, frame, "leader", -0.3, 0.2, palette.DRIVEN, **motor)
    follower = add_wheel(builder, frame, "follower", 0.02, 0.1, palette.BLUE)
    builder.add_articulation([mount, leader, follower], label="gears")
    builder.set_joint_mimic(follower, leader, coeffs=(0.0, values["first_ratio"]))
    return builder


def drive_and_shift(stage: Stage) -> None:
    stage.write("joint_target_qd", dof(stage, "leader"), stage.values["motor_speed"])
    ratio = stage.values["second_ratio" if reached(stage, SHIFT_TIME) else "first_ratio"]
    if changed(stage, ratio=ratio):
        follower = stage.joint("follower")
        offset, old_ratio = stage.read("joint_mimic_coeffs")[follower]
        if stage.values["keep_angle"]:
            offset += (old_ratio - ratio) * stage.joint_position("leader")
        stage.edit("joint_mimic_coeffs", follower, (offset, ratio))


SCENE = Scene(
    id="mimic-gear",
    title="Mimic gears",
    group=groups.MECHANISMS,
    rank=2,
    summary=(
        "These wheels do not touch. One mimic row holds the follower's angle at an offset plus a "
        "ratio times the leader's, and passes torque both ways, as teeth would. The solver reads "
        "both numbers in every step, so at 3 s the ratio can change from -2 to -0.5."
    ),
    look_at=[
        "`follower_deg` bends at 3 s and does not jump, because the offset changes with the ratio.",
        "The one mimic row. Its error stays near zero, and its impulse has a spike in the step "
        "that changes gear.",
    ],
    try_this=[
        "Untick `keep_angle` and reset. At 3 s the row finds itself 4.5 rad out, and whips the "
        "follower round.",
        "Change `first_ratio` before 3 s, or `second_ratio` after. A positive one acts as a belt.",
        "Set `motor_speed` to 0, hold Ctrl and drag the follower: it has the leader's motor to "
        "work against.",
    ],
    build=build,
    variants=[tuned()],
    controls=[
        Option("motor_speed", 1.0, "The leader's target speed.", "rad/s", low=-10, high=10),
        Option("first_ratio", -2.0, "Turns of the follower for one, until 3 s.", low=-5, high=5),
        Option("second_ratio", -0.5, "Turns of the follower for one, from 3 s.", low=-5, high=5),
        Option("keep_angle", True, "Move the offset with the ratio, so that nothing jumps."),
    ],
    metrics=[angle("leader_deg", "leader"), angle("follower_deg", "follower")],
    seconds=6.0,
    on_frame=drive_and_shift,
)
