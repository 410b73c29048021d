"""A reload keeps the user's forks, edits, bodies and history, within a bound."""

import gc
import weakref

import numpy as np
import pytest

from steelviz.formats.saved import load_runs
from steelviz.protocol.commands.sandbox import AddSolid
from steelviz.protocol.state import KEPT_RELOADS
from steelviz.workbench.files.reloader import Reloader
from workbench.arm_files import MJCF, write_arm
from workbench.served import on_worker

SCENE = """
import newton
from steelviz_scenes import Scene, Variant

def build(values):
    builder = newton.ModelBuilder()
    builder.add_shape_sphere(builder.add_body(label="ball"), radius=0.1)
    return builder

SCENE = Scene(
    id="fall", title="Fall", group="", summary="", look_at=[], try_this=[], build=build,
    variants=[Variant(name) for name in {labels}], metrics=[], seconds=1.0,
)
"""
SCRIPT = """
import newton

for height in (1.0, {height}):
    builder = newton.ModelBuilder()
    body = builder.add_body(xform=((0.0, 0.0, height), (0.0, 0.0, 0.0, 1.0)), label="ball")
    builder.add_shape_sphere(body, radius=0.1)
    model = builder.finalize()
    solver = newton.solvers.SolverSteel(model)
    now, then = model.state(), model.state()
    for _ in range(6):
        solver.step(now, then, model.control(), None, 0.01)
        now, then = then, now
"""


@pytest.fixture
def path(bench, tmp_path):
    path = write_arm(tmp_path)
    bench.open_paused(str(path))
    return path


def do(bench, action, *arguments):
    action(*arguments)
    bench.settle()


def reload(bench):
    do(bench, Reloader(bench).reload)


def add_box(bench, x=2.0):
    adding = AddSolid(bench.key, "box", 0.2, np.array([x, 0.0, 1.0]))
    do(bench, bench.editor.do, "adding a box", adding)


def ghosts(bench):
    return [variant for variant in bench.snapshot.variants if variant.before_reload]


def test_forks_go_on_with_the_new_file_and_the_old_runs_can_be_scrubbed_and_saved(
    bench, path, tmp_path
):
    do(bench, bench.editor.edit, {"lift": 0.5})
    do(bench, bench.step, 10)
    poses = bench.variant.frame.poses
    do(bench, bench.step, 10)
    do(bench, bench.fork, {"iterations": 3})
    do(bench, bench.fork, {"joint:shoulder:damping": 0.25})
    path.write_text(MJCF.replace('mass="1"', 'mass="7"'))
    reload(bench)

    new, fork, nested, old, *_ = variants = bench.snapshot.variants
    assert [variant.frame.mass[0] for variant in variants] == [7, 7, 7, 1, 1, 1]
    assert [variant.parent for variant in variants] == [None, 0, 1, 0, 1, 2]
    assert (new.edits, fork.edits) == ({"lift": 0.5}, {"iterations": 3})
    assert nested.edits == {"joint:shoulder:damping": 0.25}
    assert bench.variant is nested
    assert old.reach == 20

    bench.set_focus(3)
    do(bench, bench.seek, 10)
    assert np.array_equal(bench.variant.frame.poses, poses)
    do(bench, bench.editor.edit, {"iterations": 5})
    assert "before a reload" in bench.notices[0].text
    bench.set_focus(0)
    do(bench, bench.step, 30)
    assert [variant.frame.step for variant in bench.snapshot.variants] == [40] * 3 + [20] * 3
    do(bench, bench.reset)
    assert [(ghost.frame.step, ghost.reach) for ghost in ghosts(bench)] == [(0, 20)] * 3

    bench.set_focus(3)
    assert bench.saved(tmp_path / "old.steelviz")
    saved = {run.label: run for run in load_runs(tmp_path / "old.steelviz")}
    assert old.label.startswith("before reload 1: ")
    assert (saved[old.label].frame().mass[0], saved[old.label].timeline.last) == (1, 20)


def test_added_bodies_go_on_in_each_fork_and_stay_unsaved(bench, path):
    add_box(bench)
    do(bench, bench.editor.edit, {"body:box 1:mass": 3.0})
    do(bench, bench.step, 5)
    do(bench, bench.fork)
    add_box(bench, 3.0)
    path.write_text(MJCF.replace('mass="1"', 'mass="7"'))
    reload(bench)
    new, fork, *_ = bench.snapshot.variants
    assert new.frame.geometry.bodies.label[-1] == "box 1"
    assert fork.frame.geometry.bodies.label[-2:] == ("box 1", "box 2")
    assert (new.frame.mass[0], new.frame.mass[-1], fork.frame.mass[-2]) == (7, 3, 3)
    assert {new.key, fork.key} <= bench.editor.unsaved


def test_a_body_whose_name_the_file_has_taken_is_named_and_stays_in_the_ghost(bench, path):
    add_box(bench)
    path.write_text(MJCF.replace('"upper"', '"box 1"'))
    reload(bench)
    assert "box 1" in bench.notices[0].text
    (ghost,) = ghosts(bench)
    assert "upper" in ghost.frame.geometry.bodies.label
    assert ghost.key in bench.editor.unsaved


def test_many_reloads_free_the_oldest_runs_but_not_one_with_unsaved_work(bench, path):
    add_box(bench)
    runs = []
    for _ in range(KEPT_RELOADS + 2):
        do(bench, bench.step, 2)
        runs.append(on_worker(bench, lambda player: weakref.ref(player.session.runs[bench.focus])))
        reload(bench)
    reload(bench)  # with no step taken, there is nothing more to keep
    assert [ghost.before_reload for ghost in ghosts(bench)] == [5, 4, 1]
    gc.collect()
    assert [run() is not None for run in runs] == [True, False, False, True, True]


def test_a_reload_asks_when_only_unsaved_work_could_make_room(bench, path):
    asked = []
    bench.before_leaving = lambda leave, keys: asked.append(leave)
    for mass in range(KEPT_RELOADS + 1):
        assert not asked
        do(bench, bench.editor.edit, {"body:upper:mass": 2.0 + mass})
        do(bench, bench.step, 2)
        reload(bench)
    assert [ghost.before_reload for ghost in ghosts(bench)] == [3, 2, 1]
    do(bench, asked.pop())
    assert [ghost.before_reload for ghost in ghosts(bench)] == [4, 3, 2]


def test_the_work_follows_a_scene_files_variant_to_its_new_place(bench, tmp_path):
    (path := tmp_path / "fall.py").write_text(SCENE.format(labels=["a", "b"]))
    bench.open_paused(str(path))
    bench.set_focus(1)
    do(bench, bench.editor.edit, {"iterations": 3})
    do(bench, bench.fork, {"iterations": 5})
    path.write_text(SCENE.format(labels=["b", "new", "a"]))
    reload(bench)
    live = bench.snapshot.variants[:4]
    assert [(v.frame.label, v.edits, v.parent) for v in live] == [
        ("b", {"iterations": 3}, None),
        ("new", {}, None),
        ("a", {}, None),
        ("b", {"iterations": 5}, 0),
    ]


def test_a_scripts_fork_comes_back_when_the_script_reaches_its_solver(bench, tmp_path):
    (path := tmp_path / "drop.py").write_text(SCRIPT.format(height=2.0))
    bench.open_scene(str(path))
    bench.until(lambda: len(bench.snapshot.variants) == 2 and not bench.snapshot.playing)
    bench.set_focus(1)
    do(bench, bench.fork, {"world:*:gravity_z": -1.0})
    path.write_text(SCRIPT.format(height=5.0))
    reload(bench)  # a script then plays
    bench.until(lambda: not bench.snapshot.playing)
    variants = bench.snapshot.variants
    (fork,) = (v for v in variants if v.fork and not v.before_reload)
    assert fork.edits == {"world:*:gravity_z": -1.0}
    assert fork.frame.poses[0, 2] == pytest.approx(5.0, abs=0.01)
    assert [round(float(ghost.frame.poses[0, 2])) for ghost in ghosts(bench)] == [1, 2, 2]


def test_closing_a_fork_asks_about_its_own_forks_work_and_no_other(bench, path):
    asked = []
    bench.before_leaving = lambda leave, keys: asked.append((leave, bench.editor.unsaved & keys))
    add_box(bench)
    do(bench, bench.fork)
    do(bench, bench.fork)
    add_box(bench, 3.0)
    do(bench, bench.close_fork, 1)
    ((close, at_stake),) = asked
    assert at_stake == {bench.snapshot.variants[2].key}
    do(bench, close)
    assert len(bench.snapshot.variants) == 1


def test_work_stays_unsaved_on_another_engine(bench, path):
    add_box(bench)
    do(bench, bench.switch_engine, "newton")
    assert bench.editor.unsaved == {bench.variant.key}


def test_an_export_does_not_replace_a_file_of_the_source(bench, path, tmp_path):
    (tmp_path / "out.json").symlink_to(included := tmp_path / "parts" / "hand.xml")
    before = included.read_text()
    bench.writer.export_replay(tmp_path / "out.json")
    bench.until(lambda: bench.notices)
    assert "over its own source" in bench.notices[0].text
    assert included.read_text() == before
