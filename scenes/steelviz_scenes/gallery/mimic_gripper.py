"""A gripper with one motor and a mimic row squeezes a box, lifts it and shakes it."""

import newton

from steelviz_scenes import groups
from steelviz_scenes.parts.control import dof, follow, reached
from steelviz_scenes.parts.gripper import (
    CLOSE_TIME,
    CYCLE,
    SHAKE,
    SLIP,
    build_gripper,
    lift_and_shake,
)
from steelviz_scenes.scene import Scene, Variant
from steelviz_scenes.stage import Stage, Values
from steelviz_solver import Option

GRIPPING = slice(2, None)  # the shapes of the fingers and the box, after the ground and the palm


def build(values: Values) -> newton.ModelBuilder:
    builder = build_gripper(values["mu"])
    left, right = map(builder.joint_label.index, ("left finger", "right finger"))
    builder.set_joint_mimic(right, left, coeffs=(0.0, -1.0))
    return builder


def grip_and_lift(stage: Stage) -> None:
    shapes = newton.ModelFlags.SHAPE_PROPERTIES
    follow(stage, "mu", "shape_material_mu", GRIPPING, shapes)
    force = stage.values["grip_force"] if reached(stage, CLOSE_TIME) else -5.0
    stage.write("joint_f", dof(stage, "left finger"), force)
    lift_and_shake(stage)


SCENE = Scene(
    id="mimic-gripper",
    title="Mimic gripper",
    group=groups.MECHANISMS,
    rank=3,
    summary=(
        "A force of 40 N drives the left finger, and a mimic row makes the right one mirror it, so "
        "each presses with 20 N. Friction can then carry 40 N times μ, and the box weighs 7.06 N: "
        "the grasp needs μ above 0.18, and more to be shaken. Limits, a mimic, contacts and "
        "friction all meet in one sweep."
    ),
    look_at=[
        "`slip_mm` stays near -2 mm with μ = 0.6. That is the palm sagging on its drive before "
        "the box is gripped, and no slip.",
        "With μ = 0.15 the friction rows are at their bounds, and the fingers slide off the top "
        "and close on each other.",
        "The mimic row's impulse is the right finger's 20 N times the time step.",
    ],
    try_this=[
        "While the box is held still, lower `grip_force` to 10 N, or `mu` to 0.15, and it drops.",
        "Set `mu` to 0.2 and reset. The box is lifted, and the shaking works it loose, unless "
        "`shake` is 0.",
        "Lower `articulation_constraint_max` to 16 and reset, for a grasp that is short of rows.",
    ],
    build=build,
    settings={"enable_joint_limits": True, "articulation_constraint_max": 128},
    variants=[
        Variant("mu=0.6, patch friction"),
        Variant("mu=0.6, point friction", {"friction_anchor_beta": 0.0}),
        Variant("mu=0.15, patch friction", {"mu": 0.15}),
    ],
    controls=[
        Option("mu", 0.6, "The friction of the fingers and the box.", high=2),
        Option("grip_force", 40.0, "On the left finger; below 0 it opens.", "N", low=-20, high=200),
        SHAKE,
    ],
    metrics=[SLIP],
    seconds=CYCLE,
    on_frame=grip_and_lift,
)
