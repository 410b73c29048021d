"""Reads one slide or hinge of a joint, from the schemas of USD, Newton, PhysX and MuJoCo.

USD, Newton and PhysX give angles in degrees, and angular gains for each degree. MuJoCo's gains
are for each radian, and its angles are in the unit that the scene names.
"""

import math
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pxr import Usd

from steelviz.sources.robots.actuator import UNBOUNDED, Range
from steelviz.sources.robots.report import Kind
from steelviz.sources.robots.usd.reading import DEGREE, Reading, schemas_of

_NO_LIMIT = 1e6  # in the stage's units; tools write this or more for none
_LOAD_FRICTION = "steel:joint_friction_load_coefficient"


@dataclass(frozen=True)
class Drive:
    stiffness: float
    damping: float
    position: float
    velocity: float
    gives_acceleration: bool


@dataclass(frozen=True, kw_only=True)
class Axis:
    """A slide or a hinge, in SI units."""

    prim: Usd.Prim
    name: str  # "linear" or "angular", or one like "rotX" in a generic joint
    slides: bool
    direction: NDArray[np.float64]
    limits: Range = UNBOUNDED
    limit_spring: tuple[float, float] | None = None  # its stiffness and damping
    drive: Drive | None = None
    effort: Range = UNBOUNDED
    passive: dict[str, float] = field(default_factory=dict)  # of a `JointDofConfig`
    attributes: dict[str, Any] = field(default_factory=dict)
    reference: float = 0.0  # its coordinate where the joint's two frames meet
    position: float | None = None
    velocity: float | None = None

    @property
    def is_idle(self) -> bool:
        """Whether it just moves freely."""
        is_bounded = (self.limits, self.effort) != (UNBOUNDED, UNBOUNDED)
        return not (is_bounded or self.drive or self.passive or self.attributes)


def units_of(reading: Reading, slides: bool) -> tuple[float, float, float]:
    """Return the units of a coordinate in USD and in MuJoCo's gains, and that of its force."""
    metres, kilograms = reading.metres, reading.kilograms
    return (metres, metres, kilograms * metres) if slides else (DEGREE, 1.0, kilograms * metres**2)


def read_axis(reading: Reading, prim: Usd.Prim, name: str, letter: str) -> Axis:
    slides = name.startswith(("linear", "trans"))
    unit, mujoco_unit, force = units_of(reading, slides)
    if not slides and reading.get(reading.scene, "mjc:compiler:angle") != "radian":
        mujoco_unit = DEGREE
    if name in ("linear", "angular"):
        ends = ["physics:lowerLimit", "physics:upperLimit"]
    else:
        reading.accept(prim, f"PhysicsLimitAPI:{name}")
        ends = [f"limit:{name}:physics:{end}" for end in ("low", "high")]
    limits = list(UNBOUNDED)
    for side, end in enumerate(ends):
        if abs(value := reading.number(prim, end, default=math.inf)) < _NO_LIMIT:
            limits[side] = value * unit
    spring = limit_spring(reading, prim, (name, letter), limits != list(UNBOUNDED))

    drive, most = _drive(reading, prim, name, letter, slides)
    least_total, most_total = reading.mujoco_range(
        prim, "actuatorfrcrange", "actuatorfrclimited", force
    )
    passive = passive_values(reading, prim, name, slides)
    rest = reading.number(prim, "mjc:springref", unit=mujoco_unit)
    reading.accept(prim, f"PhysicsJointStateAPI:{name}")
    position, velocity = (
        reading.optional(prim, f"newton:{name}:{what}", f"state:{name}:physics:{what}", unit=unit)
        for what in ("position", "velocity")
    )
    return Axis(
        prim=prim,
        name=name,
        slides=slides,
        direction=np.eye(3)["XYZ".index(letter)],
        limits=(limits[0], limits[1]),
        limit_spring=spring and (spring[0] * force / unit, spring[1] * force / unit),
        drive=drive,
        effort=(max(-most, least_total), min(most, most_total)),
        passive=passive | ({"rest_q": rest} if "stiffness" in passive else {}),
        attributes=dof_attributes(reading, prim, passive),
        reference=reading.number(prim, "mjc:ref", unit=mujoco_unit),
        position=position,
        velocity=velocity,
    )


def passive_values(reading: Reading, prim: Usd.Prim, name: str, slides: bool) -> dict[str, float]:
    """Return an axis's armature, damping, spring, friction and speed limit, where it has them."""
    unit, natural, force = units_of(reading, slides)
    physx = f"physxJointAxis:{name}"
    reading.accept(prim, f"PhysxJointAxisAPI:{name}")
    armature = "newton:armature", f"{physx}:armature", "physxJoint:armature", "mjc:armature"
    per_unit = reading.optional(prim, "newton:damping", f"{physx}:viscousFrictionCoefficient")
    per_radian = reading.number(prim, "mjc:damping", unit=force / natural)
    dry = "newton:friction", f"{physx}:dynamicFrictionEffort", "mjc:frictionloss"
    static = reading.number(prim, f"{physx}:staticFrictionEffort", unit=force)
    values = {
        "armature": reading.number(prim, *armature, unit=force / natural),
        "damping": per_radian if per_unit is None else per_unit * force / unit,
        "stiffness": reading.number(prim, "mjc:stiffness", unit=force / natural),
        "friction": reading.number(prim, *dry, unit=force, default=static),
    }
    if static > values["friction"]:
        text = "A joint's static friction. Steel has one value, and takes the dynamic one."
        reading.note(Kind.LOST, text, prim)
    caps = "newton:velocityLimit", f"{physx}:maxJointVelocity", "physxJoint:maxJointVelocity"
    if (fastest := reading.number(prim, *caps)) < _NO_LIMIT:
        values["velocity_limit"] = fastest * unit
    for what, value in values.items():
        if not 0.0 <= value < math.inf:
            raise ValueError(f"the {what} of {prim.GetPath()} is below zero, or infinite")
    return {what: value for what, value in values.items() if value}


def dof_attributes(reading: Reading, prim: Usd.Prim, passive: dict[str, float]) -> dict[str, Any]:
    attributes = reading.steel_attributes(prim, "joint")
    # PhysX drops its old friction, which grows with the load, for a joint that has the new one.
    if (share := reading.number(prim, "physxJoint:jointFriction")) and "friction" not in passive:
        attributes.setdefault(_LOAD_FRICTION, share)
    return attributes


def _drive(
    reading: Reading, prim: Usd.Prim, name: str, letter: str, slides: bool
) -> tuple[Drive | None, float]:
    """Return the drive, if it has a gain, and its greatest force."""
    aliases = [letter, f"{'trans' if slides else 'rot'}{letter}"]
    names = [name, *aliases] if name in ("linear", "angular") else [name]
    applied = schemas_of(prim)
    found = next((each for each in names if f"PhysicsDriveAPI:{each}" in applied), None)
    if found is None:
        return None, math.inf
    reading.accept(prim, f"PhysicsDriveAPI:{found}")
    if found != name:
        text = f'A drive under "{found}" acts here. PhysX looks for it only under "{name}".'
        reading.note(Kind.CHANGED, text, prim)
    prefix = f"drive:{found}:physics"
    unit, natural, force = units_of(reading, slides)
    gives_acceleration = reading.get(prim, f"{prefix}:type") == "acceleration"
    gain = (natural if gives_acceleration else force) / unit
    if not slides:
        gain *= reading.number(reading.scene, "newton:joint_drive_gains_scaling", default=1.0)
    gains = [reading.number(prim, f"{prefix}:{k}", unit=gain) for k in ("stiffness", "damping")]
    targets = [
        reading.number(prim, f"{prefix}:target{what}", unit=unit)
        for what in ("Position", "Velocity")
    ]
    if min(gains) < 0.0 or not np.isfinite([*gains, *targets]).all():
        raise ValueError(f"the drive of {prim.GetPath()} has a negative gain, or an infinite value")
    most = reading.number(prim, f"{prefix}:maxForce", default=math.inf)
    drive = Drive(gains[0], gains[1], targets[0], targets[1], gives_acceleration)
    is_active = any(gains) and most > 0.0
    return (
        drive if is_active else None,
        most * force if 0.0 < most < _NO_LIMIT / force else math.inf,
    )


def limit_spring(
    reading: Reading, prim: Usd.Prim, names: tuple[str, ...], is_limited: bool
) -> tuple[float, float] | None:
    """Return the stiffness and damping of a soft limit, in the stage's units."""
    reading.accept(prim, *(f"PhysxLimitAPI:{name}" for name in names))
    newtons, physxs = (
        [reading.number(prim, *(each.format(what) for each in keys)) for what in whats]
        for keys, whats in (
            (["newton:limit{}"], ("Stiffness", "Damping")),
            ([f"physxLimit:{name}:{{}}" for name in names], ("stiffness", "damping")),
        )
    )
    stiffness, damping = newtons if newtons[0] else physxs
    if not (0.0 < stiffness < math.inf and is_limited):
        return None
    if not newtons[0] and reading.has_articulations:
        text = "A limit with a stiffness is rigid, as it is in an articulation of PhysX."
        reading.note(Kind.CHANGED, text, prim)
        return None
    return stiffness, damping if 0.0 < damping < math.inf else 0.0
