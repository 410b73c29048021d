"""A run as its scene sees it: the `Stage` that controllers and metrics are handed."""

from collections.abc import Mapping, Sequence
from typing import Any

import newton
import numpy as np
from numpy.typing import ArrayLike, NDArray

from steelviz.sim.data.clock import StepClock
from steelviz.sim.data.geometry import Geometry
from steelviz.sim.data.transforms import rotate
from steelviz.sim.engines.engine import Engine
from steelviz.sim.state import placement
from steelviz.sim.state.energy import EnergyMeter
from steelviz.sim.state.host_mirror import HostMirror
from steelviz.sim.state.placement import Vector
from steelviz.sim.stepping.stage_signals import StageSignals
from steelviz_scenes.stage import Body, Joint, Values
from steelviz_solver import StepReport
from steelviz_solver.option import suggest
from steelviz_solver.tendons.meter import meter_of

_ORIGIN = (0.0, 0.0, 0.0)


class RunStage:
    """Implements `steelviz_scenes.Stage`, which documents the methods."""

    def __init__(
        self,
        mirror: HostMirror,
        engine: Engine,
        geometry: Geometry,
        clock: StepClock,
        values: Values,
        signals: StageSignals,
    ) -> None:
        self.values, self.signals = values, signals
        self.memory: dict[str, float] = {}
        self._mirror, self._engine, self.geometry, self._clock = mirror, engine, geometry, clock
        self._energy = EnergyMeter(mirror, geometry)
        self._bodies = {label: i for i, label in enumerate(geometry.bodies.label)}
        self._joints = {label: i for i, label in enumerate(geometry.joints.label)}

    @property
    def step(self) -> int:
        return self._clock.step

    @property
    def frame(self) -> int:
        return self._clock.frame

    @property
    def time(self) -> float:
        return self._clock.time

    @property
    def dt(self) -> float:
        return self._clock.dt

    def body(self, body: Body) -> int:
        return _index("body", self._bodies, body)

    def joint(self, joint: Joint) -> int:
        return _index("joint", self._joints, joint)

    def read(self, name: str) -> NDArray[Any]:
        return self._mirror.read(name).copy()

    def position(self, body: Body, local: ArrayLike = _ORIGIN) -> Vector:
        origin: Vector = self._mirror.read("body_q")[self.body(body), :3].astype(np.float64)
        return origin if local is _ORIGIN else origin + self.direction(body, local)

    def direction(self, body: Body, local: ArrayLike) -> Vector:
        turn = self._mirror.read("body_q")[self.body(body), 3:].astype(np.float64)
        return rotate(turn / np.sqrt(turn @ turn), np.asarray(local, dtype=np.float64))

    def velocity(self, body: Body) -> Vector:
        return self._mirror.read("body_qd")[self.body(body), :3].astype(np.float64)

    def angular_velocity(self, body: Body) -> Vector:
        return self._mirror.read("body_qd")[self.body(body), 3:].astype(np.float64)

    def speed(self, body: Body) -> float:
        return float(np.linalg.norm(self.velocity(body)))

    def joint_position(self, joint: Joint) -> float:
        return float(self._mirror.read("joint_q")[self.geometry.joints.q_start[self.joint(joint)]])

    def joint_velocity(self, joint: Joint) -> float:
        dof = self.geometry.joints.qd_start[self.joint(joint)]
        return float(self._mirror.read("joint_qd")[dof])

    def tendon_lengths(self) -> Vector:
        return meter_of(self._mirror.model).lengths(self._mirror.read)

    def tendon_velocities(self) -> Vector:
        return meter_of(self._mirror.model).velocities(self._mirror.read)

    def energy(self) -> float:
        return self._energy.read()

    def observable(self, kind: str) -> NDArray[Any]:
        return self._engine.observable(kind)

    def report(self) -> StepReport:
        return self._engine.report()

    def signal(self, name: str) -> Any:
        return self.signals.read_signal(name)

    def log(self, name: str, value: ArrayLike) -> None:
        self.signals.log(name, value)

    def write(self, name: str, index: Any, values: ArrayLike) -> None:
        self._mirror.write(name, index, values)

    def place(self, body: Body, pose: ArrayLike, velocity: ArrayLike | None) -> None:
        placement.place(self._mirror, self.geometry, self.body(body), pose, velocity)

    def edit(
        self, name: str, index: Any, values: ArrayLike, notify: newton.ModelFlags | None = None
    ) -> None:
        self._mirror.edit(name, index, values)
        if notify is not None:
            self._engine.notify(notify)

    def set_surface_velocity(self, shape: int, velocity: ArrayLike) -> None:
        self._mirror.edit_surface_velocity(shape, velocity)

    def reset_worlds(self, worlds: Sequence[int]) -> None:
        chosen = np.zeros(self._mirror.model.world_count + 1, dtype=np.bool_)  # the last is -1
        chosen[list(worlds)] = True
        joints = self.geometry.joints
        of_bodies = chosen[self.geometry.bodies.world]
        of_joints = of_bodies[joints.child]
        for name, part in (
            ("body_q", of_bodies),
            ("body_qd", of_bodies),
            ("joint_q", np.repeat(of_joints, np.diff(joints.q_start))),
            ("joint_qd", np.repeat(of_joints, np.diff(joints.qd_start))),
        ):
            if part.any():
                self._mirror.write(name, part, self._mirror.initial[name][part])
        self._engine.reset_worlds(chosen)


def _index(noun: str, indices: Mapping[str, int], wanted: int | str) -> int:
    if not isinstance(wanted, str):
        return int(wanted)
    if wanted not in indices:
        raise LookupError(f"there is no {noun} {wanted!r}{suggest(wanted, indices)}")
    return indices[wanted]
