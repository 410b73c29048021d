"""One chain with a heavy end, solved as a tree of joints, and as free bodies tied by rows."""

import math
from functools import partial
from itertools import pairwise

import newton
import numpy as np

from steelviz_scenes import groups
from steelviz_scenes.parts import palette
from steelviz_scenes.parts.settings import start_option
from steelviz_scenes.parts.shapes import Material, Y, at, mark_pivot, new_builder, turn
from steelviz_scenes.scene import Metric, Scene, Variant
from steelviz_scenes.stage import Values, View

LINKS = [f"link {index}" for index in range(6)]
HALF = 0.07  # m, from a link's centre to each of its joints
PIVOT = (0.0, 0.0, 1.2)
BOB_RADIUS = 0.06


def add_link(builder: newton.ModelBuilder, index: int, end_mass: float) -> int:
    """Links lie along x, and collide with nothing, so that every row belongs to a joint."""
    pose = at(*PIVOT) * at((2 * index + 1) * HALF, 0.0, 0.0)
    link: int = builder.add_link(xform=pose, label=LINKS[index])
    builder.add_shape_capsule(
        link,
        xform=at(0.0, 0.0, 0.0, turn(Y, math.pi / 2)),
        radius=0.02,
        half_height=HALF - 0.02,
        cfg=Material(density=2000.0, has_shape_collision=False),
        color=palette.ramp(index, len(LINKS)),
    )
    if index == len(LINKS) - 1:
        density = end_mass / (4 / 3 * math.pi * BOB_RADIUS**3)
        builder.add_shape_sphere(
            link,
            xform=at(HALF, 0.0, 0.0),
            radius=BOB_RADIUS,
            cfg=Material(density=density, has_shape_collision=False),
            color=palette.HEAVY,
        )
    return link


def build(values: Values, *, as_tree: bool = True) -> newton.ModelBuilder:
    builder = new_builder()
    mark_pivot(builder, at(*PIVOT))
    hook = builder.add_link(xform=at(*PIVOT), label="hook")
    links = [add_link(builder, index, values["end_mass"]) for index in range(len(LINKS))]
    mount = builder.add_joint_fixed(-1, hook, parent_xform=at(*PIVOT), label="mount")
    if not as_tree:
        builder.add_articulation([mount])
        for link, label in zip(links, LINKS, strict=True):
            builder.add_articulation([builder.add_joint_free(link, label=f"{label} free")])
    hinges = [
        builder.add_joint_revolute(
            parent,
            link,
            axis=Y,
            parent_xform=at(0.0 if parent == hook else HALF, 0.0, 0.0),
            child_xform=at(-HALF, 0.0, 0.0),
            label=f"hinge {index}",
        )
        for index, (parent, link) in enumerate(pairwise([hook, *links]))
    ]
    if as_tree:  # otherwise the hinges belong to no articulation, which makes them loop closures
        builder.add_articulation([mount, *hinges], label="chain")
    return builder


def stretch(view: View) -> float:
    """The sum of the gaps at the hinges."""
    heads = [view.position(link, (-HALF, 0.0, 0.0)) for link in LINKS]
    tails = [view.position(link, (HALF, 0.0, 0.0)) for link in LINKS[:-1]]
    gaps = np.subtract(heads, [view.position("hook"), *tails])
    return 1000.0 * float(np.linalg.norm(gaps, axis=1).sum())


SCENE = Scene(
    id="reduced-coordinates",
    title="Reduced and maximal coordinates",
    group=groups.START,
    rank=5,
    summary=(
        "The same chain is released twice. In reduced coordinates its state is six angles, and no "
        "angles describe a stretched chain. In maximal coordinates each link is a free body and "
        "each hinge is five rows, and the sweep must pass the heavy end's pull up the light "
        "links, one row at a time."
    ),
    look_at=[
        "`stretch_mm`, the sum of the gaps at the hinges: rounding error for the tree, and for "
        "the free bodies greatest at the bottom of each swing.",
        "The row table is empty for the tree. The free bodies have 30 closure rows, whose "
        "residuals fall only slowly from one iteration to the next.",
    ],
    try_this=[
        "Set `iterations` to 2 and then to 100. Only the maximal chain notices.",
        "Raise `end_mass`: the greater the ratio of the masses, the slower the sweep converges.",
        "Tick `enable_bilateral_preelimination` to solve the 30 rows together.",
    ],
    build=build,
    variants=[Variant("reduced"), Variant("maximal", build=partial(build, as_tree=False))],
    controls=[
        start_option(
            "end_mass",
            5.0,
            "The ball at the end. A link has 0.32 kg.",
            "kg",
            low=0.1,
            high=10,
        )
    ],
    metrics=[Metric("stretch_mm", "mm", stretch)],
    seconds=4.0,
)
