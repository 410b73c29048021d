"""Brings a simulation to a past step: back to a checkpoint, then on through the recorded steps."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from functools import partial

import numpy as np

from steelviz.sim.data.row_keys import RowSeries, row_keys
from steelviz.sim.engines.engine import Engine
from steelviz.sim.history.branch import Branch
from steelviz.sim.history.few_worlds import (
    FewWorlds,
    has_many_worlds,
    is_left_as_solved,
    solved_alone,
)
from steelviz.sim.history.passing import Focus, pass_to, passed_step
from steelviz.sim.stepping.probe import Probe
from steelviz.sim.stepping.simulation import Simulation
from steelviz_solver import RowDetail

_RESTORE_COST = 16  # steps


def seek(simulation: Simulation, branch: Branch, step: int, *, collide: bool = False) -> None:
    """Put the simulation in the state after `step` steps, with the last of them traced.

    With `collide`, the collision pipeline also gets the state that it needs to go on from there.
    """
    if step == branch.first:
        _restore(simulation, branch, 0)
    else:
        _reach(simulation, branch, step - 1, collide)
        _repeat(simulation, branch, trace=True, collide=collide)
    simulation.can_go_on = (
        collide or step == branch.first or not simulation.engine.remembers_contacts
    )


def show(simulation: Simulation, branch: Branch, step: int, focus: Focus) -> None:
    """Seek a step. With many worlds, it is solved only when its rows are asked for."""
    passed, engine = passed_step(simulation, branch), simulation.engine
    is_lazy = step > branch.first and has_many_worlds(simulation, branch)
    is_lazy = is_lazy and is_left_as_solved(branch.step(step - 1))
    if is_lazy and passed is not None and passed.solver_step == step:
        passed.return_to_solver()
    if simulation.position(branch) == step and engine.can_explain:
        return
    if is_lazy:
        pass_to(simulation, branch, step, focus, partial(seek, simulation, branch, step))
    else:
        seek(simulation, branch, step)


def resume(simulation: Simulation, branch: Branch) -> None:
    """Make a simulation ready for new steps and commands, where it stands."""
    passed, step = passed_step(simulation, branch), simulation.clock.step
    if passed is not None and passed.solver_step == step:
        passed.return_to_solver()
    if not simulation.can_go_on:
        seek(simulation, branch, step, collide=True)


def explain(simulation: Simulation, branch: Branch, index: int) -> RowDetail:
    """Return the details of a row of the last step, by solving that step again."""
    with _solved_again(simulation, branch, simulation.clock.step - 1):
        return simulation.engine.explain(index)


def replay(
    simulation: Simulation, branch: Branch, steps: range, trace: bool, focus: Focus
) -> Iterator[Probe]:
    for number in steps:
        if focus.worlds is not None and has_many_worlds(simulation, branch):
            show(simulation, branch, number + 1, focus)
        else:
            _reach(simulation, branch, number, collide=False)
            _repeat(simulation, branch, trace, collide=False)
        yield Probe(simulation)


def row_series(
    simulation: Simulation, branch: Branch, steps: range, key: int, focus: Focus
) -> RowSeries:
    table = np.full((4, len(steps)), np.nan)
    for column, number in zip(table.T, steps, strict=True):
        few = solved_alone(simulation, branch, number, focus.worlds)
        with nullcontext() if few else _solved_again(simulation, branch, number):
            engine: FewWorlds | Engine = few or simulation.engine
            rows = engine.report().rows
            for index in np.flatnonzero(row_keys(rows) == key).tolist():
                column[:3] = rows.impulse[index], rows.residual[index], rows.error[index]
                sweeps = engine.explain(index).unbiased_residuals
                column[3] = sweeps[-1] if len(sweeps) else np.nan
    numbers = np.array(steps, dtype=np.int64)
    return RowSeries(numbers, branch.series["time"][numbers], *table)


@contextmanager
def _solved_again(simulation: Simulation, branch: Branch, number: int) -> Iterator[None]:
    """Solve a past step again with tracing, and apply what followed it only on exit."""
    _reach(simulation, branch, number, collide=False)
    step = branch.step(number)
    simulation.solve_again(step, trace=True, collide=False)
    try:
        yield
    finally:
        simulation.arrive_again(step)


def _reach(simulation: Simulation, branch: Branch, step: int, collide: bool) -> None:
    index = branch.block_index(step)
    while index > 0 and not _is_whole(branch, index, collide):
        index -= 1
    near = max(branch.blocks[index].first - _RESTORE_COST, branch.first)
    passed = passed_step(simulation, branch)
    if passed is not None and not collide and near <= passed.solver_step <= step:
        passed.return_to_solver()
    if collide or not near <= simulation.position(branch) <= step:
        _restore(simulation, branch, index)
    while simulation.clock.step < step:
        _repeat(simulation, branch, trace=False, collide=collide)


def _is_whole(branch: Branch, index: int, collide: bool) -> bool:
    carried = branch.blocks[index].checkpoint.carried
    return carried is not None and (bool(carried.collider) or not collide)


def _restore(simulation: Simulation, branch: Branch, index: int) -> None:
    simulation.restore(branch.blocks[index].checkpoint)
    simulation.branch = branch


def _repeat(simulation: Simulation, branch: Branch, trace: bool, collide: bool) -> None:
    number = simulation.clock.step
    index = branch.block_index(number)
    block = branch.blocks[index]
    if number == block.first and index > 0 and not _is_whole(branch, index, collide):
        # A saved run can lack its checkpoints. They are made on the way, so that is done once.
        carried = simulation.engine.checkpoint()
        known = carried if collide else carried._replace(collider={})
        block.checkpoint = block.checkpoint._replace(carried=known)
        block.measure()
    step = block.steps[number - block.first]
    simulation.solve_again(step, trace, collide)
    simulation.arrive_again(step)
