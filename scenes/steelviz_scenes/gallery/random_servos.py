"""Five servos draw their armature or their gains, and then make a quarter turn."""

import math

import newton
import numpy as np

from steelviz_scenes import groups
from steelviz_scenes.parts.hinged import Arm
from steelviz_scenes.parts.palette import Color
from steelviz_scenes.parts.randomized import (
    NOTIFY,
    WORLDS,
    build_worlds,
    draw,
    each_world,
    hinge_angle,
    if_notifying,
    is_due,
    seed_option,
)
from steelviz_scenes.parts.settings import start_option
from steelviz_scenes.parts.shapes import Z, at
from steelviz_scenes.scene import Scene, Variant
from steelviz_scenes.stage import Stage

ARM = Arm(half_length=0.15, ball_radius=0.03, ball_density=1000.0)
TURN_TIME, PERIOD = 1.0, 6.0  # s; the target is a quarter turn for half of each period


def add_servo(builder: newton.ModelBuilder, world: int, y: float, color: Color) -> None:
    pivot = at(0.0, y, 0.1 + 0.07 * world)  # each turns above its neighbour
    ARM.add(builder, f"arm {world}", pivot, 0.0, color, axis=Z, target_ke=5.0, target_kd=0.2)


def randomize(stage: Stage) -> None:
    if stage.values["quantity"] == "armature":
        notify = if_notifying(stage, newton.ModelFlags.JOINT_DOF_INERTIAL_PROPERTIES)
        stage.edit("joint_armature", slice(None), draw(stage, 0.0, 0.05), notify)
    else:
        random = np.random.default_rng(stage.values["seed"])
        ke, kd = random.uniform(2.0, 20.0, WORLDS), random.uniform(0.05, 0.5, WORLDS)
        order = np.argsort(ke)
        notify = if_notifying(stage, newton.ModelFlags.JOINT_DOF_FORCE_PROPERTIES)
        stage.edit("joint_target_ke", slice(None), ke[order])
        stage.edit("joint_target_kd", slice(None), kd[order], notify)


def control(stage: Stage) -> None:
    if is_due(stage, TURN_TIME):
        randomize(stage)
    is_turned = (stage.time + stage.dt / 2 - TURN_TIME) % PERIOD < PERIOD / 2
    stage.write("joint_target_q", slice(None), math.pi / 2 if is_turned else 0.0)


SCENE = Scene(
    id="random-servos",
    title="Randomizing armature and gains",
    group=groups.RANDOMIZATION,
    rank=7,
    summary=(
        "The inertia of a motor's rotor and the true gains of its servo are seldom known well. At "
        "1 s each world draws one or the other, and its target jumps by 90°, and back 3 s later. "
        "An arm with inertia I rings at about √(ke/I), and its damping ratio is kd/(2√(ke·I))."
    ),
    look_at=[
        "The angles `world0` to `world4`. More armature, from 0.011 to 0.045 kg·m², makes an arm "
        "slower and lets it overshoot further.",
        "Armature is copied by the solver. Without the notification, the five arms move as one.",
        "With ke from 7.7 to 19.8 N·m/rad, the stiffer arms ring faster. `world2` has drawn the "
        "least kd, and overshoots most.",
    ],
    try_this=[
        "In the last variant, untick `notify` and reset. Gains are read in every step, so the "
        "arms move as before, as long as `update_mass_matrix_interval` is 1.",
        "Change `seed` to draw again, or `quantity` to randomize something else in a variant.",
    ],
    build=lambda _: build_worlds(add_servo, 0.22),
    variants=[
        Variant("armature"),
        Variant("armature, no notify", {"notify": False}),
        Variant("gains", {"quantity": "gains", "seed": 8}),
    ],
    controls=[
        start_option(
            "quantity", "armature", "What each world draws.", choices=("armature", "gains")
        ),
        seed_option(7),
        NOTIFY,
    ],
    metrics=each_world("°", hinge_angle),
    seconds=3.0,
    on_frame=control,
)
