"""Four arms without gravity: free, on a spring, underdamped and overdamped."""

import newton
import numpy as np

from steelviz_scenes import groups
from steelviz_scenes.parts import palette
from steelviz_scenes.parts.control import changed
from steelviz_scenes.parts.hinged import Arm, side_by_side
from steelviz_scenes.parts.metrics import angle
from steelviz_scenes.parts.settings import tuned
from steelviz_scenes.parts.shapes import Y, at, new_builder
from steelviz_scenes.scene import Scene
from steelviz_scenes.stage import Stage, Values
from steelviz_solver import Option

ARMS = {  # stiffness in N·m/rad, damping in N·m·s/rad
    "k0_d0": (0.0, 0.0),
    "k6_d0": (6.0, 0.0),
    "k6_d0.3": (6.0, 0.3),
    "k6_d2": (6.0, 2.0),
}


def build(_: Values) -> newton.ModelBuilder:
    builder = new_builder(gravity=0.0)
    for i, (label, (stiffness, damping)) in enumerate(ARMS.items()):
        pivot, color = at(0.0, side_by_side(i, len(ARMS)), 0.4), palette.ramp(i, len(ARMS))
        passive = {"stiffness": stiffness, "damping": damping, "rest_q": 0.0}
        Arm().add(builder, label, pivot, 60.0, color, axis=Y, **passive)
        builder.joint_qd[-1] = -1.0
    return builder


def scale_springs(stage: Stage) -> None:
    scales = {name: stage.values[f"{name}_scale"] for name in ("stiffness", "damping")}
    if changed(stage, **scales):
        joints = newton.ModelFlags.JOINT_DOF_PROPERTIES
        for (name, scale), given in zip(
            scales.items(), np.transpose([*ARMS.values()]), strict=True
        ):
            stage.edit(f"joint_{name}", slice(None), scale * given, joints)


SCENE = Scene(
    id="springs-damping",
    title="Joint springs and damping",
    group=groups.JOINTS,
    rank=6,
    summary=(
        "A joint can have a passive spring and a damper, apart from any drive. The damper is "
        "taken at the end of the step, so any value is stable. The spring is taken at the start, "
        "which keeps its energy, but holds only while the time step times √(k/I) is below 2."
    ),
    look_at=[
        "`k0_d0` coasts, and `k6_d0` swings with a period of 0.81 s and never loses height.",
        "`k6_d0.3` has a damping ratio of 0.19 and rings down. `k6_d2` has 1.29, and never "
        "crosses zero.",
        "The row table is empty: neither springs nor dampers are rows.",
    ],
    try_this=[
        "Set `stiffness_scale` to 4, and the period halves.",
        "Set `stiffness_scale` to 4000, past the limit of 3830. The undamped arm blows up, and "
        "the run stops and names it. A smaller `dt` moves the limit.",
        "Set `damping_scale` to 1000: the damped arms all but freeze, and nothing blows up.",
    ],
    build=build,
    variants=[tuned()],
    controls=[
        Option("stiffness_scale", 1.0, "Scales the k that names each metric.", high=5000),
        Option("damping_scale", 1.0, "Scales the d that names each metric.", high=5000),
    ],
    metrics=[angle(arm, arm) for arm in ARMS],
    seconds=5.0,
    on_frame=scale_springs,
)
