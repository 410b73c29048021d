"""The sandbox's commands. They act on the focused variant, and each can be undone."""

from pathlib import Path

import numpy as np

from steelviz.protocol.commands.base import Command
from steelviz.protocol.commands.sandbox import (
    AddMesh,
    AddRobot,
    AddSolid,
    CopyWorlds,
    DeleteBody,
    DuplicateBody,
)
from steelviz.protocol.sources import EMPTY_WORLD
from steelviz.render.vectors import Array
from steelviz.render.worlds import offset_of
from steelviz.sim.data.spread import Spread
from steelviz.sim.data.world_labels import copies_of, copy_label, labels_of, original
from steelviz.sim.settings.notations import Draw
from steelviz.sim.settings.overrides import RANDOM
from steelviz.workbench.observable import Observable
from steelviz.workbench.selection import Selection
from steelviz.workbench.viewport.controller import ViewportController
from steelviz.workbench.workbench import Workbench

_SIZE = 0.2  # m, the height of a new solid


class SandboxModel(Observable):
    def __init__(self, bench: Workbench, viewer: ViewportController) -> None:
        self._bench, self._viewer = bench, viewer
        self._seed = 0

    @property
    def why_not(self) -> str:
        """Why bodies cannot be added, deleted or copied just now; empty if they can."""
        snapshot = self._bench.snapshot
        if snapshot.scene is None:
            return "nothing is open"
        return snapshot.capabilities.why_bodies_are_fixed

    @property
    def copies(self) -> int:
        variant = self._bench.variant
        return copies_of(variant.frame.geometry) if variant else 1

    @property
    def selected(self) -> str | None:
        """The label that stands for the selected body in every world."""
        variant, selection = self._bench.variant, self._bench.selection
        if variant is None or selection.body is None or selection.find_body(variant) is None:
            return None
        return original(selection.body, self.copies)

    @property
    def seed(self) -> int:
        return next((draw.seed for draw in self._draws().values()), self._seed)

    def open_empty_world(self) -> None:
        self._bench.open_scene(EMPTY_WORLD)

    def add(self, kind: str) -> None:
        self._add(f"adding a {kind}", AddSolid(self._bench.key, kind, _SIZE, self._aim()))

    def add_robot(self, path: Path) -> None:
        self._add(f"adding {path.name}", AddRobot(self._bench.key, path, self._aim()))

    def add_mesh(self, path: Path) -> None:
        self._add(f"adding {path.name}", AddMesh(self._bench.key, path, self._aim()))

    def duplicate(self) -> None:
        if self.selected is not None and (label := self._bench.selection.body):
            self._add(f"duplicating {self.selected}", DuplicateBody(self._bench.key, label))

    def delete(self) -> None:
        if (label := self.selected) is not None:
            self._bench.editor.do(f"deleting {label}", DeleteBody(self._bench.key, label))

    def copy(self, worlds: int) -> None:
        selected = self.selected

        def show_all(_: None) -> None:
            self._bench.selection = Selection()
            self._viewer.frame_selection()
            if selected is not None:
                self._bench.selection = Selection(copy_label(selected, 0, worlds))

        if worlds != self.copies:
            command = CopyWorlds(self._bench.key, worlds)
            self._bench.editor.do(f"copying into {worlds:,} worlds", command).then(show_all)

    def randomize(self, name: str, span: tuple[float, float] | None) -> None:
        """With None, every world has the same value again."""
        draw = span and str(Draw(*span, self.seed))
        self._bench.editor.set_option(RANDOM + name, draw or None)

    def reseed(self, seed: int) -> None:
        self._seed = seed
        draws = {name: str(draw._replace(seed=seed)) for name, draw in self._draws().items()}
        if draws:
            self._bench.editor.edit(draws)

    def go_to_world(self, world: int, spread: Spread) -> None:
        """Select the body that is plotted, else the selected one's copy, and look at it."""
        if (variant := self._bench.variant) is None:
            return
        labels = labels_of(variant.frame.geometry)["body"]
        wanted = (spread.quantity.rpartition(":")[0], self.selected, *labels[:1])
        if label := next((name for name in wanted if name in labels), None):
            self._bench.selection = Selection(copy_label(label, world, self.copies))
            self._bench.world_wanted.emit(world)

    def _add(self, text: str, command: Command[str]) -> None:
        world = self._world_in_view()

        def select(label: str) -> None:
            self._bench.selection = Selection(copy_label(label, world, self.copies))
            self._viewer.bring_into_sight()
            self._viewer.show_whole_body()

        self._bench.editor.do(text, command).then(select)

    def _draws(self) -> dict[str, Draw]:
        settings = self._bench.variant.frame.settings if self._bench.variant else {}
        return {name: Draw.of(text) for name, text in settings.items() if name.startswith(RANDOM)}

    def _world_in_view(self) -> int:
        """That of the body which is nearest to the middle of the view."""
        if self.copies == 1 or not len((frame := self._viewer.frame).poses):
            return 0
        distances = np.linalg.norm(frame.poses[:, :3] - self._viewer.camera.target, axis=1)
        return int(frame.geometry.bodies.world[np.nan_to_num(distances, nan=np.inf).argmin()])

    def _aim(self) -> Array:
        """The middle of the view, in the world that is there."""
        target, variant = np.array(self._viewer.camera.target), self._bench.variant
        if variant is None or self.copies == 1 or not len(variant.frame.poses):
            return target
        first_body = self._world_in_view() * len(variant.frame.poses) // self.copies
        return np.asarray(target - offset_of(variant.frame, first_body))
