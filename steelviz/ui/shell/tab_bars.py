"""Gives the tab bars that Qt makes for docks the buttons and the gestures of a title bar."""

from collections.abc import Callable, Iterator

from PySide6.QtCore import QEvent, QObject, QPoint, Qt
from PySide6.QtWidgets import QMainWindow, QTabBar

from steelviz.ui.shell.dock import Dock, DockButtons


class TabButtons(DockButtons):
    """They stand at the bar's right end while its tabs leave room, and act on the front panel."""

    def __init__(
        self, bar: QTabBar, titled: Callable[[str], Dock], use: Callable[[Dock], None]
    ) -> None:
        super().__init__(lambda: titled(bar.tabText(bar.currentIndex())))
        self._bar, self._titled, self._use = bar, titled, use
        self.setParent(bar)
        self.adjustSize()
        bar.setContextMenuPolicy(Qt.ContextMenuPolicy.CustomContextMenu)
        bar.customContextMenuRequested.connect(self._open_menu)
        bar.tabBarClicked.connect(self._click)
        # Queued, since filling the window takes the bar's tabs away in the middle of its event.
        bar.tabBarDoubleClicked.connect(self._fill, Qt.ConnectionType.QueuedConnection)
        bar.installEventFilter(self)

    def place(self) -> None:
        bar = self._bar
        left = bar.width() - self.width()
        self.move(left, (bar.height() - self.height()) // 2)
        self.setVisible(bar.tabRect(bar.count() - 1).right() < left)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() is QEvent.Type.Resize:
            self.place()
        return False

    def _click(self, index: int) -> None:
        if index >= 0:
            self._use(self._titled(self._bar.tabText(index)))

    def _fill(self, index: int) -> None:
        if 0 <= index < self._bar.count():
            self._titled(self._bar.tabText(index)).fill_wanted.emit()

    def _open_menu(self, at: QPoint) -> None:
        if (index := self._bar.tabAt(at)) >= 0:
            self._titled(self._bar.tabText(index)).make_menu().popup(self._bar.mapToGlobal(at))


def tab_bars(window: QMainWindow) -> Iterator[QTabBar]:
    """Yield the bars in sight that hold docks, those of floating groups included."""
    for bar in window.findChildren(QTabBar):
        if bar.inherits("QMainWindowTabBar") and bar.isVisible() and bar.count() > 1:
            yield bar
