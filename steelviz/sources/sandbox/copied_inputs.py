"""Plays a saved run's recorded controls into a sandbox that was built on it."""

from collections.abc import Callable, Iterable, Iterator

import numpy as np

from steelviz.sim.inputs.recorded import Holds, RecordedInputs
from steelviz.sim.state.mutations import ModelEdit, Mutation, Notify, ResetWorlds, Write
from steelviz.sources.sandbox.per_world import PerWorldController


class CopiedInputs(RecordedInputs):
    """Maps recorded inputs onto a sandbox's model.

    The recording has `copies` worlds. Further ones get the inputs of the first.
    """

    def __init__(
        self, inputs: RecordedInputs, per_world: Callable[[], PerWorldController], copies: int
    ) -> None:
        self._inputs, self._per_world, self._copies = inputs, per_world, copies
        self.capabilities, self._collides = inputs.capabilities, True

    @property
    def end(self) -> float:
        return self._inputs.end

    def before(self, start: float, end: float, holds: Holds | None = None) -> Iterator[Mutation]:
        """Yield the inputs before a step. With other bodies, a run is never in a recorded state."""
        return self._translated(self._inputs.before(start, end))

    def after(self, end: float) -> Iterator[Mutation]:
        return self._translated(self._inputs.after(end))

    def _translated(self, mutations: Iterable[Mutation]) -> Iterator[Mutation]:
        per_world = self._per_world()
        copies = np.arange(per_world.copies)
        sources = np.where(copies < self._copies, copies, 0)
        for mutation in mutations:
            if isinstance(mutation, Notify):
                yield Notify(mutation.flags)
            elif isinstance(mutation, ResetWorlds):
                chosen = mutation.worlds if self._copies > 1 else np.array([mutation.worlds.any()])
                yield ResetWorlds(np.append(chosen[sources], False))
            elif isinstance(mutation, Write | ModelEdit) and (
                owner := per_world.owner(mutation.array)
            ):
                own = per_world.built.mirror.read(mutation.array)
                width = int(np.prod(own.shape[1:]))
                source, within = np.divmod(
                    mutation.where, width if owner == "world" else own.size or 1
                )
                entries = per_world.entries[owner][:, within // width]
                taken = (source == sources[:, None]) & (entries >= 0)
                where = (entries * width + within % width)[taken].astype(np.int32)
                values = np.broadcast_to(mutation.values, taken.shape)[taken]
                yield mutation._replace(where=where, values=values)
