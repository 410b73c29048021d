"""Carries out the commands for the worlds of a run."""

import time

from steelviz.analysis.worlds import differences, world_map, world_table
from steelviz.analysis.worlds.names import logs_by_world
from steelviz.analysis.worlds.table import keep_only, work_out
from steelviz.protocol.commands.worlds import (
    ChooseWorld,
    LeaveWorld,
    LookAtWorlds,
    OpenWorld,
    ReadDifferences,
    ReadWorlds,
    WorldNews,
)
from steelviz.session.context import Context, handle
from steelviz.sim.data.world_table import FIGURES, TROUBLE, WorldDifferences
from steelviz.sim.errors import InputError
from steelviz.sim.signals.worlds import ALL_FIGURES

_PORTION = 64  # steps of the past that one answer works out
_MOST_LOGS = 4  # that become columns unasked


@handle.register
def choose_world(command: ChooseWorld, context: Context) -> None:
    context.player.world_view.chosen = command.world


@handle.register
def look_at_worlds(command: LookAtWorlds, context: Context) -> None:
    context.player.world_view.look = command


@handle.register
def read_worlds(command: ReadWorlds, context: Context) -> WorldNews:
    began, run = time.monotonic(), context.run(command.run)
    names = list(dict.fromkeys([*logs_by_world(run)[:_MOST_LOGS], *command.signals]))
    keep_only(run, names)
    left, refusals = work_out(run, ALL_FIGURES, _PORTION), {}
    for name in names:
        try:
            left += work_out(run, name, 0 if left else _PORTION)
        except InputError as error:
            refusals[name] = str(error)
    names = [name for name in names if name not in refusals]
    table = world_table(run, names, at_step=command.at_step, most_steps=0)
    mapped = command.mapped if command.mapped in (*FIGURES, *names) else TROUBLE
    lowest = command.lowest and mapped in names
    chart = world_map(run, mapped, lowest=lowest, most_steps=0)
    return WorldNews(table, chart, refusals, left, time.monotonic() - began)


@handle.register
def read_differences(command: ReadDifferences, context: Context) -> WorldDifferences:
    return differences(context.run(command.run), command.world)


@handle.register
def open_world(command: OpenWorld, context: Context) -> None:
    context.player.open_world(context.index(command.run), command.world)
    context.player.opening = context.number


@handle.register
def leave_world(command: LeaveWorld, context: Context) -> None:
    if context.player.leave_world():
        context.player.opening = context.number
