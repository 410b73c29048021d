"""Adding, deleting, copying and moving bodies. `Reverse` undoes and redoes each of them."""

from dataclasses import dataclass
from pathlib import Path

from steelviz.protocol.commands.base import Command
from steelviz.render.vectors import Array


@dataclass(frozen=True, eq=False)
class AddSolid(Command[str]):
    """Add a solid as near to `aim` as it can stand. The answer is its label."""

    what = "Adding a body"
    run: int
    kind: str
    size: float  # m
    aim: Array


@dataclass(frozen=True, eq=False)
class AddRobot(Command[str]):
    """Add a robot on the ground near `aim`. The answer is the label of its base."""

    what = "Adding the robot"
    run: int
    path: Path
    aim: Array


@dataclass(frozen=True)
class DeleteBody(Command[None]):
    what = "Deleting the body"
    run: int
    label: str


@dataclass(frozen=True)
class CopyWorlds(Command[None]):
    what = "Copying the worlds"
    run: int
    worlds: int


@dataclass(frozen=True, eq=False)
class MoveBody(Command[None]):
    """End a drag of one body from `start`. Its copies in other worlds follow."""

    what = "Moving the body"
    run: int
    label: str
    start: Array
    end: Array


@dataclass(frozen=True)
class Reverse(Command[None]):
    """Undo one of the commands above, or redo it if it is undone."""

    what = "Undoing or redoing"
    run: int
    number: int  # that it was sent under
