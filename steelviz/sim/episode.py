"""One model, from its step 0 on. This is the loop that scenes don't have."""

from collections.abc import Callable, Mapping
from types import MappingProxyType

import newton
import numpy as np
import warp as wp

from steelviz.sim.clock import Clock
from steelviz.sim.describe import describe
from steelviz.sim.engine import AWAKE, Engine
from steelviz.sim.errors import InputError, one_line
from steelviz.sim.frame import Stop
from steelviz.sim.geometry import Geometry
from steelviz.sim.hand import Hand
from steelviz.sim.recorder import Extremes, Recorder
from steelviz.sim.settings import Settings
from steelviz.sim.stage import RunStage
from steelviz.sim.store import Store
from steelviz_scenes.scene import Scene, Variant
from steelviz_scenes.stage import Stage, Values
from steelviz_solver import RowKind, SolverSteel


class _SceneError(Exception):
    """A scene's controller or metric has raised."""


class Episode:
    """Step n is: `on_frame` and a sample if a frame falls there, `on_step`, collide, solve.

    The first two run as soon as step n - 1 is done, so that a run's last frame is sampled too.
    """

    def __init__(
        self,
        scene: Scene,
        variant: Variant,
        settings: Settings,
        device: wp.Device,
        before: "Episode | None" = None,
    ) -> None:
        self._scene = scene
        self._metrics = scene.metrics if variant.metrics is None else variant.metrics
        self._built_from = _controls(scene, settings)
        self.store = Store(_build(scene, variant, self._built_from, device))
        # The same model keeps its geometry, and so whatever was made from that for drawing.
        self.geometry: Geometry = (
            before.geometry
            if before is not None and before._built_from == self._built_from
            else describe(self.store)
        )
        self.engine = Engine(self.store, settings, scene.observables)
        self.clock = Clock(_dt(settings), scene.fps)
        self.hand = Hand(self.store, self.geometry)
        self.recorder = Recorder(self.geometry, scene.fps, self._metrics)
        self.stopped: Stop | None = None
        self._stage = RunStage(self.store, self.engine, self.geometry, self.clock, self._built_from)
        self._sampled_step = 0
        self._busy = 0.0  # s of the clock that the steps since that one took
        self._guarded(self._arrive)

    def change(self, settings: Settings) -> None:
        self.engine.change(settings)
        self.clock.dt = _dt(settings)
        self._stage.values = _controls(self._scene, settings)

    def step(self, trace: bool) -> None:
        self._guarded(lambda: self._step(trace))

    def extremes(self) -> Mapping[str, Extremes]:
        """Of the samples, and of the present state where that lies between two frames."""
        extremes = dict(self.recorder.extremes)

        def include_the_present() -> None:
            for name, value in self._measure().items():
                extremes[name] = extremes[name].including(value)

        if self.stopped is None and self.clock.step != self._sampled_step:
            self._guarded(include_the_present)
        return extremes

    def _guarded(self, work: Callable[[], None]) -> None:
        try:
            work()
        except _SceneError as error:
            self.stopped = Stop(self.clock.step, str(error))

    def _step(self, trace: bool) -> None:
        self._control("on_step", self._scene.on_step)
        self.hand.begin_step(self.clock.dt)
        self.engine.step(self.clock.dt, trace)
        self.hand.end_step()
        self._busy += self.engine.step_time
        self.clock.step += 1
        self._arrive()

    def _arrive(self) -> None:
        self.stopped = self._non_finite(max(self.clock.step - 1, 0))
        while self.stopped is None and self.clock.frame_is_due:
            self.clock.frame += 1
            self._control("on_frame", self._scene.on_frame)
            self.stopped = self._non_finite(self.clock.step)
            if self.stopped is None:
                self._sample()

    def _control(self, name: str, controller: Callable[[Stage], None] | None) -> None:
        if controller is None:
            return
        try:
            controller(self._stage)
        except Exception as error:
            raise _SceneError(f"the scene's {name} failed: {one_line(error)}") from error
        self.hand.reclaim()

    def _non_finite(self, step: int) -> Stop | None:
        for name, what in (("body_qd", "velocity"), ("body_q", "pose")):
            finite = np.isfinite(self.store.read(name))
            if not finite.all():
                body = int(np.argmin(finite.all(axis=1)))
                label = self.geometry.bodies.label[body]
                return Stop(step, f"the {what} of body {label!r} is not finite", body)
        return None

    def _measure(self) -> dict[str, float]:
        values = {}
        for metric in self._metrics:
            try:
                values[metric.name] = float(metric.measure(self._stage))
            except Exception as error:
                raise _SceneError(
                    f"the metric {metric.name!r} failed: {one_line(error)}"
                ) from error
        return values

    def _sample(self) -> None:
        rows, steps = self.engine.report().rows, self.clock.step - self._sampled_step
        self.recorder.add(
            self._measure(),
            time=self.clock.time,
            poses=self.store.read("body_q"),
            joint_q=self.store.read("joint_q"),
            joint_qd=self.store.read("joint_qd"),
            awake=self.engine.observable(AWAKE) if self.clock.step else True,
            residual=rows.residual.max(initial=0.0),
            penetration=(-rows.error[rows.kind == RowKind.CONTACT]).max(initial=0.0),
            energy=self._stage.energy(),
            step_time=self._busy / steps if steps else self.engine.step_time,
        )
        self._sampled_step, self._busy = self.clock.step, 0.0


def _build(scene: Scene, variant: Variant, values: Values, device: wp.Device) -> newton.Model:
    try:
        builder = (variant.build or scene.build)(values)
        SolverSteel.register_custom_attributes(builder)
        return builder.finalize(device=device)
    except Exception as error:
        raise InputError(f"the scene {scene.id!r} failed to build: {one_line(error)}") from error


def _controls(scene: Scene, settings: Settings) -> Values:
    return MappingProxyType({control.name: settings[control.name] for control in scene.controls})


def _dt(settings: Settings) -> float:
    dt = settings["dt"]
    assert isinstance(dt, float)
    return dt
