"""The Signals panel: a tree of all that can be plotted, with a search."""

from collections.abc import Iterator, Sequence
from functools import cache, partial

from PySide6.QtCore import QPoint, QSize, Qt, Signal
from PySide6.QtGui import QContextMenuEvent, QIcon, QKeyEvent, QMouseEvent, QPixmap
from PySide6.QtWidgets import QApplication, QHeaderView, QTreeWidget, QTreeWidgetItem

from steelviz.protocol.state import VariantState
from steelviz.sim.data.signals import SignalNode
from steelviz.ui.panels.plots.menus import add_entry, new_menu
from steelviz.ui.panels.plots.panel import PlotsPanel
from steelviz.ui.widgets.basic import SearchField, Text, column, padded, tip
from steelviz.ui.widgets.panel import Panel
from steelviz.ui.widgets.theme import icon, mute
from steelviz.workbench.panels.plots.tree import MOST_FOUND, SignalTreeModel
from steelviz.workbench.workbench import Workbench

_HELP = "Drag it onto a plot, or double-click it for a plot of its own."


class SignalItem(QTreeWidgetItem):
    """Its children are made when it is first opened, since a large model has thousands."""

    def __init__(self, node: SignalNode, above: tuple[str, ...]) -> None:
        super().__init__([node.label, node.unit])
        self.node, self.path = node, (*above, node.label)
        self.setToolTip(0, tip(node.name, _HELP) if node.name else tip(node.label))
        self.setTextAlignment(1, Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)
        mute(self, 1)
        if node.children:
            self.setChildIndicatorPolicy(QTreeWidgetItem.ChildIndicatorPolicy.ShowIndicator)


class SignalTree(QTreeWidget):
    chosen = Signal(str)
    dragged = Signal(QPoint)  # a signal is being carried, at this place on the screen
    dropped = Signal(str, QPoint)
    menu_wanted = Signal(str, QPoint)

    def __init__(self) -> None:
        super().__init__()
        self._open: set[tuple[str, ...]] = {("Run",)}  # the paths that the user has opened
        self._is_search = False
        self._plotted: frozenset[str] = frozenset()
        self._pressed: tuple[str, QPoint] | None = None  # on which signal, and where
        self._is_dragging = False
        self.setColumnCount(2)
        self.setHeaderHidden(True)
        self.setIndentation(12)
        self.setIconSize(QSize(14, 14))
        self.setUniformRowHeights(True)
        self.setExpandsOnDoubleClick(False)
        self.setTextElideMode(Qt.TextElideMode.ElideMiddle)
        self.header().setStretchLastSection(False)
        self.header().setSectionResizeMode(0, QHeaderView.ResizeMode.Stretch)
        self.header().setSectionResizeMode(1, QHeaderView.ResizeMode.ResizeToContents)
        self.itemExpanded.connect(self._fill)
        self.itemCollapsed.connect(self._note_closed)
        self.itemDoubleClicked.connect(self._choose)

    def show_groups(self, groups: Sequence[SignalNode], is_search: bool) -> None:
        """The results of a search are all open. Else what was open stays so, where it was."""
        place = 0 if is_search != self._is_search else self.verticalScrollBar().value()
        self._is_search = is_search
        self.clear()
        self._add(self.invisibleRootItem(), groups, ())
        self.doItemsLayout()
        self.verticalScrollBar().setValue(place)

    def mark(self, plotted: frozenset[str]) -> None:
        if plotted != self._plotted:
            self._plotted = plotted
            for item in self.signal_items():
                self._mark(item)

    def signal_items(self, above: QTreeWidgetItem | None = None) -> Iterator[SignalItem]:
        """All the items that have been made so far."""
        above = above or self.invisibleRootItem()
        for item in map(above.child, range(above.childCount())):
            assert isinstance(item, SignalItem)
            yield item
            yield from self.signal_items(item)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        super().mousePressEvent(event)
        name, is_left = self._name_at(event.pos()), event.button() is Qt.MouseButton.LeftButton
        self._pressed = (name, event.pos()) if name and is_left else None

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if self._pressed is None:
            super().mouseMoveEvent(event)
            return
        travel = (event.pos() - self._pressed[1]).manhattanLength()
        self._is_dragging |= travel >= QApplication.startDragDistance()
        if self._is_dragging:
            self.viewport().setCursor(Qt.CursorShape.DragCopyCursor)
            self.dragged.emit(event.globalPosition().toPoint())

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        super().mouseReleaseEvent(event)
        self.viewport().unsetCursor()
        if self._is_dragging:
            self.dropped.emit(
                self._pressed[0] if self._pressed else "", event.globalPosition().toPoint()
            )
        self._pressed, self._is_dragging = None, False

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter):
            self._choose(self.currentItem())
        else:
            super().keyPressEvent(event)

    def contextMenuEvent(self, event: QContextMenuEvent) -> None:
        if name := self._name_at(event.pos()):
            self.menu_wanted.emit(name, event.globalPos())

    def _name_at(self, place: QPoint) -> str:
        item = self.itemAt(place)
        return item.node.name if isinstance(item, SignalItem) else ""

    def _add(
        self, above: QTreeWidgetItem, nodes: Sequence[SignalNode], path: tuple[str, ...]
    ) -> None:
        items = [SignalItem(node, path) for node in nodes]
        above.addChildren(items)
        for item in items:
            self._mark(item)
            item.setFirstColumnSpanned(not item.node.unit)
            if not item.node.name if self._is_search else item.path in self._open:
                item.setExpanded(True)

    def _fill(self, item: SignalItem) -> None:
        if not self._is_search:
            self._open.add(item.path)
        if not item.childCount():
            self._add(item, item.node.children, item.path)

    def _note_closed(self, item: SignalItem) -> None:
        if not self._is_search:
            self._open.discard(item.path)

    def _mark(self, item: SignalItem) -> None:
        is_plotted = item.node.name in self._plotted
        item.setIcon(
            0,
            icon("chart-line", "accent_ink")
            if is_plotted
            else _blank()
            if item.node.name
            else QIcon(),
        )

    def _choose(self, item: QTreeWidgetItem | None) -> None:
        if isinstance(item, SignalItem) and item.node.name:
            self.chosen.emit(item.node.name)
        elif item:
            item.setExpanded(not item.isExpanded())


@cache
def _blank() -> QIcon:
    """Return an empty icon, which keeps the names of all signals in line."""
    picture = QPixmap(14, 14)
    picture.fill(Qt.GlobalColor.transparent)
    return QIcon(picture)


class SignalsPanel(Panel):
    break_wanted = Signal(str)  # the start of a breakpoint's text
    sweep_wanted = Signal(str)  # a signal, as the error of a sweep
    sort_wanted = Signal(str)  # a signal, as a column of the table of worlds

    def __init__(self, bench: Workbench, plots: PlotsPanel) -> None:
        super().__init__(bench)
        self._plots = plots
        self.model = SignalTreeModel(bench, plots.model)
        self.bind(self.model)
        self.bind(plots.model)
        self._sources: object = None
        self.search = SearchField(
            "Search, as in “knee force”",
            tip("Enter plots the first match, or a pattern such as joint:*:force."),
        )
        self.tree, self.note = SignalTree(), Text(role="muted", wrap=True)
        self.setLayout(padded(column(self.search, self.tree, self.note, stretch=self.tree), 6, 6))

        self.search.textChanged.connect(partial(setattr, self.model, "search"))
        self.search.returnPressed.connect(self.model.plot_the_search)
        self.tree.chosen.connect(plots.model.toggle)
        self.tree.dragged.connect(self._carry)
        self.tree.dropped.connect(self._drop)
        self.tree.menu_wanted.connect(self._open_menu)
        plots.browse.clicked.connect(self._begin_search)

    def show_variant(self, variant: VariantState) -> None:
        self.model.read()
        if self._sources != self.model.sources:
            self._sources, groups = self.model.sources, self.model.groups()
            is_search = bool(self.model.search.strip())
            self.tree.show_groups(groups, is_search)
            is_cut = is_search and sum(1 for g in groups for _ in g.signals()) >= MOST_FOUND
            note = f"These are the first {MOST_FOUND} matches." if is_cut else ""
            self.note.show_text(note if groups else "No signal matches." if is_search else "")
        self.tree.mark(frozenset(self._plots.model.names))

    def _begin_search(self) -> None:
        self.reveal_wanted.emit()
        self.search.setFocus()
        self.search.selectAll()

    def _carry(self, at: QPoint) -> None:
        if not (self._plots.on_screen or self.rect().contains(self.mapFromGlobal(at))):
            self._plots.reveal_wanted.emit()
        self._plots.aim(at)

    def _drop(self, name: str, at: QPoint) -> None:
        self._plots.aim(None)
        if name:
            self._plots.drop([name], at)

    def _open_menu(self, name: str, at: QPoint) -> None:
        menu, signal = new_menu(self), self._plots.model.signal_name(name)
        add_entry(menu, "Plot", partial(self._plots.model.add, [name]))
        if signal:
            add_entry(menu, "Break on it…", partial(self.break_wanted.emit, f"{signal} > "))
            add_entry(menu, "Use as a sweep's error", partial(self.sweep_wanted.emit, signal))
            if self.bench.variant and self.bench.variant.frame.geometry.world_count > 1:
                add_entry(menu, "Sort the worlds by it", partial(self.sort_wanted.emit, signal))
            add_entry(menu, "Copy its name", partial(QApplication.clipboard().setText, signal))
        menu.popup(at)
