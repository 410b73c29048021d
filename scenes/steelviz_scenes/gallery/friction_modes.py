"""Three cases of Coulomb friction with known answers, under each way of solving a contact."""

import newton

from steelviz_scenes import groups
from steelviz_scenes.parts import palette
from steelviz_scenes.parts.lane import keep_in_lane, mark_lane
from steelviz_scenes.parts.settings import tuned
from steelviz_scenes.parts.shapes import Material, add_ball, add_box, at, new_builder
from steelviz_scenes.parts.slope import Slope, moved
from steelviz_scenes.scene import Metric, Scene
from steelviz_scenes.stage import Stage, Values

MODES = ("fixed_normal", "bisection", "coulomb_newton", "bisection_desaxce")
MU = 0.5
SIZE = 0.05  # m, half the cube's side and the ball's radius
SLOPE = Slope(0.97 * MU, (0.0, 0.5, 0.2))
CUBE_START, BOX_START = (-0.6, -0.4, SIZE), (0.25, 0.0, 0.06)  # on the ground, on the slope
LANE = -0.05  # m, the ball's y


def build(_: Values) -> newton.ModelBuilder:
    builder = new_builder()
    material = Material(mu=MU)
    builder.add_ground_plane(cfg=material)
    add_box(builder, "cube", at(*CUBE_START), SIZE, palette.BLUE, material)
    builder.joint_qd[-6] = 2.0
    add_ball(builder, "ball", at(-0.6, LANE, SIZE), SIZE, palette.AMBER, material)
    builder.joint_qd[-2] = 60.0
    mark_lane(builder, LANE)
    SLOPE.add(builder, (0.5, 0.2), MU)
    add_box(builder, "box", SLOPE.resting(*BOX_START), (0.12, 0.08, 0.06), palette.TEAL, material)
    return builder


def return_ball(stage: Stage) -> None:
    keep_in_lane(stage, "ball")


SCENE = Scene(
    id="friction-modes",
    title="Friction modes",
    group=groups.FRICTION,
    rank=7,
    summary=(
        "Friction depends on the normal force, and the normal force can depend on friction. The "
        "default mode solves one after the other, and the other modes solve both at once. Here "
        "each meets three cases with μ = 0.5: a cube that slides at 2 m/s, a ball that is put "
        "down spinning, and a box on a slope that needs 97% of its friction."
    ),
    look_at=[
        "`slide_mm`: the cube should stop after v²/(2μg) = 408 mm. Steps of 1/240 s make that 404.",
        "`ball_speed`: the ball should roll off at 2/7 of the speed of its surface, or 0.857 m/s. "
        "The body's damping takes a little of that.",
        "`slip_mm`: the box should stay, and creeps by only a fraction of a millimetre.",
        "The last mode lifts a body while it slides, so the cube hops by 3 cm.",
    ],
    try_this=[
        "Set `iterations` to 4 and reset, to see which mode holds the box best with few sweeps.",
        "Set `dt` to 0.001 s and reset, and the cube stops at 407 mm.",
    ],
    build=build,
    settings={"friction_anchor_beta": 0.0},
    variants=[tuned(friction_mode=mode) for mode in MODES],
    metrics=[
        Metric("slide_mm", "mm", lambda view: 1000.0 * moved(view, "cube", at(*CUBE_START))),
        Metric("ball_speed", "m/s", lambda view: view.velocity("ball")[0]),
        Metric(
            "slip_mm", "mm", lambda view: 1000.0 * moved(view, "box", SLOPE.resting(*BOX_START))
        ),
    ],
    seconds=5.0,
    on_frame=return_ball,
)
