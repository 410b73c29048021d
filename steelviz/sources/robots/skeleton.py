"""A builder's joints as a tree: their DOFs, and where the bodies and shapes start."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import newton
import numpy as np
import warp as wp
from newton import GeoType, JointType
from numpy.typing import NDArray
from scipy.spatial.transform import Rotation

from steelviz.sim.state.placement import Pose

FLOATING = (JointType.FREE, JointType.DISTANCE)
_SCALAR = (JointType.PRISMATIC, JointType.REVOLUTE, JointType.D6)
_CORNERS = np.array(list(itertools.product((-1.0, 1.0), repeat=3)))
WORLD = Pose(np.zeros(3), Rotation.identity())


@dataclass(frozen=True)
class Dof:
    """One slide or hinge of a tree joint."""

    name: str
    joint: int
    index: int  # in `joint_qd`
    coord: int  # in `joint_q`
    slides: bool

    @property
    def unit(self) -> str:
        return "m" if self.slides else "rad"

    @property
    def force_unit(self) -> str:
        return "N" if self.slides else "N·m"


def transform(pose: Pose) -> wp.transform:
    return wp.transform(*pose.numbers().tolist())


def tree_joints(builder: newton.ModelBuilder) -> list[int]:
    """Return all joints but the loop closures, each after its parent's."""
    return [joint for joint, tree in enumerate(builder.joint_articulation) if tree >= 0]


def closures(builder: newton.ModelBuilder) -> list[int]:
    return [joint for joint, tree in enumerate(builder.joint_articulation) if tree < 0]


def scalar_dofs(builder: newton.ModelBuilder) -> list[Dof]:
    return [dof for joint in tree_joints(builder) for dof in _dofs_of(builder, joint)]


def _dofs_of(builder: newton.ModelBuilder, joint: int) -> list[Dof]:
    if builder.joint_type[joint] not in _SCALAR:
        return []
    slides, hinges = builder.joint_dof_dim[joint]
    label, count = builder.joint_label[joint], slides + hinges
    index, coord = builder.joint_qd_start[joint], builder.joint_q_start[joint]
    return [
        Dof(label if count == 1 else f"{label}[{k}]", joint, index + k, coord + k, k < slides)
        for k in range(count)
    ]


def welded_to(builder: newton.ModelBuilder) -> NDArray[np.int64]:
    """For each body, and last for the world, the first body of its rigid group, or -1."""
    head = np.append(np.arange(builder.body_count), -1)
    for joint in tree_joints(builder):
        if not sum(builder.joint_dof_dim[joint]):
            head[builder.joint_child[joint]] = head[builder.joint_parent[joint]]
    return head


def subtrees(builder: newton.ModelBuilder) -> list[list[int]]:
    """Return, for each body, a list of itself and all its descendants."""
    carried = [[body] for body in range(builder.body_count)]
    for joint in reversed(tree_joints(builder)):
        if builder.joint_parent[joint] >= 0:
            carried[builder.joint_parent[joint]] += carried[builder.joint_child[joint]]
    return carried


def start_poses(builder: newton.ModelBuilder) -> list[Pose]:
    """Return each body's pose at the builder's `joint_q`, and last the world's."""
    poses = [*(Pose.of(pose) for pose in builder.body_q), WORLD]
    for joint in tree_joints(builder):
        anchor = poses[builder.joint_parent[joint]] * Pose.of(builder.joint_X_p[joint])
        inner = Pose.of(builder.joint_X_c[joint]).inverse()
        poses[builder.joint_child[joint]] = anchor * _offset(builder, joint) * inner
    return poses


def _offset(builder: newton.ModelBuilder, joint: int) -> Pose:
    first = builder.joint_q_start[joint]
    if builder.joint_type[joint] in FLOATING:
        return Pose.of(builder.joint_q[first : first + 7])
    if builder.joint_type[joint] == JointType.BALL:
        return Pose.of([0.0, 0.0, 0.0, *builder.joint_q[first : first + 4]])
    offset = WORLD
    for dof in _dofs_of(builder, joint):
        travel = np.array(builder.joint_axis[dof.index], float) * builder.joint_q[dof.coord]
        if dof.slides:
            offset *= Pose(travel, WORLD.rotation)
        else:
            offset *= Pose(WORLD.position, Rotation.from_rotvec(travel))
    return offset


def colliders(builder: newton.ModelBuilder) -> list[int]:
    collides = int(newton.ShapeFlags.COLLIDE_SHAPES)
    return [shape for shape, flags in enumerate(builder.shape_flags) if flags & collides]


def owner(builder: newton.ModelBuilder, shape: int) -> str:
    """Return the label under which to report a shape: its body's, or its own if it is static."""
    body = builder.shape_body[shape]
    return str(builder.body_label[body] if body >= 0 else builder.shape_label[shape])


def shape_bounds(builder: newton.ModelBuilder, poses: Sequence[Pose]) -> NDArray[np.float64]:
    """Return each shape's bounding box in the world, as (shapes, 2, 3).

    A plane counts as a point.
    """
    bounds = np.empty((builder.shape_count, 2, 3))
    for shape, body in enumerate(builder.shape_body):
        pose = poses[body] * Pose.of(builder.shape_transform[shape])
        points, radius = _core(builder, shape)
        placed = pose.point(points)
        bounds[shape] = placed.min(axis=0) - radius, placed.max(axis=0) + radius
    return bounds


def _core(builder: newton.ModelBuilder, shape: int) -> tuple[NDArray[np.float64], float]:
    """Points, and a radius about their hull, that enclose a shape."""
    kind, scale = builder.shape_type[shape], np.array(builder.shape_scale[shape], float)
    if kind in (GeoType.MESH, GeoType.CONVEX_MESH):
        return builder.shape_source[shape].vertices * scale, 0.0
    if kind in (GeoType.SPHERE, GeoType.CAPSULE):
        return _CORNERS * (0.0, 0.0, scale[1] * (kind == GeoType.CAPSULE)), scale[0]
    if kind in (GeoType.CYLINDER, GeoType.CONE):
        turns = np.linspace(0.0, 2.0 * np.pi, 64, endpoint=False)
        rim = np.column_stack([np.cos(turns), np.sin(turns), np.ones_like(turns)])
        return np.vstack([rim, -rim]) * scale[[0, 0, 1]], 0.0
    return _CORNERS * scale * (kind in (GeoType.BOX, GeoType.ELLIPSOID)), 0.0


def pair_values(builder: newton.ModelBuilder, column: str) -> list[Any]:
    """Return one column of the builder's explicit pairs of shapes."""
    return list(builder.custom_attributes[f"steel:pair_{column}"].values or ())
