"""Makes, changes and removes the joints of the selected body."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from steelviz.protocol.commands.sandbox import (
    ChangeJoint,
    JoinBodies,
    ReadJoints,
    RemoveJoint,
    SandboxJoint,
)
from steelviz.render.vectors import Array
from steelviz.sim.data.geometry import Geometry
from steelviz.sim.data.transforms import to_local, to_world
from steelviz.sim.data.world_labels import copies_of, copy_label, labels_of, original
from steelviz.sim.settings.overrides import WORLD
from steelviz.workbench.observable import Observable
from steelviz.workbench.query import Query
from steelviz.workbench.selection import Selection
from steelviz.workbench.viewport.controller import ViewportController
from steelviz.workbench.viewport.snapping import PointPicking, landmarks
from steelviz.workbench.workbench import Workbench


class JointsModel(Observable):
    def __init__(self, bench: Workbench, viewer: ViewportController) -> None:
        self._bench, self._viewer = bench, viewer
        self._all: Query[list[SandboxJoint]] = Query(bench)
        self._all.changed.connect(self.notify)
        self._partner = WORLD
        self._picked_for: object = None

    def read(self) -> None:
        if variant := self._bench.variant:
            self._all.follow(variant.key, variant.frame.geometry, ReadJoints(variant.key))
            self._viewer.shows_joints = bool(self._all.answer)
        if self._picked_for != self._subject():
            self._viewer.picking = None

    @property
    def body(self) -> str | None:
        """The label that stands for the selected body in every world."""
        variant, selection = self._bench.variant, self._bench.selection
        if variant is None or selection.body is None or selection.find_body(variant) is None:
            return None
        return original(selection.body, copies_of(variant.frame.geometry))

    @property
    def partner(self) -> str:
        """What the next joint joins the selected body to."""
        return self._partner if self._partner in self.partners_of(self.body) else WORLD

    def choose_partner(self, label: str) -> None:
        self._partner = label

    def partners_of(self, body: str | None) -> list[str]:
        variant = self._bench.variant
        labels = labels_of(variant.frame.geometry)["body"] if variant else []
        return [WORLD, *(label for label in labels if label != body)]

    @property
    def own(self) -> list[SandboxJoint]:
        """The selected body's joints, with those that hold it first."""
        body = self.body
        joints = [joint for joint in self._all.answer or () if body in (joint.body, joint.to)]
        return sorted(joints, key=lambda joint: joint.body != body)

    @property
    def joint(self) -> SandboxJoint | None:
        """The one that is being edited."""
        own, picked = self.own, self._bench.selection.joint
        chosen = (joint for joint in own if picked == self._in_its_world(joint.label))
        return next(chosen, own[0] if own else None)

    def select(self, label: str) -> None:
        body = self._bench.selection.body
        self._bench.selection = Selection(body, joint=self._in_its_world(label))

    def join(self, kind: str) -> None:
        """Join the selected body at a likely place. The run pauses, so that it can be changed."""
        if (body := self.body) is None:
            return
        bench, to, frame = self._bench, self.partner, self._viewer.frame
        own = self._index(body)
        points = landmarks(frame.geometry, own)
        at = points.mean(axis=0)
        if to != WORLD:
            other = frame.poses[self._index(to)].astype(np.float64)
            middle = to_world(other, landmarks(frame.geometry, self._index(to)).mean(axis=0))
            middle = to_local(frame.poses[own].astype(np.float64), middle)
            at = points[np.linalg.norm(points - middle, axis=1).argmin()]
        command = JoinBodies(bench.key, kind, body, to, at, _likely_axis(kind, frame.geometry, own))
        self._partner = WORLD  # or the next body would be joined to this one's partner unawares
        bench.pause()
        bench.editor.do(f"joining {body}", command).then(partial(self._select_for, body))

    def remove(self) -> None:
        if joint := self.joint:
            self._bench.editor.do(
                f"removing {joint.label}", RemoveJoint(self._bench.key, joint.label)
            )

    def set_kind(self, kind: str) -> None:
        self._change(kind=kind)

    def set_partner(self, label: str) -> None:
        self._change(to=label)

    def set_place(self, axis: int, value: float) -> None:
        self._change(at=np.where(np.arange(3) == axis, value, np.nan))

    def set_axis(self, axis: Array) -> None:
        self._change(axis=axis)

    def move_into_the_tree(self) -> None:
        self._change(closes_loop=False)

    def toggle_picking(self) -> None:
        """Let the next click in the viewport give the joint's place."""
        if self._viewer.picking or (joint := self.joint) is None:
            self._viewer.picking = None
            self.notify()
            return
        bodies = [self._index(label) for label in (joint.body, joint.to) if label != WORLD]
        self._picked_for = self._subject()
        self._viewer.picking = PointPicking(tuple(bodies), lambda point: self._change(at=point))
        self.notify()

    def _change(self, **changes: Any) -> None:
        if (joint := self.joint) and (body := self.body):
            command = replace(ChangeJoint(self._bench.key, joint.label), **changes)
            reply = self._bench.editor.do(f"changing {joint.label}", command)
            reply.then(partial(self._select_for, body))

    def _subject(self) -> object:
        variant = self._bench.variant
        return self._bench.selection, variant and variant.frame.geometry

    def _select_for(self, body: str, label: str) -> None:
        if body == self.body:  # else the user has gone on to another
            self.select(label)

    def _index(self, body: str) -> int:
        return self._viewer.frame.geometry.bodies.label.index(self._in_its_world(body))

    def _in_its_world(self, label: str) -> str:
        """Return the label of a part's copy in the selected body's world."""
        variant = self._bench.variant
        if variant is None or (body := self._bench.selection.find_body(variant)) is None:
            return label
        geometry = variant.frame.geometry
        return copy_label(label, int(geometry.bodies.world[body]), copies_of(geometry))


def _likely_axis(kind: str, geometry: Geometry, body: int) -> Array:
    """A slide runs along the body. A wheel or a door turns about z, and a plank or a rod across."""
    x, y, z = sides = np.ptp(landmarks(geometry, body), axis=0).round(6)
    if kind == "slide":
        return np.asarray(np.eye(3)[2 - sides[::-1].argmax()])
    is_wheel, is_door = x == y > z, min(x, y) < min(max(x, y), z)
    return np.asarray(np.eye(3)[2 if is_wheel or is_door else 0 if y > x else 1])
