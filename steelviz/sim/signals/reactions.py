"""The force and torque that a joint passes from its parent to its child."""

from collections.abc import Sequence

import numpy as np

from steelviz.sim.data.geometry import Geometry
from steelviz.sim.data.signals import Numbers
from steelviz.sim.data.transforms import Array, to_world
from steelviz.sim.signals.labels import Indices
from steelviz.sim.signals.last_step import LastStep, about


class Subtrees:
    """The bodies in the subtree of each of some given bodies."""

    def __init__(self, geometry: Geometry, tops: Indices | Sequence[int]) -> None:
        parents = np.append(geometry.joints.parent, -1)[geometry.bodies.joint]
        place = np.full(len(parents), -1)
        place[tops] = np.arange(len(tops))
        members = above = np.arange(len(parents))
        found = []
        while len(members):
            found.append(np.stack([place[above], members])[:, place[above] >= 0])
            goes_on = parents[above] >= 0
            members, above = members[goes_on], parents[above[goes_on]]
        self.owners, self.members = np.hstack(found)
        self._count = len(tops)

    def sum(self, of_members: Array) -> Numbers:
        """Sum an array with a row for each of `members` to one with a row for each subtree."""
        totals = np.zeros((self._count, *of_members.shape[1:]))
        np.add.at(totals, self.owners, of_members)
        return totals


class Reactions:
    def __init__(self, geometry: Geometry, joints: Indices) -> None:
        self._joints, self._children = joints, geometry.joints.child[joints]
        self._in_tree = ~geometry.joints.closes_loop[joints]
        self._subtrees = Subtrees(geometry, self._children[self._in_tree].tolist())

    def of(self, step: LastStep) -> Numbers:
        """Return the (joints, 6) wrenches in the world's frame, with torques about the anchors."""
        wrenches = np.zeros((len(self._joints), 6))
        wrenches[self._in_tree] = self._subtrees.sum(step.joint_wrenches[self._subtrees.members])
        for place in np.flatnonzero(~self._in_tree):
            own = step.rows.joint == self._joints[place]
            sides = np.where(step.rows.bodies[own, 0] == self._children[place], 1.0, -1.0)
            wrenches[place] = sides @ step.row_wrenches[own]
        wrenches[step.asleep[self._children]] = np.nan
        poses = step.given("body_q")[self._children].astype(np.float64)
        return about(wrenches, to_world(poses, step.given("joint_X_c")[self._joints, :3]))
