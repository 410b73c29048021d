"""A table whose lines come and go as the run plays."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from PySide6.QtCore import QAbstractTableModel, QModelIndex, QPersistentModelIndex, QSize, Qt
from PySide6.QtGui import QPaintEvent, QResizeEvent
from PySide6.QtWidgets import QHeaderView, QTableView

from steelviz.ui.widgets.basic import tip

Index = QModelIndex | QPersistentModelIndex
Role = Qt.ItemDataRole

_PADDING = 12  # pixels beside a cell's text
_ROOT = QModelIndex()
_LEFT = Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignVCenter
_RIGHT = Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter


@dataclass(frozen=True)
class Heading:
    title: str
    help: str
    width: int = 0  # pixels; the column with none takes what is left
    numeric: bool = False


class LiveModel(QAbstractTableModel):
    """It is never reset, so the view keeps its place. Only the cells in sight are asked for."""

    def __init__(self, headings: Sequence[Heading]) -> None:
        super().__init__()
        self.headings = headings
        self._count = 0

    def cell(self, line: int, column: int, role: int) -> object:
        raise NotImplementedError

    def show_lines(self, count: int) -> None:
        if count > self._count:
            self.beginInsertRows(_ROOT, self._count, count - 1)
            self._count = count
            self.endInsertRows()
        elif count < self._count:
            self.beginRemoveRows(_ROOT, count, self._count - 1)
            self._count = count
            self.endRemoveRows()
        if count:
            self.dataChanged.emit(self.index(0, 0), self.index(count - 1, len(self.headings) - 1))

    def rowCount(self, parent: Index = _ROOT) -> int:
        return 0 if parent.isValid() else self._count

    def columnCount(self, parent: Index = _ROOT) -> int:
        return 0 if parent.isValid() else len(self.headings)

    def data(self, index: Index, role: int = Role.DisplayRole) -> Any:
        if role == Role.TextAlignmentRole:
            return self._alignment(index.column())
        if role == Role.ToolTipRole:
            return tip(str(self.cell(index.row(), index.column(), Role.DisplayRole)))
        return self.cell(index.row(), index.column(), role)

    def headerData(
        self, section: int, orientation: Qt.Orientation, role: int = Role.DisplayRole
    ) -> Any:
        if orientation is Qt.Orientation.Vertical:
            return None
        heading = self.headings[section]
        if role == Role.DisplayRole:
            return heading.title
        if role == Role.ToolTipRole:
            return tip(heading.help)
        return self._alignment(section) if role == Role.TextAlignmentRole else None

    def _alignment(self, column: int) -> Qt.AlignmentFlag:
        return _RIGHT if self.headings[column].numeric else _LEFT


class Table(QTableView):
    def __init__(self, model: LiveModel) -> None:
        super().__init__()
        self.setModel(model)
        self.setIconSize(QSize(10, 10))
        self.setShowGrid(False)
        self.setWordWrap(False)
        self.setTextElideMode(Qt.TextElideMode.ElideMiddle)  # names often differ only at their end
        self.setAutoScroll(False)
        self.setTabKeyNavigation(False)
        self.setAlternatingRowColors(True)
        self.setSelectionBehavior(QTableView.SelectionBehavior.SelectRows)
        self.setSelectionMode(QTableView.SelectionMode.SingleSelection)
        self.verticalHeader().hide()
        self.verticalHeader().setMinimumSectionSize(21)
        self.verticalHeader().setDefaultSectionSize(21)
        header = self.horizontalHeader()
        header.setHighlightSections(False)
        for column, heading in enumerate(model.headings):
            if heading.width:
                header.resizeSection(column, heading.width)
            else:
                header.setSectionResizeMode(column, QHeaderView.ResizeMode.Stretch)
        self._source = model
        model.dataChanged.connect(self._fit_numbers)
        self.verticalScrollBar().valueChanged.connect(self._fit_numbers)

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self._fit_numbers()

    def _fit_numbers(self) -> None:
        """Widen each column of numbers to its cells in sight, so that no unit is cut off."""
        model, measure = self._source, self.fontMetrics().horizontalAdvance
        first = max(self.rowAt(0), 0)
        count = self.viewport().height() // self.verticalHeader().defaultSectionSize() + 1
        lines = range(first, min(first + count, model.rowCount()))
        for column, heading in enumerate(model.headings):
            if heading.numeric and not self.isColumnHidden(column):
                texts = (str(model.cell(line, column, Role.DisplayRole) or "") for line in lines)
                title = heading.title if heading.width else ""  # else its view sizes the title
                needed = max(map(measure, (title, *texts))) + _PADDING
                if needed > self.columnWidth(column):
                    self.setColumnWidth(column, needed)

    def paintEvent(self, event: QPaintEvent) -> None:
        """Called from Python it keeps the GIL. Else it would queue for it at each cell and role."""
        super().paintEvent(event)
