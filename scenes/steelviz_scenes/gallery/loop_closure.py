"""A motor turns a four-bar linkage, whose loop is only as tight as the solver makes it."""

import newton

from steelviz_scenes import groups
from steelviz_scenes.parts.four_bar import CRANK_SPEED, GAP, add_open_chain, close_loop, turn_crank
from steelviz_scenes.parts.settings import start_option
from steelviz_scenes.parts.shapes import new_builder
from steelviz_scenes.scene import Scene, Variant
from steelviz_scenes.stage import Values


def build(values: Values) -> newton.ModelBuilder:
    builder = new_builder()
    builder.add_articulation(add_open_chain(builder, values["crank_speed"]), label="four-bar")
    close_loop(builder, ball=values["closure"] == "ball")
    return builder


SCENE = Scene(
    id="loop-closure",
    title="Four-bar loop closure",
    group=groups.START,
    rank=1,
    summary=(
        "Joint coordinates can describe a tree, but not a loop. This linkage is a chain of three "
        "bars, and the rocker's foot is held on its pivot by closure rows. The sweep solves "
        "those one at a time, so the loop is only as tight as the iterations make it. "
        "Pre-elimination solves them together, before the sweep."
    ),
    look_at=[
        "The rocker's foot and the `gap_mm` plot: the gap reaches 165 mm with 2 iterations, "
        "5.5 mm with 12, and 1.9 mm with 2 and pre-elimination.",
        "The five closure rows. Only those along x and z carry an impulse; in a flat linkage "
        "the other three have nothing to do.",
        "Residual against error: the residual is what this step's sweep left unsolved, and the "
        "error is how far the loop has drifted already.",
    ],
    try_this=[
        "With `iterations` at 2, tick `enable_bilateral_preelimination`: the loop closes and the "
        "residuals drop.",
        "Raise `crank_speed` to 30 rad/s. Even with pre-elimination the gap grows about "
        "fourfold, since a step follows the tangent of a curved path. A smaller `dt` cures that.",
        "Set `closure` to ball. Two idle rows go, and the gap is the same.",
    ],
    build=build,
    variants=[
        Variant("iterations=2", {"iterations": 2}),
        Variant("iterations=12 (default)"),
        Variant(
            "iterations=2, enable_bilateral_preelimination=True",
            {"iterations": 2, "enable_bilateral_preelimination": True},
        ),
    ],
    controls=[
        CRANK_SPEED,
        start_option(
            "closure",
            "revolute",
            "The joint that closes the loop: five rows for a revolute, three for a ball.",
            choices=("revolute", "ball"),
        ),
    ],
    metrics=[GAP],
    seconds=4.0,
    on_frame=turn_crank,
)
