"""On Newton's engine, a check names a contact at a seam, and no contact with a real obstacle."""

import pytest

from rigs import Cfg, at, new_builder
from seam_models import add_sled, box_mesh, sliding
from steelviz.analysis.findings import Severity, check_run
from steelviz.sim.run import Run
from toys import toy


def seam_in(builder, engine="newton"):
    run = Run(toy(lambda _: builder, metrics=[]), engine=engine)
    return next((f for f in check_run(run, 120, fixes=False) if f.code == "seam"), None)


@pytest.mark.parametrize(
    ("sled", "floor"),
    [("box", "boxes"), ("box", "heightfield"), ("hull", "triangles"), ("sphere", "hulls")],
)
def test_a_catch_at_a_seam_is_named(sled, floor):
    finding = seam_in(sliding(sled, floor))
    assert finding.severity is Severity.WARNING
    assert "'sled' catches on the seam" in finding.message


def test_our_engine_has_no_such_fault():
    assert seam_in(sliding("box", "boxes"), "steelviz") is None


@pytest.mark.parametrize("obstacle", ["step", "wall", "mesh", "post"])
def test_a_real_obstacle_is_no_seam(obstacle):
    builder, cfg = new_builder(), Cfg(mu=0.1, gap=0.005)
    builder.add_shape_box(-1, xform=at(z=-0.05), hx=3.0, hy=3.0, hz=0.05, cfg=cfg)
    if obstacle == "post":
        builder.add_shape_cylinder(-1, xform=at(1.3, 0.2, 0.1), radius=1.0, half_height=0.1)
    elif obstacle == "mesh":
        builder.add_shape_mesh(-1, xform=at(0.4, z=0.1), mesh=box_mesh(0.1, 0.3, 0.1), cfg=cfg)
    else:
        top = 1e-3 if obstacle == "step" else 0.1
        builder.add_shape_box(-1, xform=at(0.4, z=top - 0.1), hx=0.1, hy=0.3, hz=0.1, cfg=cfg)
    add_sled(builder, "box", at(), cfg)
    assert seam_in(builder) is None
