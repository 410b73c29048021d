"""Three cubes on a slope, with friction solved in only the last few sweeps of each step."""

import newton

from steelviz_scenes import groups
from steelviz_scenes.parts import palette
from steelviz_scenes.parts.shapes import Material, add_box, add_fixture, new_builder
from steelviz_scenes.parts.slope import Slope, moved
from steelviz_scenes.scene import Metric, Scene, Variant
from steelviz_scenes.stage import Values, View

MU = 0.5
HALF = 0.05
SLOPE = Slope(0.9 * MU, (0.0, 0.0, 0.3))
CUBES = {"near": -0.15, "middle": 0.0, "far": 0.15}  # y
SWEEPS = {"all 12 sweeps (default)": -1, "the last 4": 4, "the last one": 1, "no sweep": 0}


def build(_: Values) -> newton.ModelBuilder:
    builder = new_builder()
    builder.add_ground_plane()
    SLOPE.add(builder, (0.6, 0.3), MU)
    add_fixture(builder, "kerb", SLOPE.resting(-0.58, 0.0, 0.04), (0.02, 0.3, 0.04))
    for label, y in CUBES.items():
        add_box(builder, label, SLOPE.resting(0.0, y, HALF), HALF, palette.BLUE, Material(mu=MU))
    return builder


def slip(view: View) -> float:
    return 1000.0 * max(
        moved(view, label, SLOPE.resting(0.0, y, HALF)) for label, y in CUBES.items()
    )


SCENE = Scene(
    id="friction-iterations",
    title="Friction in fewer sweeps",
    group=groups.FRICTION,
    rank=8,
    summary=(
        "Under point friction, two of every three contact rows are friction rows. A step gets "
        "cheaper if only its last sweeps visit them, but they are then less well solved. These "
        "cubes need 90% of their friction, and creep by whatever is left unsolved."
    ),
    look_at=[
        "`slip_mm` after 3 s: about 1 mm with friction in all 12 sweeps, 5 mm with the last 4, "
        "and 30 mm with the last one.",
        "With none, the friction rows are still there, but carry no impulse. The cubes slide as "
        "on ice, down to the kerb.",
    ],
    try_this=[
        "Set `contact_friction_position_iterations` to -1 while the cubes creep or slide.",
        "In the second variant raise `iterations` to 100. The creep gets worse, since friction "
        "still has 4 sweeps, and the other 96 settle the contacts without it.",
    ],
    build=build,
    settings={"friction_anchor_beta": 0.0},
    variants=[
        Variant(f"friction in {label}", {"contact_friction_position_iterations": sweeps})
        for label, sweeps in SWEEPS.items()
    ],
    metrics=[Metric("slip_mm", "mm", slip)],
    seconds=3.0,
)
