"""Solves a past step again in a few of a run's worlds, at the cost of those alone.

They get a model of their own, and their part of a block's checkpoint and records. The outcome is
used only where their state comes out as it was recorded, bit for bit.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from operator import is_
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

from steelviz.sim.data.frame import NO_REPORT
from steelviz.sim.drag.dragger import IDLE
from steelviz.sim.engines.carried_worlds import WantedWorlds
from steelviz.sim.engines.engine import EngineCheckpoint
from steelviz.sim.engines.stepper import SteelKind
from steelviz.sim.errors import InputError
from steelviz.sim.history.branch import Branch
from steelviz.sim.history.world_cut import WorldCut
from steelviz.sim.inputs.records import Block, StepRecord
from steelviz.sim.model.serialized import SerializedBuilder
from steelviz.sim.model.world_layout import WorldLayout
from steelviz.sim.settings.options import RUN_OPTIONS, Settings
from steelviz.sim.state import contact_table
from steelviz.sim.state.host_mirror import STATE, Arrays
from steelviz.sim.state.mutations import Configure, Mutation
from steelviz.sim.stepping.simulation import Simulation
from steelviz_scenes.scene import Scene, Variant
from steelviz_solver import OPTIONS, RowDetail, Rows, StepReport, Usage
from steelviz_solver.tendons.attributes import PER_TENDON

MANY = 128  # worlds; in a run with fewer, solving them all is quick
UNKNOWN = -1  # in a report's usage, for a world that was not solved

_MOST_SHARE = 1 / 2  # of the worlds; more are not worth a model of their own
_KEPT_MODELS = 3  # such as for the view, the chosen world and a plot
_LEAST_ROOM = 1024  # contacts
_SOLVERS = {*OPTIONS, *(option.name for option in RUN_OPTIONS)}
_WHOLE: WeakKeyDictionary[Simulation, "_Whole"] = WeakKeyDictionary()


def has_many_worlds(simulation: Simulation, part: Branch) -> bool:
    """Whether some of its worlds can be solved without the others, and that is worth it."""
    geometry = simulation.geometry
    return (
        geometry.world_count >= MANY
        and isinstance(part.spec.kind, SteelKind)
        and bool((geometry.bodies.world >= 0).all())
    )


def is_left_as_solved(step: StepRecord) -> bool:
    """Whether the state in a step's record is the solver's own, with nothing written over it."""
    return not any(
        isinstance(each, Configure) or getattr(each, "array", "") in STATE for each in step.after
    )


def solved_alone(
    simulation: Simulation, part: Branch, number: int, worlds: Sequence[int] | None
) -> "FewWorlds | None":
    """Solve a step, traced, in at least these worlds. None means that it takes all the worlds."""
    if not worlds or len(worlds) > _MOST_SHARE * simulation.geometry.world_count:
        return None
    step = part.step(number)
    # An overflow is of a buffer that the worlds share, or is told by the counts of all of them.
    if step.reached.overflowed or not (
        has_many_worlds(simulation, part) and is_left_as_solved(step)
    ):
        return None
    if simulation not in _WHOLE:
        _WHOLE[simulation] = _Whole(WorldLayout(simulation.mirror.model))
    few = _WHOLE[simulation].few(sorted(worlds))
    few.contact_room = simulation.engine.contact_room(simulation.solve.settings)
    return few if few.solve(simulation, part, number) else None


class _Whole:
    """What is kept for one model with all its worlds."""

    def __init__(self, layout: WorldLayout) -> None:
        self.layout = layout
        self._recent: list[FewWorlds] = []

    def few(self, worlds: list[int]) -> "FewWorlds":
        fits = (f for f in self._recent if len(f.worlds) < 2 * len(worlds) and f.has(worlds))
        few = next(fits, None) or FewWorlds(self.layout, worlds)
        self._recent = [few, *(other for other in self._recent if other is not few)][:_KEPT_MODELS]
        return few


class FewWorlds:
    """Tells of its last step as an engine does, with the indices of the whole model."""

    def __init__(self, layout: WorldLayout, worlds: list[int]) -> None:
        self.worlds, self._layout = worlds, layout
        self._alone: Simulation | None = None
        self._built_with: Sequence[str] = ()  # the arrays that were edited when it was built
        self._stretch: _Stretch | None = None
        self._solved = 0  # steps of the stretch; what followed the last is not done yet
        self._is_exact = False
        self.contact_room = 0  # of the whole
        self._reports = NO_REPORT, NO_REPORT  # its own, and that with the whole's indices

    def has(self, worlds: Sequence[int]) -> bool:
        return set(worlds) <= set(self.worlds)

    def solve(self, whole: Simulation, part: Branch, number: int) -> bool:
        """Return whether the step came out as it was recorded."""
        block = part.blocks[part.block_index(number)]
        count, stretch = number + 1 - block.first, self._stretch
        if block.checkpoint.carried is None:
            return False
        if stretch is None or not stretch.is_of(block):
            earlier = part.step(block.first - 1) if block.first > part.first else None
            stretch = _Stretch(whole, self._layout, self.worlds, block, earlier)
            self._stretch, self._solved = stretch, 0
        if count != self._solved:
            stretch.reach(block, count)
            solved, self._solved = self._solved, 0
            try:
                self._is_exact = self._go(whole, part, stretch, solved, count)
            except (InputError, ValueError):  # they cannot be cut out
                return False
            self._solved = count
        return self._is_exact

    def report(self) -> StepReport:
        assert self._alone is not None
        own = self._alone.engine.report()
        if own is not self._reports[0]:
            usage = tuple(map(self._usage, own.usage))
            self._reports = own, StepReport(self._rows(own.rows), self._rows(own.dropped), usage)
        return self._reports[1]

    def explain(self, index: int) -> RowDetail:
        assert self._alone is not None
        detail = self._alone.engine.explain(index)
        return replace(detail, dofs=self._members["joint_dof"][detail.dofs])

    def observable(self, kind: str) -> NDArray[Any] | None:
        """Return one of the two that every step gives. Other worlds are awake, with no residual."""
        assert self._alone is not None
        worlds, at = self._layout.worlds, self._members["body"][:-1]
        if kind == "body_awake":
            values: NDArray[Any] = np.ones(len(worlds["body"]), np.bool_)
        elif kind == "solver_residual":
            values = np.full(self._layout.world_count + 1, np.nan, np.float32)
            at = np.array([*self.worlds, -1])
        else:
            return None
        values[at] = self._alone.engine.observable(kind)
        return values

    @cached_property
    def _members(self) -> dict[str, NDArray[np.int32]]:
        """The whole's index for each of its own, with a last entry so that -1 stays -1."""
        members = (self._layout.members(owner, self.worlds) for owner in self._layout.worlds)
        return {
            owner: np.append(own, -1).astype(np.int32)
            for owner, own in zip(self._layout.worlds, members, strict=True)
        }

    def _go(
        self, whole: Simulation, part: Branch, stretch: "_Stretch", solved: int, count: int
    ) -> bool:
        start = stretch.start
        if self._alone is None:
            self._alone, self._built_with = _built(part, stretch), list(start.arrays)
        alone = self._alone
        if not 0 < solved < count or alone.settings["rigid_contact_max"] != stretch.room:
            as_built = stretch.cut.arrays({n: whole.mirror.built(n) for n in self._built_with})
            settings = stretch.options(start.settings)
            start = start._replace(settings=settings, arrays={**as_built, **start.arrays})

            def cold() -> Arrays:
                alone.restore(start)
                return alone.engine.checkpoint().solver

            kind = part.spec.kind
            assert isinstance(kind, SteelKind)
            wanted = WantedWorlds(self._layout, self.worlds, stretch.earlier, settings, cold)
            solver = kind.cut_worlds(stretch.carried, wanted)
            alone.restore(start._replace(carried=EngineCheckpoint(solver, {}, {})))
            solved = 0
        for index in range(solved, count):
            if index:
                alone.arrive_again(stretch.step(index - 1))
            alone.solve_again(stretch.step(index), trace=index == count - 1, collide=False)
        return alone.mirror.holds(stretch.cut.steps[count - 1].reached.state)

    def _rows(self, rows: Rows) -> Rows:
        assert self._stretch is not None
        members, tendon = self._members, rows.tendon
        contacts = np.append(self._stretch.contacts[self._solved - 1], -1).astype(np.int32)
        shifts = np.where(tendon < 0, 0, members[PER_TENDON][tendon] - tendon)
        return replace(
            rows,
            world=np.array(self.worlds, np.int32)[rows.world],
            bodies=members["body"][rows.bodies],
            joint=members["joint"][rows.joint],
            contact=contacts[rows.contact],
            part=(rows.part + 2 * shifts).astype(np.int32),
        )

    def _usage(self, own: Usage) -> Usage:
        assert self._stretch is not None
        if own.option == "rigid_contact_max":
            found = np.array(self._stretch.found[: self._solved], np.int32)
            return Usage(
                own.option, self.contact_room, found[-1:], np.maximum(own.peak, found.max())
            )
        needed, peak = np.full((2, self._layout.world_count), UNKNOWN, np.int32)
        needed[self.worlds], peak[self.worlds] = own.needed, own.peak
        return replace(own, needed=needed, peak=peak)


class _Stretch:
    """A block's checkpoint and its first steps, cut to some worlds."""

    def __init__(
        self,
        whole: Simulation,
        layout: WorldLayout,
        worlds: Sequence[int],
        block: Block,
        earlier: StepRecord | None,
    ) -> None:
        self._checkpoint = checkpoint = block.checkpoint
        assert checkpoint.carried is not None
        self.cut = cut = WorldCut(whole, layout, worlds, checkpoint)
        if earlier is not None:  # a warm start is filed under its contacts
            cut.contacts(earlier.contacts)
        self.carried, self.earlier = checkpoint.carried.solver, cut.kept_contacts
        self.start = cut.start._replace(moment=cut.start.moment._replace(dragger=IDLE))
        self.room = _room_for(len(cut.kept_contacts))
        self.contacts: list[NDArray[np.intp]] = []  # of each step, their indices in the whole's
        self.found: list[int] = []  # in each step, in all worlds
        self._records: list[StepRecord] = []

    def is_of(self, block: Block) -> bool:
        is_same = all(map(is_, self._records, block.steps))
        return is_same and block.checkpoint is self._checkpoint

    def reach(self, block: Block, count: int) -> None:
        for step in block.steps[len(self._records) : count]:
            self.cut.add(step)
            self._records.append(step)
            self.contacts.append(self.cut.kept_contacts)
            self.found.append(contact_table.found(step.contacts))
            self.room = max(self.room, _room_for(len(self.contacts[-1])))

    def options(self, settings: Settings) -> Settings:
        """Edits have become values of the cut, and the contacts are recorded ones."""
        own = {name: value for name, value in settings.items() if name in _SOLVERS}
        return {**own, "rigid_contact_max": self.room}

    def step(self, index: int) -> StepRecord:
        step = self.cut.steps[index]
        before, after = (tuple(map(self._narrowed, each)) for each in (step.before, step.after))
        return step._replace(
            before=before, after=after, reached=step.reached._replace(dragger=IDLE)
        )

    def _narrowed(self, mutation: Mutation) -> Mutation:
        if isinstance(mutation, Configure):
            return Configure(self.options(mutation.settings), 0)
        return mutation


def _room_for(contacts: int) -> int:
    return max(1 << (2 * contacts).bit_length(), _LEAST_ROOM)


def _built(part: Branch, stretch: _Stretch) -> Simulation:
    model, variant = stretch.cut.model(), Variant("a few worlds")
    scene = Scene(
        id=part.spec.scene.id,
        title=variant.label,
        group="",
        summary="",
        look_at=[],
        try_this=[],
        build=lambda _: SerializedBuilder(model),
        variants=[variant],
        metrics=[],
        seconds=0.0,
    )
    settings = stretch.options(stretch.start.settings)
    return Simulation(scene, variant, settings, part.spec.device, part.spec.kind)
