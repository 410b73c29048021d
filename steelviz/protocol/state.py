"""What the simulation tells the window of its runs. None of it changes once it is published."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from steelviz.analysis.outcomes import Hit, Parting
from steelviz.formats.replay.ghost import Ghost
from steelviz.protocol.sources import RobotInfo, SceneInfo
from steelviz.render.vectors import Array
from steelviz.sim.data.capabilities import Capabilities
from steelviz.sim.data.frame import Frame
from steelviz.sim.data.row_keys import row_keys
from steelviz.sim.data.time_range import StepClock, TimeRange
from steelviz.sim.engines.registry import DEFAULT_ENGINE, ENGINES
from steelviz.sim.settings.overrides import parts
from steelviz_solver import Option, Value

SPEEDS = (0.01, 0.02, 0.05, 0.1, 0.25, 0.5, 1.0, 2.0, 4.0)
KEPT_RELOADS = 3  # the runs from before so many reloads stay as ghosts

_MOST_NAMED = 4  # edits, in a variant's title


@dataclass(frozen=True)
class ForkState:
    parent: int  # the variant that it left
    step: int  # the first that it took in its own way
    parent_engine: str
    parting: Parting | None
    compared: int  # the steps before this one have been searched for the parting
    comparing: bool  # whether there are more to search


@dataclass(frozen=True, eq=False)
class VariantState:
    """One run at one moment."""

    frame: Frame
    options: Mapping[str, Option]
    authored: Mapping[str, Value]  # the settings that its label describes; a fork's parent's
    held: frozenset[int]  # the kinematic bodies that the user has taken from the scene
    key: int = 0  # tells it from other runs, as indices shift
    engine: str = DEFAULT_ENGINE
    unavailable: Mapping[str, str] = field(default_factory=dict)  # why an option cannot be set
    notes: tuple[str, ...] = ()
    controller_notes: tuple[str, ...] = ()  # those of them that say how its controller fits
    reach: int = 0  # the furthest step count to seek; a fork's is its parent's end
    fork: ForkState | None = None
    revision: int = 0  # names the newest sandbox work in it; 0 if it has none
    before_reload: int = 0  # which reload replaced it, counted from 1; 0 if it is still live
    earlier_label: str = ""  # what it is called since then
    robot: RobotInfo | None = None
    capabilities: Capabilities = field(default_factory=Capabilities)
    targets: Mapping[int, Array] = field(default_factory=dict)  # the poses that held bodies go to

    @property
    def clock(self) -> StepClock:
        ends, dt = self.frame.timeline.time, self.frame.settings.get("dt")
        if not isinstance(dt, float):  # a replay has no settings
            dt = float(ends[-1]) / len(ends) if len(ends) else 1.0
        return StepClock(ends, dt)

    @property
    def parent(self) -> int | None:
        return self.fork.parent if self.fork else None

    @cached_property
    def row_keys(self) -> NDArray[np.int64]:
        """The identities of the solved rows, then of the dropped ones.

        The latter are made negative, or a body pair's first dropped row and its first solved row
        would share one.
        """
        report = self.frame.report
        return np.concatenate([row_keys(report.rows), ~row_keys(report.dropped)])

    @cached_property
    def edits(self) -> Mapping[str, Value]:
        """A model edit that has been taken back has the value None."""
        now = dict.fromkeys(self.authored) | dict(self.frame.settings)
        return {name: value for name, value in now.items() if value != self.authored.get(name)}

    @property
    def edit_summary(self) -> str:
        """In a sandbox there are many, which Options lists."""
        texts = [
            f"{parts(name)[1]} moved"
            if name.startswith("body:") and name.endswith(":pose")
            else f"{name}={show_value(value)}"
            for name, value in self.edits.items()
        ]
        if len(texts) > _MOST_NAMED:
            texts[_MOST_NAMED - 1 :] = [f"and {len(texts) - _MOST_NAMED + 1} more"]
        return ", ".join(texts)

    @property
    def label(self) -> str:
        if self.before_reload:
            return self.earlier_label
        if self.fork is None:
            return self.frame.label
        elsewhere = self.engine != self.fork.parent_engine
        return f"fork at step {self.fork.step:,}" + elsewhere * f", on {ENGINES[self.engine].title}"

    @property
    def title(self) -> str:
        """What has been changed comes first, since the label may no longer be true."""
        origin = self.label if self.fork else f"edited from: {self.label}"
        return f"{self.edit_summary} ({origin})" if self.edits else self.label


@dataclass(frozen=True, eq=False)
class SessionState:
    scene: SceneInfo | None = None
    opening: int = 0  # the number of the command that opened the source
    reopened: bool = False  # the last opening was of the source that was open
    successors: Mapping[int, int] = field(default_factory=dict)  # keys, across the last reload
    first_points: Array = field(default_factory=lambda: np.empty((0, 3)))  # for the first view
    lineup: int = 0  # changes whenever a run comes or goes
    variants: tuple[VariantState, ...] = ()
    ghosts: tuple[Ghost, ...] = ()  # the replays that lie over them, in the variants' order
    playing: bool = False
    loop: TimeRange | None = None  # the range that play repeats
    lags: bool = False  # play is behind the clock
    speed: float = 1.0  # the real-time factor asked for
    real_time_factor: float | None = None  # as measured, while playing
    hit: tuple[int, Hit] | None = None  # the last breakpoint that fired, and in which variant
    hits: int = 0  # counts the breakpoints that have fired
    opened_world: int | None = None  # the world that is open alone, while its run is set aside
    set_aside: Mapping[int, int] = field(default_factory=dict)  # those runs' revisions, by key
    handled: int = 0  # the number of the last command that was carried out

    def index_of(self, key: int | None) -> int | None:
        """Find a run among the variants, unless it has been closed."""
        return next((i for i, variant in enumerate(self.variants) if variant.key == key), None)

    @property
    def capabilities(self) -> Capabilities:
        return self.variants[0].capabilities if self.variants else Capabilities()

    @property
    def is_replay(self) -> bool:
        """Then there are poses and metrics, and no model, rows or options."""
        return not self.capabilities.has_model


@dataclass(frozen=True)
class Activity:
    """What the worker is busy with."""

    what: str
    since: float  # s, on the monotonic clock
    done: int = 0
    total: int = 0  # zero where the length is unknown


class NoticeLevel(Enum):
    INFO = auto()
    ERROR = auto()


@dataclass(frozen=True, eq=False)
class Notice:
    """One message for the user."""

    text: str
    severity: NoticeLevel = NoticeLevel.ERROR


def compared_with(variants: Sequence[VariantState], focus: int) -> list[int]:
    """The focused variant's family, eldest first, if it has forks or is one; else all variants."""

    def eldest(index: int) -> int:
        # A closure that called itself would be a cycle, and keep these frames and their samples.
        while (parent := variants[index].parent) is not None:
            index = parent
        return index

    everyone = list(range(len(variants)))
    family = [index for index in everyone if eldest(index) == eldest(focus)]
    return family if len(family) > 1 else everyone


def descendants(variants: Sequence[VariantState], index: int) -> list[int]:
    """Return a variant with its forks, theirs, and so on. A fork comes after its parent."""
    found = [index]
    for other, variant in enumerate(variants):
        if variant.parent in found:
            found.append(other)
    return found


def show_value(value: Value) -> str:
    """A setting as `--set` takes it."""
    if isinstance(value, bool):
        return str(value).lower()
    return f"{value:.6g}" if isinstance(value, float) else str(value)
