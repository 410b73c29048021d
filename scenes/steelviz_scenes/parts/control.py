"""Pieces of controllers."""

from typing import Any

import newton

from steelviz_scenes.stage import Joint, Stage, View


def dof(view: View, joint: Joint) -> int:
    """The joint's place in the arrays of velocities, forces and gains."""
    return int(view.read("joint_qd_start")[view.joint(joint)])


def coordinate(view: View, joint: Joint) -> int:
    """The joint's place in the arrays of positions and position targets."""
    return int(view.read("joint_q_start")[view.joint(joint)])


def changed(stage: Stage, **values: float) -> bool:
    """Whether any of these differs from the last call's; true at the first call.

    A controller edits the model only then, since a notification costs time and a warm start.
    """
    differs = any(stage.memory.get(name) != value for name, value in values.items())
    stage.memory.update(values)
    return differs


def follow(
    stage: Stage, control: str, array: str, index: Any, notify: newton.ModelFlags | None = None
) -> None:
    """Copy a control into part of one of the model's arrays, whenever the control changes."""
    value = stage.values[control]
    if changed(stage, **{control: value}):
        stage.edit(array, index, value, notify)


def integrate(stage: Stage, name: str, change: float) -> float:
    """Add to a remembered sum. A phase that is kept so does not jump when its rate changes."""
    stage.memory[name] = stage.memory.get(name, 0.0) + change
    return stage.memory[name]


def reached(view: View, seconds: float | None) -> bool:
    """Whether the step nearest to that time has come. None never does."""
    return seconds is not None and view.time >= seconds - view.dt / 2
