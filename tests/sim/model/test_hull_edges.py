"""The edges of hulls, against those that Newton finds."""

import newton
import numpy as np
import pytest
from scipy.spatial import ConvexHull

from steelviz.sim.model import hull_edges as ours
from steelviz.sim.model.build import finalized


def rock(count=300, seed=0):
    points = np.random.default_rng(seed).normal(size=(count, 3))
    points *= (0.1, 0.2, 0.05) / np.linalg.norm(points, axis=1, keepdims=True)
    return points, ConvexHull(points).simplices  # wound either way


def mesh(points, faces):
    return newton.Mesh(points, np.ravel(faces), compute_inertia=False)


POINTS, FACES = rock(40)
DENTED = POINTS * np.where(np.arange(40) == 7, 0.2, 1.0)[:, None]
CLOSED = {
    "rock": mesh(*rock()),
    "far from the origin": mesh(POINTS + 30.0, FACES),
    "box with split corners": newton.Mesh.create_box(0.1, 0.2, 0.3),
    "loose triangles": mesh(POINTS[FACES.ravel()], np.arange(FACES.size)),
    "a face of no area": mesh(POINTS, [*FACES, (0, 0, 1)]),
    "an unused vertex": mesh([*POINTS, (0, 0, 0)], FACES),
}
OTHERS = {
    "sphere with a seam": newton.Mesh.create_sphere(0.1, num_latitudes=6, num_longitudes=8),
    "open": mesh(POINTS, FACES[1:]),
    "dented": mesh(DENTED, FACES),
    "a face twice": mesh(POINTS, [*FACES, FACES[0]]),
    "flat": mesh(POINTS * (1, 1, 0), FACES),
    "one triangle": mesh(POINTS[:3], [0, 1, 2]),
    "no area": mesh(POINTS, [0, 0, 1]),
}


@pytest.mark.parametrize("certify", [True, False])
@pytest.mark.parametrize("name", [*CLOSED, *OTHERS])
def test_a_mesh_has_the_edges_that_newton_finds(name, certify, monkeypatch):
    source = (CLOSED | OTHERS)[name]
    wanted = ours.newtons_hull_edges(source, certify=certify)
    if name in CLOSED:
        assert certify or wanted is not None
        monkeypatch.delattr(ours, "newtons_hull_edges")
    found = ours.hull_edges(source, certify=certify)
    assert (found is None) == (wanted is None)
    if wanted is not None:
        assert found[0] == wanted[0]
        np.testing.assert_array_equal(found[1], wanted[1], strict=True)


def test_a_model_gets_newtons_tables_without_its_loop(monkeypatch):
    def tables(finalize):
        builder, hull = newton.ModelBuilder(), mesh(*rock())
        builder.add_shape_convex_hull(-1, mesh=hull)
        finalize(builder)
        return hull._convex_support_data

    wanted = tables(lambda builder: builder.finalize("cpu"))
    seen, find = [], ours.hull_edges
    monkeypatch.setattr(ours, "hull_edges", lambda m, **how: seen.append(m) or find(m, **how))
    found = tables(lambda builder: finalized(builder, lambda: builder.finalize("cpu")))
    assert seen and len(wanted.lut)
    np.testing.assert_equal(tuple(found), tuple(wanted))
    assert ours.builder._convex_hull_adjacency is ours.newtons_hull_edges
