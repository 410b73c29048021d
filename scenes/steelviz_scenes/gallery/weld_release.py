"""A hinged plank carries three cubes, until the weld at its other end is switched off."""

import warnings

import newton
import warp as wp

from steelviz_scenes import groups
from steelviz_scenes.parts import palette
from steelviz_scenes.parts.control import changed, reached
from steelviz_scenes.parts.metrics import height
from steelviz_scenes.parts.settings import release_time, tuned
from steelviz_scenes.parts.shapes import Material, Y, add_box, add_fixture, at, new_builder
from steelviz_scenes.scene import Scene
from steelviz_scenes.stage import Stage, Values

HEIGHT = 0.98
REACH = 0.5  # m from the plank's centre to each end


def end_frames(x: float) -> dict[str, wp.transform]:
    return {"parent_xform": at(x, 0.0, HEIGHT), "child_xform": at(x, 0.0, 0.0)}


def build(_: Values) -> newton.ModelBuilder:
    builder = new_builder()
    builder.add_ground_plane()
    for label, x in (("left post", -0.55), ("right post", 0.55)):
        add_fixture(builder, label, at(x, 0.0, 0.5), (0.05, 0.15, 0.5))
    plank = builder.add_link(xform=at(0.0, 0.0, HEIGHT), label="plank")
    builder.add_shape_box(
        plank, hx=REACH, hy=0.12, hz=0.02, cfg=Material(density=600.0), color=palette.SAND
    )
    hinge = builder.add_joint_revolute(-1, plank, axis=Y, **end_frames(-REACH), label="hinge")
    builder.add_articulation([hinge])
    # Newton warns of any second joint between two bodies. For Steel it is a loop closure.
    with warnings.catch_warnings(action="ignore", category=newton.NewtonWarning):
        builder.add_joint_fixed(-1, plank, **end_frames(REACH), label="weld")
    for i, x in enumerate((0.3, 0.12, -0.06)):
        color = palette.ramp(i, 3)
        add_box(builder, f"cube {i}", at(x, 0.0, 1.06), 0.05, color, Material(density=400.0))
    return builder


def switch_weld(stage: Stage) -> None:
    welded = not reached(stage, stage.values["release_time"])
    if changed(stage, welded=welded):
        stage.edit("joint_enabled", stage.joint("weld"), welded)


SCENE = Scene(
    id="weld-release",
    title="Weld release",
    group=groups.MECHANISMS,
    rank=4,
    summary=(
        "The plank's hinge is a joint of its tree. The weld at its other end is outside the tree, "
        "so it is six closure rows, and the solver reads in every step whether it is enabled. At "
        "1.5 s it is switched off. A latch, or an object held by a script, works the same way."
    ),
    look_at=[
        "The weld's six rows. The plank can only turn about its hinge, so the upward one carries "
        "the whole load. All six go at 1.5 s.",
        "`plank_z` is flat until then, and falls to 0.48 m as the plank swings through.",
        "The plank passes through the left post. Newton filters out the contacts between static "
        "shapes and a body that is fixed to the world, even once that joint is disabled.",
    ],
    try_this=[
        "Set `release_time` to None and reset, and the weld holds for good.",
        "Set it to None just after the release, while the plank falls. The weld's rows come back "
        "with a large error, and snap the plank up again.",
    ],
    build=build,
    variants=[tuned()],
    controls=[release_time(1.5, "When the weld is switched off.")],
    metrics=[height("plank_z", "plank")],
    seconds=3.5,
    on_frame=switch_weld,
)
