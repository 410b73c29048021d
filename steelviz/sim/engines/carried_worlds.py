"""Cuts some worlds out of a checkpoint of our solver."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

from steelviz.sim.model.world_layout import WorldLayout, places
from steelviz.sim.settings.options import Settings
from steelviz.sim.state.host_mirror import Arrays
from steelviz_solver.data.planning import HostPlan, make_plan

# What each array of a checkpoint has entries for. Its copies of the model's keep their names.
_OWNERS = {
    **dict.fromkeys(("poses", "reactions", "first_anchor", "pushed"), "body"),
    **dict.fromkeys(("body_responds", "body_reach"), "body"),
    **dict.fromkeys(("anchors", "marks"), "world"),
    "overflow": "mask",
    "clocks": "tree",
    "factors": "slot",
    "actuators": "steel:actuator",
}
_PLANS: WeakKeyDictionary[WorldLayout, HostPlan] = WeakKeyDictionary()


class WantedWorlds(NamedTuple):
    """Some worlds of a model in which every body is in a world, and so is solved in that alone."""

    layout: WorldLayout
    worlds: Sequence[int]
    contacts: NDArray[Any]  # the indices of theirs, in the step before the checkpoint
    settings: Settings
    cold: Callable[[], Arrays]  # the checkpoint of their own solver, when it has just been reset


def cut_worlds(saved: Arrays, wanted: WantedWorlds) -> Arrays:
    layout, worlds, contacts = wanted.layout, wanted.worlds, wanted.contacts
    if layout not in _PLANS:
        _PLANS[layout] = make_plan(layout.model)
    plan = _PLANS[layout]
    members: dict[str, Any] = {owner: layout.members(owner, worlds) for owner in layout.worlds}
    members |= {
        "world": list(worlds),
        "mask": [*worlds, -1],
        "tree": np.isin(plan.trees["world"], worlds),
        "slot": np.concatenate([np.arange(*plan.worlds["slots"][world]) for world in worlds]),
    }
    owners = {name: column.owner for name, column in layout.columns.items()} | _OWNERS
    cut = {
        name: array[members[owners[name]]] if name in owners else array
        for name, array in saved.items()
    }
    cut["pushes"] = saved["pushes"][contacts[contacts < len(saved["pushes"])]]
    other = cut["anchors"]["other"]  # a body, or -1 less a shape of the world
    shapes = -1 - places(-1 - other, members["shape"])
    other[:] = np.where(other >= 0, places(other, members["body"]), np.minimum(shapes, -1))
    return cut
