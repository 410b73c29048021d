"""Four balls fall 1 m. A bounce reaches e² of that, with the e of ball and ground combined."""

from functools import partial

import newton

from steelviz_scenes import groups
from steelviz_scenes.parts import palette
from steelviz_scenes.parts.control import follow
from steelviz_scenes.parts.settings import tuned
from steelviz_scenes.parts.shapes import Material, add_ball, at, new_builder
from steelviz_scenes.scene import Metric, Scene
from steelviz_scenes.stage import Stage, Values, View
from steelviz_solver import Option

RESTITUTIONS = (0.0, 0.3, 0.6, 0.9)
RADIUS = 0.06
GROUND = 0  # its shape


def build(_: Values) -> newton.ModelBuilder:
    builder = new_builder()
    builder.add_ground_plane()
    for i, e in enumerate(RESTITUTIONS):
        pose, color = at(0.3 * i - 0.45, 0.0, 1.0 + RADIUS), palette.ramp(i, len(RESTITUTIONS))
        add_ball(
            builder, f"ball e={e}", pose, RADIUS, color, Material(density=500.0, restitution=e)
        )
    return builder


def set_ground(stage: Stage) -> None:
    shapes = newton.ModelFlags.SHAPE_PROPERTIES
    follow(stage, "ground_restitution", "shape_material_restitution", GROUND, shapes)


def clearance(ball: int, view: View) -> float:
    return float(view.position(ball)[2]) - RADIUS


SCENE = Scene(
    id="restitution",
    title="Bouncing",
    group=groups.CONTACTS,
    rank=3,
    summary=(
        "A contact that closes fast enough is told to open again at e times that speed. The e "
        "belongs to the pair, and by default it is the mean of the two shapes' values. The "
        "ground has 0, so a ball with 0.9 bounces as if it had 0.45."
    ),
    look_at=[
        "`e_0.9`: the first bounce is about 0.2 m with the average, and 0.8 m with the greater of "
        "the two values.",
        "Step through a landing. The ball turns round in the step in which it would have hit, up "
        "to 18 mm above the ground, so each bounce is a little higher than e² says.",
    ],
    try_this=[
        "Set `ground_restitution` to 0.9 and reset. Now even the ball with 0 bounces.",
        "Raise `restitution_velocity_threshold` to 3 m/s and reset: with the average, only the "
        "first landing is fast enough to bounce.",
        "Set `dt` to 0.001 s and reset, and the heights come closer to e².",
    ],
    build=build,
    variants=[tuned(restitution_combine=mode) for mode in ("average", "max")],
    controls=[Option("ground_restitution", 0.0, "The ground's own restitution.", high=1)],
    metrics=[Metric(f"e_{e}", "m", partial(clearance, i)) for i, e in enumerate(RESTITUTIONS)],
    seconds=4.0,
    on_frame=set_ground,
)
