"""A torso on a free joint lands on four driven legs, and sways on them."""

import math

import newton
import numpy as np

from steelviz_scenes import groups
from steelviz_scenes.parts import palette
from steelviz_scenes.parts.control import follow
from steelviz_scenes.parts.metrics import height
from steelviz_scenes.parts.settings import tuned
from steelviz_scenes.parts.shapes import Material, Y, at, new_builder
from steelviz_scenes.scene import Scene
from steelviz_scenes.stage import Stage, Values
from steelviz_solver import Option

HIPS = {
    "rear right": (-0.2, -0.14),
    "rear left": (-0.2, 0.14),
    "front right": (0.2, -0.14),
    "front left": (0.2, 0.14),
}
SWAY_TIME = 1.0


def build(values: Values) -> newton.ModelBuilder:
    builder = new_builder()
    builder.add_ground_plane(cfg=Material(mu=0.9))
    torso = builder.add_link(xform=at(0.0, 0.0, 0.5), label="torso")
    builder.add_shape_box(
        torso, hx=0.25, hy=0.12, hz=0.04, cfg=Material(density=500.0), color=palette.BLUE
    )
    joints = [builder.add_joint_free(torso, label="root")]
    rubber = Material(density=800.0, mu=0.9)
    for name, (x, y) in HIPS.items():
        leg = builder.add_link(label=f"{name} leg")
        builder.add_shape_capsule(
            leg, radius=0.025, half_height=0.09, cfg=rubber, color=palette.DRIVEN
        )
        hip = builder.add_joint_revolute(
            torso,
            leg,
            axis=Y,
            parent_xform=at(x, y, 0.0),
            child_xform=at(0.0, 0.0, 0.12),
            target_ke=values["hip_stiffness"],
            target_kd=5.0,
            armature=0.01,
            label=f"{name} hip",
        )
        joints.append(hip)
    builder.add_articulation(joints, label="robot")
    return builder


def sway(stage: Stage) -> None:
    hips = slice(-len(HIPS), None)  # the last coordinates, and the last DOFs
    follow(stage, "hip_stiffness", "joint_target_ke", hips, newton.ModelFlags.JOINT_DOF_PROPERTIES)
    elapsed = max(stage.time - SWAY_TIME, 0.0)
    spread = stage.values["sway"] * min(elapsed, 1.0) * math.cos(2.0 * elapsed)
    stage.write("joint_target_q", hips, [-np.sign(x) * spread for x, _ in HIPS.values()])


SCENE = Scene(
    id="floating-base",
    title="Floating base",
    group=groups.MECHANISMS,
    rank=5,
    summary=(
        "A legged robot is a tree whose root is a free joint. Nothing drives those six degrees of "
        "freedom: the torso moves only by what the feet get from the ground. Each contact row "
        "feels the whole robot behind the foot, drives included. From 1 s the hips spread the "
        "feet and tuck them in, in turn."
    ),
    look_at=[
        "`torso_z` lands at 0.235 m with no bounce, and dips to 0.2 m when the legs slant.",
        "The feet must slide for that, so their friction rows are at their bounds. They never "
        "slide quite alike, and the robot slowly turns.",
        "The capacity panel: these rows count against `articulation_constraint_max`, and the "
        "free-body buffer is empty.",
    ],
    try_this=[
        "Set `sway` to 0. Each foot's contact impulse settles near a quarter of the weight times "
        "the time step.",
        "Lower `hip_stiffness` to 10 N·m/rad, and friction wins: the feet stay behind their "
        "targets.",
        "Set `articulation_constraint_max` to 6 and reset. The feet that get no row sink through "
        "the ground, and the robot is thrown when they get one again.",
    ],
    build=build,
    variants=[tuned(articulation_constraint_max=96)],
    controls=[
        Option("sway", 0.6, "The amplitude of the hips' targets.", "rad", high=1.2),
        Option("hip_stiffness", 150.0, "The hip drives' ke.", "N·m/rad", high=5000),
    ],
    metrics=[height("torso_z", "torso")],
    seconds=5.0,
    on_frame=sway,
)
