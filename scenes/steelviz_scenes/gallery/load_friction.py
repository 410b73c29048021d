"""Three pendulums of different weights, on hinges whose friction can grow with their load."""

import newton

from steelviz_scenes import groups
from steelviz_scenes.parts import palette
from steelviz_scenes.parts.hinged import add_pendulum, side_by_side
from steelviz_scenes.parts.metrics import angle
from steelviz_scenes.parts.settings import start_option, tuned
from steelviz_scenes.parts.shapes import new_builder
from steelviz_scenes.scene import Scene
from steelviz_scenes.stage import Values

BOBS = {"light": 500.0, "medium": 2000.0, "heavy": 8000.0}  # kg/m³


def build(values: Values) -> newton.ModelBuilder:
    builder = new_builder()
    hinge = {
        "friction": values["base_friction"],
        "custom_attributes": {"steel:joint_friction_load_coefficient": values["load_coefficient"]},
    }
    for i, (label, density) in enumerate(BOBS.items()):
        y, color = side_by_side(i, len(BOBS)), palette.ramp(i, len(BOBS))
        add_pendulum(builder, label, y, -50.0, color, density, **hinge)
    return builder


SCENE = Scene(
    id="load-friction",
    title="Joint friction under load",
    group=groups.JOINTS,
    rank=10,
    summary=(
        "A fixed friction torque stops a light pendulum soon, and hardly slows a heavy one. In a "
        "real bearing, friction grows with the load. A joint's load coefficient adds a share of "
        "the force and the torque that pass through it, as older versions of PhysX did. These "
        "bobs weigh 0.26, 1 and 4.2 kg, from pale to deep."
    ),
    look_at=[
        "With 0.05 N·m alone, `light_deg` loses more than half of its swing in 5 s, and "
        "`heavy_deg` only a few degrees.",
        "With a load coefficient of 0.02, all three have stopped by then.",
        "The friction rows: with the coefficient, the heavy pendulum's impulse is the largest, "
        "and peaks at the bottom of each swing.",
    ],
    try_this=[
        "Set `base_friction` to 0 in the second variant. Friction is then in proportion to "
        "weight, and the three slow down much alike.",
        "Set `load_coefficient` to 0.1, and they stop within one swing.",
    ],
    build=build,
    settings={"enable_joint_friction": True},
    variants=[tuned(load_coefficient=share) for share in (0.0, 0.02)],
    controls=[
        start_option("base_friction", 0.05, "Each hinge's friction with no load.", "N·m", high=5),
        start_option("load_coefficient", 0.0, "The share of the load that is added.", high=1),
    ],
    metrics=[angle(f"{label}_deg", label) for label in BOBS],
    seconds=5.0,
)
