"""A box on a slab that is tilted almost to the angle at which it would slide."""

import math

import newton
import warp as wp

from steelviz_scenes import groups
from steelviz_scenes.parts import palette
from steelviz_scenes.parts.settings import start_option
from steelviz_scenes.parts.shapes import Material, Y, add_box, add_fixture, at, new_builder, turn
from steelviz_scenes.scene import Metric, Scene, Variant
from steelviz_scenes.stage import Values, View

MU = 0.5


def slab_pose(values: Values) -> wp.transform:
    return at(0.0, 0.0, 0.3, turn(Y, -math.atan(values["friction_use"] * MU)))


def start_pose(values: Values) -> wp.transform:
    return slab_pose(values) * at(0.0, 0.0, 0.11)


def build(values: Values) -> newton.ModelBuilder:
    builder = new_builder()
    material = Material(mu=MU)
    add_fixture(builder, "slab", slab_pose(values), (0.8, 0.3, 0.05), material)
    add_box(builder, "box", start_pose(values), (0.12, 0.08, 0.06), palette.BLUE, material)
    return builder


def slip(view: View) -> float:
    return 1000.0 * math.dist(view.position("box"), start_pose(view.values).p)


SCENE = Scene(
    id="patch-friction",
    title="Patch friction",
    group=groups.FRICTION,
    rank=2,
    summary=(
        "This box needs 98% of the friction that it has, so it should stay. Point friction only "
        "asks for no sliding speed, and whatever the sweep leaves unsolved is lost for good: the "
        "box creeps. A patch has up to two anchors that remember how far they have slipped, and "
        "take that back in the next steps."
    ),
    look_at=[
        "`slip_mm` climbs steadily with point friction, about 0.2 mm each second, and stays flat "
        "with patches.",
        "The friction rows: a pair at each of the four corners, against a pair at each of two "
        "anchors.",
    ],
    try_this=[
        "While the box creeps, set `friction_anchor_beta` to 0.2, and it stops where it is.",
        "Or raise `iterations` to 100: the creep was only a residual.",
        "Set `friction_use` to 1.02. Anchors add no grip, so the box slides in both variants.",
    ],
    build=build,
    variants=[
        Variant("point friction (friction_anchor_beta=0)", {"friction_anchor_beta": 0.0}),
        Variant("patch friction (default)"),
    ],
    controls=[
        start_option(
            "friction_use", 0.98, "The slab's gradient over μ; above 1 the box slides.", high=2
        )
    ],
    metrics=[Metric("slip_mm", "mm", slip)],
    seconds=10.0,
)
