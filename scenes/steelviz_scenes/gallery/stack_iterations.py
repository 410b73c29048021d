"""A stack of eight cubes, with few and more iterations, with and without momentum."""

from steelviz_scenes import groups
from steelviz_scenes.parts.settings import start_option, tuned
from steelviz_scenes.parts.stack import SAG, build_stack
from steelviz_scenes.scene import Scene

SCENE = Scene(
    id="stack-iterations",
    title="Iterations and momentum",
    group=groups.CONVERGENCE,
    rank=1,
    summary=(
        "Every step starts with no impulses, and a row learns of the load above it only from its "
        "neighbours. The sweep ends before the whole weight has reached the ground, so the cubes "
        "sink into each other until the position correction makes up the rest. Momentum starts "
        "each sweep further along the way that the last one went."
    ),
    look_at=[
        "`sag_mm`: about 4 mm with 6 iterations, and 2 mm with 12. Momentum lowers both.",
        "Residual against iteration: it falls slowly, and has not reached zero by the last sweep.",
        "Sort the contact rows by error. The deepest are low in the stack.",
    ],
    try_this=[
        "Raise `iterations` to 24 and then to 48, and watch the stack stand up straight.",
        "Set `cubes` to 4. Half the height has far less than half the sag.",
    ],
    build=lambda values: build_stack(values["cubes"], half=0.05),
    variants=[
        tuned(iterations=6),
        tuned(iterations=6, nesterov_momentum=True),
        tuned(iterations=12),
        tuned(iterations=12, nesterov_momentum=True),
    ],
    controls=[start_option("cubes", 8, "The height of the stack.", low=1, high=16)],
    metrics=[SAG],
    seconds=4.0,
)
