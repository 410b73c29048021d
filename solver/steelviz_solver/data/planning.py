"""Builds the `Plan` of a model, with NumPy alone so that ten thousand worlds take no time."""

from dataclasses import dataclass
from typing import Any

import newton
import numpy as np
import warp as wp
from newton import JointType
from numpy.typing import NDArray

from steelviz_solver.data.joints import (
    SCALAR_JOINTS,
    Indices,
    JointArrays,
    expand,
    host,
    read_joints,
)
from steelviz_solver.data.plan import (
    BLOCK,
    FREE_DOFS,
    NO_JOINT,
    Closure,
    Link,
    Mimic,
    Plan,
    ShapePair,
    Slot,
    SlotBlocks,
    Tree,
    World,
)
from steelviz_solver.data.records import Records, field_types, new_records


@dataclass(frozen=True)
class HostPlan:
    """The fields of `Plan`, on the host."""

    worlds: Records
    trees: Records
    links: Records
    slots: Records
    slot_blocks: Records
    mimics: Records
    closures: Records
    pairs: Records
    body_tree: Indices
    body_slot: Indices

    def to_device(self, device: wp.Device) -> Plan:
        """Copy the plan to a device."""
        plan = Plan()
        for name, values in vars(self).items():
            setattr(
                plan, name, wp.array(values, dtype=field_types(Plan)[name].dtype, device=device)
            )
        return plan


def make_plan(model: newton.Model) -> HostPlan:
    """Work out the plan of a model on the host."""
    joints = read_joints(model)
    world_count = max(model.world_count, 1)
    body_joint = np.full(model.body_count, -1)
    in_tree = np.flatnonzero(joints.articulation >= 0)
    body_joint[joints.child[in_tree]] = in_tree
    closing = joints.closing
    dof_body = np.append(np.repeat(joints.child, np.diff(joints.qd_start)), -1)
    mimic_bodies = dof_body[joints.mimics[:, :2]]
    closure_bodies = np.column_stack([joints.child[closing], joints.parent[closing]])

    ties = np.vstack([mimic_bodies, closure_bodies])
    body_tree, tree_entry, tree_group = _sort_trees(model, joints, body_joint, ties)
    tree_world = tree_entry % world_count
    links, tree_links, tree_slots = _links(joints, body_joint, body_tree)
    dofs = np.diff(tree_slots)[:, 0]
    slot_tree, _ = expand(dofs + -dofs % FREE_DOFS)
    slots, body_slot = _slots(links, len(slot_tree))
    root = links[tree_links[:, 0]]
    roots = np.bincount(body_tree[links["body"]], links["parent"] < 0, len(root))
    is_rigid = (root["kind"] == JointType.FREE) & (dofs == FREE_DOFS) & (roots == 1)
    trees = _records(
        Tree,
        links=tree_links,
        slots=tree_slots,
        world=tree_world,
        entry=tree_entry,
        is_free_body=is_rigid & (np.diff(tree_links)[:, 0] == 1),
        is_welded=is_rigid & (np.diff(tree_links)[:, 0] > 1),
    )

    slot_blocks = _slot_blocks(trees, tree_group, slot_tree)

    dof_slot = np.full(model.joint_dof_count + 1, -1)
    used = np.flatnonzero(slots["dof"] >= 0)
    dof_slot[slots["dof"][used]] = used
    follower, leader, equality = joints.mimics.T
    mimics = _records(
        Mimic, follower=dof_slot[follower], leader=dof_slot[leader], equality=equality
    )
    closures = _records(
        Closure,
        joint=closing,
        kind=joints.kind[closing],
        parent=joints.parent[closing],
        child=joints.child[closing],
        dof=joints.qd_start[closing],
    )
    body_world = tree_world[body_tree]
    mimic_world = _tie_worlds(model, mimic_bodies, body_world, body_slot)
    closure_world = _tie_worlds(model, closure_bodies, body_world, body_slot)
    worlds = _records(
        World,
        trees=_ranges(tree_world, world_count),
        links=_ranges(body_world, world_count),
        slots=_ranges(tree_world[slot_tree], world_count),
        mimics=_ranges(mimic_world, world_count),
        closures=_ranges(closure_world, world_count),
        blocks=np.bincount(tree_world, _blocks(dofs), world_count),
        maps=np.bincount(tree_world[slot_tree], np.diff(slot_blocks["blocks"])[:, 0], world_count),
    )
    mimics = mimics[np.argsort(mimic_world, kind="stable")]
    closures = closures[np.argsort(closure_world, kind="stable")]
    pairs = _shape_pairs(model)
    return HostPlan(
        worlds, trees, links, slots, slot_blocks, mimics, closures, pairs, body_tree, body_slot
    )


def _shape_pairs(model: newton.Model) -> Records:
    """List the explicit pairs in order. Of two entries for the same shapes, the later counts."""
    steel = getattr(model, "steel", None)
    ends = (host(getattr(steel, f"pair_shape{end}", None)).tolist() for end in "12")
    entries = {(min(pair), max(pair)): i for i, pair in enumerate(zip(*ends, strict=True))}
    table = np.array([(*pair, entries[pair]) for pair in sorted(entries)]).reshape(-1, 3)
    return _records(ShapePair, first=table[:, 0], second=table[:, 1], index=table[:, 2])


def _sort_trees(
    model: newton.Model, joints: JointArrays, body_joint: Indices, ties: Indices
) -> tuple[Indices, Indices, Indices]:
    """Number the trees by world, tied ones together: each body's tree, their entries and groups."""
    loose = model.articulation_count + np.arange(model.body_count)
    _, a_body, body_tree = np.unique(
        np.where(body_joint >= 0, _of(joints.articulation, body_joint, 0), loose),
        return_index=True,
        return_inverse=True,
    )
    model_world = host(model.body_world)[a_body]
    world = np.maximum(model_world, 0)
    pairs = body_tree[ties[(ties >= 0).all(axis=1)]]
    pairs = pairs[world[pairs[:, 0]] == world[pairs[:, 1]]]
    group = _groups(len(world), pairs)
    order = np.lexsort((group, world))
    entry = np.where(model_world < 0, max(model.world_count, 1), model_world)
    return np.argsort(order)[body_tree], entry[order], group[order]


def _groups(count: int, pairs: Indices) -> Indices:
    """Return, for each item, the least one that a chain of pairs ties it to."""
    group = np.arange(count)
    while (np.diff(ends := group[pairs]) != 0).any():
        np.minimum.at(group, ends.max(axis=1), ends.min(axis=1))
        while (group[group] != group).any():
            group = group[group]
    return group


def _links(
    joints: JointArrays, body_joint: Indices, body_tree: Indices
) -> tuple[Records, Indices, Indices]:
    """Return the links, parent first, and each tree's range of links and of slots."""
    body_parent = _of(joints.parent, body_joint, -1)
    rank = body_joint
    if (body_joint[body_parent] > body_joint)[body_parent >= 0].any():
        rank = _depths(body_parent)
    body = np.lexsort((rank, body_tree))
    joint, tree = body_joint[body], body_tree[body]

    tree_count = tree.max(initial=-1) + 1
    dofs = _of(np.diff(joints.qd_start), joint, 0)
    tree_dofs = np.bincount(tree, dofs, tree_count).astype(np.int64)
    padding = -tree_dofs % FREE_DOFS
    tree_slot = np.cumsum(tree_dofs + padding) - tree_dofs - padding
    slot = np.cumsum(dofs) - dofs + (np.cumsum(padding) - padding)[tree]
    links = _records(
        Link,
        body=body,
        parent=body_parent[body],
        joint=joint,
        kind=_of(joints.kind, joint, NO_JOINT),
        coord=_of(joints.q_start, joint, 0),
        dof=_of(joints.qd_start, joint, 0),
        slots=np.column_stack([slot, slot + dofs]),
        sliding=_of(joints.sliding, joint, 0),
    )
    return links, _ranges(tree, tree_count), np.column_stack([tree_slot, tree_slot + tree_dofs])


def _depths(parent: Indices) -> Indices:
    depth, ancestor = np.zeros_like(parent), parent
    while (ancestor >= 0).any():
        depth += ancestor >= 0
        ancestor = _of(parent, ancestor, -1)
    return depth


def _slots(links: Records, count: int) -> tuple[Records, Indices]:
    """Return the slots, and for each body the last one on its way from the world."""
    dofs = np.diff(links["slots"])[:, 0]
    by_body = np.argsort(links["body"])
    parent, moves = links["parent"][by_body], dofs[by_body] > 0
    mover = np.arange(len(links))  # the nearest body up the tree whose joint has a DOF
    while (fixed := (mover >= 0) & ~moves[mover]).any():
        mover[fixed] = parent[mover[fixed]]
    body_slot = _of(links["slots"][by_body, 1] - 1, mover, -1)

    link, offset = expand(dofs)
    own = links[link]
    index = own["slots"][:, 0] + offset
    slots = new_records(Slot, count, parent=-1, dof=-1, coord=-1)
    slots[index] = _records(
        Slot,
        parent=np.where(offset > 0, index - 1, _of(body_slot, own["parent"], -1)),
        dof=own["dof"] + offset,
        coord=np.where(np.isin(own["kind"], SCALAR_JOINTS), own["coord"] + offset, -1),
        link=link,
    )
    return slots, body_slot


def _slot_blocks(trees: Records, tree_group: Indices, slot_tree: Indices) -> Records:
    blocks = _blocks(np.diff(trees["slots"])[:, 0])
    first = _starts(blocks, trees["world"])
    group = np.cumsum(np.diff(tree_group, prepend=-1) != 0) - 1
    loop_first = first - _starts(blocks, group)
    loop_end = loop_first + np.bincount(group, blocks)[group]

    column = np.arange(len(slot_tree)) - trees["slots"][slot_tree, 0]
    is_padding = np.arange(len(slot_tree)) >= trees["slots"][slot_tree, 1]
    count = np.where(is_padding, 0, _blocks(column + 1))
    return _records(
        SlotBlocks,
        blocks=np.column_stack([first[slot_tree], first[slot_tree] + count]),
        loop_blocks=np.column_stack([loop_first, loop_end])[slot_tree],
        map=_starts(count, trees["world"][slot_tree]),
    )


def _tie_worlds(
    model: newton.Model, bodies: Indices, body_world: Indices, body_slot: Indices
) -> Indices:
    """Return the world that solves each mimic or closure: that of a side which responds."""
    kinematic = (host(model.body_flags) & int(newton.BodyFlags.KINEMATIC)) != 0
    responding = _of(np.where((body_slot >= 0) & ~kinematic, body_world, -1), bodies, -1)
    crossing = (responding >= 0).all(axis=1) & (responding[:, 0] != responding[:, 1])
    if crossing.any():
        first, second = (model.body_label[body] for body in bodies[crossing.argmax()])
        raise NotImplementedError(f"{first!r} and {second!r} are joined, but in different worlds")
    world = responding.max(axis=1, initial=-1)
    return np.where(world >= 0, world, body_world[bodies[:, 0]])


def _of(values: Indices, index: Indices, missing: int) -> Indices:
    """`values[index]`, with `missing` where the index is -1."""
    return np.append(values, missing)[index]


def _ranges(group: Indices, count: int) -> Indices:
    """Return each group's range, once the items are sorted by group."""
    sizes = np.bincount(group, minlength=count)
    return np.column_stack([np.cumsum(sizes) - sizes, np.cumsum(sizes)])


def _starts(lengths: Indices, group: Indices) -> Indices:
    """Return where each item begins within its group, once the items are sorted by group."""
    starts = np.cumsum(lengths) - lengths
    return starts - starts[np.searchsorted(group, group)]


def _blocks(dofs: Indices) -> Indices:
    return -(-dofs // BLOCK)


def _records(struct: Any, **columns: NDArray[Any]) -> Records:
    return new_records(struct, len(next(iter(columns.values()))), **columns)
