"""Applies the user's drags to a run: holding kinematic bodies, and pulling or placing others."""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial.transform import Rotation

from steelviz.sim.data.geometry import Floats, Geometry
from steelviz.sim.data.world_labels import copies_of, original
from steelviz.sim.drag.kinematic import KinematicDrag, KinematicDragState
from steelviz.sim.drag.spring import PullSpring, TurnSpring
from steelviz.sim.errors import InputError
from steelviz.sim.settings.options import refusals
from steelviz.sim.state.host_mirror import HostMirror
from steelviz.sim.state.placement import (
    Pose,
    Vector,
    check_placeable,
    kinematic,
    move_anchors,
    place,
    pose_of,
)


class Pin(NamedTuple):
    """A body that stays at a pose, whatever acts on it."""

    body: int
    pose: Vector


class DraggerState(NamedTuple):
    drags: tuple[tuple[int, KinematicDragState], ...] = ()
    spring: PullSpring | TurnSpring | Pin | None = None


IDLE = DraggerState()


class Dragger:
    def __init__(self, mirror: HostMirror, geometry: Geometry) -> None:
        self._mirror, self._geometry = mirror, geometry
        self._drags: dict[int, KinematicDrag] = {}
        self._spring: PullSpring | TurnSpring | Pin | None = None
        self._scene_force: tuple[int, Floats] | None = None  # put back after the step

    @property
    def held(self) -> frozenset[int]:
        return frozenset(body for body, drag in self._drags.items() if drag.target is not None)

    @property
    def targets(self) -> dict[int, Vector]:
        """The pose that each held body is on its way to, or rests at."""
        drags = self._drags.items()
        return {body: drag.target.numbers() for body, drag in drags if drag.target is not None}

    @property
    def is_busy(self) -> bool:
        return bool(self._drags) or self._spring is not None

    @property
    def pulled(self) -> int | None:
        """The body that is being pulled, turned or pinned, if there is one."""
        return None if self._spring is None else self._spring.body

    def state(self) -> DraggerState:
        if not self.is_busy:
            return IDLE
        drags = tuple((body, drag.state()) for body, drag in self._drags.items())
        return DraggerState(drags, self._spring)

    def restore(self, state: DraggerState) -> None:
        known, self._drags, self._spring = self._drags, {}, state.spring
        for body, drag in state.drags:
            self._drags[body] = known.get(body) or KinematicDrag(self._mirror, self._geometry, body)
            self._drags[body].restore(drag)

    def hold(self, body: int, pose: ArrayLike) -> None:
        if not self._is_kinematic(body):
            raise InputError(f"{self._label(body)} is not kinematic: pull it instead")
        with refusals():
            check_placeable(self._geometry, body)
            target = Pose.of(_finite(pose, 7, "a pose"))
        if body not in self._drags:
            self._drags[body] = KinematicDrag(self._mirror, self._geometry, body)
        self._drags[body].target = target

    def release(self, body: int) -> None:
        if body in self.held:
            self._drags[body].release()

    def pull(self, body: int, local_point: ArrayLike, target: ArrayLike) -> None:
        point, goal = _finite(local_point, 3, "a point"), _finite(target, 3, "a target")
        self._spring = PullSpring(body, self._tree_mass(body), point, goal)

    def turn(self, body: int, target: ArrayLike) -> None:
        with refusals():
            rotation = Rotation.from_quat(_finite(target, 4, "a quaternion"))
        self._spring = TurnSpring(body, self._tree_mass(body), rotation)

    def place(self, joint: int, dof: int, position: float) -> None:
        joints = self._geometry.joints
        if not 0 <= joint < len(joints.label):
            raise InputError(f"there is no joint {joint}")
        dofs = joints.qd_start[joint + 1] - joints.qd_start[joint]
        if not 0 <= dof < dofs or joints.q_start[joint + 1] - joints.q_start[joint] != dofs:
            raise InputError(f"{joints.label[joint]!r} has no slide or hinge {dof}")
        if not abs(position) < np.finfo(np.float32).max:
            raise InputError(f"a joint's position is a finite number, not {position}")
        self._mirror.write("joint_q", joints.q_start[joint] + dof, position)
        self._mirror.write("joint_qd", joints.qd_start[joint] + dof, 0.0)

    def put(self, body: int, pose: ArrayLike) -> None:
        """Put a tree's root body at a pose at once, at rest, and keep it there until `let_go`."""
        geometry, mirror = self._geometry, self._mirror
        with refusals():
            target = Pose.of(_finite(pose, 7, "a pose"))
        joint = geometry.bodies.joint[body]
        if joint >= 0 and geometry.joints.kind[joint] != "free":
            anchor = Pose.of(mirror.read("joint_X_p")[joint])
            move_anchors(
                mirror, joint, (target * pose_of(mirror, body).inverse() * anchor).numbers()
            )
            return
        self._drags.pop(body, None)
        self._spring = Pin(body, target.numbers())
        self._hold_pinned()

    def put_back(self, labels: Collection[str], start: Floats) -> None:
        """Give the joints that carry these bodies their coordinates in `start`, at rest."""
        bodies, joints, copies = (
            self._geometry.bodies,
            self._geometry.joints,
            copies_of(self._geometry),
        )
        chosen = np.array([original(label, copies) in labels for label in bodies.label], np.bool_)
        carries = np.isin(np.arange(len(joints.label)), bodies.joint[chosen])
        coordinates = np.repeat(carries, np.diff(joints.q_start))
        self._mirror.write("joint_q", coordinates, start[coordinates])
        self._mirror.write("joint_qd", np.repeat(carries, np.diff(joints.qd_start)), 0.0)

    def let_go(self) -> None:
        self._spring = None

    def reclaim(self) -> None:
        """Undo what a controller has just done to the bodies that the user holds."""
        for drag in self._drags.values():
            drag.reclaim()
        self._hold_pinned()

    def begin_step(self, dt: float) -> None:
        for body, drag in list(self._drags.items()):
            if self._is_kinematic(body):  # an edit may have made it dynamic
                drag.begin_step(dt)
            if drag.is_home or not self._is_kinematic(body):
                del self._drags[body]
        if isinstance(self._spring, PullSpring | TurnSpring):
            body = self._spring.body
            force = self._mirror.read("body_f")[body]
            self._scene_force = (body, force)
            self._mirror.write("body_f", body, force + self._spring.wrench(self._mirror, dt))

    def end_step(self) -> None:
        for drag in self._drags.values():
            drag.end_step()
        if self._scene_force is not None:
            self._mirror.write("body_f", *self._scene_force)
            self._scene_force = None
        self._hold_pinned()

    def _hold_pinned(self) -> None:
        if isinstance(pin := self._spring, Pin):
            place(self._mirror, self._geometry, pin.body, pin.pose, np.zeros(6))

    def _tree_mass(self, body: int) -> float:
        """The mass of the articulation that a spring on this body has to move."""
        bodies, mass = self._geometry.bodies, self._mirror.read("body_mass")
        if self._is_kinematic(body) or bodies.joint[body] < 0 or mass[body] <= 0.0:
            raise InputError(f"{self._label(body)} does not answer to forces")
        tree = self._mirror.read("joint_articulation")[bodies.joint]
        moved = (tree == tree[body]) & (bodies.joint >= 0) & ~kinematic(self._mirror)
        return float(mass[moved].sum())

    def _is_kinematic(self, body: int) -> bool:
        if not 0 <= body < len(self._geometry.bodies.label):
            raise InputError(f"there is no body {body}")
        return bool(kinematic(self._mirror)[body])

    def _label(self, body: int) -> str:
        return repr(self._geometry.bodies.label[body])


def _finite(numbers: ArrayLike, count: int, what: str) -> Vector:
    vector = np.array(numbers, dtype=np.float64)
    if vector.shape != (count,) or not np.isfinite(vector).all():
        raise InputError(f"{what} takes {count} finite numbers, not {vector.tolist()}")
    return vector
