"""Sixteen worlds drop six boxes each, and one captured graph steps them all."""

import newton
import warp as wp

from steelviz_scenes import groups
from steelviz_scenes.parts import palette
from steelviz_scenes.parts.settings import start_option, tuned
from steelviz_scenes.parts.shapes import Material, add_box, at, new_builder
from steelviz_scenes.scene import Metric, Scene
from steelviz_scenes.stage import Values

BOXES = 6
SPACING = 0.5


def build(values: Values) -> newton.ModelBuilder:
    builder, side = new_builder(), values["side"]
    builder.add_ground_plane()
    for world in range(side**2):
        x, y = (SPACING * (index - (side - 1) / 2) for index in divmod(world, side))
        builder.begin_world()
        for level in range(BOXES):
            tilt = wp.quat_rpy(0.2 * level, 0.1, 0.0)
            pose = at(x + 0.02 * (level % 2), y, 0.1 + 0.15 * level, tilt)
            label, color = f"world {world} box {level}", palette.ramp(level, BOXES)
            add_box(builder, label, pose, (0.05, 0.04, 0.04), color, Material(gap=0.01))
        builder.end_world()
    return builder


SCENE = Scene(
    id="captured-graph",
    title="A captured graph",
    group=groups.WORLDS,
    rank=6,
    summary=(
        "A step launches many small kernels, and launching one from Python can take longer than "
        "running it. A graph records those launches once and then replays them with no Python, "
        "and the results are the same to the last bit. Every run here is stepped in that way, on "
        "the CPU as on a GPU."
    ),
    look_at=[
        "`top_z` is the height of the highest box. A plain Python loop over the same model gives "
        "the same curve.",
        "The profiler shows what each stage of a step costs.",
    ],
    try_this=[
        "Change `iterations` in mid-run. It is kept in an array that the graph reads, so the "
        "same graph goes on. Changing `dt` captures a new one.",
        "Set `side` to 1 and then to 8, and compare the time of a step. A graph saves a fixed "
        "time in each step, so it matters most where the worlds are few.",
    ],
    build=build,
    variants=[tuned()],
    controls=[start_option("side", 4, "The number of worlds along each side.", low=1, high=32)],
    metrics=[Metric("top_z", "m", lambda view: float(view.read("body_q")[:, 2].max()))],
    seconds=1.5,
)
