"""A run that plays a recording. It builds no model, and launches no kernel."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NoReturn

from steelviz.formats.replay.steps import ReplaySteps
from steelviz.sim.data.capabilities import Capabilities
from steelviz.sim.data.frame import Frame, Stop
from steelviz.sim.data.geometry import Geometry
from steelviz.sim.data.timeline import Timeline
from steelviz.sim.engines.registry import DEFAULT_ENGINE
from steelviz.sim.errors import InputError
from steelviz.sim.run import Run, Until
from steelviz.sim.settings.options import Settings
from steelviz.sim.stepping.samples import Extremes
from steelviz_scenes import Scene
from steelviz_solver import Option, Value

_CAPABILITIES = Capabilities(
    has_model=False, has_code=False, why_bodies_are_fixed="a replay has no model"
)


@dataclass(frozen=True, kw_only=True)
class ReplayScene(Scene):
    """The scene of a replay. Its `id` is the file's path."""

    variant_steps: tuple[ReplaySteps, ...]  # those that were opened, ghosts included


def refusal(source: str, need: str) -> InputError:
    return InputError(
        f"{source!r} is a replay, with poses and metrics only; {need} needs a scene, "
        "a robot, a script or a saved run"
    )


class ReplayRun(Run):
    """Plays a recording, one frame to a step. Whatever needs a model raises `InputError`."""

    def __init__(self, scene: ReplayScene, replay_steps: ReplaySteps) -> None:
        self.replay_steps = replay_steps
        self.origin = None
        self._scene = scene
        self._frame = replay_steps.first

    @property
    def _cursor(self) -> NoReturn:  # type: ignore[override]
        """Raise `InputError`, for every method of `Run` that is not overridden here."""
        raise refusal(self._scene.id, "this")

    @property
    def initial_settings(self) -> Settings:
        return self.replay_steps.first.settings

    @property
    def capabilities(self) -> Capabilities:
        return _CAPABILITIES

    @property
    def steps_left(self) -> int:
        """Zero, since a replay can take no new steps."""
        return 0

    @property
    def scene(self) -> Scene:
        return self._scene

    @property
    def label(self) -> str:
        return self._frame.label

    @property
    def seconds(self) -> float:
        return self.replay_steps.frame(self.timeline.last).time

    @property
    def engine(self) -> str:
        """The default engine, since the file names none. The next source opens on it."""
        return DEFAULT_ENGINE

    @property
    def options(self) -> Mapping[str, Option]:
        return {}

    @property
    def unavailable(self) -> Mapping[str, str]:
        return {}

    @property
    def notes(self) -> tuple[str, ...]:
        notes = [f"in {self.label!r}, {mark.text}" for mark in self.timeline.marks]
        if not len(self.replay_steps.recording.time):
            notes.append(f"{self.label!r} has no frames")
        if self.overflow:
            notes.append(f"{self.label!r} dropped rows or contacts when it was recorded")
        return tuple(notes)

    @property
    def settings(self) -> Settings:
        return self._frame.settings

    @property
    def geometry(self) -> Geometry:
        return self.replay_steps.geometry

    @property
    def step_count(self) -> int:
        return self._frame.step

    @property
    def time(self) -> float:
        return self._frame.time

    @property
    def dt(self) -> float:
        return 1.0 / self.replay_steps.recording.fps

    @property
    def stopped(self) -> Stop | None:
        return None

    @property
    def overflow(self) -> bool:
        return self._frame.overflow

    @property
    def held(self) -> frozenset[int]:
        return frozenset()

    @property
    def timeline(self) -> Timeline:
        return self._frame.timeline

    def steps_by(self, time: float) -> int:
        """Return the step of the frame that is nearest to a time."""
        steps = round((time - self.replay_steps.first.time) / self.dt)
        return min(max(steps, 0), self.timeline.last)

    def editable(self, kind: str, index: int) -> Mapping[str, Value]:
        return {}

    def advance(
        self, steps: int = 1, trace: bool = False, until: Until | None = None
    ) -> Stop | None:
        """Go on by so many frames, or to the last."""
        if until is not None:
            raise refusal(self._scene.id, "a breakpoint")
        self.seek(min(self.step_count + steps, self.timeline.last))
        return None

    def reset(self) -> None:
        self.seek(0)

    def seek(self, step: int, *, before_rebuild: bool = False) -> None:
        if not 0 <= step <= (last := self.timeline.last):
            raise InputError(f"step {step} is not in the replay, which reaches from 0 to {last}")
        self._frame = self.replay_steps.frame(step)

    def frame(self) -> Frame:
        return self._frame

    def extremes(self) -> Mapping[str, Extremes]:
        """Return each metric's extremes over the frames up to the present one."""
        metrics = self._frame.samples.metrics.items()
        return {name: Extremes.of(series[: self.step_count + 1]) for name, series in metrics}

    def let_go(self) -> None:
        """Do nothing, since no body of a replay can be dragged."""
