"""What detectors need to know of a model's build: its trees, DOFs, sizes and names."""

import math
from functools import cached_property

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from steelviz.analysis.findings.finding import amount
from steelviz.analysis.findings.solids import bounds_of, placed_bounds
from steelviz.sim.data.geometry import Geometry, ShapeKind
from steelviz.sim.data.transforms import Array

_COLLIDES = 2  # newton.ShapeFlags.COLLIDE_SHAPES
_SHAPELESS = 0.1  # m, the size of a body that has no shape to measure
_SCALAR_JOINTS = ("revolute", "prismatic", "d6")


class ModelFacts:
    """Facts about a model's structure.

    Arrays of bodies have one more entry, so that index -1 is the world.
    """

    def __init__(self, geometry: Geometry, shape_flags: Array) -> None:
        self.geometry = geometry
        self.bodies, self.joints = bodies, joints = geometry.bodies, geometry.joints
        self.body_count = len(bodies.label)
        self.collides = shape_flags & _COLLIDES != 0  # for each shape

        dofs = np.diff(joints.qd_start)
        self.dof_joint = np.repeat(np.arange(len(dofs)), dofs)
        self.dof_body = joints.child[self.dof_joint]
        self.dof_place = np.arange(len(self.dof_joint)) - joints.qd_start[self.dof_joint]
        self.dof_turns = self.dof_place >= joints.linear_dofs[self.dof_joint]
        self.dof_is_free = ~joints.closes_loop[self.dof_joint] & ~bodies.kinematic[self.dof_body]
        scalar = np.isin(joints.kind, _SCALAR_JOINTS)[self.dof_joint]
        # The DOFs that limits, springs and drives act on, and where each is in `joint_q`.
        self.axes = np.flatnonzero(scalar & self.dof_is_free)
        self.axis_coords = (joints.q_start[self.dof_joint] + self.dof_place)[self.axes]

        self.parent = np.append(np.append(joints.parent, -1)[bodies.joint], -1)
        self.tree = self._trees()
        self.responds = self._inherited(self.dof_body[self.dof_is_free])  # an impulse moves it
        self.responds[:-1] &= ~bodies.kinematic
        root = np.append(np.isin(joints.kind, ("free", "distance")), False)[bodies.joint]
        self.floats = self._inherited(np.flatnonzero(root & ~bodies.kinematic))  # its tree does
        moving_parts = np.bincount(self.tree[np.unique(self.dof_body)], minlength=len(self.tree))
        self.is_loose = self.floats & (moving_parts[self.tree] == 1)  # a free rigid object

        extents = np.sort(self._extents(), axis=1)
        # The middle extent is the thickness of a rod, and the width of a plate.
        self.size = np.append(extents[:, 1], np.inf)
        self.length = np.append(extents[:, 2], 0.0)
        self._moving_size = np.where(self.responds, self.size, np.inf)
        self.axis_scale = self.dof_scale(self.axes)
        self.has_loose = bool(self.is_loose.any())

    @cached_property
    def carries(self) -> sparse.csr_array:
        """A (bodies + 1, axes) matrix that is 1 where an axis moves a body."""
        count, own = len(self.parent), self.dof_body[self.axes]
        bodies = above = np.arange(self.body_count)
        chain = []
        while len(bodies):
            chain.append(np.stack([bodies, above]))
            above = self.parent[above]
            bodies, above = bodies[above >= 0], above[above >= 0]
        pairs = np.hstack([np.zeros((2, 0), int), *chain])
        hangs_on = sparse.csr_array((np.ones(pairs.shape[1]), tuple(pairs)), shape=(count, count))
        axes = (np.ones(len(own)), (own, np.arange(len(own))))
        return hangs_on @ sparse.csr_array(axes, shape=(count, len(own)))

    @cached_property
    def link(self) -> Array:
        """For each body, the first of the bodies that it is welded to, or itself."""
        own = np.arange(len(self.parent))
        is_first = np.isin(own, self.dof_body[self.dof_is_free]) | (self.parent < 0)
        first: Array = np.where(is_first, own, self.parent)
        while ((higher := first[first]) != first).any():
            first = higher
        return first

    @cached_property
    def shape_bounds(self) -> Array:
        """The (shapes, 2, 3) least and greatest corner of each shape, in its own frame."""
        return bounds_of(self.geometry.shapes)

    def shapes_of(self, body: int) -> Array:
        """Return a body's shapes in their order, in a time that does not grow with the model."""
        order, starts = self._shapes_by_body
        return order[starts[body + 1] : starts[body + 2]]

    @cached_property
    def _shapes_by_body(self) -> tuple[Array, Array]:
        body = self.geometry.shapes.body
        order = np.argsort(body, kind="stable")
        return order, np.searchsorted(body[order], np.arange(-1, self.body_count + 1))

    def are_one_mechanism(self, pairs: Array) -> Array:
        """Whether two bodies are links of one tree, or a bolted tree's link and a fixed body."""
        bolted = ~self.floats[pairs].any(axis=1) & ~self.responds[pairs].all(axis=1)
        own: Array = bolted | (self.tree[pairs[:, 0]] == self.tree[pairs[:, 1]])
        return own

    def filter_setting(self, pair: Array) -> str:
        """The name by which --set keeps two bodies from colliding."""
        first, second = ("world" if body < 0 else self.bodies.label[body] for body in pair)
        return f"collide:{first}:{second}"

    def body_name(self, body: int) -> str:
        return "the world" if body < 0 else repr(self.bodies.label[body])

    def pair_name(self, pair: Array) -> str:
        return f"{self.body_name(pair.max())} and {self.body_name(pair.min())}"

    def joint_name(self, joint: int) -> str:
        return f"joint {self.joints.label[joint]!r}"

    def owner_name(self, joint: int, tendon: int) -> str:
        """Name the joint or the tendon that a row belongs to. One of the two is -1."""
        if tendon < 0:
            return self.joint_name(joint)
        return f"tendon {self.geometry.tendons.label[tendon]!r}"

    def dof_name(self, dof: int) -> str:
        joint = self.dof_joint[dof]
        if self.joints.kind[joint] == "free":
            return f"the free joint of {self.body_name(self.dof_body[dof])}"
        axis = f"axis {self.dof_place[dof]} of " if self._has_several_dofs(joint) else ""
        return axis + self.joint_name(joint)

    def dof_setting(self, dof: int, quantity: str) -> str:
        """The name by which --set edits one DOF."""
        joint = self.dof_joint[dof]
        axis = f"[{self.dof_place[dof]}]" if self._has_several_dofs(joint) else ""
        return f"joint:{self.joints.label[joint]}{axis}:{quantity}"

    def dof_travel(self, dof: int, value: float) -> tuple[float, str]:
        return (math.degrees(value), "°") if self.dof_turns[dof] else (1000.0 * value, "mm")

    def dof_amount(self, dof: int, value: float, linear: str, angular: str) -> str:
        return amount(value, angular if self.dof_turns[dof] else linear)

    def dof_scale(self, dofs: Array) -> Array:
        """Return each DOF's unit of travel: one radian, or the length of the body that slides."""
        return np.where(self.dof_turns[dofs], 1.0, self.length[self.dof_body[dofs]])

    def pair_codes(self, pairs: Array) -> Array:
        """Return one number for each ordered pair of bodies."""
        return np.asarray((pairs + 1) @ (self.body_count + 1, 1))

    def pair_size(self, pairs: Array) -> Array:
        """The size of the smaller of two bodies."""
        sizes: Array = np.minimum(self.size[pairs[..., 0]], self.size[pairs[..., 1]])
        return sizes

    def mover(self, pairs: Array) -> Array:
        """Return the body of each pair to report: the smaller of those that can respond."""
        first, second, sizes = pairs[..., 0], pairs[..., 1], self._moving_size
        return np.where(sizes[first] <= sizes[second], first, second)

    def _has_several_dofs(self, joint: int) -> bool:
        return bool(self.joints.qd_start[joint + 1] - self.joints.qd_start[joint] > 1)

    def _trees(self) -> Array:
        child = np.flatnonzero(self.parent >= 0)
        links = (np.ones(len(child)), (child, self.parent[child]))
        graph = sparse.coo_array(links, shape=(len(self.parent),) * 2)
        trees: Array = connected_components(graph, directed=False)[1]
        return trees

    def _inherited(self, bodies: Array) -> Array:
        """Return a mask of these bodies, and of all that hang from them."""
        marked = np.zeros(len(self.parent), dtype=np.bool_)
        marked[bodies] = True
        while (newly := marked[self.parent] & ~marked).any():
            marked |= newly
        return marked

    def _extents(self) -> Array:
        """Return the sides of the box around each body's colliders, or its shapes if none
        collides.
        """
        shapes = self.geometry.shapes
        has_collider = np.isin(shapes.body, shapes.body[self.collides])
        counted = (shapes.body >= 0) & (self.collides | (shapes.visible & ~has_collider))
        low = np.full((self.body_count, 3), np.inf)
        high = -low
        own = np.flatnonzero(counted & (shapes.kind != ShapeKind.PLANE))
        bounds = placed_bounds(shapes, own)
        np.minimum.at(low, shapes.body[own], bounds[:, 0])
        np.maximum.at(high, shapes.body[own], bounds[:, 1])
        return np.where(high > low, high - low, _SHAPELESS)
