"""A T-handle spins without gravity. About its middle principal axis, it keeps flipping over."""

import math
from functools import partial

import newton

from steelviz_scenes import groups
from steelviz_scenes.parts import palette
from steelviz_scenes.parts.control import follow
from steelviz_scenes.parts.settings import start_option, tuned
from steelviz_scenes.parts.shapes import X, Y, at, new_builder, turn
from steelviz_scenes.scene import Metric, Scene
from steelviz_scenes.stage import Stage, Values
from steelviz_solver import Option

SPINS = {  # rad/s; the small parts are the nudge that an unstable axis needs
    "least": (8.0, 0.02, 0.01),
    "middle": (0.02, 8.0, 0.01),
    "greatest": (0.02, 0.01, 8.0),
}


def build(values: Values) -> newton.ModelBuilder:
    builder = new_builder(gravity=0.0)
    handle = builder.add_body(
        xform=at(0.0, 0.0, 0.6),
        label="handle",
        custom_attributes={"steel:rigid_body_angular_damping": values["angular_damping"]},
    )
    along_x = at(0.0, 0.0, 0.0, turn(Y, math.pi / 2))
    along_y = at(0.0, 0.09, 0.0, turn(X, math.pi / 2))
    add_rod = partial(builder.add_shape_capsule, handle)
    add_rod(xform=along_x, radius=0.02, half_height=0.18, color=palette.BLUE, label="bar")
    add_rod(xform=along_y, radius=0.025, half_height=0.07, color=palette.AMBER, label="stem")
    builder.joint_qd[3:] = SPINS[values["spin_axis"]]
    return builder


def set_damping(stage: Stage) -> None:
    follow(stage, "angular_damping", "steel.rigid_body_angular_damping", stage.body("handle"))


SCENE = Scene(
    id="gyroscopic",
    title="Gyroscopic flip",
    group=groups.MECHANISMS,
    rank=1,
    summary=(
        "A body can spin steadily about its axes of least and greatest inertia, but not about the "
        "one between. This handle turns over every three seconds with no force on it. That is "
        "physics and no fault, and a hard test: a plain explicit step would feed the spin, so a "
        "free body gets an update that keeps its energy."
    ),
    look_at=[
        "`handle_y`, the direction of the amber stem, swaps between 1 and -1, first at 1.76 s.",
        "`omega` rises from 8 to 9.4 rad/s in each flip, while the energy plot stays flat.",
    ],
    try_this=[
        "Set `spin_axis` to least or greatest. The spin is steady, and `omega` stays at 8 rad/s.",
        "Set `angular_damping` to 0.05 /s, which bodies have by default. In 8 s it takes 55% of "
        "the energy.",
    ],
    build=build,
    variants=[tuned()],
    controls=[
        start_option(
            "spin_axis", "middle", "The principal axis, by its inertia.", choices=tuple(SPINS)
        ),
        Option("angular_damping", 0.0, "The share of the spin lost each second.", "1/s", high=10),
    ],
    metrics=[
        Metric("handle_y", "1", lambda view: view.direction("handle", Y)[1]),
        Metric("omega", "rad/s", lambda view: math.hypot(*view.angular_velocity("handle"))),
    ],
    seconds=8.0,
    on_frame=set_damping,
)
