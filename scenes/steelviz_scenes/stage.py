"""What a scene may read and do while it runs. The run provides both."""

from collections.abc import Mapping, Sequence
from typing import Any, Protocol

import newton
import numpy as np
from numpy.typing import ArrayLike, NDArray

from steelviz_solver import StepReport

Values = Mapping[str, Any]  # a scene's controls by name
Floats = NDArray[np.float64]
Body = int | str  # an index or a label
Joint = int | str


class View(Protocol):
    """The state of a run, in SI units and the world's frame. Arrays are copies."""

    @property
    def step(self) -> int: ...
    @property
    def frame(self) -> int: ...
    @property
    def time(self) -> float: ...
    @property
    def dt(self) -> float: ...
    @property
    def values(self) -> Values: ...

    def body(self, body: Body) -> int: ...
    def joint(self, joint: Joint) -> int: ...

    def read(self, name: str) -> NDArray[Any]:
        """An array of the state, else of the control, else of the model ("steel.adhesion")."""

    def position(self, body: Body, local: ArrayLike = (0.0, 0.0, 0.0)) -> Floats:
        """Where a point of the body is, or each of several."""

    def direction(self, body: Body, local: ArrayLike) -> Floats:
        """Where a direction of the body points."""

    def velocity(self, body: Body) -> Floats:
        """Of the centre of mass."""

    def angular_velocity(self, body: Body) -> Floats: ...
    def speed(self, body: Body) -> float: ...

    def joint_position(self, joint: Joint) -> float:
        """The joint's first coordinate."""

    def joint_velocity(self, joint: Joint) -> float: ...

    def tendon_lengths(self) -> Floats:
        """Of all tendons, in the model's order."""

    def tendon_velocities(self) -> Floats: ...

    def energy(self) -> float:
        """Kinetic, armature included, and gravitational, of the dynamic bodies."""

    def observable(self, kind: str) -> NDArray[Any]:
        """One of `Scene.observables`, from the last step; zeros before the first."""

    def report(self) -> StepReport:
        """The rows and capacities of the last step."""


class Stage(View, Protocol):
    """A view that can act. A controller keeps nothing between calls but `memory`."""

    @property
    def memory(self) -> dict[str, float]: ...

    def signal(self, name: str) -> Any:
        """The present value of a signal, such as "joint:knee:force": a float, or an array."""

    def log(self, name: str, value: ArrayLike) -> None:
        """Record a number or an array as the signal `log:NAME`."""

    def write(self, name: str, index: Any, values: ArrayLike) -> None:
        """Set part of an array of the state or the control. It holds until it is set again.

        A write to `joint_q` or `joint_qd` reaches the bodies before the next collision pass.
        """

    def place(self, body: Body, pose: ArrayLike, velocity: ArrayLike | None) -> None:
        """Put a free or kinematic body at (x, y, z, qx, qy, qz, qw), moving with (v, ω).

        With no velocity, only the pose is written. A body that the user holds stays with them.
        """

    def edit(
        self, name: str, index: Any, values: ArrayLike, notify: newton.ModelFlags | None = None
    ) -> None:
        """Set part of an array of the model, and tell the solver with `notify`, if given."""

    def set_surface_velocity(self, shape: int, velocity: ArrayLike) -> None:
        """Move the surface of a mesh that was made with `enable_surface_velocity`."""

    def reset_worlds(self, worlds: Sequence[int]) -> None:
        """Put these worlds back at their start, and clear what the solver remembers of them."""
