"""Nine cubes land close together, and need more rows than a small buffer holds."""

from itertools import product

import newton
import warp as wp

from steelviz_scenes import groups
from steelviz_scenes.parts import palette
from steelviz_scenes.parts.metrics import LOWEST_Z
from steelviz_scenes.parts.settings import tuned
from steelviz_scenes.parts.shapes import Material, add_box, at, new_builder
from steelviz_scenes.scene import Metric, Scene
from steelviz_scenes.stage import Values, View


def build(_: Values) -> newton.ModelBuilder:
    builder = new_builder()
    material = Material(mu=0.6)
    builder.add_ground_plane(cfg=material)
    for index, (i, j) in enumerate(product(range(3), repeat=2)):
        rotation = wp.quat_rpy(0.1 * i, 0.1 * j, 0.0)
        pose = at(0.12 * (i - 1), 0.12 * (j - 1), 0.3 + 0.03 * ((i + j) % 3), rotation)
        add_box(builder, f"cube {index}", pose, 0.05, palette.ramp(index, 9), material)
    return builder


def rows_high_water(view: View) -> float:
    usage = {buffer.option: buffer for buffer in view.report().usage}
    if not usage:  # an engine that has no such buffer
        return float("nan")
    return float(usage["free_body_constraint_max"].peak.max())


SCENE = Scene(
    id="row-capacity",
    title="Out of rows",
    group=groups.CONTACTS,
    rank=8,
    summary=(
        "Rows live in buffers of a fixed size, and what does not fit is dropped. Most contacts "
        "are open and idle, so a buffer that is a little too small may do no harm for a long "
        "time. Then it drops a contact that mattered, and a body falls through the floor."
    ),
    look_at=[
        "The capacity panel and `rows_high_water`: the cubes need about 310 rows, mostly for "
        "neighbours that are near but do not touch.",
        "With 200 rows the overflow shows and the dropped contacts are drawn, yet `lowest_z` "
        "looks healthy.",
        "With 64 rows, cubes sink through the ground.",
    ],
    try_this=[
        "In the last variant raise `free_body_constraint_max` to 512 and reset. It now runs "
        "exactly as the first does.",
        "In the second, set `contact_gap_gate` to 0.015 m and reset: far contacts get no rows, "
        "and the rest fit.",
    ],
    build=build,
    variants=[tuned(free_body_constraint_max=rows) for rows in (512, 200, 64)],
    metrics=[Metric("rows_high_water", "rows", rows_high_water), LOWEST_Z],
    seconds=2.5,
)
