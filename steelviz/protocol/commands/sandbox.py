"""Adding, changing, joining and deleting bodies. `Reverse` undoes and redoes each of them."""

from dataclasses import dataclass
from pathlib import Path

from steelviz.protocol.commands.base import Command, Question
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


@dataclass(frozen=True, eq=False)
class AddMesh(Command[str]):
    """Add a mesh as near to `aim` as it can stand. The answer is its label."""

    what = "Adding the mesh"
    run: int
    path: Path
    aim: Array


@dataclass(frozen=True)
class DuplicateBody(Command[str]):
    """Add a body like this one beside it. The answer is its label."""

    what = "Duplicating the body"
    run: int
    label: str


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


@dataclass(frozen=True, eq=False)
class PutBody(Command[None]):
    """Give a body a typed pose. A turn alone lifts it as far as it would go into the ground."""

    what = "Moving the body"
    run: int
    label: str
    numbers: Array  # x, y and z in m, and its turns about those in degrees; NaN for what stays


@dataclass(frozen=True)
class LowerBody(Command[None]):
    """Set a body's tree down on what is below it."""

    what = "Moving the body"
    run: int
    label: str


@dataclass(frozen=True, eq=False)
class ResizeBody(Command[None]):
    """Resize a solid. One that hangs on no other keeps the height of its lowest point."""

    what = "Resizing the body"
    run: int
    label: str
    size: Array  # m; NaN for a length that stays


@dataclass(frozen=True, eq=False)
class JoinBodies(Command[str]):
    """Make a joint, as `Sandbox.join` does. The answer is its label."""

    what = "Joining the bodies"
    run: int
    kind: str
    body: str
    to: str
    at: Array
    axis: Array


@dataclass(frozen=True, eq=False)
class ChangeJoint(Command[str]):
    """Change a joint, as `Sandbox.change_joint` does. The answer is its label."""

    what = "Changing the joint"
    run: int
    label: str
    kind: str | None = None
    to: str | None = None
    at: Array | None = None  # NaN for a coordinate that stays
    axis: Array | None = None
    closes_loop: bool | None = None


@dataclass(frozen=True)
class RemoveJoint(Command[None]):
    what = "Removing the joint"
    run: int
    label: str


@dataclass(frozen=True)
class SandboxJoint:
    """A joint that was made in the sandbox, in the terms of `Sandbox.join`."""

    label: str
    kind: str
    body: str
    to: str
    at: tuple[float, ...]
    axis: tuple[float, ...]
    closes_loop: bool


@dataclass(frozen=True)
class ReadJoints(Question[list[SandboxJoint]]):
    what = "Reading the joints"
    run: int


@dataclass(frozen=True)
class Reverse(Command[None]):
    """Undo one of the commands above, or redo it if it is undone."""

    what = "Undoing or redoing"
    run: int
    number: int  # that it was sent under
