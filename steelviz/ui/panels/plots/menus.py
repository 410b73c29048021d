"""The menus that a right click opens: on a plot, and on a part in the viewport."""

from collections.abc import Callable, Sequence
from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QMenu, QWidget

from steelviz.sim.data.signals import SignalNode
from steelviz.ui.widgets.basic import button_text
from steelviz.workbench.files.plot_layout import Plot, PlotMode
from steelviz.workbench.panels.plots.panel import PlotsModel

_MODES = {
    PlotMode.TIME: "Against time",
    PlotMode.AGAINST: "Against the first signal",
    PlotMode.SPECTRUM: "Spectrum",
}


def new_menu(owner: QWidget) -> QMenu:
    """Return a menu that is deleted when it closes."""
    menu = QMenu(owner)
    menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    return menu


def add_entry(menu: QMenu, text: str, act: Callable[[], object], enabled: bool = True) -> QAction:
    action = menu.addAction(button_text(text))
    action.setEnabled(enabled)
    action.triggered.connect(lambda _checked=False: act())
    return action


def plot_menu(owner: QWidget, model: PlotsModel, plot: Plot) -> QMenu:
    menu, is_joined = new_menu(owner), len(plot.signals) > 1
    for mode, text in _MODES.items():
        action = add_entry(menu, text, partial(model.set_mode, plot, mode))
        action.setCheckable(True)
        action.setChecked(mode is plot.mode)
    menu.addSeparator()
    if is_joined and plot.mode is PlotMode.AGAINST:
        add_entry(menu, "Swap the axes", partial(model.swap_axes, plot))
    add_entry(menu, "Split", partial(model.split, plot), len(model.parts(plot)) > 1)
    for name in plot.signals if is_joined else ():
        add_entry(menu, f"Remove {name}", partial(model.remove, plot, name))
    menu.addSeparator()
    if plot not in model.layout:
        add_entry(menu, "Keep when the selection changes", partial(model.pin, plot))
    add_entry(menu, "Close", partial(model.close, plot))
    add_entry(menu, "Reset all plots", model.reset)
    return menu


def parts_menu(owner: QWidget, model: PlotsModel, parts: Sequence[SignalNode]) -> QMenu:
    """Return a menu with a submenu of signals for each joint, body or contact."""
    menu = new_menu(owner)
    menu.addAction("Plot a signal of").setEnabled(False)
    for part in parts:
        signals = menu.addMenu(button_text(part.label))
        for node in part.children:
            text = f"{node.label} ({node.unit})" if node.unit else node.label
            add_entry(signals, text, partial(model.add, [node.name]))
    return menu
