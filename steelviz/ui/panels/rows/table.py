"""The focused variant's rows, to sort, filter and pick."""

from PySide6.QtCore import Qt
from PySide6.QtGui import QColor

from steelviz.analysis.rows import KIND_NAMES
from steelviz.protocol.state import SessionState, VariantState
from steelviz.render.palette import DROPPED, NO_RESIDUAL, residual_position, scale_colors, to_hex
from steelviz.ui.panels.rows.view import RowsView
from steelviz.ui.widgets.basic import (
    Button,
    Choice,
    Field,
    SearchField,
    Text,
    button_text,
    column,
    padded,
    row,
    set_role,
    tip,
)
from steelviz.ui.widgets.panel import Panel
from steelviz.ui.widgets.table import Heading, LiveModel, Role
from steelviz.ui.widgets.turning import Turning
from steelviz.workbench.panels.rows.table import MEASURES, RowColumn, RowFilter, RowTable
from steelviz.workbench.selection import RowPlace
from steelviz.workbench.workbench import Workbench
from steelviz_solver import RowKind

_HEADINGS = (
    Heading("#", "The row's place in the sweep. Dropped rows have none.", 34, numeric=True),
    Heading("Kind", "What the row enforces", 104),
    Heading("Row", "Its joint, its tendon or its bodies"),
    Heading("World", "The world that solves it", 58, numeric=True),
    Heading("Error", "The position error before the step; a contact's gap", 84, numeric=True),
    Heading("Force", "The impulse over the step's length, or the torque", 70, numeric=True),
    Heading("Impulse", "What the row applied in the step", 70, numeric=True),
    Heading("Residual", "How far from solved the last iteration left it", 70, numeric=True),
)
_THRESHOLD_UNITS = ("m or rad", "N or N·m", "N·s or N·m·s", "m/s or rad/s")
_TINTED_FROM = 0.75  # on the residual's colour scale: where it turns from yellow to red
_TINT = 110  # of 255, at the scale's end


class RowsModel(LiveModel):
    def __init__(self) -> None:
        super().__init__(_HEADINGS)
        self.table: RowTable | None = None
        self._colors: dict[int, tuple[QColor, QColor]] = {}  # of the lines that have been seen

    def show_table(self, table: RowTable) -> None:
        self.table, self._colors = table, {}
        self.show_lines(len(table))

    def cell(self, line: int, column: int, role: int) -> object:
        if self.table is None or line >= len(self.table):
            return None
        if role == Role.DisplayRole:
            return self.table.text(line, RowColumn(column))
        if role == Role.BackgroundRole or (
            role == Role.DecorationRole and column == RowColumn.KIND
        ):
            if line not in self._colors:
                self._colors[line] = _colors_of(self.table.place(line), self.table.has_residuals)
            swatch, tint = self._colors[line]
            return tint if role == Role.BackgroundRole else swatch
        return None


def _colors_of(place: RowPlace, has_residual: bool) -> tuple[QColor, QColor]:
    """A line's swatch, and the tint behind it."""
    if not has_residual:
        return QColor(to_hex(NO_RESIDUAL)), QColor(0, 0, 0, 0)
    position = 1.0 if place.dropped else float(residual_position(place.rows.residual[place.index]))
    swatch = QColor(to_hex(DROPPED if place.dropped else scale_colors(position)))
    tint = QColor(swatch)
    tint.setAlpha(round(_TINT * max(position - _TINTED_FROM, 0) / (1 - _TINTED_FROM)))
    return swatch, tint


class RowsPanel(Panel):
    def __init__(self, bench: Workbench) -> None:
        super().__init__(bench)
        self.filter = RowFilter(bench)
        self.bind(self.filter)
        self.model = RowsModel()
        self.view = RowsView(self.model)
        self.view.sortByColumn(RowColumn.ORDER, Qt.SortOrder.AscendingOrder)
        self.view.horizontalHeader().setSortIndicatorShown(True)
        self._mirroring = False
        self._revealed: int | None = None

        self.kind = Choice("Show only rows of one kind")
        self.kind.addItem("All kinds")
        for kind in RowKind:
            self.kind.addItem(KIND_NAMES[kind])
            self.kind.setItemData(
                self.kind.count() - 1, tip(kind.info.description), Role.ToolTipRole
            )
        self.names = SearchField("Body, joint or tendon", "Show only rows with each of these names")
        self.measure = Choice("The column that the threshold applies to")
        self.measure.addItems([f"|{measure.name.lower()}| ≥" for measure in MEASURES])
        self.measure.setCurrentIndex(MEASURES.index(RowColumn.RESIDUAL))
        self.threshold = Field("", "Hide rows whose value is smaller than this, such as 1e-3")
        self.threshold.setFixedWidth(100)
        self.body = Button("close", role="chip").with_text()
        self.body.setMaximumWidth(140)
        self.count = Text(role="muted")
        tools = Turning(
            row(self.kind, self.names, self.body, stretch=self.names),
            row(self.measure, self.threshold, None, self.count),
            across=(1, 0),
        )
        self.setLayout(padded(column(tools, self.view, stretch=self.view), 6, 6))
        self.body.hide()

        for changed in (
            self.kind.currentIndexChanged,
            self.names.textChanged,
            self.measure.currentIndexChanged,
            self.threshold.textChanged,
        ):
            changed.connect(self._filter)
        self.view.horizontalHeader().sortIndicatorChanged.connect(self._sort)
        self.view.selectionModel().selectionChanged.connect(self._pick)
        self.view.doubleClicked.connect(lambda _index: bench.inspector_wanted.emit())
        self.body.clicked.connect(self.filter.show_all_bodies)

    def rebuild(self, snapshot: SessionState) -> None:
        """One scene's filters would hide another's rows."""
        self.kind.setCurrentIndex(0)
        self.names.clear()
        self.threshold.clear()

    def show_variant(self, variant: VariantState) -> None:
        selection = self.bench.selection
        table = self.filter.table(variant)
        line = table.line_of(selection.row)
        self._mirroring = True
        self.model.show_table(table)
        if line is None:
            self.view.clearSelection()
        else:
            self.view.setCurrentIndex(self.model.index(line, 0))
            if selection.row != self._revealed:
                self.view.scrollTo(self.model.index(line, RowColumn.KIND))
        self._mirroring = False
        self._revealed = selection.row

        self.view.setColumnHidden(RowColumn.WORLD, variant.frame.geometry.world_count < 2)
        self.threshold.setPlaceholderText(_THRESHOLD_UNITS[self.measure.currentIndex()])
        self.body.setVisible(selection.find_body(variant) is not None)
        self.body.setText(button_text(selection.body or ""))
        self.body.setToolTip(tip(f"Only the rows of {selection.body}. Click to show all."))
        set_role(self.threshold, "" if self.filter.threshold_is_valid else "invalid")
        self.count.setText(table.summary)
        set_role(self.count, "alert" if table.dropped else "muted")

    def _filter(self) -> None:
        kind = [None, *RowKind][self.kind.currentIndex()]
        measure = MEASURES[self.measure.currentIndex()]
        self.filter.filter(kind, self.names.text(), measure, self.threshold.text())

    def _sort(self, column: int, order: Qt.SortOrder) -> None:
        self.filter.sort(RowColumn(column), order is Qt.SortOrder.DescendingOrder)
        if self.filter.query.descending:
            self.view.horizontalHeader().setSortIndicator(column, Qt.SortOrder.DescendingOrder)

    def _pick(self) -> None:
        if self._mirroring or self.model.table is None:
            return
        lines = self.view.selectionModel().selectedRows()
        self.bench.select_row(self.model.table.key(lines[0].row()) if lines else None)
