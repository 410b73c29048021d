"""Patches a script's model builders, copies its models, and detects its edits of them."""

import copy
from collections.abc import Callable
from functools import wraps
from typing import Any

import newton
import warp as wp

from steelviz.sim.model.build import finalized
from steelviz.sim.model.serialized import is_value
from steelviz.sim.recording.array_watch import ArrayWatch
from steelviz.sim.state.host_mirror import STATE
from steelviz.sim.state.mutations import ModelEdit, Mutation
from steelviz.sim.state.transfer import host_view
from steelviz.sources.scripts.environment import Patches
from steelviz_solver import SolverSteel

CONTROL = ("joint_f", "joint_act", "joint_target_q", "joint_target_qd")

_PHYSICAL = ("body_", "joint_", "shape_", "gravity", "steel.", "mujoco.equality_constraint_")


def builder_patches() -> Patches:
    builder = newton.ModelBuilder
    return {
        (builder, "add_body"): _with_gravity_switch(builder.add_body),
        (builder, "add_link"): _with_gravity_switch(builder.add_link),
        (builder, "finalize"): _with_attributes(builder.finalize),
    }


def _with_gravity_switch(add: Callable[..., int]) -> Callable[..., int]:
    @wraps(add)
    def adding(builder: Any, *arguments: Any, disable_gravity: bool = False, **rest: Any) -> int:
        if disable_gravity:
            SolverSteel.register_custom_attributes(builder)
            given = rest.get("custom_attributes") or {}
            rest["custom_attributes"] = {**given, "steel:disable_gravity": True}
        return add(builder, *arguments, **rest)

    return adding


def _with_attributes(finalize: Callable[..., newton.Model]) -> Callable[..., newton.Model]:
    """Wrap `finalize` so that the model gets the arrays that a scene's model has."""

    @wraps(finalize)
    def finalizing(builder: Any, *arguments: Any, **keywords: Any) -> newton.Model:
        return finalized(builder, lambda: finalize(builder, *arguments, **keywords))

    return finalizing


def copy_of(model: newton.Model) -> newton.Model:
    """Copy a model's physical arrays, and share the rest. A `Model` cannot be deep-copied."""
    twin = copy.copy(model)
    for space in ("steel", "mujoco"):
        setattr(twin, space, copy.copy(getattr(model, space)))
    for _, owner, key in _physical(twin):
        setattr(owner, key, wp.clone(getattr(owner, key)))
    return twin


class InputWatch:
    """Detects a script's writes to its control, forces and model, since nothing announces them.

    Structural arrays, such as the joints' types, cannot change in a run and are not watched.
    """

    def __init__(self, model: newton.Model) -> None:
        self._model = model
        self._edited = {
            name: (owner, key)
            for name, owner, key in _physical(model)
            if name not in STATE + CONTROL and is_value(name, host_view(getattr(owner, key)).dtype)
        }
        arrays = [*self._controls(model), wp.zeros_like(model.body_qd), *self._of_the_model()]
        names = (*CONTROL, "body_f", *self._edited)
        self._watch = ArrayWatch(dict(zip(names, arrays, strict=True)), model.device)

    def edits(self) -> list[Mutation]:
        """Return the edits of the model since the last call."""
        return self._changes([None] * (len(CONTROL) + 1))

    def inputs(self, state: newton.State, control: newton.Control | None) -> list[Mutation]:
        """Return those edits, and the writes to a step's control and forces since the last step."""
        return self._changes([*self._controls(control or self._model), state.body_f])

    def _changes(self, inputs: list[wp.array | None]) -> list[Mutation]:
        changes = self._watch.changes([*inputs, *self._of_the_model()])
        return [ModelEdit(*each) if each.array in self._edited else each for each in changes]

    def _controls(self, owner: newton.Model | newton.Control) -> list[wp.array | None]:
        return [getattr(owner, name) for name in CONTROL]

    def _of_the_model(self) -> list[wp.array]:
        return [getattr(owner, key) for owner, key in self._edited.values()]


def _physical(model: newton.Model) -> list[tuple[str, Any, str]]:
    """The arrays that a step or a collision pass can read: their names, owners and attributes."""
    return [
        (prefix + key, owner, key)
        for prefix, owner in (("", model), ("steel.", model.steel), ("mujoco.", model.mujoco))
        for key, held in vars(owner).items()
        if isinstance(held, wp.array) and held.size and (prefix + key).startswith(_PHYSICAL)
    ]
