"""Four worlds drop the same three boxes. Two of them are reset while the others go on."""

from functools import partial

import newton

from steelviz_scenes import groups
from steelviz_scenes.parts import palette
from steelviz_scenes.parts.settings import tuned
from steelviz_scenes.parts.shapes import X, Y, add_box, at, new_builder, turn
from steelviz_scenes.scene import Metric, Scene
from steelviz_scenes.stage import Stage, Values, View
from steelviz_solver import Option

WORLDS, BOXES = 4, 3
RESETS = {45: 0, 75: 2, 105: 0}  # frame: world
CYCLE = 150  # frames, after which the resets repeat


def box(world: int, index: int) -> str:
    return f"world {world} box {index}"


def build(_: Values) -> newton.ModelBuilder:
    builder = new_builder()
    for world in range(WORLDS):
        y = 0.45 * (world - (WORLDS - 1) / 2)
        color = palette.AMBER if world in RESETS.values() else palette.BLUE
        builder.begin_world()
        for i in range(BOXES):
            pose = at(0.0, y, 0.3 + 0.2 * i, turn(Y, 0.4) * turn(X, 0.3 * i))
            add_box(builder, box(world, i), pose, (0.06, 0.05, 0.04), color)
        builder.end_world()
    builder.add_ground_plane()
    return builder


def reset_on_schedule(stage: Stage) -> None:
    world = RESETS.get(stage.frame % CYCLE)
    if world is not None and stage.values["resets"]:
        stage.reset_worlds([world])


def top(world: int, view: View) -> float:
    return max(float(view.position(box(world, i))[2]) for i in range(BOXES))


SCENE = Scene(
    id="world-reset",
    title="World reset",
    group=groups.WORLDS,
    rank=4,
    summary=(
        "Training runs many worlds in one model, and ends their episodes at different times. To "
        "reset one, write its joint coordinates and then call the solver's reset with a mask, "
        "which clears the friction anchors and warm starts of that world alone. The amber worlds "
        "are reset here: world 0 at 1.5 and 3.5 s, and world 2 at 2.5 s, and so on every 5 s."
    ),
    look_at=[
        "`world0_top` repeats its first drop exactly. The landing is chaotic, so anything that "
        "outlived the reset would show.",
        "`world1_top` and `world3_top` take no notice of their neighbours.",
        "The capacity panel counts each world's rows apart.",
    ],
    try_this=[
        "Untick `resets` and reset the run. The blue worlds do just what they did before.",
        "Tick `contact_warmstart` and reset the run: there is more to forget, and the drops still "
        "repeat.",
        "Raise `iterations` to 100, and the next drop ends differently.",
    ],
    build=build,
    variants=[tuned()],
    controls=[Option("resets", True, "Reset the amber worlds on their schedule.")],
    metrics=[Metric(f"world{world}_top", "m", partial(top, world)) for world in range(WORLDS)],
    seconds=5.0,
    on_frame=reset_on_schedule,
)
