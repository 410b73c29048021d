"""Brings an episode to a past step: back to a checkpoint, then on through the recorded steps."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from steelviz_solver import RowDetail

from steelviz.sim.branch import Branch
from steelviz.sim.episode import Episode
from steelviz.sim.probe import Probe
from steelviz.sim.rows import row_keys
from steelviz.sim.timeline import Series


class RowSeries(NamedTuple):
    """One row over time. It is NaN in the steps that lack it."""

    step: NDArray[np.int64]
    time: Series  # s, at the step's end
    impulse: Series
    residual: Series
    error: Series


def seek(episode: Episode, branch: Branch, step: int, *, collide: bool = False) -> None:
    """Stand before this step, with the one before it traced.

    With `collide`, the pipeline also learns the contacts that it needs to go on from there.
    """
    if step == branch.first:
        _restore(episode, branch, 0)
    else:
        _reach(episode, branch, step - 1, collide)
        _repeat(episode, branch, trace=True, collide=collide)
    episode.can_go_on = collide or step == branch.first or not episode.engine.remembers_contacts


def explain(episode: Episode, branch: Branch, index: int) -> RowDetail:
    """A row of the last step, from a solve that no later change has disturbed."""
    number = episode.clock.step - 1
    _reach(episode, branch, number, collide=False)
    step = branch.step(number)
    episode.solve_again(step, trace=True, collide=False)
    try:
        return episode.engine.explain(index)
    finally:
        episode.arrive_again(step)


def replay(episode: Episode, branch: Branch, steps: range, trace: bool) -> Iterator[Probe]:
    for number in steps:
        _reach(episode, branch, number, collide=False)
        _repeat(episode, branch, trace, collide=False)
        yield Probe(episode)


def row_series(probes: Iterator[Probe], key: int) -> RowSeries:
    lines = []
    for probe in probes:
        rows = probe.report().rows
        there = np.flatnonzero(row_keys(rows) == key)
        columns = (rows.impulse, rows.residual, rows.error)
        figures = [column[there[0]] if len(there) else np.nan for column in columns]
        lines.append((probe.step, probe.time, *figures))
    steps, *series = np.array(lines, dtype=np.float64).reshape(-1, 5).T
    return RowSeries(steps.astype(np.int64), *series)


def _reach(episode: Episode, branch: Branch, step: int, collide: bool) -> None:
    index = branch.block_index(step)
    while index > 0 and not _is_whole(branch, index, collide):
        index -= 1
    if collide or not branch.blocks[index].first <= episode.position(branch) <= step:
        _restore(episode, branch, index)
    while episode.clock.step < step:
        _repeat(episode, branch, trace=False, collide=collide)


def _is_whole(branch: Branch, index: int, collide: bool) -> bool:
    carried = branch.blocks[index].checkpoint.carried
    return carried is not None and (bool(carried.collider) or not collide)


def _restore(episode: Episode, branch: Branch, index: int) -> None:
    episode.restore(branch.blocks[index].checkpoint)
    episode.line = branch


def _repeat(episode: Episode, branch: Branch, trace: bool, collide: bool) -> None:
    number = episode.clock.step
    index = branch.block_index(number)
    block = branch.blocks[index]
    if number == block.first and index > 0 and not _is_whole(branch, index, collide):
        # A saved run can lack its checkpoints. They are made on the way, so that is done once.
        carried = episode.engine.checkpoint()
        known = carried if collide else carried._replace(collider={})
        block.checkpoint = block.checkpoint._replace(carried=known)
        block.measure()
    step = block.steps[number - block.first]
    episode.solve_again(step, trace, collide)
    episode.arrive_again(step)
