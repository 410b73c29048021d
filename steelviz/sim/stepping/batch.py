"""Steps that are taken together, since no input comes between them."""

from collections.abc import Sequence
from typing import NamedTuple

from steelviz.sim.data.clock import ClockReading
from steelviz.sim.engines.engine import IdleSteps, SoundSteps, StepOutcome
from steelviz.sim.inputs.records import RunState, StepRecord
from steelviz.sim.state.host_mirror import Arrays
from steelviz.sim.state.mutations import Mutation


class Batch(NamedTuple):
    """Sound steps with their rows, as a check needs them."""

    clock: ClockReading  # before the first
    mutations: tuple[Mutation, ...]  # all since the solve before the first
    given: Arrays  # to the first; only those arrays that are not as they were built
    steps: SoundSteps


class TakenSteps(NamedTuple):
    """What one call of `Simulation.step` has taken. All but the last step were idle."""

    records: Sequence[StepRecord]
    outcomes: Sequence[StepOutcome]
    batch: Batch | None  # the first of them, or all, if the engine has logged their rows


def idle_records(
    steps: IdleSteps, start: RunState, before: tuple[Mutation, ...], kept: int
) -> list[StepRecord]:
    """Return the records of idle steps. `start` has the inputs of the first already."""
    records, first, clock, rest = [], start.clock.step, start.clock[1:], start[2:]
    for step, state in enumerate(steps.states):
        reached = RunState(ClockReading(first + step + 1, *clock), state, *rest)
        records.append(StepRecord((), steps.contacts[step], False, (), reached))
    records[0] = records[0]._replace(before=before, kept=kept)
    return records
