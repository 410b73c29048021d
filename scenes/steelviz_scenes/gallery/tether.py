"""A weight on a slack tether, as a distance joint and as a swivel with a limited slide."""

import math

import newton
import numpy as np

from steelviz_scenes import groups
from steelviz_scenes.parts import palette
from steelviz_scenes.parts.marks import add_post
from steelviz_scenes.parts.settings import start_option
from steelviz_scenes.parts.shapes import Material, Y, Z, at, mark_pivot, new_builder, turn
from steelviz_scenes.scene import Metric, Scene, Variant
from steelviz_scenes.stage import Values

HEIGHT = 1.0  # m, of the anchor
OUT, DOWN = 0.3, 0.1  # m from the anchor to the weight, at the start


def build_anchor(length: float) -> newton.ModelBuilder:
    """The ground, the anchor, and an arc of dots that shows how far the tether reaches."""
    builder = new_builder()
    builder.add_ground_plane()
    mark_pivot(builder, at(0.0, 0.0, HEIGHT))
    add_post(builder, 0.06, HEIGHT)
    drawn = Material(has_shape_collision=False)
    for angle in np.linspace(0.0, math.pi, 19):
        dot = at(length * math.cos(angle), 0.0, HEIGHT - length * math.sin(angle))
        builder.add_shape_sphere(-1, xform=dot, radius=0.006, cfg=drawn, color=palette.FIXTURE)
    return builder


def add_weight(builder: newton.ModelBuilder) -> int:
    weight: int = builder.add_link(label="weight")
    builder.add_shape_sphere(weight, radius=0.05, color=palette.BLUE)
    return weight


def build_distance_joint(values: Values) -> newton.ModelBuilder:
    builder = build_anchor(values["length"])
    tether = builder.add_joint_distance(
        -1,
        add_weight(builder),
        parent_xform=at(0.0, 0.0, HEIGHT),
        max_distance=values["length"],
        label="tether",
    )
    builder.add_articulation([tether])
    builder.joint_q[:3] = OUT, 0.0, -DOWN
    return builder


def build_swivel_and_slide(values: Values) -> newton.ModelBuilder:
    builder = build_anchor(values["length"])
    hub = builder.add_link(label="hub")
    builder.add_shape_sphere(hub, radius=0.01, cfg=Material(has_shape_collision=False))
    swivel = builder.add_joint_ball(-1, hub, parent_xform=at(0.0, 0.0, HEIGHT), label="swivel")
    slide = builder.add_joint_prismatic(
        hub,
        add_weight(builder),
        axis=Z,
        limit_lower=-values["length"],
        limit_upper=0.0,
        label="slide",
    )
    builder.add_articulation([swivel, slide], label="tether")
    builder.joint_q[:] = *turn(Y, -math.atan2(OUT, DOWN)), -math.hypot(OUT, DOWN)
    return builder


SCENE = Scene(
    id="tether",
    title="Tethers",
    group=groups.JOINTS,
    rank=13,
    summary=(
        "A tether keeps a body within a distance, and does nothing while it is slack. A distance "
        "joint does that with one limit row, so it needs `enable_joint_limits`, and it must be the "
        "first joint of its articulation. Elsewhere in a tree, use a ball joint and a slide with "
        "a limit. The dots show how far the tether reaches."
    ),
    look_at=[
        "With limits off, the distance joint is a free joint, and the weight falls to the floor.",
        "With them on, `distance` grows to 0.4 m and stays there, in both kinds of tether.",
        "The energy plot drops when the tether goes taut. The weight loses its speed along the "
        "tether, and swings on with the rest.",
        "On the ball joint that swing keeps its height. On the distance joint it dies away, since "
        "the row pulls along the direction that the tether will have after the step.",
    ],
    try_this=[
        "Set `dt` to 0.001 s and reset, and the distance joint damps the swing far less.",
        "Set `length` to 0.8 m. The weight then falls almost along the tether, and keeps little "
        "of its speed.",
        "Hold Ctrl and drag the weight upwards. The tether goes slack, and its row is idle.",
    ],
    build=build_distance_joint,
    settings={"enable_joint_limits": True},
    variants=[
        Variant("distance joint, limits off", {"enable_joint_limits": False}),
        Variant("distance joint, limits on"),
        Variant("ball joint and slide", build=build_swivel_and_slide),
    ],
    controls=[start_option("length", 0.4, "The tether's length.", "m", low=0.32, high=0.9)],
    metrics=[
        Metric("distance", "m", lambda view: math.dist(view.position("weight"), (0.0, 0.0, HEIGHT)))
    ],
    seconds=3.0,
)
