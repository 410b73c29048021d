"""The gallery, by group, with a picture of each scene and a search."""

import html

from PySide6.QtCore import QModelIndex, QSize, Qt
from PySide6.QtGui import QColor, QIcon, QPixmap, QResizeEvent
from PySide6.QtWidgets import QAbstractItemView, QListWidget, QListWidgetItem

from steelviz.protocol.sources import SceneInfo
from steelviz.ui.widgets.basic import SearchField, Text, column, padded, tip
from steelviz.ui.widgets.panel import Panel
from steelviz.ui.widgets.theme import COLORS, follow_scheme
from steelviz.workbench.manual_files import picture_of
from steelviz.workbench.panels.scenes import SceneList
from steelviz.workbench.workbench import Workbench

_ID = Qt.ItemDataRole.UserRole
_PICTURE = QSize(56, 35)
_LEAST_TILE = QSize(190, 39)
_HEADING_HEIGHT = 22  # px
_Move = QAbstractItemView.CursorAction


class SceneGrid(QListWidget):
    """As many scenes stand side by side as fit. A group's heading takes a whole line."""

    def __init__(self) -> None:
        super().__init__()
        self.setFlow(QListWidget.Flow.LeftToRight)
        self.setWrapping(True)
        self.setWordWrap(True)
        self.setIconSize(_PICTURE)
        self.setVerticalScrollMode(QListWidget.ScrollMode.ScrollPerPixel)
        self.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOn)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        follow_scheme(self._recolor)

    def fit_items(self) -> None:
        width = self.viewport().width() - 2  # a line that fills the width exactly would wrap
        tile = QSize(width // max(width // _LEAST_TILE.width(), 1), _LEAST_TILE.height())
        for item in map(self.item, range(self.count())):
            item.setSizeHint(tile if item.data(_ID) else QSize(width, _HEADING_HEIGHT))
        self._recolor()
        self.doItemsLayout()

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self.fit_items()

    def moveCursor(
        self, move: QAbstractItemView.CursorAction, modifiers: Qt.KeyboardModifier
    ) -> QModelIndex:
        """← and → step the run, so ↑ and ↓ must reach every column."""
        if move not in (_Move.MoveUp, _Move.MoveDown):
            return super().moveCursor(move, modifiers)
        at = self.currentRow()
        rows = range(at - 1, -1, -1) if move is _Move.MoveUp else range(at + 1, self.count())
        scenes = (item for item in map(self.item, rows) if item.data(_ID) and not item.isHidden())
        return next(map(self.indexFromItem, scenes), self.currentIndex())

    def _recolor(self) -> None:
        for item in map(self.item, range(self.count())):
            if not item.data(_ID):
                item.setForeground(QColor(COLORS["muted"]))


class ScenesPanel(Panel):
    def __init__(self, bench: Workbench) -> None:
        super().__init__(bench)
        self.model = SceneList(bench)
        self.search = SearchField("Search scenes", "Find scenes by name or topic (Ctrl+K)")
        self.grid = SceneGrid()
        self.items: dict[str, QListWidgetItem] = {}
        self._groups: list[tuple[QListWidgetItem, list[SceneInfo]]] = []
        self._listed: tuple[SceneInfo, ...] = ()
        self._nothing = Text("No scene matches.", "muted")
        self._marked: object = None
        self.setLayout(padded(column(self.search, self._nothing, self.grid), 6, 6))
        self._list_scenes()

        self.search.textChanged.connect(self.model.search)
        self.model.changed.connect(self._filter)
        self.search.textChanged.connect(self.grid.scrollToTop)
        self.search.returnPressed.connect(self._open_first)
        self.grid.itemClicked.connect(self._open)
        self.grid.itemActivated.connect(self._open)

    def refresh(self) -> None:
        """Mark the scene that is open, which after a failure is not the one that was clicked."""
        if self._listed is not self.bench.gallery:
            self._list_scenes()
        request = self.bench.request
        state = (self.bench.snapshot.opening, self.bench.loading, self.bench.notices)
        if state != self._marked and not self.bench.loading:
            self.grid.clearSelection()
            if request and request.source in self.items:  # a saved run of it is not the scene
                self.grid.setCurrentItem(self.items[request.source])
        self._marked = state

    def _list_scenes(self) -> None:
        """List the gallery: first from its files, and again once the simulation has loaded it."""
        self._listed, self._marked = self.bench.gallery, None
        place = self.grid.verticalScrollBar().value()
        self.items = {}
        self.grid.clear()
        self._groups = [(self._add_group(n, s), s) for n, s in self.model.groups.items()]
        self._filter()
        self.grid.fit_items()
        self.grid.verticalScrollBar().setValue(place)

    def _add_group(self, name: str, scenes: list[SceneInfo]) -> QListWidgetItem:
        heading = QListWidgetItem(name, self.grid)
        font = heading.font()
        font.setBold(True)
        heading.setFont(font)
        heading.setFlags(Qt.ItemFlag.ItemIsEnabled)
        for scene in scenes:
            picture = _icon(scene.id, self.devicePixelRatio())
            item = self.items[scene.id] = QListWidgetItem(picture, scene.title, self.grid)
            item.setData(_ID, scene.id)
            item.setToolTip(_tip(scene))
        return heading

    def _filter(self) -> None:
        found = self.model.found
        for heading, scenes in self._groups:
            for scene in scenes:
                self.items[scene.id].setHidden(scene.id not in found)
            heading.setHidden(all(self.items[scene.id].isHidden() for scene in scenes))
        self._nothing.setVisible(all(heading.isHidden() for heading, _ in self._groups))

    def _open_first(self) -> None:
        if first := next((item for item in self.items.values() if not item.isHidden()), None):
            self.grid.setCurrentItem(first)
            self._open(first)

    def _open(self, item: QListWidgetItem) -> None:
        if scene_id := item.data(_ID):
            self.bench.open_scene(scene_id)
            self._marked = None  # the user may yet choose to stay with unsaved work
            self.refresh()


def _tip(scene: SceneInfo) -> str:
    """Return a tooltip with the picture at its full size, above the lesson's opening."""
    path, text = picture_of(scene.id), tip(f"{scene.title} ({scene.id})", scene.summary)
    if not path.exists():
        return text
    return text.replace("<qt>", f'<qt><img src="{html.escape(str(path))}"><br>', 1)


def _icon(scene_id: str, pixel_ratio: float) -> QIcon:
    """Return the scene's picture, or an empty space of its size, so that all titles line up."""
    size = _PICTURE * pixel_ratio
    picture = QPixmap(picture_of(scene_id))
    if picture.isNull():
        picture = QPixmap(size)
        picture.fill(Qt.GlobalColor.transparent)
    picture = picture.scaled(size, mode=Qt.TransformationMode.SmoothTransformation)
    picture.setDevicePixelRatio(pixel_ratio)
    icon = QIcon(picture)
    icon.addPixmap(picture, QIcon.Mode.Selected)  # or Qt would tint it
    return icon
