"""One budget of 1,440 sweeps a second, spent on long steps or on short ones."""

from steelviz_scenes import groups
from steelviz_scenes.parts.stack import SAG, build_stack
from steelviz_scenes.scene import Scene, Variant

SWEEPS_PER_SECOND = 1440


def at_rate(rate: int) -> Variant:
    iterations = SWEEPS_PER_SECOND // rate
    return Variant(
        f"dt=1/{rate}, iterations={iterations}", {"dt": 1 / rate, "iterations": iterations}
    )


SCENE = Scene(
    id="substeps",
    title="Smaller steps or more iterations",
    group=groups.CONVERGENCE,
    rank=3,
    summary=(
        "All four stacks get 48 sweeps in each frame. What a sweep leaves unsolved is a speed that "
        "grows with the time step, and the overlap that makes up for it grows with the step again. "
        "So half the step gains about four times, where half the iterations lose only two."
    ),
    look_at=[
        "`sag_mm` at 0.5 s: it is less with each halving of the step.",
        "Only the stack with the shortest step is sure to stand, though it has just 3 iterations.",
        "The step time plot shows the catch. Each step also pays for collision detection and for "
        "building its rows, and there are eight times as many.",
    ],
    try_this=[
        "In the third variant, set `dt` to 0.002 s and reset: a quarter of the sag, and it stands.",
        "Find how many `iterations` the first variant needs to do as well as the last.",
    ],
    build=lambda _: build_stack(10, half=0.04),
    variants=[at_rate(rate) for rate in (60, 120, 240, 480)],
    metrics=[SAG],
    seconds=4.0,
)
