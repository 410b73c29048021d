"""A ball that flies 17 cm in each step, and a wall that is 1 cm thick."""

import newton

from steelviz_scenes import groups
from steelviz_scenes.parts import palette
from steelviz_scenes.parts.settings import start_option, tuned
from steelviz_scenes.parts.shapes import Material, add_ball, add_fixture, at, new_builder
from steelviz_scenes.scene import Metric, Scene
from steelviz_scenes.stage import Values


def build(values: Values) -> newton.ModelBuilder:
    builder = new_builder(gravity=0.0)
    material = Material(density=2000.0, gap=values["gap"])
    add_fixture(builder, "wall", at(0.6, 0.0, 0.3), (0.005, 0.25, 0.25), material)
    add_ball(builder, "ball", at(-0.8, 0.0, 0.3), 0.02, palette.AMBER, material)
    builder.joint_qd[0] = values["ball_speed"]
    return builder


SCENE = Scene(
    id="speculative-contacts",
    title="Tunnelling",
    group=groups.CONTACTS,
    rank=4,
    summary=(
        "Collisions are looked for once in each step, so a fast body can be in front of a wall at "
        "one look and behind it at the next. Shapes that are within the sum of their gaps get a "
        "contact early, and its row lets them close what distance remains and no more. It is all "
        "over in ten steps: pause, reset, and go one step at a time."
    ),
    look_at=[
        "With gaps of 5 mm the row table stays empty, and `x` rises straight through the wall.",
        "With gaps of 0.2 m a row appears 0.375 m from the wall. It has no impulse until the step "
        "in which the ball would hit, and the ball stops at the surface.",
        "With `contact_speculative_scale` at 0 the row allows no approach at all, and the ball "
        "stops in the air. With `contact_gap_gate` at 1 cm the contact is found but gets no row.",
    ],
    try_this=[
        "Set `gap` to 0.085 m. The two gaps together then just cover one step's travel, and the "
        "first variant's ball stops.",
        "Or leave the gaps small, and lower `ball_speed` to 2 m/s.",
    ],
    build=build,
    variants=[
        tuned(gap=0.005),
        tuned(gap=0.2),
        tuned(gap=0.2, contact_speculative_scale=0.0),
        tuned(gap=0.2, contact_gap_gate=0.01),
    ],
    controls=[
        start_option("gap", 0.2, "The contact gap of the ball, and of the wall.", "m", high=1),
        start_option("ball_speed", 40.0, "How fast the ball is thrown.", "m/s", high=200),
    ],
    metrics=[Metric("x", "m", lambda view: view.position("ball")[0])],
    seconds=0.25,
    fps=240,
)
