"""One law for every motor, servo and drive, whichever format it came from.

    L = gear·q    force = clamp(gain·u + bias - kp·L - kv·L̇)    it acts with gear·force

q is the coordinate of its DOF, or the length of its tendon.
u is the control, or where the actuator has dynamics, a state that follows the control.
An actuator with another law is an entry of the solver's `steel:actuator`. It has no gain here, and
only passes its control on.
"""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from steelviz.sources.robots.delay import Delay

Range = tuple[float, float]
UNBOUNDED: Range = (-math.inf, math.inf)


@dataclass(frozen=True)
class Thrust:
    """The force and torque that one unit of an actuator's force puts on a body.

    Both are in the body's frame, and the torque is about its centre of mass.
    """

    body: int
    force: tuple[float, ...]
    torque: tuple[float, ...]


@dataclass(frozen=True)
class TableInput:
    """One control of an entry of `steel:actuator`."""

    entry: int
    slot: int  # in its `steel:actuator_control`
    meaning: str
    unit: str


@dataclass(frozen=True, kw_only=True)
class Actuator:
    name: str  # of its control; empty where it has none
    dofs: tuple[int, ...] = ()
    gears: tuple[float, ...] = (1.0,)
    thrust: Thrust | None = None  # in place of `dofs`
    tendon: int | None = None  # likewise
    gain: float = 1.0
    bias: float = 0.0
    kp: float = 0.0
    kv: float = 0.0
    force_range: Range = UNBOUNDED
    control_range: Range = UNBOUNDED
    start: float = 0.0  # the control, unless a keyframe or the user gives another
    lag: float = 0.0  # s; if positive, u̇ = (control - u)/lag
    integrates: bool = False  # u̇ = control
    state_range: Range = UNBOUNDED  # of u, for those two
    acts_early: bool = False  # the force takes u at the end of the step
    delay: Delay | None = None  # of the control
    table_input: TableInput | None = None
    is_ours: bool = False  # it acts only while the pose is held, or once its control is set
    file_index: int = -1  # among the actuators of an MJCF
    file_control: int = -1  # among its controls, of which an actuator may have several

    @property
    def has_state(self) -> bool:
        return self.integrates or self.lag > 0.0

    @property
    def is_servo(self) -> bool:
        return bool(self.kp or self.kv)

    def wanted_force(self, u: float, q: NDArray[np.float64], qd: NDArray[np.float64]) -> float:
        """Return the force before it is clamped. `q` and `qd` have an entry for each DOF."""
        terms = zip(self.dofs, self.gears, strict=False)
        resisted = sum(gear * (self.kp * q[dof] + self.kv * qd[dof]) for dof, gear in terms)
        return float(self.gain * u + self.bias - resisted)

    def next_state(self, state: float, control: float, dt: float) -> float:
        change = control * dt if self.integrates else (state - control) * math.expm1(-dt / self.lag)
        return clamp(state + change, self.state_range)


def clamp(value: float, bounds: Range) -> float:
    return min(max(value, bounds[0]), bounds[1])
