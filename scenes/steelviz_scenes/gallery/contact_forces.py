"""A loaded table. Three equations of statics cannot fix the forces on four legs."""

from functools import partial
from itertools import product

import newton
import numpy as np

from steelviz_scenes import groups
from steelviz_scenes.parts import palette
from steelviz_scenes.parts.settings import start_option, tuned
from steelviz_scenes.parts.shapes import Material, add_box, at, new_builder
from steelviz_scenes.scene import Metric, Scene
from steelviz_scenes.stage import Values, View
from steelviz_solver import RowKind

LEGS = list(product((-0.27, 0.27), (-0.17, 0.17)))  # (x, y)
LEG_LENGTH = 0.25


def build(values: Values) -> newton.ModelBuilder:
    builder = new_builder()
    builder.add_ground_plane()
    table = builder.add_body(xform=at(0.0, 0.0, LEG_LENGTH + 0.0001), label="table")
    add_board = partial(
        builder.add_shape_box, table, cfg=Material(density=500.0, mu=0.6), color=palette.SAND
    )
    add_board(xform=at(0.0, 0.0, 0.02), hx=0.3, hy=0.2, hz=0.02, label="top")
    for leg, (x, y) in enumerate(LEGS):
        centre = at(x, y, -LEG_LENGTH / 2)
        add_board(xform=centre, hx=0.02, hy=0.02, hz=LEG_LENGTH / 2, label=f"leg{leg}")
    pose = at(values["load_x"], 0.05, 0.36)
    add_box(builder, "load", pose, 0.06, palette.HEAVY, Material(density=3000.0))
    return builder


def leg_force(leg: int, view: View) -> float:
    """The vertical force of those contacts with the ground that are nearest to this foot."""
    rows = view.report().rows
    on_ground = (np.sort(rows.bodies, axis=1) == (-1, view.body("table"))).all(axis=1)
    chosen = on_ground & (rows.kind == RowKind.CONTACT)
    feet = view.position("table", [(x, y, -LEG_LENGTH) for x, y in LEGS])
    nearest = np.linalg.norm(rows.point[chosen, None] - feet, axis=2).argmin(axis=1)
    forces = view.observable("contact_f")[rows.contact[chosen][nearest == leg]]
    return float(np.abs(forces[:, 2]).sum())  # the sign only tells which shape came first


SCENE = Scene(
    id="contact-forces",
    title="Four legs, one load",
    group=groups.CONTACTS,
    rank=7,
    summary=(
        "A rigid table stands just as well with many different forces on its four legs, and the "
        "sweep returns whichever set the order of its rows leads to. A force sensor on one foot "
        "then reads an accident. Regularization makes each contact a slightly soft spring, and "
        "springs share a load in only one way."
    ),
    look_at=[
        "`leg0` to `leg3` add up to the weight, 105.8 N, in every variant, and split it "
        "differently in each.",
        "The last variant reads about 15.7, 23.1, 29.8 and 37.2 N, as four equal springs would.",
        "More iterations alone make the residuals tiny, and still do not give that split.",
    ],
    try_this=[
        "Set `load_x` to -0.15 m. In the last variant the two ends of the table swap their forces.",
        "In the last variant lower `iterations` to 12: soft contacts need sweeps to even out, too.",
        "Raise `contact_regularization` to 2, and see the price in the penetration plot.",
    ],
    build=build,
    variants=[
        tuned(),
        tuned(contact_regularization=0.02),
        tuned(iterations=48),
        tuned(contact_regularization=0.2, iterations=48),
    ],
    controls=[
        start_option("load_x", 0.15, "Where the load is put down.", "m", low=-0.24, high=0.24)
    ],
    metrics=[Metric(f"leg{leg}", "N", partial(leg_force, leg)) for leg in range(len(LEGS))],
    seconds=3.0,
    observables=["contact_f"],
)
