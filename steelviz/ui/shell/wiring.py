"""Feeds the workbench from Qt's event loop: the simulation's messages, and the mouse's buttons."""

from contextlib import suppress

from PySide6.QtCore import QEvent, QObject, Qt, QTimer, Signal
from PySide6.QtWidgets import QApplication

from steelviz.workbench.workbench import Workbench

_BUTTON_EVENTS = (
    QEvent.Type.MouseButtonPress,
    QEvent.Type.MouseButtonDblClick,
    QEvent.Type.MouseButtonRelease,
)
_RECHECK = 100  # ms; a menu that a press has opened keeps the release to itself


class Wiring(QObject):
    """Install it as a filter on the native window, which gets the mouse before any widget."""

    _arrived = Signal()

    def __init__(self, owner: QObject, bench: Workbench) -> None:
        super().__init__(owner)
        self._bench = bench
        self._buttons = QTimer(self, singleShot=True)
        self._buttons.timeout.connect(self._read_buttons)
        self._arrived.connect(self._receive, Qt.ConnectionType.QueuedConnection)
        bench.link.wake = self._wake
        self._wake()

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() in _BUTTON_EVENTS:
            if event.type() is not QEvent.Type.MouseButtonRelease:
                self._bench.button_is_down = True
            self._buttons.start(0)  # after the widget has had the event
        return False

    def _wake(self) -> None:
        """The link's reader calls this, on its own thread."""
        with suppress(RuntimeError):  # the window has been deleted
            self._arrived.emit()

    def _receive(self) -> None:
        self._bench.receive()

    def _read_buttons(self) -> None:
        self._bench.button_is_down = QApplication.mouseButtons() != Qt.MouseButton.NoButton
        if self._bench.button_is_down:
            self._buttons.start(_RECHECK)
