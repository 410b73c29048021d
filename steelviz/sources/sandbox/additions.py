"""The pieces that can be added: solids, meshes and robots from their files, and duplicates."""

import re
from collections.abc import Collection, Sequence
from dataclasses import replace
from itertools import count
from pathlib import Path

import newton
import numpy as np
import warp as wp
from numpy.typing import ArrayLike
from scipy.spatial.transform import Rotation

from steelviz.sim.data.solids import checked_size, primitive_scale
from steelviz.sim.errors import InputError
from steelviz.sim.model.serialized import SerializedBuilder
from steelviz.sim.model.subset import PartArrays
from steelviz.sim.settings.notations import FARTHEST
from steelviz.sim.settings.options import refusals
from steelviz.sim.settings.sandbox import SOLIDS
from steelviz.sim.state.placement import Pose, Vector
from steelviz.sources.robots.extent import measure
from steelviz.sources.robots.robot import robot_scene
from steelviz.sources.sandbox.assembly import with_free_joints
from steelviz.sources.sandbox.empty import EMPTY
from steelviz.sources.sandbox.meshes import MeshSolid
from steelviz.sources.sandbox.pieces import FLOOR, Piece
from steelviz_scenes import Values, Variant, new_builder
from steelviz_scenes.parts import palette
from steelviz_solver.option import suggest

_AS_ADDED = {FLOOR: False, "hold_pose": True}  # a robot's switches
_UPRIGHT = (  # turns z to each axis that may be up
    Rotation.from_euler("y", 90.0, degrees=True),
    Rotation.from_euler("x", -90.0, degrees=True),
    Rotation.identity(),
)


def upright_at(position: ArrayLike, up_axis: int) -> Pose:
    return Pose(checked_point(position, "a position"), _UPRIGHT[up_axis])


def checked_point(point: ArrayLike, what: str) -> Vector:
    with refusals():
        place = np.array(point, dtype=np.float64)
    if place.shape != (3,) or not (np.abs(place) <= FARTHEST).all():
        raise InputError(f"{what} takes 3 numbers within {FARTHEST:g} m, not {place.tolist()}")
    return place


def check_kind(what: str, kind: str, kinds: Sequence[str]) -> None:
    if kind not in kinds:
        hint = suggest(kind, kinds) or f"; there are {', '.join(kinds)}"
        raise InputError(f"there is no {what} {kind!r}{hint}")


def new_label(stem: str, taken: Collection[str]) -> str:
    return next(name for n in count(1) if (name := f"{stem} {n}") not in taken)


def solid(
    kind: str, pose: Pose, size: ArrayLike, taken: Collection[str], device: wp.Device
) -> Piece:
    """Make a solid with its centre at the pose."""
    check_kind("solid", kind, SOLIDS)
    sides, label = checked_size(kind, size), new_label(kind, taken)
    color = _color(SOLIDS.index(kind), label)

    def build(_: Values) -> newton.ModelBuilder:
        builder = new_builder()
        body = builder.add_body(xform=wp.transform(*pose.numbers()), label=label)
        builder.joint_label[-1] = label
        builder.add_shape(
            body=body,
            type=newton.GeoType[kind.upper()],
            scale=primitive_scale(kind, sides).tolist(),
            cfg=newton.ModelBuilder.ShapeConfig(gap=min(sides.max() / 2.0, 0.05)),
            color=color,
            label=label,
        )
        return builder

    return Piece(EMPTY, Variant(label, build=build), device, pose=pose)


def mesh(
    path: Path, base: Pose, longest: float | None, taken: Collection[str], device: wp.Device
) -> Piece:
    """Load a mesh, with the middle of its underside at `base`."""
    shape, label = MeshSolid(path, longest), new_label(_stem(path), taken)
    pose = Pose(base.point((0.0, 0.0, shape.size[2] / 2.0)), base.rotation)
    place, color = wp.transform(*pose.numbers()), _color(len(SOLIDS), label)
    variant = Variant(label, build=lambda _: shape.builder(label, place, color))
    return Piece(EMPTY, variant, device, pose=pose)


def duplicate(
    whole: PartArrays, of: str, pose: Pose, taken: Collection[str], device: wp.Device
) -> Piece:
    """Make a free body with the shapes and the mass of one in `whole`."""
    label, body = new_label(re.sub(r" \d+\Z", "", of), taken), whole.labels["body"].index(of)
    parts = whole.only_body(body)
    if not (parts.sources and parts.arrays["body_mass"][0] > 0.0):
        raise InputError(f"{of!r} has no shape or no mass, so it cannot stand alone")
    shapes = [label, *(f"{label} part {n}" for n in range(1, len(parts.sources)))]
    parts = parts.relabelled({"body": [label], "shape": shapes})
    arrays = {**parts.arrays, "body_q": pose.numbers()[None].astype(np.float32)}
    parts = with_free_joints(replace(parts, arrays=arrays), [label], device.alias)
    variant = Variant(label, build=lambda _: SerializedBuilder(parts.serialized()))
    return Piece(EMPTY, variant, device, pose=pose)


def robot(path: Path, pose: Pose, taken: Collection[str], device: wp.Device) -> Piece:
    """Load a robot, raised until nothing of it is below the pose. Servos hold undriven joints."""
    scene = robot_scene(path)
    controls = [replace(c, default=_AS_ADDED.get(c.name, c.default)) for c in scene.controls]
    builder = scene.build({control.name: control.default for control in controls})
    depth = max(-float(measure(builder).bodies[:, 0, 2].min()), 0.0)
    stem = _stem(path)
    prefixes = (f"{stem}/" if n == 1 else f"{stem} {n}/" for n in count(1))
    prefix = next(p for p in prefixes if not any(name.startswith(p) for name in taken))
    raised = Pose(pose.point((0.0, 0.0, depth)), pose.rotation)
    return Piece(replace(scene, controls=controls), scene.variants[0], device, prefix, raised)


def _stem(path: Path) -> str:
    return "".join(letter if letter.isalnum() else "_" for letter in path.stem)


def _color(kind: int, label: str) -> palette.Color:
    return palette.series(kind + 3 * (int(label.split()[-1]) - 1))
