"""Turns actuators into what the solver has: one drive and one applied force for each DOF.

All actuators of a DOF add up to clamp(pull - ke·q - kd·q̇, least, most), once `saturation` has
taken out those that are at a limit of their own. A drive's bound is symmetric, so the middle of
the range is applied as a force, and the drive does the rest.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from steelviz.sources.robots.actuator import Actuator, Range, clamp

Floats = NDArray[np.float64]


@dataclass(frozen=True)
class Drives:
    """The gains, targets, bounds and applied forces of the drives, with one entry for each DOF."""

    ke: Floats
    kd: Floats
    target_q: Floats  # zero where ke is
    target_qd: Floats
    effort: Floats  # the drive's bound, above zero
    force: Floats

    def of_the_model(self) -> dict[str, Floats]:
        return {
            "joint_target_ke": self.ke,
            "joint_target_kd": self.kd,
            "joint_effort_limit": self.effort,
        }

    def of_tendons(self) -> dict[str, Floats]:
        return {
            name.replace("joint", "tendon"): gains for name, gains in self.of_the_model().items()
        }


def combine(
    inputs: Sequence[tuple[Actuator, float]], ranges: Mapping[int, Range], count: int
) -> Drives:
    """Combine actuators into one drive and one applied force for each of `count` DOFs.

    `inputs` pairs each actuator with its u. `ranges` bound all that acts on a DOF.
    """
    ke, kd, pull, least, most = np.zeros((5, count))
    for actuator, u in inputs:
        push, bounds = actuator.gain * u + actuator.bias, actuator.force_range
        if not actuator.is_servo:
            push = clamp(push, bounds)
            bounds = (push, push)
        for dof, gear in zip(actuator.dofs, actuator.gears, strict=False):
            ke[dof] += actuator.kp * gear * gear
            kd[dof] += actuator.kv * gear * gear
            pull[dof] += gear * push
            least[dof] += min(gear * bounds[0], gear * bounds[1])
            most[dof] += max(gear * bounds[0], gear * bounds[1])
    for dof, bounds in ranges.items():
        least[dof], most[dof] = clamp(least[dof], bounds), clamp(most[dof], bounds)

    bounded = np.isfinite(least) & np.isfinite(most)
    force = np.add(least, most, out=np.zeros_like(pull), where=bounded) / 2.0
    effort = np.where((ke > 0.0) | (kd > 0.0), np.maximum((most - least) / 2.0, 1e-12), np.inf)
    for dof, bounds in ranges.items():
        if np.isinf(effort[dof]):  # for a drive that the user adds
            effort[dof] = max(map(abs, bounds))
    pull -= force
    target_q = np.divide(pull, ke, out=np.zeros_like(pull), where=ke > 0.0)
    target_qd = np.divide(pull, kd, out=np.zeros_like(pull), where=(ke <= 0.0) & (kd > 0.0))
    return Drives(ke, kd, target_q, target_qd, effort, force)
