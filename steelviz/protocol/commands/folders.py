"""Looking through the folders of the simulation's machine, from a window on another."""

from dataclasses import dataclass

from steelviz.protocol.commands.base import Command


@dataclass(frozen=True)
class Listing:
    folder: str  # absolute
    folders: tuple[str, ...] = ()
    files: tuple[str, ...] = ()
    file: str = ""  # the whole path, if that of a file was asked for
    fault: str = ""  # why there is no such listing


@dataclass(frozen=True)
class ListFolder(Command[Listing]):
    what = "Listing the folder"
    needs_source = False
    path: str  # it may begin with ~
    within: str  # the folder that it is relative to
