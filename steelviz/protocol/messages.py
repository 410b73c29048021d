"""The messages that cross between the window and the simulation, and the types in them."""

import pkgutil
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from steelviz.formats.replay.ghost import Ghost
from steelviz.formats.replay.recording import Recording, ReplayFrame
from steelviz.formats.replay.steps import ReplaySteps
from steelviz.protocol import commands
from steelviz.protocol.codec import TypeTable
from steelviz.protocol.commands.base import Command
from steelviz.protocol.sources import Offer, SceneInfo
from steelviz.protocol.state import Activity, NoticeLevel, SessionState
from steelviz.sim.data.frame import Frame
from steelviz.sim.data.geometry import Geometry, Mesh
from steelviz.sim.data.materials import Material, Texture
from steelviz.sim.settings.notations import DrawOption, PoseOption

HEARTBEAT = 2.0  # s between two of a remote window's `Alive`
LONGEST_SILENCE = 30.0  # s, after which either end takes a link to another machine for lost
WINDOWS_FOLDER = Path("/the window's machine")  # a remote window's own folders are not told

# From the window


@dataclass(frozen=True)
class Remote:
    """The first message of a window on another machine. `WorkingFolder` answers it."""

    folder: str | None  # to work in


@dataclass(frozen=True)
class Alive:
    """A remote window is still there. The simulation sends it back."""


@dataclass(frozen=True)
class PieceTaken:
    number: int  # of the export, which may send another `Piece`


@dataclass(frozen=True)
class Order:
    """A command. Exactly one `Done` with its number comes back."""

    number: int
    opening: int  # of the source that the window showed
    command: Command[Any]


@dataclass(frozen=True)
class Cancel:
    number: int | None  # None for whatever keeps the simulation busy


@dataclass(frozen=True)
class Acknowledge:
    """The window has taken an `Update`, so another may be sent."""


@dataclass(frozen=True)
class Quit:
    """The window closes in good order, so the autosave is no longer wanted."""


# From the simulation


@dataclass(frozen=True)
class Hello:
    gallery: tuple[SceneInfo, ...]


@dataclass(frozen=True)
class WorkingFolder:
    """Where the simulation works, on its own machine."""

    folder: str
    home: str
    fault: str = ""  # why the folder that was asked for cannot be entered


@dataclass(frozen=True, eq=False)
class Piece:
    """Some bytes of an export for a remote window, or the frames of one picture for it to draw."""

    number: int
    content: NDArray[np.uint8] | tuple[Frame, ...]


@dataclass(frozen=True)
class Done:
    number: int
    succeeded: bool  # False if it was dropped, cancelled or refused
    answer: object = None
    failure: str = ""  # one line for the user, from a check, a sweep or an export


@dataclass(frozen=True)
class Interim:
    """A first answer, while the work goes on."""

    number: int
    answer: object


@dataclass(frozen=True)
class Told:
    text: str
    severity: NoticeLevel = NoticeLevel.ERROR


@dataclass(frozen=True)
class Status:
    """What takes long. It comes several times in a second, for as long as something does."""

    now: float  # s, on the clock that the activities began by
    activity: Activity | None  # what keeps commands waiting
    tasks: Mapping[int, Activity]  # checks, sweeps and exports, by their numbers


@dataclass(frozen=True)
class Offers:
    offers: tuple[Offer, ...]


@dataclass(frozen=True)
class SourceChanged:
    """A file of the source that was last asked for has been saved."""

    files: tuple[Path, ...]


@dataclass(frozen=True)
class Update:
    """The newest state, with the events that led to it. It goes as changes from the one before."""

    state: SessionState
    events: tuple[Done | Told, ...]


def all_commands() -> Iterator[type[Command[Any]]]:
    for module in pkgutil.iter_modules(commands.__path__):
        for kind in vars(import_module(f"{commands.__name__}.{module.name}")).values():
            if isinstance(kind, type) and issubclass(kind, Command):
                yield kind


TYPES = TypeTable(
    [
        *(Order, Cancel, Acknowledge, Quit, *all_commands()),
        *(Hello, Done, Interim, Told, Status, Offers, SourceChanged, Update),
        *(Remote, WorkingFolder, Alive, Piece, PieceTaken),
        *(ReplayFrame, PoseOption, DrawOption),  # subclasses, which no annotation names
    ],
    shared=[Geometry, Mesh, Material, Texture, Recording, ReplaySteps, Ghost],
)
