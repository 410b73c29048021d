"""Finds which joints, bodies and actuators each world's kernels of `forces` must visit."""

from dataclasses import dataclass
from typing import Any

import newton
import numpy as np
import warp as wp
from newton import JointType
from numpy.typing import NDArray

from steelviz_solver.data.forces import ActuatorLaw, Listing, Transmission
from steelviz_solver.data.joints import Indices, host
from steelviz_solver.data.planning import HostPlan
from steelviz_solver.data.sizes import Room, lengths
from steelviz_solver.forces.adhesion import MOST_POINTS
from steelviz_solver.forces.cones import ROWS_PER_CONE
from steelviz_solver.forces.ends import MOST_MORE_ENDS
from steelviz_solver.forces.fluid import ROWS_PER_BODY
from steelviz_solver.forces.passive import ROWS_PER_DOF
from steelviz_solver.tendons.planning import HostTendons
from steelviz_solver.tendons.routes import column

_ON_JOINTS = (Transmission.JOINT, Transmission.JOINT_IN_PARENT)
_ON_TWO_BODIES = (Transmission.BETWEEN_SITES, Transmission.SLIDER_CRANK)


@dataclass(frozen=True)
class HostListing:
    """The fields of a `Listing` before they are sorted by world, and each entry's most rows."""

    entries: Indices
    links: Indices
    worlds: Indices
    rows: Indices

    def __len__(self) -> int:
        return len(self.entries)

    def to_device(self, world_count: int, device: wp.Device) -> Listing:
        """Sort the entries by world, and copy them to a device."""
        listing = Listing()
        order, listing.ranges = grouped(self.worlds, world_count, device)
        listing.entries = wp.array(self.entries[order], dtype=int, device=device)
        listing.links = wp.array(self.links[order], dtype=int, device=device)
        return listing


@dataclass(frozen=True)
class HostForces:
    """What a model has of each kind of force, and the room that their rows need."""

    cones: HostListing
    passive: HostListing
    dragged: HostListing  # bodies
    actuators: HostListing
    room: Room


def grouped(groups: Indices, count: int, device: wp.Device) -> tuple[Indices, wp.array]:
    """Return the order that sorts items by their groups, and each group's range in that order."""
    order = np.argsort(groups, kind="stable")
    starts = np.searchsorted(groups[order], np.arange(count + 1))
    ranges = np.column_stack([starts[:-1], starts[1:]])
    return order, wp.array(ranges, dtype=wp.vec2i, device=device)


def plan_forces(
    model: newton.Model, host_plan: HostPlan, tendons: HostTendons | None
) -> HostForces | None:
    """Plan a model's forces, if it has any. An actuator that cannot be raises ValueError."""
    if not hasattr(getattr(model, "steel", None), "cone_angle"):
        return None
    links = host_plan.links
    link_world = host_plan.trees["world"][host_plan.body_tree[links["body"]]].astype(np.int64)

    def of_links(chosen: NDArray[np.bool_], entries: Any, rows: Any) -> HostListing:
        every = np.broadcast_to(rows, len(links))
        return HostListing(
            entries[chosen], np.flatnonzero(chosen), link_world[chosen], every[chosen]
        )

    dofs = lengths(links["slots"])
    in_fluid = np.isin(links["body"], column(model, "drag_body"))
    listings = (
        of_links(_has_cone(model, links), links["joint"], ROWS_PER_CONE),
        of_links(_has_passive_forces(model, links), links["joint"], ROWS_PER_DOF * dofs),
        of_links(
            in_fluid & (host_plan.body_slot[links["body"]] >= 0), links["body"], ROWS_PER_BODY
        ),
        _actuators(model, host_plan, link_world, tendons),
    )
    if not any(map(len, listings)):
        return None
    count = len(host_plan.worlds)
    rows = sum(np.bincount(each.worlds, each.rows, count).astype(np.int64) for each in listings)
    ends, trees = MOST_MORE_ENDS, 2
    if tendons and len(pulled := _pulled_tendons(model)):
        ends, trees = max(ends, tendons.ends[pulled].max()), tendons.trees[pulled].max()
    return HostForces(*listings, Room(np.asarray(rows), int(ends), int(trees)))


def passive_joints(model: newton.Model) -> list[int]:
    """Return the joints that have `steel:passive_forces`."""
    asks = host(getattr(getattr(model, "steel", None), "passive_forces", None))
    return list(np.flatnonzero(asks).tolist())


def listed_joints(model: newton.Model) -> tuple[list[int], list[int]]:
    """Return the joints with passive forces and those with a cone. A plan holds for these."""
    has_cones = hasattr(getattr(model, "steel", None), "cone_angle")
    angles = _values(model, "cone_angle", model.joint_count * has_cones)
    return passive_joints(model), np.flatnonzero(np.isfinite(angles)).tolist()


def _values(model: newton.Model, name: str, count: int) -> NDArray[Any]:
    """Read an attribute of joints or of DOFs, with a row for each."""
    values: NDArray[Any] = getattr(model.steel, name).numpy() if count else np.zeros((0, 1))
    return values.reshape(count, -1) if count else values


def _has_cone(model: newton.Model, links: Any) -> NDArray[np.bool_]:
    bounds = [_values(model, f"cone_{n}", model.joint_count) for n in ("angle", "swing", "twist")]
    is_limited = np.append(np.isfinite(np.hstack(bounds)).any(axis=1), False)
    return np.asarray(is_limited[links["joint"]] & (links["kind"] == JointType.BALL))


def _has_passive_forces(model: newton.Model, links: Any) -> NDArray[np.bool_]:
    chosen = np.isin(links["joint"], passive_joints(model))
    chosen &= np.isin(links["kind"], (JointType.BALL, JointType.FREE))
    names = ("joint_stiffness_higher", "joint_damping_higher")
    curved = np.hstack([_values(model, name, model.joint_dof_count) for name in names]).any(axis=1)
    joints = np.searchsorted(host(model.joint_qd_start), np.flatnonzero(curved), "right") - 1
    return np.asarray(chosen | np.isin(links["joint"], joints))


def _pulled_tendons(model: newton.Model) -> Indices:
    on_tendon = column(model, "actuator_transmission") == Transmission.TENDON
    return np.asarray(column(model, "actuator_tendon")[on_tendon])


def _actuators(
    model: newton.Model, host_plan: HostPlan, link_world: Indices, tendons: HostTendons | None
) -> HostListing:
    kind, law, joint, tendon, body, other = (
        column(model, f"actuator_{name}")
        for name in ("transmission", "law", "joint", "tendon", "body", "other_body")
    )
    links = host_plan.links
    joint_link, body_link = np.full(model.joint_count + 1, -1), np.full(model.body_count + 1, -1)
    joint_link[links["joint"]] = body_link[links["body"]] = np.arange(len(links))
    joint_link[-1] = -1
    link = joint_link[joint]
    on_joint, on_tendon = np.isin(kind, _ON_JOINTS), kind == Transmission.TENDON
    turns = law == ActuatorLaw.ORIENTATION
    joint_kind = np.append(links["kind"], -1)[link]
    on_ball = (kind == Transmission.JOINT) & (joint_kind == JointType.BALL)
    movable = (JointType.PRISMATIC, JointType.REVOLUTE, JointType.BALL, JointType.FREE)
    first = np.where(np.isin(kind, _ON_TWO_BODIES) & (body < 0), other, body)
    for faulty, cause in (
        (~np.isin(kind, list(Transmission)), "has an unknown transmission"),
        (~np.isin(law, list(ActuatorLaw)), "has an unknown law"),
        (on_joint & ~np.isin(joint_kind, movable), "needs a slide, hinge, ball or free joint"),
        (on_tendon & (tendon < 0), "has no tendon"),
        (~on_joint & ~on_tendon & (first < 0), "has no body"),
        (turns & ~on_ball & (kind != Transmission.BETWEEN_SITES), "has no orientation to hold"),
    ):
        if faulty.any():
            raise ValueError(f"entry {faulty.argmax()} of steel:actuator {cause}")

    worlds = np.append(link_world, 0)[np.where(on_joint, link, body_link[first])]
    if tendons is not None:
        worlds[on_tendon] = tendons.worlds[tendon[on_tendon]]
    rows = np.where(kind == Transmission.CONTACTS, MOST_POINTS, np.where(turns, 3, 1))
    return HostListing(np.arange(len(kind)), link, worlds, rows)
