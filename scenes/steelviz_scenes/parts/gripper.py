"""A gripper with two sliding fingers, which lifts a box and shakes it."""

import math

import newton
import numpy as np

from steelviz_scenes.parts import palette
from steelviz_scenes.parts.control import coordinate
from steelviz_scenes.parts.shapes import Material, X, Z, add_box, at, new_builder
from steelviz_scenes.scene import Metric
from steelviz_scenes.stage import Stage, View
from steelviz_solver import Option

PALM_HEIGHT, BOX_HEIGHT = 0.45, 0.0601
TRAVEL = 0.12  # m, of each finger
CLOSE_TIME = 1 / 3
CYCLE = 7.0  # s from one shaking to the next


def _add_finger(
    builder: newton.ModelBuilder, palm: int, label: str, side: float, mu: float, **drive: float
) -> int:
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
        **drive,
    )
    return slide


def build_gripper(mu: float, **drive: float) -> newton.ModelBuilder:
    """An open gripper over a box. `drive` is passed to each finger's joint."""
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
    left = _add_finger(builder, palm, "left finger", -1.0, mu, **drive)
    right = _add_finger(builder, palm, "right finger", 1.0, mu, **drive)
    builder.add_articulation([lift, left, right], label="gripper")
    material = Material(density=600.0, mu=mu)
    add_box(builder, "box", at(0.0, 0.0, BOX_HEIGHT), (0.05, 0.05, 0.06), palette.BLUE, material)
    return builder


def lift_and_shake(stage: Stage) -> None:
    target = 0.25 * np.clip(stage.time - 1.0, 0.0, 1.0)
    shaking = stage.time % CYCLE - 2.5
    if 0.0 < shaking < 3.0:
        target += stage.values["shake"] * math.sin(3.0 * math.tau * shaking)
    stage.write("joint_target_q", coordinate(stage, "lift"), target)


def _slip(view: View) -> float:
    below_palm = view.position("palm")[2] - view.position("box")[2]
    return 1000.0 * (float(below_palm) - (PALM_HEIGHT - BOX_HEIGHT))


SLIP = Metric("slip_mm", "mm", _slip)
SHAKE = Option("shake", 0.03, "The amplitude of the shaking, at 3 Hz.", "m", high=0.1)
