"""One line of history, from the oldest step that is kept to the newest."""

from bisect import bisect_right
from copy import copy
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from steelviz.sim.data.growing_table import new_table
from steelviz.sim.data.timeline import BranchInfo, Event, forgotten
from steelviz.sim.engines.engine import StepOutcome
from steelviz.sim.inputs.records import Block, Command, RunState, StepRecord
from steelviz.sim.stepping.samples import SampleRecorder
from steelviz.sim.stepping.simulation import SimulationSpec

SERIES = np.dtype(
    [("time", "<f8"), ("residual", "<f4"), ("penetration", "<f4"), ("overflow", "?")], align=True
)

_AHEAD_OF_THEIR_STEP = ("setting", "drag")
_LEAST_GROWTH = 256  # steps
# Bytes that Python itself takes, rounded up.
_FOR_A_MARK = 200
_FOR_A_COMMAND = 500


@dataclass(eq=False)
class Branch:
    built_from: SimulationSpec  # what its model was built from
    recorder: SampleRecorder
    blocks: list[Block] = field(default_factory=list)  # none where nothing is recorded
    commands: list[Command] = field(default_factory=list)
    marks: list[Event] = field(default_factory=list)
    table: NDArray[Any] = field(default_factory=lambda: np.empty(0, SERIES))  # with room to grow
    last: int = 0
    id: int = 0
    parent: int | None = None
    start: int = 0
    series_room: int = 2**25  # bytes; then the older half is forgotten

    @property
    def first(self) -> int:
        return self.blocks[0].first if self.blocks else self.last

    @property
    def series(self) -> NDArray[Any]:
        """The table only grows at its end, so this view never changes."""
        rows = self.table[: self.last]
        rows.flags.writeable = False
        return rows

    @property
    def info(self) -> BranchInfo:
        began = "from the start" if self.start == 0 else f"from step {self.start}"
        label = f"Branch {self.id + 1}, {began}"
        return BranchInfo(self.id, self.parent, self.start, self.first, self.last, label)

    @property
    def overhead(self) -> int:
        """The bytes of all that it keeps besides its blocks."""
        series = (self.last - forgotten(self.series["time"])) * SERIES.itemsize
        lists = _FOR_A_MARK * len(self.marks) + _FOR_A_COMMAND * len(self.commands)
        return self.recorder.size + series + lists

    def note(self, time: float, outcome: StepOutcome) -> None:
        if self.last == len(self.table):
            self._make_room()
        self.table[self.last] = (time, *outcome)
        self.last += 1

    def block_index(self, step: int) -> int:
        """Of the last block that begins at or before this step."""
        return bisect_right(self.blocks, step, key=lambda block: block.first) - 1

    def step(self, step: int) -> StepRecord:
        block = self.blocks[self.block_index(step)]
        return block.steps[step - block.first]

    def moment(self, step: int) -> RunState:
        if step == self.first:
            return self.blocks[0].checkpoint.moment
        return self.step(step - 1).reached

    def until(self, step: int) -> "Branch":
        """A new branch that shares this one's past, and ends where this step is about to begin."""
        index = self.block_index(max(step - 1, self.first))
        block, time = self.blocks[index], self.moment(step).clock.time
        cut = Block(block.age, block.checkpoint, block.steps[: step - block.first])
        twin = copy(self)
        twin.parent, twin.start, twin.last = self.id, step, step
        twin.blocks = [*self.blocks[:index], cut]
        twin.recorder = self.recorder.until(time)
        twin.table = self.table[:step]  # full, so that it is copied before it grows
        twin.commands = [command for command in self.commands if command.time <= time]
        twin.marks = [
            mark for mark in self.marks if mark.step < step + (mark.kind in _AHEAD_OF_THEIR_STEP)
        ]
        return twin

    def _make_room(self) -> None:
        """A forgotten step keeps its index, as a row of zeros that takes no memory."""
        last, most = self.last, self.series_room // SERIES.itemsize
        since = forgotten(self.series["time"])
        if last - since >= most:
            since = max(since, min(last - most // 2, self.first))
            self.marks[:] = [mark for mark in self.marks if mark.step >= since]
        kept = self.table[since:last]
        growth = max(min(len(kept), most - len(kept)), _LEAST_GROWTH)
        self.table = new_table(last + growth, SERIES)
        self.table[since:last] = kept
