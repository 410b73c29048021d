"""The gallery, by group, with a picture of each scene and a search."""

import html

from PySide6.QtCore import QSize, Qt
from PySide6.QtGui import QIcon, QPixmap
from PySide6.QtWidgets import QTreeWidget, QTreeWidgetItem

from steelviz.protocol.sources import SceneInfo
from steelviz.ui.widgets.basic import SearchField, Text, column, padded, tip
from steelviz.ui.widgets.panel import Panel
from steelviz.ui.widgets.theme import mute
from steelviz.workbench.manual_files import picture_of
from steelviz.workbench.panels.scenes import SceneList
from steelviz.workbench.workbench import Workbench

_ID = Qt.ItemDataRole.UserRole
_PICTURE = QSize(56, 35)


class ScenesPanel(Panel):
    def __init__(self, bench: Workbench) -> None:
        super().__init__(bench)
        self.model = SceneList(bench)
        self.search = SearchField("Search scenes", "Find scenes by name or topic (Ctrl+K)")
        self.tree = QTreeWidget()
        self.tree.setHeaderHidden(True)
        self.tree.setRootIsDecorated(False)
        self.tree.setItemsExpandable(False)
        self.tree.setIndentation(0)
        self.tree.setIconSize(_PICTURE)
        self.tree.setVerticalScrollMode(QTreeWidget.ScrollMode.ScrollPerPixel)
        self.items: dict[str, QTreeWidgetItem] = {}
        self._groups: dict[QTreeWidgetItem, list[SceneInfo]] = {}
        self._listed: tuple[SceneInfo, ...] = ()
        self._nothing = Text("No scene matches.", "muted")
        self._marked: object = None
        self.setLayout(padded(column(self.search, self._nothing, self.tree), 6, 6))
        self._list_scenes()

        self.search.textChanged.connect(self.model.search)
        self.model.changed.connect(self._filter)
        self.search.textChanged.connect(self.tree.scrollToTop)
        self.search.returnPressed.connect(self._open_first)
        self.tree.itemClicked.connect(self._open)
        self.tree.itemActivated.connect(self._open)

    def refresh(self) -> None:
        """Mark the scene that is open, which after a failure is not the one that was clicked."""
        if self._listed is not self.bench.gallery:
            self._list_scenes()
        request = self.bench.request
        state = (self.bench.snapshot.opening, self.bench.loading, self.bench.notices)
        if state != self._marked and not self.bench.loading:
            self.tree.clearSelection()
            if request and request.source in self.items:  # a saved run of it is not the scene
                self.tree.setCurrentItem(self.items[request.source])
        self._marked = state

    def _list_scenes(self) -> None:
        """List the gallery: first from its files, and again once the simulation has loaded it."""
        self._listed, self._marked = self.bench.gallery, None
        place = self.tree.verticalScrollBar().value()
        self.items = {}
        self.tree.clear()
        self._groups = {self._add_group(n, s): s for n, s in self.model.groups.items()}
        self.tree.expandAll()
        self._filter()
        self.tree.doItemsLayout()
        self.tree.verticalScrollBar().setValue(place)

    def _add_group(self, name: str, scenes: list[SceneInfo]) -> QTreeWidgetItem:
        group = QTreeWidgetItem(self.tree, [name])
        font = group.font(0)
        font.setBold(True)
        group.setFont(0, font)
        mute(group)
        group.setFlags(Qt.ItemFlag.ItemIsEnabled)
        for scene in scenes:
            item = self.items[scene.id] = QTreeWidgetItem(group, [f" {scene.title}"])
            item.setIcon(0, _icon(scene.id, self.devicePixelRatio()))
            item.setData(0, _ID, scene.id)
            item.setToolTip(0, _tip(scene))
        return group

    def _filter(self) -> None:
        found = self.model.found
        for group, scenes in self._groups.items():
            for scene in scenes:
                self.items[scene.id].setHidden(scene.id not in found)
            group.setHidden(all(self.items[scene.id].isHidden() for scene in scenes))
        self._nothing.setVisible(all(group.isHidden() for group in self._groups))

    def _open_first(self) -> None:
        if first := next((item for item in self.items.values() if not item.isHidden()), None):
            self.tree.setCurrentItem(first)
            self._open(first)

    def _open(self, item: QTreeWidgetItem) -> None:
        if scene_id := item.data(0, _ID):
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
