"""Recorded inputs, which a saved run has in place of code."""

from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace

from steelviz.sim.data.capabilities import Capabilities
from steelviz.sim.data.clock import INSTANT
from steelviz.sim.inputs.records import StepRecord
from steelviz.sim.inputs.source import Driven, InputSource
from steelviz.sim.state.contact_table import NO_CONTACTS, Packed
from steelviz.sim.state.host_mirror import Arrays
from steelviz.sim.state.mutations import Configure, Mutation, Rounding

Holds = Callable[[Arrays], bool]  # whether a run is in this very state


class RecordedInputs(InputSource):
    """Repeats the recorded mutations by time, so that it serves a run with another `dt` too.

    `collides` is False where the solver was never given contacts.
    """

    def __init__(
        self,
        start: float,
        steps: Sequence[StepRecord],
        state: Arrays | None = None,
        *,
        collides: bool = True,
        begins_midway: bool = False,
    ) -> None:
        # What was done ahead of the first step cannot have answered to what a trial changes.
        later = [*(step.before for step in steps[1:]), *(step.after for step in steps)]
        has_inputs = any(not isinstance(each, Configure) for done in later for each in done)
        self.capabilities = Capabilities(
            has_code=False, replays_inputs=has_inputs or begins_midway, begins_midway=begins_midway
        )
        self._collides = collides
        self._states = [state, *(step.reached.state for step in steps)]
        self._times = [start, *(step.reached.clock.time for step in steps)]
        self._before = [*(step.before for step in steps), ()]  # by the time at which they begin
        self._after = [(), *(step.after for step in steps)]  # and these by that at which they end
        self._end = self._times[-1]

    @property
    def end(self) -> float:
        return self._end

    @staticmethod
    def join(parts: Sequence["RecordedInputs"]) -> None:
        """Give the recordings of a run's models the end and the capabilities of the whole run.

        `parts` has the oldest first.
        """
        replays = any(part.capabilities.replays_inputs for part in parts)
        for part in parts:
            part.capabilities = replace(part.capabilities, replays_inputs=replays)
            part._end = parts[-1].end

    def before_step(self, simulation: Driven) -> None:
        start = simulation.clock.time
        _play(simulation, self.before(start, start + simulation.clock.dt, simulation.mirror.holds))

    def contacts(self, simulation: Driven) -> Packed | None:
        return None if self._collides else NO_CONTACTS

    def after_step(self, simulation: Driven) -> None:
        _play(simulation, self.after(simulation.clock.time))

    def before(self, start: float, end: float, holds: Holds | None = None) -> Iterator[Mutation]:
        """Yield the recorded mutations that come before a step from `start` to `end`.

        A `Rounding` is left out unless the run is in the recorded state, since it would put a run
        that has diverged back on the recorded path.
        """
        for step in range(self._index(start), self._index(end)):
            if self._times[step] > start + INSTANT:  # no step ended there, so `after` missed it
                yield from self._after[step]
            mutations, state = self._before[step], self._states[step]
            is_on_track = state is not None and holds is not None and holds(state)
            yield from (
                mutation
                for mutation in mutations
                if is_on_track or not isinstance(mutation, Rounding)
            )

    def after(self, end: float) -> Iterator[Mutation]:
        """Yield the mutations that followed the recorded step that ended at this time, if any."""
        for step in range(self._index(end), self._index(end + 2.0 * INSTANT)):
            yield from self._after[step]

    def _index(self, time: float) -> int:
        return bisect_left(self._times, time - INSTANT)


def _play(simulation: Driven, mutations: Iterable[Mutation]) -> None:
    """Apply recorded mutations, except changes of settings, which a fork gets as commands."""
    simulation.perform(mutation for mutation in mutations if not isinstance(mutation, Configure))
    simulation.dragger.reclaim()
