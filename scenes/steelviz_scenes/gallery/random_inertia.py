"""Five dumbbells swing on torsion springs, and after one second each gets its own inertia."""

import newton

from steelviz_scenes import groups
from steelviz_scenes.parts.palette import Color
from steelviz_scenes.parts.randomized import (
    NOTIFY,
    build_worlds,
    draw,
    each_world,
    hinge_angle,
    if_notifying,
    is_due,
    scale_bodies,
    seed_option,
)
from steelviz_scenes.parts.shapes import X, at, mark_pivot
from steelviz_scenes.scene import Scene, Variant
from steelviz_scenes.stage import Stage


def add_dumbbell(builder: newton.ModelBuilder, world: int, y: float, color: Color) -> None:
    label, pivot = f"dumbbell {world}", at(0.0, y, 0.25)
    link = builder.add_link(label=label)
    builder.add_shape_box(link, hx=0.02, hy=0.12, hz=0.02, color=color)
    for end in (-0.12, 0.12):
        builder.add_shape_sphere(link, xform=at(0.0, end, 0.0), radius=0.04, color=color)
    mark_pivot(builder, pivot)
    hinge = builder.add_joint_revolute(
        -1, link, axis=X, parent_xform=pivot, target_ke=0.5, label=label
    )
    builder.add_articulation([hinge])
    builder.joint_q[-1] = 1.0


def randomize(stage: Stage) -> None:
    if is_due(stage, 1.0):
        notify = if_notifying(stage, newton.ModelFlags.BODY_INERTIAL_PROPERTIES)
        scale_bodies(stage, "inertia", draw(stage, 0.5, 3.0), notify)


SCENE = Scene(
    id="random-inertia",
    title="Randomizing inertia",
    group=groups.RANDOMIZATION,
    rank=2,
    summary=(
        "At 1 s each dumbbell's inertia is multiplied by a factor between 0.5 and 3, and its mass "
        "stays as it is. The solver sees an inertia only through the mass matrix. If that matrix "
        "is seldom rebuilt, the edit is lost until `notify_model_changed` forces a rebuild."
    ),
    look_at=[
        "The angles `world0` to `world4`. The period grows as the square root of the inertia, so "
        "the periods spread from 0.76 to 1.41 s.",
        "The second variant keeps its mass matrix for 10,000 steps and is not notified. All five "
        "go on with the old period of 0.89 s.",
    ],
    try_this=[
        "In the second variant, tick `notify`. The dumbbells part at once.",
        "There, set `update_mass_matrix_interval` to 1 instead. The next step reads the new "
        "inertias, which is why a missing notification can go unnoticed for a long time.",
        "Change `seed` to draw five new factors.",
    ],
    build=lambda _: build_worlds(add_dumbbell, 0.36),
    variants=[
        Variant("inertia × 0.5 to 3"),
        Variant(
            "old mass matrix, no notify", {"notify": False, "update_mass_matrix_interval": 10000}
        ),
    ],
    controls=[seed_option(2), NOTIFY],
    metrics=each_world("°", hinge_angle),
    seconds=5.0,
    on_frame=randomize,
)
