"""One law for every motor, servo and drive, whichever format it came from.

    L = gear·q    force = clamp(gain·u + bias - kp·L - kv·L̇)    it acts with gear·force

q is the coordinate of its DOF, or the length of its tendon.
u is the control, or where the actuator has dynamics, a state that follows the control.
"""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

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
    is_ours: bool = False  # it acts only while the pose is held, or once its control is set
    file_index: int = -1  # among the actuators of an MJCF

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
