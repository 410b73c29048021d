import csv
import json

import numpy as np
import pytest
from mcap.reader import make_reader

from steelviz.protocol.sources import Request
from steelviz.sim.data.signal_patch import patch_between
from steelviz.sim.data.signals import SignalSeries
from steelviz.workbench.files.plot_layout import Plot, PlotMode
from steelviz.workbench.files.preferences import Preferences
from steelviz.workbench.panels.plots.chart import Chart, Curve
from steelviz.workbench.panels.plots.figures import spectrum, value_range
from steelviz.workbench.panels.plots.panel import PlotsModel
from steelviz.workbench.panels.plots.time_axis import TimeAxis
from steelviz.workbench.panels.plots.tree import SignalTreeModel
from workbench.served import on_worker
from workbench.servo_file import HOLDING_TORQUE, write_servo

G = 9.81
HEIGHT, SPEED = "body:cube:position[2]", "body:cube:velocity[2]"


def figures(bench, plots):
    bench.settle()
    while plots.read() or plots.feed.is_waiting:
        bench.until(lambda: not plots.feed.is_waiting)
    return plots.figures()[1]


@pytest.fixture
def plots(bench):
    return PlotsModel(bench, Preferences())


def open_servo(bench, folder, steps):
    bench.open(Request(str(write_servo(folder)), device="cpu"))
    bench.settle()
    bench.step()
    bench.reset()
    bench.step(steps)
    bench.settle()


def test_a_late_signal_is_filled_in_portions_and_then_only_new_samples_come(bench, plots):
    bench.open_paused("resting")
    bench.step(150)
    bench.settle()
    name, sent = "contact:cube:world:normal_force", []
    plots.add([name])
    while plots.read():
        reply = plots.feed._reply
        bench.until(lambda: not plots.feed.is_waiting)
        sent.append(len(reply.answer.signals[bench.key][name].rows))
    assert len(sent) > 1 and sum(sent[1:]) < 150
    [curve] = figures(bench, plots)[Plot((name,))].chart.curves
    assert np.isfinite(curve.y[1:]).all()
    assert curve.y[-1] == pytest.approx(bench.variant.frame.mass[0] * G, rel=1e-3)

    bench.step(3)
    bench.settle()
    plots.read()
    reply = plots.feed._reply
    bench.settle()
    assert reply.answer.signals[bench.key][name].rows.tolist() == [151, 152, 153]

    plots.close(Plot((name,)))
    figures(bench, plots)
    assert not on_worker(bench, lambda player: list(player.session.runs[0]._signals._tables))


def test_a_new_branch_replaces_the_curve_from_where_it_leaves(bench, plots):
    bench.open_paused("falling")
    plots.add([SPEED])
    bench.step(48)
    figures(bench, plots)
    bench.seek(24)
    bench.editor.set_option("body:cube:gravity", False)
    bench.step(12)
    curve = figures(bench, plots)[Plot((SPEED,))].chart.curves[bench.focus]
    assert curve.x[-1] == pytest.approx(36 / 240)
    assert curve.y == pytest.approx(-G * np.minimum(curve.x, 0.1), abs=1e-4)


@pytest.mark.parametrize(
    ("first", "count", "width"), [(0, 9, 1), (0, 3, 1), (2, 9, 1), (20, 4, 1), (0, 9, 2), (0, 0, 1)]
)
def test_a_patch_gives_the_new_series(first, count, width):
    def series(step, width, changed):
        values = np.where(step == changed, np.nan, step)[:, None] * np.ones(width)
        names = ("a", "b")[:width]
        return SignalSeries("s", names, names, (0,) * width, step, step / 10, values)

    old, new = series(np.arange(6), 1, 2), series(first + np.arange(count), width, 4)
    patched = patch_between(old, new).apply(old)
    for field in ("step", "time", "values"):
        np.testing.assert_array_equal(getattr(patched, field), getattr(new, field))


def test_a_selected_joint_shows_its_target_position_and_force_with_limits(bench, plots, tmp_path):
    open_servo(bench, tmp_path, 400)
    bench.select_body(bench.variant.frame.geometry.bodies.label.index("arm"))
    angle, force, *_ = figures(bench, plots).values()
    assert angle.chart.title == "elbow:position, target"
    assert [reading.label for reading in angle.readings] == ["position", "target"]
    assert angle.chart.limits == pytest.approx([-1.0, 0.5])
    assert force.chart.limits == [-8.0, 8.0]
    assert float(force.readings[0].value.replace("−", "-")) == pytest.approx(
        HOLDING_TORQUE, rel=0.01
    )
    plots.pin(plots.plots[1])
    bench.select_body(None)
    assert plots.plots[0] == Plot(("joint:elbow:force",))


def test_one_signal_against_another_and_a_split(bench, plots):
    bench.open_paused("falling")
    bench.step(120)
    plots.add([SPEED, HEIGHT])
    plots.set_mode(plots.plots[-1], PlotMode.AGAINST)
    figure = figures(bench, plots)[plots.plots[-1]]
    assert (figure.x_unit, len(figure.chart.curves)) == ("m/s", 3)
    fine = figure.chart.curves[2]
    assert fine.y[0] - fine.y == pytest.approx(fine.x**2 / (2 * G), abs=3e-3)  # Euler's v·dt/2
    plots.split(plots.plots[-1])
    assert plots.plots[-2:] == (Plot((SPEED,)), Plot((HEIGHT,)))


def test_a_fork_catches_up_to_a_time_and_its_parents_past_is_not_worked_out_again(bench, plots):
    bench.open_paused("resting")
    bench.step(60)
    bench.fork(step=30)
    bench.settle()
    bench.seek_time(49.5 / 240)
    plots.add([name := "body:cube:contact_force[2]"])
    parent, fork = figures(bench, plots)[Plot((name,))].chart.curves
    assert (fork.x[[0, -1]] * 240).tolist() == pytest.approx([30, 50])
    assert fork.y.tolist() == parent.y[30:51].tolist()
    assert np.isnan(plots.feed.find(bench.key, name).values[:30]).all()


def test_a_spectrum_has_a_sines_amplitude_at_its_frequency():
    time = np.arange(1000) / 500
    values = 9.0 + 0.3 * np.sin(2 * np.pi * 12.0 * time)
    values[400] = np.nan
    hertz, amplitudes = spectrum(Curve("", "", time, values))
    assert (hertz[amplitudes.argmax()], amplitudes.max()) == pytest.approx((12.0, 0.3), rel=2e-3)


def test_only_a_limit_near_the_curve_is_kept_in_sight():
    curve = Curve("", "", np.arange(2.0), np.array([0.0, 20.0]))
    low, high = value_range(Chart("", "", [curve], limits=[-500.0, 50.0]))
    assert -10.0 < low < 0.0 and 50.0 < high < 60.0


def test_a_zoomed_axis_stays_until_the_time_leaves_it():
    axis = TimeAxis()
    assert axis.span(20.0, 20.0) == (15.0, 20.0)
    axis.zoom(2.0, 3.0)
    assert axis.span(20.0, 20.0) == axis.span(2.5, 20.0) == (2.0, 3.0)
    assert axis.span(8.0, 20.0) == (7.5, 8.5)
    axis.follow(5.0)
    axis.hold(axis.span(2.0, 2.0))
    assert axis.span(1.0, 2.0) == (0.0, 2.0)


def test_each_source_keeps_its_layout_and_a_lost_signal_says_why(new_bench, tmp_path):
    path, lost = tmp_path / "window.json", Plot(("log:nothing",))
    bench, preferences = new_bench(), Preferences(path)
    plots = PlotsModel(bench, preferences)
    bench.open_paused("falling")
    first = plots.layout
    for name in (SPEED, *lost.signals, "joint:knee:force"):
        plots.add([name])
    plots.set_mode(Plot((SPEED,)), PlotMode.SPECTRUM)
    kept = plots.layout
    preferences.finish()

    plots = PlotsModel(bench, Preferences(path))
    bench.open_paused("resting")
    assert len(plots.layout) == len(first)
    bench.open_paused("falling")
    assert plots.layout == kept
    *_, found, log, knee = (figure.chart for figure in figures(bench, plots).values())
    assert found.curves and "nothing" in log.hint and "no joint 'knee'" in knee.hint
    assert not bench.notices
    plots.reset()
    assert plots.layout == first


def test_the_search_finds_a_torque_and_plots_a_pattern(bench, plots, tmp_path):
    open_servo(bench, tmp_path, 2)
    tree = SignalTreeModel(bench, plots)
    tree.read()
    bench.settle()
    for tree.search in ("elbow torque", "joint:*:velocity"):
        tree.plot_the_search()
    assert plots.names[-2:] == ["joint:elbow:force", "joint:*:velocity"]


def test_the_plotted_signals_are_exported_with_their_whole_past(bench, plots, tmp_path):
    open_servo(bench, tmp_path, 400)
    plots.add(["joint:elbow:force", "Step time"])
    for name in ("a.csv", "a.mcap"):
        bench.writer.export_signals(tmp_path / name, plots.signals)
        bench.until(lambda: not bench.writer.under_way)
    lines = list(csv.DictReader((tmp_path / "a.csv").read_text().splitlines()))
    forces = [float(line["joint:elbow:force"]) for line in lines[1:]]
    assert len(forces) == 400 and forces[-1] == pytest.approx(HOLDING_TORQUE, rel=0.01)
    with (tmp_path / "a.mcap").open("rb") as stream:
        messages = make_reader(stream).iter_messages(["/joint:elbow:force"])
        assert [json.loads(m.data)["value"] for _, _, m in messages] == pytest.approx(forces)
