"""Where the panels go."""

from PySide6.QtCore import QByteArray, Qt
from PySide6.QtWidgets import QDockWidget, QFrame, QMainWindow, QTabWidget, QWidget

from steelviz.ui.widgets.basic import Button, Text, padded, row
from steelviz.ui.widgets.panel import Panel
from steelviz.ui.widgets.theme import icon

Place = dict[str, Panel]  # by title

_Area = Qt.DockWidgetArea
_LEFT, _RIGHT = _Area.LeftDockWidgetArea, _Area.RightDockWidgetArea
_BOTTOM = _Area.BottomDockWidgetArea
_PLOT_HEIGHT = 268  # px, in which a plot's curves are tall enough to read
_LEAST_ABOVE = 480  # px of the window that the viewport, the timeline and the bars keep
_LAST_KEYS = ("Signals", "Controller")  # these panels are numbered after the others at the sides


class Dock(QDockWidget):
    def __init__(self, window: QMainWindow, title: str, panel: Panel) -> None:
        super().__init__(title, window)
        self.setObjectName(title)
        self.setWidget(panel)
        self.visibilityChanged.connect(panel.set_on_screen)
        panel.reveal_wanted.connect(self.show)
        panel.reveal_wanted.connect(self.raise_)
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
    """Two columns beside the viewport, and a place under it. Panels that share a place are tabs."""

    def __init__(
        self, window: QMainWindow, left: list[Place], right: list[Place], bottom: Place
    ) -> None:
        self._window = window
        self._areas = {
            area: [[Dock(window, *entry) for entry in place.items()] for place in places]
            for area, places in ((_LEFT, left), (_RIGHT, right), (_BOTTOM, [bottom]))
        }
        self.all = [dock for places in self._areas.values() for tabs in places for dock in tabs]
        sides = len(self.all) - len(bottom)
        self.all[:sides] = sorted(self.all[:sides], key=lambda d: d.objectName() in _LAST_KEYS)
        self.keys = _numbered("Alt", sides)
        self.keys += _numbered("Ctrl", len(bottom))
        window.setCorner(Qt.Corner.BottomLeftCorner, _LEFT)
        window.setCorner(Qt.Corner.BottomRightCorner, _RIGHT)
        window.setTabPosition(_Area.AllDockWidgetAreas, QTabWidget.TabPosition.North)
        window.setDockOptions(QMainWindow.DockOption.AllowTabbedDocks)
        for area, places in self._areas.items():
            for tabs in places:
                for dock in tabs:
                    if area != _BOTTOM:
                        dock.setAllowedAreas(_LEFT | _RIGHT)
                    if len(tabs) > 1:  # a tab is title enough
                        dock.titleBarWidget().deleteLater()
                        dock.setTitleBarWidget(QWidget())

    def arrange(self) -> None:
        """Put every panel in its first place, at a size that suits the window's."""
        window = self._window
        for dock in self.all:
            window.removeDockWidget(dock)
        for area, places in self._areas.items():
            for first, *others in places:
                window.addDockWidget(area, first)
                for dock in others:
                    window.tabifyDockWidget(first, dock)
        for dock in self.all:  # only now, or the window would widen to hold them side by side
            dock.show()
        left, right, bottom = ([tabs[0] for tabs in places] for places in self._areas.values())
        for dock in (*left, *right, *bottom):
            dock.raise_()
        width, height = window.width(), window.height()
        across, down = Qt.Orientation.Horizontal, Qt.Orientation.Vertical
        sides = [min(round(0.2 * width), 340), min(round(0.235 * width), 400)]
        window.resizeDocks([left[0], right[0]], sides, across)
        window.resizeDocks(left, [round(0.42 * height), round(0.58 * height)], down)
        window.resizeDocks(right, [round(0.68 * height), round(0.32 * height)], down)
        for_plots = min(_PLOT_HEIGHT, height - _LEAST_ABOVE)
        window.resizeDocks(bottom, [max(round(0.3 * height), for_plots)], down)

    def restore(self, layout: QByteArray) -> None:
        """Restore a stored layout. A panel that it lacks becomes a tab beside its neighbour."""
        window, stored = self._window, bytes(layout.data())
        version = int.from_bytes(stored[4:8], signed=True)  # Qt asks for the one that was stored
        if not window.restoreState(layout, version):
            return
        for first, *others in (tabs for places in self._areas.values() for tabs in places):
            for dock in others:
                is_new = dock.objectName().encode("utf-16-be") not in stored
                if is_new and first not in window.tabifiedDockWidgets(dock):
                    window.removeDockWidget(dock)
                    window.tabifyDockWidget(first, dock)
                    dock.show()
                    first.raise_()

    def reveal(self, panel: QWidget | None) -> None:
        dock = next(dock for dock in self.all if dock.widget() is panel)
        dock.show()
        dock.raise_()


def _numbered(modifier: str, count: int) -> list[str]:
    """Return a key for each of so many panels. Those after the tenth get none."""
    return [f"{modifier}+{(n + 1) % 10}" if n < 10 else "" for n in range(count)]
