"""Three pendulums whose hinges have no, some and much dry friction."""

import newton

from steelviz_scenes import groups
from steelviz_scenes.parts import palette
from steelviz_scenes.parts.hinged import add_pendulum, side_by_side
from steelviz_scenes.parts.metrics import angle
from steelviz_scenes.parts.settings import start_angle, tuned
from steelviz_scenes.parts.shapes import new_builder
from steelviz_scenes.scene import Scene
from steelviz_scenes.stage import Values

FRICTIONS = (0.0, 0.3, 1.0)  # N·m


def build(values: Values) -> newton.ModelBuilder:
    builder = new_builder()
    for i, friction in enumerate(FRICTIONS):
        y, color = side_by_side(i, len(FRICTIONS)), palette.ramp(i, len(FRICTIONS))
        label = f"friction {friction}"
        add_pendulum(builder, label, y, values["start_angle"], color, friction=friction)
    return builder


SCENE = Scene(
    id="joint-friction",
    title="Joint friction",
    group=groups.JOINTS,
    rank=5,
    summary=(
        "Dry friction resists a joint with the same torque at any speed, and can hold it still. "
        "It is a row that asks for no motion, with a bound on its impulse. The hinges here have "
        "0, 0.3 and 1 N·m, and the solver ignores that unless `enable_joint_friction` is on."
    ),
    look_at=[
        "With friction off, the three curves are one.",
        "With it on, the peaks of `f_0.3` fall along a straight line, where viscous damping would "
        "give a curve.",
        "`f_1.0` sticks at 12.65°, short of the bottom. Its row's impulse is at the bound while "
        "it moves, and inside the bound once it has stuck.",
    ],
    try_this=[
        "Tick `enable_joint_friction` while the first variant swings.",
        "Set `start_angle` to 12°. Gravity's torque is then below 1 N·m, and the deep blue "
        "pendulum never starts.",
    ],
    build=build,
    variants=[tuned(enable_joint_friction=on) for on in (False, True)],
    controls=[start_angle(70.0)],
    metrics=[angle(f"f_{friction}", f"friction {friction}") for friction in FRICTIONS],
    seconds=5.0,
)
