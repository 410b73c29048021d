"""Moves a kinematic body that the user drags.

The solver does not move a kinematic body; it only reads its velocity. So a step starts at the
old pose with the velocity that leads to the new one, and the new pose is written after it.
Contacts then see the motion before it happens, and push other bodies out of its way.
"""

from typing import NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation

from steelviz.sim.data.geometry import Geometry, ShapeKind
from steelviz.sim.state.host_mirror import HostMirror
from steelviz.sim.state.placement import Pose, Vector, kinematic, place, pose_of

_LAG = 0.03  # s; it smooths the mouse's jumps, each of which would be a kick
_NEAR = 1e-5  # m; poses that differ by less are one
_SHORTEST_STRIDE = 5e-4  # m; or a sheet of foil in the scene would freeze the drag
_AT_REST = np.zeros(6)


class KinematicDragState(NamedTuple):
    """The state of a kinematic drag between two steps."""

    pose: Pose
    velocity: Vector
    scene_motion: tuple[Pose, Vector] | None
    target: Pose | None


class KinematicDrag:
    """Moves one body to the user's target and, once released, back to where the scene puts it."""

    def __init__(self, mirror: HostMirror, geometry: Geometry, body: int) -> None:
        self._mirror, self._geometry, self._body = mirror, geometry, body
        self._pose = self._next = pose_of(mirror, body)
        self._velocity = _AT_REST
        self._scene_motion: tuple[Pose, Vector] | None = (
            None  # the pose and velocity that the scene wrote
        )
        self._reach, self._stride = _reach_and_stride(mirror, geometry, body)
        self.target: Pose | None = self._pose  # None once released
        self.is_home = False  # the scene has it again

    def state(self) -> KinematicDragState:
        return KinematicDragState(self._pose, self._velocity, self._scene_motion, self.target)

    def restore(self, state: KinematicDragState) -> None:
        self._pose, self._velocity, self._scene_motion, self.target = state
        self._next = self._pose

    def release(self) -> None:
        self.target = self._scene_motion = None
        self._put(self._pose, _AT_REST)

    def reclaim(self) -> None:
        """Undo what a controller has just done to the body, and remember where it wanted it."""
        written = pose_of(self._mirror, self._body)
        if self._distance(written) > _NEAR:
            self._scene_motion = (
                written,
                self._mirror.read("body_qd")[self._body].astype(np.float64),
            )
            self._put(self._pose, self._velocity)

    def begin_step(self, dt: float) -> None:
        if self.target is not None:
            self._head_for(self.target, dt / (dt + _LAG), self._stride, dt)
        elif self._scene_motion is not None:
            pose, velocity = self._scene_motion
            stride = self._stride + dt * self._travel(velocity[:3], velocity[3:])  # to catch up
            self.is_home = self._distance(pose) <= stride
            if self.is_home:
                self._put(pose, velocity)
            else:
                self._head_for(pose, 1.0, stride, dt)

    def end_step(self) -> None:
        if self._next is not self._pose:
            self._put(self._next, self._velocity)

    def _head_for(self, goal: Pose, share: float, stride: float, dt: float) -> None:
        shift, turn = self._offset(goal)
        distance = self._travel(shift, turn)
        share = 1.0 if distance <= _NEAR else min(share, stride / distance)
        pose = self._pose
        ahead = Pose(
            pose.position + share * shift, Rotation.from_rotvec(share * turn) * pose.rotation
        )
        centre = self._mirror.read("body_com")[self._body]
        self._put(
            pose, np.concatenate([ahead.point(centre) - pose.point(centre), share * turn]) / dt
        )
        self._next = ahead

    def _put(self, pose: Pose, velocity: Vector) -> None:
        self._pose = self._next = pose
        self._velocity = velocity
        place(self._mirror, self._geometry, self._body, pose.numbers(), velocity)

    def _offset(self, goal: Pose) -> tuple[Vector, Vector]:
        turn = (goal.rotation * self._pose.rotation.inv()).as_rotvec()
        return goal.position - self._pose.position, turn

    def _distance(self, goal: Pose) -> float:
        return self._travel(*self._offset(goal))

    def _travel(self, shift: Vector, turn: Vector) -> float:
        """Return the farthest that this shift and turn can move any point of the body."""
        return float(np.linalg.norm(shift) + self._reach * np.linalg.norm(turn))


def _reach_and_stride(mirror: HostMirror, geometry: Geometry, body: int) -> tuple[float, float]:
    """How far the body extends from its origin, and how far a point of it may go in a step.

    A contact turns inside out once two shapes overlap by the sum of their half thicknesses,
    so a stride is a quarter of the least such sum.
    """
    shapes = geometry.shapes
    own = shapes.body == body
    others = np.isin(shapes.body, np.flatnonzero(~kinematic(mirror)))
    radius = mirror.read("shape_collision_radius")
    extent = np.linalg.norm(shapes.pose[:, :3], axis=1) + radius
    reach = extent[own & (shapes.kind != ShapeKind.PLANE)].max(initial=0.1)

    # The scale of a primitive holds its half extents, with zeros for those that it lacks.
    half = np.where(shapes.scale > 0.0, shapes.scale, np.inf).min(axis=1)
    thinnest = np.array(
        [np.ptp(mesh.vertices, axis=0).min() / 2.0 for mesh in geometry.shapes.meshes]
    )
    meshed = shapes.mesh >= 0
    half[meshed] = np.abs(shapes.scale[meshed]).min(axis=1) * thinnest[shapes.mesh[meshed]]
    half[shapes.kind == ShapeKind.PLANE] = 0.0
    stride = (half[own].min(initial=reach) + half[others].min(initial=reach)) / 4.0
    return float(reach), max(float(stride), _SHORTEST_STRIDE)
