"""Sliding over flush shapes is as on one plane, and a real step still catches."""

import math

import newton
import numpy as np
import pytest
import warp as wp
from newton.solvers import SolverSteel as NewtonSteel

from rigs import Cfg, G, H, Rig, add_ball, add_box, at, new_builder, turned
from seam_models import (
    HALF,
    MU,
    SPEED,
    TILE,
    add_floor,
    add_sled,
    add_tile,
    box_mesh,
    grid_mesh,
    sliding,
)
from steelviz_solver import RowKind

pytestmark = pytest.mark.filterwarnings("ignore:Heightfield-vs-heightfield")

CFG = Cfg(mu=MU, gap=0.005)
TILTED = at(3.0, -2.0, 1.0, turned((1, 2, 0.5), 0.7))
STEPS = 240


def coulomb():
    """How far a body slides under symplectic Euler."""
    return H * sum(max(SPEED - MU * G * H * step, 0.0) for step in range(1, STEPS + 1))


def path(builder, frame=None, **pipeline):
    """The last body's place after every fourth step, in `frame`."""
    rig = Rig(
        builder, pipeline={"rigid_contact_max": 2048, **pipeline}, free_body_constraint_max=2048
    )
    places = [wp.vec3(*rig.run(4).positions[-1]) for _ in range(STEPS // 4)]
    return np.array([wp.transform_point(wp.transform_inverse(frame or at()), p) for p in places])


def assert_slides_freely(places, distance=None, height=0.02):
    # A friction patch that is made of other points steers a little otherwise.
    assert places[-1, :2] == pytest.approx([distance or coulomb(), 0.0], abs=3e-3)
    assert places[:, 2] == pytest.approx(height, abs=1e-4)


@pytest.mark.parametrize("floor", ["boxes", "hulls", "meshes", "triangles", "heightfield", "mixed"])
@pytest.mark.parametrize("frame", [at(), TILTED], ids=["level", "tilted"])
def test_a_box_slides_as_far_as_coulomb_says(floor, frame):
    assert_slides_freely(path(sliding("box", floor, frame), frame))


@pytest.mark.parametrize("floor", ["mixed", "triangles"])
@pytest.mark.parametrize("sled", ["hull", "roller", "capsule", "sphere"])
@pytest.mark.parametrize(
    "how", [{"frame": TILTED}, {"gap": 0.1, "heading": 0.3}], ids=["tilted", "askew"]
)
def test_every_shape_moves_as_on_a_plane(sled, floor, how):
    on_plane, on_seams = (
        path(sliding(sled, kind, **how), how.get("frame")) for kind in ("plane", floor)
    )
    assert on_seams[:, :2] == pytest.approx(on_plane[:, :2], abs=3e-3)
    assert on_seams[:, 2] == pytest.approx(on_plane[:, 2], abs=1e-4)


@pytest.mark.parametrize("floor", ["mixed", "triangles"])
@pytest.mark.parametrize("sled", ["puck", "mesh"])
def test_a_shape_with_few_contact_points_is_not_caught(sled, floor):
    """Newton gives these no points at fixed corners, so they rock and steer on one face too."""
    places = path(sliding(sled, floor))
    assert places[-1, 0] == pytest.approx(coulomb(), abs=3e-3)
    assert places[:, 2] == pytest.approx(0.02, abs=1e-3)


@pytest.mark.parametrize("floor", ["boxes", "hulls", "meshes"])
@pytest.mark.parametrize("sled", ["box", "puck", "hull", "mesh"])
def test_a_step_of_a_millimetre_catches(sled, floor):
    assert path(sliding(sled, floor, step=1e-3), reduce_contacts=floor != "meshes")[-1, 0] < 0.3


def test_a_step_within_one_mesh_catches():
    mesh = grid_mesh(np.where(np.arange(27) > 5, 1e-3, 0.0)[:, None] * np.ones(7))
    points = mesh.vertices.copy()
    points[points[:, 0] > 0.35, 0] -= 0.1  # the slope becomes upright
    builder = new_builder()
    builder.add_shape_mesh(
        -1, mesh=newton.Mesh(points, mesh.indices, compute_inertia=False), cfg=CFG
    )
    add_sled(builder, "box", at(), CFG)
    # Newton's reduction leaves one point of so low a face, about which the box would swing.
    assert path(builder, reduce_contacts=False)[-1, 0] < 0.3


def test_a_ball_hops_at_a_step_of_a_millimetre():
    assert path(sliding("sphere", "boxes", step=1e-3))[:, 2].max() > 0.023


@pytest.mark.parametrize("step", [1e-4, -1e-4, -1e-3])
def test_neither_a_rounded_height_nor_a_step_down_catches(step):
    places = path(sliding("box", "boxes", step=step))
    assert places[-1] == pytest.approx([coulomb(), 0.0, 0.02 + step], abs=5e-3)


def test_a_box_bridges_the_slits_between_tiles():
    builder = new_builder()
    for tile in range(9):
        add_tile(builder, "boxes", -1, at(tile * (TILE + 0.005)), CFG)
    add_sled(builder, "box", at(), CFG)
    assert_slides_freely(path(builder))


@pytest.mark.parametrize(
    ("size", "heading"), [(0.04, 0.0), (0.031, 0.69), (0.06, 0.69), (0.08, 0.27)]
)
def test_a_box_slides_over_a_grid_of_small_tiles(size, heading):
    builder = new_builder()
    for x, y in np.ndindex(int(1.2 / size) + 2, int(0.16 / size) + 2):
        pose = at(size * x - 0.1, size * y - 0.07, -0.05)
        builder.add_shape_box(-1, xform=pose, hx=size / 2, hy=size / 2, hz=0.05, cfg=CFG)
    add_sled(builder, "box", at(), CFG, heading)
    places = path(builder)
    assert places[-1, 0] == pytest.approx(coulomb(), abs=5e-3)
    assert places[:, 2] == pytest.approx(0.02, abs=1e-4)


@pytest.mark.parametrize("kind", ["capsule", "cylinder"])
@pytest.mark.parametrize("lying", ["along", "across"])
def test_a_box_slides_over_round_bars(kind, lying):
    builder = new_builder()
    add_bar = getattr(builder, f"add_shape_{kind}")
    poses = [at(0.03 * bar - 0.1, 0.0, -0.01, turned((1, 0, 0), math.pi / 2)) for bar in range(42)]
    if lying == "along":
        along = turned((0, 1, 0), math.pi / 2)
        poses = [at(0.2 * bar, y, -0.01, along) for bar in range(7) for y in (-0.03, 0.03)]
    for pose in poses:
        add_bar(-1, xform=pose, radius=0.01, half_height=0.1, cfg=CFG)
    add_sled(builder, "box", at(), CFG)
    assert_slides_freely(path(builder))


@pytest.mark.parametrize("sled", ["box", "puck"])
@pytest.mark.parametrize("curvature", [0.04, -0.02])
def test_ice_on_a_curved_heightfield_takes_no_energy(sled, curvature):
    ice, builder = Cfg(mu=0.0, gap=0.002), new_builder()
    heights = np.tile(curvature * np.linspace(-2.0, 2.0, 65) ** 2, (65, 1))
    builder.add_shape_heightfield(
        heightfield=newton.Heightfield(heights, 65, 65, 2.0, 2.0), cfg=ice
    )
    add_sled(builder, sled, at(z=2e-4), ice)
    rig = Rig(builder).run(400, dt=0.002)
    energy = 0.5 * rig.qd[:3] @ rig.qd[:3] + G * (rig.positions[0, 2] - 0.02)
    assert energy == pytest.approx(0.5 * SPEED**2, rel=0.01)


def test_a_ball_rests_in_a_groove_at_the_depth_that_geometry_gives():
    builder = new_builder()
    for side in (-1, 1):
        add_tile(builder, "boxes", -1, at(side * (HALF[0] + 0.002)), CFG)
    add_ball(builder, at(z=0.05), 0.05, CFG)
    assert 0.05 - path(builder)[-1, 2] == pytest.approx(0.002**2 / (2 * 0.05), rel=0.15)


@pytest.mark.parametrize("floor", ["boxes", "mixed"])
def test_a_box_that_starts_at_a_seam_can_be_pulled_over_it(floor):
    builder = new_builder()
    builder.gravity = (2.0, 0.0, -G)
    add_floor(builder, floor, at(-0.05), CFG)
    add_box(builder, at(z=0.02), (0.05, 0.05, 0.02), CFG)
    assert_slides_freely(path(builder), 0.5 * (2.0 - MU * G) * (1.0 + H))


def test_tiles_on_a_kinematic_body():
    builder = new_builder()
    add_floor(builder, "boxes", at(), CFG, body=builder.add_body(is_kinematic=True))
    add_sled(builder, "box", at(), CFG)
    assert_slides_freely(path(builder))


def test_a_tiled_body_slides_over_a_post():
    builder = new_builder()
    builder.add_shape_box(-1, xform=at(z=-0.05), hx=0.05, hy=0.2, hz=0.05, cfg=CFG)
    deck = builder.add_link()
    add_floor(builder, "boxes", at(rotation=turned((0, 1, 0), math.pi)), CFG, body=deck)
    axes = [newton.ModelBuilder.JointDofConfig(axis=axis) for axis in ((1, 0, 0), (0, 0, 1))]
    builder.add_articulation([builder.add_joint_d6(-1, deck, linear_axes=axes)])
    builder.joint_qd[0] = SPEED
    assert_slides_freely(path(builder), height=0.0)


@pytest.mark.parametrize("bodies", [1, 9])
def test_tiles_that_lie_loose_on_the_ground(bodies):
    builder = new_builder()
    builder.add_ground_plane(height=-2 * HALF[2])
    carriers = [builder.add_body() for _ in range(bodies)]
    for tile in range(9):
        add_tile(builder, "boxes", carriers[tile % bodies], at(tile * TILE), CFG)
    add_sled(builder, "box", at(), CFG)
    assert_slides_freely(path(builder))


@pytest.mark.parametrize("kind", ["boxes", "meshes", "one mesh"])
def test_a_box_slides_along_a_wall_and_a_floor_at_once(kind):
    builder = new_builder()
    builder.gravity = (0.0, 0.4 * G, -0.6 * G)
    if kind == "one mesh":
        mesh = grid_mesh(np.zeros((27, 6)))
        x, y, _ = mesh.vertices.T
        folded = np.column_stack([x, np.minimum(y, 0.05), np.maximum(y - 0.05, 0.0)])
        builder.add_shape_mesh(
            -1, mesh=newton.Mesh(folded, mesh.indices, compute_inertia=False), cfg=CFG
        )
    else:
        add_floor(builder, kind, at(), CFG)
        add_floor(builder, kind, at(y=0.05, rotation=turned((1, 0, 0), math.pi / 2)), CFG)
    add_sled(builder, "box", at(), CFG)
    assert_slides_freely(path(builder))


@pytest.mark.parametrize("kind", ["box", "mesh"])
def test_a_wall_that_stands_on_the_floor_stops_a_box(kind):
    builder = new_builder()
    add_floor(builder, "boxes", at(), CFG)
    if kind == "box":
        builder.add_shape_box(-1, xform=at(0.5, z=0.1), hx=0.1, hy=0.3, hz=0.1, cfg=CFG)
    else:
        builder.add_shape_mesh(-1, xform=at(0.5, z=0.1), mesh=box_mesh(0.1, 0.3, 0.1), cfg=CFG)
    add_sled(builder, "box", at(), CFG)
    assert path(builder, reduce_contacts=False)[:, 0].max() == pytest.approx(0.35, abs=1e-4)


@pytest.mark.parametrize("kind", ["box", "triangles"])
def test_a_box_runs_up_a_ramp_whose_foot_is_flush(kind):
    angle, ice = 0.15, Cfg(mu=0.0, gap=0.005)
    builder = new_builder()
    if kind == "box":
        add_floor(builder, "boxes", at(), ice)
        pose = at(0.3, rotation=turned((0, 1, 0), -angle)) * at(0.6, z=-0.05)
        builder.add_shape_box(-1, xform=pose, hx=0.6, hy=0.3, hz=0.05, cfg=ice)
    else:
        heights = 0.1 * math.tan(angle) * np.maximum(np.arange(27) - 5, 0)
        builder.add_shape_mesh(-1, mesh=grid_mesh(heights[:, None] * np.ones(7)), cfg=ice)
    add_sled(builder, "box", at(), ice)
    planes = new_builder()  # they have no edges
    for pose in (at(), at(0.3, rotation=turned((0, 1, 0), -angle))):
        planes.add_shape_plane(xform=pose, width=0.0, length=0.0, cfg=ice)
    add_sled(planes, "box", at(), ice)
    assert path(builder) == pytest.approx(path(planes), abs=3e-3)


def test_a_box_still_tips_off_the_last_tile():
    builder = new_builder()
    add_tile(builder, "boxes", -1, at(), Cfg(mu=MU))
    add_tile(builder, "boxes", -1, at(TILE + 0.15), Cfg(mu=MU))
    add_box(builder, at(HALF[0] + 0.01, z=0.02), (0.05, 0.05, 0.02), Cfg(mu=MU))
    assert path(builder)[-1, 2] < -1.0


def test_worlds_that_share_a_floor_give_the_same_bits():
    builder, world = new_builder(), new_builder()
    add_floor(builder, "boxes", at(), CFG)
    add_sled(world, "box", at(), CFG)
    builder.replicate(world, 3)
    poses = Rig(builder).run(STEPS).read("body_q")
    assert (poses == poses[0]).all()
    assert poses[0, 0] == pytest.approx(coulomb(), abs=3e-3)


def test_a_wall_keeps_the_rows_that_newton_gives_it():
    builder = new_builder(ground=True)
    builder.add_shape_box(-1, xform=at(0.2, z=0.1), hx=0.1, hy=0.3, hz=0.1)
    add_box(builder, at(0.05, z=0.05))
    rig = Rig(builder).run(2)
    rows = rig.solver.report().rows
    assert (rows.kind == RowKind.CONTACT).sum() == rig.contacts.rigid_contact_count.numpy()[0]


def test_newtons_solver_stops_at_the_first_seam():
    """The manual says so."""
    assert Rig(sliding("box", "boxes"), NewtonSteel).run(STEPS).positions[-1, 0] < 0.1
