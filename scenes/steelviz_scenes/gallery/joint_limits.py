"""A pendulum that is released far outside its limits."""

import math

import newton

from steelviz_scenes import groups
from steelviz_scenes.parts import palette
from steelviz_scenes.parts.control import changed, dof
from steelviz_scenes.parts.hinged import add_pendulum
from steelviz_scenes.parts.metrics import angle
from steelviz_scenes.parts.settings import start_angle, tuned
from steelviz_scenes.parts.shapes import new_builder
from steelviz_scenes.scene import Scene
from steelviz_scenes.stage import Stage, Values
from steelviz_solver import Option


def build(values: Values) -> newton.ModelBuilder:
    builder = new_builder()
    bound = math.radians(values["limit"])
    limits = {"limit_lower": -bound, "limit_upper": bound}
    add_pendulum(builder, "pendulum", 0.0, values["start_angle"], palette.BLUE, **limits)
    return builder


def set_limits(stage: Stage) -> None:
    bound = math.radians(stage.values["limit"])
    if changed(stage, bound=bound):
        for array, value in (("joint_limit_lower", -bound), ("joint_limit_upper", bound)):
            stage.edit(array, dof(stage, "pendulum"), value, newton.ModelFlags.JOINT_DOF_PROPERTIES)


SCENE = Scene(
    id="joint-limits",
    title="Joint limits",
    group=groups.JOINTS,
    rank=4,
    summary=(
        "This joint has limits of ±30°, and by default the solver ignores them. With "
        "`enable_joint_limits` each bound is a row that can only push, like a contact. The "
        "pendulum starts 50° past its limit, and the correction of that error throws it."
    ),
    look_at=[
        "With limits off, `angle_deg` swings through ±80° and there are no rows.",
        "With them on, take one step from the start: the upper row has an error of -0.87 rad, and "
        "throws the link inward at 42 rad/s. The lower row stops it dead.",
        "From then on it swings between the bounds, and both rows are idle.",
    ],
    try_this=[
        "Tick `enable_joint_limits` while the first variant swings.",
        "Set `start_angle` to 25°, inside the limits, and the two variants agree.",
        "Lower `limit` to 10° as it swings. The row takes up the speed without a bounce.",
        "Set `joint_limit_activation_gap` to 0.1, and a row exists only near its bound.",
    ],
    build=build,
    variants=[tuned(enable_joint_limits=on) for on in (False, True)],
    controls=[
        Option("limit", 30.0, "How far the joint may turn each way.", "°", low=1, high=170),
        start_angle(80.0),
    ],
    metrics=[angle("angle_deg", "pendulum")],
    seconds=4.0,
    on_frame=set_limits,
)
