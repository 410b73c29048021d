"""Puts a run with many worlds at a past step from its records alone, and solves it when asked.

The state, the model and the controls are then those of that step. The solver stays where it was,
and whoever asks the engine for rows gets them from a solve that is made just then.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from numpy.typing import NDArray

from steelviz.sim.engines.engine import StepOutcome
from steelviz.sim.history.branch import Branch
from steelviz.sim.history.few_worlds import FewWorlds, solved_alone
from steelviz.sim.state.host_mirror import STATE
from steelviz.sim.state.mutations import Mutation
from steelviz.sim.stepping.simulation import Simulation
from steelviz_solver import RowDetail, StepReport


@dataclass
class Focus:
    """The worlds whose rows will do, for now. None stands for all."""

    worlds: Sequence[int] | None = None


@dataclass(eq=False)
class PassedStep:
    """An engine's `UnsolvedStep`, for a step that was reached without solving."""

    simulation: Simulation
    part: Branch
    focus: Focus
    catch_up: Callable[[], None]
    solver_step: int  # where on this part the solver stands, or -1
    solver_can_go_on: bool

    def report(self) -> StepReport | None:
        return None if (few := self._few()) is None else few.report()

    def explain(self, index: int) -> RowDetail | None:
        return None if (few := self._few()) is None else few.explain(index)

    def observable(self, kind: str) -> NDArray[Any] | None:
        return None if (few := self._few()) is None else few.observable(kind)

    def return_to_solver(self) -> None:
        """Put the rest of the simulation where the solver stands."""
        walk(self.simulation, self.part, self.solver_step)
        self.simulation.mirror.flush()
        self.simulation.engine.unsolved = None
        self.simulation.can_go_on = self.solver_can_go_on

    def _few(self) -> FewWorlds | None:
        number = self.simulation.clock.step - 1
        return solved_alone(self.simulation, self.part, number, self.focus.worlds)


def passed_step(simulation: Simulation, part: Branch) -> PassedStep | None:
    passed = simulation.engine.unsolved
    return passed if isinstance(passed, PassedStep) and passed.part is part else None


def pass_to(
    simulation: Simulation, part: Branch, step: int, focus: Focus, catch_up: Callable[[], None]
) -> None:
    """`catch_up` solves the step in all worlds."""
    passed = passed_step(simulation, part) or PassedStep(
        simulation, part, focus, catch_up, simulation.position(part), simulation.can_go_on
    )
    passed.focus, passed.catch_up = focus, catch_up
    walk(simulation, part, step)
    simulation.engine.unsolved, simulation.can_go_on = passed, False


def walk(simulation: Simulation, part: Branch, step: int) -> None:
    """Give all but the solver what it had after so many steps."""
    block = part.blocks[part.block_index(max(step - 1, part.first))]
    here = simulation.clock.step
    is_on_it = passed_step(simulation, part) or simulation.position(part) == here
    if not (is_on_it and block.first <= here <= step):
        simulation.restore(block.checkpoint, engine=False)
    records = block.steps[simulation.clock.step - block.first : step - block.first]
    for record in records[:-1]:
        before, after = _lasting(record.before), _lasting(record.after)
        simulation.pass_over(record._replace(before=before, after=after))
    if records:
        simulation.pass_over(records[-1])
        row = part.series[step - 1]
        outcome = float(row["residual"]), float(row["penetration"]), bool(row["overflow"])
        simulation.engine.outcome = StepOutcome(*outcome)


def _lasting(mutations: Iterable[Mutation]) -> tuple[Mutation, ...]:
    """Leave out the writes to the state, which each record replaces whole."""
    return tuple(each for each in mutations if getattr(each, "array", "") not in STATE)
