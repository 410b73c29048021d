"""A chain of twelve links swings down to the ground and folds, so it touches itself."""

import math

import newton

from steelviz_scenes import groups
from steelviz_scenes.parts import palette
from steelviz_scenes.parts.metrics import height
from steelviz_scenes.parts.settings import tuned
from steelviz_scenes.parts.shapes import Y, at, mark_pivot, new_builder, turn
from steelviz_scenes.scene import Metric, Scene, Variant
from steelviz_scenes.stage import Values, View

LINKS, HALF = 12, 0.04  # m from a link's centre to each of its joints
SKEW = (0.0, 0.3, 1.0)  # the axis of every third hinge, which lets the chain leave its plane


def build(_: Values) -> newton.ModelBuilder:
    builder = new_builder()
    builder.add_ground_plane()
    parent, anchor, hinges = -1, at(0.0, 0.0, 0.5), []
    mark_pivot(builder, anchor)
    along_x = at(0.0, 0.0, 0.0, turn(Y, math.pi / 2))
    for index in range(LINKS):
        link, color = builder.add_link(label=f"link {index}"), palette.ramp(index, LINKS)
        builder.add_shape_capsule(link, xform=along_x, radius=0.025, half_height=0.02, color=color)
        hinge = builder.add_joint_revolute(
            parent,
            link,
            axis=Y if index % 3 else SKEW,
            parent_xform=anchor,
            child_xform=at(-HALF, 0.0, 0.0),
            armature=0.002,
            damping=0.002,
            label=f"hinge {index}",
        )
        hinges.append(hinge)
        parent, anchor = link, at(HALF, 0.0, 0.0)
    builder.add_articulation(hinges, label="chain")
    return builder


def self_contact_rows(view: View) -> float:
    return float((view.report().rows.bodies >= 0).all(axis=1).sum())


SCENE = Scene(
    id="folding-chain",
    title="A chain that touches itself",
    group=groups.MECHANISMS,
    rank=21,
    summary=(
        "Links of one articulation collide with each other, unless they are neighbours. A chain "
        "therefore needs many rows even while it is straight, and more as it folds. Newton can "
        "keep such rows in a second buffer, if `articulated_contact_response` is propagation. In "
        "this solver, that setting only adds `propagation_constraint_max` to the room for rows."
    ),
    look_at=[
        "`self_rows` counts the rows between two links. It reaches 96, three times the 32 that "
        "Newton allows an articulation by default.",
        "`tip_z` is the same in both variants, since both have room for all of their rows.",
    ],
    try_this=[
        "In the second variant, set `articulated_contact_response` to immediate and reset. Most "
        "rows are dropped, and the chain sinks into the ground.",
        "Set `contact_gap_gate` to 0.02 m. Links that are far apart get no rows, and `self_rows` "
        "stays below 20.",
    ],
    build=build,
    variants=[
        tuned(articulation_constraint_max=256),
        Variant(
            "32 rows, with propagation",
            {"articulation_constraint_max": 32, "articulated_contact_response": "propagation"},
        ),
    ],
    metrics=[Metric("self_rows", "rows", self_contact_rows), height("tip_z", f"link {LINKS - 1}")],
    seconds=3.0,
)
