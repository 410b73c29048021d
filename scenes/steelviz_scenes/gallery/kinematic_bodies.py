"""A paddle on a prescribed path sweeps a ring of boxes, under a box that has no gravity."""

import math

import newton
import numpy as np

from steelviz_scenes import groups
from steelviz_scenes.parts import palette
from steelviz_scenes.parts.control import integrate
from steelviz_scenes.parts.shapes import Material, add_box, at, extents, new_builder
from steelviz_scenes.scene import Metric, Scene, Variant
from steelviz_scenes.stage import Stage, Values, View
from steelviz_solver import Option

BOXES = [f"box {k}" for k in range(10)]
RING = 0.32  # m
PADDLE_HEIGHT = 0.05
STROKE = 0.3  # m to each side, when it slides


def build(_: Values) -> newton.ModelBuilder:
    builder = new_builder()
    builder.add_ground_plane(cfg=Material(mu=0.5))
    paddle = builder.add_body(xform=at(0.0, 0.0, PADDLE_HEIGHT), is_kinematic=True, label="paddle")
    builder.add_shape_box(paddle, hx=0.42, hy=0.015, hz=0.04, color=palette.DRIVEN)
    for k, label in enumerate(BOXES):
        bearing = math.tau * (k + 0.5) / len(BOXES)
        pose = at(RING * math.cos(bearing), RING * math.sin(bearing), 0.03)
        add_box(builder, label, pose, 0.03, palette.BLUE, Material(density=300.0, mu=0.5))
    floater = builder.add_body(
        xform=at(0.0, 0.0, 0.4), label="floater", custom_attributes={"steel:disable_gravity": True}
    )
    builder.add_shape_box(
        floater, **extents(0.04), cfg=Material(density=300.0), color=palette.VIOLET
    )
    builder.joint_qd[-3:] = [0.3, 0.5, 0.0]
    return builder


def move_paddle(stage: Stage) -> None:
    """Write the pose that the paddle has at the end of this step, and its velocity."""
    speed = stage.values["paddle_speed"]
    spin, beat = (speed, 0.0) if stage.values["paddle_motion"] == "turn" else (0.0, speed)
    angle = integrate(stage, "angle", spin * stage.dt)
    phase = integrate(stage, "phase", beat * stage.dt)
    position = (STROKE * math.sin(phase), 0.0, PADDLE_HEIGHT)
    rotation = (0.0, 0.0, math.sin(angle / 2), math.cos(angle / 2))
    velocity = (STROKE * beat * math.cos(phase), 0.0, 0.0, 0.0, 0.0, spin)
    told = velocity if stage.values["write_velocity"] else (0.0,) * 6
    stage.place("paddle", position + rotation, told)


def mean_box_radius(view: View) -> float:
    return float(np.mean([math.hypot(*view.position(box)[:2]) for box in BOXES]))


SCENE = Scene(
    id="kinematic-bodies",
    title="Kinematic bodies",
    group=groups.START,
    rank=2,
    summary=(
        "The paddle is kinematic: a controller writes its pose and velocity before each step, and "
        "no contact can push it back. Contact rows read the written velocity, so it must match "
        "the motion. The violet box is an ordinary body for which gravity is switched off."
    ),
    look_at=[
        "The boxes are herded round and outward from their ring of 0.32 m, as `mean_box_radius` "
        "shows, and the paddle never slows.",
        "The paddle's contact rows: they carry an impulse, and their error stays near zero.",
        "`floater_z` stays at 0.4 m while that box tumbles.",
    ],
    try_this=[
        "Untick `write_velocity`. The rows now take the paddle to be at rest, so it sinks into the "
        "boxes, and only the correction of that overlap moves them. Watch the penetration plot.",
        "When the paddle has turned part of the way, set `paddle_motion` to slide. It keeps its "
        "angle and shuttles along x.",
        "Raise `paddle_speed` to 6 rad/s, and the boxes are flung clear.",
        "Select the paddle and drag its gizmo to push the boxes yourself.",
    ],
    build=build,
    variants=[Variant("kinematic paddle at 1.2 rad/s")],
    controls=[
        Option(
            "paddle_speed",
            1.2,
            "How fast the paddle turns, or the angular frequency at which it slides.",
            "rad/s",
            low=-10,
            high=10,
        ),
        Option(
            "paddle_motion",
            "turn",
            "Turn about z, or slide to and fro along x.",
            choices=("turn", "slide"),
        ),
        Option(
            "write_velocity", True, "Give the solver the paddle's velocity as well as its pose."
        ),
    ],
    metrics=[
        Metric("mean_box_radius", "m", mean_box_radius),
        Metric("floater_z", "m", lambda view: view.position("floater")[2]),
    ],
    seconds=5.0,
    on_step=move_paddle,
)
