"""The tree of bodies, joints and shapes. It shares the workbench's selection."""

from collections.abc import Iterable, Iterator
from functools import cache

from PySide6.QtCore import QSignalBlocker, QSize, Qt
from PySide6.QtGui import QIcon, QResizeEvent
from PySide6.QtWidgets import QHeaderView, QTreeWidget, QTreeWidgetItem

from steelviz.ui.widgets.basic import tip
from steelviz.ui.widgets.theme import icon, mute
from steelviz.workbench.panels.model.tree import (
    GROUP,
    OF_SHAPES,
    SHAPE,
    VISUAL,
    TreeEntry,
    caption,
    found,
)
from steelviz.workbench.selection import Selection
from steelviz.workbench.workbench import Workbench

_ENTRY = Qt.ItemDataRole.UserRole
_OPEN_UP_TO = 2000  # entries; a larger tree starts folded
_ICONS = {
    "body": "cube-outline",
    "fixed body": "lock-outline",
    "revolute": "rotate-right",
    "prismatic": "arrow-left-right",
    "ball": "rotate-orbit",
    "closure": "link-variant",
    "distance": "ray-start-end",
    SHAPE: "shape-outline",
    VISUAL: "eye-outline",
    GROUP: "folder-outline",
}


class ModelTree(QTreeWidget):
    def __init__(self, bench: Workbench) -> None:
        super().__init__()
        self._bench = bench
        self._entries: list[TreeEntry] = []
        self._query = ""
        self._marked: Selection | None = None
        self.items: dict[Selection, QTreeWidgetItem] = {}
        self._lines: list[QTreeWidgetItem] = []  # one for each entry
        self.setHeaderHidden(True)
        self.setIndentation(10)
        self.setIconSize(QSize(14, 14))
        self.setUniformRowHeights(True)
        self.setHorizontalScrollMode(QTreeWidget.ScrollMode.ScrollPerPixel)
        self.header().setStretchLastSection(False)
        self.header().setSectionResizeMode(QHeaderView.ResizeMode.ResizeToContents)
        self.currentItemChanged.connect(self._select)
        self.itemClicked.connect(lambda _item: bench.inspector_wanted.emit())

    def take(self, outline: Iterable[TreeEntry]) -> Iterator[None]:
        """Show these entries, a little at a time: a thousand worlds have too many for one go."""
        entries = []
        for entry in outline:
            entries.append(entry)
            yield
        if entries != self._entries or len(self._lines) < len(entries):
            yield from self._build(entries)

    def show_matches(self, query: str) -> None:
        entries = self._entries
        if query != self._query:
            self._query = query
            for item, shown in zip(self._lines, found(entries, query), strict=True):
                item.setHidden(not shown)
            if query:
                self.expandAll()

    def show_selection(self) -> None:
        chosen = self._bench.selection
        selection = Selection(chosen.body, joint=chosen.joint, shape=chosen.shape)
        if selection != self._marked:
            self._marked = selection
            with QSignalBlocker(self):
                if item := self._item_of(selection):
                    self.setCurrentItem(item)
                    self.scrollToItem(item)
                    self._show_name(item)
                else:
                    self.selectionModel().clear()

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self.header().setMinimumSectionSize(self.viewport().width())

    def _build(self, entries: list[TreeEntry]) -> Iterator[None]:
        with QSignalBlocker(self):
            self.clear()
        self._entries, self._query, self._marked = entries, "", None
        self.items, self._lines = {}, []
        made: list[QTreeWidgetItem] = []
        top = QTreeWidgetItem()  # outside the view, which would lay all out again at each refresh
        for index, entry in enumerate(entries):
            above = top if entry.above is None else made[entry.above]
            item = QTreeWidgetItem(above, [caption(entries, entry)])
            item.setData(0, _ENTRY, index)
            is_joint, is_shape = entry.selection.joint is not None, entry.kind in OF_SHAPES
            item.setIcon(0, _icon(entry.kind, "accent_ink" if is_joint else "muted"))
            kind = f"{entry.kind} joint" if is_joint else entry.kind
            item.setToolTip(0, tip(entry.label, f"{kind}: {entry.form}" if entry.form else kind))
            if is_joint or is_shape:
                mute(item)
            made.append(item)
            yield
        self.addTopLevelItems(top.takeChildren())
        lines = list(zip(entries, made, strict=True))
        self._lines = made
        self.items = {entry.selection: item for entry, item in lines if entry.kind != GROUP}
        if len(entries) <= _OPEN_UP_TO:
            self.expandAll()
            for entry, item in lines:
                if entry.kind == GROUP:
                    item.setExpanded(False)

    def _item_of(self, selection: Selection) -> QTreeWidgetItem | None:
        """The shape's or the joint's, if it has one; else the body's."""
        if selection.shape is not None:
            return self.items.get(Selection(selection.body, shape=selection.shape))
        joints = (item for s, item in self.items.items() if s.joint and s.joint == selection.joint)
        return next(joints, self.items.get(Selection(selection.body)))

    def _show_name(self, item: QTreeWidgetItem) -> None:
        """Deep in a chain, a name starts beyond the panel's edge."""
        bar = self.horizontalScrollBar()
        bar.setValue(bar.value() + self.visualItemRect(item).left() - self.width() // 3)

    def _select(self, item: QTreeWidgetItem | None) -> None:
        if item is not None:
            self._bench.selection = self._marked = self._entries[item.data(0, _ENTRY)].selection


@cache
def _icon(kind: str, color: str) -> QIcon:
    return icon(_ICONS.get(kind, "axis-arrow"), color)
