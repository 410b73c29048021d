"""The sandbox, which changes which bodies and joints, and how many worlds, a run has."""

import math
import os
from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from steelviz.sim.data import limits
from steelviz.sim.data.checks import checked
from steelviz.sim.data.solids import Solid, checked_size, solid_of
from steelviz.sim.data.spread import Spread
from steelviz.sim.data.world_labels import copies_of, labels_of, original
from steelviz.sim.errors import InputError
from steelviz.sim.run import Run
from steelviz.sim.settings.notations import Draw, pose_numbers, pose_text
from steelviz.sim.settings.options import Settings, changed, differences, refusals
from steelviz.sim.settings.overrides import RANDOM, WORLD, matching, parts
from steelviz.sim.settings.sandbox import COPIES, JOINTS
from steelviz.sim.state.placement import Pose
from steelviz.sources.sandbox import additions, room
from steelviz.sources.sandbox.arrangement import Arrangement
from steelviz.sources.sandbox.draft import OF_ITS_PLACE, Draft, edits_of
from steelviz.sources.sandbox.handover import Rearrangement, SandboxState
from steelviz.sources.sandbox.mechanism import Joint, numbers
from steelviz.sources.sandbox.pieces import Piece
from steelviz.sources.sandbox.spread import spread_of
from steelviz_solver import Value
from steelviz_solver.option import suggest

_MOST_MERGED = 64  # of a scene's own worlds, which become one


@checked
class Sandbox:
    """Adds, joins, deletes and copies the bodies of `run`. Its history holds each as a command.

    Whatever is refused raises `InputError`, and changes nothing.
    """

    def __init__(self, run: Run) -> None:
        self.run = run

    def add(self, kind: str, position: ArrayLike, size: ArrayLike = 0.2) -> str:
        """Add a "box", "sphere", "capsule" or "cylinder", and return its label.

        `size` is its height in metres, or its lengths along x, y and z.
        """
        pose = additions.upright_at(position, self.run.geometry.up_axis)
        piece = additions.solid(kind, pose, size, self._taken(), self.run.spec.device)
        self._add(piece, piece.variant.label, {})
        return piece.variant.label

    def add_mesh(
        self,
        path: str | os.PathLike[str],
        position: ArrayLike = (0, 0, 0),
        size: float | None = None,
    ) -> str:
        """Add a mesh from its file, standing on `position`. `size` is its longest side."""
        base = additions.upright_at(position, self.run.geometry.up_axis)
        if size is not None:
            checked_size("mesh", size)
        piece = additions.mesh(Path(path), base, size, self._taken(), self.run.spec.device)
        self._add(piece, piece.variant.label, {})
        return piece.variant.label

    def add_robot(self, path: str | os.PathLike[str], position: ArrayLike = (0, 0, 0)) -> str:
        """Add a robot from its file, and return the label of its first body.

        Its labels and controls begin with `NAME/`.
        """
        pose = additions.upright_at(position, self.run.geometry.up_axis)
        piece = additions.robot(Path(path), pose, self._taken(), self.run.spec.device)
        wanted = room.suiting(self.run.settings, piece.scene.settings)
        defaults = {control.name: control.default for control in piece.controls}
        self._add(piece, piece.prefix[:-1], wanted | defaults)
        return piece.prefix + piece.built(self.run.settings).geometry.bodies.label[0]

    def duplicate(self, label: str, position: ArrayLike) -> str:
        """Add a free body that is like this one, edits included, and return its label."""
        run, of, taken = self.run, self._label(label), self._taken()
        turn = self._pose(label).rotation
        pose = Pose(additions.checked_point(position, "a position"), turn)
        whole = self._arrangement().part_arrays(run.settings)
        piece = additions.duplicate(whole, of, pose, taken, run.spec.device)
        new = piece.variant.label
        edits = {
            name.replace(f"{kind}:{of}", f"{kind}:{new}", 1): run.settings[name]
            for kind in ("body", "shape")
            for name in edits_of(run.settings, kind, of)
            if parts(name)[2] not in OF_ITS_PLACE
        }
        self._add(piece, new, edits)
        return new

    def delete(self, label: str) -> None:
        """Delete a body in every world, with its joints and the rest of its robot.

        Bodies that were joined to it here stay.
        """
        draft, label = self._draft(), self._label(label)
        gone, arrangement = draft.piece_of(label), draft.arrangement
        draft.remove(gone)
        first, *added = arrangement.pieces
        left = set(labels_of(self.run.geometry)["body"]) - gone
        deleted = set(arrangement.deleted | gone)
        for piece in list(added):
            bodies = piece.built(self.run.settings).geometry.bodies.label
            if left.isdisjoint(own := {piece.prefix + name for name in bodies}):
                added.remove(piece)
                deleted -= own
        draft.arrangement = replace(arrangement, pieces=(first, *added), deleted=frozenset(deleted))
        self.run.rebuild(draft.command(f"deleted {label!r}", grows=False))

    def move(self, label: str, pose: ArrayLike) -> None:
        """Put a body at (x, y, z, qx, qy, qz, qw), at rest: now, and on a reset.

        The bodies that are joined to it come along.
        """
        run, geometry, body = self.run, self.run.geometry, self._body(label)
        with refusals():
            name, text = f"body:{label}:pose", pose_text(np.array(pose, dtype=np.float64))
            text = str(changed({}, {}, {name: text})[name])
        target, root = Pose.of(pose_numbers(text)), int(geometry.trees[body])
        joint, mirror = geometry.bodies.joint[root], run.simulation.mirror
        if self.is_mounted(label):  # its tilt decides whether it can touch the ground
            draft = self._draft()
            draft.carry(self._label(label), target * self._pose(label).inverse())
            run.rebuild(draft.command(f"moved {self._label(label)!r}"))
            return
        if root != body:
            is_everywhere = label not in geometry.bodies.label
            first = geometry.bodies.label[root]
            name = f"body:{self._label(first) if is_everywhere else first}:pose"
        run.option(name)
        if root != body or geometry.joints.kind[joint] != "free":
            is_free = geometry.joints.kind[joint] == "free"
            carrier = mirror.read("body_q")[root] if is_free else mirror.read("joint_X_p")[joint]
            text = pose_text((target * self._pose(label).inverse() * Pose.of(carrier)).numbers())
        if run.settings.get(name) == text:  # only a change acts
            run.set(name, None)
        run.set(name, text)

    def is_mounted(self, label: str) -> bool:
        """Whether a body is held to the world, and only by joints that `join` made."""
        return bool(self.joints) and self._draft().can_carry(self._label(label))

    def size(self, label: str) -> tuple[float, ...]:
        """Return a solid's lengths along its own x, y and z, in metres."""
        return numbers(self._solid(label).size)

    def resize(self, label: str, size: ArrayLike) -> None:
        """Give a solid these three lengths, or this height in its present proportions.

        It keeps its centre and its density, and its own joints keep their places on it.
        """
        draft, solid, label = self._draft(), self._solid(label), self._label(label)
        if np.ndim(size) == 0:
            size = solid.size * (checked_size("box", size) / solid.size[2])
        sides = checked_size(solid.kind, size)
        draft.resize(label, solid.scale_for(sides), sides / solid.size)
        self.run.rebuild(draft.command(f"resized {label!r}"))

    def join(
        self,
        kind: str,
        body: str,
        to: str = WORLD,
        at: ArrayLike = (0, 0, 0),
        axis: ArrayLike = (0, 0, 1),
        cone: float = math.inf,
        **edits: Value,
    ) -> str:
        """Join two bodies as they stand, with a "hinge", "slide", "ball" or "weld".

        `at` and `axis` are in the frame of `body`, and `cone` is the most that a ball joint turns.
        `edits` are a joint's fields, such as `stiffness=5.0`. Returns the joint's label.
        """
        draft = self._draft()
        joint = self._new_joint(additions.new_label(kind, self._taken()), kind, body, to, at, axis)
        draft.place(joint.bodies, as_they_stand=True)
        draft.joints[joint.label] = joint.anchored(draft.poses)
        draft.tune(joint.label, cone, edits)
        self.run.rebuild(draft.command(f"joined {joint.body!r} by {joint.label!r}"))
        return joint.label

    def change_joint(
        self,
        label: str,
        kind: str | None = None,
        to: str | None = None,
        at: ArrayLike | None = None,
        axis: ArrayLike | None = None,
        cone: float | None = None,
        closes_loop: bool | None = None,
        **edits: Value,
    ) -> str:
        """Change what is given of a joint that `join` made, and return its label.

        With another kind it gets another label, and loses its edits. With `closes_loop=False`,
        another joint of its loop closes that instead.
        """
        draft, old = self._draft(), self.joint(label)
        if is_replaced := kind not in (None, old.kind):
            label = additions.new_label(str(kind), self._taken())
        new = self._new_joint(
            label,
            kind or old.kind,
            old.body,
            to or old.to or WORLD,
            old.anchor[:3] if at is None else at,
            old.axis if axis is None else axis,
        )
        draft.place((*old.bodies, *new.bodies))
        draft.exchange(old.label, new)
        draft.tune(label, (math.inf if is_replaced else old.cone) if cone is None else cone, edits)
        if closes_loop is not None:
            draft.reorder(label, closes_loop)
        self.run.rebuild(draft.command(f"changed {label!r}"))
        return label

    def remove_joint(self, label: str) -> None:
        """Remove a joint that `join` made. Its bodies go on as they move now."""
        draft = self._draft()
        draft.place(self.joint(label).bodies)
        del draft.joints[label]
        self.run.rebuild(draft.command(f"removed {label!r}"))

    @property
    def joints(self) -> tuple[Joint, ...]:
        """The joints that `join` has made, here or in the run that was saved."""
        return Arrangement.of(self.run).mechanism.joints

    def joint(self, label: str) -> Joint:
        """Return one of `joints`."""
        joints = {joint.label: joint for joint in self.joints}
        if label not in joints:
            raise InputError(f"the sandbox has made no joint {label!r}{suggest(label, joints)}")
        return joints[label]

    def copy(self, worlds: int) -> None:
        """Set the number of copies. New ones go on from the state of the first."""
        with refusals():
            COPIES.check(worlds)
        if worlds != (arrangement := self._arrangement()).copies:
            self._grow(replace(arrangement, copies=worlds), {}, f"{worlds:,} worlds")

    def randomize(self, name: str, low: float, high: float, seed: int = 0) -> None:
        """Give each world its own value of an edit, such as "body:box 1:friction"."""
        self.run.set(RANDOM + name, str(Draw(low, high, seed)))

    def spread(self, quantity: str) -> Spread:
        """Return each world's values of a metric, "residual", or the like of "box 1:speed"."""
        return spread_of(self.run, quantity)

    def seek(self, step: int) -> None:
        """Go to a past step, as `Run.seek` does."""
        self.run.seek(step)

    def mark(self) -> SandboxState:
        """Return a snapshot of the sandbox, for `restore`."""
        return SandboxState.of(Arrangement.of(self.run), self.run.simulation)

    def restore(self, mark: SandboxState) -> None:
        """Bring back the bodies, worlds and settings of a snapshot. Time does not go back."""
        text, now = "brought back an arrangement", Arrangement.of(self.run)
        changes = differences(self.run.settings, mark.settings)
        self.run.rebuild(Rearrangement(text, now, mark.arrangement, changes, earlier=mark))

    def _arrangement(self) -> Arrangement:
        if reason := self.run.capabilities.why_bodies_are_fixed:
            raise InputError(reason)
        arrangement = Arrangement.of(self.run)
        if arrangement.copies == 1 and (worlds := self.run.geometry.world_count) > _MOST_MERGED:
            raise InputError(
                f"the scene's {worlds:,} worlds would become one, and the limit is {_MOST_MERGED}"
            )
        return arrangement

    def _taken(self) -> set[str]:
        labels = (label for own in labels_of(self.run.geometry).values() for label in own)
        return {*labels, *self._arrangement().deleted, *self.run.options}

    def _body(self, label: str) -> int:
        labels = self.run.geometry.bodies.label
        if ("*" in label and label not in labels) or not (found := matching(labels, label)).any():
            raise InputError(f"there is no body {label!r}{suggest(label, labels)}")
        return int(found.argmax())

    def _label(self, body: str) -> str:
        """Return the label that stands for a body in every world."""
        geometry = self.run.geometry
        return original(geometry.bodies.label[self._body(body)], copies_of(geometry))

    def _pose(self, body: str) -> Pose:
        pose = self.run.simulation.read("body_q")[self._body(body)]
        if not np.isfinite(pose).all():
            raise InputError(f"the pose of {body!r} is not finite; reset the run first")
        return Pose.of(pose)

    def _solid(self, label: str) -> Solid:
        if (solid := solid_of(self.run.geometry, self._body(label))) is None:
            raise InputError(f"{label!r} is not one solid or one mesh, so it has no size to change")
        return solid

    def _new_joint(
        self, label: str, kind: str, body: str, to: str, at: ArrayLike, axis: ArrayLike
    ) -> Joint:
        """Check a joint's description. Its anchor on `to` has yet to be set."""
        additions.check_kind("joint", kind, JOINTS)
        body, other = self._label(body), None if to == WORLD else self._label(to)
        if body == other:
            raise InputError(f"{body!r} cannot be joined to itself")
        if (length := np.linalg.norm(axis := additions.checked_point(axis, "an axis"))) < 1e-6:
            raise InputError("a joint's axis must not be zero")
        anchor = (*numbers(additions.checked_point(at, "a joint's place")), 0.0, 0.0, 0.0, 1.0)
        return Joint(label, kind, body, other, anchor, anchor, numbers(axis / length))

    def _draft(self) -> Draft:
        return Draft(self.run, self._arrangement())

    def _add(self, piece: Piece, name: str, settings: Settings) -> None:
        arrangement = self._arrangement()
        pieces = (*arrangement.pieces, piece)
        self._grow(replace(arrangement, pieces=pieces), settings, f"added {name!r}")

    def _grow(self, arrangement: Arrangement, changes: Settings, what: str) -> None:
        settings = {**self.run.settings, **changes}
        part_arrays, copies = arrangement.part_arrays(settings), arrangement.copies
        limits.check_count("bodies", copies * len(part_arrays.labels["body"]), limits.BODIES)
        self.run.rebuild(Rearrangement(what, self._arrangement(), arrangement, changes, grows=True))
