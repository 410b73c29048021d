"""A chain of twelve limited hinges whips about, and its limits get rows only near their bounds."""

import math

import newton
import numpy as np

from steelviz_scenes import groups
from steelviz_scenes.parts import palette
from steelviz_scenes.parts.marks import add_post
from steelviz_scenes.parts.settings import tuned
from steelviz_scenes.parts.shapes import Material, Y, at, mark_pivot, new_builder
from steelviz_scenes.scene import Metric, Scene
from steelviz_scenes.stage import Values, View

LINKS = 12
PITCH = 0.12  # m from hinge to hinge
BOUND = math.radians(20.0)


def build(_: Values) -> newton.ModelBuilder:
    builder = new_builder()
    rod, weight = (Material(density=d, has_shape_collision=False) for d in (1000.0, 4000.0))
    parent, anchor = -1, at(0.0, 0.0, 1.6)
    mark_pivot(builder, anchor)
    add_post(builder, 0.04, 2.6)  # the chain whips above its pivot
    for index in range(LINKS):
        link, color = builder.add_link(label=f"link {index}"), palette.ramp(index, LINKS)
        builder.add_shape_capsule(link, radius=0.025, half_height=0.035, cfg=rod, color=color)
        builder.add_shape_sphere(
            link, xform=at(0.0, 0.0, -0.05), radius=0.03, cfg=weight, color=color
        )
        builder.add_joint_revolute(
            parent,
            link,
            axis=Y,
            parent_xform=anchor,
            child_xform=at(0.0, 0.0, PITCH / 2),
            limit_lower=-BOUND,
            limit_upper=BOUND,
            armature=0.001,
            label=f"hinge {index}",
        )
        parent, anchor = link, at(0.0, 0.0, -PITCH / 2)
    builder.add_articulation(list(range(LINKS)), label="chain")
    builder.joint_q[0] = 1.4
    return builder


def overshoot(view: View) -> float:
    """Leaves out the first hinge, which starts past its limit."""
    return math.degrees(max(float(np.abs(view.read("joint_q")[1:]).max()) - BOUND, 0.0))


SCENE = Scene(
    id="limit-activation-gap",
    title="Limit rows only near the bound",
    group=groups.JOINTS,
    rank=11,
    summary=(
        "A limit's row does nothing until its joint is about to cross the bound, but it takes "
        "room and time in every step. `joint_limit_activation_gap` builds a row only within a "
        "distance of the bound. If a joint covers more than that in one step, the row comes too "
        "late. Here the top hinge starts 60° past its limit of 20°, which whips the others into "
        "theirs."
    ),
    look_at=[
        "`rows`: by default all 24 bounds have one, and with a gap at most 12 do.",
        "`overshoot_deg` peaks at 3.3° with all rows, since 12 sweeps leave some unsolved. With "
        "a gap of zero it reaches 5.2°.",
    ],
    try_this=[
        "Raise `iterations` to 200 and reset. The overshoot all but goes with all rows, and grows "
        "with a gap of zero.",
        "Lower `joint_limit_activation_gap` from 0.3 rad, and see how many rows you can save "
        "before the overshoot grows.",
    ],
    build=build,
    settings={"enable_joint_limits": True},
    variants=[tuned(), *(tuned(joint_limit_activation_gap=gap) for gap in (0.3, 0.0))],
    metrics=[
        Metric("overshoot_deg", "°", overshoot),
        Metric("rows", "rows", lambda view: len(view.report().rows)),
    ],
    seconds=3.0,
)
