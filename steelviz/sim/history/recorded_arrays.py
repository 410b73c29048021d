"""Reads the arrays of past steps from their records, which is much quicker than solving again."""

from collections.abc import Iterator
from typing import Any

from numpy.typing import NDArray

from steelviz.sim.inputs.records import Block, RunState
from steelviz.sim.signals.logbook import Logged
from steelviz.sim.state.host_mirror import HostMirror
from steelviz.sim.state.mutations import Configure, ModelEdit, Mutation, Write


class RecordedInstant:
    """Reads a run's arrays at each step of one block. `mirror` must hold that block's model."""

    def __init__(self, block: Block, mirror: HostMirror) -> None:
        self.moment: RunState = block.checkpoint.moment
        # What a change of settings did to the model is not in the records. The state always is.
        self.has_all_arrays = True
        self._block, self._mirror = block, mirror
        self._arrays = dict(block.checkpoint.arrays)
        self._pending: dict[str, list[Write | ModelEdit]] = {}

    @property
    def logged(self) -> Logged:
        return self.moment.logged

    def read(self, name: str) -> NDArray[Any]:
        if name in self.moment.state:
            return self.moment.state[name]
        if name not in self._arrays:
            self._arrays[name] = self._mirror.built(name)
        if changes := self._pending.pop(name, None):
            array = self._arrays[name] = self._arrays[name].copy()
            for change in changes:
                array.reshape(-1)[change.where] = change.values
        return self._arrays[name]

    def walk(self) -> Iterator[int]:
        """Move through the block one step at a time, and yield each step's number."""
        yield self._block.first
        for step in self._block.steps:
            for mutation in step.before + step.after:
                self._apply(mutation)
            self.moment = step.reached
            yield self.moment.clock.step

    def _apply(self, mutation: Mutation) -> None:
        if isinstance(mutation, Write | ModelEdit):
            self._pending.setdefault(mutation.array, []).append(mutation)
        elif isinstance(mutation, Configure) and mutation.flags:
            self.has_all_arrays = False
