"""The user's hand on a body, from the press of a button to its release.

A dynamic body follows on a spring. A kinematic one follows exactly, and stays where it is put.
In the sandbox, the gizmo carries any tree.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.spatial.transform import Rotation

from steelviz.protocol.commands.edits import Drag, Hold, Pull, SetDown, Turn
from steelviz.render.camera import Camera
from steelviz.render.gizmo import Gizmo, GizmoDrag, Handle
from steelviz.render.layout import Tile
from steelviz.render.vectors import Array, to_world
from steelviz.render.view import PullLine
from steelviz.workbench.viewport.snapping import Snap

_TURN_RATE = 0.01  # rad for each pixel


@dataclass(frozen=True, eq=False)
class Press:
    """Where a drag began, and on what."""

    camera: Camera
    tile: Tile
    run: int  # its key
    x: float
    y: float
    body: int
    label: str
    pose: Array
    kinematic: bool
    offset: Array  # from where its world is simulated to where it is drawn

    def in_its_world(self, pose: Array) -> Array:
        return np.concatenate([pose[:3] - self.offset, pose[3:]])


class Grab(ABC):
    def __init__(self, press: Press) -> None:
        self.press = press
        self.pull: PullLine | None = None  # to be drawn
        self.gizmo: Gizmo | None = None  # likewise

    @abstractmethod
    def follow(self, x: float, y: float) -> Drag:
        """Return what to do to the run, now that the mouse is at this pixel."""

    def _hold(self, pose: Array, handle: Handle | None = None) -> Drag:
        self.gizmo = Gizmo(pose, handle)
        return Hold(self.press.run, self.press.body, self.press.in_its_world(pose))


class HandleGrab(Grab):
    """A drag of one of the gizmo's handles."""

    def __init__(self, press: Press, handle: Handle, snap: Snap | None = None) -> None:
        super().__init__(press)
        self._handle, self._snap = handle, snap
        self.gizmo = Gizmo(press.pose, handle)
        self._drag = GizmoDrag(self.gizmo, handle, press.camera, press.tile, press.x, press.y)

    def follow(self, x: float, y: float) -> Drag:
        pose, press = self._drag.pose_at(x, y), self.press
        if self._snap:
            pose = self._snap.applied(press.in_its_world(press.pose), press.in_its_world(pose))
            pose[:3] += press.offset
        return self._hold(pose, self._handle)


class CarryGrab(HandleGrab):
    """The sandbox's drag of a handle. It needs no step, and its end is a undo command."""

    def __init__(
        self, press: Press, handle: Handle, pushes: Callable[[], bool], snap: Snap | None
    ) -> None:
        super().__init__(press, handle, snap)
        self.end: Array | None = None  # in the body's world; None until the mouse has moved
        self._pushes = pushes  # whether it is to travel there, as a kinematic body in play does

    def follow(self, x: float, y: float) -> Drag:
        travel = super().follow(x, y)
        assert self.gizmo is not None
        end = self.end = self.press.in_its_world(self.gizmo.pose)
        return travel if self._pushes() else SetDown(self.press.run, self.press.body, end)


class PullGrab(Grab):
    """A point of the body moves across the screen as far as the mouse does."""

    def __init__(self, press: Press, local_point: Array) -> None:
        super().__init__(press)
        self._local_point = local_point
        self._anchor = to_world(press.pose, local_point)

    def follow(self, x: float, y: float) -> Drag:
        press = self.press
        shift = self._under(x, y) - self._under(press.x, press.y)
        if press.kinematic:
            return self._hold(np.concatenate([press.pose[:3] + shift, press.pose[3:]]))
        pull = self.pull = PullLine(press.body, self._local_point, self._anchor + shift)
        return Pull(press.run, pull.body, pull.local_point, pull.target - press.offset)

    def _under(self, x: float, y: float) -> Array:
        return self.press.camera.point_under(self.press.tile, x, y, self._anchor)


class TurnGrab(Grab):
    """The body rolls under the mouse, as a ball would."""

    def follow(self, x: float, y: float) -> Drag:
        press = self.press
        right, up, _ = press.camera.axes
        turn = Rotation.from_rotvec(_TURN_RATE * ((x - press.x) * up + (y - press.y) * right))
        quaternion = (turn * Rotation.from_quat(press.pose[3:])).as_quat()
        if press.kinematic:
            return self._hold(np.concatenate([press.pose[:3], quaternion]))
        return Turn(press.run, press.body, quaternion)
