"""Gives breakpoints and checks a view of a run just after a step."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

import steelviz_solver
from steelviz.sim.data.geometry import Geometry
from steelviz.sim.engines.engine import EngineWarning
from steelviz.sim.settings.options import Settings
from steelviz.sim.signals.signal import Signal
from steelviz.sim.state.host_mirror import Arrays
from steelviz.sim.state.mutations import Configure, Mutation, Notify
from steelviz.sim.stepping.batch import Batch
from steelviz.sim.stepping.simulation import Simulation
from steelviz_solver import OPTIONS, StepReport
from steelviz_solver.tendons.meter import meter_of


class Probe:
    """A view of the step that was just solved, which is valid only until the run moves.

    It reads only what it is asked for. It gives the same values whether the step was just taken or
    solved again from history.
    """

    def __init__(self, simulation: Simulation, batch: Batch | None = None) -> None:
        self._simulation = simulation
        self.batch = batch  # the steps that were taken with it; it is their last, or comes next
        self.geometry: Geometry = simulation.geometry
        self.step = simulation.clock.step - 1  # the one that was solved; -1 before the first
        self.frame = simulation.clock.frame  # the last one that was sampled
        self.time = simulation.clock.time  # s, at its end
        self.residual, self.penetration, self.overflow = simulation.engine.outcome
        self.settings: Settings = simulation.solve.settings  # those that it was taken with
        self.dt: float = simulation.solve.dt
        self.by_hand = simulation.solve.by_hand  # the user held, pulled or turned a body
        self.mutations: tuple[Mutation, ...] = (
            simulation.solve.mutations
        )  # all since the solve before it

    @property
    def notified(self) -> int:
        """The `newton.ModelFlags` that the solver was given since the step before."""
        flags = 0
        for mutation in self.mutations:
            flags |= mutation.flags if isinstance(mutation, Notify | Configure) else 0
        return flags

    def read(self, name: str) -> NDArray[Any]:
        """An array of the state, the control or the model, as it is now."""
        return self._simulation.mirror.read(name)

    def given(self, name: str) -> NDArray[Any]:
        """Return an array as it went into the solve.

        It is the same object while it is unchanged.
        """
        given = self._simulation.solve.given
        return given[name] if name in given else self._simulation.mirror.built(name)

    def solved(self, name: str) -> NDArray[Any]:
        """An array of the state as the solve left it, before anything else wrote to it."""
        return self._simulation.solve.solved[name]

    def all_given(self, names: tuple[str, ...]) -> dict[str, NDArray[Any]]:
        """Return `given` of each of these arrays."""
        arrays = dict(self._simulation.mirror.all_built(names))
        for name, array in self._simulation.solve.given.items():
            if name in arrays:
                arrays[name] = array
        return arrays

    def tendon_speeds(self) -> NDArray[Any]:
        """Return the mean of each tendon's speeds before and after the solve."""
        if not self.geometry.tendons.label:
            return np.zeros(0)
        speeds: NDArray[Any] = self._mean_speeds([{}, self._simulation.solve.solved])[0]
        return speeds

    def tendon_speeds_in(self, batch: Batch) -> NDArray[Any]:
        """Return `tendon_speeds` of each step of its batch."""
        if not self.geometry.tendons.label:
            return np.zeros((len(batch.steps.row_ends), 0))
        states = batch.steps.states.arrays()
        each = zip(*states.values(), strict=True)
        return self._mean_speeds([batch.given, *(dict(zip(states, s, strict=True)) for s in each)])

    def _mean_speeds(self, states: Sequence[Arrays]) -> NDArray[Any]:
        meter = meter_of(self._simulation.mirror.model)
        speeds = np.array([meter.velocities(partial(self._read_from, each)) for each in states])
        return np.asarray((speeds[:-1] + speeds[1:]) / 2.0)

    def _read_from(self, state: Arrays, name: str) -> NDArray[Any]:
        return state[name] if name in state else self.given(name)

    def report(self) -> StepReport:
        return self._simulation.engine.report()

    def sound_rows(self) -> NDArray[np.void] | None:
        """Return the rows with no trace, where that is quicker than `report` and all fitted."""
        return self._simulation.engine.sound_rows()

    def warnings(self) -> Sequence[EngineWarning]:
        return self._simulation.engine.warnings()

    def newton_differences(self, settings: Settings) -> list[str]:
        """Describe where Newton's solver would differ on this model with these settings."""
        mirror = self._simulation.mirror
        mirror.flush()
        options = {name: settings[name] for name in OPTIONS if name in settings}
        return steelviz_solver.newton_differences(mirror.model, options)

    def metric(self, name: str) -> float:
        """A metric's value; in a scene that is copied into several worlds, that of the first."""
        return float(self._simulation.metric(name)[0])

    def metric_by_world(self, name: str) -> NDArray[Any]:
        """A metric's value in each world of a copied scene, or else its one value."""
        return self._simulation.metric(name)

    def signal(self, name: str) -> Signal:
        return self._simulation.signal(name)

    def measure(self, signal: Signal) -> NDArray[Any]:
        """Return the present value of each of a signal's components."""
        return signal.values(self._simulation)

    def energy(self) -> float:
        return self._simulation.stage.energy()
