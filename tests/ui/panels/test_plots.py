import numpy as np
import pytest
from PySide6.QtCore import QPoint
from PySide6.QtWidgets import QApplication

from script_files import write_script
from steelviz.protocol.sources import Request
from steelviz.ui.widgets.chart_view import ValueAxis
from steelviz.workbench.files.plot_layout import Plot, PlotMode
from ui.files.test_replays import name_file
from ui.user import RIGHT
from workbench.servo_file import HOLDING_TORQUE, write_servo

FORCE = "joint:elbow:force"


@pytest.fixture
def servo(user, tmp_path):
    user.bench.open(Request(str(write_servo(tmp_path)), device="cpu"))
    user.settle()
    user.bench.step()
    user.bench.reset()
    user.bench.step(300)
    user.show_tab("Plots")
    return user


def filled(user):
    plots = user.window.plots
    user.settle()
    user.until(lambda: not (plots.model.feed.steps_left or plots.model.feed.is_waiting))
    user.settle()
    return {view.shown: view for view in plots.views if view.isVisible()}


def pick(user, *texts):
    user.until(QApplication.activePopupWidget)
    menu = QApplication.activePopupWidget()
    for text in texts:
        user.until(menu.isVisible)
        action = next(action for action in menu.actions() if action.text().startswith(text))
        submenu = action.menu()
        user.click(menu, menu.actionGeometry(action).center())
        menu = submenu
    user.activate(QApplication.activeModalWidget())


def found(user, words, name):
    """Search, and return where the signal is in the tree."""
    tree = user.window.signals.tree
    user.click(user.window.plots.browse)
    user.type(words)
    user.settle()
    item = next(item for item in tree.signal_items() if item.node.name == name)
    return tree.visualItemRect(item).center()


def test_the_force_is_read_at_a_past_step_beside_its_limit_and_in_a_fork(servo):
    user = servo
    user.click(user.window.viewport, user.pixel_of(np.array([0.4, 0.0, 1.0])), double=True)
    angle, force, *_ = filled(user).values()
    user.click(force.plot.viewport(), QPoint(force.plot.width() * 4 // 5, 20))
    filled(user)
    assert 150 < user.frame.step < 300
    assert angle.cursor_line.value() == force.cursor_line.value() == user.frame.time
    value, limit = force.readout.readings
    assert float(value.value.replace("−", "-")) == pytest.approx(HOLDING_TORQUE, rel=0.01)
    assert limit.value == "±8" and [line.value() for line in force.limit_lines] == [-8.0, 8.0]

    user.press("B")
    user.settle()
    user.bench.editor.set_option("body:arm:mass", 3.0)
    user.bench.step(200)
    parent, fork = (line.getOriginalDataset()[1] for line in filled(user)[force.shown].lines)
    assert (parent[-1], fork[-1]) == pytest.approx(np.array([1, 1.5]) * HOLDING_TORQUE, rel=0.01)


def test_a_signal_is_dragged_beside_a_plot_and_onto_it_and_all_zoom_together(servo):
    user, plots = servo, servo.window.plots
    over = user.window.signals.tree.viewport()
    for words, name, x in (("torque", FORCE, 0.9), ("elbow vel", "joint:elbow:velocity", 0.4)):
        start = found(user, words, name)
        view = filled(user).get(Plot((FORCE,)), plots.views[0])
        end = over.mapFromGlobal(view.mapToGlobal(QPoint(round(x * view.width()), 40)))
        user.drag([start, (start + end) / 2, end], over=over)
    first, joined, *_ = filled(user).values()
    assert joined.shown == Plot((FORCE, "joint:elbow:velocity"))

    whole = np.ptp(first.plot.viewRange()[0])
    user.scroll(joined.plot, 3)
    user.settle()
    assert first.plot.viewRange()[0] == pytest.approx(joined.plot.viewRange()[0])
    assert np.ptp(first.plot.viewRange()[0]) < 0.8 * whole
    user.click(plots.fit)
    user.settle()
    assert np.ptp(first.plot.viewRange()[0]) == pytest.approx(whole)

    for text, mode in (("Spectrum", PlotMode.SPECTRUM), ("Against the", PlotMode.AGAINST)):
        user.click(joined.more)
        pick(user, text)
        filled(user)
        assert joined.shown.mode is mode and all(len(line.xData) for line in joined.lines)


def test_a_right_click_offers_signals_and_a_right_drag_pans(servo):
    user, viewer = servo, servo.window.viewer
    pixel, target = user.pixel_of(np.array([0.4, 0.0, 1.0])), viewer.camera.target
    user.drag([pixel], RIGHT)
    pick(user, "Joint elbow", "force")
    assert Plot((FORCE,)) in filled(user)
    user.drag([pixel, pixel + 20], RIGHT)
    user.settle()
    assert not QApplication.activePopupWidget() and viewer.camera.target != target


def test_a_breakpoint_and_a_sweep_take_a_signal(servo):
    user, window = servo, servo.window
    window.signals.tree.menu_wanted.emit(FORCE, QPoint(200, 200))
    pick(user, "Break on it")
    user.type("1\r")
    user.until(lambda: f"{FORCE} > 1" in window.breakpoints.lines)

    window.signals.tree.menu_wanted.emit(FORCE, QPoint(200, 200))
    pick(user, "Use as a sweep")
    user.settle()
    window.sweep.values.setText("body:arm:mass=5")
    user.click(window.sweep.start)
    user.until(lambda: window.sweep.sweeper.result or window.sweep.sweeper.failure)
    assert window.sweep.sweeper.result.trials[-1].error == pytest.approx(8.0, rel=1e-3)  # its limit


def test_the_file_menu_exports_what_is_plotted(servo, tmp_path):
    user = servo
    user.bench.select_body(0)
    user.settle()
    bar = user.window.menuBar()
    user.click(bar, bar.actionGeometry(bar.actions()[0]).center())
    pick(user, "Export", "Plotted signals as CSV")
    name_file(user, path := tmp_path / "plotted.csv")
    user.until(path.exists)
    assert FORCE in path.read_text().splitlines()[0].split(",")


def test_with_many_worlds_the_signals_are_those_of_the_selected_one(servo):
    user, window = servo, servo.window
    window.sandbox.sandboxing.copy(3)
    user.settle()
    user.bench.step(300)
    user.bench.select_body(2)
    _, force, *_ = filled(user).values()
    assert force.shown == Plot(("joint:elbow@2:force",))
    assert force.lines[0].getOriginalDataset()[1][-1] == pytest.approx(HOLDING_TORQUE, rel=0.01)
    found(user, "torque", "joint:elbow@2:force")


def test_a_scripts_past_is_plotted_while_it_plays_on(user, tmp_path):
    script = write_script(tmp_path, "sim = Sim(box(100.0))\nwhile True:\n    sim.step()\n")
    user.bench.open(Request(str(script), device="cpu"))
    user.play_for(0.2)
    for field in ("contact_force", "velocity"):
        user.window.plots.model.add([f"body:box:{field}[2]"])
    user.play_for(0.2)
    user.press("Space")
    *_, force, speed = (view.lines[0].getOriginalDataset() for view in filled(user).values())
    assert speed[1] == pytest.approx(-9.81 * speed[0], abs=1e-3)
    assert not force[1][1:].any() and not user.bench.notices


@pytest.mark.parametrize("span", [(9.80995, 9.81005), (-123456.7, -123455.4), (-1e-12, 3e-12)])
@pytest.mark.usefixtures("themed_app")
def test_a_nearly_flat_curve_has_labels_that_differ(span):
    axis = ValueAxis("left")
    [(spacing, values)] = axis.tickValues(*span, 40.0)
    read = [float(text.replace("−", "-")) for text in axis.tickStrings(values, 1.0, spacing)]
    assert len(read) >= 2 and read == pytest.approx(values, abs=spacing / 100, rel=0)
