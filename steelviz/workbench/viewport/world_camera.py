"""Takes the camera to a world and back, and tells the simulation which worlds it can see."""

from typing import TYPE_CHECKING

import numpy as np

from steelviz.protocol.commands.worlds import LookAtWorlds
from steelviz.render.camera import Camera
from steelviz.render.worlds import frame_world
from steelviz.workbench.workbench import Workbench

if TYPE_CHECKING:
    from steelviz.workbench.viewport.controller import ViewportController

_NOTICEABLE = 0.08  # of the camera's distance, by which it or its target has to move


class WorldCamera:
    def __init__(self, bench: Workbench, viewer: "ViewportController") -> None:
        self._bench, self._viewer = bench, viewer
        self._awaited: int | None = None  # the world to frame, once a frame shows it
        self._latest: int | None = None  # the one that was last asked for
        self._overview: Camera | None = None  # from before a world was chosen
        self._sent: LookAtWorlds | None = None
        self._opening = bench.snapshot.opening
        bench.world_wanted.connect(self.look_at)
        for signal in (bench.changed, bench.updated, viewer.changed):
            signal.connect(self._follow)

    def look_at(self, world: int) -> None:
        self._forget_other_source()
        if self._bench.world is not None and self._overview is None:
            self._overview = self._viewer.camera
        self._awaited = self._latest = world
        self._follow()

    def _forget_other_source(self) -> None:
        """Not on `opened`, since the camera moves on that signal too, and may do so first."""
        snapshot = self._bench.snapshot
        if snapshot.opening != self._opening:
            self._opening, self._sent = snapshot.opening, None
            if not snapshot.reopened:
                self._awaited = self._latest = self._overview = None

    def _follow(self) -> None:
        bench, viewer = self._bench, self._viewer
        if (variant := bench.variant) is None:
            return
        self._forget_other_source()
        if bench.world is not None and (body := bench.selection.find_body(variant)) is not None:
            own = int(variant.frame.geometry.bodies.world[body])
            if own not in (-1, bench.world):  # a body that is selected must not stay out of sight
                bench.choose_world(own)
        if bench.world is None and self._overview is not None:
            overview, self._overview, self._awaited = self._overview, None, None
            viewer.camera = overview
        if variant.frame.worlds is not None:
            self._tell_the_view()
        # A seek may be on its way too, and the world is to be framed where that leaves it.
        shown, world = variant.frame.worlds, self._awaited
        is_still = bench.settled or bench.snapshot.playing
        if world is not None and (shown is None or (world in shown and is_still)):
            self._awaited = None
            viewer.camera = frame_world(
                viewer.camera, viewer.frame, world, viewer.focused_tile.aspect
            )

    def _tell_the_view(self) -> None:
        variant, first = self._bench.variant, self._latest
        assert variant is not None
        if self._awaited is None and (body := self._bench.selection.find_body(variant)) is not None:
            first = int(variant.frame.geometry.bodies.world[body])
        look = LookAtWorlds(self._viewer.camera, self._viewer.focused_tile.aspect, first)
        if self._sent is None or _differs(self._sent, look):
            self._sent = look
            self._bench.send(look)


def _differs(old: LookAtWorlds, new: LookAtWorlds) -> bool:
    moves = [np.subtract(old.camera.target, new.camera.target), old.camera.eye - new.camera.eye]
    has_moved = np.linalg.norm(moves, axis=1).max() > _NOTICEABLE * new.camera.distance
    return bool(has_moved) or (old.first, round(old.aspect, 1)) != (new.first, round(new.aspect, 1))
