"""One line of history, from the oldest step that is kept to the newest.

Adding, deleting or copying bodies gives a run another model. A branch then consists of parts, one
for each model. Each part is a `Branch` itself, and the newest one holds the others in `earlier`.
"""

from bisect import bisect_right
from copy import copy
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from steelviz.sim.data.growing_table import new_table
from steelviz.sim.data.timeline import BranchInfo, Event, forgotten
from steelviz.sim.engines.engine import StepOutcome
from steelviz.sim.history.rebuild import Rebuild
from steelviz.sim.inputs.records import Block, RecordedCommand, RunState, StepRecord
from steelviz.sim.settings.options import Settings
from steelviz.sim.state.mutations import Configure
from steelviz.sim.stepping.samples import SampleRecorder
from steelviz.sim.stepping.simulation import SimulationSpec
from steelviz.sim.stepping.spec import RunSpec

SERIES = np.dtype(
    [("time", "<f8"), ("residual", "<f4"), ("penetration", "<f4"), ("overflow", "?")], align=True
)

_AHEAD_OF_THEIR_STEP = ("setting", "drag")
_LEAST_GROWTH = 256  # steps
# Bytes that Python itself takes, rounded up.
_FOR_A_MARK = 200
_FOR_A_COMMAND = 500


class Start(NamedTuple):
    """Everything that a run needs to start over."""

    spec: RunSpec
    built_from: SimulationSpec
    initial_settings: Settings
    recorded: "Branch | None"  # where a saved run begins, as it has no code to build a first state

    @property
    def step(self) -> int:
        return 0 if self.recorded is None else self.recorded.first


@dataclass(eq=False)
class Branch:
    """One line of history, with its steps, commands and events.

    Its blocks, samples and `first` are those of its newest model. The rest covers all parts.
    """

    built_from: SimulationSpec  # what its model was built from
    recorder: SampleRecorder
    blocks: list[Block] = field(default_factory=list)  # none where nothing is recorded
    commands: list[RecordedCommand] = field(default_factory=list)
    marks: list[Event] = field(default_factory=list)
    table: NDArray[Any] = field(default_factory=lambda: np.empty(0, SERIES))  # with room to grow
    last: int = 0
    id: int = 0
    parent: int | None = None
    start: int = 0
    series_room: int = 2**25  # bytes; then the older half is forgotten
    spec: RunSpec = field(init=False)
    initial_settings: Settings = field(init=False)
    recorded_start: "Branch | None" = None  # of its model, in a run that has no code
    earlier: tuple["Branch", ...] = ()  # the oldest first
    rebuilds: tuple[Rebuild, ...] = ()  # those among its commands
    first_start: Start | None = None  # of its first model, if that is not its newest
    is_rebuilt: bool = False  # since it left its parent
    model_size: int = 0  # bytes, of an earlier part

    @property
    def parts(self) -> tuple["Branch", ...]:
        return (*self.earlier, self)

    @property
    def own_start(self) -> Start:
        return Start(self.spec, self.built_from, self.initial_settings, self.recorded_start)

    @property
    def beginning(self) -> Start:
        """The start of a fork that is to repeat all of this branch's commands."""
        return self.first_start or self.own_start

    @property
    def first(self) -> int:
        return self.blocks[0].first if self.blocks else self.last

    @property
    def series(self) -> NDArray[Any]:
        """A read-only view of the per-step table. It never changes, as the table only grows."""
        rows = self.table[: self.last]
        rows.flags.writeable = False
        return rows

    @property
    def info(self) -> BranchInfo:
        began = "from the start" if self.start == 0 else f"from step {self.start}"
        label = f"Branch {self.id + 1}, {began}"
        return BranchInfo(self.id, self.parent, self.start, self.parts[0].first, self.last, label)

    @property
    def overhead(self) -> int:
        """The bytes of all that it keeps besides its blocks."""
        series = (self.last - forgotten(self.series["time"])) * SERIES.itemsize
        lists = _FOR_A_MARK * len(self.marks) + _FOR_A_COMMAND * len(self.commands)
        return self.recorder.size + series + lists + self.model_size

    @property
    def last_settings(self) -> Settings:
        """The settings that it has after its last step."""
        block = self.blocks[-1]
        mutations = (each for step in block.steps for each in step.before + step.after)
        changes = [each.settings for each in mutations if isinstance(each, Configure)]
        return changes[-1] if changes else block.checkpoint.settings

    def part_at(self, step: int) -> "Branch":
        """Return the part of the branch whose model took this step."""
        return next((part for part in self.earlier if step < part.last), self)

    def take_spec(self, spec: RunSpec, initial_settings: Settings, has_code: bool) -> None:
        """Set the run spec and the initial settings.

        A run with no code also keeps its first checkpoint, to start over from.
        """
        self.spec, self.initial_settings, self.recorded_start = spec, initial_settings, None
        if self.blocks and not has_code:
            self.recorded_start = self._cut(self.first)

    def follow(self, before: "Branch", rebuild: Rebuild) -> None:
        """Make `before` this branch's past. It ends where this branch's model begins."""
        part = before._alone()
        self.earlier = (*before.earlier, part) if part.first < part.last else before.earlier
        self.first_start, self.rebuilds = before.beginning, (*before.rebuilds, rebuild)

    def note(self, time: float, outcome: StepOutcome) -> None:
        if self.last == len(self.table):
            self._make_room()
        self.table[self.last] = (time, *outcome)
        self.last += 1

    def block_index(self, step: int) -> int:
        """Return the index of the last block that begins at or before this step."""
        return bisect_right(self.blocks, step, key=lambda block: block.first) - 1

    def step(self, step: int) -> StepRecord:
        block = self.blocks[self.block_index(step)]
        return block.steps[step - block.first]

    def moment(self, step: int) -> RunState:
        if step == self.first:
            return self.blocks[0].checkpoint.moment
        return self.step(step - 1).reached

    def until(self, step: int, part: "Branch | None" = None) -> "Branch":
        """A new branch that shares this one's past, and ends where this step is about to begin.

        Where the model was replaced at that step, `part` tells which of the two is meant.
        """
        part = part or self.part_at(step)
        twin = part._cut(step)
        twin.parent, twin.earlier = self.id, self.before(part)
        return twin

    def before(self, part: "Branch") -> tuple["Branch", ...]:
        """Return copies of the parts ahead of `part`, which can drop their blocks independently."""
        return tuple(each._alone() for each in self.earlier[: self.parts.index(part)])

    def _alone(self) -> "Branch":
        twin = copy(self)
        twin.earlier, twin.blocks = (), list(self.blocks)
        return twin

    def _cut(self, step: int) -> "Branch":
        index = self.block_index(max(step - 1, self.first))
        block, time = self.blocks[index], self.moment(step).clock.time
        cut = Block(block.age, block.checkpoint, block.steps[: step - block.first])
        twin = copy(self)
        twin.start, twin.last = step, step
        twin.earlier, twin.is_rebuilt, twin.model_size = (), False, 0
        twin.blocks = [*self.blocks[:index], cut]
        twin.recorder = self.recorder.until(time)
        twin.table = self.table[:step]  # full, so that it is copied before it grows
        twin.commands = [command for command in self.commands if command.time <= time]
        twin.marks = [
            mark for mark in self.marks if mark.step < step + (mark.kind in _AHEAD_OF_THEIR_STEP)
        ]
        return twin

    def _make_room(self) -> None:
        """Grow the per-step table, and forget its older half if it is at its budget.

        A forgotten step keeps its index, as a row of zeros that takes no memory.
        """
        last, most = self.last, self.series_room // SERIES.itemsize
        since = forgotten(self.series["time"])
        if last - since >= most:
            since = max(since, min(last - most // 2, self.parts[0].first))
            self.marks[:] = [mark for mark in self.marks if mark.step >= since]
        kept = self.table[since:last]
        growth = max(min(len(kept), most - len(kept)), _LEAST_GROWTH)
        self.table = new_table(last + growth, SERIES)
        self.table[since:last] = kept
