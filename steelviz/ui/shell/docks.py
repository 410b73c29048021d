"""Where the panels are: arranges, shows and folds their docks, and fills the window with one."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import partial

from PySide6.QtCore import QByteArray, QEvent, QObject, Qt, QTimer, Signal
from PySide6.QtGui import QMouseEvent
from PySide6.QtWidgets import QApplication, QMainWindow, QTabWidget, QWidget

from steelviz.ui.shell.dock import Dock
from steelviz.ui.shell.tab_bars import TabButtons, tab_bars
from steelviz.ui.widgets.panel import Panel
from steelviz.workbench.shell.layouts import Arrangement
from steelviz.workbench.shell.panel_list import PANELS

_Area, _Option = Qt.DockWidgetArea, QMainWindow.DockOption
_LEFT, _RIGHT = _Area.LeftDockWidgetArea, _Area.RightDockWidgetArea
_ACROSS, _DOWN = Qt.Orientation.Horizontal, Qt.Orientation.Vertical
_UNBOUNDED = (1 << 24) - 1  # Qt's largest size of a widget


class Docks(QObject):
    rearranged = Signal()  # a panel was moved, resized, shown or folded, but not by a layout

    def __init__(self, window: QMainWindow, viewport: QWidget, panels: Mapping[str, Panel]) -> None:
        super().__init__(window)
        self._window, self._viewport = window, viewport
        self._named = {name: Dock(window, name, panels[name]) for name in PANELS}
        self.all = list(self._named.values())
        self._before_filling: QByteArray | None = None
        self._is_arranging = False
        self._titles = QTimer(self, singleShot=True, interval=0)
        self._titles.timeout.connect(self._match_titles_to_tabs)
        window.setCorner(Qt.Corner.BottomLeftCorner, _LEFT)
        window.setCorner(Qt.Corner.BottomRightCorner, _RIGHT)
        window.setTabPosition(_Area.AllDockWidgetAreas, QTabWidget.TabPosition.North)
        window.setDockOptions(_Option.AllowTabbedDocks | _Option.AllowNestedDocks)
        window.setContextMenuPolicy(Qt.ContextMenuPolicy.NoContextMenu)
        window.installEventFilter(self)
        for dock in self.all:
            dock.panel.reveal_wanted.connect(partial(self.reveal, dock.panel))
            dock.fill_wanted.connect(partial(self.toggle_filling, dock))
            dock.fold_wanted.connect(partial(self.fold, dock))
            for moved in (dock.dockLocationChanged, dock.topLevelChanged):
                moved.connect(self._note_change)
            for changed in (dock.visibilityChanged, dock.windowTitleChanged):
                changed.connect(self._check_titles)

    def __getitem__(self, name: str) -> Dock:
        return self._named[name]

    @property
    def in_use(self) -> Dock | None:
        """The dock that has the keyboard, if any does."""
        focus = QApplication.focusWidget()
        return next((dock for dock in self.all if focus and dock.isAncestorOf(focus)), None)

    @property
    def is_filled(self) -> bool:
        return self._before_filling is not None

    # Whole layouts

    def arrange(self, plan: Arrangement) -> None:
        window = self._window
        places = [
            *((_LEFT, tabs) for tabs in plan.left),
            *((_RIGHT, tabs) for tabs in plan.right),
            *([(_Area.BottomDockWidgetArea, plan.bottom)] if plan.bottom else []),
        ]
        self.stop_filling()
        with self._arranging():
            self._remove_all()
            for area, (first, *others) in places:
                window.addDockWidget(area, self[first])
                self[first].setFloating(False)
                for name in others:
                    window.addDockWidget(area, self[name])
                    self[name].setFloating(False)
                    window.tabifyDockWidget(self[first], self[name])
            for name, dock in self._named.items():
                dock.setVisible(name not in plan.folded)
            self._lay_out()
            for _, (first, *_) in places:
                self[first].raise_()
            self.resize(plan)

    def resize(self, plan: Arrangement) -> None:
        """Give the places of an arrangement that is in force their sizes."""
        window = self._window
        for places, width in zip((plan.left, plan.right), plan.widths, strict=True):
            docks = [self[tabs[0]] for tabs in places]
            window.resizeDocks(docks, [width] * len(docks), _ACROSS)
            if len(docks) > 1:
                upper = round(plan.upper_share * window.height())
                window.resizeDocks(docks, [upper, window.height() - upper], _DOWN)

    def state(self) -> QByteArray:
        """Return the layout, as it is when no panel fills the window."""
        return self._window.saveState() if self._before_filling is None else self._before_filling

    def restore(self, state: QByteArray) -> bool:
        """Restore a stored layout. A panel that it lacks is folded among those of its kind."""
        window, stored = self._window, bytes(state.data())
        version = int.from_bytes(stored[4:8], signed=True)  # Qt asks for the one that was stored
        known = [name for name in PANELS if _as_stored(name) in stored]
        self.stop_filling()
        with self._arranging():
            self._remove_all()
            if not (known and window.restoreState(state, version)):
                return False
            for name in (name for name in PANELS if name not in known):
                alike = (other for other in known if PANELS[other].home is PANELS[name].home)
                window.removeDockWidget(self[name])
                window.tabifyDockWidget(self[next(alike, known[0])], self[name])
                self[name].hide()
        return True

    # One panel

    def reveal(self, panel: Panel) -> None:
        dock = next(dock for dock in self.all if dock.panel is panel)
        if not dock.is_filling:
            self.stop_filling()
        if not panel.on_screen:
            dock.show()
            self._lay_out()  # it has no tab to raise before
            self._note_change()
        dock.raise_()

    def use(self, dock: Dock) -> None:
        """Reveal a panel and give it the keyboard, so that F1 and F11 apply to it."""
        self.reveal(dock.panel)
        dock.activateWindow()
        dock.panel.setFocus()

    def fold(self, dock: Dock) -> None:
        self.stop_filling()
        dock.close()
        self._viewport.setFocus()
        self._note_change()

    def toggle_filling(self, dock: Dock | None) -> None:
        """Give a panel, or with None the viewport, all but the bars and the timeline."""
        window = self._window
        if self.is_filled:
            self.stop_filling()
            return
        self._before_filling = window.saveState()
        with self._arranging():
            for other in self.all:
                other.hide()
            if dock:
                self._viewport.hide()
                if centre := window.centralWidget():
                    centre.setMaximumHeight(self._height_without_viewport(centre))
                window.removeDockWidget(dock)
                window.addDockWidget(_Area.TopDockWidgetArea, dock)
                dock.setFloating(False)
                dock.set_filling(True)
                dock.show()
                window.resizeDocks([dock], [window.height()], _DOWN)
                dock.panel.setFocus()

    def stop_filling(self) -> None:
        if (state := self._before_filling) is None:
            return
        self._before_filling = None
        with self._arranging():
            for dock in self.all:
                if dock.is_filling:
                    dock.set_filling(False)
            if centre := self._window.centralWidget():
                centre.setMaximumHeight(_UNBOUNDED)
            self._viewport.show()
            self._remove_all()
            self._window.restoreState(state)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() is QEvent.Type.LayoutRequest:
            self._check_titles()
        elif (
            isinstance(event, QMouseEvent)
            and event.type() is QEvent.Type.MouseButtonPress
            and self._window.childAt(event.position().toPoint()) is None
        ):
            self._note_change()  # only the gaps between docks belong to no child
        return False

    @contextmanager
    def _arranging(self) -> Iterator[None]:
        self._is_arranging = True
        try:
            yield
            self._lay_out()
        finally:
            self._is_arranging = False
        self._match_titles_to_tabs()

    def _remove_all(self) -> None:
        """`restoreState` leaves old tab bars in sight for a while, and dragging one crashes Qt."""
        for dock in self.all:
            self._window.removeDockWidget(dock)
        self._lay_out()

    def _lay_out(self) -> None:
        if layout := self._window.layout():
            layout.activate()

    @staticmethod
    def _height_without_viewport(centre: QWidget) -> int:
        layout = centre.layout()
        assert layout is not None
        layout.activate()
        return layout.sizeHint().height()

    def _note_change(self) -> None:
        self._check_titles()
        if not (self._is_arranging or self.is_filled):
            self.rearranged.emit()

    def _check_titles(self) -> None:
        self._titles.start()

    def _match_titles_to_tabs(self) -> None:
        """A tab is title enough, so only a dock that has none shows its title bar."""
        tabbed: set[str] = set()
        for bar in tab_bars(self._window):
            tabbed.update(map(bar.tabText, range(bar.count())))
            (bar.findChild(TabButtons) or TabButtons(bar, self._titled, self._click_tab)).place()
        for dock in self.all:
            dock.bar.setHidden(dock.windowTitle() in tabbed and not dock.isFloating())

    def _titled(self, title: str) -> Dock:
        return next(dock for dock in self.all if dock.windowTitle() == title)

    def _click_tab(self, dock: Dock) -> None:
        dock.panel.setFocus()
        self._note_change()


def _as_stored(name: str) -> bytes:
    """Qt writes a text as its length in bytes, and then as UTF-16."""
    return (2 * len(name)).to_bytes(4) + name.encode("utf-16-be")
