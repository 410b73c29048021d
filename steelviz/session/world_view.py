"""Chooses the worlds that the window is sent: the one that the user chose, or those in view."""

import math
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace

import numpy as np

from steelviz.protocol.commands.worlds import LookAtWorlds
from steelviz.render.camera import HALF_VIEW
from steelviz.render.vectors import Array
from steelviz.render.worlds import grid_of, world_centres
from steelviz.sim.data.frame import Frame
from steelviz.sim.data.geometry import Flags, Ints
from steelviz.sim.data.world_frames import packed
from steelviz.sim.run import Run

MOST_BODIES = 2048  # in the worlds that are sent
# A remote window gets these shares, or a frame would take 0.2 s at 20 Mbit/s.
_REMOTE_BODIES, _REMOTE_ROWS = 1 / 2, 1 / 8
_FEWEST_WORLDS = 4  # that are sent, however large they are, and wherever the camera looks
_MARGIN = 1.15  # times the width of the view, so that the camera can move before more are needed
_FRESH = 0.9  # the share of the worlds in view that the last choice must have, to stay


class WorldView:
    def __init__(self, is_remote: bool = False) -> None:
        self.is_remote = is_remote
        self.chosen: int | None = None
        self.look: LookAtWorlds | None = None
        self._shown: dict[int, Flags] = {}  # by the number of worlds, so that forks show the same

    def frame_of(self, run: Run) -> Frame:
        """Return a run's frame, for which no world is solved again that is not sent."""
        return run.frame_of(lambda frame: self._worlds(frame).tolist())

    def only_shown(self, run: Run) -> AbstractContextManager[None]:
        """Within this context, a run solves past steps only in the worlds that are sent."""
        if run.geometry.world_count == 1 or not run.capabilities.has_model:
            return nullcontext()
        return run.only_worlds(self._worlds(self.frame_of(run)).tolist())

    def narrowed(self, frame: Frame) -> Frame:
        """Return a frame as it is sent. One of a replay, or of a single world, stays whole."""
        if frame.geometry.world_count == 1 or type(frame) is not Frame:
            return frame
        share = _REMOTE_ROWS if self.is_remote else 1.0
        return packed(replace(frame, grid=grid_of(frame)), self._worlds(frame), share)

    def _worlds(self, frame: Frame) -> Ints:
        """Return the worlds to send, the nearest to the middle of the view first."""
        count, look = frame.geometry.world_count, self.look
        if self.chosen is not None and 0 <= self.chosen < count:
            return np.array([self.chosen], np.int32)
        centres = world_centres(frame)
        middle = centres[0] if look is None else np.array(look.camera.target)
        distances = np.abs(centres - middle).max(axis=1)
        if look is not None and look.first is not None and 0 <= look.first < count:
            distances[look.first] = -1.0
        nearest = np.argsort(distances, kind="stable").astype(np.int32)
        bodies = round(MOST_BODIES * (_REMOTE_BODIES if self.is_remote else 1.0))
        most = max(bodies * count // max(len(frame.poses), 1), _FEWEST_WORLDS)
        if count <= most:
            return nearest
        is_wanted = _in_view(centres, grid_of(frame).width, look)
        is_wanted[nearest[:_FEWEST_WORLDS]] = True
        wanted = nearest[is_wanted[nearest]][:most]
        # Each new choice makes the window send its shapes to the graphics card again.
        shown = self._shown.get(count)
        if (
            shown is None
            or shown[wanted].mean() < _FRESH
            or not shown[wanted[: len(wanted) // 2 + 1]].all()
            or shown.sum() > 2 * len(wanted)
        ):
            shown = self._shown[count] = np.isin(np.arange(count), wanted)
        return nearest[shown[nearest]]


def _in_view(centres: Array, width: float, look: LookAtWorlds | None) -> Flags:
    """Return a mask of the worlds that may reach into the picture."""
    if look is None:
        return np.ones(len(centres), np.bool_)
    camera = look.camera
    seen = (centres - np.array(camera.target)) @ camera.axes.T
    depth = camera.distance - seen[:, 2:]
    slopes = _MARGIN * HALF_VIEW * np.array([max(look.aspect, 1.0), max(1.0 / look.aspect, 1.0)])
    reach = width * np.array([math.hypot(1.0, slope) for slope in slopes])
    return np.asarray((np.abs(seen[:, :2]) <= depth * slopes + reach).all(axis=1))
