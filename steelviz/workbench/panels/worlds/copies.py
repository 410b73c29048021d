"""What the Worlds panel plots across the copies of a scene, and which of them is the worst."""

from steelviz.protocol.commands.questions import ReadSpread
from steelviz.sim.data.spread import RESIDUAL, Spread, quantities
from steelviz.sim.data.world_labels import labels_of
from steelviz.workbench.observable import Observable
from steelviz.workbench.panels.sandbox.panel import SandboxModel
from steelviz.workbench.query import Query
from steelviz.workbench.workbench import Workbench

_PLAY_INTERVAL = 0.2  # simulated s between two readings of the worlds


class CopiesModel(Observable):
    def __init__(self, bench: Workbench, sandboxing: SandboxModel) -> None:
        self.wanted = ""  # the quantity that the user chose last, which this run may lack
        self.against: str | None = None  # likewise, the randomized property; "" for none
        self.by = "farthest"  # as `Spread.worst` takes it
        self._bench, self._sandboxing = bench, sandboxing
        self._query: Query[Spread] = Query(bench)
        self._query.changed.connect(self.notify)

    @property
    def spread(self) -> Spread | None:
        """It is there once `read` has been answered."""
        return self._query.answer

    def choices(self) -> tuple[list[str], str]:
        """Return the quantities that can be plotted, and the one that is."""
        if (variant := self._bench.variant) is None:
            return [], RESIDUAL
        frame = variant.frame
        body = self._sandboxing.selected or next(iter(labels_of(frame.geometry)["body"]), "")
        names = list(quantities(frame, [body, self.wanted.rpartition(":")[0]]))
        first = next(iter(frame.samples.units), f"{body}:z" if body else RESIDUAL)
        return names, self.wanted if self.wanted in names else first

    def read(self) -> None:
        if (variant := self._bench.variant) is None:
            return
        frame, name = variant.frame, self.choices()[1]
        moment = frame.time // _PLAY_INTERVAL if self._bench.snapshot.playing else frame.time
        state = frame.timeline.branch, moment, frame.settings
        question = ReadSpread(variant.key, name) if self._sandboxing.copies > 1 else None
        self._query.follow((variant.key, frame.geometry, name), state, question)

    def go_to(self, world: int) -> None:
        if spread := self.spread:
            self._sandboxing.go_to_world(world, spread)

    def go_to_worst(self) -> None:
        """Ask anew, since the panel may have been out of sight."""
        reply = self._bench.send(ReadSpread(self._bench.key, self.choices()[1]))
        reply.then(lambda spread: self._sandboxing.go_to_world(spread.worst(self.by), spread))
