import newton
import numpy as np
import pytest

from steelviz.sim.data.geometry import ShapeKind
from steelviz.sim.model.to_geometry import describe
from steelviz.sim.state.host_mirror import HostMirror
from steelviz_scenes import SCENES, new_builder
from toys import add_cube, at


def geometry_of(builder):
    return describe(HostMirror(builder.finalize()))


def test_shape_kinds_are_newtons():
    assert {int(kind) for kind in ShapeKind} == {int(kind) for kind in newton.GeoType} - {0}


def test_every_kind_of_shape_is_described_and_a_mesh_only_once():
    builder = new_builder()
    builder.add_ground_plane()
    for kind in ("sphere", "capsule", "ellipsoid", "cylinder", "box", "cone"):
        getattr(builder, f"add_shape_{kind}")(-1)
    mesh = newton.Mesh.create_box(0.1, 0.2, 0.3)
    builder.add_shape_mesh(-1, mesh=mesh)
    builder.add_shape_mesh(-1, mesh=mesh, cfg=builder.ShapeConfig(is_visible=False))
    builder.add_shape_convex_hull(-1, mesh=mesh)
    builder.add_shape_heightfield(heightfield=newton.Heightfield(np.eye(2), 2, 2))
    builder.add_shape_gaussian(-1, gaussian=newton.Gaussian(np.eye(3, dtype=np.float32)))

    shapes = geometry_of(builder).shapes
    assert set(shapes.kind) == set(ShapeKind)
    assert (shapes.mesh >= 0).tolist() == [False] * 7 + [True] * 5
    assert shapes.mesh[7] == shapes.mesh[8]
    assert shapes.visible[7:9].tolist() == [True, False]
    for mesh in shapes.meshes:
        assert 0 <= mesh.triangles.min() <= mesh.triangles.max() < len(mesh.vertices)


def test_a_heightfields_rows_run_along_y():
    heights = np.zeros((3, 4))
    heights[2, 0] = 0.7
    builder = new_builder()
    builder.add_shape_heightfield(heightfield=newton.Heightfield(heights, 3, 4, hx=2.0, hy=1.0))
    [mesh] = geometry_of(builder).shapes.meshes
    assert mesh.vertices[mesh.vertices[:, 2].argmax()] == pytest.approx([-2.0, 1.0, 0.7])


def test_only_repeated_labels_get_their_index():
    builder = new_builder()
    for label in ("twin", "single", "twin"):
        add_cube(builder, label, at(0.0, 0.0, 0.0))
    assert geometry_of(builder).bodies.label == ("twin#0", "single", "twin#2")


def test_a_label_that_looks_numbered_stays_unique():
    builder = new_builder()
    for label in ("twin", "twin#2", "twin"):
        add_cube(builder, label, at(0.0, 0.0, 0.0))
    assert len(set(geometry_of(builder).bodies.label)) == 3


def test_a_four_bar_has_one_closure_which_carries_no_body():
    scene = SCENES["loop-closure"]
    geometry = geometry_of(
        scene.build({control.name: control.default for control in scene.controls})
    )
    [closure] = np.flatnonzero(geometry.joints.closes_loop)
    assert closure not in geometry.bodies.joint
    assert geometry.joints.child[geometry.bodies.joint].tolist() == [0, 1, 2, 3]
    hinges = [kind == "revolute" for kind in geometry.joints.kind]
    assert sum(hinges) == 4
    assert np.linalg.norm(geometry.joints.axis, axis=1).tolist() == hinges
