"""Four towers fall asleep, and a ball wakes one of them."""

from itertools import product

import newton

from steelviz_scenes import groups
from steelviz_scenes.parts import palette
from steelviz_scenes.parts.control import reached
from steelviz_scenes.parts.settings import tuned
from steelviz_scenes.parts.shapes import Material, add_ball, add_box, at, new_builder
from steelviz_scenes.scene import Metric, Scene
from steelviz_scenes.stage import Stage, Values, View
from steelviz_solver import Option

TOWERS = (-0.75, -0.25, 0.25, 0.75)  # m, the x of each
LEVELS = 5
HALF = 0.05
PUSH_SECONDS = 0.1
PUSH_FORCE = 260.0  # N; it gives the 6.4 kg ball about 4 m/s


def build(_: Values) -> newton.ModelBuilder:
    builder = new_builder()
    material = Material(mu=0.7)
    builder.add_ground_plane(cfg=material)
    for (tower, x), level in product(enumerate(TOWERS), range(LEVELS)):
        pose = at(x, 0.0, HALF + (2 * HALF + 0.0005) * level)
        add_box(
            builder,
            f"tower {tower} cube {level}",
            pose,
            HALF,
            palette.ramp(level, LEVELS),
            material,
        )
    dense = Material(density=3000.0, mu=0.3)
    add_ball(builder, "ball", at(TOWERS[1], -1.0, 0.08), 0.08, palette.DRIVEN, dense)
    return builder


def push_ball(stage: Stage) -> None:
    start = stage.values["push_time"]
    is_pushing = reached(stage, start) and not reached(stage, start + PUSH_SECONDS)
    force = PUSH_FORCE if is_pushing else 0.0
    stage.write("body_f", stage.body("ball"), (0.0, force, 0.0, 0.0, 0.0, 0.0))


def awake(view: View) -> float:
    flags = view.observable("body_awake")
    return float(flags.sum() if view.step else len(flags))  # no step has filled them in yet


SCENE = Scene(
    id="sleeping",
    title="Sleeping",
    group=groups.MECHANISMS,
    rank=23,
    summary=(
        "Bodies that touch each other form an island. With `enable_sleeping`, an island that is "
        "supported and has been quiet for half a second is frozen, and gets no rows. A force, a "
        "new contact or the loss of its support wakes it. At 3 s a force pushes the ball at the "
        "second tower."
    ),
    look_at=[
        "`awake` and `rows` fall to zero once the towers have settled.",
        "The push wakes the ball, and the ball wakes only the tower that it hits. The other "
        "three sleep on, and are drawn dimmed.",
    ],
    try_this=[
        "Set `sleep_quiet_time` to 2 s and reset, and the towers stay awake for longer.",
        "Untick `sleep_skip_constraints`. Sleeping islands then keep their rows, and save less.",
        "Set `push_time` to 10 s, hold Ctrl and drag a cube. Its whole tower wakes.",
    ],
    build=build,
    variants=[tuned(enable_sleeping=True)],
    controls=[Option("push_time", 3.0, "When the ball is pushed.", "s", high=3600)],
    metrics=[
        Metric("awake", "bodies", awake),
        Metric("rows", "rows", lambda view: len(view.report().rows)),
    ],
    seconds=5.0,
    observables=["body_awake"],
    on_frame=push_ball,
)
