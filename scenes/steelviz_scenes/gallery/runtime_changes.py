"""Two cubes rest on a ramp, and after one second the model says that one of them is slippery."""

from functools import partial

import newton

from steelviz_scenes import groups
from steelviz_scenes.parts import palette
from steelviz_scenes.parts.ramp import add_cube, add_ramp, slide
from steelviz_scenes.parts.randomized import NOTIFY, if_notifying, is_due
from steelviz_scenes.parts.shapes import new_builder
from steelviz_scenes.scene import Metric, Scene, Variant
from steelviz_scenes.stage import Stage, Values
from steelviz_solver import Option

MU = 0.8


def build(_: Values) -> newton.ModelBuilder:
    builder = new_builder()
    builder.add_ground_plane()
    add_ramp(builder, "ramp", 0.0, 0.6, MU)
    add_cube(builder, "unchanged", 0.15, palette.BLUE, MU)
    add_cube(builder, "edited", -0.15, palette.AMBER, MU)
    return builder


def edit_friction(stage: Stage) -> None:
    if is_due(stage, 1.0):
        shape = stage.read("shape_body") == stage.body("edited")
        notify = if_notifying(stage, newton.ModelFlags.SHAPE_PROPERTIES)
        stage.edit("shape_material_mu", shape, stage.values["new_mu"], notify)


SCENE = Scene(
    id="runtime-changes",
    title="Changing the model in mid-run",
    group=groups.WORLDS,
    rank=1,
    summary=(
        "A program may write to the model's arrays between any two steps. The solver keeps copies "
        "of some of them, and renews those only when `notify_model_changed` names them by a flag. "
        "At 1 s the amber cube's friction drops from 0.8 to 0.05."
    ),
    look_at=[
        "The contact takes the average of 0.05 and the ramp's 0.8. That is 0.425, just below "
        "tan 25° = 0.47, so `edited_slide` grows with an acceleration of 0.37 m/s².",
        "Without the notification the amber cube stays put, and `unchanged_slide` is the same in "
        "both variants.",
    ],
    try_this=[
        "In the second variant, tick `notify` at any time after 1 s.",
        "Raise `new_mu` to 0.3 while the cube slides, and it comes to a stop.",
    ],
    build=build,
    variants=[Variant("edit and notify"), Variant("edit, no notify", {"notify": False})],
    controls=[NOTIFY, Option("new_mu", 0.05, "The amber cube's friction from 1 s on.", high=2)],
    metrics=[
        Metric(f"{label}_slide", "m", partial(slide, body))
        for body, label in enumerate(("unchanged", "edited"))
    ],
    seconds=3.0,
    on_frame=edit_friction,
)
