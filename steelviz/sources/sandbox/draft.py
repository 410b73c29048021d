"""Works out one change of a run's mechanism, and turns it into the command that makes it."""

import math
from collections.abc import Collection, Iterable
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from steelviz.sim.data.geometry import first_of_trees
from steelviz.sim.data.world_labels import labels_of
from steelviz.sim.errors import InputError
from steelviz.sim.run import Run
from steelviz.sim.settings.options import Settings, changed, refusals
from steelviz.sim.settings.overrides import ANCHORS, RANDOM, SOFTNESS, parts
from steelviz.sim.state.kinematics import eval_fk
from steelviz.sim.state.placement import Pose, Vector, kinematic
from steelviz.sources.sandbox.arrangement import Arrangement
from steelviz.sources.sandbox.assembly import roles_in
from steelviz.sources.sandbox.handover import Rearrangement
from steelviz.sources.sandbox.mechanism import Joint, numbers
from steelviz.sources.sandbox.room import OF_JOINTS
from steelviz_solver import Value

OF_ITS_PLACE = ("pose", "start_x", "start_y", "start_z")
_OF_A_BALL = ("stiffness", "damping", "friction", "armature")
_OF_ITS_SHAPE = ("start", "axis", *ANCHORS)


class Draft:
    """The mechanism of `arrangement`, open to changes. The run changes only with `command`."""

    def __init__(self, run: Run, arrangement: Arrangement) -> None:
        mechanism = arrangement.mechanism
        self.arrangement = arrangement
        self.joints = {joint.label: joint for joint in mechanism.joints}
        self.poses, self.scales = dict(mechanism.poses), dict(mechanism.scales)
        self.changes: dict[str, Value] = {}
        self._run, self._before = run, arrangement
        labels = labels_of(run.geometry)
        self._bodies = {label: index for index, label in enumerate(labels["body"])}
        self._joints = {label: index for index, label in enumerate(labels["joint"])}

    def joined_to(self, bodies: Iterable[str]) -> set[str]:
        """Return these bodies, and all that the sandbox's joints connect with them."""
        found = set(bodies)
        while more := {
            body
            for joint in self.joints.values()
            for body in joint.bodies
            if body not in found and not found.isdisjoint(joint.bodies)
        }:
            found |= more
        return found

    def piece_of(self, body: str) -> set[str]:
        """Return the bodies of a body's tree, as far as it goes without the sandbox's joints."""
        geometry = self._run.geometry
        above = np.append(geometry.joints.parent, -1)
        above[[self._joints[label] for label in self.joints]] = -1
        first = first_of_trees(above[geometry.bodies.joint])
        return {n for n, index in self._bodies.items() if first[index] == first[self._bodies[body]]}

    def place(self, bodies: Iterable[str], as_they_stand: bool = False) -> None:
        """Note where these bodies and those joined to them start, or let them start as they stand.

        Any edits that have moved them are taken in, since their joints may be about to change.
        """
        if not (bodies := self.joined_to(bodies)):
            return
        simulation, joints = self._run.simulation, self._run.geometry.joints
        poses = simulation.read("body_q") if as_they_stand else _start_poses(self._run)
        for body in sorted(bodies):
            if not np.isfinite(pose := poses[self._bodies[body]]).all():
                raise InputError(f"the pose of {body!r} is not finite; reset the run first")
            self.poses[body] = numbers(Pose.of(pose).numbers())
            carrier = int(self._run.geometry.bodies.joint[self._bodies[body]])
            joint = next((j for n, j in self.joints.items() if self._joints[n] == carrier), None)
            if joint is not None:
                self.clear("joint", joint.label, ("start",))
            if joint is not None and joint.to is None:
                anchor = numbers(simulation.read("joint_X_p")[carrier])
                self.joints[joint.label] = replace(joint, to_anchor=anchor)
            if joint is not None or (carrier >= 0 and joints.kind[carrier] == "free"):
                self.clear("body", body, OF_ITS_PLACE)

    def clear(self, kind: str, label: str, keys: Collection[str]) -> None:
        """Take back these edits of a part."""
        for name in edits_of(self._run.settings, kind, label):
            if parts(name)[2] in keys:
                self.changes[name] = None

    def can_carry(self, body: str) -> bool:
        """Whether all that holds a body to the world was made in the sandbox."""
        geometry, own = self._run.geometry, [self._joints[label] for label in self.joints]
        bodies = [self._bodies[label] for label in self.joined_to([body])]
        return bool(np.isin(geometry.bodies.joint[geometry.trees[bodies]], own).all())

    def carry(self, body: str, shift: Pose) -> None:
        """Move a body and all that is joined to it, with their joints to the world."""
        self.place([body])
        for each in (moved := self.joined_to([body])):
            self.poses[each] = numbers((shift * Pose.of(self.poses[each])).numbers())
        for joint in self.joints.values():
            if joint.to is None and joint.body in moved:
                anchor = numbers((shift * Pose.of(joint.to_anchor)).numbers())
                self.joints[joint.label] = replace(joint, to_anchor=anchor)

    def remove(self, bodies: Collection[str]) -> None:
        """Take out all that names these bodies."""
        self.place(b for joint in self.joints.values() for b in joint.bodies if b in bodies)
        self.joints = {n: j for n, j in self.joints.items() if set(j.bodies).isdisjoint(bodies)}
        for body in bodies:
            self.poses.pop(body, None)
            self.scales.pop(body, None)

    def resize(self, body: str, scale: Vector, stretch: Vector) -> None:
        self.scales[body] = numbers(scale)
        if own := [label for label, joint in self.joints.items() if joint.body == body]:
            self.place([body])
        for label in own:
            joint = self.joints[label]
            self.joints[label] = joint.moved_to(stretch * joint.anchor[:3], self.poses)

    def exchange(self, label: str, new: Joint) -> None:
        """Put a joint in another's place. If only its point differs, it keeps its position."""
        old = self.joints[label]
        if (new.kind, new.to) == (old.kind, old.to) and np.allclose(new.axis, old.axis):
            new = old.moved_to(new.anchor[:3], self.poses)
        else:
            new = new.anchored(self.poses)
        joints = (new if joint is old else joint for joint in self.joints.values())
        self.joints = {joint.label: joint for joint in joints}

    def tune(self, label: str, cone: float, fields: Settings) -> None:
        """Set a joint's cone, and edits of its fields."""
        if cone != self.joints[label].cone:
            self.clear("joint", label, ("cone_angle",))  # that edit would hide the new one
        joint = self.joints[label] = replace(self.joints[label], cone=float(cone))
        if not cone >= 0.0 or (joint.kind != "ball" and math.isfinite(cone)):
            raise InputError("only a ball joint has a cone, and its angle is 0 or more")
        edits = {f"joint:{label}:{key}": value for key, value in fields.items()}
        with refusals():
            changed({}, {}, edits)
        allowed = {"weld": (), "ball": _OF_A_BALL}.get(joint.kind, fields.keys() - _OF_ITS_SHAPE)
        for key in fields.keys() - allowed:
            raise InputError(f"a {joint.kind} joint takes no {key}")
        self.changes |= edits

    def reorder(self, label: str, closes_loop: bool) -> None:
        """Make a joint the first choice to close its loop, or the last."""
        joint = {label: self.joints.pop(label)}
        self.joints = self.joints | joint if closes_loop else joint | self.joints

    def command(self, text: str, grows: bool = True) -> Rearrangement:
        settings = {
            n: v for n, v in {**self._run.settings, **self.changes}.items() if v is not None
        }
        is_kinematic = kinematic(self._run.simulation.mirror)
        ends = {body for joint in self.joints.values() for body in joint.bodies}
        mechanism = replace(
            self.arrangement.mechanism,
            joints=tuple(sorted(self.joints.values(), key=lambda j: not _needs_tree(j, settings))),
            poses=self.poses,
            scales=self.scales,
            roots=frozenset(body for body in ends if is_kinematic[self._bodies[body]]),
        )
        after = replace(self.arrangement, mechanism=mechanism)
        wanted: dict[str, Value] = {}
        if mechanism.joints:
            apart = replace(after, mechanism=replace(mechanism, joints=())).part_arrays(settings)
            closing = [role.joint for role in roles_in(apart, mechanism) if role.closes_loop]
            self._check_closures(closing, mechanism.roots, settings)
            wanted = self._options(closing)
        return Rearrangement(text, self._before, after, wanted | self.changes, grows)

    def _options(self, closing: Collection[Joint]) -> dict[str, Value]:
        """Switch on what the first joint or loop needs. Later ones leave it as it is."""
        closes = self._run.geometry.joints.closes_loop
        had = [closes[self._joints[joint.label]] for joint in self._before.mechanism.joints]
        firsts = not had, bool(closing) and not any(had)
        return {name: True for name, is_first in zip(OF_JOINTS, firsts, strict=True) if is_first}

    @staticmethod
    def _check_closures(closing: Iterable[Joint], roots: Collection[str], now: Settings) -> None:
        for joint in closing:
            if all(body in roots for body in joint.bodies):
                raise InputError(
                    f"{joint.body!r} is kinematic, so a joint would not move it. Switch that off "
                    "first, or join it to a body that can move."
                )
            if _needs_tree(joint, now):
                raise InputError(
                    f"{joint.label!r} would close a loop, which takes a hinge, a ball joint or a "
                    "weld with no limit, spring or drive. This loop has no such joint."
                )


def edits_of(settings: Settings, kind: str, label: str) -> list[str]:
    """Return the names of the edits that are of just this part, or of one of its DOFs or copies."""
    own = f"{kind}:{label}"
    return [
        name
        for name in settings
        if (stem := name.removeprefix(RANDOM).rpartition(":")[0]) == own
        or stem.startswith((f"{own}[", f"{own}@"))
    ]


def _needs_tree(joint: Joint, settings: Settings) -> bool:
    """Whether a joint has anything that the solver leaves out of one that closes a loop."""
    fields = {parts(n)[2]: settings[n] for n in edits_of(settings, "joint", joint.label)}
    acting = {key for key, value in fields.items() if value or key.startswith("limit_")}
    is_tuned = not acting.issubset((*_OF_ITS_SHAPE, *SOFTNESS))
    return joint.kind == "slide" or math.isfinite(joint.cone) or is_tuned


def _start_poses(run: Run) -> NDArray[np.float32]:
    """Return the poses that a reset would give the bodies."""
    simulation, model = run.simulation, run.simulation.mirror.model
    simulation.mirror.flush()
    state = model.state()
    state.joint_q.assign(simulation.start_coordinates())
    eval_fk(model, state)
    return np.array(state.body_q.numpy())
