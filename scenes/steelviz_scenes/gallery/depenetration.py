"""Three boxes that start inside each other and inside the ground."""

import math

import newton

from steelviz_scenes import groups
from steelviz_scenes.parts import palette
from steelviz_scenes.parts.metrics import height
from steelviz_scenes.parts.settings import start_option
from steelviz_scenes.parts.shapes import at, new_builder
from steelviz_scenes.scene import Metric, Scene, Variant
from steelviz_scenes.stage import Values

HEIGHTS = {"bottom": 0.03, "middle": 0.10, "top": 0.17}  # m; they would rest at 0.05, 0.15, 0.25


def build(values: Values) -> newton.ModelBuilder:
    builder = new_builder()
    builder.add_ground_plane()
    cap = math.inf if values["push_cap"] is None else values["push_cap"]
    for level, (label, z) in enumerate(HEIGHTS.items()):
        body = builder.add_body(
            xform=at(0.0, 0.0, z),
            label=label,
            custom_attributes={"steel:rigid_body_max_depenetration_velocity": cap},
        )
        color = palette.ramp(level, len(HEIGHTS))
        builder.add_shape_box(body, hx=0.08, hy=0.08, hz=0.05, color=color)
    return builder


SCENE = Scene(
    id="depenetration",
    title="Starting in overlap",
    group=groups.CONTACTS,
    rank=5,
    summary=(
        "A contact row removes a fifth of its overlap in each step, and does so by giving the "
        "bodies real speed. After a careless reset, 3 cm of overlap becomes 1.4 m/s, and in a "
        "pile those speeds add up. A cap on the speed of the push lets the bodies ease apart."
    ),
    look_at=[
        "Pause, reset and take one step. The contact rows have errors of -20 and -30 mm, and "
        "without the cap far larger impulses.",
        "`top_z`: thrown to 0.8 m with no cap, and lifted to its resting height of 0.25 m with it.",
        "`top_speed` with the cap is 0.6 m/s, since each of the three contacts opens at 0.2 m/s.",
    ],
    try_this=[
        "Set `push_cap` to 1 m/s: that is already enough to throw the top box.",
        "With no cap, lower `baumgarte` to 0.02 and reset. That is gentle too, but it slows the "
        "correction of every other row as well.",
    ],
    build=build,
    variants=[Variant("no cap"), Variant("capped at 0.2 m/s", {"push_cap": 0.2})],
    controls=[
        start_option(
            "push_cap",
            None,
            "Every body's steel:rigid_body_max_depenetration_velocity.",
            "m/s",
            low=0.001,
            high=100,
            none_means="no cap",
            value_type=float,
        )
    ],
    metrics=[
        height("top_z", "top"),
        Metric("top_speed", "m/s", lambda view: abs(view.velocity("top")[2])),
    ],
    seconds=1.5,
)
