"""The controls of a robot: switches of the import, its actuators, and its joints' positions."""

import math
from collections.abc import Container, Iterable, Mapping
from dataclasses import dataclass
from functools import partial

from steelviz.sim.settings.overrides import is_edit
from steelviz.sources.robots.actuator import Actuator
from steelviz.sources.robots.floor import needs_floor
from steelviz.sources.robots.groups import ACTUATORS, IMPORT, POSITIONS
from steelviz.sources.robots.imported import Imported
from steelviz.sources.robots.skeleton import Dof
from steelviz_scenes import Values
from steelviz_solver import Effect, Option

NO_KEYFRAME = "none"

_LARGE = 1e12
_switch = partial(Option, group=IMPORT, effect=Effect.RESTART)
_optional = partial(Option, default=None, value_type=float)


@dataclass(frozen=True)
class Switches:
    """The import switches, which together with the file decide a robot's model."""

    free_base: bool
    hold_pose: bool
    keep_meshes: bool
    floor: bool
    convex_parts: bool = False
    self_collision: bool = False
    keyframe: str = NO_KEYFRAME

    @classmethod
    def of(cls, values: Values) -> "Switches":
        return cls(**{name: values[name] for name in cls.__dataclass_fields__ if name in values})


def switches(imported: Imported) -> list[Option]:
    options = [
        _switch("free_base", False, "Let go of a base that is fixed to the world."),
        _switch("hold_pose", False, "Hold the start pose, with a servo wherever there is none."),
        _switch("keep_meshes", False, "Collide with meshes, not their hulls. It is much slower."),
        _switch("convex_parts", False, "Split concave meshes into convex parts, not one hull."),
        _switch("floor", bool(needs_floor(imported.builder)), "Add a floor under the model."),
    ]
    if imported.apart:
        text = "Let the robot's links collide, but for those that a joint connects."
        options.append(_switch("self_collision", False, text))
    if names := tuple(keyframe.name for keyframe in imported.keyframes):
        text = "The keyframe that gives the start state and controls."
        options.append(_switch("keyframe", names[0], text, choices=(*names, NO_KEYFRAME)))
    return options


def actuator_control(name: str, actuator: Actuator, dofs: Mapping[int, Dof]) -> Option:
    moved = [dofs[index] for index in actuator.dofs]
    what, unit = _meaning(actuator, moved)
    low, high = actuator.control_range
    return _optional(
        name,
        help=f"The {what} of {', '.join(dof.name for dof in moved) or actuator.name}.",
        unit=unit,
        low=max(low, -_LARGE),
        high=min(high, _LARGE),
        group=ACTUATORS,
        none_means="no drive, unless the pose is held" if actuator.is_ours else "as at the start",
    )


def _meaning(actuator: Actuator, moved: list[Dof]) -> tuple[str, str]:
    """What a control stands for, and its unit. It has none where a gain or a gear scales it."""
    if to := actuator.table_input:
        return to.meaning, to.unit
    if len(moved) == 1 and actuator.gears == (1.0,):
        if math.isclose(actuator.gain, actuator.kp) and not actuator.integrates:
            return "target position", moved[0].unit
        if math.isclose(actuator.gain, actuator.kp or actuator.kv):
            return "target velocity", f"{moved[0].unit}/s"
        if actuator.gain == 1.0 and not (actuator.is_servo or actuator.integrates):
            return "force", moved[0].force_unit
    return "control", ""


def position_control(name: str, dof: Dof) -> Option:
    return _optional(
        name,
        help=f"A change puts {dof.name} here, at rest. It then moves as it will.",
        unit=dof.unit,
        low=-_LARGE,
        high=_LARGE,
        group=POSITIONS,
        none_means="left alone",
    )


def settable(names: Iterable[str], taken: Container[str]) -> list[str]:
    """Make names unique and valid for `--set`, avoiding those that are `taken`."""
    chosen: dict[str, None] = {}
    for wanted in names:
        stem = wanted.strip()
        name = stem = stem.replace(":", "_") if is_edit(stem) else stem
        count = 1
        while name in chosen or name in taken:
            count += 1
            name = f"{stem}#{count}"
        chosen[name] = None
    return list(chosen)
