"""The incidents of a folder as one list: a line for each fault, with its files under it."""

from pathlib import Path

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QColor
from PySide6.QtWidgets import QHeaderView, QTreeWidget, QTreeWidgetItem

from steelviz.formats.jobs.news import FaultGroup, IncidentFile
from steelviz.formats.jobs.status import NO_FAULTS, Fault
from steelviz.ui.widgets.basic import tip
from steelviz.ui.widgets.theme import COLORS

_PATH = Qt.ItemDataRole.UserRole
_FEW = 5  # files, up to which a new group shows them


class IncidentList(QTreeWidget):
    """Lines are changed in place, so that news keep the user's choice and place."""

    open_wanted = Signal(Path)

    def __init__(self) -> None:
        super().__init__()
        self._groups: dict[Fault, QTreeWidgetItem] = {}
        self._shown: tuple[tuple[FaultGroup, ...], bool] = (), False
        self.setHeaderLabels(["Fault", "When"])
        self.setToolTip("Double-click an incident to open its world at that step")
        self.setExpandsOnDoubleClick(False)
        self.setUniformRowHeights(True)
        self.setTextElideMode(Qt.TextElideMode.ElideMiddle)
        self.header().setStretchLastSection(False)
        self.header().setSectionResizeMode(0, QHeaderView.ResizeMode.Stretch)
        self.header().setSectionResizeMode(1, QHeaderView.ResizeMode.ResizeToContents)
        self.itemActivated.connect(self.open_chosen)

    @property
    def chosen(self) -> Path | None:
        """The chosen line's file. A fault's is its first."""
        path = next((item.data(0, _PATH) for item in self.selectedItems()), None)
        return Path(path) if path else None

    def open_chosen(self) -> None:
        if self.chosen is not None:
            self.open_wanted.emit(self.chosen)

    def show_groups(self, groups: tuple[FaultGroup, ...], names_solvers: bool) -> None:
        if (groups, names_solvers) == self._shown:
            return
        self._shown = groups, names_solvers
        for fault in self._groups.keys() - {group.fault for group in groups}:
            self.takeTopLevelItem(self.indexOfTopLevelItem(self._groups.pop(fault)))
        for place, group in enumerate(groups):
            if (item := self._groups.get(group.fault)) is None:
                item = self._groups[group.fault] = QTreeWidgetItem()
                self.insertTopLevelItem(place, item)
                item.setExpanded(len(group.files) <= _FEW)
            if group.fault.cause not in NO_FAULTS:
                item.setForeground(0, QColor(COLORS["alert"]))
            first = group.files[0] if group.files else None
            _fill(item, group.title, group.extent, first, "" if first else "None has a file.")
            while item.childCount() > len(group.files):
                item.takeChild(item.childCount() - 1)
            for line, file in enumerate(group.files):
                child = item.child(line) or QTreeWidgetItem(item)
                words = f"World {file.world}" + (f" of {file.solver}" if names_solvers else "")
                _fill(child, words, f"step {file.step:,}", file, file.reason, str(file.path))


def _fill(
    item: QTreeWidgetItem, what: str, when: str, file: IncidentFile | None, *more: str
) -> None:
    item.setData(0, _PATH, str(file.path) if file else None)
    for column, text in enumerate((what, when)):
        item.setText(column, text)
        item.setToolTip(column, tip(what, *more))
