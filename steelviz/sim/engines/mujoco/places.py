"""Maps the parts of a MuJoCo model to those of the run's model, by their names."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import mujoco
import numpy as np
from mujoco import mjtJoint

from steelviz.sim.data.geometry import Geometry
from steelviz.sim.model.mjspec.conversion import Indices, Names, dof_name
from steelviz.sim.model.mjspec.equalities import COUPLING, SECOND_POINT

SERVO = "drive of "  # and a joint's name: the actuator that stands for the joint's drive
TENDON_SERVO = "tendon drive of "  # likewise

FREE, BALL, SLIDE, HINGE = (int(mjtJoint(kind)) for kind in range(4))


@dataclass(frozen=True, eq=False)
class Places:
    """For each part of the MuJoCo model, its index in the run's, or -1."""

    body: Indices
    shape: Indices  # by geom
    joint: Indices
    dof: Indices  # by joint: its first
    coordinate: Indices  # likewise
    closure: Indices  # by equality: the loop joint
    coupling: Indices  # by equality: its entry in Newton's table of equalities
    distance: Indices  # by tendon: the distance joint
    tendon: Indices
    tendon_servo: Indices  # by tendon: the MuJoCo actuator that stands for its drive
    servo: Indices  # by joint: the MuJoCo actuator that stands for its drive

    def in_copy(self, geometry: Geometry, copy: int, copies: int, couplings: int) -> "Places":
        """The places of the same parts in another copy of the scene."""
        joints = geometry.joints
        counts = {
            "body": len(geometry.bodies.label),
            "shape": len(geometry.shapes.label),
            **dict.fromkeys(("joint", "closure", "distance"), len(joints.label)),
            "dof": joints.qd_start[-1],
            "coordinate": joints.q_start[-1],
            "coupling": couplings,
            "tendon": len(geometry.tendons.label),
        }
        shifts = {name: copy * (count // copies) for name, count in counts.items()}
        own = {name: getattr(self, name) for name in counts}
        return replace(self, **{n: np.where(at < 0, -1, at + shifts[n]) for n, at in own.items()})


class NameIndex:
    """Finds the run's parts by the names that they have in MuJoCo."""

    def __init__(self, geometry: Geometry, names: Names) -> None:
        self._joints = joints = geometry.joints
        self.body, self.joint, self.shape, self.tendon = (
            {name: index for index, name in enumerate(own)} for own in names
        )
        self._dofs = {name: (joint, 0) for name, joint in self.joint.items()}
        for name, joint in self.joint.items():
            if joints.kind[joint] == "d6":
                count = int(joints.qd_start[joint + 1] - joints.qd_start[joint])
                self._dofs |= {dof_name(name, k, count): (joint, k) for k in range(count)}

    def places(self, model: mujoco.MjModel) -> Places:
        joint_names = names_of(model, "joint", model.njnt)
        found = [self._dofs.get(name, (-1, 0)) for name in joint_names]
        joint, k = np.array(found, np.intp).reshape(-1, 2).T
        equalities = names_of(model, "equality", model.neq)
        tendons = names_of(model, "tendon", model.ntendon)
        loops = {n: j for n, j in self.joint.items() if self._joints.closes_loop[j]}
        ropes = {n: j for n, j in self.joint.items() if self._joints.kind[j] == "distance"}
        numbers = (name.removeprefix(COUPLING) for name in equalities)
        actuators = {n: i for i, n in enumerate(names_of(model, "actuator", model.nactuator))}
        return Places(
            body=np.append(-1, _found(self.body, names_of(model, "body", model.nbody)[1:])),
            shape=_found(self.shape, names_of(model, "geom", model.ngeom)),
            joint=joint,
            dof=np.where(joint < 0, -1, self._joints.qd_start[joint] + k),
            coordinate=np.where(joint < 0, -1, self._joints.q_start[joint] + k),
            closure=_found(loops, [name.removesuffix(SECOND_POINT) for name in equalities]),
            coupling=np.array([int(n) if n.isdecimal() else -1 for n in numbers], np.intp),
            distance=_found(ropes, tendons),
            tendon=_found(self.tendon, tendons),
            tendon_servo=_found(actuators, [TENDON_SERVO + name for name in tendons]),
            servo=_found(actuators, [SERVO + name for name in joint_names]),
        )


def names_of(model: mujoco.MjModel, kind: str, count: int) -> list[str]:
    """Return the names of a kind of part. One with none has the label that an import gives it."""
    number = getattr(mujoco.mjtObj, f"mjOBJ_{kind.upper()}")
    return [mujoco.mj_id2name(model, number, i) or f"{kind}_{i}" for i in range(count)]


def _found(index: Mapping[str, int], names: Sequence[str]) -> Indices:
    return np.array([index.get(name, -1) for name in names], np.intp)
