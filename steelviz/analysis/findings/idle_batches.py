"""Batches of steps between which nothing was done to the run.

A batch ends at every frame, so it is often only a few steps long. Those that merely go on from the
one before are kept as they are, and are looked into together.
"""

from steelviz.analysis.findings.row_store import RowStore
from steelviz.analysis.findings.steps import InspectedSteps
from steelviz.sim.data.transforms import Array
from steelviz.sim.stepping.batch import Batch
from steelviz.sim.stepping.probe import Probe


class IdleBatches:
    def __init__(self, store: RowStore) -> None:
        self._store = store
        self.steps = self.rows = 0
        self._batches: list[Batch] = []
        self._rows: list[Array] = []
        self._tendon_speeds: list[Array] = []

    def take(self, probe: Probe, batch: Batch, before: InspectedSteps) -> bool:
        """Keep a probe's batch if it is one of these, which follow the steps `before`."""
        first, count = before.index + before.count + self.steps, len(batch.steps.row_ends)
        is_next = batch.clock.step == first and probe.step < first + count
        is_alike = probe.settings is before.settings and probe.by_hand == before.by_hand
        if batch.mutations or not (is_next and is_alike):
            return False
        self._batches.append(batch)
        self._rows.append(self._store.keep(batch.steps.rows))
        self._tendon_speeds.append(probe.tendon_speeds_in(batch))
        self.steps += count
        self.rows += len(batch.steps.rows)
        return True

    def joined(self, before: InspectedSteps) -> InspectedSteps:
        return before.followed_by(self._batches, self._rows, self._tendon_speeds)
