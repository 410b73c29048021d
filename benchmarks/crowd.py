"""A scene file for the window's benchmark: many worlds, each with its own copy of a mesh."""

import math

import newton

from steelviz_scenes import Scene, Values, Variant, new_builder
from steelviz_scenes.parts.shapes import at
from steelviz_solver import Effect, Option


def world() -> newton.ModelBuilder:
    builder = new_builder()
    bob = builder.add_link(xform=at(0.0, -0.2, 0.8))
    builder.add_shape_capsule(bob, radius=0.03, half_height=0.1)
    anchors = {"parent_xform": at(0.0, 0.0, 0.8), "child_xform": at(0.0, 0.2, 0.0)}
    builder.add_articulation([builder.add_joint_revolute(-1, bob, **anchors)])
    builder.add_shape_sphere(builder.add_body(xform=at(0.3, 0.0, 0.3)), radius=0.1)
    builder.add_shape_box(builder.add_body(xform=at(-0.3, 0.0, 0.3)), hx=0.1, hy=0.1, hz=0.1)
    brick = newton.Mesh.create_box(0.1, 0.05, 0.05)
    builder.add_shape_convex_hull(builder.add_body(xform=at(0.0, 0.4, 0.3)), mesh=brick)
    return builder


def build(values: Values) -> newton.ModelBuilder:
    builder, side = new_builder(), math.ceil(math.sqrt(values["worlds"]))
    builder.add_ground_plane()
    for index in range(values["worlds"]):
        builder.add_world(world(), xform=at(*divmod(index, side), 0.0))
    return builder


SCENE = Scene(
    id="crowd",
    title="A crowd of worlds",
    group="Benchmarks",
    summary="In each world a pendulum, a ball, a box and a convex mesh.",
    look_at=[],
    try_this=[],
    build=build,
    variants=[Variant("a crowd")],
    controls=[
        Option("worlds", 1024, "How many there are.", low=1, high=4096, effect=Effect.RESTART)
    ],
    metrics=[],
    seconds=2.0,
)
