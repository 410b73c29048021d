"""Gives each body that has nothing to draw a shape: its colliders, or else its box of inertia.

That box is the uniform solid with the body's mass and tensor. I₁ = m(b² + c²)/3 for half sides
a, b, c, so a² = 3(I₂ + I₃ - I₁)/2m along principal axis 1.
"""

from dataclasses import replace
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray
from scipy.spatial.transform import Rotation

from steelviz.sim.data.frame import Frame
from steelviz.sim.data.geometry import Flags, Floats, Geometry, ShapeKind, Shapes
from steelviz.sim.data.world_labels import copies_of, copy_label, labels_of

Numbers = NDArray[np.float64]
Indices = NDArray[np.intp]

_COLOR = (0.56, 0.63, 0.72)
_LEAST_SHARE = 1e-3  # of its tree's mass; a lighter body only carries a frame or a joint
_LEAST_DENSITY = 50.0  # kg/m³; the box of a placeholder's inertia would hide the whole robot
_NEAR = 2.0  # times a shape's own size
_THINNEST = 0.1  # of the side of a cube of water with that mass, so that a rod can be seen


class _Known(NamedTuple):
    boxed: Indices  # the bodies of the first copy that show their inertia
    masses: bytes  # what their boxes were made from
    visible: Flags
    geometry: Geometry | None  # None where no shape is added or shown


_known: WeakKeyDictionary[Geometry, _Known] = WeakKeyDictionary()


def shown_geometry(frame: Frame) -> Geometry:
    """Return the frame's geometry with the added shapes.

    It is the same object until they change.
    """
    geometry = frame.geometry
    if len(geometry.shapes.collides) != len(geometry.shapes.kind):  # a replay has what was shown
        return geometry
    known = _known.get(geometry)
    visible, boxed = (known.visible, known.boxed) if known else _choose(frame)
    masses = b"".join(
        each[boxed].tobytes() for each in (frame.mass, frame.centre_of_mass, frame.inertia)
    )
    if known is None or known.masses != masses:
        shapes = replace(geometry.shapes, visible=visible)
        shown = replace(geometry, shapes=_with_boxes(shapes, frame, boxed))
        is_same = not len(boxed) and np.array_equal(visible, geometry.shapes.visible)
        known = _known[geometry] = _Known(boxed, masses, visible, None if is_same else shown)
    return known.geometry or geometry


def inertia_box(mass: Floats, inertia: Floats) -> tuple[Numbers, Numbers]:
    """Return the half sides (n, 3) of the boxes, and their axes (n, 3, 3) as columns."""
    moments, axes = np.linalg.eigh(inertia.astype(np.float64))
    squares = 1.5 * (moments.sum(axis=1, keepdims=True) - 2.0 * moments) / mass[:, None]
    return np.sqrt(np.maximum(squares, 0.0)), axes


def _choose(frame: Frame) -> tuple[Flags, Indices]:
    """Return the shapes to show, and the bodies of the first copy that need a box.

    Where a robot is drawn with meshes, its author has hidden the rest on purpose.
    """
    geometry, mass = frame.geometry, frame.mass
    shapes, bodies = geometry.shapes, np.arange(len(mass))

    def having(chosen: Flags) -> Flags:
        return np.isin(bodies, shapes.body[chosen])

    def in_its_tree(amounts: NDArray[Any]) -> Numbers:
        return np.asarray(np.bincount(geometry.trees, amounts)[geometry.trees], np.float64)

    is_drawn, total = having(shapes.visible), in_its_tree(mass)
    has_meshes = in_its_tree(having(shapes.visible & (shapes.mesh >= 0))) > 0.0
    is_bare = ~is_drawn & ~has_meshes
    visible = shapes.visible | (shapes.collides & np.append(is_bare, False)[shapes.body])
    needs_box = (
        is_bare & ~having(shapes.collides & _lies_at_centre(frame)) & ~geometry.bodies.kinematic
    )
    needs_box &= mass > _LEAST_SHARE * total
    # A tree with no shapes that is tied to another only carries a constraint.
    needs_box &= (in_its_tree(having(shapes.body >= 0)) > 0.0) | geometry.movable[geometry.trees]
    boxed = np.flatnonzero(needs_box[: min(len(mass) // copies_of(geometry), len(frame.inertia))])
    return visible, boxed[np.isfinite(frame.inertia[boxed]).all(axis=(1, 2))]


def _lies_at_centre(frame: Frame) -> Flags:
    """For each shape, whether it may reach its body's centre of mass.

    One that does not, such as the foot at the end of a shin, does not show where the body is.
    """
    shapes = frame.geometry.shapes
    centres = np.vstack([frame.centre_of_mass, np.zeros(3)])[shapes.body]
    reach = np.where(shapes.kind == ShapeKind.SPHERE, shapes.scale[:, 0], shapes.scale.sum(axis=1))
    distance = np.linalg.norm(shapes.pose[:, :3] - centres, axis=1)
    return np.asarray((shapes.mesh >= 0) | (distance <= _NEAR * reach))


def _with_boxes(shapes: Shapes, frame: Frame, boxed: Indices) -> Shapes:
    """Put the boxes after each copy's own shapes, so that all copies keep an equal share."""
    if not (count := len(boxed)):
        return shapes
    copies, mass = copies_of(frame.geometry), np.maximum(frame.mass[boxed], 1e-12)
    half, axes = inertia_box(mass, frame.inertia[boxed])
    half = np.maximum(half, _THINNEST * np.cbrt(mass / 1000.0)[:, None])
    half *= np.minimum(np.cbrt(mass / (8.0 * _LEAST_DENSITY * half.prod(axis=1))), 1.0)[:, None]
    axes[:, :, 2] = np.cross(axes[:, :, 0], axes[:, :, 1])
    firsts = len(frame.mass) // copies * np.arange(copies)
    added: dict[str, Any] = {
        "kind": ShapeKind.BOX,
        "body": firsts[:, None] + boxed,
        "pose": np.hstack([frame.centre_of_mass[boxed], Rotation.from_matrix(axes).as_quat()]),
        "scale": half,
        "color": _COLOR,
        "visible": True,
        "mesh": -1,
        "collides": False,
        **({"material": -1} if shapes.materials else {}),
    }
    columns: dict[str, Any] = {}
    for name, values in added.items():
        own = getattr(shapes, name)
        entry = own.shape[1:]
        boxes = np.broadcast_to(np.asarray(values, own.dtype), (copies, count, *entry))
        by_copy = own.reshape(copies, len(own) // copies, *entry)
        columns[name] = np.concatenate([by_copy, boxes], axis=1).reshape(-1, *entry)
    labels = labels_of(frame.geometry)
    names = [*labels["shape"], *(f"inertia of {labels['body'][body]}" for body in boxed)]
    label = tuple(copy_label(name, world, copies) for world in range(copies) for name in names)
    return replace(shapes, label=label, **columns)
