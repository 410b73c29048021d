"""Three arms with position drives of different gains, and one with a velocity drive."""

import math

import newton

from steelviz_scenes import groups
from steelviz_scenes.parts import palette
from steelviz_scenes.parts.control import coordinate, dof, reached
from steelviz_scenes.parts.hinged import LIFT, Arm, side_by_side
from steelviz_scenes.parts.metrics import angle
from steelviz_scenes.parts.settings import tuned
from steelviz_scenes.parts.shapes import at, new_builder
from steelviz_scenes.scene import Metric, Scene
from steelviz_scenes.stage import Stage, Values
from steelviz_solver import Option

SERVOS = {"ke50_kd1": (50.0, 1.0), "ke50_kd10": (50.0, 10.0), "ke400_kd20": (400.0, 20.0)}
GAINS = {**SERVOS, "spinner": (0.0, 5.0)}
LIFT_TIME, SPIN_TIME = 0.5, 1.0


def build(_: Values) -> newton.ModelBuilder:
    builder = new_builder()
    for i, (label, (ke, kd)) in enumerate(GAINS.items()):
        pivot = at(0.0, side_by_side(i, len(GAINS)), 0.6)
        color = palette.ramp(i, len(SERVOS)) if label in SERVOS else palette.DRIVEN
        Arm().add(builder, label, pivot, 0.0, color, axis=LIFT, target_ke=ke, target_kd=kd)
    return builder


def set_targets(stage: Stage) -> None:
    if reached(stage, LIFT_TIME):
        servos = [coordinate(stage, servo) for servo in SERVOS]
        stage.write("joint_target_q", servos, math.radians(stage.values["target_angle"]))
    if reached(stage, SPIN_TIME):
        stage.write("joint_target_qd", dof(stage, "spinner"), stage.values["target_speed"])


SCENE = Scene(
    id="pd-drives",
    title="PD drives",
    group=groups.JOINTS,
    rank=2,
    summary=(
        "A drive is a spring of stiffness ke to a target angle and a damper kd to a target speed. "
        "Both are taken at the end of the step, by adding them to the mass matrix, so high gains "
        "stay stable. At 0.5 s the three blue arms are sent to 45°, and at 1 s the amber one, "
        "which has only a damper, is told to spin."
    ),
    look_at=[
        "`ke50_kd1` overshoots to 61°, `ke50_kd10` creeps, and `ke400_kd20` is quick and clean.",
        "None reaches 45°. A spring must stretch to hold a weight: by 2.2° with ke = 50, and by "
        "0.3° with 400.",
        "`spin_rate` swings 0.5 rad/s about its target, as gravity helps and hinders in turn.",
    ],
    try_this=[
        "Set `target_angle` to 90°. Upright, the arms have no weight to hold, and arrive exactly.",
        "Change `iterations`: nothing happens, as these drives have no rows. Set `drive_mode` to "
        "rows, and four appear.",
        "Lower `target_speed` to 0.3 rad/s. The damper then gives at most 1.5 N·m, and the amber "
        "arm stalls 55° below level.",
    ],
    build=build,
    variants=[tuned()],
    controls=[
        Option(
            "target_angle", 45.0, "Of the position drives, from 0.5 s.", "°", low=-180, high=180
        ),
        Option("target_speed", 2.0, "Of the velocity drive, from 1 s.", "rad/s", low=-20, high=20),
    ],
    metrics=[
        *(angle(servo, servo) for servo in SERVOS),
        Metric("spin_rate", "rad/s", lambda view: view.joint_velocity("spinner")),
    ],
    seconds=4.0,
    on_frame=set_targets,
)
