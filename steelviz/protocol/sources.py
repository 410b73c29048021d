"""Descriptions of what is open, or could be."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from steelviz.sources.robots.report import Note
from steelviz_solver import Value

EMPTY_WORLD = "empty"  # the source that has only the ground


@dataclass(frozen=True)
class SceneInfo:
    """A scene without its code."""

    id: str
    title: str
    group: str
    summary: str = ""
    labels: tuple[str, ...] = ()  # of its variants
    look_at: tuple[str, ...] = ()
    try_this: tuple[str, ...] = ()
    seconds: float = 0.0
    settings: Mapping[str, Value] = field(default_factory=dict)
    is_robot: bool = False
    can_reload: bool = False  # it was read from files that can be read again
    arguments: Mapping[str, str] = field(default_factory=dict)  # all of a xacro's, with values


@dataclass(frozen=True)
class ActuatorInfo:
    control: str  # the name of its setting
    span: tuple[float, float]
    start: float
    added: bool  # by the import, to a joint that the file does not drive


@dataclass(frozen=True, eq=False)
class RobotInfo:
    """What a robot's file adds to one run's geometry."""

    notes: tuple[Note, ...]  # the import report
    actuators: tuple[ActuatorInfo, ...]
    helpers: frozenset[int]  # the bodies that the file does not have


@dataclass(frozen=True)
class Offer:
    """An autosave that a process left behind."""

    folder: Path
    title: str
    source: str
    labels: tuple[str, ...]
    seconds: float  # simulated
    saved_at: float  # s since 1970


@dataclass(frozen=True, eq=False)
class Request:
    """What to open, as the command line gives it."""

    source: str
    variants: Sequence[int] | None = None
    settings: Mapping[str, str] = field(default_factory=dict)
    device: str | None = None
    engine: str | None = None
    is_reload: bool = False  # the open source is read again, and takes over the user's work
    saved: frozenset[int] = frozenset()  # on a reload, the revisions that are in a file
    recovered: Offer | None = None  # opened in place of the source, which is then its title
    arguments: Sequence[str] = ()  # a script's own, or a xacro's
    controller: str | None = None  # the path of one to put into the loop
