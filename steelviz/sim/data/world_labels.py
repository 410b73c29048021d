"""The labels of a scene that is copied into many worlds: the box of world 7 is `box@7`."""

import re
from dataclasses import replace
from typing import TypeVar

from steelviz.sim.data.geometry import Bodies, Geometry, Joints
from steelviz.sim.data.tendons import TendonTable

Table = TypeVar("Table", Bodies, Joints, TendonTable)

SUFFIX = r"@\d+"

_AT_THE_END = re.compile(rf"{SUFFIX}\Z")


def copy_label(label: str, world: int, copies: int) -> str:
    return label if copies == 1 else f"{label}@{world}"


def original(label: str, copies: int) -> str:
    """Return a label without its `@world` suffix."""
    return label if copies == 1 else _AT_THE_END.sub("", label)


def copies_of(geometry: Geometry) -> int:
    """How many copies of one scene the model holds. Each has an equal share of every array."""
    labels, worlds = geometry.shapes.label or geometry.bodies.label, geometry.world_count
    if not labels or len(labels) % worlds:
        return 1
    firsts = labels[:: len(labels) // worlds]
    stem = original(labels[0], worlds)
    return worlds if all(firsts[w] == f"{stem}@{w}" for w in (0, worlds - 1)) else 1


def one_copy(geometry: Geometry, world: int = 0) -> Geometry:
    """Return the first copy's bodies, joints and tendons, under their labels in `world`."""
    if (copies := copies_of(geometry)) == 1:
        return geometry

    def cut(table: Table) -> Table:
        count = len(table.label) // copies
        columns = {
            name: column[: count + name.endswith("_start")] for name, column in vars(table).items()
        }
        return replace(replace(table, **columns), label=table.label[world * count :][:count])

    bodies, joints, tendons = cut(geometry.bodies), cut(geometry.joints), cut(geometry.tendons)
    return replace(geometry, bodies=bodies, joints=joints, tendons=tendons)


def labels_of(geometry: Geometry) -> dict[str, list[str]]:
    """Return the labels of one copy's parts, by their kind and without their `@world` suffix."""
    copies = copies_of(geometry)
    every = {
        "body": geometry.bodies.label,
        "joint": geometry.joints.label,
        "shape": geometry.shapes.label,
        "tendon": geometry.tendons.label,
    }
    return {
        owner: [original(label, copies) for label in labels[: len(labels) // copies]]
        for owner, labels in every.items()
    }
