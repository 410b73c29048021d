"""Gives the tab bars that Qt makes for docks the buttons and the gestures of a title bar."""

from collections.abc import Callable, Iterator

from PySide6.QtCore import QEvent, QObject, QPoint, Qt
from PySide6.QtGui import QMouseEvent
from PySide6.QtWidgets import QMainWindow, QTabBar

from steelviz.ui.shell.dock import Dock, DockButtons, send_mouse

_SLACK = 16  # px that a tab can stray from its bar while it is being reordered


class TabButtons(DockButtons):
    """They stand at the bar's right end while its tabs leave room, and act on the front panel."""

    def __init__(
        self, bar: QTabBar, titled: Callable[[str], Dock], use: Callable[[Dock], None]
    ) -> None:
        super().__init__(lambda: titled(bar.tabText(bar.currentIndex())))
        self._bar, self._titled, self._use = bar, titled, use
        self._is_on_tab = False  # the last press was on a tab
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
        elif isinstance(event, QMouseEvent) and event.type() is QEvent.Type.MouseMove:
            near = self._bar.rect().adjusted(-_SLACK, -_SLACK, _SLACK, _SLACK)
            is_held = self._is_on_tab and event.buttons() & Qt.MouseButton.LeftButton
            if is_held and not near.contains(event.position().toPoint()):
                self._drag_out(event)
                return True
        return False

    def _drag_out(self, event: QMouseEvent) -> None:
        """Qt's own way, `GroupedDragging`, makes floating groups that crash `restoreState`."""
        bar, self._is_on_tab = self._bar, False
        dock = self._titled(bar.tabText(bar.currentIndex()))
        send_mouse(bar, QEvent.Type.MouseButtonRelease, event.globalPosition())
        dock.start_drag(event.globalPosition())

    def _click(self, index: int) -> None:
        self._is_on_tab = index >= 0
        if self._is_on_tab:
            self._use(self._titled(self._bar.tabText(index)))

    def _fill(self, index: int) -> None:
        if 0 <= index < self._bar.count():
            self._titled(self._bar.tabText(index)).fill_wanted.emit()

    def _open_menu(self, at: QPoint) -> None:
        if (index := self._bar.tabAt(at)) >= 0:
            self._titled(self._bar.tabText(index)).make_menu().popup(self._bar.mapToGlobal(at))


def tab_bars(window: QMainWindow) -> Iterator[QTabBar]:
    """Yield the bars in sight that hold docks."""
    for bar in window.findChildren(QTabBar):
        if bar.inherits("QMainWindowTabBar") and bar.isVisible() and bar.count() > 1:
            yield bar
