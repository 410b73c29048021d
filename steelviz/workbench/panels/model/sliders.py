"""What a model's sliders move: the positions of its joints, and its actuators' controls."""

import math
from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import cast

from steelviz.protocol.commands.edits import Place
from steelviz.protocol.state import VariantState
from steelviz.sim.data.frame import Frame
from steelviz.sources.robots.groups import ACTUATORS, POSITIONS
from steelviz.workbench.panels.model.tree import joint_owners
from steelviz.workbench.selection import Selection
from steelviz.workbench.workbench import Workbench
from steelviz_solver import Option

KEYFRAME = "keyframe"

_SCALAR = ("revolute", "prismatic", "d6")  # each of their coordinates is one DOF
_NO_LIMIT = 1e6
_REACH = {"m": 1.0, "rad": math.pi}  # of a slider, where its joint has no limit


@dataclass(frozen=True)
class JointControl:
    """It puts one DOF at a position, at rest, whether or not the run plays."""

    option: Option
    joint: int
    dof: int  # within the joint
    selection: Selection

    def span(self, variant: VariantState) -> tuple[float, float]:
        frame, reach = variant.frame, _REACH[self.option.unit]
        index = frame.geometry.joints.qd_start[self.joint] + self.dof
        low, high = frame.joint_limits[index].tolist()
        return (
            low if low > -_NO_LIMIT else min(high, 0.0) - reach,
            high if high < _NO_LIMIT else max(low, 0.0) + reach,
        )

    def value(self, variant: VariantState) -> float:
        frame = variant.frame
        return float(frame.joint_q[frame.geometry.joints.q_start[self.joint] + self.dof])

    def move(self, bench: Workbench, value: float) -> None:
        bench.selection = self.selection
        bench.send(Place(bench.key, self.joint, self.dof, value))


@dataclass(frozen=True)
class ActuatorControl:
    option: Option
    bounds: tuple[float, float]
    start: float
    added: bool  # by the import, to a joint that the file does not drive

    def is_off(self, variant: VariantState) -> bool:
        settings = variant.frame.settings
        return self.added and settings[self.option.name] is None and not settings["hold_pose"]

    def span(self, variant: VariantState) -> tuple[float, float]:
        return self.bounds

    def value(self, variant: VariantState) -> float:
        value = variant.frame.settings[self.option.name]
        return self.start if value is None else cast(float, value)

    def move(self, bench: Workbench, value: float) -> None:
        bench.editor.set_option(self.option.name, value)


SliderControl = JointControl | ActuatorControl


def joint_sliders(frame: Frame, helpers: Collection[int] = ()) -> list[JointControl]:
    joints, bodies = frame.geometry.joints, frame.geometry.bodies
    words = "Drag to pose this joint. It stays there while paused; in play it moves as it will."
    position = Option("", 0.0, words, low=-_NO_LIMIT, high=_NO_LIMIT)
    sliders = []
    for joint, owner in enumerate(joint_owners(frame.geometry, helpers)):
        if joints.kind[joint] not in _SCALAR or joints.closes_loop[joint]:
            continue
        label, count = joints.label[joint], joints.qd_start[joint + 1] - joints.qd_start[joint]
        for dof in range(count):
            name = f"{label}[{dof}]" if count > 1 else label
            unit = "m" if dof < joints.linear_dofs[joint] else "rad"
            selection = Selection(bodies.label[owner], joint=label)
            sliders.append(
                JointControl(replace(position, name=name, unit=unit), joint, dof, selection)
            )
    return sliders


def actuator_sliders(variant: VariantState) -> list[ActuatorControl]:
    actuators = variant.robot.actuators if variant.robot else ()
    return [
        ActuatorControl(variant.options[a.control], a.span, a.start, a.added) for a in actuators
    ]


def type_value(bench: Workbench, slider: SliderControl, text: str) -> None:
    """Move a slider to what the user typed. A refused value gives a notice."""
    bench.dismiss_notices()
    try:
        value = slider.option.parse(text)
    except ValueError as error:
        bench.tell(str(error))
        return
    if value is None:
        bench.editor.set_option(slider.option.name, None)
    else:
        slider.move(bench, cast(float, value))


def load_keyframe(bench: Workbench, name: str) -> None:
    """Start over from a keyframe, with its controls in place of the sliders'."""
    if (variant := bench.variant) is None:
        return
    moved = (o.name for o in variant.options.values() if o.group in (ACTUATORS, POSITIONS))
    bench.editor.edit({KEYFRAME: name, **dict.fromkeys(moved)})
    if variant.frame.settings[KEYFRAME] == name:  # only a change restarts by itself
        bench.reset()
