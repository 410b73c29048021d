"""What the worker tells the window. None of it changes once it is published."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import Enum, auto
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from steelviz.analysis.rows import row_keys
from steelviz.sim.frame import Frame
from steelviz_scenes import Scene
from steelviz_solver import Option, Value


@dataclass(frozen=True, eq=False)
class VariantState:
    """One run at one moment."""

    frame: Frame
    options: Mapping[str, Option]
    authored: Mapping[str, Value]  # the settings that the variant's label describes
    held: frozenset[int]  # the kinematic bodies that the user has taken from the scene
    key: int = 0  # tells it from other runs, as indices shift
    engine: str = "steelviz"
    unavailable: Mapping[str, str] = field(default_factory=dict)  # why an option cannot be set
    notes: tuple[str, ...] = ()
    parent: int | None = None  # the variant that it was forked from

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
        settings = self.frame.settings
        return {name: value for name, value in settings.items() if value != self.authored[name]}

    @property
    def edit_summary(self) -> str:
        return ", ".join(f"{name}={show_value(value)}" for name, value in self.edits.items())

    @property
    def title(self) -> str:
        """What has been changed comes first, since the label may no longer be true."""
        label = self.frame.label
        return f"{self.edit_summary} (edited from: {label})" if self.edits else label


@dataclass(frozen=True, eq=False)
class Snapshot:
    scene: Scene | None = None
    opening: int = 0  # counts the sources opened, so it tells a new one from the same one
    reopened: bool = False  # the last opening was of the source that was open
    lineup: int = 0  # changes whenever a run comes or goes
    variants: tuple[VariantState, ...] = ()
    playing: bool = False
    speed: float = 1.0  # the real-time factor asked for
    real_time_factor: float | None = None  # as measured, while playing
    handled: int = 0  # the commands carried out so far


@dataclass(frozen=True)
class Activity:
    """What the worker is busy with."""

    what: str
    since: float  # s, on the monotonic clock
    done: int = 0
    total: int = 0  # zero where the length is unknown


class Severity(Enum):
    INFO = auto()
    ERROR = auto()


@dataclass(frozen=True, eq=False)
class Notice:
    """One message for the user."""

    text: str
    severity: Severity = Severity.ERROR


def show_value(value: Value) -> str:
    """A setting as `--set` takes it."""
    if isinstance(value, bool):
        return str(value).lower()
    return f"{value:.6g}" if isinstance(value, float) else str(value)
