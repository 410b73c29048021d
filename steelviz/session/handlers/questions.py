"""Answers what the panels ask of a run beyond its frames."""

import numpy as np

from steelviz.analysis.outcomes import Snippet
from steelviz.analysis.presetting import checked_preset, preset_changes, preset_of
from steelviz.analysis.snippet import as_python
from steelviz.protocol.answers import Explanation
from steelviz.protocol.commands.edits import Change
from steelviz.protocol.commands.questions import (
    ExplainRow,
    FollowRow,
    Inspect,
    ReadPreset,
    ReadPresetChanges,
    ReadSpread,
    TimeSteps,
    Wait,
    WriteSnippet,
)
from steelviz.protocol.inspection import Inspection
from steelviz.session.context import Context, handle
from steelviz.session.inspector.subject import inspect
from steelviz.sim.data.row_keys import RowSeries, row_keys
from steelviz.sim.data.spread import Spread
from steelviz.sim.data.step_times import Profile
from steelviz.sim.data.world_frames import rows_among
from steelviz.sim.errors import InputError
from steelviz.sim.profile import since_last
from steelviz.sources.sandbox.spread import spread_of
from steelviz_solver import Value


@handle.register
def wait(command: Wait, context: Context) -> None:
    """Commands are carried out in their order, so there is nothing more to do."""


@handle.register
def explain_row(command: ExplainRow, context: Context) -> Explanation | None:
    run = context.run(command.run)
    with context.player.world_view.only_shown(run):
        if not len(found := np.flatnonzero(row_keys(run.frame().report.rows) == command.row)):
            return None
        index = int(found[0])
        detail = run.explain(index)
        partner = run.explain(detail.partner) if detail.partner >= 0 else None
        rows = run.frame().report.rows
    is_beside = rows.world == rows.world[index]
    place = int(is_beside[:index].sum())
    return Explanation(run.geometry, rows_among(rows, is_beside), run.time, place, detail, partner)


@handle.register
def follow_row(command: FollowRow, context: Context) -> RowSeries:
    run = context.run(command.run)
    with context.player.world_view.only_shown(run):
        return run.row_series(command.row)


@handle.register
def inspect_subject(command: Inspect, context: Context) -> Inspection:
    run = context.run(command.run)
    with context.player.world_view.only_shown(run):
        return inspect(run, command.subject, command.every_world)


@handle.register
def read_spread(command: ReadSpread, context: Context) -> Spread:
    return spread_of(context.run(command.run), command.quantity)


@handle.register
def time_steps(command: TimeSteps, context: Context) -> dict[int, Profile]:
    profiles = {}
    for member in context.player.session.members:
        timer = member.run.simulation.engine.timer
        timer.on = member.key == command.run
        if not timer.on:
            timer.take()
        elif profile := since_last(member.run):
            profiles[member.key] = profile
    return profiles


@handle.register
def write_snippet(command: WriteSnippet, context: Context) -> Snippet:
    return as_python(context.run(command.run))


@handle.register
def read_preset(command: ReadPreset, context: Context) -> dict[str, Value]:
    return preset_of(context.run(command.run))


@handle.register
def read_preset_changes(command: ReadPresetChanges, context: Context) -> list[Change]:
    try:
        preset = checked_preset(command.preset)
    except InputError as error:
        raise InputError(f"{command.origin}: {error}") from None
    return [
        (key, name, value)
        for key in command.runs
        for name, value in preset_changes(context.run(key), preset).items()
    ]
