"""The view of the table of rows, which keeps the columns that matter most in sight."""

from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QHeaderView

from steelviz.ui.widgets.table import LiveModel, Table
from steelviz.ui.widgets.turning import NARROW
from steelviz.workbench.panels.rows.table import RowColumn

_LAST = (RowColumn.ERROR, RowColumn.IMPULSE, RowColumn.ORDER)  # of a narrow table, to scroll to
_LEAST_LABEL = 110  # px


class RowsView(Table):
    def __init__(self, model: LiveModel) -> None:
        super().__init__(model)
        self.setHorizontalScrollMode(Table.ScrollMode.ScrollPerPixel)
        header = self.horizontalHeader()
        header.setSectionResizeMode(RowColumn.LABEL, QHeaderView.ResizeMode.Fixed)
        header.sectionResized.connect(self._fit_label)

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        header = self.horizontalHeader()
        for place, column in enumerate((*self._first_columns(), *self._last_columns())):
            header.moveSection(header.visualIndex(column), place)
        self._fit_label()

    def _last_columns(self) -> tuple[RowColumn, ...]:
        return _LAST if self.width() < NARROW else ()

    def _first_columns(self) -> list[RowColumn]:
        return [column for column in RowColumn if column not in self._last_columns()]

    def _fit_label(self) -> None:
        others = (column for column in self._first_columns() if column is not RowColumn.LABEL)
        left = self.viewport().width() - sum(map(self.columnWidth, others))
        self.setColumnWidth(RowColumn.LABEL, max(left, _LEAST_LABEL))
