"""The size and the pose of the selected body, as numbers to read and type."""

import numpy as np

from steelviz.protocol.commands.base import Command
from steelviz.protocol.commands.sandbox import LowerBody, PutBody, ResizeBody
from steelviz.render.vectors import Array, euler_degrees
from steelviz.sim.data.solids import ROUND_SIDES, Solid, solid_of
from steelviz.workbench.observable import Observable
from steelviz.workbench.viewport.controller import ViewportController
from steelviz.workbench.workbench import Workbench


class BodyModel(Observable):
    """Each change pauses the run first, or the body would fall before the next number is typed."""

    def __init__(self, bench: Workbench, viewer: ViewportController) -> None:
        self.keeps_proportions = False
        self._bench, self._viewer = bench, viewer

    @property
    def solid(self) -> Solid | None:
        variant = self._bench.variant
        body = self._bench.selection.find_body(variant) if variant else None
        return None if variant is None or body is None else solid_of(variant.frame.geometry, body)

    @property
    def position(self) -> Array | None:
        return None if (pose := self._pose()) is None else pose[:3]

    @property
    def angles(self) -> Array | None:
        """In degrees, about the world's x, then y, then z."""
        return None if (pose := self._pose()) is None else euler_degrees(pose)

    def set_size(self, axis: int, length: float) -> None:
        if (solid := self.solid) is None or (label := self._bench.selection.body) is None:
            return
        sides = np.full(3, np.nan)
        sides[axis] = length
        if axis < (round_sides := ROUND_SIDES.get(solid.kind, 0)):
            sides[:round_sides] = length
        if self.keeps_proportions:
            sides = solid.size * length / solid.size[axis]
        self._do(f"resizing {label}", ResizeBody(self._bench.key, label, sides))

    def set_position(self, axis: int, value: float) -> None:
        self._put(np.where(np.arange(6) == axis, value, np.nan))

    def set_angle(self, axis: int, degrees: float) -> None:
        self._put(np.where(np.arange(6) == 3 + axis, degrees, np.nan))

    def set_down(self) -> None:
        if (label := self._bench.selection.body) is not None:
            self._do(f"moving {label}", LowerBody(self._bench.key, label))

    def _put(self, numbers: Array) -> None:
        if (label := self._bench.selection.body) is not None:
            self._do(f"moving {label}", PutBody(self._bench.key, label, numbers))

    def _do(self, text: str, command: Command[None]) -> None:
        self._bench.pause()
        self._bench.editor.do(text, command).then(lambda _: self._viewer.show_whole_body())

    def _pose(self) -> Array | None:
        variant = self._bench.variant
        if variant is None or (body := self._bench.selection.find_body(variant)) is None:
            return None
        pose = variant.frame.poses[body].astype(np.float64)
        return pose if np.isfinite(pose).all() else None
