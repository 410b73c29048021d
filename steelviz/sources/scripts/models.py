"""Patches a script's model builders, copies its models, and detects its edits of them."""

import copy
from collections.abc import Callable, Iterator
from functools import wraps
from typing import Any

import newton
import warp as wp
from numpy.typing import NDArray

from steelviz.sim.model.build import finalized
from steelviz.sim.model.serialized import is_value
from steelviz.sim.state.host_mirror import STATE, differing
from steelviz.sim.state.mutations import ModelEdit, Write
from steelviz.sim.state.transfer import fetch, host_view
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


class ModelWatch:
    """Detects a script's edits of its model by comparing arrays, since nothing announces them.

    Structural arrays, such as the joints' types, cannot change in a run and are not watched.
    """

    def __init__(self, model: newton.Model) -> None:
        self._arrays = [
            (name, owner, key)
            for name, owner, key in _physical(model)
            if name not in STATE + CONTROL and is_value(name, host_view(getattr(owner, key)).dtype)
        ]
        self._known = {name: fetch(getattr(owner, key)) for name, owner, key in self._arrays}

    def edits(self) -> Iterator[ModelEdit]:
        """Yield the edits since the last call."""
        for name, owner, key in self._arrays:
            if change := changed_part(self._known, name, getattr(owner, key)):
                yield ModelEdit(*change)


def changed_part(known: dict[str, NDArray[Any]], name: str, array: wp.array) -> Write | None:
    """Return how an array differs from `known[name]`, if it does, and update `known`."""
    old, new = known[name], host_view(array)
    if new.tobytes() == old.tobytes():
        return None
    if (new.shape, new.dtype) != (old.shape, old.dtype):
        raise ValueError(f"{name} must keep its shape and type, {old.shape} of {old.dtype}")
    known[name], where = new.copy(), differing(old, new)
    return Write(name, where, known[name].reshape(-1)[where])


def _physical(model: newton.Model) -> list[tuple[str, Any, str]]:
    """The arrays that a step or a collision pass can read: their names, owners and attributes."""
    return [
        (prefix + key, owner, key)
        for prefix, owner in (("", model), ("steel.", model.steel), ("mujoco.", model.mujoco))
        for key, held in vars(owner).items()
        if isinstance(held, wp.array) and held.size and (prefix + key).startswith(_PHYSICAL)
    ]
