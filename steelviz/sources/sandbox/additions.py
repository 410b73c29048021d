"""The pieces that can be added: solids, and robots from their files."""

from collections.abc import Collection
from dataclasses import replace
from itertools import count
from pathlib import Path

import newton
import numpy as np
import warp as wp
from numpy.typing import ArrayLike
from scipy.spatial.transform import Rotation

from steelviz.sim.errors import InputError
from steelviz.sim.settings.notations import FARTHEST
from steelviz.sim.settings.options import refusals
from steelviz.sim.settings.sandbox import SIZE
from steelviz.sim.state.placement import Pose
from steelviz.sources.robots.extent import measure
from steelviz.sources.robots.robot import robot_scene
from steelviz.sources.sandbox.empty import EMPTY
from steelviz.sources.sandbox.pieces import FLOOR, Piece
from steelviz_scenes import Values, Variant, new_builder
from steelviz_scenes.parts import palette
from steelviz_solver.option import suggest

SOLIDS = ("box", "sphere", "capsule")

_AS_ADDED = {FLOOR: False, "hold_pose": True}  # a robot's switches
_UPRIGHT = (  # turns z to each axis that may be up
    Rotation.from_euler("y", 90.0, degrees=True),
    Rotation.from_euler("x", -90.0, degrees=True),
    Rotation.identity(),
)


def upright_at(position: ArrayLike, up_axis: int) -> Pose:
    with refusals():
        place = np.array(position, dtype=np.float64)
    if place.shape != (3,) or not (np.abs(place) <= FARTHEST).all():
        raise InputError(f"a position takes 3 numbers within {FARTHEST:g} m, not {place.tolist()}")
    return Pose(place, _UPRIGHT[up_axis])


def solid(kind: str, pose: Pose, size: float, taken: Collection[str], device: wp.Device) -> Piece:
    """Make a solid with its centre at the pose. A capsule is half as wide as it is high."""
    if kind not in SOLIDS:
        hint = suggest(kind, SOLIDS) or f"; there are {', '.join(SOLIDS)}"
        raise InputError(f"there is no solid {kind!r}{hint}")
    with refusals():
        SIZE.check(size)
    label = next(name for n in count(1) if (name := f"{kind} {n}") not in taken)
    color = palette.series(SOLIDS.index(kind) + 3 * (int(label.split()[-1]) - 1))

    def build(_: Values) -> newton.ModelBuilder:
        builder, half = new_builder(), size / 2.0
        body = builder.add_body(xform=wp.transform(*pose.numbers()), label=label)
        builder.joint_label[-1] = label
        material = newton.ModelBuilder.ShapeConfig(gap=min(half, 0.05))
        common = {"cfg": material, "color": color, "label": label}
        if kind == "box":
            builder.add_shape_box(body, hx=half, hy=half, hz=half, **common)
        elif kind == "sphere":
            builder.add_shape_sphere(body, radius=half, **common)
        else:
            builder.add_shape_capsule(body, radius=half / 2.0, half_height=half / 2.0, **common)
        return builder

    return Piece(EMPTY, Variant(label, build=build), device, pose=pose)


def robot(path: Path, pose: Pose, taken: Collection[str], device: wp.Device) -> Piece:
    """Load a robot, raised until nothing of it is below the pose. Servos hold undriven joints."""
    scene = robot_scene(path)
    controls = [replace(c, default=_AS_ADDED.get(c.name, c.default)) for c in scene.controls]
    builder = scene.build({control.name: control.default for control in controls})
    depth = max(-float(measure(builder).bodies[:, 0, 2].min()), 0.0)
    stem = "".join(letter if letter.isalnum() else "_" for letter in path.stem)
    prefixes = (f"{stem}/" if n == 1 else f"{stem} {n}/" for n in count(1))
    prefix = next(p for p in prefixes if not any(name.startswith(p) for name in taken))
    raised = Pose(pose.point((0.0, 0.0, depth)), pose.rotation)
    return Piece(replace(scene, controls=controls), scene.variants[0], device, prefix, raised)
