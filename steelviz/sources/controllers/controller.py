"""The common form into which every kind of controller file is read."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from steelviz.sources.controllers.handle import RobotHandle
from steelviz.sources.controllers.joints import JointTable
from steelviz.sources.robots.imported import Imported
from steelviz_solver import Option

Memory = dict[str, Any]


@dataclass(frozen=True)
class Controller:
    """A user's controller, as read from its file.

    A run and its forks share one, so it must keep all its state in the `Memory` that it gets.
    """

    path: Path
    control: Callable[[RobotHandle, Memory], object]
    period: float | str = 0.0  # s between calls, or the control that holds it; 0 is every step
    controls: Sequence[Option] = ()
    files: Sequence[Path] = ()  # all that was read for it
    seconds: float = 0.0  # how long a command runs it at least
    # Changes a robot as it is imported, as a policy does with its servos and its start pose.
    refit: Callable[[Imported], None] = lambda _: None
    # Raises `InputError` if it does not fit these joints. It returns what a user should know.
    check: Callable[[JointTable], Sequence[str]] = lambda _: ()
