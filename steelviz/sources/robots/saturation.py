"""Holds each of several actuators on one joint to its own force range.

A DOF has one drive, with one bound. So before each step, a servo that shares a DOF with another
and is at its limit becomes a constant force, and only the others make up the drive. MuJoCo's
implicit integrators do likewise.
"""

import math
from collections import Counter
from collections.abc import Iterable, Mapping, MutableMapping
from dataclasses import replace

from steelviz.sources.robots.actuator import UNBOUNDED, Actuator, clamp
from steelviz.sources.robots.drives import Floats

Inputs = Mapping[int, tuple[Actuator, float]]  # each actuator with its u, by its index


def shared_dofs(actuators: Iterable[Actuator]) -> set[int]:
    """Return the DOFs on which a drive's single bound cannot express all the force limits."""
    servos = [actuator for actuator in actuators if actuator.is_servo]
    counts = Counter(dof for servo in servos for dof in servo.dofs)
    limited = {dof for servo in servos if servo.force_range != UNBOUNDED for dof in servo.dofs}
    return {dof for dof in limited if counts[dof] > 1}


def saturate(
    inputs: Inputs, q: Floats, qd: Floats, last_sides: MutableMapping[int, float]
) -> list[tuple[Actuator, float]]:
    """Give the inputs for `combine` in this state, and bring `last_sides` up to date.

    A side is +1 at the upper limit, -1 at the lower and else 0. A stiff servo that has jumped from
    one limit to the other stays in the drive, which finds the force in between, or it would shake.
    """
    shared, result = shared_dofs(actuator for actuator, _ in inputs.values()), []
    for index, (actuator, u) in inputs.items():
        is_held = False
        if actuator.is_servo and shared.intersection(actuator.dofs):
            wanted = actuator.wanted_force(u, q, qd)
            force = clamp(wanted, actuator.force_range)
            side = math.copysign(wanted != force, wanted - force)
            is_held = side != 0.0 and side != -last_sides.get(index, 0.0)
            last_sides[index] = side
        held = replace(actuator, gain=0.0, bias=force, kp=0.0, kv=0.0) if is_held else actuator
        result.append((held, u))
    return result
