"""Concave meshes as convex parts: the hollow stays open, and all else stays as it was."""

import io
import subprocess
from concurrent.futures import CancelledError
from contextlib import redirect_stderr

import numpy as np
import pytest
import trimesh
from newton import GeoType

from robot_files import joint, link, mjcf, named, opened, place, played, urdf, write
from steelviz.analysis.findings import check_run
from steelviz.cli.main import execute
from steelviz.sim.data.geometry import ShapeKind
from steelviz.sim.data.progress import reporting_to
from steelviz.sources.robots import convex_parts, decomposition

PROFILE = [[0, 0], [0.12, 0], [0.12, 0.1], [0.1, 0.1], [0.1, 0.02], [0, 0.02]]
CUP = trimesh.creation.revolve(PROFILE, sections=4)
BALL = '<sphere radius="0.03"/>'
INSIDE, ON_TOP = 0.02 + 0.03, 0.1 + 0.03


@pytest.fixture(autouse=True)
def cache(tmp_path_factory, monkeypatch):
    folder = tmp_path_factory.getbasetemp() / "convex_parts"
    monkeypatch.setattr(decomposition, "cache_folder", lambda: folder)


@pytest.fixture
def cup(tmp_path):
    CUP.export(tmp_path / "cup.stl")
    text = urdf(
        link("cup", shape='<mesh filename="cup.stl"/>'),
        link("ball", shape=BALL),
        joint("loose", "floating", "cup", "ball", "0 0 0.14"),
    )
    return write(tmp_path, "a.urdf", text)


def parts_of(run):
    shapes = run.geometry.shapes
    return [shapes.meshes[m].vertices for m in shapes.mesh[shapes.kind == ShapeKind.CONVEX_MESH]]


def test_a_ball_drops_into_a_cup_of_parts(cup):
    run = opened(cup, 0.3, convex_parts=True)
    assert place(run, "ball")[2] == pytest.approx(INSIDE, abs=2e-3)
    assert named(run, "changed", "convex parts") == {"cup"}
    assert named(run, "questioned", "hollow") is None


def test_the_parts_are_the_tried_fix_of_a_filled_hollow(cup):
    (finding,) = (f for f in check_run(opened(cup, 0.3)) if f.code == "hull-closes-hole")
    assert finding.fix.settings == {"convex_parts": True}


def test_parts_keep_the_mass_the_filters_and_the_pairs_of_an_mjcf(tmp_path):
    CUP.export(tmp_path / "cup.stl")
    ball = '<body name="{0}" pos="{1} .14"><freejoint/><geom name="{0}" size=".03" {2}/></body>'
    world = '<body name="cup"><geom name="cup" type="mesh" mesh="cup" friction=".3"/></body>'
    world += ball.format("paired", "0 0", 'contype="0" conaffinity="0"')
    world += ball.format("excluded", ".08 0", "")
    rest = '<asset><mesh file="cup.stl"/></asset><contact><pair geom1="paired" geom2="cup"/>'
    rest += '<exclude body1="cup" body2="excluded"/></contact>'
    run = opened(write(tmp_path, "a.xml", mjcf(world, rest)), 0.3, floor=False)
    assert place(run, "paired")[2] == pytest.approx(ON_TOP, abs=2e-3)
    whole = run.scene.robot.setup(run.settings).builder
    run.set("convex_parts", True)
    assert place(played(run, 0.3), "paired")[2] == pytest.approx(INSIDE, abs=2e-3)
    assert place(run, "excluded")[2] == pytest.approx(0.14 - 9.81 * 0.3**2 / 2, abs=5e-3)
    split = run.scene.robot.setup(run.settings).builder
    for name in ("body_mass", "body_com", "body_inertia"):
        assert np.array_equal(getattr(split, name), getattr(whole, name))
    parts = np.flatnonzero(np.equal(split.shape_type, GeoType.CONVEX_MESH))
    assert np.array(split.shape_material_mu)[parts] == pytest.approx(0.3)
    run.set("shape:cup:friction", 0.7)
    assert run.simulation.mirror.read("shape_material_mu")[parts] == pytest.approx(0.7)


def test_parts_repeat_are_cached_and_print_nothing(cup, tmp_path, monkeypatch, capfd):
    first = parts_of(opened(cup, convex_parts=True))
    kept = next(decomposition.cache_folder().iterdir())
    monkeypatch.setattr(decomposition, "cache_folder", lambda: tmp_path / "other")
    for file in kept.parent.iterdir():
        write(tmp_path / "other", file.name, file.read_bytes()[:100])  # as after a full disk
    capfd.readouterr()
    reports = []
    with reporting_to(lambda *report: reports.append(report)):
        again = parts_of(opened(cup, convex_parts=True))
    assert reports[0] == ("Splitting 'cup' into convex parts", 0, 1)
    assert capfd.readouterr() == ("", "")
    monkeypatch.delattr(subprocess, "Popen")
    cached = parts_of(opened(cup, convex_parts=True))
    assert len(first) > 4
    for one, two, three in zip(first, again, cached, strict=True):
        assert np.array_equal(one, two) and np.array_equal(one, three)


def test_a_cancelled_split_leaves_the_run_as_it_was(cup, tmp_path, monkeypatch):
    monkeypatch.setattr(decomposition, "cache_folder", lambda: tmp_path / "empty")
    run = opened(cup, 0.1)

    def cancel(*_):
        raise CancelledError

    with reporting_to(cancel), pytest.raises(CancelledError):
        run.set("convex_parts", True)
    assert not run.settings["convex_parts"]
    assert place(played(run, 0.1), "ball")[2] == pytest.approx(ON_TOP, abs=1e-3)


def test_parts_that_were_thickened_are_cut_to_the_hull(cup, monkeypatch):
    def box(*bounds):
        return trimesh.creation.box(bounds=np.reshape(bounds, (2, 3))).vertices

    parts = [
        box(-0.2, -0.2, -0.05, 0.2, 0.2, 0.02),  # its centre lies outside
        box(-0.2, -0.2, 0.02, 0.2, 0.2, 0.11),
        box(-0.2, -0.2, 0.11, 0.2, 0.2, 0.12),  # and all of this one
    ]
    monkeypatch.setattr(convex_parts, "decompose", lambda _: [parts])
    low, high = (trimesh.convex.convex_hull(p) for p in parts_of(opened(cup, convex_parts=True)))
    assert [low.volume, high.volume] == pytest.approx(
        2 * 0.12**2 * np.array([0.02, 0.08]), rel=1e-4
    )


@pytest.mark.parametrize("is_terminal", [True, False])
def test_a_command_shows_the_progress_on_a_terminal_only(cup, tmp_path, monkeypatch, is_terminal):
    monkeypatch.setattr(decomposition, "cache_folder", lambda: tmp_path / "empty")
    monkeypatch.setattr(decomposition, "_CHILD", write(tmp_path, "fails.py", "raise SystemExit(1)"))
    errors, out = io.StringIO(), io.StringIO()
    errors.isatty = lambda: is_terminal
    with redirect_stderr(errors):
        assert execute(["run", str(cup), "--set", "convex_parts=on", "--seconds", "0.01"], out) == 0
    assert ("Splitting 'cup' into convex parts: 0/1" in errors.getvalue()) == is_terminal
    assert "Splitting" not in out.getvalue()
    assert "could not split" in out.getvalue() + errors.getvalue()
