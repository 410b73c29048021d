"""Finds a run's servos: the slides and hinges whose drive has a stiffness."""

from collections import Counter
from dataclasses import dataclass

import numpy as np

from steelviz.analysis.tuning.results import METRES_PER_RADIAN
from steelviz.sim.data.world_labels import copies_of, original
from steelviz.sim.errors import InputError
from steelviz.sim.run import Run
from steelviz.sim.settings.overrides import matching
from steelviz.sources.controllers.joints import JointTable
from steelviz.sources.robots.actuator import Actuator
from steelviz.sources.robots.robot import RobotScene
from steelviz.sources.robots.skeleton import Dof, scalar_dofs
from steelviz_solver.option import suggest


@dataclass(frozen=True)
class Servo:
    """A position servo. One on a tendon moves several DOFs, and is measured at the first."""

    members: tuple[Dof, ...]
    shares: tuple[float, ...]  # how far each moves when the first moves by 1
    lag: float  # s, of a filter on its control
    world: int

    @property
    def name(self) -> str:
        return self.members[0].name

    @property
    def dof(self) -> int:
        return self.members[0].index

    @property
    def coord(self) -> int:
        return self.members[0].coord

    @property
    def dofs(self) -> list[int]:
        return [member.index for member in self.members]

    @property
    def coords(self) -> list[int]:
        return [member.coord for member in self.members]

    @property
    def scale(self) -> float:
        """The travel that counts as one radian: 1 for a hinge, and a length for a slide."""
        return METRES_PER_RADIAN if self.members[0].slides else 1.0


def servos_of(run: Run) -> list[Servo]:
    """Return the servos of all worlds, in the file's order. Raise `InputError` if there is none."""
    geometry, stiffness = run.geometry, run.simulation.mirror.read("joint_target_ke")
    dofs, copies = JointTable(geometry, ()).dofs, copies_of(geometry)
    actuators, springs = _actuators(run)
    servos = []
    taken: set[str] = set()
    for name, dof in dofs.items():
        plain = original(geometry.joints.label[dof.joint], copies)
        suffix = geometry.joints.label[dof.joint].removeprefix(plain)
        plain = name.replace(plain + suffix, plain, 1)
        if stiffness[dof.index] <= 0.0 or name in taken or plain in springs:
            continue
        actuator, names = actuators.get(plain, (Actuator(name=""), [plain]))
        gears = dict(zip((each + suffix for each in names), actuator.gears, strict=True))
        shares = {name: 1.0}
        if name in gears and all(each in dofs for each in gears):
            shares |= {each: gear / gears[name] for each, gear in gears.items()}
        taken.update(shares)
        world = int(geometry.bodies.world[geometry.joints.child[dof.joint]])
        members = tuple(dofs[each] for each in shares)
        servos.append(Servo(members, tuple(shares.values()), actuator.lag, max(world, 0)))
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
    names = [member.name for servo in servos for member in servo.members]
    owners = [servo for servo in servos for _ in servo.members]
    found = matching(names, pattern) | matching(
        [name.rpartition("[")[0] for name in names], pattern
    )
    chosen = list(dict.fromkeys(owners[index] for index in np.flatnonzero(found)))
    if not chosen or not pattern:
        raise InputError(f"no joint like {pattern!r} has a servo{suggest(pattern, names)}")
    return [servo for servo in chosen if servo.world == chosen[0].world]


def _actuators(run: Run) -> tuple[dict[str, tuple[Actuator, list[str]]], set[str]]:
    """Return each DOF's only servo with the DOFs that it moves, and the DOFs with only springs."""
    if not isinstance(run.scene, RobotScene):
        return {}, set()
    setup = run.scene.robot.setup(run.settings)
    names = {dof.index: dof.name for dof in scalar_dofs(setup.builder)}
    stiff = [each for each in setup.actuators if each.kp and set(each.dofs) <= names.keys()]
    own = [each for each in stiff if not (each.is_passive or each.is_ours)]
    counts = Counter(dof for each in own for dof in each.dofs)
    alone = [each for each in own if all(counts[dof] == 1 for dof in each.dofs) and all(each.gears)]
    driven = {dof for each in stiff if not each.is_passive for dof in each.dofs}
    return (
        {names[d]: (each, [names[dof] for dof in each.dofs]) for each in alone for d in each.dofs},
        {names[dof] for each in stiff for dof in each.dofs if dof not in driven},
    )
