"""Plays a saved run's recorded controls into a sandbox that was built on it."""

from collections.abc import Callable, Iterable, Iterator

import numpy as np

from steelviz.sim.inputs.recorded import Holds, RecordedInputs
from steelviz.sim.state.mutations import Edit, Mutation, Notify, ResetWorlds, Write
from steelviz.sources.sandbox.troupe import PerWorldController


class CopiedTape(RecordedInputs):
    """The tape has acts for so many `recorded` copies. Further ones get those of the first."""

    def __init__(
        self, tape: RecordedInputs, troupe: Callable[[], PerWorldController], recorded: int
    ) -> None:
        self._tape, self._troupe, self._recorded = tape, troupe, recorded
        self.capabilities, self._collides = tape.capabilities, True

    @property
    def end(self) -> float:
        return self._tape.end

    def before(self, start: float, end: float, holds: Holds | None = None) -> Iterator[Mutation]:
        """With other bodies, a run is never in a recorded state."""
        return self._translated(self._tape.before(start, end))

    def after(self, end: float) -> Iterator[Mutation]:
        return self._translated(self._tape.after(end))

    def _translated(self, acts: Iterable[Mutation]) -> Iterator[Mutation]:
        troupe = self._troupe()
        copies = np.arange(troupe.copies)
        sources = np.where(copies < self._recorded, copies, 0)
        for act in acts:
            if isinstance(act, Notify):
                yield Notify(act.flags)
            elif isinstance(act, ResetWorlds):
                chosen = act.worlds if self._recorded > 1 else np.array([act.worlds.any()])
                yield ResetWorlds(np.append(chosen[sources], False))
            elif isinstance(act, Write | Edit) and (owner := troupe.owner(act.array)):
                own = troupe.built.store.read(act.array)
                width = int(np.prod(own.shape[1:]))
                source, within = np.divmod(act.where, width if owner == "world" else own.size or 1)
                entries = troupe.entries[owner][:, within // width]
                taken = (source == sources[:, None]) & (entries >= 0)
                where = (entries * width + within % width)[taken].astype(np.int32)
                values = np.broadcast_to(act.values, taken.shape)[taken]
                yield act._replace(where=where, values=values)
