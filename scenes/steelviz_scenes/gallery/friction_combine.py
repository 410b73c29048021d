"""Three cubes on a ramp. Each slides if its μ, combined with the ramp's, is below the slope."""

import math
from functools import partial

import newton
import warp as wp

from steelviz_scenes import groups
from steelviz_scenes.parts import palette
from steelviz_scenes.parts.settings import start_option, tuned
from steelviz_scenes.parts.shapes import Material, Y, add_box, add_fixture, at, new_builder, turn
from steelviz_scenes.scene import Metric, Scene
from steelviz_scenes.stage import Values, View

CUBES = {0.1: -0.3, 0.4: 0.0, 0.9: 0.3}  # μ: y


def ramp_pose(values: Values) -> wp.transform:
    return at(0.0, 0.0, 0.4, turn(Y, math.radians(values["slope"])))


def start_pose(values: Values, mu: float) -> wp.transform:
    return ramp_pose(values) * at(-0.5, CUBES[mu], 0.071)


def build(values: Values) -> newton.ModelBuilder:
    builder = new_builder()
    builder.add_ground_plane()
    add_fixture(builder, "ramp", ramp_pose(values), (0.9, 0.45, 0.03), Material(mu=0.4))
    for i, mu in enumerate(CUBES):
        color = palette.ramp(i, len(CUBES))
        add_box(builder, f"cube μ={mu}", start_pose(values, mu), 0.04, color, Material(mu=mu))
    return builder


def distance(mu: float, view: View) -> float:
    return math.dist(view.position(f"cube μ={mu}"), start_pose(view.values, mu).p)


SCENE = Scene(
    id="friction-combine",
    title="Combining friction",
    group=groups.FRICTION,
    rank=1,
    summary=(
        "Each shape has a coefficient of friction, but a contact needs one for the pair. The ramp "
        "has 0.4, and the cubes have 0.1, 0.4 and 0.9, from pale to deep. A cube stays only if the "
        "combined value is above tan 25° = 0.47. Engines differ in this rule, so the same asset "
        "can grip in one and slide in another."
    ),
    look_at=[
        "`mu_0.9` stays at zero with the average (0.65) and the maximum, and slides with the "
        "minimum (0.4) and the product (0.36).",
        "`mu_0.4` is the same in all variants but the product, which gives it only 0.16.",
        "A sliding cube's friction impulses add up to μ times its contact impulses. Those of a "
        "cube that stays are below that bound.",
    ],
    try_this=[
        "Lower `slope` to 20°. With the average, only the palest cube still slides.",
        "While the cubes slide, raise `contact_friction_scale` to 3, and they brake.",
    ],
    build=build,
    variants=[tuned(friction_combine=mode) for mode in ("average", "min", "multiply", "max")],
    controls=[start_option("slope", 25.0, "The ramp's angle.", "°", high=44)],
    metrics=[Metric(f"mu_{mu}", "m", partial(distance, mu)) for mu in CUBES],
    seconds=2.0,
)
