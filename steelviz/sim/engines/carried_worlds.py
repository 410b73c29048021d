"""Cuts some worlds out of a checkpoint of our solver."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from steelviz.sim.model.world_layout import WorldLayout, places
from steelviz.sim.state.host_mirror import Arrays
from steelviz_solver.data.planning import make_plan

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


class CarriedWorlds:
    """It is for a model in which every body is in a world, and so is solved in that one alone."""

    def __init__(self, layout: WorldLayout) -> None:
        self._layout, plan = layout, make_plan(layout.model)
        slots = np.diff(plan.worlds["slots"])[:, 0]
        self._tree_worlds = plan.trees["world"]
        self._slot_worlds = np.repeat(np.arange(len(slots)), slots)

    def cut(self, saved: Arrays, worlds: Sequence[int], contacts: NDArray[Any]) -> Arrays:
        """`contacts` are the indices of these worlds' contacts, in the step before."""
        layout = self._layout
        members: dict[str, Any] = {owner: layout.members(owner, worlds) for owner in layout.worlds}
        members |= {
            "world": list(worlds),
            "mask": [*worlds, -1],
            "tree": np.isin(self._tree_worlds, worlds),
            "slot": np.isin(self._slot_worlds, worlds),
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
