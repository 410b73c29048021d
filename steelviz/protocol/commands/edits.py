"""Changes of settings, and drags of bodies and joints."""

from collections.abc import Mapping
from dataclasses import dataclass

from steelviz.protocol.commands.base import Command
from steelviz.render.vectors import Array
from steelviz_solver import Value

Change = tuple[int, str, Value]  # a run's key, a setting's name and its new value


@dataclass(frozen=True)
class Edit(Command[None]):
    """Make all of the changes, or none."""

    what = "Applying the change"
    changes: tuple[Change, ...]


@dataclass(frozen=True)
class UseTrial(Command[None]):
    """Run a variant again as a trial of these settings did. Its past stays as a branch."""

    what = "Running again"
    run: int
    settings: Mapping[str, Value]


@dataclass(frozen=True)
class RepairOverflow(Command[None]):
    """Go back to the first step that overflowed, make room, and take it again."""

    what = "Repairing the overflow"
    run: int


@dataclass(frozen=True)
class Drag(Command[None]):
    """What the mouse does to a run. The kinds below do as `Run`'s methods of their names."""

    what = "Dragging"
    run: int


@dataclass(frozen=True, eq=False)
class Hold(Drag):
    body: int
    pose: Array


@dataclass(frozen=True, eq=False)
class SetDown(Drag):
    """Put a body at a pose at once, with no step."""

    body: int
    pose: Array


@dataclass(frozen=True, eq=False)
class Pull(Drag):
    body: int
    local_point: Array
    target: Array


@dataclass(frozen=True, eq=False)
class Turn(Drag):
    body: int
    quaternion: Array


@dataclass(frozen=True)
class Place(Drag):
    what = "Posing"
    joint: int
    dof: int
    position: float


@dataclass(frozen=True)
class LetGo(Drag):
    """End a pull or a turn."""


@dataclass(frozen=True)
class HandBack(Drag):
    """Give every held body back to the scene."""
