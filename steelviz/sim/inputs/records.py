"""The records that history is made of. They never change, so branches and forks share them."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from numpy.typing import NDArray

from steelviz.sim.data.clock import ClockReading
from steelviz.sim.data.frame import Stop
from steelviz.sim.drag.dragger import DraggerState
from steelviz.sim.engines.engine import EngineCheckpoint
from steelviz.sim.settings.options import Settings
from steelviz.sim.signals.logbook import Logged
from steelviz.sim.state.contact_table import Packed
from steelviz.sim.state.host_mirror import Arrays
from steelviz.sim.state.mutations import Configure, ModelEdit, Mutation, Write

# Bytes that Python itself takes, as tracemalloc counts them, and rounded up.
_FOR_AN_ARRAY = 160
_FOR_A_STEP = 900
_FOR_A_DRAG = 2500
_FOR_SETTINGS = 3000


class RunState(NamedTuple):
    """A run's state between two steps, without that of its model and its engine."""

    clock: ClockReading
    state: Arrays
    memory: Mapping[str, float]  # the controller's
    dragger: DraggerState
    overflowed: bool  # in some step so far
    stopped: Stop | None
    logged: Logged


class StepRecord(NamedTuple):
    """The record of one step: its inputs, and what followed until the next step began."""

    before: tuple[Mutation, ...]  # by `on_step` and a drag
    contacts: Packed
    by_hand: bool
    after: tuple[Mutation, ...]  # by a drag, `on_frame` and the user
    reached: RunState
    kept: int = 0  # bytes that a user's controller has put in its memory

    @property
    def size(self) -> int:
        """The memory that it takes, in bytes."""
        before, after, reached = self.before, self.after, self.reached
        drags, spring = reached.dragger
        size = self.kept + _FOR_A_STEP + _FOR_A_DRAG * (len(drags) + (spring is not None))
        size += arrays_size((self.contacts, *reached.state.values(), *reached.logged.values()))
        return size + mutations_size(before + after) if before or after else size


def size_of_idle(steps: Sequence[StepRecord]) -> int:
    """Add up the sizes of idle steps. After the first, they differ only in their contacts."""
    if len(steps) < 2:
        return sum(step.size for step in steps)
    shared = steps[1].size - steps[1].contacts.nbytes
    return steps[0].size + sum([shared + step.contacts.nbytes for step in steps[1:]])


class Checkpoint(NamedTuple):
    """All that is needed to restore a run between two steps."""

    moment: RunState
    settings: Settings
    arrays: Arrays  # those of the state, control and model that are not as they were built
    mutations: tuple[Mutation, ...]  # since the last solve; they have had their effect
    carried: EngineCheckpoint | None  # None: it has to be worked out from the steps before

    @property
    def size(self) -> int:
        groups = (self.arrays, *(self.carried or ()))
        return _FOR_SETTINGS + sum(arrays_size(arrays.values()) for arrays in groups)


@dataclass(eq=False)
class Block:
    """A checkpoint, and the steps that follow it. Only a branch's last block grows."""

    age: int  # lower is older
    checkpoint: Checkpoint
    steps: list[StepRecord]

    def __post_init__(self) -> None:
        self.measure()

    def measure(self) -> None:
        """Recompute `size`, in bytes."""
        self.size = self.checkpoint.size + sum(step.size for step in self.steps)

    @property
    def first(self) -> int:
        return self.checkpoint.moment.clock.step


class RecordedCommand(NamedTuple):
    """A call that the user made on a run, kept so that its forks can repeat it at the same time."""

    time: float  # s
    method: str
    arguments: tuple[Any, ...]


def arrays_size(arrays: Iterable[NDArray[Any]]) -> int:
    size = 0
    for array in arrays:  # every step counts its own, and `sum` takes twice as long
        size += _FOR_AN_ARRAY + array.nbytes
    return size


def mutations_size(mutations: Iterable[Mutation]) -> int:
    return sum(map(_mutation_size, mutations))


def _mutation_size(mutation: Mutation) -> int:
    if isinstance(mutation, Write | ModelEdit):
        return arrays_size((mutation.where, mutation.values))
    return _FOR_SETTINGS if isinstance(mutation, Configure) else _FOR_AN_ARRAY
