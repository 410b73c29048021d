"""A four-bar whose crank also turns some pointers, so that it has closure rows and mimic rows."""

import math

import newton

from steelviz_scenes import groups
from steelviz_scenes.parts import four_bar, palette
from steelviz_scenes.parts.settings import start_option
from steelviz_scenes.parts.shapes import Material, Y, at, new_builder
from steelviz_scenes.scene import Metric, Scene, Variant
from steelviz_scenes.stage import Values, View

ELIMINATED = {"enable_bilateral_preelimination": True}


def add_pointer(builder: newton.ModelBuilder, index: int) -> int:
    """Add a small arm to the left of the crank, and return its hinge."""
    label = f"pointer {index}"
    pointer = builder.add_link(label=label)
    builder.add_shape_box(
        pointer,
        xform=at(0.03, 0.0, 0.0),
        hx=0.03,
        hy=0.006,
        hz=0.006,
        cfg=Material(density=2000.0, has_shape_collision=False),
        color=palette.VIOLET,
    )
    pivot = at(-0.2 - 0.08 * index, 0.0, four_bar.HEIGHT)
    hinge: int = builder.add_joint_revolute(
        builder.body_label.index("base"), pointer, axis=Y, parent_xform=pivot, label=label
    )
    return hinge


def build(values: Values) -> newton.ModelBuilder:
    builder = new_builder()
    chain = four_bar.add_open_chain(builder, values["crank_speed"])
    pointers = [add_pointer(builder, index) for index in range(values["pointers"])]
    builder.add_articulation([*chain, *pointers], label="four-bar")
    for hinge in pointers:
        builder.set_joint_mimic(hinge, builder.joint_label.index("motor"), coeffs=(0.0, 1.0))
    four_bar.close_loop(builder)
    return builder


def pointer_lag(view: View) -> float:
    crank = view.joint_position("motor")
    pointers = (view.joint_position(f"pointer {i}") for i in range(view.values["pointers"]))
    return math.degrees(max(abs(crank - pointer) for pointer in pointers))


SCENE = Scene(
    id="eliminated-mimics",
    title="Pre-elimination with mimics",
    group=groups.MECHANISMS,
    rank=20,
    summary=(
        "Pre-elimination solves an articulation's closures and mimics together, before the "
        "sweeps. This one has five closure rows and four mimic rows. Newton's solver has room for "
        "eight, and above that it turns pre-elimination off. Leaving the mimics to the sweeps "
        "brings the count down to five. Our solver has no such limit."
    ),
    look_at=[
        "`gap_mm` reaches 165 mm with 2 sweeps alone, and stays under 2 mm in both other variants.",
        "`lag_deg`: the pointers keep up with the crank even where their rows are only swept, "
        "because they are light.",
    ],
    try_this=[
        "Run the second variant on Newton's engine. Its loop opens as far as that of the first, "
        "while the third stays closed.",
        "There, lower `pointers` to 3. Eight rows fit, and the loop closes.",
        "Lower `crank_speed` to 5 rad/s, and the first variant's gap shrinks.",
    ],
    build=build,
    settings={"iterations": 2},
    variants=[
        Variant("no pre-elimination"),
        Variant("closures and mimics", ELIMINATED),
        Variant("closures only", {**ELIMINATED, "bilateral_preelimination_include_mimics": False}),
    ],
    controls=[
        four_bar.CRANK_SPEED,
        start_option("pointers", 4, "How many pointers mimic the crank.", low=1, high=8),
    ],
    metrics=[four_bar.GAP, Metric("lag_deg", "°", pointer_lag)],
    seconds=3.0,
    on_frame=four_bar.turn_crank,
)
