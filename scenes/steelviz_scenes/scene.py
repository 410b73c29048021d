"""What a scene is. It describes a model, its variants and a lesson; it has no loop or solver."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import newton

from steelviz_scenes.sensor import Sensor
from steelviz_scenes.stage import Stage, Values, View
from steelviz_solver import Option, Value

Build = Callable[[Values], newton.ModelBuilder]


@dataclass(frozen=True)
class Metric:
    """A number that is sampled once a frame."""

    name: str
    unit: str
    measure: Callable[[View], float]


@dataclass(frozen=True)
class Variant:
    """One run of a scene. What it leaves at None, it takes from the scene."""

    label: str
    settings: Mapping[str, Value] = field(default_factory=dict)  # by the names that --set takes
    build: Build | None = None
    metrics: Sequence[Metric] | None = None
    seconds: float | None = None


@dataclass(frozen=True, kw_only=True)
class Scene:
    id: str
    title: str
    group: str  # one of `groups.ORDER`, or a new one, which is listed after those
    rank: int = 100  # its place in the group, lowest first
    summary: str  # the lesson's opening paragraph
    look_at: Sequence[str]
    try_this: Sequence[str]
    build: Build  # from the values of the controls
    variants: Sequence[Variant]
    metrics: Sequence[Metric]
    seconds: float  # how long a command runs it; the window plays on
    controls: Sequence[Option] = ()  # one that only `build` reads has Effect.RESTART
    settings: Mapping[str, Value] = field(default_factory=dict)  # common to all variants
    fps: int = 30
    observables: Sequence[str] = ()  # the solver's, for `View.observable`
    sensors: Sequence[Sensor] = ()  # each is the signal `sensor:NAME`
    # The least and most that actuators can give, by joint. An effort limit bounds only a drive.
    force_ranges: Mapping[str, tuple[float, float]] = field(default_factory=dict)
    on_frame: Callable[[Stage], None] | None = None  # before each frame is sampled
    on_step: Callable[[Stage], None] | None = None  # before each step
    notes: Sequence[str] = ()  # what a user should know of each of its runs
    files: Sequence[Path] = ()  # it was read from these, and is reloaded when one is saved
    file_model: object = None  # the file as its own compiler read it, for an engine that runs that
    saved_data: Mapping[str, Any] = field(
        default_factory=dict
    )  # plain data for a saved run to keep
