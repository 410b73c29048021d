"""Five motors draw the most torque that they can give, or the most speed."""

import newton

from steelviz_scenes import groups
from steelviz_scenes.parts import palette
from steelviz_scenes.parts.hinged import LIFT, Arm
from steelviz_scenes.parts.palette import Color
from steelviz_scenes.parts.randomized import (
    build_worlds,
    draw,
    each_world,
    hinge_angle,
    is_due,
    seed_option,
)
from steelviz_scenes.parts.shapes import Material, Z, at
from steelviz_scenes.scene import Scene, Variant
from steelviz_scenes.stage import Stage

ARM = Arm(half_length=0.15, bar_density=1000.0, ball_radius=0.05, ball_density=4000.0)
TORQUE = 0.05  # N·m on each wheel


def add_arm(builder: newton.ModelBuilder, world: int, y: float, color: Color) -> None:
    servo = {"axis": LIFT, "target_ke": 500.0, "target_kd": 20.0}
    ARM.add(builder, f"arm {world}", at(0.0, y, 0.6), -80.0, color, **servo)


def add_wheel(builder: newton.ModelBuilder, world: int, y: float, color: Color) -> None:
    label = f"wheel {world}"
    wheel = builder.add_link(label=label)
    wood = Material(density=500.0)
    builder.add_shape_cylinder(wheel, radius=0.12, half_height=0.02, cfg=wood, color=color)
    mark = at(0.1, 0.0, 0.03)
    builder.add_shape_box(wheel, xform=mark, hx=0.03, hy=0.015, hz=0.01, color=palette.DRIVEN)
    hinge = builder.add_joint_revolute(-1, wheel, axis=Z, parent_xform=at(0.0, y, 0.3), label=label)
    builder.add_articulation([hinge])


def randomize(stage: Stage) -> None:
    if not is_due(stage):
        return
    notify = newton.ModelFlags.JOINT_DOF_FORCE_PROPERTIES
    if stage.read("joint_target_ke").any():  # the arms have servos, and the wheels have none
        stage.edit("joint_effort_limit", slice(None), draw(stage, 2.0, 10.0), notify)
    else:
        stage.edit("joint_velocity_limit", slice(None), draw(stage, 2.0, 12.0), notify)
        stage.write("joint_f", slice(None), TORQUE)


SCENE = Scene(
    id="random-limits",
    title="Randomizing motor limits",
    group=groups.RANDOMIZATION,
    rank=8,
    summary=(
        "Real motors fall short of their data sheets by different amounts. In the first variant "
        "each servo draws an effort limit, and tries to lift a load until its arm is level, which "
        "takes 6.9 N·m. In the second, the same torque spins up five wheels that have drawn "
        "their velocity limits."
    ),
    look_at=[
        "The arms' angles, `world0` to `world4`. Their limits are 4.3, 6.8, 7.7, 8.2 and 9.0 N·m, "
        "so the last three can stay level and the first two cannot.",
        "The wheels gain speed at the same rate, and each stops gaining at its own limit: 5.6, "
        "8.4, 9.0, 10.3 and 10.6 rad/s.",
    ],
    try_this=[
        "For the wheels, untick `enable_joint_velocity_limits`. It is off by default, and then "
        "the drawn limits do nothing.",
        "For the arms, set `drive_mode` to rows and reset. The weak ones swing more freely, since "
        "the limit now covers their damping too.",
        "Change `seed` in mid-run. A wheel that draws a lower limit slows to it at once.",
    ],
    build=lambda _: build_worlds(add_arm, 0.2),
    variants=[
        Variant("effort limits"),
        Variant(
            "velocity limits",
            {"seed": 14, "enable_joint_velocity_limits": True},
            build=lambda _: build_worlds(add_wheel, 0.3),
            metrics=each_world("rad/s", lambda world, view: view.joint_velocity(world)),
            seconds=3.0,
        ),
    ],
    controls=[seed_option(9)],
    metrics=each_world("°", hinge_angle),
    seconds=4.0,
    on_frame=randomize,
)
