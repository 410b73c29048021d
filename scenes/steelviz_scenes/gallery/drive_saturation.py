"""A stiff drive with a weak motor lifts an arm, in each of the two drive modes."""

import math

import newton

from steelviz_scenes import groups
from steelviz_scenes.parts import palette
from steelviz_scenes.parts.control import coordinate, dof, follow
from steelviz_scenes.parts.hinged import LIFT, Arm
from steelviz_scenes.parts.metrics import angle
from steelviz_scenes.parts.settings import tuned
from steelviz_scenes.parts.shapes import at, new_builder
from steelviz_scenes.scene import Scene
from steelviz_scenes.stage import Stage, Values
from steelviz_solver import Option


def build(values: Values) -> newton.ModelBuilder:
    builder = new_builder()
    arm = Arm(half_length=0.25, bar_density=200.0, ball_radius=0.05, ball_density=3000.0)
    drive = {"target_ke": 3000.0, "target_kd": 60.0, "effort_limit": values["effort_limit"]}
    arm.add(builder, "arm", at(0.0, 0.0, 0.6), -60.0, palette.DRIVEN, axis=LIFT, **drive)
    return builder


def set_drive(stage: Stage) -> None:
    joints = newton.ModelFlags.JOINT_DOF_PROPERTIES
    follow(stage, "effort_limit", "joint_effort_limit", dof(stage, "arm"), joints)
    target = math.radians(stage.values["target_angle"])
    stage.write("joint_target_q", coordinate(stage, "arm"), target)


SCENE = Scene(
    id="drive-saturation",
    title="Drive saturation",
    group=groups.JOINTS,
    rank=3,
    summary=(
        "The drive asks for thousands of newton metres and may have 12. An augmented drive clamps "
        "its torque, but its gains stay in the mass matrix, so while it is saturated the arm "
        "moves as if it had 74% more inertia. A drive row clamps its whole impulse, and adds "
        "nothing to the arm."
    ),
    look_at=[
        "`angle_deg`: with a row the arm overshoots less and is within 1° after 1 s. The "
        "augmented one needs 1.8 s.",
        "The drive row's impulse is at one bound or the other, ±0.05 N·m·s, for nearly all of the "
        "first second. That is the limit times the time step.",
        "Both end 0.155° low, which is gravity's torque over the stiffness.",
    ],
    try_this=[
        "Raise `effort_limit` to 5000 N·m and reset. With no saturation the modes agree.",
        "Lower `effort_limit` to 7 N·m, and the arm drops: it takes 8.1 N·m to hold it level.",
        "Change `target_angle` to give the arm a new step to follow.",
    ],
    build=build,
    variants=[tuned(drive_mode=mode) for mode in ("augmented", "rows")],
    controls=[
        Option("effort_limit", 12.0, "The motor's greatest torque.", "N·m", low=0.1, high=1e4),
        Option("target_angle", 0.0, "Where the drive aims; 0 is level.", "°", low=-90, high=90),
    ],
    metrics=[angle("angle_deg", "arm")],
    seconds=3.0,
    on_frame=set_drive,
)
