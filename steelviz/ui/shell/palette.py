"""The command palette: one search through actions, options, bodies, signals, scenes and help."""

from collections.abc import Iterator
from functools import partial
from typing import TYPE_CHECKING

from PySide6.QtCore import QEvent, QObject, QPoint, QSize, Qt
from PySide6.QtGui import QAction, QKeyEvent, QKeySequence, QTextDocumentFragment
from PySide6.QtWidgets import (
    QApplication,
    QFrame,
    QHeaderView,
    QLineEdit,
    QMenu,
    QTreeWidget,
    QTreeWidgetItem,
)

from steelviz.protocol.state import VariantState, show_value
from steelviz.ui.widgets.basic import Text, column, padded
from steelviz.ui.widgets.refresher import Refresher
from steelviz.ui.widgets.theme import icon, mute
from steelviz.workbench.panels.options import shown_options
from steelviz.workbench.panels.plots.tree import SignalTreeModel
from steelviz.workbench.selection import Selection
from steelviz.workbench.shell.manual import the_manual
from steelviz.workbench.shell.palette import Entry, Kind, parts, search

if TYPE_CHECKING:
    from steelviz.ui.window import Window

_SIZE = QSize(640, 420)
_LOOKS = {  # the icon, and what Enter does
    Kind.PANEL: ("dock-right", "Enter shows this panel."),
    Kind.ACTION: ("chevron-right", "Enter does this."),
    Kind.BODY: ("cube-outline", "Enter selects this body, and looks at it."),
    Kind.JOINT: ("axis-z-rotate-clockwise", "Enter selects this joint, and looks at it."),
    Kind.SHAPE: ("shape-outline", "Enter selects this shape, and looks at it."),
    Kind.OPTION: ("tune-variant", "Enter goes to this option."),
    Kind.SIGNAL: ("chart-line", "Enter plots this signal."),
    Kind.SCENE: ("view-grid-outline", "Enter opens this scene."),
    Kind.MANUAL: ("book-open-outline", "Enter opens the manual here."),
}
_MOVES = (Qt.Key.Key_Up, Qt.Key.Key_Down, Qt.Key.Key_PageUp, Qt.Key.Key_PageDown)


class Palette(QFrame):
    def __init__(self, window: "Window") -> None:
        super().__init__(window, Qt.WindowType.Popup)
        self._window, self._bench = window, window.bench
        self._signals = SignalTreeModel(window.bench, window.plots.model)
        self._entries: list[Entry] = []
        self.found: list[Entry] = []
        self.field = QLineEdit()
        self.field.setPlaceholderText("Find an action, option, body, signal, scene or help")
        self.field.setToolTip("Type any words of it, in any order")
        self.list = QTreeWidget(columnCount=3)
        self.list.setRootIsDecorated(False)
        self.list.setUniformRowHeights(True)
        self.list.setHeaderHidden(True)
        self.list.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.list.setTextElideMode(Qt.TextElideMode.ElideMiddle)
        header = self.list.header()
        header.setStretchLastSection(False)
        header.setSectionResizeMode(0, QHeaderView.ResizeMode.Stretch)
        header.resizeSection(1, 180)
        header.resizeSection(2, 60)
        self.hint = Text(role="note")
        self.setLayout(padded(column(self.field, self.list, self.hint), 8, 8))

        self.field.installEventFilter(self)
        self.field.textChanged.connect(self._search)
        self.field.returnPressed.connect(self._go)
        self.list.itemClicked.connect(self._go)
        self.list.currentItemChanged.connect(self._explain)
        Refresher(self, self._gather, None, self._signals.changed, window.bench.opened)

    def pop_up(self) -> None:
        window = self._window
        self.field.clear()
        self.resize(_SIZE.boundedTo(window.size()))
        self.move(window.mapToGlobal(QPoint((window.width() - self.width()) // 2, 40)))
        self.show()
        self.field.setFocus()
        self._gather()

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        is_press = event.type() is QEvent.Type.KeyPress
        if is_press and isinstance(event, QKeyEvent) and event.key() in _MOVES:
            QApplication.sendEvent(self.list, event)
            return True
        return False

    def _actions(self, action: QAction, path: tuple[str, ...]) -> Iterator[Entry]:
        """An entry of a submenu has that menu's title before its own, which leans on it."""
        text = "&".join(part.replace("&", "") for part in action.text().split("&&"))
        if isinstance(menu := action.menu(), QMenu):
            menu.aboutToShow.emit()  # some are filled only now
            for entry in menu.actions() if action.isEnabled() else ():
                yield from self._actions(entry, (*path, text))
        elif not action.isSeparator() and action.isVisible() and action is not self._window.search:
            panels = self._window.panel_actions
            keys = action.shortcut().toString(QKeySequence.SequenceFormat.NativeText)
            explanation = QTextDocumentFragment.fromHtml(action.toolTip()).toPlainText()
            yield Entry(
                Kind.PANEL if action in panels else Kind.ACTION,
                " ▸ ".join((*path[1:], text)),
                action.trigger,
                keys,
                f"{path[0]} {explanation}",
                action.isEnabled(),
            )

    def _of_the_model(self, variant: VariantState) -> Iterator[Entry]:
        for kind, label, selection in parts(variant, self._bench.world or 0):
            yield Entry(kind, label, partial(self._select, selection))
        for name, option in shown_options(variant).items():
            value = show_value(variant.frame.settings.get(name))
            go = partial(self._window.options.go_to, name)
            yield Entry(Kind.OPTION, name, go, value, f"{option.group} {option.help}")
        self._signals.read()
        for node in (node for group in self._signals.groups() for node in group.signals()):
            plot = partial(self._window.plots.model.add, [node.name])
            yield Entry(Kind.SIGNAL, node.name, plot, node.unit, _also(node.name))

    def _scenes_and_help(self) -> Iterator[Entry]:
        for scene in self._bench.gallery:
            go = partial(self._bench.open_scene, scene.id)
            yield Entry(Kind.SCENE, scene.title, go, scene.group, f"{scene.id} {scene.group}")
        for page in the_manual().pages.values():
            for section in page.sections:
                go = partial(self._window.help.show_place, section.place)
                yield Entry(Kind.MANUAL, section.heading, go, page.title, f"help {page.title}")

    def _gather(self) -> None:
        """It is called again when the simulation has listed the signals."""
        if self.isVisible():
            menus, variant = self._window.menuBar().actions(), self._bench.variant
            self._entries = [
                *(entry for menu in menus for entry in self._actions(menu, ())),
                *(self._of_the_model(variant) if variant else ()),
                *self._scenes_and_help(),
            ]
            self._search()

    def _select(self, selection: Selection) -> None:
        window = self._window
        self._bench.selection = selection
        window.docks.reveal(window.selection)
        window.viewer.frame_selection()

    def _search(self) -> None:
        self.found = search(self.field.text(), self._entries)
        self.list.clear()
        for entry in self.found:
            item = QTreeWidgetItem(self.list, [entry.title, entry.detail, entry.kind.name.lower()])
            item.setIcon(0, icon(_LOOKS[entry.kind][0], "muted"))
            for place in (1, 2) if entry.is_enabled else (0, 1, 2):
                mute(item, place)
            item.setTextAlignment(1, Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)
        if first := self.list.topLevelItem(0):
            self.list.setCurrentItem(first)
        self._explain()

    @property
    def _current(self) -> Entry | None:
        line = self.list.currentIndex().row()
        return self.found[line] if 0 <= line < len(self.found) else None

    def _explain(self) -> None:
        if (entry := self._current) is None:
            self.hint.setText("Nothing matches.")
        else:
            self.hint.setText(_LOOKS[entry.kind][1] if entry.is_enabled else "Not available now.")

    def _go(self) -> None:
        if (entry := self._current) and entry.is_enabled:
            self.close()
            entry.go()


def _also(signal: str) -> str:
    """A hinge's force is looked for as its torque."""
    return "plot torque" if signal.startswith("joint:") and signal.endswith(":force") else "plot"
