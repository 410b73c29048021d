"""A heavy cube on top of four light ones."""

from steelviz_scenes import groups
from steelviz_scenes.parts.settings import start_option, tuned
from steelviz_scenes.parts.stack import SAG, build_stack
from steelviz_scenes.scene import Scene

SCENE = Scene(
    id="mass-ratio",
    title="Heavy on light",
    group=groups.CONVERGENCE,
    rank=2,
    summary=(
        "A row is solved as if its two bodies were alone. Between 20 kg and 1 kg, that mostly "
        "moves the light cube and hardly slows the heavy one, so each sweep builds up only a "
        "small part of the impulse that is needed. A heavy payload on light fingers has the same "
        "trouble."
    ),
    look_at=[
        "`sag_mm`: about 6.5 mm by default, from only five cubes. Momentum takes off more than "
        "half, and 48 iterations leave 1.3 mm.",
        "Residual against iteration is almost flat in the first variant.",
    ],
    try_this=[
        "Set `top_mass` to 1 kg, and the sag all but goes.",
        "Tick `contact_warmstart`, so that the impulse builds up over many steps.",
    ],
    build=lambda values: build_stack(5, half=0.05, top_mass=values["top_mass"]),
    variants=[tuned(), tuned(nesterov_momentum=True), tuned(iterations=48)],
    controls=[
        start_option("top_mass", 20.0, "The others have 1 kg each.", "kg", low=0.01, high=1000)
    ],
    metrics=[SAG],
    seconds=4.0,
)
