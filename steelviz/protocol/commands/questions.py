"""What the panels read of a run beyond its frames."""

from collections.abc import Mapping
from dataclasses import dataclass

from steelviz.analysis.outcomes import Snippet
from steelviz.protocol.answers import Explanation
from steelviz.protocol.commands.base import Command, Question
from steelviz.protocol.commands.edits import Change
from steelviz.protocol.inspection import Inspection, Subject
from steelviz.sim.data.row_keys import RowSeries
from steelviz.sim.data.spread import Spread
from steelviz.sim.data.step_times import Profile
from steelviz_solver import Value


@dataclass(frozen=True)
class Wait(Command[None]):
    """Do nothing. When it is answered, the window's state shows all that was sent before it."""

    what = "Waiting"


@dataclass(frozen=True)
class ExplainRow(Question[Explanation | None]):
    """The answer is None if the step that is shown lacks the row."""

    what = "Reading the row"
    run: int
    row: int  # its key


@dataclass(frozen=True)
class FollowRow(Question[RowSeries]):
    what = "Following the row"
    run: int
    row: int  # its key


@dataclass(frozen=True)
class Inspect(Question[Inspection]):
    what = "Reading the model"
    run: int
    subject: Subject
    every_world: bool  # its edits name the part in all copies of the scene


@dataclass(frozen=True)
class ReadSpread(Question[Spread]):
    what = "Reading the worlds"
    run: int
    quantity: str


@dataclass(frozen=True)
class TimeSteps(Question[Mapping[int, Profile]]):
    """Time only this run from now on, or none. The answer has the times so far, by key."""

    what = "Timing"
    run: int | None


@dataclass(frozen=True)
class WriteSnippet(Command[Snippet]):
    what = "Writing the code"
    run: int


@dataclass(frozen=True)
class ReadPreset(Command[Mapping[str, Value]]):
    """The answer has those of the run's settings that a preset holds."""

    what = "Reading the options"
    run: int


@dataclass(frozen=True)
class ReadPresetChanges(Command[list[Change]]):
    """The answer has the changes that would give these runs a preset."""

    what = "Reading the options"
    runs: tuple[int, ...]
    preset: Mapping[str, Value]
    origin: str  # names the preset in a refusal
