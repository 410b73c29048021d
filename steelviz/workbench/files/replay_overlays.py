"""The replays that lie over what is open."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from steelviz.session.loading import prepare_meshes
from steelviz.sim.data.frame import Frame
from steelviz.sources.replays import Ghost, ReplayScene, haunted, lay_over, own_ghosts
from steelviz.workbench.answers import Answers

if TYPE_CHECKING:
    from steelviz.workbench.workbench import Workbench


class ReplayOverlays:
    """They outlast resets, edits and reloads, and go when another source is opened."""

    def __init__(self, bench: "Workbench") -> None:
        self.laid: tuple[Ghost, ...] = ()  # in the order of the variants under them
        self._bench = bench
        self._answers = Answers()
        self._opening = 0
        self._subject: object = None
        self._pictures: list[Frame] = []

    def lay(self, path: Path) -> None:
        """The worker reads the file. One that it refuses gives a notice."""
        bench = self._bench
        bench.dismiss_notices()
        variants = bench.snapshot.variants
        labels = [variant.frame.label for variant in variants if variant.fork is None]
        focus = bench.focus
        while (parent := variants[focus].parent) is not None:  # a fork may be closed
            focus = parent

        def read(_: object) -> list[Ghost]:
            ghosts = lay_over(path, labels, focus)
            for ghost in ghosts:
                prepare_meshes(ghost.reel.geometry)
            return ghosts

        self._answers.expect(bench.consult(read, f"Reading {path.name}"), self._add)

    def take_off(self, ghost: Ghost) -> None:
        self.laid = tuple(other for other in self.laid if other is not ghost)

    def take_all_off(self) -> None:
        self.laid = ()

    def over(self, frames: Sequence[Frame]) -> list[Frame]:
        """The variants' frames, with their ghosts."""
        if (subject := (*frames, *self.laid)) != self._subject:  # it is asked often in a beat
            self._subject, self._pictures = subject, haunted(frames, self.laid)
        return list(self._pictures)

    def poll(self) -> None:
        self._answers.poll()
        snapshot = self._bench.snapshot
        if snapshot.opening != self._opening:
            self._opening = snapshot.opening
            if isinstance(snapshot.scene, ReplayScene):
                self.laid = ()
                self._add(own_ghosts(snapshot.scene.reels)[1])
            else:
                kept = len(snapshot.variants) if snapshot.reopened else 0
                self.laid = tuple(ghost for ghost in self.laid if ghost.over < kept)

    def _add(self, ghosts: Sequence[Ghost]) -> None:
        self.laid = tuple(sorted([*self.laid, *ghosts], key=lambda ghost: ghost.over))
