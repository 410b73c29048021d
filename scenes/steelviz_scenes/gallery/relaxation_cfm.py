"""Options that change how the sweep gets to its answer, and one that changes the answer."""

import math

import newton

from steelviz_scenes import groups
from steelviz_scenes.parts import palette
from steelviz_scenes.parts.settings import tuned
from steelviz_scenes.parts.shapes import Material, add_ball, at, new_builder
from steelviz_scenes.parts.stack import SAG, build_stack
from steelviz_scenes.scene import Metric, Scene, Variant
from steelviz_scenes.stage import Values, View

RADIUS = 0.05


def build_ball(_: Values) -> newton.ModelBuilder:
    builder = new_builder()
    builder.add_ground_plane()
    one_kilogram = Material(density=1.0 / (4 / 3 * math.pi * RADIUS**3))
    add_ball(builder, "ball", at(0.0, 0.0, RADIUS), RADIUS, palette.AMBER, one_kilogram)
    return builder


def penetration(view: View) -> float:
    return 1000.0 * (RADIUS - float(view.position("ball")[2]))


def stack(**settings: float) -> Variant:
    return Variant(f"stack, {tuned(**settings).label}", {"iterations": 6, **settings})


def ball(**settings: float) -> Variant:
    metrics = [Metric("penetration_mm", "mm", penetration)]
    return Variant(f"ball, {tuned(**settings).label}", settings, build_ball, metrics, seconds=2.0)


SCENE = Scene(
    id="relaxation-cfm",
    title="Relaxation and cfm",
    group=groups.CONVERGENCE,
    rank=5,
    summary=(
        "`relaxation` scales each update of an impulse, and `cfm` shrinks it by adding to the "
        "row's denominator. Neither moves the answer that a rigid row converges to. "
        "`contact_regularization` does: it makes the contact a spring, whose softness is that "
        "share of the denominator, `cfm` included."
    ),
    look_at=[
        "`sag_mm` with 6 iterations: about 4 mm at a relaxation of 1, and half of that at 1.4. At "
        "1.8 it starts lower still, but the updates overshoot and the stack sways.",
        "`penetration_mm` of the 1 kg ball: none with a `cfm` of 1 alone, 0.43 mm when "
        "regularized, and twice that with both.",
    ],
    try_this=[
        "Lower `relaxation` to 0.5 on a stack. It is like taking iterations away, and the stack "
        "falls.",
        "On the first ball, set `iterations` to 2. Now `cfm` shows, since each sweep goes only "
        "half of the way.",
    ],
    build=lambda _: build_stack(8, half=0.05),
    variants=[
        stack(relaxation=1.0),
        stack(relaxation=1.4),
        stack(relaxation=1.8),
        stack(cfm=0.01),
        ball(cfm=1.0),
        ball(contact_regularization=0.5),
        ball(contact_regularization=0.5, cfm=1.0),
    ],
    metrics=[SAG],
    seconds=4.0,
)
