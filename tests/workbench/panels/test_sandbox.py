"""Where new bodies appear, and what is kept of them."""

import numpy as np
import pytest

from steelviz.analysis.snippet import as_python
from steelviz.formats.saved import abandoned, load_run
from steelviz.protocol.commands.sandbox import AddSolid
from steelviz.session.clearance import clearance
from steelviz.session.spawn_point import place_for_robot, place_for_solid
from steelviz.sources.opening import open_source
from steelviz.sources.sandbox import Sandbox
from steelviz.workbench.files.recovery import Recovery
from steelviz.workbench.text.quantities import vector
from workbench.served import server_of


@pytest.fixture
def sandbox():
    return Sandbox(open_source("empty")[0])


def test_a_robot_stands_near_the_aim_however_far_a_body_has_rolled(sandbox):
    sandbox.add("box", (0.0, 0.0, 0.1))
    sandbox.add("sphere", (50.0, 0.0, 0.1))
    frame = sandbox.run.frame()
    assert place_for_robot(frame, np.array([0.0, 0.2, 0.5])) == pytest.approx([0.8, 0.2, 0.0])
    assert place_for_robot(frame, np.array([3.0, 2.0, 0.5])) == pytest.approx([3.0, 2.0, 0.0])


def test_solids_that_are_added_at_one_place_stay_where_they_appear(sandbox):
    for kind in ("box", "box", "sphere", "sphere", "sphere", "box"):
        sandbox.add(kind, place_for_solid(sandbox.run.frame(), np.zeros(3), 0.2))
    start = sandbox.run.frame().poses
    sandbox.run.advance(240)
    poses = sandbox.run.frame().poses
    assert poses[:, :2] == pytest.approx(start[:, :2], abs=0.01)
    assert poses[:, 2] == pytest.approx([0.1, 0.3, 0.5, 0.1, 0.1, 0.1], abs=0.002)


@pytest.mark.parametrize(("kind", "within"), [("box", 1e-5), ("sphere", 1e-3)])
def test_the_clearance_over_a_ramp_is_to_its_face_and_ignores_a_roof(sandbox, kind, within):
    slope = np.radians(20.0)
    tilt = (0.0, np.sin(slope / 2), 0.0, np.cos(slope / 2))
    sandbox.move(sandbox.add("box", (0, 0, 0), (2.0, 1.0, 0.1)), (0, 0, 0.5, *tilt))
    sandbox.move(sandbox.add(kind, (0, 0, 0)), (0, 0, 1.5, *tilt))
    sandbox.add("box", (0, 0, 2.0))
    gap = clearance(sandbox.run.frame(), np.array([False, True, False]))
    assert gap == pytest.approx(1.0 - 0.15 / np.cos(slope), abs=within)


def test_the_code_says_that_it_lacks_the_sandbox_bodies(sandbox):
    before = set(as_python(sandbox.run).warnings)
    box = sandbox.add("box", (0.0, 0.0, 0.1))
    assert "# Bodies were added, changed or copied" in as_python(sandbox.run).code
    sandbox.delete(box)
    assert set(as_python(sandbox.run).warnings) == before


def test_going_back_before_an_add_loses_it_from_no_file(bench, tmp_path):
    bench.open_paused("empty")
    bench.step(10)
    bench.editor.do("adding", AddSolid(bench.key, "box", 0.2, np.zeros(3)))
    bench.step(10)
    bench.settle()
    bench.seek(5)
    bench.settle()
    assert bench.variant.frame.geometry.bodies.label == ()

    assert bench.saved(tmp_path / "work.steelviz")
    Recovery(bench).start(tmp_path / "autosave")
    bench.autosave()
    server_of(bench).services.autosaver._autosave._lock.release()  # as a crash does
    [leftover] = abandoned(tmp_path / "autosave")
    for run in (load_run(tmp_path / "work.steelviz"), *leftover.load()):
        assert (run.geometry.bodies.label, run.timeline.last) == (("box 1",), 20)


def test_a_huge_coordinate_is_short():
    assert vector([1e32, -12345.678, -1e-5, np.nan], "m") == "1e+32, −12346, 0.000, nan m"
