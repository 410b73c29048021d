"""Assigns each tendon and coupling to the world that solves it, and counts the room for them."""

from dataclasses import dataclass

import newton
import numpy as np
import warp as wp

from steelviz_solver.data.joints import Indices, host
from steelviz_solver.data.planning import HostPlan
from steelviz_solver.data.records import Records, field_types, new_records
from steelviz_solver.data.tendons import Coupling, GuideType, TendonArrays, Tendons
from steelviz_solver.tendons.routes import Routes, column, read_routes, tendon_labels


@dataclass(frozen=True)
class HostTendons:
    """A model's tendons and couplings, each with its world."""

    routes: Routes
    worlds: Indices  # (tendons,)
    couplings: Records
    coupling_worlds: Indices
    guide_slots: Indices
    ends: Indices  # (tendons,) the most that its Jacobian has
    trees: Indices  # (tendons,) that it acts on

    def to_device(self, world_count: int, device: wp.Device) -> Tendons:
        """Copy the structure to a device. The arrays of the model are left to be bound."""
        columns = {
            "tendon_ranges": _ranges(self.worlds, world_count),
            "coupling_ranges": _ranges(self.coupling_worlds, world_count),
            "by_world": np.argsort(self.worlds, kind="stable"),
            "couplings": self.couplings[np.argsort(self.coupling_worlds, kind="stable")],
            "guide_slots": self.guide_slots,
        }
        tendons = Tendons()
        tendons.paths = self.routes.new_paths(device)
        for name, values in columns.items():
            dtype = field_types(Tendons)[name].dtype
            setattr(tendons, name, wp.array(values, dtype=dtype, device=device))
        return tendons


def with_arrays(unbound: Tendons, arrays: TendonArrays) -> Tendons:
    """Return a copy of the struct that reads these arrays of the model."""
    tendons = Tendons()
    for name in field_types(Tendons):
        setattr(tendons, name, arrays if name == "arrays" else getattr(unbound, name))
    return tendons


def plan_tendons(model: newton.Model, host_plan: HostPlan) -> HostTendons | None:
    """Plan a model's tendons, if it has any. One between two worlds raises NotImplementedError."""
    if not len(column(model, "tendon_origin")):
        return None
    routes = read_routes(model)
    count, tendon, body = len(routes), routes.guide_tendon, routes.guide_body
    dynamic = (host(model.body_flags) & int(newton.BodyFlags.KINEMATIC)) == 0
    responds = np.append((host_plan.body_slot >= 0) & dynamic, False)[body]
    tree = np.append(host_plan.body_tree, -1)[body]
    world = np.append(host_plan.trees["world"], 0)[tree]
    worlds = np.zeros(count, np.int64)
    np.maximum.at(worlds, tendon, world)
    _refuse(model, tendon[responds & (world != worlds[tendon])])

    follower, leader = column(model, "coupling_follower"), column(model, "coupling_leader")
    if (follower < 0).any():
        raise ValueError("a coupling of tendons has no follower")
    _refuse(model, follower[(leader >= 0) & (worlds[follower] != worlds[leader])])
    index = np.arange(len(follower))

    dof_slot = np.full(model.joint_dof_count + 1, -1)
    used = np.flatnonzero(host_plan.slots["dof"] >= 0)
    dof_slot[host_plan.slots["dof"][used]] = used
    kind = routes.guides["kind"]
    ends = np.where(kind == GuideType.JOINT, 1, 2)
    on_trees = np.unique(np.column_stack([tendon, tree])[tree >= 0], axis=0)[:, 0]
    return HostTendons(
        routes,
        worlds,
        new_records(Coupling, len(index), follower=follower, leader=leader, index=index),
        worlds[follower],
        dof_slot[routes.guides["dof"]],
        np.bincount(tendon, ends, count).astype(np.int64),
        np.bincount(on_trees, minlength=count),
    )


def _refuse(model: newton.Model, tendons: Indices) -> None:
    if len(tendons):
        label = tendon_labels(model)[tendons[0]]
        raise NotImplementedError(f"tendon {label!r} joins bodies of different worlds")


def _ranges(worlds: Indices, count: int) -> Indices:
    starts = np.searchsorted(np.sort(worlds), np.arange(count + 1))
    return np.column_stack([starts[:-1], starts[1:]])
