"""Works out how large a step's buffers must be, from what each kind of row may need."""

import newton
import numpy as np
from numpy.typing import NDArray

from steelviz_solver.data.joints import Indices, host
from steelviz_solver.data.plan import FREE_DOFS
from steelviz_solver.data.planning import HostPlan
from steelviz_solver.data.sizes import Contents, Options, Sizes, lengths
from steelviz_solver.forces.planning import HostForces
from steelviz_solver.kinds import EQUALITIES
from steelviz_solver.rows import tendons
from steelviz_solver.rows.table import JOINT_MODULES, SPEED_LIMIT_MODULES
from steelviz_solver.tendons.planning import HostTendons

_AUTOMATIC_ROWS = (32, 256)  # Newton's bounds on the articulation capacity that it picks
_ROWS_PER_PAIR = 15  # two convex shapes make at most five contacts
_SPEED_CAPS = ("rigid_body_max_linear_velocity", "rigid_body_max_angular_velocity")
_MESHES = (newton.GeoType.MESH, newton.GeoType.HFIELD)


class Sizer:
    """Gives the `Sizes` of one model for any options."""

    def __init__(
        self,
        model: newton.Model,
        host_plan: HostPlan,
        host_tendons: HostTendons | None,
        forces: HostForces | None,
    ) -> None:
        trees, worlds = host_plan.trees, host_plan.worlds
        free = trees["is_free_body"] != 0
        articulated = (lengths(trees["slots"]) > 0) & ~free
        self._contents = Contents(model, host_plan, host_tendons)
        self.forces = forces
        self._free_bodies = int(self._contents.sum_by_world(trees["world"], free).max())
        self._contact_rows = _contact_rows(model, host_plan, articulated)
        self._can_spin = bool((articulated & (lengths(trees["slots"]) > 1)).any())
        self._world_blocks = int(worlds["blocks"].max())
        self._maps = int(worlds["maps"].max())
        self._tree_blocks = int(lengths(host_plan.slot_blocks["blocks"]).max(initial=0))
        self._loop_blocks = int(lengths(host_plan.slot_blocks["loop_blocks"]).max(initial=0))
        steel = getattr(model, "steel", None)
        self._has_load_attribute = hasattr(steel, "joint_friction_load_coefficient")
        self._has_speed_caps = any(hasattr(steel, name) for name in _SPEED_CAPS)

    def sizes(self, options: Options, contacts: int) -> Sizes:
        """Return the sizes for these options, with room for so many contacts."""
        rooms = {
            module.__name__.rpartition(".")[2]: module.most_rows(self._contents, options)
            for module in (tendons, *JOINT_MODULES, *SPEED_LIMIT_MODULES)
        }
        if forces := self.forces:
            rooms["forces"] = forces.room
        joint_rows = int(np.max(sum(room.rows for room in rooms.values())))
        more_ends = int(np.max(sum(room.rows * room.more_ends for room in rooms.values())))
        has_equalities = any(rooms[kind.info.module].rows.any() for kind in EQUALITIES)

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

        eliminates = bool(options["enable_bilateral_preelimination"] and has_equalities)
        loop_blocks = self._loop_blocks if eliminates else 0
        row_terms = min(2 * max(self._tree_blocks, loop_blocks), self._world_blocks)
        if any(room.trees > 2 and room.rows.any() for room in rooms.values()):
            row_terms = self._world_blocks
        free_terms = min(2 * max(1, loop_blocks), self._world_blocks)
        articulation_rows = joint_rows + (articulation if self._contents.dofs.any() else 0)
        clamps = FREE_DOFS * self._free_bodies * self._has_speed_caps
        free_rows = free_body + clamps if self._free_bodies else 0
        return Sizes(
            capacity=(articulation, free_body),
            joint_rows=joint_rows,
            clamps=clamps,
            more_ends=more_ends,
            rows=articulation_rows + free_rows,
            row_terms=row_terms,
            terms=articulation_rows * row_terms + free_rows * free_terms,
            blocks=self._world_blocks,
            maps=self._maps,
            contacts=contacts,
            actuators=len(forces.actuators) if forces else 0,
            has_fluid=bool(forces and forces.dragged),
            eliminates=eliminates,
            has_momentum=bool(options["nesterov_momentum"]),
            warm_starts=bool(options["contact_warmstart"]),
            can_spin=self._can_spin,
            sleeps=bool(options["enable_sleeping"]),
            loads_friction=bool(options["enable_joint_friction"]) and self._has_load_attribute,
        )


def _contact_rows(model: newton.Model, host_plan: HostPlan, articulated: NDArray[np.bool_]) -> int:
    """Count the busiest world's contact rows, were every link to touch every other shape."""
    collides = (host(model.shape_flags) & int(newton.ShapeFlags.COLLIDE_SHAPES)) != 0
    on_link = np.append(articulated[host_plan.body_tree], False)[host(model.shape_body)][collides]
    body = host(model.shape_body)  # a shape is solved in its body's world, whatever its own
    world = np.where(
        body >= 0, np.append(host(model.body_world), -1)[body], host(model.shape_world)
    )
    world = world[collides]
    if on_link.any() and np.isin(host(model.shape_type)[collides], _MESHES).any():
        return _AUTOMATIC_ROWS[1]

    def seen_by_world(chosen: NDArray[np.bool_]) -> Indices:
        counts = np.bincount(world[chosen] + 1, minlength=len(host_plan.worlds) + 1)
        return counts[1:] + counts[0]

    links, others = seen_by_world(on_link), seen_by_world(~on_link)
    if (on_link & (world < 0)).any():  # a link of world -1 meets the shapes of every world
        links, others = np.array([on_link.sum()]), np.array([(~on_link).sum()])
    return _ROWS_PER_PAIR * int((links * others + links * (links - 1) // 2).max())
