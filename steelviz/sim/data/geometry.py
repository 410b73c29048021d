"""A model's shapes, bodies and joints as plain data.

With it, no code above `sim` needs to see a Newton `Model`.
"""

from dataclasses import dataclass, field
from enum import IntEnum
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from steelviz.sim.data.materials import Material
from steelviz.sim.data.tendons import NO_TENDONS, TendonTable

Ints = NDArray[np.int32]
Floats = NDArray[np.float32]
Flags = NDArray[np.bool_]


class ShapeKind(IntEnum):
    """The values of `newton.GeoType`, which replay files hold too."""

    PLANE = 1
    HEIGHTFIELD = 2
    SPHERE = 3
    CAPSULE = 4
    ELLIPSOID = 5
    CYLINDER = 6
    BOX = 7
    MESH = 8
    CONE = 9
    CONVEX_MESH = 10
    GAUSSIAN = 11


@dataclass(frozen=True, eq=False)
class Mesh:
    vertices: Floats  # (n, 3), before the shape's scale
    triangles: Ints  # (m, 3)


@dataclass(frozen=True, eq=False)
class Shapes:
    """The model's shapes, as arrays with one entry for each shape."""

    kind: Ints  # a ShapeKind
    body: Ints  # -1 for the world
    pose: Floats  # (n, 7) in the body's frame: x, y, z, qx, qy, qz, qw
    scale: Floats  # (n, 3), as Newton's `shape_scale`
    color: Floats  # (n, 3) sRGB, from 0 to 1
    visible: Flags
    mesh: Ints  # index in `meshes`, or -1; heightfields and Gaussians have one too
    meshes: tuple[Mesh, ...]
    label: tuple[str, ...] = ()  # unique, as the bodies' are
    collides: Flags = field(default_factory=lambda: np.zeros(0, np.bool_))
    world: Ints = field(default_factory=lambda: np.zeros(0, np.int32))  # -1 for that of all worlds
    material: Ints = field(default_factory=lambda: np.zeros(0, np.int32))  # in `materials`, or -1
    materials: tuple[Material, ...] = ()

    @property
    def material_indices(self) -> Ints:
        """`material`, which may be left empty where there are no materials."""
        return self.material if self.materials else np.full(len(self.kind), -1, np.int32)

    @property
    def group(self) -> Ints:
        """Each shape's geom group. It is 0, unless an MJCF says otherwise."""
        groups = np.array([*(material.group for material in self.materials), 0], np.int32)
        return groups[self.material_indices]


@dataclass(frozen=True, eq=False)
class Bodies:
    """The model's bodies, as arrays with one entry for each body."""

    label: tuple[str, ...]  # unique: a repeated label ends in #index
    world: Ints
    kinematic: Flags
    joint: Ints  # the tree joint that carries it, or -1


@dataclass(frozen=True, eq=False)
class Joints:
    """The model's joints, as arrays with one entry for each joint."""

    label: tuple[str, ...]  # unique, as the bodies' are
    kind: tuple[str, ...]  # "revolute", "ball", "free"...
    parent: Ints  # -1 for the world
    child: Ints
    closes_loop: Flags
    parent_anchor: Floats  # (n, 7) in the parent's frame
    child_anchor: Floats  # (n, 7) in the child's frame
    axis: Floats  # (n, 3) of its first DOF, in the anchor's frame; zero where it has none
    linear_dofs: Ints  # so many of its first DOFs and coordinates are in m; the rest turn
    q_start: Ints  # (n + 1,) its range in `joint_q`
    qd_start: Ints  # (n + 1,) its range in `joint_qd`


@dataclass(frozen=True, eq=False)
class Geometry:
    shapes: Shapes
    bodies: Bodies
    joints: Joints
    world_count: int
    up_axis: int  # 0, 1 or 2
    tendons: TendonTable = NO_TENDONS
    # For each entry of `steel:actuator`, a body that it acts on.
    actuator_bodies: Ints = field(default_factory=lambda: np.zeros(0, np.int32))

    @cached_property
    def roots(self) -> Flags:
        """For each body, whether its tree joint attaches it directly to the world."""
        return np.asarray(np.append(self.joints.parent < 0, False)[self.bodies.joint])

    @cached_property
    def trees(self) -> Ints:
        """For each body, the first body of its tree."""
        return first_of_trees(np.append(self.joints.parent, -1)[self.bodies.joint])

    @cached_property
    def movable(self) -> Flags:
        """For each body, whether it is a root that can be put at any pose.

        Such a root is on a free joint, or no loop joint ties its tree to anything outside it.
        """
        joints, trees = self.joints, np.append(self.trees, -1)
        ends = trees[np.stack([joints.parent, joints.child])]
        tied = np.isin(self.trees, ends[:, joints.closes_loop & (ends[0] != ends[1])])
        is_free = np.array([*(kind == "free" for kind in joints.kind), False])[self.bodies.joint]
        return np.asarray(self.roots & (is_free | ~tied))


def first_of_trees(parents: NDArray[np.integer]) -> Ints:
    """Return the first body of each body's tree, given each one's parent or -1."""
    first = np.where(parents < 0, np.arange(len(parents)), parents).astype(np.int32)
    while ((higher := first[first]) != first).any():
        first = higher
    return first
