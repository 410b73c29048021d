"""Copies of a snapshot, each in a world of its own, which are stepped with no history."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from steelviz.analysis.tuning.servos import OF_TENDONS
from steelviz.analysis.tuning.snapshot import Snapshot
from steelviz.sim.data.signals import Numbers
from steelviz.sim.model.subset import Replicator
from steelviz.sim.state.host_mirror import STATE
from steelviz.sim.stepping.spec import RunSpec
from steelviz_scenes import Scene, Variant

_INPUTS = (*STATE, "body_f", "joint_target_q", "joint_target_qd", "joint_f")


class Bench:
    """Steps copies of a snapshot side by side. Its arrays have a row for each world.

    An array that is written with no such rows applies to all worlds.
    """

    def __init__(self, snapshot: Snapshot, worlds: int) -> None:
        self.worlds, self._snapshot = worlds, snapshot
        scene = Scene(
            id="servos",
            title="",
            group="",
            summary="",
            look_at=(),
            try_this=(),
            build=lambda _: Replicator(snapshot.model, worlds),
            variants=[Variant("")],
            metrics=(),
            seconds=0.0,
        )
        spec = RunSpec.of(scene, scene.variants[0], snapshot.spec.device, snapshot.spec.kind.name)
        settings = {name: snapshot.settings[name] for name in spec.options}
        if isinstance(contacts := settings["rigid_contact_max"], int):
            settings["rigid_contact_max"] = contacts * worlds
        if "enable_sleeping" in settings:
            settings["enable_sleeping"] = False
        self._simulation = spec.simulation(settings)
        self._mirror = self._simulation.mirror
        self._edited: set[str] = set()
        self.overflowed = False

    def start(self, arrays: Mapping[str, Numbers]) -> None:
        """Start cold from the snapshot, with these arrays in place of its own."""
        self._edited |= arrays.keys()
        own = {name: self._snapshot[name] for name in (*STATE, *self._edited)}
        for name, values in {**own, "body_f": self._snapshot.wrenches, **arrays}.items():
            self.write(name, values)
        self._mirror.flush()
        self._simulation.engine.restore(self._simulation.settings, None)

    def write(self, name: str, values: Numbers) -> None:
        own = self._by_world(self._mirror.read(name))
        if name in OF_TENDONS or name in ("joint_q", "joint_qd"):
            values, of_tendons = np.split(values, [own.shape[1]], axis=-1)
            if name in OF_TENDONS and of_tendons.size:
                self.write(OF_TENDONS[name], of_tendons)
        rows = np.broadcast_to(values, own.shape).reshape(-1, *own.shape[2:])
        (self._mirror.write if name in _INPUTS else self._mirror.edit)(name, slice(None), rows)
        self._mirror.journal.clear()

    def read(self, name: str) -> Numbers:
        """Return an array, in which each world's tendons follow its joints."""
        stage, parts = self._simulation.stage, [self._mirror.read(name)]
        if len(self._snapshot.lengths):
            if name in OF_TENDONS:
                parts.append(self._mirror.read(OF_TENDONS[name]))
            elif name in ("joint_q", "joint_qd"):
                is_length = name == "joint_q"
                parts.append(stage.tendon_lengths() if is_length else stage.tendon_velocities())
        return np.concatenate([*map(self._by_world, parts)], axis=1, dtype=np.float64)

    def _by_world(self, array: NDArray[Any]) -> NDArray[Any]:
        return array.reshape(self.worlds, -1, *array.shape[1:])

    def step(self) -> None:
        engine = self._simulation.engine
        engine.step(self._snapshot.dt, trace=False, record=False)
        self.overflowed |= engine.outcome.overflow
