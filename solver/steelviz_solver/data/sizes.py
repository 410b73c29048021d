"""How large a step's buffers are, and which optional stages it has."""

from collections.abc import Mapping
from dataclasses import dataclass

import newton
import numpy as np
from newton import JointType
from numpy.typing import NDArray

from steelviz_solver.data.plan import FREE_DOFS
from steelviz_solver.data.planning import Outline
from steelviz_solver.data.survey import CLOSURE_ROWS, Indices, host
from steelviz_solver.option import Value

_AUTOMATIC_ROWS = (32, 256)  # Newton's bounds on the articulation capacity that it picks
_ROWS_PER_PAIR = 15  # two convex shapes make at most five contacts
_DISTANCE_ROWS = 6
_MESHES = (newton.GeoType.MESH, newton.GeoType.HFIELD)


@dataclass(frozen=True)
class Sizes:
    """Counts are for each world. While these stay equal, so do the buffers."""

    capacity: tuple[int, int]  # articulation rows, free-body rows
    joint_rows: int  # all get a place, dropped or not, so that a report can list them
    clamps: int  # of free bodies; likewise
    rows: int
    row_terms: int  # the most that one row has
    terms: int
    blocks: int
    maps: int
    contacts: int  # for all worlds together
    eliminates: bool
    has_momentum: bool
    sleeps: bool
    loads_friction: bool


class Census:
    """What the worlds of a model hold, from which `sizes` follow for any options."""

    def __init__(self, model: newton.Model, outline: Outline) -> None:
        trees, links, worlds = outline.trees, outline.links, outline.worlds
        dofs = _lengths(trees["slots"])
        free = trees["is_free_body"] != 0
        articulated = (dofs > 0) & ~free

        def by_world(world: Indices, amounts: NDArray[np.generic]) -> Indices:
            return np.bincount(world, amounts.astype(float), len(worlds)).astype(np.int64)

        closure_rows = np.array([CLOSURE_ROWS[kind] for kind in outline.closures["kind"].tolist()])
        closure_world = np.repeat(np.arange(len(worlds)), _lengths(worlds["closures"]))
        link_world = trees["world"][outline.body_tree[links["body"]]]
        self._bilateral = by_world(closure_world, closure_rows) + _lengths(worlds["mimics"])
        self._dofs = by_world(trees["world"], dofs * articulated)
        self._tethers = by_world(link_world, links["kind"] == JointType.DISTANCE)
        self._free_bodies = int(by_world(trees["world"], free).max())
        self._contact_rows = _contact_rows(model, outline, articulated)
        self._world_blocks = int(worlds["blocks"].max())
        self._maps = int(worlds["maps"].max())
        self._tree_blocks = int(_lengths(outline.reaches["blocks"]).max(initial=0))
        self._loop_blocks = int(_lengths(outline.reaches["loop_blocks"]).max(initial=0))
        self._has_load_attribute = hasattr(
            getattr(model, "steel", None), "joint_friction_load_coefficient"
        )

    def sizes(self, options: Mapping[str, Value], contacts: int) -> Sizes:
        limits = bool(options["enable_joint_limits"])
        friction = bool(options["enable_joint_friction"])
        per_dof = (
            2 * limits
            + 2 * bool(options["enable_joint_velocity_limits"])
            + friction
            + (options["drive_mode"] == "rows")
        )
        tethers = limits * _DISTANCE_ROWS * self._tethers
        joint_rows = int((self._bilateral + per_dof * self._dofs + tethers).max())

        articulation = options["articulation_constraint_max"]
        if not isinstance(articulation, int):
            least, most = _AUTOMATIC_ROWS
            articulation = max(min(joint_rows + self._contact_rows, most), joint_rows, least)
        free_body = options["free_body_constraint_max"]
        assert isinstance(free_body, int)
        if options["articulated_contact_response"] != "immediate":
            # Newton then keeps all contacts in a third buffer, so each of ours gets its room.
            extra = options["propagation_constraint_max"]
            extra = extra if isinstance(extra, int) else articulation + free_body
            articulation, free_body = articulation + extra, free_body + extra

        eliminates = bool(options["enable_bilateral_preelimination"] and self._bilateral.any())
        loop_blocks = self._loop_blocks if eliminates else 0
        row_terms = min(2 * max(self._tree_blocks, loop_blocks), self._world_blocks)
        free_terms = min(2 * max(1, loop_blocks), self._world_blocks)
        articulation_rows = joint_rows + (articulation if self._dofs.any() else 0)
        clamps = FREE_DOFS * self._free_bodies
        free_rows = free_body + clamps if self._free_bodies else 0
        return Sizes(
            capacity=(articulation, free_body),
            joint_rows=joint_rows,
            clamps=clamps,
            rows=articulation_rows + free_rows,
            row_terms=row_terms,
            terms=articulation_rows * row_terms + free_rows * free_terms,
            blocks=self._world_blocks,
            maps=self._maps,
            contacts=contacts,
            eliminates=eliminates,
            has_momentum=bool(options["nesterov_momentum"]),
            sleeps=bool(options["enable_sleeping"]),
            loads_friction=friction and self._has_load_attribute,
        )


def _lengths(ranges: NDArray[np.int32]) -> Indices:
    return (ranges[:, 1] - ranges[:, 0]).astype(np.int64)


def _contact_rows(model: newton.Model, outline: Outline, articulated: NDArray[np.bool_]) -> int:
    """The contact rows of the busiest world, were every link to touch every other shape."""
    collides = (host(model.shape_flags) & int(newton.ShapeFlags.COLLIDE_SHAPES)) != 0
    on_link = np.append(articulated[outline.body_tree], False)[host(model.shape_body)][collides]
    world = host(model.shape_world)[collides]
    if on_link.any() and np.isin(host(model.shape_type)[collides], _MESHES).any():
        return _AUTOMATIC_ROWS[1]

    def seen_by_world(chosen: NDArray[np.bool_]) -> Indices:
        counts = np.bincount(world[chosen] + 1, minlength=len(outline.worlds) + 1)
        return counts[1:] + counts[0]

    links, others = seen_by_world(on_link), seen_by_world(~on_link)
    if (on_link & (world < 0)).any():  # a link of world -1 meets the shapes of every world
        links, others = np.array([on_link.sum()]), np.array([(~on_link).sum()])
    return _ROWS_PER_PAIR * int((links * others + links * (links - 1) // 2).max())
