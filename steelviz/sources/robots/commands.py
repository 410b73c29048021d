"""What a user's controller asks of a model's actuators and joints."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, cast

from steelviz_scenes import Stage

_KEY = "commands"


@dataclass(frozen=True)
class Commands:
    controls: Mapping[int, float] = field(default_factory=dict)  # by the actuator's index
    targets: Mapping[int, float] = field(default_factory=dict)  # by coordinate, with no servo
    forces: Mapping[int, float] = field(default_factory=dict)  # by DOF


_NONE = Commands()


def commands_of(stage: Stage) -> Commands:
    return cast(Commands, stage.memory.get(_KEY, _NONE))


def keep_commands(stage: Stage, commands: Commands) -> None:
    """Store the commands in the stage's memory, so each world and each past step has its own."""
    cast(dict[str, Any], stage.memory)[_KEY] = commands
