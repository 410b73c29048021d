"""Showing, comparing and opening the worlds of a run."""

from collections.abc import Mapping
from dataclasses import dataclass

from steelviz.protocol.commands.base import Command, Question
from steelviz.render.camera import Camera
from steelviz.sim.data.world_table import WorldDifferences, WorldMap, WorldTable


@dataclass(frozen=True)
class ChooseWorld(Question[None]):
    """Send only this world from now on, or with None those that are in view."""

    what = "Showing the world"
    world: int | None


@dataclass(frozen=True)
class LookAtWorlds(Question[None]):
    """Tell where the viewport looks, which decides the worlds that are sent."""

    what = "Showing the worlds"
    camera: Camera
    aspect: float
    first: int | None  # a world that is sent with its rows, in view or not


@dataclass(frozen=True, eq=False)
class WorldNews:
    table: WorldTable
    map: WorldMap
    refusals: Mapping[str, str]  # by signal, why it is no column
    steps_left: int  # of the past, that are still to be worked out
    seconds: float  # that the answer took


@dataclass(frozen=True)
class ReadWorlds(Question[WorldNews]):
    """The table has a column for each of the signals, and for each log with a value by world."""

    what = "Measuring the worlds"
    run: int
    signals: tuple[str, ...]
    at_step: bool  # or else over the whole run
    mapped: str  # the column that the map shows
    lowest: bool  # in the map, the worst value is the lowest


@dataclass(frozen=True)
class ReadDifferences(Question[WorldDifferences]):
    what = "Comparing the worlds"
    run: int
    world: int


@dataclass(frozen=True)
class OpenWorld(Command[None]):
    """Set what is open aside, and open one of its worlds as a run of its own."""

    what = "Opening the world"
    run: int
    world: int


@dataclass(frozen=True)
class LeaveWorld(Command[None]):
    """Close the world that was opened, and go back to what was set aside."""

    what = "Going back to all worlds"
