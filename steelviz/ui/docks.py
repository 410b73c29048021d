"""Where the panels go."""

from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QDockWidget, QFrame, QMainWindow, QTabWidget, QWidget

from steelviz.ui.controls import Button, Text, padded, row
from steelviz.ui.panel import Panel
from steelviz.ui.theme import icon

_Area = Qt.DockWidgetArea


class Dock(QDockWidget):
    def __init__(self, window: QMainWindow, title: str, panel: Panel) -> None:
        super().__init__(title, window)
        self.setObjectName(title)
        self.setWidget(panel)
        self.visibilityChanged.connect(panel.set_on_screen)
        features = QDockWidget.DockWidgetFeature
        self.setFeatures(features.DockWidgetMovable | features.DockWidgetClosable)
        close = Button(tooltip="Close this panel; the Panels menu brings it back")
        close.setIcon(icon("close", "faint"))
        close.clicked.connect(self.close)
        bar = QFrame()
        bar.setObjectName("dock_title")
        heading = Text(title)
        panel.windowTitleChanged.connect(heading.setText)
        bar.setLayout(padded(row(heading, None, close), 10, 2))
        self.setTitleBarWidget(bar)


class Docks:
    """Two columns beside the viewport, and tabs under it."""

    def __init__(
        self,
        window: QMainWindow,
        top_left: dict[str, Panel],
        left: dict[str, Panel],
        right: dict[str, Panel],
        bottom: dict[str, Panel],
    ) -> None:
        self._window = window
        self._top_left, left_docks, self._right, self._bottom = (
            [Dock(window, title, panel) for title, panel in side.items()]
            for side in (top_left, left, right, bottom)
        )
        self._left = [self._top_left[0], *left_docks]
        self.all = [*self._top_left, *left_docks, *self._right, *self._bottom]
        sides = len(self.all) - len(self._bottom)
        self.keys = [""] * sides + [f"Ctrl+{n + 1}" for n in range(len(self._bottom))]
        for side in (top_left, left, right, bottom):
            for panel in side.values():
                panel.reveal_wanted.connect(partial(self.reveal, panel))
        window.setCorner(Qt.Corner.BottomLeftCorner, _Area.LeftDockWidgetArea)
        window.setCorner(Qt.Corner.BottomRightCorner, _Area.RightDockWidgetArea)
        window.setTabPosition(_Area.AllDockWidgetAreas, QTabWidget.TabPosition.North)
        window.setDockOptions(QMainWindow.DockOption.AllowTabbedDocks)
        for dock in (*self._top_left, *left_docks, *self._right):
            dock.setAllowedAreas(_Area.LeftDockWidgetArea | _Area.RightDockWidgetArea)
        for dock in (*self._top_left, *self._bottom):
            dock.titleBarWidget().deleteLater()
            dock.setTitleBarWidget(QWidget())  # height is short here, and a tab is title enough

    def arrange(self) -> None:
        """Put every panel in its first place, at a size that suits the window's."""
        window = self._window
        for area, docks in (
            (_Area.LeftDockWidgetArea, self._left),
            (_Area.RightDockWidgetArea, self._right),
            (_Area.BottomDockWidgetArea, self._bottom),
        ):
            for dock in docks:
                window.removeDockWidget(dock)
                window.addDockWidget(area, dock)
                dock.show()
        for first, *others in (self._top_left, self._bottom):
            for dock in others:
                window.tabifyDockWidget(first, dock)
                dock.show()
            first.raise_()
        width, height = window.width(), window.height()
        across, down = Qt.Orientation.Horizontal, Qt.Orientation.Vertical
        sides = [min(round(0.2 * width), 340), min(round(0.235 * width), 400)]
        window.resizeDocks([self._left[0], self._right[0]], sides, across)
        window.resizeDocks(self._left, [round(0.42 * height), round(0.58 * height)], down)
        window.resizeDocks(self._right, [round(0.68 * height), round(0.32 * height)], down)
        window.resizeDocks(self._bottom[:1], [round(0.3 * height)], down)

    def reveal(self, panel: QWidget | None) -> None:
        dock = next(dock for dock in self.all if dock.widget() is panel)
        dock.show()
        dock.raise_()
