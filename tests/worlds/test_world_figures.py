"""The table, the map and the bands of many worlds, and what sets one world apart."""

import numpy as np
import pytest

from script_files import DT, G
from steelviz.analysis.worlds import differences, world_map, world_table
from steelviz.analysis.worlds.bands import Band
from steelviz.analysis.worlds.bins import MOST_BINS, Bins
from steelviz.render.worlds import offset_of, spaced
from steelviz.session.world_view import WorldView
from steelviz.sim.data.signals import HIGH, LOW, MEDIAN
from steelviz.sim.data.world_frames import unpacked
from steelviz.sim.errors import InputError
from steelviz.sim.run import Run
from steelviz.sources.sandbox import Sandbox
from steelviz.workbench.panels.worlds.lines import WorldLines
from toys import falling, resting, toy


def test_a_lost_world_ends_neither_the_others_nor_the_script(training):
    assert (training.step_count, training.stopped) == (40, None)
    lost = [mark for mark in training.timeline.marks if mark.kind == "lost"]
    assert [(mark.step, mark.text) for mark in lost] == [(10, "the state of world 5 is not finite")]


def test_a_lost_world_is_drawn_where_it_was_last_seen(training):
    fork = training.fork(13)
    assert np.isnan(fork.frame().poses[5]).any()
    sent = unpacked(WorldView().narrowed(fork.frame()))
    assert spaced(sent).poses[5, 2] == pytest.approx(0.055, abs=0.006)


def test_the_table_counts_and_ranks_each_world(training):
    table = world_table(training, ["log:reward"])
    only_five = np.arange(12) == 5
    assert table.values("not finite").tolist() == (4 * only_five).tolist()
    assert table.values("resets").tolist() == only_five.tolist()
    assert not table.values("overflow").any()
    assert table.values("log:reward").tolist() == [-world for world in range(12)]
    mass = np.linspace(1.0, 1.2, 12)[7]
    assert table.values("speed")[7] == pytest.approx((50.0 / mass - G) * 40 * DT, rel=1e-3)
    timeline = training.timeline
    assert table.values("penetration").max() == pytest.approx(timeline.penetration.max(), abs=1e-6)

    lines = WorldLines(table)
    assert (lines.world(0), lines.text(0, 1)) == (5, "not finite")
    assert lines.summary == "12 worlds, 1 not finite"
    assert WorldLines(table, "speed").world(0) == 7
    assert WorldLines(table, "log:reward", descending=False).world(0) == 11


def test_the_map_shows_who_is_lost_and_when(training):
    chart = world_map(training)
    lines, columns = np.nonzero(np.isinf(chart.values))
    assert (set(chart.worlds[lines, columns]), chart.step[columns].tolist()) == (
        {5},
        [10, 11, 12, 13],
    )


def test_a_signal_of_one_world_becomes_a_column_of_all(training):
    name = "body:box@3:position[2]"
    heights = world_table(training, [name], at_step=True).values(name)
    assert np.array_equal(heights, training.frame().poses[:, 2])
    with pytest.raises(InputError, match="does not have a value in each world"):
        world_table(training, ["energy"])


def test_a_band_has_the_quantiles_of_the_finite_worlds(training):
    series = Band.of(training, "body:box@3:position[2]", 7).read(training, 1000, 0)
    every = training.signal("body:box@*:position[2]").values
    assert series.worlds == (7, LOW, MEDIAN, HIGH)
    assert np.array_equal(series.values[:, 0], every[:, 7])
    expected = np.nanquantile(every, [0.05, 0.5, 0.95], axis=1).T
    np.testing.assert_allclose(series.values[:, 1:], expected)


def test_bins_keep_each_extreme_and_sum_however_long_the_run():
    values = np.random.default_rng(0).uniform(size=(1000, 3))
    values[::7, 1] = np.nan
    bins, every = Bins(5, 3), slice(None)
    for steps in np.array_split(np.arange(6, 1006), 9):
        bins.add(steps, values[steps - 6])
    assert len(bins.edges) <= MOST_BINS + 1
    for how, reduce in (("max", np.nanmax), ("sum", np.nansum), ("mean", np.nanmean)):
        by_bin = [reduce(part, axis=0) for part in np.split(values, bins.edges[1:-1] - 5)]
        np.testing.assert_allclose(bins.read(how, every, whole=False), by_bin, rtol=1e-5)
        np.testing.assert_allclose(bins.read(how, every, whole=True), reduce(values, 0), rtol=1e-5)


def test_the_heavy_world_is_told_by_its_mass(training):
    first = differences(training, 9).ranked[0]
    assert (first.parameter, first.part, first.value) == ("mass", "box", 3.0)
    assert 1.0 <= first.low < first.high <= 1.2001
    assert first.score > 20.0


def test_the_most_unusual_draw_comes_first():
    sandbox = Sandbox(Run(toy(resting)))
    sandbox.copy(16)
    sandbox.randomize("body:cube:mass", 1.0, 2.0)
    sandbox.randomize("body:cube:friction", 0.5, 0.6)
    sandbox.run.set("body:cube@4:friction", 0.01)
    found = differences(sandbox.run, 4)
    assert [each.parameter for each in found.ranked] == ["friction", "mass"]


def test_worlds_at_one_place_are_drawn_apart_and_nothing_else_moves(training):
    frame = training.frame()
    drawn = spaced(frame)
    assert np.ptp(frame.poses[:, :2]) < 1e-3
    gaps = np.abs(drawn.poses[:, None, :2] - drawn.poses[None, :, :2]).max(axis=2)
    assert gaps[~np.eye(12, dtype=bool)].min() > 0.1
    rows = drawn.report.rows
    assert np.abs(rows.point - drawn.poses[rows.world, :3]).max() < 0.1
    np.testing.assert_allclose(
        drawn.poses[9, :3] - offset_of(frame, 9), frame.poses[9, :3], atol=1e-6
    )


def test_only_some_worlds_of_thousands_are_sent():
    sandbox = Sandbox(Run(toy(falling, metrics=[])))
    sandbox.copy(4096)
    view = WorldView()
    assert len(view.narrowed(sandbox.run.frame()).poses) == 2048
    view.chosen = 4000
    sent = view.narrowed(sandbox.run.frame())
    assert len(sent.poses) == 1
    assert np.flatnonzero(np.isfinite(unpacked(sent).poses[:, 0])).tolist() == [4000]
