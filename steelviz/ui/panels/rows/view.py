"""The view of the table of rows, which keeps the columns that matter most in sight."""

from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QHeaderView

from steelviz.ui.widgets.table import LiveModel, Table
from steelviz.workbench.panels.rows.table import RowColumn

_LEAST_NEEDED = RowColumn.ORDER, RowColumn.ERROR, RowColumn.IMPULSE
_WANTED_LABEL, _LEAST_LABEL = 150, 110  # px


class RowsView(Table):
    def __init__(self, model: LiveModel) -> None:
        super().__init__(model)
        self.setHorizontalScrollMode(Table.ScrollMode.ScrollPerPixel)
        header = self.horizontalHeader()
        header.setSectionResizeMode(RowColumn.LABEL, QHeaderView.ResizeMode.Fixed)
        header.sectionResized.connect(self._fit_columns)

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self._fit_columns()

    def _fit_columns(self) -> None:
        """Move columns out of sight, to the right, until the label is wide enough."""
        others = (column for column in RowColumn if column is not RowColumn.LABEL)
        left, last = self.viewport().width() - sum(map(self.columnWidth, others)), list[RowColumn]()
        for column in _LEAST_NEEDED:
            if left < _WANTED_LABEL:
                left += self.columnWidth(column)
                last.insert(0, column)
        header = self.horizontalHeader()
        for place, column in enumerate([*(c for c in RowColumn if c not in last), *last]):
            header.moveSection(header.visualIndex(column), place)
        self.setColumnWidth(RowColumn.LABEL, max(left, _LEAST_LABEL))
