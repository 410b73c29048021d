"""What the solver tells of its last step, as copies on the host."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from steelviz_solver.kinds import OF_TENDONS

Ints = NDArray[np.int32]
Floats = NDArray[np.float32]


_USUAL = {"soft": np.False_, "axis_share": np.float32(1.0), "surface_speed": np.float32(0.0)}


def _none() -> NDArray[Any]:
    return np.zeros(0)


@dataclass(frozen=True)
class Rows:
    """Rows by world, in the order of the sweep. Each field has one entry for each row.

    A linear row counts in m, N·s and m/s, and an angular one in rad, N·m·s and rad/s.
    """

    kind: Ints  # a RowKind
    world: Ints  # the world that solves it; bodies of world -1 are solved in world 0
    bodies: Ints  # (n, 2), -1 for the world. A joint's row has (child, parent).
    joint: Ints  # -1 for the rows of a contact or a tendon
    contact: Ints  # index in Newton's contact buffer; -1 for the rows of a joint
    part: Ints  # tells apart the rows of one kind in one joint or contact
    angular: NDArray[np.bool_]
    point: Floats  # (n, 3) m, in the world, before the step
    direction: Floats  # (n, 3): a positive impulse pushes or turns bodies[:, 0] this way
    error: Floats  # φ before the step; for a contact, its gap
    impulse: Floats  # zero in a dropped row, as is the residual
    residual: Floats
    impulses: Floats  # (n, sweeps), after each sweep; (n, 0) unless the step was traced
    residuals: Floats  # (n, sweeps), likewise
    # These three may be left out where no row is unusual.
    soft: NDArray[np.bool_] = field(default_factory=_none)  # a spring holds it: its error is meant
    axis_share: Floats = field(default_factory=_none)  # its μ over the larger of its pair's two
    surface_speed: Floats = field(default_factory=_none)  # m/s, the J·v at which it does not slip

    def __post_init__(self) -> None:
        for name, usual in _USUAL.items():
            own = getattr(self, name)
            if not own.size:
                object.__setattr__(self, name, np.full(len(self.kind), usual))

    def __len__(self) -> int:
        return len(self.kind)

    @property
    def tendon(self) -> Ints:
        """The tendon of each row, or -1. Its `part` is twice that, plus 1 at an upper limit."""
        return np.where(OF_TENDONS.mask(self.kind), self.part // 2, -1)


@dataclass(frozen=True)
class Usage:
    """How full one buffer is. More `needed` than `limit` means that something was dropped."""

    option: str  # the setting that sizes it
    limit: int
    needed: Ints  # by the last step, for each world; one entry for the shared contact buffer
    peak: Ints  # the most that any step has needed


@dataclass(frozen=True)
class StepReport:
    """Holds the rows of one step, and how full its buffers were."""

    rows: Rows
    dropped: Rows  # the rows that did not fit, and contacts that would join two worlds
    usage: tuple[Usage, ...]  # articulation rows, free-body rows, contacts


@dataclass(frozen=True)
class RowDetail:
    """One row in full. Within its bounds, the sweep drives J·v + bias + compliance·λ to zero."""

    dofs: Ints  # the entries of `joint_qd` that the Jacobian touches
    jacobian: Floats  # at those
    bias: float  # m/s or rad/s, as in the last sweep
    position_bias: float  # the part of it that corrects the error φ
    compliance: float
    effective_mass: float  # 1/d, in kg or kg·m²; zero for a row that takes no impulse
    lower: float  # bounds on the impulse; for a velocity limit, on J·v
    upper: float  # for a pair, these are the ends of its disk or ellipse on this row's axis
    partner: int  # the index of the pair's other row, or -1
    impulses: Floats  # after each sweep; these four are empty unless the step was traced
    residuals: Floats
    unbiased_residuals: Floats  # were there no position bias
    uppers: Floats  # a disk's radius follows its load
