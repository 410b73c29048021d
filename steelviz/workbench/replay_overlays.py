"""The replays that lie over what is open."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from steelviz.formats.replay.ghost import Ghost, with_ghosts
from steelviz.protocol.commands.sources import LayOver, TakeOff
from steelviz.sim.data.frame import Frame

if TYPE_CHECKING:
    from steelviz.workbench.workbench import Workbench


class ReplayOverlays:
    """They outlast resets, edits and reloads, and go when another source is opened."""

    def __init__(self, bench: "Workbench") -> None:
        self._bench = bench
        self._subject: object = None
        self._pictures: list[Frame] = []

    @property
    def laid(self) -> tuple[Ghost, ...]:
        return self._bench.snapshot.ghosts

    def lay(self, path: Path) -> None:
        """A file that is refused gives a notice."""
        self._bench.dismiss_notices()
        self._bench.send(LayOver(self._bench.key, path))

    def take_off(self, ghost: Ghost) -> None:
        self._bench.send(TakeOff(ghost.key))

    def take_all_off(self) -> None:
        self._bench.send(TakeOff(None))

    def over(self, frames: Sequence[Frame]) -> list[Frame]:
        """Return the variants' frames with their ghosts. This is asked often for one picture."""
        if (subject := (*frames, *self.laid)) != self._subject:
            self._subject, self._pictures = subject, with_ghosts(frames, self.laid)
        return list(self._pictures)
