"""Converts a block of history to parts of the file, and back.

Its steps are saved apart from the engine's checkpoint, and do not depend on it.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import astuple
from typing import Any, cast

import numpy as np

from steelviz.formats.saved.logs import logs_as_data, logs_from_data
from steelviz.formats.saved.parts import require
from steelviz.sim.data.clock import ClockReading
from steelviz.sim.data.frame import Stop
from steelviz.sim.drag.dragger import IDLE
from steelviz.sim.inputs.records import Block, Checkpoint, RunState, StepRecord
from steelviz.sim.settings.options import Settings
from steelviz.sim.state import contact_table
from steelviz.sim.state.host_mirror import STATE
from steelviz.sim.state.mutations import (
    Configure,
    ModelEdit,
    Mutation,
    Notify,
    ResetWorlds,
    Rounding,
    Write,
)

Completed = Callable[[Settings], Settings]  # saved settings, as those of this version

_MUTATIONS = {
    "write": Write,
    "edit": ModelEdit,
    "notify": Notify,
    "forget": ResetWorlds,
    "configure": Configure,
}
_NAMES = {kind: name for name, kind in _MUTATIONS.items()} | {Rounding: "write"}


def parts_of_block(block: Block) -> dict[str, Any]:
    parts, carried = {"steps": _block_as_data(block)}, block.checkpoint.carried
    return parts if carried is None else parts | {"carried": carried._asdict()}


def _block_as_data(block: Block) -> dict[str, Any]:
    """Convert a block to data.

    Drags and the controller's memory are saved only by their effects.
    """
    start, steps = block.checkpoint, block.steps
    moments = [start.moment, *(step.reached for step in steps)]
    tables = [step.contacts for step in steps]
    writes = (mutation for mutation in mutations_of(block) if isinstance(mutation, Write))
    return {
        "settings": start.settings,
        "arrays": {name: array for name, array in start.arrays.items() if name not in STATE},
        "acts": _mutations_as_data(start.mutations),
        "state": {name: np.array([moment.state[name] for moment in moments]) for name in STATE},
        "clock": [moment.clock for moment in moments],
        "overflowed": [moment.overflowed for moment in moments],
        "stopped": [moment.stopped and astuple(moment.stopped) for moment in moments],
        "logs": logs_as_data([moment.logged for moment in moments]),
        "before": [_mutations_as_data(step.before) for step in steps],
        "after": [_mutations_as_data(step.after) for step in steps],
        "by_hand": [step.by_hand for step in steps],
        "contacts": np.concatenate([np.empty((0, contact_table.WORDS), np.int32), *tables]),
        "contact_rows": [len(table) for table in tables],
        "notified_worlds": [
            mutation.worlds for mutation in mutations_of(block) if isinstance(mutation, Notify)
        ],
        "is_rounding": np.array([isinstance(write, Rounding) for write in writes], np.bool_),
    }


def block_from_data(
    data: Mapping[str, Any], age: int, completed: Completed, memory: Mapping[str, Any]
) -> Block:
    masks, is_rounding = iter(data.get("notified_worlds", ())), iter(data.get("is_rounding", ()))

    def mutation(name: str, *fields: Any) -> Mutation:
        match made := _MUTATIONS[name](*fields):
            case Configure(settings, flags):
                return Configure(completed(settings), flags)
            case Notify(flags):
                return Notify(flags, next(masks, None))
            case Write() if next(is_rounding, False):
                return Rounding(*fields)
        return cast(Mutation, made)

    def mutations(entries: Sequence[Any]) -> tuple[Mutation, ...]:
        return tuple(mutation(*entry) for entry in entries)

    contacts, rows = data["contacts"], data["contact_rows"]
    is_table = contacts.dtype == np.int32 and contacts.shape == (sum(rows), contact_table.WORDS)
    require(is_table and min(rows, default=1) >= 1, "its contacts are not as many as it says")
    lengths = {len(data[name]) for name in ("before", "after", "by_hand", "contact_rows")}
    lengths |= {len(column) - 1 for column in (data["clock"], *data["state"].values())}
    require(len(lengths) == 1, "the columns of a block differ in length")

    logs = logs_from_data(data.get("logs", ()), len(data["clock"]))
    moments = zip(data["clock"], data["overflowed"], data["stopped"], strict=True)
    start, *reached = (
        RunState(
            ClockReading(*clock),
            {name: data["state"][name][i] for name in STATE},
            memory,
            IDLE,
            bool(overflowed),
            None if stopped is None else Stop(*stopped),
            logs[i],
        )
        for i, (clock, overflowed, stopped) in enumerate(moments)
    )
    arrays = {**data["arrays"], **start.state}
    checkpoint = Checkpoint(
        start, completed(data["settings"]), arrays, mutations(data["acts"]), None
    )
    tables = np.split(contacts, np.cumsum(rows, dtype=np.intp))[:-1]
    columns = zip(data["before"], tables, data["by_hand"], data["after"], reached, strict=True)
    steps = [
        StepRecord(mutations(before), table, bool(by_hand), mutations(after), moment)
        for before, table, by_hand, after, moment in columns
    ]
    return Block(age, checkpoint, steps)


def mutations_of(block: Block) -> Iterator[Mutation]:
    yield from block.checkpoint.mutations
    for step in block.steps:
        yield from step.before + step.after


def _mutations_as_data(mutations: Sequence[Mutation]) -> list[tuple[Any, ...]]:
    """Convert mutations to data. World masks and rounding are saved apart, for older readers."""
    return [
        (_NAMES[type(mutation)], *(mutation[:1] if isinstance(mutation, Notify) else mutation))
        for mutation in mutations
    ]
