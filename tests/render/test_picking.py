import math

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from render.made_up import CUBE, GROUND, Shape, ball, make_frame
from steelviz.render.camera import Camera, Ray
from steelviz.render.layout import Tile
from steelviz.render.picking import pick_body, pick_row
from steelviz.sim.data.geometry import ShapeKind as Kind
from steelviz_solver import RowKind

TILE = Tile(0, 0, 0, 400, 400)
X, Z = (1.0, 0.0, 0.0), (0.0, 0.0, 1.0)


# A ray comes in along `axis` towards `surface`, the point of the shape that it must meet.
@pytest.mark.parametrize(
    ("kind", "scale", "axis", "surface"),
    [
        (Kind.SPHERE, (0.5, 0, 0), X, (0.4, 0, 0.3)),
        (Kind.ELLIPSOID, (1, 2, 0.5), X, (0.8, 1.2, 0)),
        (Kind.BOX, (0.1, 0.2, 0.3), X, (0.1, 0.19, -0.29)),
        (Kind.CAPSULE, (0.5, 1, 0), X, (0.4, 0.3, 0.9)),
        (Kind.CAPSULE, (0.5, 1, 0), X, (0.4, 0, -1.3)),
        (Kind.CAPSULE, (0.5, 1, 0), Z, (0.3, 0, 1.4)),
        (Kind.CYLINDER, (0.5, 1, 0), X, (0.4, 0.3, 0.9)),
        (Kind.CYLINDER, (0.5, 1, 0), Z, (0.3, 0.3, 1)),
        (Kind.CYLINDER, (1, 3, 5), X, (2, 0, 0)),  # the arc bulges by 5 - √(5² - 3²)
        (Kind.CYLINDER, (1, 3, 5), X, (1.8, 0, 1.4)),
        (Kind.CYLINDER, (4, 3, 5), X, (4, 3, 0)),  # a ball with its poles cut off
        (Kind.CONE, (1, 1, 0), X, (0.25, 0, 0.5)),
        (Kind.CONE, (1, 1, 0), (0, 0, -1), (0.6, 0.6, -1)),
        (Kind.PLANE, (2, 4, 0), Z, (0.9, 1.9, 0)),
        (Kind.PLANE, (0, 0, 0), Z, (30, 20, 0)),
        (Kind.MESH, (0.1, -0.2, 0.3), X, (0.1, 0.15, 0.1)),
    ],
)
@pytest.mark.parametrize("turn", [Rotation.identity(), Rotation.from_rotvec((0.3, -0.8, 0.5))])
def test_a_ray_meets_the_true_surface(kind, scale, axis, surface, turn):
    mesh = CUBE if kind is Kind.MESH else None
    frame = make_frame(Shape(kind, scale, (1, 2, 3), turn.as_quat(), mesh=mesh))
    point, outward = turn.apply(surface) + np.array([1, 2, 3]), turn.apply(axis)
    hit = pick_body(frame, Ray(point + 10 * outward, -outward))
    assert hit.body == 0 and hit.distance == pytest.approx(10, abs=1e-5)
    assert hit.point == pytest.approx(point, abs=1e-5)
    assert hit.local_point == pytest.approx(surface, abs=1e-5)


def down(x, y):
    return Ray(np.array([x, y, 5.0]), np.array([0.0, 0.0, -1.0]))


def test_the_nearest_visible_shape_wins():
    hidden, lost = ball(at=(0, 0, 3), visible=False), ball(at=(math.nan, 0, 4))
    frame = make_frame(
        GROUND, ball(at=(0, 0, 1)), ball(at=(0, 0, 2)), hidden, lost, ball(at=(0, 0, 9))
    )
    assert pick_body(frame, down(0, 0)).body == 1
    assert pick_body(frame, down(0.09, 0.09)).body == -1  # within the ball's box, but past it


def test_a_finite_plane_ends_at_half_its_width():
    assert pick_body(make_frame(Shape(Kind.PLANE, (2, 4, 0))), down(1.1, 0)) is None


def test_a_marker_gives_its_worst_row():
    closure = {"kind": RowKind.CLOSURE, "point": (0.2, 0, 0)}
    rows = [
        closure | {"residual": 1e-3},
        closure | {"residual": 0.5},
        closure | {"residual": 9.0, "point": (0.23, 0, 0)},
        {"point": (-0.3, 0, 0), "error": 0.05},
        {"point": (math.nan, 0, 0), "residual": math.nan},
    ]
    frame, camera = make_frame(ball(), rows=rows), Camera()
    assert pick_row(frame, camera, TILE, *camera.project(TILE, (0.2, 0, 0)) - 2) == 1
    assert pick_row(frame, camera, TILE, *camera.project(TILE, (-0.3, 0, 0))) is None  # open
