"""How large a step's buffers are, and which optional stages it has."""

from collections.abc import Mapping
from dataclasses import dataclass

import newton
import numpy as np
from numpy.typing import NDArray

from steelviz_solver.data.joints import Indices
from steelviz_solver.data.planning import HostPlan
from steelviz_solver.option import Value
from steelviz_solver.tendons.planning import HostTendons

Options = Mapping[str, Value]


@dataclass(frozen=True)
class Sizes:
    """Holds the sizes of the buffers, for each world. While these stay equal, so do the buffers."""

    capacity: tuple[int, int]  # articulation rows, free-body rows
    joint_rows: int  # all get a place, dropped or not, so that a report can list them
    clamps: int  # of free bodies; likewise
    more_ends: int
    rows: int
    row_terms: int  # the most that one row has
    terms: int
    blocks: int
    maps: int
    contacts: int  # for all worlds together
    actuators: int  # likewise
    has_fluid: bool
    eliminates: bool
    has_momentum: bool
    warm_starts: bool
    sleeps: bool
    loads_friction: bool
    can_spin: bool  # some tree is more than a free body, and has the DOFs to wobble


@dataclass(frozen=True)
class Room:
    """The most that one kind of row can need."""

    rows: Indices  # for each world
    more_ends: int = 0  # that one row gets from `add_end`
    trees: int = 2  # that one row acts on


class Contents:
    """What the worlds of a model hold. Each count has an entry for each world."""

    def __init__(
        self, model: newton.Model, host_plan: HostPlan, tendons: HostTendons | None
    ) -> None:
        self.model, self.host_plan, self.tendons = model, host_plan, tendons
        trees = host_plan.trees
        dofs = lengths(trees["slots"]) * (trees["is_free_body"] == 0)
        self.dofs = self.sum_by_world(trees["world"], dofs)  # those of free bodies are left out

    def sum_by_world(self, world: Indices, amounts: NDArray[np.generic]) -> Indices:
        """Add up `amounts`, each of which belongs to the entry of `world` beside it."""
        return np.bincount(world, amounts.astype(float), len(self.host_plan.worlds)).astype(
            np.int64
        )

    def joints(self, kind: newton.JointType) -> Indices:
        """Count the trees' joints of one type."""
        links = self.host_plan.links
        world = self.host_plan.trees["world"][self.host_plan.body_tree[links["body"]]]
        return self.sum_by_world(world, links["kind"] == kind)


def lengths(ranges: NDArray[np.int32]) -> Indices:
    """Return the length of each (first, one past the last)."""
    return (ranges[:, 1] - ranges[:, 0]).astype(np.int64)
