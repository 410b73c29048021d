"""Opening sources, laying replays over them, and the autosave."""

from dataclasses import dataclass
from pathlib import Path

from steelviz.protocol.commands.base import Command, Question
from steelviz.protocol.sources import Offer, Request


@dataclass(frozen=True)
class CheckSource(Question[str]):
    """The answer says what is wrong with the request on sight, and is empty if nothing is."""

    what = "Opening"
    needs_source = False
    request: Request


@dataclass(frozen=True)
class Open(Command[None]):
    """What is open stays open unless the new source loads."""

    what = "Opening"
    needs_source = False
    request: Request
    again: bool = False  # it is the source that is open, which keeps its view and stays paused


@dataclass(frozen=True)
class LayOver(Command[None]):
    """Lay a replay over the runs that it matches, or else over this one."""

    what = "Reading the replay"
    run: int
    path: Path


@dataclass(frozen=True)
class TakeOff(Command[None]):
    """Take one of the replays off, or all."""

    key: int | None


@dataclass(frozen=True)
class StartAutosave(Question[None]):
    """Keep what is open on the disk from now on, and offer what other processes left there."""

    what = "Looking for runs to recover"
    needs_source = False
    root: Path | None  # None for the user's own folder


@dataclass(frozen=True)
class DiscardOffer(Command[None]):
    needs_source = False
    offer: Offer
