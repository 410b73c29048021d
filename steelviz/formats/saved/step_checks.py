"""Checks a file's history against its model now, so that no kernel meets it on some later seek."""

from collections.abc import Mapping, Sequence
from dataclasses import fields
from typing import Any, get_args

import numpy as np
from numpy.typing import NDArray

from steelviz.formats.saved.model_checks import check_indices
from steelviz.formats.saved.parts import DamageError, require
from steelviz.formats.saved.steps import mutations_of
from steelviz.sim.data.frame import Samples
from steelviz.sim.data.timeline import Event, EventKind
from steelviz.sim.inputs.records import Block, RunState
from steelviz.sim.model.serialized import COLUMNS, INDICES, is_value
from steelviz.sim.settings.options import RUN_OPTIONS, Settings
from steelviz.sim.state import contact_table
from steelviz.sim.state.host_mirror import HostMirror
from steelviz.sim.state.mutations import Configure, ModelEdit, Mutation, Notify, ResetWorlds, Write
from steelviz.sim.stepping.simulation import Simulation

_DT = next(option for option in RUN_OPTIONS if option.name == "dt")
_FIXED = ("joint_parent", "joint_child", "joint_articulation")  # the solver's plan rests on them


def check_blocks(blocks: Sequence[Block], simulation: Simulation, fps: int) -> None:
    mirror, number = simulation.mirror, blocks[0].first
    require(number >= 0, "its first step is below 0")
    for block in blocks:
        try:
            _check_moment(block.checkpoint.moment, number, mirror, fps)
            for name, array in block.checkpoint.arrays.items():
                require(array.shape == mirror.built(name).shape, f"{name} is of another size")
                _check_values(name, array, mirror.built(name), mirror)
            for mutation in mutations_of(block):
                _check_mutation(mutation, mirror)
            settings = block.checkpoint.settings
            for step in block.steps:
                number += 1
                _check_moment(step.reached, number, mirror, fps)
                settings = _after(step.before, settings)
                _check_contacts(step.contacts, simulation.engine.contact_room(settings), mirror)
                settings = _after(step.after, settings)
        except DamageError as error:
            raise DamageError(f"from step {block.first} on, {error}") from None


def check_samples(samples: Mapping[str, Any], like: Samples) -> None:
    """Check that saved samples have the shapes of `like`, which are samples of the same model."""
    pairs = [(field.name, samples[field.name], getattr(like, field.name)) for field in fields(like)]
    pairs += [(name, samples["metrics"][name], own) for name, own in like.metrics.items()]
    for name, saved, own in pairs:
        if isinstance(own, np.ndarray):
            fits = saved.shape == (len(samples["time"]), *own.shape[1:])
            require(fits, f"its samples of {name} do not fit its model")


def checked_event(event: Event, last: int) -> Event:
    is_sound = isinstance(event.step, int) and 0 <= event.step <= last
    is_sound = is_sound and event.kind in get_args(EventKind) and isinstance(event.text, str)
    require(is_sound, f"it has an event that cannot be: {tuple(event)}")
    return event


def _check_moment(moment: RunState, number: int, mirror: HostMirror, fps: int) -> None:
    clock, stop = moment.clock, moment.stopped
    counts = (clock.step, clock.frame, clock.since_step)
    is_sound = all(isinstance(count, int) for count in counts) and clock.step == number
    is_sound = is_sound and _DT.low <= clock.dt <= _DT.high and 0 <= clock.since_step <= number
    # A run samples every frame that is due, however many those are.
    is_sound = is_sound and clock.since_time >= 0.0 and abs(clock.time - clock.frame / fps) < 3.0
    require(is_sound, "the clock contradicts itself")
    if stop is not None:
        require(isinstance(stop.traceback, str), "its traceback is no text")
        is_sound = isinstance(stop.step, int) and 0 <= stop.step <= number
        is_known = stop.body is None or stop.body in range(mirror.model.body_count)
        require(is_sound and is_known and isinstance(stop.reason, str), "a stop cannot be")


def _after(mutations: Sequence[Mutation], settings: Settings) -> Settings:
    return next(
        (mutation.settings for mutation in reversed(mutations) if isinstance(mutation, Configure)),
        settings,
    )


def _check_contacts(contacts: contact_table.Packed, room: int, mirror: HostMirror) -> None:
    shapes = contact_table.shapes(contacts)
    require(len(shapes) <= room, f"a step has {len(shapes):,} contacts, and room for {room:,}")
    require(len(shapes) <= contact_table.found(contacts), "it holds more contacts than it counts")
    check_indices("a contact", shapes, mirror.model.shape_count)


def _check_mutation(mutation: Mutation, mirror: HostMirror) -> None:
    if isinstance(mutation, Write | ModelEdit):
        built, where = mirror.built(mutation.array), mutation.where
        is_within = where.dtype.kind == "i" and where.shape == mutation.values.shape == (
            where.size,
        )
        is_within = is_within and where.min(initial=0) >= 0 and where.max(initial=-1) < built.size
        require(is_within, f"a change of {mutation.array} lies outside it")
        _check_values(mutation.array, mutation.values, None, mirror)
    if isinstance(mutation, Notify):
        require(
            isinstance(mutation.flags, int) and 0 <= mutation.flags < 2**31, "a flag is no flag"
        )
    if isinstance(mutation, ResetWorlds) or (
        isinstance(mutation, Notify) and mutation.worlds is not None
    ):
        mask: Any = mutation.worlds
        is_mask = (mask.shape, mask.dtype) == ((mirror.model.world_count + 1,), np.bool_)
        require(is_mask, "a mask is not of the model's worlds")


def _check_values(
    name: str, values: NDArray[Any], built: NDArray[Any] | None, mirror: HostMirror
) -> None:
    """Check the values that a file writes to an array.

    With `built` they are the whole array, which may also be as it was built.
    """
    require(values.dtype == mirror.built(name).dtype, f"{name} is of another type")
    if is_value(name, values.dtype) or (built is not None and np.array_equal(values, built)):
        return
    can_change = name in INDICES and name not in _FIXED and INDICES[name] not in COLUMNS
    require(can_change, f"it changes {name}, which cannot change")
    check_indices(name, values, getattr(mirror.model, f"{INDICES[name]}_count"))
