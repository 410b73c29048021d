"""`.steelviz` files."""

import json
import random
import zipfile
from pathlib import Path

import newton
import numpy as np
import pytest

from playground import PLAYGROUND, assert_same_bits, assert_same_frame, assert_same_state, play
from steelviz.formats.saved import (
    load_run,
    load_runs,
    save_run,
    save_runs,
    save_snapshots,
    snapshot,
)
from steelviz.sim.engines.registry import ENGINES
from steelviz.sim.errors import InputError
from steelviz.sim.history import budget
from steelviz.sim.run import Run
from steelviz.sim.state.mutations import Notify
from steelviz_scenes import SCENES, new_builder
from steelviz_solver import RowKind
from toys import G, add_cube, at, euler_drop, falling, resting, toy

SAMPLE = Path(__file__).parent / "samples" / "run-1.steelviz"
DT = 1 / 240


@pytest.fixture
def path(tmp_path, monkeypatch):
    monkeypatch.setattr(budget, "BLOCK_STEPS", 7)
    return tmp_path / "run.steelviz"


def reopened(run, path):
    save_run(path, run)
    return load_run(path)


def rewrite(path, change):
    """`change` gets each entry's name and bytes, and returns new bytes, or None to drop it."""
    with zipfile.ZipFile(path) as archive:
        entries = {name: change(name, archive.read(name)) for name in archive.namelist()}
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in entries.items():
            if content is not None:
                archive.writestr(name, content)


def patched(entry, **changes):
    return lambda name, text: json.dumps(json.loads(text) | changes) if name == entry else text


@pytest.mark.parametrize("engine", ENGINES)
def test_a_saved_run_has_the_same_past_and_its_forks_repeat_it(engine, path):
    run = Run(PLAYGROUND, engine=engine)
    frames = play(run, random.Random(5), 40)
    run.seek(31)
    saved = reopened(run, path)

    assert (saved.step_count, saved.engine, saved.label) == (31, engine, "only")
    assert (saved.scene.summary, saved.scene.look_at) == (PLAYGROUND.summary, PLAYGROUND.look_at)
    assert saved.timeline.events == run.timeline.events
    assert saved.extremes() == run.extremes()
    assert np.array_equal(saved.frame().samples.poses, run.frame().samples.poses)
    assert sum("recorded controls" in note for note in saved.notes) == 1
    for step in (31, 3, 40, 14, 15):
        saved.seek(step)
        assert_same_frame(saved.frame(), frames[step])
    for start in (0, 17):
        fork = saved.fork(start)
        fork.advance(40 - start, trace=True)
        assert_same_bits(fork.frame().report.rows, frames[40].report.rows)
        assert fork.notes == saved.notes


def terrain(_values):
    builder = new_builder()
    heights = np.add.outer(np.linspace(0.0, 0.02, 5), np.linspace(0.01, 0.0, 4))
    builder.add_shape_heightfield(heightfield=newton.Heightfield(heights, 5, 4, hx=1.0, hy=0.5))
    add_cube(builder, "cube", at(0.1, 0.1, 0.07))
    return builder


@pytest.mark.parametrize(
    "scene",
    [
        *(SCENES[name] for name in ("loop-closure", "conveyor", "mimic-gear", "weld-release")),
        toy(terrain),
    ],
    ids=lambda scene: scene.id,
)
def test_the_reopened_model_collides_and_moves_as_the_built_one(scene, path):
    run = Run(scene)
    run.advance(30, trace=True)
    saved = reopened(run, path)
    saved.reset()
    saved.advance(30, trace=True)
    assert len(run.frame().report.rows) > 0
    assert_same_frame(saved.frame(), run.frame())
    for ours, theirs in zip(saved.geometry.shapes.meshes, run.geometry.shapes.meshes, strict=True):
        assert_same_bits(ours, theirs)


@pytest.mark.parametrize("dt", [DT / 3, DT, DT * 2])
def test_recorded_controls_come_at_their_time_and_the_last_one_holds(dt, path):
    def lift(stage):
        stage.write("body_f", (0, 2), G * (stage.frame >= 3))

    run = Run(toy(falling, on_frame=lift))
    run.advance(40)
    fork = reopened(run, path).fork(0, {"dt": dt})
    fork.advance(round(0.3 / dt))
    assert fork.frame().velocities[0, 2] == pytest.approx(-G * 0.1, rel=1e-4)


def test_a_saved_run_takes_edits_and_another_engine_but_not_its_scenes_controls(path):
    run = Run(PLAYGROUND)
    run.advance(10)
    saved = reopened(run, path)
    with pytest.raises(InputError, match="recorded controls"):
        saved.set("beat", 1.0)
    assert "beat" in saved.unavailable
    fork = saved.fork(5, {"body:top:start_z": 1.0}, "newton")
    fork.advance(10)
    assert fork.frame().poses[2, 2] == pytest.approx(1.0 - euler_drop(10, DT), abs=1e-5)
    assert_same_state(reopened(fork, path).frame(), fork.frame())


def test_a_run_whose_start_has_gone_starts_over_from_its_oldest_step(path):
    run = Run(PLAYGROUND, budget=300_000)
    run.advance(80, trace=True)
    saved = reopened(run, path)
    saved.reset()
    assert saved.step_count == run.timeline.first > 0
    saved.advance(80 - saved.step_count, trace=True)
    assert_same_frame(saved.frame(), run.frame())


def test_several_runs_share_a_file_and_a_stop_is_kept(path):
    def wreck(stage):
        stage.write("body_f", (0, 2), np.inf)

    runs = [Run(toy(falling)), Run(toy(falling, on_step=wreck))]
    runs[1].advance(5)
    save_runs(path, runs)
    assert [(run.step_count, run.stopped) for run in load_runs(path)] == [
        (0, None),
        (1, runs[1].stopped),
    ]


@pytest.mark.parametrize(
    "change",
    [
        lambda name, content: None if "carried/" in name else content,
        lambda name, text: text.replace(b'"anchors"', b'"moorings"'),
        patched("0/run.json", versions={"steelviz": "0.0.1"}),
    ],
    ids=["absent", "other arrays", "other version"],
)
def test_what_the_solver_carried_is_optional(change, path):
    run = Run(PLAYGROUND, settings={"contact_warmstart": True})
    run.advance(30, trace=True)
    save_run(path, run)
    rewrite(path, change)
    saved = load_run(path)
    assert "may differ" in " ".join(saved.notes)
    assert_same_frame(saved.frame(), run.frame())  # here the solver is the same after all
    for each in (run, saved):
        each.seek(17)
        each.advance(5, trace=True)
    assert_same_frame(saved.frame(), run.frame())


def test_the_sample_of_version_1_opens_whole():
    """A cube that is dropped from 1 cm; at step 36 its mass was set to 2 kg."""
    run = load_run(SAMPLE)
    assert (run.scene.title, run.timeline.last, run.value("body:cube:mass")) == ("A toy", 72, 2.0)
    assert len(run.frame().samples.time) == 10
    for step, mass in ((35, 1.0), (72, 2.0)):
        run.seek(step)
        rows = run.frame().report.rows
        load = rows.impulse[rows.kind == RowKind.CONTACT].sum()
        assert load == pytest.approx(mass * G * DT, rel=1e-2)
    run.seek(8)
    assert run.frame().poses[0, 2] == pytest.approx(0.06 - euler_drop(8, DT), abs=1e-6)
    run.advance(100)
    assert run.frame().poses[0, 2] == pytest.approx(0.05, abs=1e-4)


@pytest.mark.parametrize(
    ("damage", "words"),
    [
        (lambda path: path.unlink(), "cannot read"),
        (lambda path: path.write_bytes(b""), "is damaged"),
        (lambda path: path.write_bytes(path.read_bytes()[:-200]), "is damaged"),
        (lambda path: rewrite(path, lambda n, c: None if "steps/1" in n else c), "is damaged"),
        (lambda path: rewrite(path, lambda n, c: c[:9] if "model.bin" in n else c), "is damaged"),
        (lambda path: rewrite(path, lambda n, c: c.replace(b'"<f4"', b'"|O"')), "holds objects"),
        (lambda path: rewrite(path, patched("0/run.json", blocks=1)), "steps are missing"),
        (lambda path: rewrite(path, patched("file.json", format_version=2)), "newer steelviz"),
    ],
)
def test_a_damaged_file_gets_one_line(damage, words, path):
    run = Run(toy(resting))
    run.advance(10)
    save_run(path, run)
    damage(path)
    with pytest.raises(InputError, match=words) as refusal:
        load_run(path)
    assert str(path) in str(refusal.value)
    assert "\n" not in str(refusal.value)


def test_a_flipped_bit_is_refused_or_harmless(path):
    sound, dice, refused = SAMPLE.read_bytes(), random.Random(0), 0
    poses = load_run(SAMPLE).frame().samples.poses
    for _ in range(20):
        content = bytearray(sound)
        content[dice.randrange(len(content))] ^= 1 << dice.randrange(8)
        path.write_bytes(content)
        try:
            assert np.array_equal(load_run(path).frame().samples.poses, poses)
        except InputError:
            refused += 1
    assert refused > 5


def test_a_save_that_fails_leaves_the_old_file(path):
    path.write_text("old")
    with pytest.raises(InputError, match="keeps its history"):
        save_run(path, Run(toy(falling), budget=0))
    assert path.read_text() == "old"


def test_a_save_tells_its_progress_and_a_cancelled_one_leaves_the_old_file(path):
    run, told = Run(toy(falling)), []
    run.advance(20)
    save_run(path, run, lambda _, done, total: told.append((done, total)))
    assert told == [(1, 3), (2, 3), (3, 3)]
    run.advance(20)
    with pytest.raises(ZeroDivisionError):
        save_run(path, run, lambda _, done, __: 1 / (done - 2))
    assert (list(path.parent.iterdir()), load_run(path).step_count) == ([path], 20)


def test_a_snapshot_is_written_as_it_was_taken_while_its_run_goes_on(path):
    run = Run(PLAYGROUND)
    run.advance(10, trace=True)
    shot, frame = snapshot(run), run.frame()
    run.set("iterations", 1)
    run.advance(10)
    save_snapshots(path, [shot])
    assert_same_frame(load_run(path).frame(), frame)


def test_a_notification_keeps_its_worlds(path):
    run = Run(PLAYGROUND)
    run.advance(2)
    run.simulation.engine.notify(newton.ModelFlags.ALL, np.array([False, True, False]))
    run.advance(1)
    [act, *_] = (act for act in reopened(run, path).probe().mutations if isinstance(act, Notify))
    assert act.worlds.tolist() == [False, True, False]
