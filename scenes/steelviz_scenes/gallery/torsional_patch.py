"""A ball on a vertical axle presses on the ground with its weight, and spins."""

import newton

from steelviz_scenes import groups
from steelviz_scenes.parts import palette
from steelviz_scenes.parts.control import follow
from steelviz_scenes.parts.marks import add_needle
from steelviz_scenes.parts.settings import start_option, tuned
from steelviz_scenes.parts.shapes import Material, Z, at, new_builder
from steelviz_scenes.scene import Metric, Scene
from steelviz_scenes.stage import Stage, Values
from steelviz_solver import Option

RADIUS = 0.06


def build(values: Values) -> newton.ModelBuilder:
    builder = new_builder()
    material = Material(density=3000.0, mu=0.6)
    builder.add_ground_plane(cfg=material)
    carriage, ball = builder.add_link(label="carriage"), builder.add_link(label="ball")
    builder.add_shape_cylinder(
        carriage,
        xform=at(0.0, 0.0, 0.1),
        radius=0.006,
        half_height=0.05,
        cfg=Material(density=200.0, has_shape_collision=False),
        color=palette.FIXTURE,
    )
    patch = {"steel:min_torsional_patch_radius": values["patch_radius"]}
    builder.add_shape_sphere(
        ball, radius=RADIUS, cfg=material, color=palette.BLUE, custom_attributes=patch
    )
    add_needle(builder, ball, RADIUS, 0.05)
    slide = builder.add_joint_prismatic(
        -1, carriage, axis=Z, parent_xform=at(0.0, 0.0, RADIUS), label="slide"
    )
    axle = builder.add_joint_revolute(carriage, ball, axis=Z, label="axle")
    builder.add_articulation([slide, axle], label="spindle")
    builder.joint_qd[-1] = 20.0
    return builder


def set_friction(stage: Stage) -> None:
    follow(stage, "mu", "shape_material_mu", slice(None), newton.ModelFlags.SHAPE_PROPERTIES)


SCENE = Scene(
    id="torsional-patch",
    title="Torsional patches",
    group=groups.FRICTION,
    rank=6,
    summary=(
        "A fingertip touches over a small area, so it resists twisting, while a contact point "
        "does not. A shape of an articulation can have a patch radius that stands for that area. "
        "Its contacts then get a spin row, whose torque is at most the radius times the friction "
        "that sliding leaves unused. For even pressure on a disk, use two thirds of its radius."
    ),
    look_at=[
        "With no radius there is no spin row, and `spin` stays at 20 rad/s.",
        "With 1 cm the ball stops after 0.49 s, and with 5 cm after 0.1 s. The spin row's "
        "impulse is at its bound until then.",
    ],
    try_this=[
        "Set `mu` to 0.2 and reset. The ball takes three times as long to stop, because the "
        "torque comes out of the sliding friction.",
        "Set `patch_radius` to 0.002 m, and it takes 2.4 s.",
    ],
    build=build,
    settings={"friction_anchor_beta": 0.0},
    variants=[tuned(patch_radius=radius) for radius in (0.0, 0.01, 0.05)],
    controls=[
        start_option("patch_radius", 0.01, "The ball's torsional patch radius.", "m", high=0.1),
        Option("mu", 0.6, "The friction of the ball and the ground.", high=2),
    ],
    metrics=[Metric("spin", "rad/s", lambda view: view.joint_velocity("axle"))],
    seconds=1.5,
    on_frame=set_friction,
)
