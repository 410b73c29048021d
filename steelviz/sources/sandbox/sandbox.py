"""The sandbox, which changes which bodies and how many worlds a run has."""

import os
from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from steelviz.sim.data import limits
from steelviz.sim.data.checks import checked
from steelviz.sim.data.spread import Spread
from steelviz.sim.data.world_labels import copies_of, labels_of, original
from steelviz.sim.errors import InputError
from steelviz.sim.run import Run
from steelviz.sim.settings.notations import Draw, pose_numbers, pose_text
from steelviz.sim.settings.options import Settings, changed, differences, refusals
from steelviz.sim.settings.overrides import RANDOM, matching
from steelviz.sim.settings.sandbox import COPIES
from steelviz.sim.state.placement import Pose, pose_of
from steelviz.sources.sandbox import additions, room
from steelviz.sources.sandbox.arrangement import Arrangement
from steelviz.sources.sandbox.handover import Rearrangement, SandboxState
from steelviz.sources.sandbox.pieces import Piece
from steelviz.sources.sandbox.spread import spread_of
from steelviz_solver.option import suggest

_MOST_MERGED = 64  # of a scene's own worlds, which become one


@checked
class Sandbox:
    """Adds, deletes and copies the bodies of `run`. Its history holds each as a command.

    Whatever is refused raises `InputError`, and changes nothing.
    """

    def __init__(self, run: Run) -> None:
        self.run = run

    def add(self, kind: str, position: ArrayLike, size: float = 0.2) -> str:
        """Add a "box", "sphere" or "capsule", `size` metres high, and return its label."""
        pose = additions.upright_at(position, self.run.geometry.up_axis)
        piece = additions.solid(kind, pose, size, self._taken(), self.run.spec.device)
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

    def delete(self, label: str) -> None:
        """Delete a body and the rest of its tree, in every world, with the joints that hold it."""
        geometry, arrangement = self.run.geometry, self._arrangement()
        labels, copies = labels_of(geometry)["body"], copies_of(geometry)
        tree = np.flatnonzero(geometry.trees == geometry.trees[self._body(label)])
        gone = {original(geometry.bodies.label[body], copies) for body in tree}
        first, *added = arrangement.pieces
        left, deleted = set(labels) - gone, set(arrangement.deleted | gone)
        for piece in list(added):
            bodies = piece.built(self.run.settings).geometry.bodies.label
            if left.isdisjoint(own := {piece.prefix + name for name in bodies}):
                added.remove(piece)
                deleted -= own
        arrangement = replace(arrangement, pieces=(first, *added), deleted=frozenset(deleted))
        text = f"deleted {original(label, copies)!r}"
        self.run.rebuild(Rearrangement(text, self._arrangement(), arrangement, {}))

    def move(self, label: str, pose: ArrayLike) -> None:
        """Put a tree's first body at (x, y, z, qx, qy, qz, qw), at rest: now, and on a reset."""
        run, body, name = self.run, self._body(label), f"body:{label}:pose"
        run.option(name)
        with refusals():
            text = changed({}, {}, {name: pose_text(np.array(pose, dtype=np.float64))})[name]
        target, joint = Pose.of(pose_numbers(text)), run.geometry.bodies.joint[body]
        if run.geometry.joints.kind[joint] != "free":
            mirror = run.simulation.mirror
            anchor = Pose.of(mirror.read("joint_X_p")[joint])
            text = pose_text((target * pose_of(mirror, body).inverse() * anchor).numbers())
        if run.settings.get(name) == text:  # only a change acts
            run.set(name, None)
        run.set(name, text)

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

    def _add(self, piece: Piece, name: str, settings: Settings) -> None:
        arrangement = self._arrangement()
        pieces = (*arrangement.pieces, piece)
        self._grow(replace(arrangement, pieces=pieces), settings, f"added {name!r}")

    def _grow(self, arrangement: Arrangement, changes: Settings, what: str) -> None:
        settings = {**self.run.settings, **changes}
        part_arrays, copies = arrangement.part_arrays(settings), arrangement.copies
        limits.check_count("bodies", copies * len(part_arrays.labels["body"]), limits.BODIES)
        self.run.rebuild(Rearrangement(what, self._arrangement(), arrangement, changes, grows=True))
