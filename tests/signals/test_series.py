"""A signal over time: asked for early or late, across branches, and in saved runs."""

import numpy as np
import pytest

from playground import assert_same_state
from robot_files import G, mjcf, opened, write
from steelviz.formats.saved import load_run, save_run
from steelviz.sim.errors import InputError
from steelviz.sim.history import signal_table
from steelviz.sim.run import Run
from steelviz.sources.opening import open_source
from steelviz.sources.sandbox import Sandbox
from toys import euler_drop, falling, resting, toy

WORLD = """<geom type="plane" size="0 0 1"/>
  <body name="base" pos="0 0 0.06"><freejoint/><geom type="box" size="0.2 0.2 0.05" mass="5"/>
    <site name="imu" size="1"/>
    <body name="arm" pos="0 0 0.3"><joint name="knee" axis="0 1 0"/>
      <geom size="0.05" pos="0.1 0 0" mass="1"/></body></body>"""
REST = """<actuator><position name="servo" joint="knee" kp="20" kv="1"/></actuator>
  <sensor><accelerometer name="felt" site="imu"/><touch name="sole" site="imu"/>
    <contact name="found" body1="base" data="found force" reduce="netforce"/>
    <velocimeter name="speed" site="imu"/><actuatorfrc name="effort" actuator="servo"/></sensor>"""
NAMES = [
    *(f"joint:knee:{field}" for field in ("position", "target", "error", "force", "reaction")),
    "body:*:contact_force",
    "contact:base:world:slip_speed",
    "contact:base:world:mu",
    *(f"sensor:{name}" for name in ("felt", "sole", "found", "speed", "effort")),
]


@pytest.fixture
def path(tmp_path):
    return write(tmp_path, "robot.xml", mjcf(WORLD, REST))


def play(run, between=lambda: None):
    """Over several blocks of history, with a change of a control, of the model and of an option."""
    for change in ({"servo": 0.5}, {"joint:knee:armature": 0.01}, {"contact_warmstart": True}):
        run.advance(37)
        between()
        run.update(change)
        run.advance(13)
        between()
    return run


def assert_same(first, second):
    for one, other in zip(first, second, strict=True):
        assert (one.components, one.units) == (other.components, other.units)
        for column in ("step", "time", "values"):
            np.testing.assert_array_equal(getattr(one, column), getattr(other, column), one.name)


@pytest.mark.parametrize("engine", ["steelviz", "newton"])
def test_a_late_signal_is_the_early_one_and_neither_changes_the_run(path, engine):
    unseen, early, often = (opened(path, engine=engine) for _ in range(3))
    early.signals(NAMES)

    def look_anew():
        for name in NAMES:
            often.drop_signal(name)
        often.signals(NAMES)
        often.signal_tree()

    for run in (play(early), play(often, look_anew), play(unseen)):
        assert run.step_count == 150
    for run in (early, often):
        assert_same_state(run.frame(), unseen.frame())
    late = unseen.signals(NAMES)
    assert_same(late, early.signals(NAMES))
    assert late[0].step.tolist() == list(range(151))
    assert all(np.isfinite(series.values[-1]).all() for series in late)
    assert late[1].values[[36, 38]].tolist() == [0.0, 0.5]


def test_a_series_has_the_times_and_values_of_a_free_fall():
    run = Run(toy(falling))
    run.advance(80)
    run.seek(10)
    height, speed = run.signals(["body:cube:position[2]", "body:cube:velocity"])
    assert run.step_count == 10
    assert height.time == pytest.approx(np.arange(81) * run.dt)
    drops = [euler_drop(steps, run.dt) for steps in range(81)]
    assert height.values[0] - height.values == pytest.approx(drops, abs=1e-5)
    assert speed.values == pytest.approx(np.outer(height.time, [0, 0, -G]), abs=1e-4)
    assert (speed.unit, speed.components[2]) == ("m/s", "body:cube:velocity[2]")
    metric = run.signal("z")
    assert metric.step.tolist() == list(range(0, 81, 8))
    assert metric.values == pytest.approx(height.values[metric.step])
    assert run.signal("penetration").step.tolist() == list(range(1, 81))


def test_the_past_is_worked_out_in_portions_and_only_once(path, monkeypatch):
    run, whole = play(opened(path)), play(opened(path)).signal("joint:knee:force")
    left = [run.signal("joint:knee:force", most_steps=60).steps_left for _ in range(3)]
    assert left == [90, 30, 0]
    assert_same([run.signal("joint:knee:force")], [whole])
    run.advance(1)
    monkeypatch.setattr(run.simulation, "solve_again", lambda *_: pytest.fail("solved again"))
    run.advance(9)
    assert np.isfinite(run.signal("joint:knee:force").values[1:]).sum() == 160
    assert len(run.signal("sensor:speed", most_steps=30).step) == 161


def test_the_steps_beside_the_present_one_are_worked_out_first(path):
    run = play(opened(path))
    run.seek(70)
    for _ in range(2):
        series = run.signal("joint:knee:force", most_steps=10)
    known = series.step[np.isfinite(series.values)]
    assert known.min() >= 60 and known.max() <= 80 and len(known) >= 20


def test_a_branch_in_the_past_has_its_own_values(path):
    run = play(opened(path))
    before = run.signals(NAMES)
    run.seek(70)
    run.set("servo", -0.5)
    run.advance(30)
    after = run.signals(NAMES)
    assert after[1].values[[69, 71, 100]].tolist() == [0.5, -0.5, -0.5]
    assert_same(after, run.fork().signals(NAMES))
    run.switch(0)
    assert_same(run.signals(NAMES), before)
    run.reset()
    assert run.signal(NAMES[0]).step.tolist() == [0]


def test_a_run_with_no_history_has_a_signal_from_when_it_was_asked_for(path, monkeypatch):
    [run] = open_source(str(path), budget=0)
    run.advance(100)
    run.follow_signal("sensor:found")
    run.advance(100)
    series = run.signal("sensor:found")
    assert series.step.tolist() == list(range(100, 201))
    assert series.values[:, 3].mean() == pytest.approx(-6 * G, rel=0.02)
    monkeypatch.setattr(signal_table, "BUDGET", 300 * 4 * 8)
    run.advance(400)
    series = run.signal("sensor:found")
    assert series.step[-1] == 600 and 150 <= len(series.step) <= 300
    assert np.isfinite(series.values).all()


def test_a_body_that_is_added_has_no_values_before_that():
    sandbox = Sandbox(Run(toy(resting)))
    sandbox.run.advance(20)
    box = sandbox.add("box", (1.0, 0.0, 0.05), size=0.1)
    sandbox.run.advance(20)
    series = sandbox.run.signal("contact:*:world:normal_force")
    cube, added = (
        series.values[:, series.components.index(f"contact:{label}:world:normal_force")]
        for label in ("cube", box)
    )
    assert np.isnan(added[:21]).all()
    assert added[30:] == pytest.approx(G, rel=0.01)
    assert cube[10:] == pytest.approx(G * sandbox.run.frame().mass[0], rel=0.01)


def test_logs_and_sensors_are_rewound_forked_and_saved(path, tmp_path):
    run = opened(path)
    with pytest.raises(InputError, match="nothing has been logged"):
        run.signal("log:reward")
    for count in range(1, 6):
        run.advance(20)
        run.log("reward", count)
        run.log("action", [count, -count])
    expected = [np.nan] * 20 + [step // 20 for step in range(20, 101)]
    save_run(tmp_path / "run.steelviz", run)
    saved = load_run(tmp_path / "run.steelviz")
    assert_same(saved.signals(NAMES), run.signals(NAMES))
    for each in (saved, run):
        each.seek(5)
        np.testing.assert_array_equal(each.signal("log:reward").values, expected)
        np.testing.assert_array_equal(-each.signal("log:action[1]").values, expected)
    held, unknown = run.fork(50), saved.fork(50)
    held.advance(5)
    unknown.advance(5)  # without the code that logged
    assert held.signal("log:reward").values[-1] == 2
    np.testing.assert_array_equal(unknown.signal("log:reward").values[50:52], [2, np.nan])


@pytest.mark.parametrize("value", ["high", None, [], [[1], [2, 3]], [1, 2]])
def test_a_log_takes_only_numbers_and_keeps_their_count(value):
    run = Run(toy(falling))
    run.log("reward", 1.0)
    with pytest.raises(InputError, match="the log 'reward'"):
        run.log("reward", value)
