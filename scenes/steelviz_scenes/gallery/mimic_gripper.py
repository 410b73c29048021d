"""A gripper with one motor and a mimic row squeezes a box, lifts it and shakes it."""

import math

import newton
import numpy as np

from steelviz_scenes import groups
from steelviz_scenes.parts import palette
from steelviz_scenes.parts.control import coordinate, dof, follow, reached
from steelviz_scenes.parts.shapes import Material, X, Z, add_box, at, new_builder
from steelviz_scenes.scene import Metric, Scene, Variant
from steelviz_scenes.stage import Stage, Values, View
from steelviz_solver import Option

PALM_HEIGHT, BOX_HEIGHT = 0.45, 0.0601
TRAVEL = 0.12  # m, of each finger
GRIPPING = slice(2, None)  # the shapes of the fingers and the box, after the ground and the palm
CLOSE_TIME = 1 / 3
CYCLE = 7.0  # s from one shaking to the next


def add_finger(builder: newton.ModelBuilder, palm: int, label: str, side: float, mu: float) -> int:
    """Add a finger that can slide as far as the middle, and return its joint."""
    finger = builder.add_link(label=label)
    pad = Material(density=800.0, mu=mu)
    builder.add_shape_box(finger, hx=0.01, hy=0.03, hz=0.12, cfg=pad, color=palette.DRIVEN)
    lower, upper = sorted((0.0, -side * TRAVEL))
    slide: int = builder.add_joint_prismatic(
        palm,
        finger,
        axis=X,
        parent_xform=at(side * TRAVEL, 0.0, -0.3),
        limit_lower=lower,
        limit_upper=upper,
        armature=0.05,
        label=label,
    )
    return slide


def build(values: Values) -> newton.ModelBuilder:
    builder = new_builder()
    builder.add_ground_plane(cfg=Material(mu=0.8))
    palm = builder.add_link(label="palm")
    builder.add_shape_box(
        palm, hx=0.16, hy=0.03, hz=0.02, cfg=Material(density=500.0), color=palette.FIXTURE
    )
    lift = builder.add_joint_prismatic(
        -1,
        palm,
        axis=Z,
        parent_xform=at(0.0, 0.0, PALM_HEIGHT),
        target_ke=4000.0,
        target_kd=200.0,
        armature=0.5,
        label="lift",
    )
    left = add_finger(builder, palm, "left finger", -1.0, values["mu"])
    right = add_finger(builder, palm, "right finger", 1.0, values["mu"])
    builder.add_articulation([lift, left, right], label="gripper")
    builder.set_joint_mimic(right, left, coeffs=(0.0, -1.0))
    material = Material(density=600.0, mu=values["mu"])
    add_box(builder, "box", at(0.0, 0.0, BOX_HEIGHT), (0.05, 0.05, 0.06), palette.BLUE, material)
    return builder


def grip_and_lift(stage: Stage) -> None:
    follow(stage, "mu", "shape_material_mu", GRIPPING, newton.ModelFlags.SHAPE_PROPERTIES)
    force = stage.values["grip_force"] if reached(stage, CLOSE_TIME) else -5.0
    stage.write("joint_f", dof(stage, "left finger"), force)
    target = 0.25 * np.clip(stage.time - 1.0, 0.0, 1.0)
    shaking = stage.time % CYCLE - 2.5
    if 0.0 < shaking < 3.0:
        target += stage.values["shake"] * math.sin(3.0 * math.tau * shaking)
    stage.write("joint_target_q", coordinate(stage, "lift"), target)


def slip(view: View) -> float:
    below_palm = view.position("palm")[2] - view.position("box")[2]
    return 1000.0 * (float(below_palm) - (PALM_HEIGHT - BOX_HEIGHT))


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
        Option("shake", 0.03, "The amplitude of the shaking, at 3 Hz.", "m", high=0.1),
    ],
    metrics=[Metric("slip_mm", "mm", slip)],
    seconds=CYCLE,
    on_frame=grip_and_lift,
)
