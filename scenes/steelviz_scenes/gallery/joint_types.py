"""The same link on five kinds of joint."""

import math
from functools import partial

import newton

from steelviz_scenes import groups
from steelviz_scenes.parts import palette
from steelviz_scenes.parts.metrics import height
from steelviz_scenes.parts.settings import tuned
from steelviz_scenes.parts.shapes import X, Y, Z, at, extents, mark_pivot, new_builder, turn
from steelviz_scenes.scene import Scene
from steelviz_scenes.stage import Values

LINKS = ("revolute", "prismatic", "ball", "d6", "fixed")
TIP = (0.0, 0.0, -0.3)


def build(_: Values) -> newton.ModelBuilder:
    builder = new_builder()
    builder.add_ground_plane()
    axis = newton.ModelBuilder.JointDofConfig
    d6 = partial(
        builder.add_joint_d6,
        linear_axes=[axis(axis=Z, stiffness=200.0, rest_q=0.0, damping=2.0)],
        angular_axes=[axis(axis=X), axis(axis=Y)],
    )
    joints = [  # how each is added, and its coordinates at the start
        (partial(builder.add_joint_revolute, axis=Y), [1.0]),
        (partial(builder.add_joint_prismatic, axis=(math.sin(0.5), 0.0, -math.cos(0.5))), [0.0]),
        (builder.add_joint_ball, list(turn((1.0, 1.0, 0.0), 0.9))),
        (d6, [0.0, 0.6, 0.3]),
        (builder.add_joint_fixed, []),
    ]
    for i, (label, (add_joint, start)) in enumerate(zip(LINKS, joints, strict=True)):
        pivot, color = at(0.6 * (i - 2), 0.0, 0.6), palette.series(i)
        mark_pivot(builder, pivot)
        link = builder.add_link(label=label)
        rod = at(0.0, 0.0, TIP[2] / 2)
        builder.add_shape_capsule(link, xform=rod, radius=0.02, half_height=0.13, color=color)
        builder.add_shape_box(link, xform=at(*TIP), **extents(0.05), color=color)
        joint = add_joint(-1, link, parent_xform=pivot, label=label)
        builder.add_articulation([joint])
        builder.joint_q[builder.joint_q_start[joint] :] = start
    return builder


SCENE = Scene(
    id="joint-types",
    title="Joint types",
    group=groups.JOINTS,
    rank=1,
    summary=(
        "In order along x: a revolute, a prismatic, a ball, a D6 that slides on a spring and turns "
        "about two axes, and a fixed joint. A joint of a tree is not a constraint. It is the list "
        "of motions that its link has, so it needs no row and cannot come apart."
    ),
    look_at=[
        "The row table holds contacts and their friction only, such as those that stop the "
        "slider on the ground.",
        "The height of each tip: `revolute` and `ball` swing without loss, `d6` also bobs on its "
        "damped spring, and `fixed` is a flat line.",
        "Select a link to plot its joint's position and speed.",
    ],
    try_this=[
        "Hold Ctrl and drag each link. It gives only in the directions that its joint has.",
        "Set `iterations` to 0. The joints hold as before, and the slider, which needs its "
        "contact rows, goes through the ground.",
    ],
    build=build,
    variants=[tuned()],
    metrics=[height(link, link, TIP) for link in LINKS],
    seconds=5.0,
)
