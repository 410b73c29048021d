"""Copies of a snapshot, each in a world of its own, which are stepped with no history."""

from collections.abc import Mapping

import numpy as np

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
        held = self._mirror.read(name)
        rows = np.broadcast_to(values, self.read(name).shape).reshape(held.shape)
        (self._mirror.write if name in _INPUTS else self._mirror.edit)(name, slice(None), rows)
        self._mirror.journal.clear()

    def read(self, name: str) -> Numbers:
        held = self._mirror.read(name)
        return held.reshape(self.worlds, -1, *held.shape[1:]).astype(np.float64)

    def step(self) -> None:
        engine = self._simulation.engine
        engine.step(self._snapshot.dt, trace=False, record=False)
        self.overflowed |= engine.outcome.overflow
