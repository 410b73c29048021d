"""Frames made by hand, so that a test of drawing needs no solver."""

from dataclasses import dataclass

import numpy as np

from steelviz.sim.data.frame import Frame, Samples
from steelviz.sim.data.geometry import Bodies, Geometry, Joints, Mesh, ShapeKind, Shapes
from steelviz_solver import RowKind, Rows, StepReport

UPRIGHT = (0.0, 0.0, 0.0, 1.0)

# A unit cube whose faces share their vertices.
CUBE = Mesh(
    np.float32([[x, y, z] for x in (-1, 1) for y in (-1, 1) for z in (-1, 1)]),
    np.int32(
        [
            triangle
            for a, b, c, d in np.reshape([*map(int, "013246750451237602641573")], (6, 4))
            for triangle in ((a, b, c), (a, c, d))
        ]
    ),
)


@dataclass
class Shape:
    """A shape on a body of its own, unless it is `fixed` to the world."""

    kind: ShapeKind
    scale: tuple
    at: tuple = (0.0, 0.0, 0.0)
    turn: tuple = UPRIGHT
    color: tuple = (0.2, 0.9, 0.2)
    mesh: Mesh | None = None
    fixed: bool = False
    visible: bool = True
    collides: bool = True
    awake: bool = True


GROUND = Shape(ShapeKind.PLANE, (0, 0, 0), fixed=True)


def ball(radius=0.1, at=(0.0, 0.0, 0.0), **rest):
    return Shape(ShapeKind.SPHERE, (radius, 0, 0), at, **rest)


def make_rows(*rows):
    """Each row is a dict of the fields that matter to the test."""
    default = {
        "kind": RowKind.CONTACT,
        "world": 0,
        "bodies": (0, -1),
        "joint": -1,
        "contact": 0,
        "part": 0,
        "angular": False,
        "point": (0.0, 0.0, 0.0),
        "direction": (0.0, 0.0, 1.0),
        "error": 0.0,
        "impulse": 0.0,
        "residual": 0.0,
        "impulses": (),
        "residuals": (),
    }
    # The default goes first and is cut off, which gives no rows the right shapes and types.
    return Rows(
        **{
            name: np.array([value, *(row.get(name, value) for row in rows)])[1:]
            for name, value in default.items()
        }
    )


def make_frame(*shapes, rows=(), dropped=(), closures=(), up_axis=2, label="variant"):
    """`closures` are hinges about y between the origins of (parent, child)."""
    poses = np.float32([(*shape.at, *shape.turn) for shape in shapes]).reshape(-1, 7)
    moves = np.array([not shape.fixed for shape in shapes], dtype=bool)
    count, loops = int(moves.sum()), len(closures)
    identity = np.float32([0, 0, 0, *UPRIGHT])
    meshes = list(dict.fromkeys(shape.mesh for shape in shapes if shape.mesh))
    parent, child = np.int32(closures).reshape(-1, 2).T
    geometry = Geometry(
        Shapes(
            kind=np.int32([shape.kind for shape in shapes]),
            body=np.where(moves, np.cumsum(moves) - 1, -1),
            pose=np.where(moves[:, None], identity, poses),
            scale=np.float32([shape.scale for shape in shapes]).reshape(-1, 3),
            color=np.float32([shape.color for shape in shapes]).reshape(-1, 3),
            visible=np.array([shape.visible for shape in shapes], dtype=bool),
            mesh=np.int32([meshes.index(shape.mesh) if shape.mesh else -1 for shape in shapes]),
            meshes=tuple(meshes),
            collides=np.array([shape.collides for shape in shapes], dtype=bool),
        ),
        Bodies(
            label=tuple(f"body {i}" for i in range(count)),
            world=np.zeros(count, np.int32),
            kinematic=np.zeros(count, bool),
            joint=np.full(count, -1, np.int32),
        ),
        Joints(
            label=tuple(f"closure {i}" for i in range(loops)),
            kind=("revolute",) * loops,
            parent=parent,
            child=child,
            closes_loop=np.ones(loops, bool),
            parent_anchor=np.tile(identity, (loops, 1)),
            child_anchor=np.tile(identity, (loops, 1)),
            axis=np.tile(np.float32([0, 1, 0]), (loops, 1)),
            linear_dofs=np.zeros(loops, np.int32),
            q_start=np.zeros(loops + 1, np.int32),
            qd_start=np.zeros(loops + 1, np.int32),
        ),
        world_count=1,
        up_axis=up_axis,
    )
    zero, nothing = np.zeros(1), np.zeros((1, 0), np.float32)
    awake = np.array([[shape.awake for shape in shapes]], dtype=bool)[:, moves]
    return Frame(
        label=label,
        geometry=geometry,
        step=1,
        time=0.01,
        settings={"dt": 0.01},
        poses=poses[moves],
        velocities=np.zeros((count, 6), np.float32),
        mass=np.ones(count, np.float32),
        centre_of_mass=np.zeros((count, 3), np.float32),
        joint_q=nothing[0],
        joint_qd=nothing[0],
        joint_enabled=np.ones(loops, bool),
        report=StepReport(make_rows(*rows), make_rows(*dropped), ()),
        overflow=bool(dropped),
        samples=Samples(30, zero, poses[None, moves], nothing, nothing, awake, {}, {}, *[zero] * 4),
        stopped=None,
        inertia=np.tile(np.eye(3, dtype=np.float32) / 100, (count, 1, 1)),
    )


def near(image, color, tolerance=0.03):
    """Which pixels have this colour."""
    return np.abs(image - color).max(axis=-1) < tolerance


def green(image):
    """Which pixels show a shape of the default colour, however it is lit."""
    return image[..., 1] > image[..., 2] + 0.12


def at(image, pixel):
    return image[int(pixel[1]), int(pixel[0])]
