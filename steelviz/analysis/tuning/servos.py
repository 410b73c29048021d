"""Finds a run's servos: the slides, hinges and tendons whose drive has a stiffness.

In the arrays of the tests, the tendons follow the DOFs, and their lengths the coordinates.
"""

from collections import Counter
from dataclasses import dataclass

import numpy as np

from steelviz.analysis.tuning.results import METRES_PER_RADIAN
from steelviz.sim.data.world_index import world_index
from steelviz.sim.data.world_labels import copies_of, original
from steelviz.sim.errors import InputError
from steelviz.sim.run import Run
from steelviz.sim.settings.overrides import matching
from steelviz.sources.controllers.joints import JointTable
from steelviz.sources.robots.robot import RobotScene
from steelviz.sources.robots.skeleton import Dof, scalar_dofs
from steelviz.sources.robots.tendons import tendon_values
from steelviz_solver.option import suggest

# For each array of the joints, the one of the tendons that continues it.
OF_TENDONS = {
    "joint_f": "steel.tendon_force",
    "joint_target_q": "steel.tendon_target_length",
    "joint_target_qd": "steel.tendon_target_velocity",
    **{
        f"joint_{name}": f"steel.tendon_{name}"
        for name in (
            *("target_ke", "target_kd", "effort_limit", "limit_lower", "limit_upper"),
            *("armature", "damping", "friction"),
        )
    },
}


@dataclass(frozen=True)
class Servo:
    """A position servo."""

    kind: str  # "joint" or "tendon"
    name: str
    label: str  # of its joint or tendon, with which `name` begins
    dof: int
    coord: int
    slides: bool
    joint: int  # its own, or one that its tendon pulls on
    lag: float  # s, of a filter on its control
    world: int

    @property
    def unit(self) -> str:
        return "m" if self.slides else "rad"

    @property
    def scale(self) -> float:
        """The travel that counts as one radian: 1 for a hinge, and a length for a slide."""
        return METRES_PER_RADIAN if self.slides else 1.0


def servos_of(run: Run) -> list[Servo]:
    """Return the servos of all worlds, in the file's order. Raise `InputError` if there is none."""
    geometry, read = run.geometry, run.simulation.mirror.read
    joints, tendons, worlds = geometry.joints, geometry.tendons, world_index(geometry)
    lags, copies, servos = _lags(run), copies_of(geometry), []

    def add(kind: str, label: str, dof: Dof, world: int) -> None:
        lag = lags.get((kind, original(label, copies) + dof.name.removeprefix(label)), 0.0)
        place = dof.index, dof.coord, bool(dof.slides), dof.joint
        servos.append(Servo(kind, dof.name, label, *place, lag, int(world)))

    for dof in JointTable(geometry, ()).dofs.values():
        if read("joint_target_ke")[dof.index] > 0.0:
            add("joint", joints.label[dof.joint], dof, worlds.joint[dof.joint])
    is_servo = (read("steel.tendon_target_ke") > 0.0) & (tendons.body >= 0)
    for at in np.flatnonzero(is_servo).tolist():
        label, joint = tendons.label[at], int(geometry.bodies.joint[tendons.body[at]])
        ends = int(joints.qd_start[-1]) + at, int(joints.q_start[-1]) + at
        add("tendon", label, Dof(label, joint, *ends, not tendons.angular[at]), worlds.tendon[at])
    if not servos:
        hint = "--hold-pose, or " if "hold_pose" in run.options else ""
        raise InputError(
            f"no joint has a position servo; give it one with {hint}--set joint:LABEL:target_ke=..."
        )
    return servos


def named(servos: list[Servo], pattern: str) -> list[Servo]:
    """Return the servos that a pattern names, in the world of the first.

    A joint's label names all its DOFs.
    """
    names = [servo.name for servo in servos]
    found = matching(names, pattern) | matching(
        [name.rpartition("[")[0] for name in names], pattern
    )
    chosen = [servos[index] for index in np.flatnonzero(found)]
    if not chosen or not pattern:
        raise InputError(f"no joint like {pattern!r} has a servo{suggest(pattern, names)}")
    return [servo for servo in chosen if servo.world == chosen[0].world]


def _lags(run: Run) -> dict[tuple[str, str], float]:
    """Return the lag of each DOF and tendon that has just one servo, by its kind and name."""
    if not isinstance(run.scene, RobotScene):
        return {}
    setup = run.scene.robot.setup(run.settings)
    names = {dof.index: dof.name for dof in scalar_dofs(setup.builder)}
    labels = tendon_values(setup.builder, "tendon_label")
    own = [each for each in setup.actuators if each.kp and not each.is_ours]
    lags = [(("joint", names[d]), each.lag) for each in own for d in each.dofs if d in names]
    lags += [(("tendon", labels[each.tendon]), each.lag) for each in own if each.tendon is not None]
    counts = Counter(key for key, _ in lags)
    return {key: lag for key, lag in lags if counts[key] == 1}
