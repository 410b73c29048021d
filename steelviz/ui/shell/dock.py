"""One panel's dock, and the buttons that fill the window with it, float it and fold it away."""

from collections.abc import Callable

from PySide6.QtCore import QEvent, QMargins, QPointF, QSize, Qt, Signal
from PySide6.QtGui import QColor, QContextMenuEvent, QMouseEvent, QPainter, QPaintEvent
from PySide6.QtWidgets import (
    QApplication,
    QDockWidget,
    QFrame,
    QMainWindow,
    QMenu,
    QScrollArea,
    QWidget,
)

from steelviz.ui.widgets.actions import make_action
from steelviz.ui.widgets.basic import Button, Text, column, padded, row
from steelviz.ui.widgets.panel import Panel
from steelviz.ui.widgets.theme import COLORS, icon

_FIRST_SIZE = QSize(420, 250)  # of a place that opens with no size of its own
_FLOATING_SIZE = QSize(760, 460)
_GRIP = QPointF(40, 10)  # where the mouse holds the title of a tab that it has dragged out
_LEAST_DOCKED, _LEAST_FLOATING = QSize(160, 80), QSize(380, 280)


class _Frame(QScrollArea):
    """Scrolls a panel that is too large, so that no panel makes the window outgrow the screen."""

    def __init__(self, panel: Panel) -> None:
        super().__init__()
        self.setWidgetResizable(True)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setMinimumSize(_LEAST_DOCKED)
        self.setWidget(panel)

    def sizeHint(self) -> QSize:
        return _FIRST_SIZE


class DockButtons(QFrame):
    def __init__(self, find_dock: Callable[[], "Dock"]) -> None:
        super().__init__()
        self.fill = Button(tooltip="Fill the window with this panel, or put it back (F11)")
        self.float = Button(tooltip="Float this panel in a window of its own, or dock it again")
        self.fold = Button(tooltip="Fold this panel away. Its icon on the right brings it back.")
        for button, name in (
            (self.fill, "arrow-expand"),
            (self.float, "dock-window"),
            (self.fold, "close"),
        ):
            button.setIcon(icon(name, "muted"))
            button.setIconSize(QSize(14, 14))
            button.setFixedSize(20, 20)
        self.fill.clicked.connect(lambda _checked: find_dock().fill_wanted.emit())
        self.float.clicked.connect(lambda _checked: find_dock().toggle_floating())
        self.fold.clicked.connect(lambda _checked: find_dock().fold_wanted.emit())
        layout = padded(row(self.fill, self.float, self.fold), 2, 2)
        layout.setSpacing(0)
        self.setLayout(layout)


class _TitleBar(QFrame):
    """It ignores presses and moves of the mouse, so that the dock gets them and can be dragged."""

    def __init__(self, dock: "Dock") -> None:
        super().__init__()
        self._dock = dock
        self.setObjectName("dock_title")
        self.heading, self.buttons = Text(dock.windowTitle()), DockButtons(lambda: dock)
        dock.windowTitleChanged.connect(self.heading.setText)
        layout = row(self.heading, None, self.buttons)
        layout.setContentsMargins(10, 1, 0, 1)
        self.setLayout(layout)

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        self._dock.fill_wanted.emit()

    def contextMenuEvent(self, event: QContextMenuEvent) -> None:
        self._dock.make_menu().popup(event.globalPos())


class Dock(QDockWidget):
    fill_wanted = Signal()
    fold_wanted = Signal()
    help_wanted = Signal()

    def __init__(self, window: QMainWindow, name: str, panel: Panel) -> None:
        super().__init__(panel.windowTitle() or name, window)
        self.panel, self.is_filling = panel, False
        self.setObjectName(name)
        self._frame = _Frame(panel)
        self.setWidget(self._frame)
        self.topLevelChanged.connect(self._suit_floating)
        self.hide()
        panel.set_on_screen(False)
        self.visibilityChanged.connect(panel.set_on_screen)
        panel.windowTitleChanged.connect(self.setWindowTitle)
        self.bar = _TitleBar(self)
        holder = QWidget()  # it has no height while the bar is hidden
        holder.setLayout(column(self.bar))
        self.setTitleBarWidget(holder)

    def set_filling(self, is_filling: bool) -> None:
        self.is_filling = is_filling
        buttons = self.bar.buttons
        buttons.fill.setIcon(icon("arrow-collapse" if is_filling else "arrow-expand", "muted"))
        buttons.float.setVisible(not is_filling)
        features = QDockWidget.DockWidgetFeature
        free = features.DockWidgetMovable | features.DockWidgetFloatable
        self.setFeatures(features.DockWidgetClosable | (free & ~free if is_filling else free))

    def toggle_floating(self) -> None:
        self.setFloating(not self.isFloating())
        if self.isFloating() and (window := self.parentWidget()):
            self.resize(_FLOATING_SIZE)
            self.move(window.geometry().center() - self.rect().center())

    def start_drag(self, to: QPointF) -> None:
        """Act as if the title had been pressed and dragged there. Qt then grabs the mouse."""
        self.bar.show()
        for widget in (self.titleBarWidget(), self):
            if layout := widget.layout():
                layout.activate()
        send_mouse(self, QEvent.Type.MouseButtonPress, self.mapToGlobal(_GRIP))
        for place in (self.mapToGlobal(_GRIP * 2), to):  # the first move only starts the drag
            send_mouse(self, QEvent.Type.MouseMove, place)

    def paintEvent(self, event: QPaintEvent) -> None:
        if self.isFloating():  # with a title bar of its own, it gets no frame from the desktop
            with QPainter(self) as painter:
                painter.fillRect(self.rect(), QColor(COLORS["line"]))

    def _suit_floating(self, is_floating: bool) -> None:
        """A floating panel keeps a useful size, and has a margin at which it is resized."""
        self._frame.setMinimumSize(_LEAST_FLOATING if is_floating else _LEAST_DOCKED)
        self._frame.setViewportMargins(QMargins(3, 0, 3, 3) if is_floating else QMargins())

    def make_menu(self) -> QMenu:
        menu = QMenu(self)
        menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        entries: dict[str, Callable[[], object]] = {
            "Put it back" if self.is_filling else "Fill the window": self.fill_wanted.emit
        }
        if not self.is_filling:
            entries["Dock it" if self.isFloating() else "Float"] = self.toggle_floating
        entries |= {"Fold away": self.fold_wanted.emit, "Help": self.help_wanted.emit}
        menu.addActions([make_action(menu, text, "", slot) for text, slot in entries.items()])
        return menu


def send_mouse(widget: QWidget, kind: QEvent.Type, at: QPointF) -> None:
    """Send one event of a drag with the left button, at a place on the screen."""
    left, none = Qt.MouseButton.LeftButton, Qt.MouseButton.NoButton
    button = none if kind is QEvent.Type.MouseMove else left
    held = none if kind is QEvent.Type.MouseButtonRelease else left
    plain = Qt.KeyboardModifier.NoModifier
    event = QMouseEvent(kind, widget.mapFromGlobal(at), at, button, held, plain)
    QApplication.sendEvent(widget, event)
