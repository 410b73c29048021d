"""Keeps a run's branches within a budget of memory."""

from steelviz.sim.data.timeline import Event, Timeline
from steelviz.sim.errors import InputError
from steelviz.sim.history.branch import Branch
from steelviz.sim.inputs.records import Block, size_of_idle
from steelviz.sim.state.mutations import ResetWorlds
from steelviz.sim.stepping.batch import TakenSteps
from steelviz.sim.stepping.simulation import Simulation

BUDGET = 2**30  # bytes
BLOCK_STEPS = 64  # a checkpoint costs about as much as a few steps, and a seek up to this many
# The parts of the budget that a branch's samples and series may take from its steps.
_SAMPLES_SHARE = 1 / 4
_SERIES_SHARE = 1 / 32
# An old block grows when a seek gives it a checkpoint. To count them all for each new one would
# slow a long run down, so that waits until this share of them is new.
_RECOUNT_SHARE = 1 / 16


class History:
    """Holds a run's branches, and drops their oldest steps to stay within a budget in bytes.

    With a budget of 0 it keeps only the present branch's series, samples and events. Those are then
    held to their shares of the default budget.
    """

    def __init__(self, budget: int) -> None:
        if budget < 0:
            raise InputError(f"history's budget is a number of bytes, not {budget}")
        self.budget = budget
        self._branches: dict[int, Branch] = {}
        self._ids = self._ages = 0
        self._settled = 0  # bytes, in all but the present block
        self._in_blocks = 0  # of those
        self._uncounted = 0  # blocks that were added to that since all were counted
        self.branch: Branch

    @property
    def branches(self) -> tuple[Branch, ...]:
        return tuple(self._branches.values())

    @property
    def samples_room(self) -> int:
        """The bytes that one model's samples may take."""
        return round(_SAMPLES_SHARE * (self.budget or BUDGET))

    def begin(self, branch: Branch, simulation: Simulation) -> None:
        """Add a new branch and make it the present one. The simulation must be at its end."""
        self.add(branch)
        self.record_from(branch, simulation)

    def add(self, branch: Branch) -> None:
        branch.id, self._ids = self._ids, self._ids + 1
        self._ages = max([self._ages, *(block.age + 1 for block in branch.blocks[-1:])])
        self._branches[branch.id] = branch

    def renumber(self, branch: Branch) -> None:
        """Count the blocks of a branch from another history as the newest."""
        for part in branch.parts:
            ages = range(self._ages + 1, self._ages + 1 + len(part.blocks))
            pairs = zip(ages, part.blocks, strict=True)
            part.blocks = [Block(age, block.checkpoint, block.steps) for age, block in pairs]
            self._ages += len(ages)

    def record_from(self, branch: Branch, simulation: Simulation) -> None:
        """Make ready to record the steps of this branch's newest model."""
        branch.recorder.keep_within(self.samples_room)
        branch.series_room = round(_SERIES_SHARE * (self.budget or BUDGET))
        if not self.budget:
            branch.blocks, branch.earlier = [], ()
        elif not branch.blocks:
            branch.blocks.append(self._new_block(simulation))
        self.switch(branch)

    def find(self, identity: int) -> Branch:
        if identity not in self._branches:
            raise InputError(f"there is no branch {identity}; its steps may have been dropped")
        return self._branches[identity]

    def switch(self, branch: Branch) -> None:
        self.branch = branch
        for other in list(self._branches.values()):
            has_nothing_of_its_own = other.last == other.start and not other.is_rebuilt
            if other is not branch and (has_nothing_of_its_own or not other.blocks):
                self._remove(other)
        self._keep_within_budget()

    @property
    def steps_to_checkpoint(self) -> int:
        """How many steps the block that the next one goes into has room for."""
        taken = len(self.branch.blocks[-1].steps)
        return BLOCK_STEPS - taken if taken < BLOCK_STEPS else BLOCK_STEPS

    def next_block(self, simulation: Simulation) -> Block | None:
        """Return a new block if the present one is full, and else None.

        Call it before the step, since the block begins with a checkpoint.
        """
        is_full = self.budget > 0 and len(self.branch.blocks[-1].steps) >= BLOCK_STEPS
        return self._new_block(simulation) if is_full else None

    def append(self, taken: TakenSteps, block: Block | None) -> None:
        """Add the steps that were just taken to the present branch, in `block` if that is new."""
        branch, steps = self.branch, taken.records
        first = branch.last
        for step, outcome in zip(steps, taken.outcomes, strict=True):
            branch.note(step.reached.clock.time, outcome)
        if block is not None:
            self._in_blocks += branch.blocks[-1].size
            self._uncounted += 1
            branch.blocks.append(block)
            self._keep_within_budget(recount=self._uncounted > _RECOUNT_SHARE * len(branch.blocks))
        if self.budget:
            present = branch.blocks[-1]
            present.steps.extend(steps)
            present.size += size_of_idle(steps[:-1]) + steps[-1].size
            if self._settled + present.size > self.budget:  # it has outgrown the one before
                self._keep_within_budget(recount=False)
        for number, step in {first: steps[0], branch.last - 1: steps[-1]}.items():
            mutations = step.before + step.after
            if mutations and any(isinstance(mutation, ResetWorlds) for mutation in mutations):
                branch.marks.append(Event(number, "reset", "the scene reset some worlds"))

    def amend(self, simulation: Simulation) -> None:
        """Record the changes that were made to the run since its last step."""
        if not self.budget:
            return
        block = self.branch.blocks[-1]
        if block.steps:
            old = block.steps[-1]
            block.steps[-1] = simulation.amended(old)
            block.size += block.steps[-1].size - old.size
        else:
            self.branch.blocks[-1] = Block(block.age, simulation.checkpoint(), [])

    def timeline(self) -> Timeline:
        branch, series = self.branch, self.branch.series
        return Timeline(
            first=branch.parts[0].first,
            last=branch.last,
            **{name: series[name] for name in ("time", "residual", "penetration", "overflow")},
            marks=tuple(branch.marks),
            branch=branch.id,
            branches=tuple(other.info for other in self._branches.values()),
            used=self._settled + sum(block.size for block in branch.blocks[-1:]),
            budget=self.budget,
            has_residuals=branch.spec.kind.has_residuals,
        )

    def _new_block(self, simulation: Simulation) -> Block:
        self._ages += 1
        return Block(self._ages, simulation.checkpoint(), [])

    def _keep_within_budget(self, recount: bool = True) -> None:
        """Drop the oldest blocks, until the present one has room to grow as the last one did."""
        present = self.branch.blocks
        if recount:
            self._count_blocks()
        room = max((block.size for block in present[-2:]), default=0)
        while (settled := self._in_blocks + self._overhead()) + room > self.budget:
            holders = [part for part in self._parts() if part.blocks[:1] != present[-1:]]
            if not holders:
                break
            oldest = min(part.blocks[0].age for part in holders)
            dropped = {part.blocks.pop(0) for part in holders if part.blocks[0].age == oldest}
            self._in_blocks -= sum(block.size for block in dropped)
            for branch in self.branches:
                branch.earlier = tuple(part for part in branch.earlier if part.blocks)
                if not branch.blocks:
                    self._remove(branch)
                    self._count_blocks()
        self._settled = settled

    def _parts(self) -> list[Branch]:
        return [part for branch in self._branches.values() for part in branch.parts]

    def _count_blocks(self) -> None:
        """Count the bytes of all but the present block. What branches share is counted once."""
        blocks = {block for part in self._parts() for block in part.blocks}
        blocks.difference_update(self.branch.blocks[-1:])
        self._in_blocks, self._uncounted = sum(block.size for block in blocks), 0

    def _overhead(self) -> int:
        """Count the bytes of all that is kept besides the blocks."""
        tables = {part.recorder: part.overhead for part in self._parts() if part.blocks}
        rebuilds = {each for branch in self._branches.values() for each in branch.rebuilds}
        return sum(tables.values()) + sum(each.size for each in rebuilds)

    def _remove(self, branch: Branch) -> None:
        del self._branches[branch.id]
        for other in self._branches.values():
            if other.parent == branch.id:
                other.parent, other.start = branch.parent, min(other.start, branch.start)
