"""One solver steps five worlds that have nothing in common: three chains, a pile and an arm."""

import math
from collections.abc import Callable, Sequence
from functools import partial

import newton

from steelviz_scenes import groups
from steelviz_scenes.parts import palette
from steelviz_scenes.parts.metrics import angle, height
from steelviz_scenes.parts.settings import tuned
from steelviz_scenes.parts.shapes import Material, X, Y, add_box, at, mark_pivot, new_builder
from steelviz_scenes.scene import Scene

CHAINS = (2, 5, 9)  # links
CUBES = 6


def add_chain(links: int, builder: newton.ModelBuilder, x: float) -> None:
    """The hinges turn about y and x by turns, and each starts bent."""
    parent, anchor, hinges = -1, at(x, 0.0, 1.0), []
    mark_pivot(builder, anchor)
    for index in range(links):
        label = f"chain of {links} link {index}"
        link = builder.add_link(label=label)
        builder.add_shape_capsule(
            link,
            radius=0.015,
            half_height=0.035,
            cfg=Material(density=800.0, gap=0.01),
            color=palette.ramp(index, links),
        )
        frames = {"parent_xform": anchor, "child_xform": at(0.0, 0.0, 0.05)}
        hinges.append(
            builder.add_joint_revolute(
                parent, link, axis=X if index % 2 else Y, armature=0.01, label=label, **frames
            )
        )
        builder.joint_q[-1] = 0.3
        parent, anchor = link, at(0.0, 0.0, -0.05)
    builder.add_articulation(hinges)


def add_pile(builder: newton.ModelBuilder, x: float) -> None:
    for level in range(CUBES):
        pose = at(x + 0.03 * (level % 3 - 1), 0.02 * (level % 2), 0.06 + 0.09 * level)
        add_box(builder, f"cube {level}", pose, 0.04, palette.TEAL, Material(gap=0.01))


def add_arm(builder: newton.ModelBuilder, x: float) -> None:
    """A servo swings the arm into a box."""
    arm, pivot = builder.add_link(label="arm"), at(x, 0.0, 0.45)
    mark_pivot(builder, pivot)
    builder.add_shape_box(
        arm, hx=0.02, hy=0.02, hz=0.2, cfg=Material(density=500.0), color=palette.DRIVEN
    )
    servo = {"target_ke": 10.0, "target_kd": 1.0, "target_q": -math.radians(40.0)}
    frames = {"parent_xform": pivot, "child_xform": at(0.0, 0.0, 0.2)}
    hinge = builder.add_joint_revolute(-1, arm, axis=Y, label="arm", **frames, **servo)
    builder.add_articulation([hinge])
    add_box(builder, "box", at(x + 0.12, 0.0, 0.05), 0.05, palette.VIOLET, Material(density=300.0))


ADDERS: Sequence[Callable[[newton.ModelBuilder, float], None]] = (
    *(partial(add_chain, links) for links in CHAINS),
    add_pile,
    add_arm,
)


def build_some(worlds: Sequence[int]) -> newton.ModelBuilder:
    builder = new_builder()
    builder.add_ground_plane()
    for world in worlds:
        builder.begin_world()
        ADDERS[world](builder, 0.55 * (world - 2))
        builder.end_world()
    return builder


SCENE = Scene(
    id="mixed-worlds",
    title="Worlds that differ",
    group=groups.WORLDS,
    rank=3,
    summary=(
        "The worlds of one model need not be copies of each other, so one batch can train several "
        "robots or tasks. Bodies of different worlds never collide, and each world has its own "
        "rows and its own sweep. Only the ground is shared. Each of these five moves exactly as "
        "it would in a model of its own."
    ),
    look_at=[
        "`tip2_z`, `tip5_z` and `tip9_z` are the heights of the chains' last links. `top_cube_z` "
        "and `arm_deg` follow the other two worlds.",
        "The capacity panel counts the rows of each world. All worlds get the same room, so the "
        "one that needs the most decides how much memory is taken.",
    ],
    try_this=[
        "Drag the longest chain into its neighbour. They pass through each other.",
        "Set `free_body_constraint_max` to 24 and reset. The pile loses contacts, and the other "
        "four worlds take no notice.",
    ],
    build=lambda _: build_some(range(len(ADDERS))),
    variants=[tuned()],
    metrics=[
        *(height(f"tip{n}_z", f"chain of {n} link {n - 1}") for n in CHAINS),
        height("top_cube_z", f"cube {CUBES - 1}"),
        angle("arm_deg", "arm"),
    ],
    seconds=3.0,
)
