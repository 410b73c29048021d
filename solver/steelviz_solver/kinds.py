"""The table of the kinds of row. It is plain data, and loads neither Warp nor Newton.

The solver builds the kinds that stand here, and a program that shows or judges rows asks here what
a kind is. Files store a kind's number, so that never changes. The numbers' order means nothing.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from enum import Enum, IntEnum
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray


class Role(Enum):
    """What the rows of a kind hold, and so how their error is to be read."""

    EQUALITY = "holds its error at zero"
    INEQUALITY = "keeps its error from going below zero"
    DRIVE = "pulls its error towards zero, as a spring does"
    FRICTION = "resists motion, up to a bound"
    FORCE = "applies a force that is known before the sweep"
    SPEED_LIMIT = "bounds a speed, and not its impulse"


@dataclass(frozen=True, kw_only=True)
class KindInfo:
    """All that is said of a kind outside its own module."""

    description: str
    color: str  # "#rrggbb"
    role: Role
    module: str  # in `steelviz_solver.rows`, which builds the rows
    # Kinds of joint are swept by rising `order`, then contacts, then all speed limits.
    order: int = 0
    of_contact: bool = False  # its rows belong to a contact, and not to a joint
    of_tendon: bool = False  # likewise, to a tendon; these are swept before all others
    of_forces: bool = False  # its module is in `steelviz_solver.forces`; these are swept next
    paired: bool = False  # its rows come in twos, which share a disk as their bound
    always_angular: bool = False


class RowKind(IntEnum):
    """A kind of row: its number, and its `info`."""

    info: KindInfo

    def __new__(cls, number: int, info: KindInfo | None = None) -> Self:
        assert info is not None  # optional only so that the look-up `RowKind(number)` type-checks
        kind = int.__new__(cls, number)
        kind._value_, kind.info = number, info
        return kind

    @property
    def label(self) -> str:
        """Its name in tables, JSON and breakpoints."""
        return self.name.lower()

    # fmt: off
    CLOSURE = 0, KindInfo(
        description="Holds together the two sides of a joint that closes a loop.",
        color="#e69f00", role=Role.EQUALITY, module="closures", order=30,
    )
    MIMIC = 1, KindInfo(
        description="Holds a joint where its leader puts it.",
        color="#cc79a7", role=Role.EQUALITY, module="mimics", order=20,
    )
    LIMIT = 2, KindInfo(
        description="Keeps a joint within one of its bounds.",
        color="#d55e00", role=Role.INEQUALITY, module="limits", order=40,
    )
    VELOCITY_LIMIT = 3, KindInfo(
        description="Caps the speed of a joint or a free body.",
        color="#a6761d", role=Role.SPEED_LIMIT, module="speed_limits",
    )
    DRIVE = 4, KindInfo(
        description="Pulls a joint towards its target, within its effort limit.",
        color="#009e73", role=Role.DRIVE, module="drives", order=10,
    )
    JOINT_FRICTION = 5, KindInfo(
        description="Resists the motion of a joint with dry friction.",
        color="#8c8c8c", role=Role.FRICTION, module="joint_friction", order=50,
    )
    CONTACT = 6, KindInfo(
        description="Keeps two shapes from sinking into each other.",
        color="#0072b2", role=Role.INEQUALITY, module="contacts", of_contact=True,
    )
    FRICTION = 7, KindInfo(
        description="Resists sliding at a contact.",
        color="#56b4e9", role=Role.FRICTION, module="contacts", of_contact=True, paired=True,
    )
    SPIN = 8, KindInfo(
        description="Resists turning about the normal of a contact.",
        color="#7570b3", role=Role.FRICTION, module="contacts", of_contact=True,
        always_angular=True,
    )
    ROLLING = 9, KindInfo(
        description="Resists rolling at a contact.",
        color="#66a61e", role=Role.FRICTION, module="contacts", of_contact=True, paired=True,
        always_angular=True,
    )
    TENDON_DRIVE = 10, KindInfo(
        description="Pulls along a tendon, as its motors and servos ask.",
        color="#2fbf9a", role=Role.DRIVE, module="tendons", of_tendon=True,
    )
    TENDON_SPRING = 11, KindInfo(
        description="Is the spring and the damper of a tendon.",
        color="#b8a22e", role=Role.DRIVE, module="tendons", of_tendon=True,
    )
    TENDON_ARMATURE = 12, KindInfo(
        description="Is the mass that moves as a tendon's length changes.",
        color="#7f9bb3", role=Role.DRIVE, module="tendons", of_tendon=True,
    )
    TENDON_EQUALITY = 13, KindInfo(
        description="Holds a tendon at the length that its leader gives it.",
        color="#b05fb8", role=Role.EQUALITY, module="tendons", of_tendon=True,
    )
    TENDON_LIMIT = 14, KindInfo(
        description="Keeps a tendon's length within one of its bounds.",
        color="#e5533d", role=Role.INEQUALITY, module="tendons", of_tendon=True,
    )
    TENDON_FRICTION = 15, KindInfo(
        description="Resists a change of a tendon's length with dry friction.",
        color="#a38f7a", role=Role.FRICTION, module="tendons", of_tendon=True,
    )
    CONE_LIMIT = 16, KindInfo(
        description="Keeps a ball joint's angle, swing or twist within its bound.",
        color="#f08a4b", role=Role.INEQUALITY, module="cones", of_forces=True,
    )
    JOINT_SPRING = 17, KindInfo(
        description="Is the spring and damper of a ball or free joint, or their higher terms.",
        color="#c9b458", role=Role.DRIVE, module="passive", of_forces=True,
    )
    ACTUATOR = 18, KindInfo(
        description="Is the force of an actuator on a joint, a site or a slider-crank.",
        color="#1b7f5c", role=Role.DRIVE, module="actuators", of_forces=True,
    )
    ADHESION = 19, KindInfo(
        description="Draws two bodies together at a contact, as an actuator asks.",
        color="#d1539b", role=Role.FORCE, module="adhesion", of_forces=True,
    )
    DRAG = 20, KindInfo(
        description="Is the force or the torque of a fluid on a body.",
        color="#3fb8c9", role=Role.FORCE, module="fluid", of_forces=True,
    )
    # fmt: on


class KindSet(frozenset[RowKind]):
    """Some kinds, with a quick test of a whole array of rows."""

    def __init__(self, _kinds: Iterable[RowKind]) -> None:
        self._by_number = np.array([number in self for number in range(max(RowKind) + 1)])

    def mask(self, kinds: NDArray[np.integer[Any]]) -> NDArray[np.bool_]:
        """For each entry of `Rows.kind`, whether it is one of these."""
        return self._by_number.take(kinds)


def with_role(*roles: Role) -> KindSet:
    return KindSet(kind for kind in RowKind if kind.info.role in roles)


EQUALITIES = with_role(Role.EQUALITY)
INEQUALITIES = with_role(Role.INEQUALITY)
SPEED_LIMITS = with_role(Role.SPEED_LIMIT)
OF_CONTACTS = KindSet(kind for kind in RowKind if kind.info.of_contact)
OF_TENDONS = KindSet(kind for kind in RowKind if kind.info.of_tendon)
OF_FORCES = KindSet(kind for kind in RowKind if kind.info.of_forces)
PAIRED = KindSet(kind for kind in RowKind if kind.info.paired)
ALWAYS_ANGULAR = KindSet(kind for kind in RowKind if kind.info.always_angular)


def units(angular: bool) -> tuple[str, str, str]:
    """The units of a row's error, impulse and residual. One kind can have rows of both sorts."""
    return ("rad", "N·m·s", "rad/s") if angular else ("m", "N·s", "m/s")
