"""The interface of a simulation as signals read it. They change nothing in it."""

from collections.abc import Mapping
from typing import Any, Protocol

from numpy.typing import NDArray

from steelviz.sim.data.geometry import Geometry
from steelviz.sim.engines.engine import Engine
from steelviz.sim.settings.options import Settings
from steelviz.sim.signals.logbook import Logged
from steelviz.sim.state.contact_table import Packed
from steelviz.sim.state.host_mirror import Arrays, HostMirror
from steelviz.sim.state.mutations import Mutation
from steelviz_scenes.scene import Scene


class Solve(Protocol):
    """What went into the last solve, and what came out."""

    @property
    def settings(self) -> Settings: ...
    @property
    def dt(self) -> float: ...
    @property
    def mutations(self) -> tuple[Mutation, ...]: ...
    @property
    def given(self) -> Arrays: ...
    @property
    def solved(self) -> Arrays: ...
    @property
    def contacts(self) -> Packed: ...


class Instant(Protocol):
    """A run's arrays and logs between two steps. History can give these without solving."""

    @property
    def logged(self) -> Logged: ...

    def read(self, name: str) -> NDArray[Any]:
        """An array of the state, the control or the model."""


class Observed(Instant, Protocol):
    """A live simulation, as signals see it."""

    @property
    def geometry(self) -> Geometry: ...
    @property
    def mirror(self) -> HostMirror: ...
    @property
    def engine(self) -> Engine: ...
    @property
    def scene(self) -> Scene: ...
    @property
    def metric_units(self) -> Mapping[str, str]: ...
    @property
    def solve(self) -> Solve: ...

    @property
    def has_residuals(self) -> bool: ...

    @property
    def has_solved(self) -> bool:
        """Whether `solve` and the engine's report tell of a step. At the start they don't."""

    def metric(self, name: str) -> NDArray[Any]:
        """Return a metric's value in each copy of the scene."""

    def energy(self) -> float: ...
