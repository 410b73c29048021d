"""A block of history as parts of the file. Its steps don't depend on what a solver carries."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import astuple
from typing import Any

import numpy as np

from steelviz.sim import packing
from steelviz.sim.acts import Act, Configure, Edit, Forget, Notify, Write
from steelviz.sim.clock import Reading
from steelviz.sim.frame import Stop
from steelviz.sim.hand import IDLE
from steelviz.sim.records import Block, Checkpoint, Moment, Step
from steelviz.sim.settings import Settings
from steelviz.sim.store import STATE, Store

Completed = Callable[[Settings], Settings]  # saved settings, as those of this version

_ACTS = {"write": Write, "edit": Edit, "notify": Notify, "forget": Forget, "configure": Configure}
_NAMES = {kind: name for name, kind in _ACTS.items()}


def parts_of_block(block: Block) -> dict[str, Any]:
    parts, carried = {"steps": _block_as_data(block)}, block.checkpoint.carried
    return parts if carried is None else parts | {"carried": carried._asdict()}


def _block_as_data(block: Block) -> dict[str, Any]:
    """The hand and the controller's memory are left out, since what they did is in the acts."""
    start, steps = block.checkpoint, block.steps
    moments = [start.moment, *(step.reached for step in steps)]
    tables = [step.contacts for step in steps]
    return {
        "settings": start.settings,
        "arrays": {name: array for name, array in start.arrays.items() if name not in STATE},
        "acts": _acts_as_data(start.acts),
        "state": {name: np.array([moment.state[name] for moment in moments]) for name in STATE},
        "clock": [moment.clock for moment in moments],
        "overflowed": [moment.overflowed for moment in moments],
        "stopped": [moment.stopped and astuple(moment.stopped) for moment in moments],
        "before": [_acts_as_data(step.before) for step in steps],
        "after": [_acts_as_data(step.after) for step in steps],
        "by_hand": [step.by_hand for step in steps],
        "contacts": np.concatenate([np.empty((0, packing.WORDS), np.int32), *tables]),
        "contact_rows": [len(table) for table in tables],
    }


def block_from_data(data: Mapping[str, Any], age: int, completed: Completed) -> Block:
    def acts(entries: Sequence[Any]) -> tuple[Act, ...]:
        return tuple(_act(completed, *entry) for entry in entries)

    columns = zip(data["clock"], data["overflowed"], data["stopped"], strict=True)
    start, *reached = (
        Moment(
            Reading(*clock),
            {name: data["state"][name][i] for name in STATE},
            {},
            IDLE,
            bool(overflowed),
            None if stopped is None else Stop(*stopped),
        )
        for i, (clock, overflowed, stopped) in enumerate(columns)
    )
    tables = np.split(data["contacts"], np.cumsum(data["contact_rows"], dtype=np.intp))[:-1]
    before, after = map(acts, data["before"]), map(acts, data["after"])
    steps = zip(before, tables, data["by_hand"], after, reached, strict=True)
    arrays = {**data["arrays"], **start.state}
    checkpoint = Checkpoint(start, completed(data["settings"]), arrays, acts(data["acts"]), None)
    return Block(age, checkpoint, [Step(*step) for step in steps])


def check_fit(block: Block, store: Store) -> None:
    """Raise now, and not in a kernel on some later seek, if the block is not of this model."""
    for name, array in block.checkpoint.arrays.items():
        if (array.shape, array.dtype) != (store.built(name).shape, store.built(name).dtype):
            raise ValueError(f"its {name} does not fit its model")
    for number, step in enumerate(block.steps, block.first + 1):
        shapes = packing.shapes(step.contacts)
        fits = step.reached.clock.step == number and step.contacts.shape[1] == packing.WORDS
        fits &= len(shapes) <= packing.found(step.contacts)
        fits &= bool(((shapes >= -1) & (shapes < store.model.shape_count)).all())
        for act in step.before + step.after:
            if isinstance(act, Write | Edit):
                fits &= store.built(act.array).take(act.where).shape == act.values.shape
        if not fits:
            raise ValueError(f"its step {number - 1} does not fit its model")


def _acts_as_data(acts: Sequence[Act]) -> list[tuple[Any, ...]]:
    return [(_NAMES[type(act)], *act) for act in acts]


def _act(completed: Completed, name: str, *fields: Any) -> Act:
    act: Act = _ACTS[name](*fields)
    return Configure(completed(act.settings), act.flags) if isinstance(act, Configure) else act
