"""Finds which bodies and joints of two models are the same part, and how their frames relate."""

import re
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from steelviz.sim.errors import InputError
from steelviz.sim.run import Run
from steelviz.sim.state.placement import Pose
from steelviz_solver.option import suggest

Twins = dict[int, int]  # the second model's index, by the first's

ORIGIN = Pose.of([0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 1.0])
SAME_PLACE = 2e-6  # m, and as a share of the distance from the origin
SAME_ANGLE = 1e-5  # rad


class Model:
    """A run's model after its first step, by when a controller has set its gains."""

    def __init__(self, run: Run) -> None:
        self.run, self.geometry, self.settings = run, run.geometry, run.settings
        mirror = run.simulation.mirror
        self.start, self.start_time = mirror.read_state(), run.time
        self.read: Callable[[str], NDArray[Any]] = mirror.read
        run.advance()

    def anchors(self, joint: int) -> tuple[Pose, Pose]:
        return Pose.of(self.read("joint_X_p")[joint]), Pose.of(self.read("joint_X_c")[joint])

    def parent(self, body: int) -> int:
        joint = self.geometry.bodies.joint[body]
        return -1 if joint < 0 else int(self.geometry.joints.parent[joint])

    def is_free(self, body: int) -> bool:
        joint = self.geometry.bodies.joint[body]
        return bool(joint < 0 or self.geometry.joints.kind[joint] == "free")

    def at_rest(self, body: int, ancestor: int) -> Pose:
        """Return a body's pose in an ancestor's frame with the joints at zero, or as it starts."""
        pose = ORIGIN
        while body not in (ancestor, -1):
            if self.is_free(body):
                above = ORIGIN if ancestor < 0 else Pose.of(self.start["body_q"][ancestor])
                return above.inverse() * Pose.of(self.start["body_q"][body]) * pose
            outer, inner = self.anchors(self.geometry.bodies.joint[body])
            pose, body = outer * inner.inverse() * pose, self.parent(body)
        return pose


class Matching:
    """`names` maps labels of the first model to those of the second, where they differ."""

    def __init__(self, first: Model, second: Model, names: Mapping[str, str]) -> None:
        self.first, self.second = first, second
        ours, theirs = first.geometry, second.geometry
        _check(names, first, second)
        self.bodies = _by_label(ours.bodies.label, theirs.bodies.label, names)
        named = _by_label(ours.joints.label, theirs.joints.label, names)
        for one, other in named.items():
            pair = int(ours.joints.child[one]), int(theirs.joints.child[other])
            is_carrier = not (ours.joints.closes_loop[one] or theirs.joints.closes_loop[other])
            if is_carrier and pair[0] not in self.bodies and pair[1] not in self.bodies.values():
                self.bodies[pair[0]] = pair[1]
        if not self.bodies:
            raise InputError(
                "the two have no body with the same label, so say which are the same, as in "
                f"--map {(*ours.bodies.label, 'FIRST')[0]}={(*theirs.bodies.label, 'SECOND')[0]}"
            )
        carriers = ((ours.bodies.joint[a], theirs.bodies.joint[b]) for a, b in self.bodies.items())
        self.joints = {int(a): int(b) for a, b in carriers if min(a, b) >= 0}
        self.joints |= {
            a: b
            for a, b in named.items()
            if ours.joints.closes_loop[a] and theirs.joints.closes_loop[b]
        }
        self.tendons = _by_label(ours.tendons.label, theirs.tendons.label, names)

    @cached_property
    def offsets(self) -> dict[int, Pose]:
        """For each matched body, the second model's frame of it, in the first model's.

        Two files may give one body different frames. That is no difference if the body's mass
        lies in the same place all the same.
        """
        offsets = {-1: ORIGIN}
        for body in sorted(self.bodies, key=self._depth):
            offsets[body] = ORIGIN
            if not self._has_same_mass(body, ORIGIN):
                shift = self._shift(body, offsets)
                offsets[body] = shift if self._has_same_mass(body, shift) else ORIGIN
        return offsets

    def misplacement(self, body: int) -> Pose:
        """Return the move, in its own frame, that puts the second's body where the first's is."""
        return self._shift(body, self.offsets).inverse() * self.offsets[body]

    def _shift(self, body: int, offsets: Mapping[int, Pose]) -> Pose:
        """Return the second's frame in the first's, if their nearest matched ancestors agree."""
        above = self.first.parent(body)
        while above >= 0 and above not in self.bodies:
            above = self.first.parent(above)
        theirs = self.second.at_rest(self.bodies[body], self.bodies.get(above, -1))
        return self.first.at_rest(body, above).inverse() * offsets[above] * theirs

    def _depth(self, body: int) -> int:
        depth = 0
        while (body := self.first.parent(body)) >= 0:
            depth += 1
        return depth

    def _has_same_mass(self, body: int, offset: Pose) -> bool:
        """Whether the centres and the shapes of the inertias agree. The amounts may differ."""
        twin, turn = self.bodies[body], offset.rotation.as_matrix()
        centre = offset.point(self.second.read("body_com")[twin])
        ours = self.first.read("body_inertia")[body].astype(np.float64)
        theirs = turn @ self.second.read("body_inertia")[twin] @ turn.T
        is_alike = np.allclose(
            ours * theirs.trace(), theirs * ours.trace(), 0.0, 1e-4 * ours.trace() * theirs.trace()
        )
        return is_alike and is_same_place(centre, self.first.read("body_com")[body])


def is_same_place(first: NDArray[Any], second: NDArray[Any]) -> bool:
    return bool(np.allclose(first, second, SAME_PLACE, SAME_PLACE))


def is_no_move(pose: Pose) -> bool:
    return is_same_place(pose.position, np.zeros(3)) and pose.rotation.magnitude() < SAME_ANGLE


def _check(names: Mapping[str, str], first: Model, second: Model) -> None:
    for model, side, wanted in ((first, "first", names), (second, "second", names.values())):
        geometry = model.geometry
        labels = (*geometry.bodies.label, *geometry.joints.label, *geometry.tendons.label)
        for label, count in Counter(list(wanted)).items():
            if label not in labels:
                hint = suggest(label, labels)
                raise InputError(f"the {side} model has no body, joint or tendon {label!r}{hint}")
            if count > 1:
                raise InputError(f"two parts are mapped to {label!r}")


def _by_label(first: Sequence[str], second: Sequence[str], names: Mapping[str, str]) -> Twins:
    """Match by the user's map, then by equal labels, then by the plain end of each label."""
    index = {label: at for at, label in enumerate(second)}
    twins = {at: index[names[n]] for at, n in enumerate(first) if names.get(n) in index}
    for key in (str, _plain):
        taken = set(twins.values())
        ours = [(key(label), at) for at, label in enumerate(first) if at not in twins]
        theirs = [(key(label), at) for at, label in enumerate(second) if at not in taken]
        counts, found = Counter(text for text, _ in ours + theirs), dict(theirs)
        twins |= {at: found[text] for text, at in ours if text in found and counts[text] == 2}
    return twins


def _plain(label: str) -> str:
    """A USD's label may be a path, and has underscores for what a prim's name cannot hold."""
    return re.sub(r"[^\w@]|_", "", label.rpartition("/")[2]).lower()
