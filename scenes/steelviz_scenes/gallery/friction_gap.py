"""Twenty-seven cubes settle close together, so that many of their contacts are open."""

from itertools import product

import newton
import warp as wp

from steelviz_scenes import groups
from steelviz_scenes.parts import palette
from steelviz_scenes.parts.settings import tuned
from steelviz_scenes.parts.shapes import Material, add_box, at, new_builder
from steelviz_scenes.scene import Metric, Scene
from steelviz_scenes.stage import Values

PITCH = 0.13  # m from cube to cube


def build(_: Values) -> newton.ModelBuilder:
    builder = new_builder()
    material = Material(mu=0.6, gap=0.03)
    builder.add_ground_plane(cfg=material)
    for index, (i, j, level) in enumerate(product(range(3), repeat=3)):
        rotation = wp.quat_rpy(0.2 * i, 0.1 * j, 0.3 * level)
        pose = at(PITCH * (i - 1), PITCH * (j - 1), 0.06 + PITCH * level, rotation)
        add_box(builder, f"cube {index}", pose, 0.05, palette.ramp(level, 3), material)
    return builder


SCENE = Scene(
    id="friction-gap",
    title="No friction across a gap",
    group=groups.FRICTION,
    rank=9,
    summary=(
        "Contacts begin before two shapes touch, and each brings friction rows, although most "
        "open contacts never carry a load. `contact_friction_gap_max` gives friction only to "
        "those that are closer than a distance. The price is that a body has no friction in the "
        "step in which it lands."
    ),
    look_at=[
        "`rows` peaks above 900 by default, and near 500 with a distance of zero.",
        "`top_z`: the cubes end up three high in both variants.",
    ],
    try_this=[
        "Set `contact_friction_gap_max` to 0.001 m. Resting contacts keep their friction, and "
        "most of the saving stays.",
        "Set `contact_gap_gate` to 0.01 m, which also drops the normal rows of far contacts.",
    ],
    build=build,
    settings={"free_body_constraint_max": 2048},
    variants=[tuned(), tuned(contact_friction_gap_max=0.0)],
    metrics=[
        Metric("rows", "rows", lambda view: len(view.report().rows)),
        Metric("top_z", "m", lambda view: float(view.read("body_q")[:, 2].max())),
    ],
    seconds=2.0,
)
