"""A run with many worlds solves a past step only when asked, and only in the worlds that count."""

import random
from dataclasses import fields

import numpy as np
import pytest

from playground import (
    PLAYGROUND,
    assert_same_bits,
    assert_same_frame,
    assert_same_state,
    play,
)
from steelviz.analysis.worlds.bands import Band
from steelviz.session.session import Session
from steelviz.session.world_view import WorldView
from steelviz.sim.data.row_keys import row_keys
from steelviz.sim.data.world_frames import report_of_worlds
from steelviz.sim.engines import steel
from steelviz.sim.engines.stepper import SteelEngine
from steelviz.sim.history import budget, few_worlds
from steelviz.sim.run import Run
from steelviz.sources.opening import open_source
from steelviz.sources.sandbox import Sandbox

WORLDS = 6
ROBOT = """<mujoco><option timestep="0.004"/><worldbody><geom type="plane" size="1 1 1"/>
<body name="box" pos="0 0 0.045"><freejoint/><geom type="box" size="0.05 0.05 0.05"/>
<body name="arm" pos="0.05 0 0"><joint name="a" axis="0 1 0" range="-10 10"/>
<geom type="capsule" size="0.02" fromto="0 0 0 0.2 0 0"/>
<body name="tip" pos="0.2 0 0"><joint name="b" axis="0 0 1"/><geom size="0.03" pos="0.1 0 0"/>
</body></body></body></worldbody>
<tendon><fixed name="t" range="-0.01 0.01"><joint joint="a" coef="1"/><joint joint="b" coef="1"/>
</fixed></tendon><actuator><position name="servo" joint="b" kp="5"/></actuator></mujoco>"""


@pytest.fixture(autouse=True)
def two_are_many(monkeypatch):
    monkeypatch.setattr(budget, "BLOCK_STEPS", 7)
    monkeypatch.setattr(few_worlds, "MANY", 2)


@pytest.fixture
def solves(monkeypatch):
    """The number of worlds in each past step that is solved from now on."""
    counts, step_again = [], SteelEngine.step_again

    def counted(engine, *arguments):
        counts.append(engine.mirror.model.world_count)
        step_again(engine, *arguments)

    monkeypatch.setattr(SteelEngine, "step_again", counted)
    return counts


def robots(folder, steps=30, engine=None, **settings):
    """Copies that differ, with edits on the way. Returns the run and its frame at each step."""
    (folder / "robot.xml").write_text(ROBOT)
    (run,) = open_source(str(folder / "robot.xml"), [0], settings, engine=engine)
    Sandbox(run).copy(WORLDS)
    run.update({"random:body:tip:mass": "0.1..2", "random:body:box:friction": "0.1..1"})
    frames = {}
    for step in range(1, steps + 1):
        run.advance(trace=True)
        if step == 9:
            run.update({"iterations": 5, "joint:a:armature": 0.01})
        frames[step] = run.frame()
    return run, frames


def rows_of(frame, worlds):
    return report_of_worlds(frame.report, np.isin(np.arange(WORLDS), worlds)).rows


@pytest.mark.parametrize("settings", [{}, {"contact_warmstart": True}, {"engine": "newton"}])
@pytest.mark.parametrize("worlds", [[4], [1, 5]])
def test_a_few_worlds_have_the_rows_that_they_had_among_all(tmp_path, solves, worlds, settings):
    run, frames = robots(tmp_path, **settings)
    for step in (29, 28, 12, 13, 22, 3, 21):
        run.seek(step)
        frame = run.frame_of(lambda _: worlds)
        assert_same_state(frame, frames[step])
        assert dict(frame.settings) == dict(frames[step].settings)
        assert (frame.report.rows.tendon >= 0).any() or run.engine == "newton"
        assert_same_bits(frame.report.rows, rows_of(frames[step], worlds))
        for ours, theirs in zip(frame.report.usage, frames[step].report.usage, strict=True):
            known = ours.needed >= 0
            assert (ours.limit, known.sum()) == (theirs.limit, min(len(known), len(worlds)))
            assert (ours.needed[known] == theirs.needed[known]).all()
            assert (ours.peak[known] == theirs.peak[known]).all()
    assert set(solves) == {len(worlds)}


@pytest.mark.parametrize("settings", [{"contact_warmstart": True}, {"engine": "newton"}])
def test_a_look_back_costs_the_run_no_solve_of_all_its_worlds(tmp_path, solves, settings):
    (curious, _), (plain, _) = (robots(tmp_path, **settings) for _ in range(2))
    view, session = WorldView(), Session([curious], [{}])
    view.chosen = 3
    for step in (11, 20, 30):
        session.seek(0, step, lambda *_: None)
        (state,) = session.states(view.frame_of)
        assert 3 in state.frame.report.rows.world
    for run in (curious, plain):
        run.advance(10, trace=True)
    assert_same_frame(curious.frame(), plain.frame())
    assert set(solves) == {1}


def test_a_row_is_explained_and_followed_in_its_world_alone(tmp_path, solves):
    run, frames = robots(tmp_path)
    run.seek(17)
    rows = frames[17].report.rows
    index = int(np.flatnonzero((rows.world == 2) & (rows.contact >= 0))[0])
    key = int(row_keys(rows)[index])
    with run.only_worlds([2]):
        own = int(np.flatnonzero(row_keys(run.frame().report.rows) == key)[0])
        detail, series = run.explain(own), run.row_series(key, 10, 25)
    assert set(solves) == {1}
    for field in fields(detail):
        if field.name != "partner":
            wanted = getattr(run.explain(index), field.name)
            np.testing.assert_array_equal(getattr(detail, field.name), wanted)
    np.testing.assert_array_equal(series, run.row_series(key, 10, 25))


def test_a_force_of_one_world_is_worked_out_in_that_world(tmp_path, solves):
    run, _ = robots(tmp_path)
    names = ["body:box@4:contact_force", "joint:a@4:reaction", "joint:b@4:force"]
    alone = run.signals(names, since=10)
    assert set(solves) == {1}
    for name, series in zip(names, alone, strict=True):
        among_all = run.signal(name.replace("@4", "@*"))
        wanted = among_all.columns[10:, np.array(among_all.worlds) == 4]
        assert np.abs(wanted).max() > 0.0
        np.testing.assert_array_equal(series.columns[10:], wanted)


def test_a_plotted_force_has_its_own_past_and_a_band_from_then_on(tmp_path, solves):
    run, _ = robots(tmp_path)
    band = Band.of(run, "body:box@4:contact_force[2]", None)
    band.read(run, 100, since=10)
    run.advance(5)
    series = band.read(run, 100, since=10)
    assert set(solves) == {1}
    assert not series.steps_left
    assert np.isnan(series.values[:20, 1:]).all()
    assert np.isfinite(series.values[20:]).all()
    among_all = run.signal("body:box@*:contact_force[2]")
    np.testing.assert_array_equal(series.values[:, 0], among_all.values[10:, 4])


def test_worlds_that_do_not_come_out_as_recorded_are_solved_among_all(tmp_path, monkeypatch):
    monkeypatch.setattr(steel, "cut_worlds", lambda _, wanted: wanted.cold())
    run, frames = robots(tmp_path)
    run.seek(23)
    assert_same_frame(run.frame_of(lambda _: [4]), frames[23])


@pytest.mark.parametrize(("engine", "seed"), [("steelviz", 0), ("steelviz", 1), ("newton", 2)])
def test_whatever_was_done_to_it_its_past_and_its_future_are_exact(engine, seed):
    dice, run = random.Random(seed), Run(PLAYGROUND, engine=engine)
    frames = play(run, dice, 40)
    for step in dice.choices(list(frames), k=20):
        run.seek(step)
        world = dice.randrange(2)
        frame = run.frame_of(lambda _, world=world: [world])
        assert_same_state(frame, frames[step])
        assert_same_bits(rows_of(frame, [world]), rows_of(frames[step], [world]))
        if dice.random() < 0.3:
            assert_same_frame(run.frame(), frames[step])
    run.seek(40)
    fork = run.fork(40)
    for each in (run, fork):
        each.advance(5, trace=True)
    assert_same_frame(run.frame(), fork.frame())
