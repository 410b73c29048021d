"""Three boxes that start in the ground, and what becomes of the speed that lifts them out."""

import newton

from steelviz_scenes import groups
from steelviz_scenes.parts import palette
from steelviz_scenes.parts.settings import start_option, tuned
from steelviz_scenes.parts.shapes import Material, add_box, at, new_builder
from steelviz_scenes.scene import Metric, Scene
from steelviz_scenes.stage import Values

HALF = (0.08, 0.08, 0.05)


def build(values: Values) -> newton.ModelBuilder:
    builder = new_builder()
    builder.add_ground_plane()
    for label, x in (("left", -0.25), ("middle", 0.0), ("right", 0.25)):
        pose = at(x, 0.0, HALF[2] - values["overlap"])
        add_box(builder, label, pose, HALF, palette.BLUE, Material(mu=0.5))
    return builder


SCENE = Scene(
    id="velocity-iterations",
    title="Position correction adds speed",
    group=groups.CONTACTS,
    rank=6,
    summary=(
        "To remove an overlap, a row asks for a speed of `baumgarte` times the overlap over the "
        "time step, and the body keeps that speed when the overlap has gone. Velocity iterations "
        "sweep again without that request. The position is corrected, and the speed is not kept."
    ),
    look_at=[
        "`z_mm`: from 20 mm deep the boxes hop 29 mm by default, and 740 mm with a strong "
        "correction.",
        "With velocity iterations the same strong correction lifts them level with the ground, "
        "and no higher.",
        "The energy plot: the hop is energy that the solver made.",
    ],
    try_this=[
        "In the second variant set `velocity_iterations` to 1 and reset. One sweep takes out most "
        "of the hop.",
        "Double `overlap`. The speed doubles, so the boxes rise four times as far.",
    ],
    build=build,
    variants=[tuned(), tuned(baumgarte=0.8), tuned(baumgarte=0.8, velocity_iterations=4)],
    controls=[start_option("overlap", 0.02, "How deep the boxes start.", "m", high=0.045)],
    metrics=[Metric("z_mm", "mm", lambda view: 1000.0 * (view.position("middle")[2] - HALF[2]))],
    seconds=1.5,
)
