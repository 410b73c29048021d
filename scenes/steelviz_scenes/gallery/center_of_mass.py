"""Five worlds, each with a tall block whose centre of mass is moved after one second."""

import math
from functools import partial

import newton
import numpy as np

from steelviz_scenes import groups
from steelviz_scenes.parts import palette
from steelviz_scenes.parts.control import changed, reached
from steelviz_scenes.parts.shapes import Z, add_box, at, new_builder
from steelviz_scenes.scene import Metric, Scene, Variant
from steelviz_scenes.stage import Stage, Values, View
from steelviz_solver import Option

HALF = (0.04, 0.04, 0.15)
OFFSETS = np.sort(np.random.default_rng(1).uniform(-0.07, 0.07, 5))  # m along x, for each world
SPACING = 0.3
SHIFT_TIME = 1.0


def build(_: Values) -> newton.ModelBuilder:
    builder = new_builder()
    for world, offset in enumerate(OFFSETS):
        pose = at(0.0, SPACING * (world - (len(OFFSETS) - 1) / 2), HALF[2])
        color = palette.AMBER if abs(offset) > HALF[0] else palette.BLUE
        builder.begin_world()
        add_box(builder, f"block {world}", pose, HALF, color)
        builder.end_world()
    builder.add_ground_plane()
    return builder


def shift_and_push(stage: Stage) -> None:
    if not reached(stage, SHIFT_TIME):
        return
    scale, lift, notify = (stage.values[name] for name in ("com_scale", "com_lift", "notify"))
    if changed(stage, scale=scale, lift=lift, notify=notify):
        centres = [(scale * offset, 0.0, lift) for offset in OFFSETS]
        flag = newton.ModelFlags.BODY_INERTIAL_PROPERTIES if notify else None
        stage.edit("body_com", slice(None), centres, flag)
    stage.write("body_f", slice(None), (stage.values["push"], 0.0, 0.0, 0.0, 0.0, 0.0))


def tilt(block: int, view: View) -> float:
    x, y, z = view.direction(block, Z)
    return math.degrees(math.atan2(math.hypot(x, y), z))


SCENE = Scene(
    id="center-of-mass",
    title="Randomizing the centre of mass",
    group=groups.START,
    rank=4,
    summary=(
        "At 1 s each block's centre of mass moves sideways by a random amount, as it would when "
        "a training episode is reset. The solver works from its own copy of the centres, so the "
        "edit does nothing until `notify_model_changed` is called. Forget that call, and the "
        "randomization silently never happens."
    ),
    look_at=[
        "Show the centres of mass. Those of the three amber blocks are more than 4 cm out, beyond "
        "the footprint, and these blocks tip.",
        "Without the notification the model holds the same centres, and every tilt stays at 0°.",
        "The contact rows of block 1, which stands: the edge nearer to its centre takes most of "
        "the load.",
    ],
    try_this=[
        "In the second variant, tick `notify` at any time after 1 s, and three blocks fall.",
        "Set `com_scale` to 0 and `push` to 4 N, and reset: all stand. Now raise `com_lift` to "
        "0.1 m, which lowers the force that tips a block from 5 N to 3 N.",
        "Set `com_scale` to 2, and block 1 falls too.",
    ],
    build=build,
    variants=[
        Variant("COM shifted per world + notify"),
        Variant("COM shifted per world, no notify", {"notify": False}),
    ],
    controls=[
        Option("notify", True, "Tell the solver when the centres of mass have been edited."),
        Option("com_scale", 1.0, "Scales the sideways offsets that name the metrics.", high=2),
        Option("com_lift", 0.0, "Moves every centre up as well.", "m", low=-0.14, high=0.14),
        Option("push", 0.0, "A force along x at each centre, from 1 s.", "N", low=-15, high=15),
    ],
    metrics=[
        Metric(f"com {100 * offset:+.2f} cm", "°", partial(tilt, block))
        for block, offset in enumerate(OFFSETS)
    ],
    seconds=4.0,
    on_frame=shift_and_push,
)
