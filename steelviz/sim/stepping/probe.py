"""Gives breakpoints and checks a view of a run just after a step."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

import steelviz_solver
from steelviz.sim.data.geometry import Geometry
from steelviz.sim.engines.engine import EngineWarning
from steelviz.sim.settings.options import Settings
from steelviz.sim.signals.signal import Signal
from steelviz.sim.state.mutations import Configure, Mutation, Notify
from steelviz.sim.stepping.simulation import Simulation
from steelviz_solver import OPTIONS, StepReport
from steelviz_solver.tendons.meter import meter_of


class Probe:
    """A view of the step that was just solved, which is valid only until the run moves.

    It reads only what it is asked for. It gives the same values whether the step was just taken or
    solved again from history.
    """

    def __init__(self, simulation: Simulation) -> None:
        self._simulation = simulation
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

    def tendon_speeds(self) -> NDArray[Any]:
        """Return the mean of each tendon's speeds before and after the solve."""
        if not self.geometry.tendons.label:
            return np.zeros(0)
        meter, solved = meter_of(self._simulation.mirror.model), self._simulation.solve.solved
        before = meter.velocities(self.given)
        after = meter.velocities(lambda name: solved[name] if name in solved else self.given(name))
        return (before + after) / 2.0

    def report(self) -> StepReport:
        return self._simulation.engine.report()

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
