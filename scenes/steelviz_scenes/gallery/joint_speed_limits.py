"""A flywheel with a top speed of 6 rad/s, which a torque or a drive tries to exceed."""

import newton

from steelviz_scenes import groups
from steelviz_scenes.parts import palette
from steelviz_scenes.parts.control import dof, follow
from steelviz_scenes.parts.marks import add_needle
from steelviz_scenes.parts.shapes import Material, Z, at, new_builder
from steelviz_scenes.scene import Metric, Scene, Variant
from steelviz_scenes.stage import Stage, Values
from steelviz_solver import Option, Value

REVERSAL = 3.0  # s between changes of the torque's sign, so that the speed stays finite
DRIVEN: dict[str, Value] = {
    "torque": 0.0,
    "drive_mode": "rows",
    "enable_joint_velocity_limits": True,
    "velocity_limit_activation_fraction": 0.9,
}


def build(values: Values, **drive: float) -> newton.ModelBuilder:
    builder = new_builder(gravity=0.0)
    wheel = builder.add_link(label="wheel")
    builder.add_shape_cylinder(
        wheel, radius=0.2, half_height=0.02, cfg=Material(density=500.0), color=palette.DRIVEN
    )
    add_needle(builder, wheel, 0.024, 0.18)
    axle = builder.add_joint_revolute(
        -1,
        wheel,
        axis=Z,
        parent_xform=at(0.0, 0.0, 0.1),
        velocity_limit=values["top_speed"],
        label="axle",
        **drive,
    )
    builder.add_articulation([axle])
    return builder


def build_driven(values: Values) -> newton.ModelBuilder:
    return build(values, target_kd=2.0, target_qd=10.0)


def turn_wheel(stage: Stage) -> None:
    axle = dof(stage, "axle")
    follow(stage, "top_speed", "joint_velocity_limit", axle, newton.ModelFlags.JOINT_DOF_PROPERTIES)
    is_reversed = (stage.time + stage.dt / 2) // REVERSAL % 2
    stage.write("joint_f", axle, stage.values["torque"] * (-1.0 if is_reversed else 1.0))


SCENE = Scene(
    id="joint-speed-limits",
    title="Joint speed limits",
    group=groups.JOINTS,
    rank=9,
    summary=(
        "This joint has a velocity limit of 6 rad/s, and by default the solver ignores it. With "
        "`enable_joint_velocity_limits`, a row takes away whatever speed is above the limit, "
        "however much torque that needs. In the first two variants a torque of 3 N·m acts, and "
        "changes its sign every 3 s. In the others a drive asks for 10 rad/s."
    ),
    look_at=[
        "With limits off, `omega` reaches 179 rad/s in 3 s. With them on, it stays at 6 rad/s.",
        "The limit's row: its impulse cancels that of the torque or of the drive.",
        "The drive is held to 6 rad/s too, whether or not the limit is fused with its row. A "
        "fused limit takes no room in the buffer of rows.",
    ],
    try_this=[
        "Tick `enable_joint_velocity_limits` in the first variant. The wheel is back at its "
        "limit after one step.",
        "Change `top_speed` while the wheel turns, or raise `torque` to 30 N·m.",
        "Set `velocity_limit_activation_fraction` to 0.9 in the second variant. The row then "
        "exists only above 5.4 rad/s.",
    ],
    build=build,
    variants=[
        Variant("torque, limits off (default)"),
        Variant("torque, limits on", {"enable_joint_velocity_limits": True}),
        Variant("drive, fused limit", DRIVEN, build_driven),
        Variant(
            "drive, separate limit", {**DRIVEN, "fuse_joint_velocity_limits": False}, build_driven
        ),
    ],
    controls=[
        Option("top_speed", 6.0, "The joint's velocity limit.", "rad/s", low=0.1, high=100),
        Option("torque", 3.0, "The torque on the axle.", "N·m", high=30),
    ],
    metrics=[Metric("omega", "rad/s", lambda view: view.joint_velocity("axle"))],
    seconds=3.0,
    on_frame=turn_wheel,
)
